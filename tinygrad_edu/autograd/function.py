"""An op of your own, with one `backward` for all of its outputs and inputs."""

from typing import Any

from ..core.grad_mode import mode, no_grad
from ..tensors.tensor import Tensor
from .context import FunctionCtx
from .function_call import FunctionCall


class Function:
    """Subclass it with a static `forward(ctx, ...)` and `backward(ctx, ...)`, and call `apply`.

    >>> class Cube(tg.autograd.Function):
    ...     @staticmethod
    ...     def forward(ctx, x):
    ...         ctx.save_for_backward(x)
    ...         return x**3
    ...
    ...     @staticmethod
    ...     def backward(ctx, g):
    ...         (x,) = ctx.saved_tensors
    ...         return g * 3 * x**2
    >>> x = tg.tensor(2.0, requires_grad=True)
    >>> Cube.apply(x).backward()
    >>> x.grad
    tensor(12.)
    """

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        """Compute the outputs. Nothing in here is recorded."""
        raise NotImplementedError("a Function needs a static forward(ctx, ...)")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        """Define this to fill `ctx` apart from `forward`, which then takes no `ctx`."""

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        """From a gradient for each output, return one for each input, or None if it needs none."""
        raise NotImplementedError("a Function needs a static backward(ctx, ...) for a gradient")

    def __call__(self, *args: Any) -> Any:
        raise RuntimeError(f"call a Function as {type(self).__name__}.apply(...)")

    @classmethod
    def apply(cls, *args: Any) -> Any:
        """Run `forward`, and record it as one op."""
        inputs = [x._history() if isinstance(x, Tensor) else None for x in args]
        ctx = FunctionCtx(tuple(node is not None for node in inputs))
        with no_grad():
            if cls.setup_context is Function.setup_context:
                result = cls.forward(ctx, *args)
            else:
                result = cls.forward(*args)
                cls.setup_context(ctx, args, result)
        outputs = result if isinstance(result, tuple) else (result,)
        if mode.enabled and any(inputs):
            outputs = FunctionCall(cls, ctx, inputs).record(args, outputs)
        else:
            outputs = _without_history(outputs, ctx._dirty)
        return outputs if isinstance(result, tuple) else outputs[0]


def _without_history(outputs: tuple[Any, ...], dirty: tuple[Tensor, ...]) -> tuple[Any, ...]:
    """An input that comes back must not bring its history, unless it was changed in place."""
    tracked = {y for y in outputs if isinstance(y, Tensor) and y.requires_grad}
    detached = {id(y): y.detach() for y in tracked - set(dirty)}
    return tuple(detached.get(id(y), y) for y in outputs)
