"""Finding where a NaN is born."""

import contextlib
import linecache
import threading
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ..core.arrays import Array, Value
from ..core.mistakes import users_frame
from ..core.op import Op
from ..core.rule import Rule
from ..core.watching import as_array, watch_rules, watching
from ..tensors.tensor import Tensor


class AnomalyError(RuntimeError):
    """An op, or its derivative, gave NaN."""


def _has_nan(value: Value) -> bool:
    array = as_array(value)
    return array is not None and array.dtype.kind == "f" and bool(np.isnan(array).any())


def _check_op(op: Op, args: Sequence[Value], result: Tensor) -> None:
    if not op.has_gradient:  # an update, for one, whose result keeps its old node
        return
    name, frame = op.name, users_frame()[0]
    file, line = frame.f_code.co_filename, frame.f_lineno
    place = f'File "{file}", line {line}\n    {linecache.getline(file, line).strip()}'.rstrip()
    if _has_nan(result):
        if not any(map(_has_nan, args)):
            raise AnomalyError(f"`{name}` made a NaN in the forward pass.\n  {place}")
        if result._node is not None:
            raise AnomalyError(f"`{name}` was given a NaN, by the data or a weight.\n  {place}")
    if result._node is not None:
        watch_rules(result._node, partial(_check_rule, name, place))


def _check_rule(
    name: str, place: str, rule: Rule, saved: Sequence[Value], g: Array | None, share: Array | None
) -> None:
    if _has_nan(share):
        cause = "was given" if _has_nan(g) else "made"
        raise AnomalyError(
            f"the derivative of `{name}`, {rule.formula}, {cause} a NaN in the backward pass. "
            f"The op ran at\n  {place}"
        )


@contextlib.contextmanager
def detect_anomaly(check_nan: bool = True) -> Iterator[None]:
    """Raise at the first NaN that an op in this block makes, forward or backward. The error names
    the op and your line that ran it.

    >>> x = tg.zeros(1, requires_grad=True)
    >>> with tg.autograd.detect_anomaly():
    ...     (0 * x.sqrt()).backward()  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    tinygrad_edu.autograd.anomaly.AnomalyError: the derivative of `sqrt`, ... made a NaN ...
    """
    with set_detect_anomaly(True, check_nan):
        yield


class _Detecting(threading.local):
    def __init__(self) -> None:
        self.block = contextlib.ExitStack()
        self.is_on = False


_detecting = _Detecting()


def set_detect_anomaly(mode: bool, check_nan: bool = True) -> contextlib.ExitStack:
    """Turn `detect_anomaly` on or off, from now on or for a `with` block."""
    undo = contextlib.ExitStack()
    undo.callback(set_detect_anomaly, _detecting.is_on)
    _detecting.block.close()
    _detecting.is_on = mode and check_nan
    if _detecting.is_on:
        _detecting.block.enter_context(watching(_check_op))
    return undo
