"""A convolution's result has its channels last in memory. Nothing may let a user see that."""

import inspect

import tinygrad_edu as tg
from tinygrad_edu.nn import functional as F


def packed():
    images = F.conv2d(tg.ones(2, 2, 5, 6, requires_grad=True), tg.rand(3, 2, 2, 2) / 9)
    assert not images._array.flags.c_contiguous
    return images


def test_every_function_gives_the_layout_that_it_gives_for_a_row_major_input():
    functions = [
        f for space in (tg, tg.Tensor, F) for _, f in inspect.getmembers(space, inspect.isfunction)
    ]
    seen, wrong = 0, []
    for function in functions:
        if function.__name__.startswith(("_", "set_", "save", "load", "manual_seed")):
            continue
        for rest in [(), (1,), (tg.ones(5),), (tg.ones(5) > 0, 0.5), (1, 2), (tg.int32,)]:
            try:
                expected = function(packed().contiguous(), *rest)
            except Exception:  # these arguments are not for this function
                continue
            result = function(packed(), *rest)
            if isinstance(expected, tg.Tensor):
                seen += 1
                if expected.is_contiguous() and not result.is_contiguous():
                    wrong.append((function.__name__, rest))
    assert seen > 300 and wrong == []


def test_your_own_function_sees_and_gives_row_major_tensors():
    class Blocked(tg.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x * 2

        @staticmethod
        def backward(ctx, g):
            g.view(-1).copy_(0 * ctx.saved_tensors[0].view(-1))
            return g

    x = packed()
    assert Blocked.apply(packed()).view(2, -1).shape == (2, 60)
    (g,) = tg.autograd.grad(F.conv2d(Blocked.apply(x), tg.ones(2, 3, 1, 1)).sum(), x)
    assert not g.any()
