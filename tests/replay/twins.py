"""The same program twice: once as it is written, and once with its step replayed."""

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.nn import functional as F


def numbers(x):
    """Every number in nested tensors, with each tensor's dtype and whether it requires grad."""
    if isinstance(x, tg.Tensor):
        return [(x.detach().clone().numpy(), x.requires_grad)]
    if isinstance(x, dict):
        x = list(x.items())
    return [n for item in x for n in numbers(item)] if isinstance(x, list | tuple) else [(x, None)]


def assert_same(got, expected):
    assert len(got) == len(expected)
    for (a, a_is_tracked), (b, b_is_tracked) in zip(got, expected, strict=True):
        assert a_is_tracked == b_is_tracked
        if isinstance(b, np.ndarray) and b.dtype.kind == "f":
            np.testing.assert_allclose(a, b, rtol=2e-4, atol=2e-5, strict=True)
        else:
            np.testing.assert_equal(a, b)


def both(program, seed=0):
    """`program(wrap)` yields what is to be compared. Returns the steps that it wrapped."""
    steps, seen = [], []

    def replayed(step):
        steps.append(tg.replay(step))
        return steps[-1]

    for wrap in (lambda step: step, replayed):
        tg.manual_seed(seed)
        seen.append([n for x in program(wrap) for n in numbers(x)])
        seen[-1] += numbers(tg.rand(2))  # the stream has got as far
    assert_same(*reversed(seen))
    return steps


class Trainer:
    """A classifier with a buffer, a random mask and settings of each kind."""

    scale = 1.0

    def __init__(self, optimizer=tg.optim.SGD, **settings):
        layers = nn.Linear(4, 6), nn.BatchNorm1d(6), nn.Tanh(), nn.Dropout(0.2), nn.Linear(6, 3)
        self.model = nn.Sequential(*layers)
        self.model[0].bias = None  # whose gradient is only rounding, which Adam would magnify
        self.optimizer = optimizer(self.model.parameters(), **dict(lr=0.05) | settings)
        self.options = {"smoothing": 0.0}

    def train(self, x, y):
        self.optimizer.zero_grad()
        scores = self.model(x) * self.scale
        loss = F.cross_entropy(scores, y, label_smoothing=self.options["smoothing"])
        loss.backward()
        self.optimizer.step()
        return loss

    def state(self):
        grads = [p.grad for p in self.model.parameters()]
        return self.model.state_dict(), grads, self.optimizer.state_dict()["state"]


def batch(size=5):
    return tg.randn(size, 4), tg.randint(3, (size,))
