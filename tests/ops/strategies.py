"""The parts that a gradient-check case is written with."""

from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

import tinygrad_edu as tg


class Example(NamedTuple):
    function: object
    inputs: tuple


def any_of(*values):
    """Hypothesis tries the first value first, so that one should be the most telling."""
    return st.sampled_from(values)


def size(name):
    """The size with this name in the current example. In capitals it is never 0."""
    return st.shared(any_of(2, 3, 1) if name.isupper() else any_of(2, 3, 1, 0), key=name)


FLAG = any_of(False, True)
# Values come from a seeded generator, so that none lands on a kink, where no slope is defined.
RANDOM = st.shared(st.integers(0, 2**32).map(np.random.default_rng), key="random")
SHAPE = st.shared(any_of((2, 3), (), (3,), (1,), (0,), (3, 1), (2, 0), (2, 1, 2), (2, 2, 2)))
BATCH = st.shared(any_of((2,), (), (1,), (0,), (2, 1)))
AXIS = SHAPE.flatmap(lambda shape: st.integers(-max(len(shape), 1), max(len(shape), 1) - 1))
AXES = AXIS | SHAPE.flatmap(lambda s: st.permutations(range(len(s))).map(lambda axes: axes[:2]))


@st.composite
def shapes(draw, spec):
    """A spec has a word for each axis: a number, or a `size` name. `*` is SHAPE, `...` is BATCH,
    and a `~` before a word lets it shrink to anything that broadcasts to it."""
    shape = []
    for word in spec.split():
        name = word.lstrip("~")
        if name in ("*", "..."):
            sizes = draw(SHAPE if name == "*" else BATCH)
        else:
            sizes = [int(name) if name.isdigit() else draw(size(name))]
        if name != word:
            sizes = [1 if draw(FLAG) else n for n in sizes]
            sizes = sizes if shape else sizes[draw(st.integers(0, len(sizes))) :]
        shape += sizes
    return tuple(shape)


@st.composite
def floats(draw, spec="*", low=-2, high=2, signed=False, tracked=True):
    """A float64 leaf in any layout. `signed` mirrors some values, which leaves a gap around 0."""
    shape, rng = draw(shapes(spec)), draw(RANDOM)
    array = np.array(rng.uniform(low, high, shape) * (rng.choice([-1, 1], shape) if signed else 1))
    layout = draw(any_of("rows", "columns", "with gaps"))
    if layout == "columns":
        array = array.copy("F")
    elif layout == "with gaps":
        array = np.stack([array, array], -1)[..., 0]
    return tg.from_numpy(array).requires_grad_(tracked and draw(any_of(True, True, True, False)))


def integers(spec, below):
    """Indices into the axis whose size is named by `below`."""
    return st.builds(
        lambda rng, shape, top: tg.tensor(np.array(rng.integers(top[0], size=shape))),
        *(RANDOM, shapes(spec), shapes(below)),
    )


def masks(spec):
    return integers(spec, "2").map(lambda x: x.bool())


def maybe(strategy):
    return strategy | st.none()


def drawn(draw, value):
    return draw(value) if isinstance(value, st.SearchStrategy) else value


def _tensors(values):
    if isinstance(values, (tuple, list)):
        return [x for value in values for x in _tensors(value)]
    return [values] if isinstance(values, tg.Tensor) else []


@st.composite
def call(draw, function, /, *args, **kwargs):
    """`function` on its arguments. Those that are strategies are drawn."""
    args = [drawn(draw, value) for value in args]
    kwargs = {name: drawn(draw, value) for name, value in kwargs.items()}
    inputs = [x for x in _tensors([*args, *kwargs.values()]) if x.requires_grad]
    if isinstance(function, tg.nn.Module):
        inputs += [x for x in function.parameters() if x.requires_grad]
    inputs = inputs or [next(x for x in _tensors(args) if x.is_floating_point()).requires_grad_()]
    # gradcheck nudges its inputs in place, so the function can hold on to them.
    return Example(lambda *_: _tensors(function(*args, **kwargs)), tuple(inputs))


def seeded(function):
    """With the same dropout mask in every call."""
    return lambda *args, **kwargs: (tg.manual_seed(1), function(*args, **kwargs))[1]


@st.composite
def module(draw, kind, *inputs, call_with=(), **settings):
    """A module with random parameters, in train or eval mode. In a large one, each example checks
    only some of the parameters."""
    layer = kind(**{name: drawn(draw, value) for name, value in settings.items()}).double()
    layer.train(draw(any_of(True, False)))
    rng, parameters, checked = draw(RANDOM), list(layer.parameters()), 0
    for name, x in layer.state_dict().items():
        if x.is_floating_point() and parameters:
            x.copy_(rng.uniform(0.5 if "running_var" in name else -1, 1, x.shape))
    for i in rng.permutation(len(parameters)):
        parameters[i].requires_grad_(checked < 16)
        checked += parameters[i].numel()
    if "dropout" in settings or "p" in settings:
        layer.forward = seeded(layer.forward)
    return draw(call(layer, *inputs, **dict(call_with)))
