"""Writes and views. Each program starts from x = [1, 2, 3] and h = x · 1, and computes y."""

import tracemalloc

import pytest
from reference import import_torch

import tinygrad_edu as tg

# The everyday ways to write, which must not raise, each with the gradient of y's sum.
IDIOMS = {
    "h += x * x; y = h": [3, 5, 7],
    "h *= x; y = h": [2, 4, 6],
    "h.masked_fill_(h > 2, 0); y = h": [1, 1, 0],
    "h[h > 1] = x[0]; y = h": [3, 0, 0],
    "h[0] += x[2]; y = h": [1, 1, 2],
    "h[1:] *= 2; y = h": [1, 2, 2],
    "h.reshape(3, 1)[0] = 0; y = h": [0, 1, 1],
    "h.view(1, 3).mul_(x); y = h": [2, 4, 6],
    "y = h[:2]; h *= 3": [3, 3, 0],
    "y = h[:2]; h[1:].mul_(5)": [1, 5, 0],
    "y = (x - 2).view(1, 3); y.relu_()": [0, 0, 1],
    "y = lib.zeros(2, 3); y[0] = x; y[1][2] = x[0]": [2, 1, 1],
    "z = lib.zeros(2, 3); y = z.T; z[1] = x * x": [2, 4, 6],
    "y = lib.zeros(3); y.scatter_add_(0, lib.tensor([0, 0, 1]), x)": [1, 1, 1],
    "y = x * x; h.zero_()": [2, 4, 6],
    "x.data -= 1; y = x * x": [0, 2, 4],
    "x.data = x.data * 2; y = x * x": [4, 8, 12],
    "x.grad = lib.ones(3); x.grad.zero_(); y = x * 2": [2, 2, 2],
    "v = x[1:]\nwith lib.no_grad(): x -= 1\ny = v * v": [0, 2, 4],
    "y = h[:2]; h.detach_()": [1, 1, 0],
    "y = h[:2]; y.data -= 1; h *= 3": [3, 3, 0],
}
# PyTorch makes no promise about these, but each has one right answer.
BEYOND_PYTORCH = {
    "y, _ = h.split(2); y *= 3": [3, 3, 0],
    "h.retain_grad(); h.sum().backward(retain_graph=True); y = h.unsqueeze_(0)": [2, 2, 2],
    "h[1:] = h[:-1]; y = h": [2, 1, 0],
    "with lib.no_grad(): v = h[:1]\nh *= 2; y = v + h": [2, 2, 2],
}
REFUSED = {
    "y = h * h; h += 1": "`mul`.*x = x \\+ y",
    "y = h.exp(); y[0] = 0": "`exp`",
    "y = h.sin(); h.detach()[1:].zero_()": "`sin`",
    "y = x * x; x.data -= 1": "before step",
    "x[0] = 0": "leaf",
    "x.view(3, 1).zero_()": "view of a leaf",
    "h.expand(2, 3).zero_()": "expanded",
    "with lib.no_grad(): v = h[:1]\nv *= 2": "made under no_grad",
    "y = h[:2]; h *= 2; h.data = lib.ones(3)": "other memory",
    "y, v = h[:2], h[1:]; h.data = lib.ones(3); v *= 2": "other memory",
    "z = lib.zeros(4); y = z[1:]; y += x; y *= 2; z.detach_()": "detach_",
    "y = x * 2; x.data = lib.ones(2)": "changed its shape",
}


def gradient(lib, program):
    x = lib.tensor([1.0, 2.0, 3.0], requires_grad=True)
    names = dict(lib=lib, x=x, h=x * 1)
    exec(program, names)
    names["y"].sum().backward()
    return x.grad.tolist()


@pytest.mark.parametrize(("program", "expected"), (IDIOMS | BEYOND_PYTORCH).items())
def test_a_write_gives_the_right_gradient(program, expected):
    assert gradient(tg, program) == expected


@pytest.mark.parametrize(("program", "expected"), IDIOMS.items())
def test_pytorch_gives_the_same(program, expected):
    assert gradient(import_torch(), program) == expected


@pytest.mark.parametrize(("program", "message"), REFUSED.items())
def test_a_write_that_cannot_be_followed_is_refused(program, message):
    with pytest.raises(RuntimeError, match=message):
        gradient(tg, program)


def test_filling_a_view_step_by_step_takes_memory_in_proportion_to_the_steps():
    def peak(steps):
        x = tg.ones(8, 16, requires_grad=True)
        tracemalloc.start()
        try:
            states = tg.zeros(8, steps, 16).transpose(0, 1)
            for t in range(1, steps):
                states[t] = states[t - 1] + x
            states[-1].sum().backward()
            assert (x.grad == steps - 1).all()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(120) < 6 * peak(30)
