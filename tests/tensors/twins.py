"""Runs one expression in both libraries, on the same inputs, and compares all that comes out."""

import collections
import dataclasses
import functools
import re
import warnings

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import PYTORCH_HAS_NO_GRADIENT, assert_same, import_torch, refuses_to_wrap

import tinygrad_edu as tg

torch = import_torch()

FLOATS = ["float32", "float64"]
DTYPES = [*FLOATS, *FLOATS, *FLOATS, "int64", "int32", "int16", "int8", "uint8", "bool"]
TAME = [0, 0, 1, 1, -1, 2, -2, 3, 0.5, -0.5, 0.25, 1.5, -2.5, 7]  # exact in sums, with many ties
AWKWARD = [*TAME, np.inf, -np.inf, np.nan, -0.0, 800, -800]
EXTREME = [*AWKWARD, 1e30, -1e30, 1e-30, 0.1, 0.999]
LAYOUTS = {
    "plain": lambda array, lib: lib.tensor(array),
    "transposed": lambda array, lib: lib.from_numpy(array.copy("F")),
    "strided": lambda array, lib: lib.tensor(np.stack([array, array], -1))[..., 0],
    "expanded": lambda array, lib: lib.tensor(array[:1] if array.ndim else array).expand(
        array.shape
    ),
}

# Deliberate differences, listed in docs/pytorch.md, by PyTorch's message.
ONLY_PYTORCH_REFUSES = (
    "with a bool tensor|two bool tensors|on a bool tensor|Boolean inputs|not support bool"
)


@dataclasses.dataclass
class Input:
    """A tensor that either library can make. One of floats requires grad."""

    array: np.ndarray
    layout: str = "plain"
    tracked: bool = True
    widened: bool = False  # whether PyTorch gets integers as int64

    def make(self, lib):
        widen = self.widened and lib is torch and self.array.dtype.kind in "iu"
        tensor = LAYOUTS[self.layout](self.array.astype(np.int64) if widen else self.array, lib)
        return tensor.requires_grad_(self.tracked and tensor.is_floating_point())


def _with(names, **changes):
    inputs = {name: v for name, v in names.items() if isinstance(v, Input)}
    return names | {name: dataclasses.replace(v, **changes) for name, v in inputs.items()}


def widened(names):
    """For comparisons, where PyTorch is right only if no number has to wrap around."""
    return _with(names, widened=True)


def tracked_if_finite(names):
    """For ops whose gradient at inf or NaN means nothing: there, compare values alone."""
    arrays = [v.array for v in names.values() if isinstance(v, Input)]
    return _with(names, tracked=all(np.isfinite(array).all() for array in arrays))


@st.composite
def tensors(draw, shape=None, dtypes=DTYPES, values=AWKWARD):
    shape = draw(shapes()) if shape is None else shape
    kind = np.dtype(draw(st.sampled_from(dtypes)))
    pool = values if kind.kind == "f" and draw(st.booleans()) else TAME
    array = np.random.default_rng(draw(st.integers(0, 2**16))).choice(pool, shape)
    array = np.array(array if kind.kind == "f" else array.astype(np.int64)).astype(kind)
    return Input(array, draw(st.sampled_from(list(LAYOUTS))))


def shapes(fewest=0, most=3):
    sizes = st.sampled_from([2, 3, 1, 2, 3, 4, 1, 5, 0])
    ranks = st.integers(fewest, most)
    return ranks.flatmap(lambda rank: st.tuples(*[sizes] * rank))


def broadcastable(shape):
    """Shapes that broadcast to `shape`."""
    sizes = st.tuples(*[st.sampled_from([size, size, 1]) for size in shape])
    return st.builds(lambda full, cut: full[cut:], sizes, st.sampled_from([0, 0, 0, 1, 3]))


def dims(shape):
    """A dimension of `shape`, and now and then one that is out of range."""
    count = len(shape) or 1
    return st.sampled_from([*range(-count, count)] * 4 + [count, -count - 1])


_searches = []  # for the `examples` that is running: whether each case has been compared yet


def examples(strategy):
    """`given`, with four times the profile's examples: these are cheap. The test also fails if a
    case raises in every example, since then nothing was compared."""

    def decorate(test):
        search = settings(max_examples=4 * settings().max_examples)(given(strategy)(test))

        def checked():
            _searches.append(compared := collections.defaultdict(bool))
            try:
                search()
            finally:
                _searches.pop()
            never = [source for source in compared if not compared[source]]
            assert compared and not never, f"these raise in every example: {never}"

        return checked

    return decorate


@functools.cache
def _compiled(source):
    return compile(source, source, "eval"), set(re.findall(r"\w+", source))


def _parts(value):
    return value if isinstance(value, (tuple, list)) else [value]


def run(source, lib, names):
    """The expression's value and the gradient of each input, or else the exception."""
    code, words = _compiled(source)
    scope = {name: names[name] for name in names if name in words}
    scope = {name: v.make(lib) if isinstance(v, Input) else v for name, v in scope.items()}
    leaves = [v for v in scope.values() if getattr(v, "requires_grad", False)]
    try:
        value = eval(code, {"torch": lib, "np": np, "inf": np.inf, "nan": np.nan, **scope})
    except Exception as error:
        return error
    tracked = [part for part in _parts(value) if getattr(part, "requires_grad", False)]
    grads = []
    if tracked and leaves:
        weights = [(lib.arange(y.numel()) % 5 + 1).reshape(y.shape).to(y.dtype) for y in tracked]
        try:
            grads = lib.autograd.grad(tracked, leaves, weights, materialize_grads=True)
        except RuntimeError as error:
            if lib is tg or not _says(error, PYTORCH_HAS_NO_GRADIENT):
                raise
            grads = None
    return value, len(tracked), grads


def run_both(source, names):
    with warnings.catch_warnings(action="ignore"):
        theirs = run(source, torch, names)
    return run(source, tg, names), theirs


def _says(outcome, pattern):
    return isinstance(outcome, Exception) and re.search(pattern, str(outcome))


def _compare(ours, theirs):
    """Assert that two outcomes of `run` match. Return whether there were values to compare."""
    if isinstance(theirs, (NameError, SyntaxError)):
        raise theirs
    if isinstance(theirs, NotImplementedError) or _says(theirs, ONLY_PYTORCH_REFUSES):
        allowed = (tuple, RuntimeError, TypeError)  # PyTorch has no kernel for this dtype
        assert isinstance(ours, allowed), f"we raise {ours!r}"
        return False
    if isinstance(theirs, Exception):
        assert isinstance(ours, type(theirs)), f"PyTorch raises {theirs!r}, we give {ours!r}"
        return False
    if refuses_to_wrap(ours):
        return False
    assert not isinstance(ours, Exception), f"we raise {ours!r}"
    assert_same(ours[0], theirs[0])
    for a, b in zip(_parts(ours[0]), _parts(theirs[0]), strict=True):
        assert type(a).__name__ == type(b).__name__
        if torch.is_tensor(b) and b.is_contiguous():
            assert a.is_contiguous(), "view(-1) would work only in PyTorch"
    if theirs[2] is not None:
        assert_same(ours[1:], theirs[1:])
    return True


def agree(source, names=None, **blanks):
    """Both give the same values, dtypes, shapes and gradients. `blanks` fill each {blank}.

    Among `examples`, some inputs may give the same kind of exception instead, but not all.
    """
    filled = source.format(**blanks) if blanks else source
    ours, theirs = run_both(filled, names or {})
    try:
        compared = _compare(ours, theirs)
        if _searches:
            _searches[-1][source] |= compared
        else:
            assert compared, f"nothing to compare: PyTorch gives {theirs!r}, we give {ours!r}"
    except AssertionError as error:
        error.add_note(f"in {filled}")
        raise


def cases(table):
    """`table` holds expressions, divided by semicolons or line ends."""
    return [source.strip() for source in re.split("[;\n]", table) if source.strip()]


def agree_on_all(table, names=None, **blanks):
    for source in cases(table):
        agree(source, names, **blanks)


def refuse_all(table, names=None):
    """Both raise for each expression, and the same kind of exception."""
    for source in cases(table):
        ours, theirs = run_both(source, names or {})
        if isinstance(theirs, (NameError, SyntaxError, AttributeError)):
            raise theirs
        kind = RuntimeError if isinstance(theirs, NotImplementedError) else type(theirs)
        both_raise = isinstance(theirs, Exception) and isinstance(ours, kind)
        assert both_raise, f"in {source}: PyTorch gives {theirs!r}, we give {ours!r}"
