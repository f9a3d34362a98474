"""Exercise 3: an optimiser.

Plain gradient descent crawls along a narrow valley. With momentum it gathers speed, like a ball.
Each parameter p has a velocity v of its own, which starts at 0. One step is:

    v ← momentum · v + p.grad
    p ← p - lr · v

Write that step. `self.state[p]` is a dict, at first empty, that lasts from step to step. Leave a
parameter alone if its `.grad` is None.

Run this file to check your answer.
"""

import sys

import tinygrad_edu as tg


class Momentum(tg.optim.Optimizer):
    def __init__(self, params, lr, momentum):
        super().__init__(params, {"lr": lr, "momentum": momentum})

    @tg.no_grad()
    def step(self):
        for group in self.param_groups:
            for p in group["params"]:
                self.update(p, group["lr"], group["momentum"])

    def update(self, p, lr, momentum):
        raise NotImplementedError  # YOUR CODE, in place of this line


# The checks. There is nothing to change below.


def expect(is_right, step, advice):
    if not is_right:
        sys.exit(f"Not yet: {step}.\n{advice}")
    print(f"ok: {step}")


def after(steps, slopes):
    """Where parameters that start at 0 end up, on constant slopes. None stands for no gradient."""
    params = [tg.zeros(1, requires_grad=True) for _ in slopes]
    optimizer = Momentum(params, lr=0.1, momentum=0.5)
    for _ in range(steps):
        optimizer.zero_grad(set_to_none=False)
        for p, slope in zip(params, slopes, strict=True):
            if slope is not None:
                (slope * p).sum().backward()
        optimizer.step()
    return [round(p.item(), 4) for p in params]


def loss_in_a_valley(momentum):
    w = tg.ones(2, requires_grad=True)
    optimizer = Momentum([w], lr=0.01, momentum=momentum)
    for _ in range(100):
        optimizer.zero_grad()
        loss = 0.5 * w[0] ** 2 + 25 * w[1] ** 2
        loss.backward()
        optimizer.step()
    return loss.item()


def check():
    (got,) = after(1, [2])
    in_place = "\n`p = p - ...` makes a new tensor. `p -= ...` changes the parameter itself."
    expect(
        got == -0.2,
        "the first step",
        f"With lr = 0.1 and a gradient of 2, p should go from 0 to -0.2, but is {got}."
        + in_place * (got == 0),
    )
    (got,) = after(3, [2])
    expect(
        got == -0.85,
        "the velocity builds up",
        f"With momentum 0.5, v should be 2, 3, 3.5, so p ends at -0.85, but it is {got}.\n"
        "Store the new v in self.state[p]. It must not be p.grad itself, which gets cleared.",
    )
    got = after(3, [2, -4])
    expect(
        got == [-0.85, 1.7],
        "each parameter has its own velocity",
        f"Two parameters should end at [-0.85, 1.7], but are {got}. Keep v in self.state[p].",
    )
    try:
        got = after(3, [None, 2])
    except (TypeError, AttributeError, RuntimeError) as problem:
        got = problem
    expect(
        got == [0, -0.85],
        "a parameter with no gradient stays put",
        f"Return early if p.grad is None. The result was: {got}",
    )
    plain, quick = loss_in_a_valley(0), loss_in_a_valley(0.9)
    print(f"Solved. 100 steps in a valley leave a loss of {plain:.2g}; with momentum, {quick:.2g}.")


if __name__ == "__main__":
    try:
        check()
    except NotImplementedError:
        sys.exit("Not yet: fill in the part marked YOUR CODE.")
