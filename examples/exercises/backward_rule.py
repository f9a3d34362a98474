"""Exercise 1: a backward rule.

`Distance` computes out = √(a² + b²) for each element. Write its backward.

`g` is the gradient that comes in: the slope of the loss for `out`. Return the slopes of the loss
for `a` and for `b`. Work out ∂out/∂a and ∂out/∂b on paper, then use the chain rule. You may assume
that `out` is never 0.

Run this file to check your answer.
"""

import sys

import tinygrad_edu as tg


class Distance(tg.autograd.Function):
    @staticmethod
    def forward(ctx, a, b):
        out = (a * a + b * b).sqrt()
        ctx.save_for_backward(a, b, out)
        return out

    @staticmethod
    def backward(ctx, g):
        a, b, out = ctx.saved_tensors  # noqa: RUF059
        raise NotImplementedError  # YOUR CODE, in place of this line


# The checks. There is nothing to change below.


def expect(is_right, step, advice):
    if not is_right:
        sys.exit(f"Not yet: {step}.\n{advice}")
    print(f"ok: {step}")


def gradients(g):
    """What the rule gives at a = 3 and b = 4."""
    a, b = tg.tensor(3.0, requires_grad=True), tg.tensor(4.0, requires_grad=True)
    Distance.apply(a, b).backward(tg.tensor(g))
    return [None if x.grad is None else round(x.grad.item(), 4) for x in (a, b)]


def check():
    got = gradients(1.0)
    expect(
        got == [0.6, 0.8],
        "the slopes at a = 3, b = 4",
        f"You gave {got}, but a nudge to a or b moves out by [0.6, 0.8] times as much.\n"
        "The slope of sqrt(u) is 1 / (2 sqrt(u)), and u = a*a + b*b has a slope of its own.",
    )
    got = gradients(10.0)
    expect(
        got == [6, 8],
        "the chain rule",
        f"With g = 10 you gave {got}, not [6.0, 8.0]. Multiply each slope by g.",
    )
    tg.manual_seed(0)
    inputs = [tg.randn(3, 4, dtype=tg.float64, requires_grad=True) for _ in range(2)]
    expect(
        tg.autograd.gradcheck(Distance.apply, inputs, raise_exception=False),
        "gradcheck on random matrices",
        "Your rule must hold for each element on its own, and for negative a and b too.",
    )
    print("Solved. Backward can now go through your op in any network.")


if __name__ == "__main__":
    try:
        check()
    except NotImplementedError:
        sys.exit("Not yet: fill in the part marked YOUR CODE.")
