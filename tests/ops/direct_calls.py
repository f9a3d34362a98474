"""Every op, with arguments to call it on directly. Each float tensor among them is a leaf of its
own, so no op can lean on how its callers relate one input to another.

A line's name is the op's, and may go on after a comma. `strategies.py` has the vocabulary.
"""

# One call to a line keeps this a table.
# ruff: noqa: E501, SIM905

import numpy as np
from hypothesis import strategies as st
from ops.cases import NONZERO, POSITIVE, UNIT, X, Y
from ops.inventory import OPS
from ops.strategies import FLAG, SHAPE, Example, any_of, drawn, floats, integers, masks, maybe

import tinygrad_edu as tg
from tinygrad_edu import ops
from tinygrad_edu.ops.regions import Region
from tinygrad_edu.ops.windows import Window

CUBE, AXES = floats("N 3 K"), any_of((1,), (0, 2), (0, 1, 2))
ROW = floats("~N ~3 ~K")
EPS = 0.3  # large enough for central differences to see
PARTS = any_of(
    (slice(1, None),),
    ([1, 0, 1],),
    (..., 0),
    (slice(None), [2, 2]),
    (np.eye(3, dtype=bool)[:2],),
    ([0, 0], [1, 1]),
)
# On 3 × 4 images. The windows overlap, leave gaps, and hang over the border on either side.
WINDOW = any_of(
    Window(kernel=(2, 2), stride=(1, 2), padding=(0, 1), dilation=(1, 2), image=(3, 4), stops=(2, 2)),
    Window(kernel=(2, 2), stride=(2, 1), padding=(0, 0), dilation=(1, 2), image=(3, 4), stops=(2, 2)),
    Window(kernel=(2, 2), stride=(1, 2), padding=(0, 0), dilation=(1, 1), image=(3, 4), stops=(2, 2)),
)  # fmt: skip
IMAGE, POOLED = floats("1 2 3 4"), floats("1 2 2 2")
CHOSEN = integers("1 2 2 2", "4").map(tg.Tensor.double).map(tg.Tensor.numpy)
GATES = floats("n 8"), floats("n 2")
BARRED = np.array([[0, -np.inf, 0.5], [-np.inf] * 3])
BASE = np.empty((3, 2)).T
REGION = any_of(
    *[Region.of(view, BASE) for view in (BASE[:, 1:].T, BASE[1], BASE[:, ::2], BASE[:0])]
)

ARGUMENTS = {
    **dict.fromkeys("sigmoid tanh relu neg abs exp expm1 sin cos atan sinh cosh erf".split(), (X,)),
    **dict.fromkeys("log log2 log10 sqrt rsqrt".split(), (POSITIVE,)),
    **dict.fromkeys("log1p tan asin acos".split(), (UNIT,)),
    **dict.fromkeys("add sub mul maximum minimum".split(), (Y, Y)),
    **dict.fromkeys("div floor_divide trunc_divide remainder atan2".split(), (Y, NONZERO)),
    "reciprocal": (NONZERO,),
    "power": (POSITIVE, any_of(2.5, 2, 0.5, -0.5, 0, 1)),
    "pow": (POSITIVE, Y),
    "where": (masks("~*"), Y, Y),
    "dropout": (X, masks("*"), 1.5),
    "clamp": (floats("4 N 3"), floats("~4 ~N ~3", -1, 0.5), floats("~4 ~N ~3", -0.5, 1)),
    "staircase": (X, np.floor),
    "leaky_relu": (X, 0.2),
    "elu": (X, 0.5),
    "softplus": (X, 2.0, any_of(1.0, 20.0)),
    "gelu": (X, False),
    "gelu, by tanh": (X, True),
    **dict.fromkeys("softmax log_softmax".split(), (CUBE, AXES)),
    "masked_softmax": (CUBE, 0.7, ROW, AXES),
    "masked_softmax, barred": (floats("2 3"), 0.7, BARRED, (1,)),
    "standardize": (CUBE, ROW, ROW, EPS, AXES),
    "shift_and_scale": (Y, Y, Y, Y),
    "mse_loss": (X, X, 3),
    "nll_loss": (floats("N C"), integers("N", "C"), floats("N", 0.5, 2), any_of(True, False)),
    "binary_cross_entropy": (floats("*", 0.1, 0.9), floats("*", 0.1, 0.9)),
    "lstm_memory": GATES,
    "lstm_output": GATES,
    "gru_state": (floats("n 6"), floats("n 6"), floats("n 2")),
    # Reductions
    **dict.fromkeys("sum mean amax amin logsumexp".split(), (CUBE, AXES, FLAG)),
    "norm": (floats("N 3 K", 0.3, 2, signed=True), any_of(3.0, 2.0, 1.0, 0.5, -1.0), AXES, FLAG),
    **dict.fromkeys("prod cumprod".split(), (floats("N 5") | floats("... n"),)),
    "cumsum": (CUBE, any_of(1, 0, 2)),
    # Shapes and indexing
    "copy": (X, np.dtype("float64"), any_of("K", "C")),
    "reshape": (CUBE, any_of((3, -1), (-1,))),
    "permute": (CUBE, any_of((1, 2, 0), (0, 2, 1))),
    "expand": (Y, SHAPE.map(lambda shape: (2, *shape))),
    "flip": (CUBE, AXES),
    "cat": (1, floats("n m"), floats("n k"), floats("n 1")),
    "stack": (any_of(1, 0, 2), floats("n m"), floats("n m")),
    "index": (floats("2 3"), PARTS),
    "view_of": (floats("2 3"), REGION),
    **dict.fromkeys("add_at add_at_in_place assign assign_in_place".split(), (floats("") | floats("1"), floats("2 3"), PARTS)),
    **dict.fromkeys(["add_at, rows", "assign, rows"], (floats("3 3"), floats("2 3"), ([1, 0, 1],))),
    **dict.fromkeys(["add_at, in a view", "assign, in a view"], (floats("2 2"), floats("2 3"), (Region.of(BASE[:, 1:].T, BASE), [1, 1]))),
    # Products
    "linear": (floats("... k"), floats("m k"), maybe(floats("m") | floats("... m"))),
    "matmul": (floats("~... n k"), floats("~... k m")),
    "einsum": (any_of("ij,jk->ki", "ij,jk->ijk"), floats("n m"), floats("m k")),
    "einsum, one-sided letters": (any_of("ij,jk->j", "ij,kl->", "ij,kl->li"), floats("n m"), floats("m k")),
    "einsum, broadcast": (any_of("bij,bjk->bik", "bij,bjk->k"), floats("1 2 3"), floats("2 1 2")),
    "einsum, any broadcast": (any_of("bij,bjk->bik", "bij,bjk->"), floats("B n ~m"), floats("B ~m k")),
    "conv": (IMAGE, floats("2 2 2 2"), maybe(floats("2")), WINDOW, 1),
    "conv, in groups": (IMAGE, floats("2 1 2 2"), floats("2"), WINDOW, 2),
    "conv_transpose": (POOLED, floats("2 1 2 2"), WINDOW, any_of(2, 1)),
    "conv_weights": (IMAGE, POOLED, WINDOW, any_of(2, 1)),
    "max_pool": (IMAGE, WINDOW),
    "window_sum": (IMAGE, None, WINDOW),
    "window_sum, chosen": (IMAGE, CHOSEN, WINDOW),
    "window_spread": (POOLED, None, WINDOW),
    "window_spread, chosen": (POOLED, CHOSEN, WINDOW),
}  # fmt: skip
TAKE_A_KEY = ("index", "add_at", "assign")


@st.composite
def direct_call(draw, name):
    """The op on its arguments. Every tensor in a position that has a rule requires grad."""
    name, args = name.partition(",")[0], [drawn(draw, value) for value in ARGUMENTS[name]]
    if name.startswith(TAKE_A_KEY):
        args += [np.array(part) if isinstance(part, list) else part for part in args.pop()]
    tensors = {i: x for i, x in enumerate(args) if isinstance(x, tg.Tensor)}
    for i, x in tensors.items():
        x.requires_grad_(name not in OPS or bool(OPS[name].rules.get(i)))

    def function(*_):  # gradcheck nudges its inputs in place, so this can hold on to them
        if name.endswith("_in_place"):
            return [OPS[name](args[0], args[1].clone(), *args[2:])]
        return [(OPS.get(name) or getattr(ops, name))(*args)]

    return Example(function, tuple(x for x in tensors.values() if x.requires_grad))


DIRECT_CALLS = {name: direct_call(name) for name in ARGUMENTS}
