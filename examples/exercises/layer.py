"""Exercise 2: a layer.

A ReLU turns every negative number into 0. Write one that learns what to do with them:

    out = x           where x > 0
    out = slope · x   elsewhere

The input has the shape (batch, features). Keep one slope for each feature in `self.slope`, all
starting at 0.25. `tg.full`, `nn.Parameter` and `tg.where` will help. You write no backward: the
ops that you use know theirs.

Run this file to check your answer.
"""

import sys

import tinygrad_edu as tg
from tinygrad_edu import nn


class LearnedReLU(nn.Module):
    def __init__(self, features):
        super().__init__()
        raise NotImplementedError  # YOUR CODE, in place of this line: make self.slope

    def forward(self, x):
        raise NotImplementedError  # YOUR CODE, in place of this line: return the output


# The checks. There is nothing to change below.


def expect(is_right, step, advice):
    if not is_right:
        sys.exit(f"Not yet: {step}.\n{advice}")
    print(f"ok: {step}")


def listed(value):
    return value.tolist() if tg.is_tensor(value) else value


def check():
    layer = LearnedReLU(3)
    expect(
        list(layer.state_dict()) == ["slope"] and isinstance(layer.slope, nn.Parameter),
        "the layer has one parameter, slope",
        "An optimiser finds only tensors that are wrapped: self.slope = nn.Parameter(...).",
    )
    got = [listed(layer.slope), listed(LearnedReLU(2).slope)]
    expect(
        got == [[0.25] * 3, [0.25] * 2],
        "there is a slope of 0.25 for each feature",
        f"For 3 features and for 2, you made {got[0]} and {got[1]}.",
    )

    with tg.no_grad():
        layer.slope.copy_(tg.tensor([0.5, 2.0, -1.0]))
    x = tg.tensor([[-2.0, 1.0, -4.0], [3.0, -1.0, 5.0]], requires_grad=True)
    out, wanted = layer(x), [[-1.0, 1.0, 4.0], [3.0, -2.0, 5.0]]
    expect(
        listed(out) == wanted,
        "the output",
        f"With slopes {listed(layer.slope)} and x = {listed(x)},\nyou returned {listed(out)}, "
        f"not {wanted}.\nChoose by the sign of x: a slope may grow above 1, or fall below 0.",
    )
    if out.requires_grad:
        out.sum().backward()
    expect(
        listed(layer.slope.grad) == [-2, -1, -4] and listed(x.grad) == [[0.5, 1, -1], [1, 2, 1]],
        "gradients reach the slopes and the input",
        "Something cuts the graph. Compute with tensors, without .data, .item() or detach().",
    )

    tg.manual_seed(0)
    layer, x = LearnedReLU(1), tg.randn(64, 1)
    optimizer = tg.optim.SGD(layer.parameters(), lr=0.3)
    for _ in range(100):
        optimizer.zero_grad()
        nn.MSELoss()(layer(x), x.abs()).backward()
        optimizer.step()
    print(f"Solved. Trained to copy |x|, your layer found the slope {layer.slope.item():.2f}.")


if __name__ == "__main__":
    try:
        check()
    except NotImplementedError:
        sys.exit("Not yet: fill in the part marked YOUR CODE.")
