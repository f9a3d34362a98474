"""Every differentiable function and module, with the arguments to check it on.

To check a new op, add a line: `"cube": call(cube, X)`. `strategies.py` has the vocabulary.
"""

# One case to a line keeps this a table.
# ruff: noqa: E501, SIM905

from hypothesis import strategies as st
from ops.strategies import (
    AXES,
    AXIS,
    FLAG,
    SHAPE,
    any_of,
    call,
    floats,
    integers,
    masks,
    maybe,
    module,
    seeded,
    size,
)

import tinygrad_edu as tg
from tinygrad_edu import Tensor, nn
from tinygrad_edu.nn import functional as F

X, Y = floats("*"), floats("~*")
POSITIVE, NONZERO = floats("~*", 0.3, 2), floats("~*", 0.3, 2, signed=True)
UNIT = floats("*", -0.9, 0.9)
MATRIX, FULL = floats("n m"), floats("N M K")
NUMBER, DIM = any_of(1.5, -2, 3), any_of(0, 1, -1)
BASIC_KEY = any_of((slice(1, None),), 0, (..., -1), (None, slice(None, None, 2)), (0, 0, 0), ...)
ARRAY_KEY = any_of([0, -1, 0], (slice(None), [0, 0]), (0, ..., [-1, 0, 0]), ([[0], [-1]], [0, 0]))
KEY = ARRAY_KEY | BASIC_KEY | masks("N M") | st.tuples(integers("4", "N"), integers("4", "M"))
ALONG = dict(dim=AXES, keepdim=FLAG)


def written(x, key, values, add):
    x = x.clone()
    x[key] = values + x[key] if add else values
    return x


def in_place(name, *others):
    def change(x, *others):
        x = x.clone()
        getattr(x, name)(*others)
        return x

    return call(change, floats("*", 0.3, 2), *others)


def seen_through_a_view(x, y, key):
    """The view takes its history afresh, since its base was written to."""
    x = x.clone()
    view = x[key].T
    x *= y
    return view, view[0], view[[-1, -1]] + view[-1]


STEPS = [
    lambda a, b: a * b,
    lambda a, b: a + b,
    lambda a, b: a.sin() - b,
    lambda a, b: a / (1 + b * b),
    lambda a, b: a.tanh() * b.sum(),
    lambda a, b: a.softmax(-1) + b.mean(),
    lambda a, b: tg.stack([a, a * b.mean()])[1].flip(0),
    lambda a, b: a.reshape(-1).cumsum(0).reshape(a.shape).cos(),
]
GRAPH = st.lists(st.tuples(any_of(*STEPS), st.integers(0, 9), st.integers(0, 9)), min_size=3)


def graph(x, y, steps):
    """Each step takes two earlier values, so nodes are shared."""
    values = [x, y]
    for step, i, j in steps[:8]:
        values.append(step(values[-1 - i % len(values)], values[j % len(values)]))
    return values[-2:]


ANYWHERE = (
    "neg abs relu sign floor ceil round square exp expm1 sin cos atan sinh cosh tanh erf sigmoid"
)
FUNCTIONS = {
    **{name: call(getattr(tg, name), X) for name in ANYWHERE.split()},
    **{name: call(getattr(tg, name), POSITIVE) for name in "log log2 log10 sqrt rsqrt".split()},
    **{name: call(getattr(tg, name), UNIT) for name in "log1p tan asin acos".split()},
    "reciprocal": call(tg.reciprocal, NONZERO),
    "add": call(tg.add, Y, Y | NUMBER, alpha=any_of(1, -2)),
    "sub": call(tg.sub, Y, Y | NUMBER, alpha=any_of(1, -2)),
    "mul": call(tg.mul, Y, Y | NUMBER),
    "div": call(tg.div, Y, NONZERO | NUMBER),
    "div, truncated": call(tg.div, Y, NONZERO, rounding_mode="trunc"),
    "floor_divide": call(tg.floor_divide, Y, NONZERO),
    "remainder": call(tg.remainder, Y, NONZERO | NUMBER),
    "reflected": call(lambda x, c: (c + x, c - x, c * x, c / x, c % x, 2**x), NONZERO, NUMBER),
    "pow": call(tg.pow, POSITIVE, Y | any_of(0.5, -1.5)),
    "pow, whole": call(tg.pow, NONZERO, any_of(3, 2, 4, 5, 1, 0, -1, -2)),
    "atan2": call(tg.atan2, NONZERO, NONZERO),
    "maximum": call(tg.maximum, Y, Y),
    "minimum": call(tg.minimum, Y, Y),
    "clamp": call(tg.clamp, X, floats("~*", -1, 0.2), floats("~*", -0.2, 1)),
    "clamp, numbers": call(tg.clamp, X, -0.5, any_of(0.5, None, -1)),
    "where": call(tg.where, masks("~*"), Y, Y | NUMBER),
    "masked_fill": call(tg.masked_fill, X, masks("~*"), floats("") | NUMBER),
    "clone": call(lambda x: (x.clone(), x.contiguous(), x.to(copy=True)), X),
    # Reductions
    "sum": call(tg.sum, X, **ALONG),
    "mean": call(tg.mean, floats("N M K"), any_of(1, None, (0, 2)), FLAG),
    "mean, all": call(tg.mean, floats("~N ~M")),
    "prod": call(tg.prod, X, AXIS, FLAG),
    "prod, with zeros": call(lambda x, kept: (x * kept).prod(), floats("N M"), masks("N M")),
    "var": call(tg.var, floats("3 n 2"), any_of(0, -1, (0, 2)), FLAG, FLAG),
    "std": call(tg.std, floats("3 n 3"), any_of(0, -1, (0, 2)), FLAG, FLAG),
    "norm": call(tg.norm, floats("*", 0.3, 2, signed=True), any_of(3, 2, 1, 0.5, 0), **ALONG),
    "norm, inf": call(tg.norm, FULL, any_of(tg.inf, -tg.inf), DIM),
    "logsumexp": call(tg.logsumexp, FULL, DIM | any_of((0, 2)), FLAG),
    "softmax": call(tg.softmax, X, AXIS),
    "log_softmax": call(tg.log_softmax, X, AXIS),
    "cumsum": call(tg.cumsum, X, AXIS),
    "cumprod": call(lambda x, kept: (x * kept).cumprod(1), floats("n 5"), masks("~n ~5")),
    **{name: call(getattr(tg, name), FULL, DIM, FLAG) for name in "max min amax amin".split()},
    "max, all": call(lambda x: (x.max(), x.min()), floats("~N ~M")),
    "sort": call(tg.sort, X, AXIS, FLAG),
    "topk": call(tg.topk, floats("3 n 3"), any_of(2, 0, 3), any_of(0, -1), FLAG),
    "bincount": call(tg.bincount, integers("n", "3"), floats("n")),
    # Shapes
    "reshape": call(lambda x: (x.reshape(x.shape[::-1]), x.contiguous().view(x.numel())), X),
    "flatten": call(tg.flatten, floats("n m k"), any_of(0, 1)),
    "unflatten": call(tg.unflatten, floats("n 4"), 1, (2, 2)),
    "squeeze": call(tg.squeeze, X, dim=maybe(AXIS)),
    "unsqueeze": call(tg.unsqueeze, X, AXIS),
    "permute": call(tg.permute, floats("n m k"), any_of((1, 2, 0), (2, 0, 1), (0, -1, 1))),
    **{n: call(getattr(tg, n), X, AXIS, AXIS) for n in "transpose swapaxes movedim".split()},
    "t": call(lambda x: (x.t(), x.T, x.mT), MATRIX),
    "expand": call(lambda x, shape: x.expand(2, *shape).sin(), Y, SHAPE),
    "narrow": call(tg.narrow, floats("n 3"), 1, any_of(1, 0), any_of(2, 0)),
    "split": call(tg.split, floats("3 n"), any_of(2, [1, 0, 2])),
    "chunk": call(tg.chunk, FULL, 2, DIM),
    "unbind": call(tg.unbind, FULL, DIM),
    "cat": call(lambda a, b: tg.cat([a, b, a], 1), floats("n m"), floats("n k")),
    "stack": call(lambda a, b, dim: tg.stack([a, b, a], dim), X, X, AXIS),
    "repeat": call(Tensor.repeat, MATRIX, any_of((2, 1), (2, 1, 2), (0, 2))),
    "repeat_interleave": call(tg.repeat_interleave, MATRIX, any_of(2) | integers("n", "3"), 0),
    "flip": call(lambda x, dim: x.flip(dim), X, AXES),
    "roll": call(tg.roll, MATRIX, any_of(1, -4), maybe(DIM)),
    "tril": call(tg.tril, floats("... n m"), DIM),
    "triu": call(tg.triu, floats("... n m"), DIM),
    "diag": call(tg.diag, floats("N M") | floats("n"), DIM),
    "meshgrid": call(tg.meshgrid, floats("n"), floats("m"), indexing=any_of("ij", "xy")),
    # Indexing and writing
    "x[key]": call(Tensor.__getitem__, FULL, KEY),
    "x[key] = v": call(written, FULL, KEY, floats(""), FLAG),
    "x[rows] = v": call(written, floats("N m"), integers("4", "N"), floats("~4 ~m"), FLAG),
    "a view of a changed base": call(seen_through_a_view, floats("3 M"), floats("M"), any_of(..., slice(None, None, 2))),
    "gather": call(tg.gather, floats("n M"), 1, integers("n k", "M")),
    "index_select": call(tg.index_select, floats("n M"), 1, integers("k", "M")),
    "scatter": call(tg.scatter, floats("n M"), 1, integers("n 3", "M"), floats("n 4")),
    "scatter_add": call(tg.scatter_add, floats("n M"), 1, integers("n 3", "M"), floats("n 4")),
    **{n: in_place(n, NONZERO) for n in "add_ sub_ mul_ div_ pow_ remainder_ copy_".split()},
    **{n: in_place(n) for n in "neg_ abs_ sqrt_ exp_ log_ sigmoid_ tanh_ relu_ zero_".split()},
    **{n: in_place(n, NONZERO, NONZERO) for n in "addcmul_ addcdiv_ clamp_".split()},
    "masked_fill_": in_place("masked_fill_", masks("~*"), floats("")),
    # Products
    "matmul": call(tg.matmul, floats("~... n k") | floats("k"), floats("~... k m") | floats("k")),
    "mm": call(tg.mm, floats("n k"), floats("k m")),
    "bmm": call(tg.bmm, floats("b n k"), floats("b k m")),
    "mv": call(tg.mv, floats("n k"), floats("k")),
    "dot": call(tg.dot, floats("n"), floats("n")),
    "outer": call(tg.outer, floats("n"), floats("m")),
    "einsum": call(tg.einsum, any_of("iij,jk->ki", "...j,jk", "abc,de->"), floats("n n m"), floats("m k")),
    "random graph": call(graph, Y, Y, GRAPH),
}  # fmt: skip

SCORES = floats("N C")
CLASSES, CLASS_WEIGHT = integers("N", "C"), maybe(floats("C", 0.5, 2, tracked=False))
REDUCTION = dict(reduction=any_of("sum", "none"))
MEAN = dict(reduction=any_of("mean", "sum", "none"))
SLIDING = dict(stride=any_of(1, 2), padding=any_of(1, 0))
FILTERING = dict(**SLIDING, dilation=any_of(1, 2))
CONVOLVING = dict(in_channels=2, out_channels=2, kernel_size=2, groups=any_of(1, 2), **FILTERING)
PADDING_MODE = any_of("zeros", "reflect", "replicate", "circular")
POOLING = dict(kernel_size=any_of(2, 3, (2, 3)), ceil_mode=FLAG, **SLIDING)
CELL = dict(input_size=2, hidden_size=size("H"), bias=any_of(True, False))
STACKED = dict(num_layers=2, dropout=any_of(0, 0.5), bidirectional=FLAG, batch_first=FLAG)
NORMING = dict(num_features=2, affine=any_of(True, False), track_running_stats=any_of(True, False))
ENCODING = dict(d_model=3, nhead=any_of(1, 3), dim_feedforward=2, dropout=any_of(0, 0.3))
EPS = any_of(0.3, 1e-5)  # central differences cannot tell the usual one from 0
STATE, SCALE = floats("n H"), any_of(0.5, 1.0)
PAIR = floats("N M"), floats("N M")
CHANCES = floats("N M", 0.1, 0.9), floats("N M", 0.1, 0.9)
WEIGHT = maybe(floats("M", 0.5, 2, tracked=False))

NN_FUNCTIONS = {
    **{name: call(getattr(F, name), X) for name in "relu sigmoid tanh silu logsigmoid".split()},
    **{name: call(getattr(F, name), X, AXIS) for name in "softmax log_softmax".split()},
    "leaky_relu": call(F.leaky_relu, X, any_of(0.2, -1.0)),
    "elu": call(F.elu, X, any_of(0.5, 1.0)),
    "gelu": call(F.gelu, X, approximate="none"),
    "gelu, tanh": call(F.gelu, X, approximate="tanh"),
    "softplus": call(F.softplus, X, any_of(2.0, 1.0), any_of(20, 1)),
    "linear": call(F.linear, floats("... k") | floats("1 k"), floats("m k"), maybe(floats("m"))),
    "embedding": call(F.embedding, integers("*", "N"), floats("N m")),
    "dropout": call(seeded(F.dropout), X, any_of(0.5, 0, 1), any_of(True, False)),
    "dropout2d": call(seeded(F.dropout2d), floats("n m 1 2"), 0.5, any_of(True, False)),
    "normalize": call(F.normalize, floats("n M", 0.3, 2, signed=True), any_of(2, 1, 3), DIM),
    "pad": call(F.pad, floats("1 N 2 3"), (1, 2, 0, 1), any_of("constant", "reflect", "replicate", "circular")),
    "pad, cropping": call(F.pad, floats("n 3"), (-1, 2), value=1.5),
    "conv1d": call(F.conv1d, floats("b C 4"), floats("O C 2"), maybe(floats("O")), **FILTERING),
    "conv2d": call(F.conv2d, floats("1 C 3 3"), floats("2 C 2 K"), maybe(floats("2")), **SLIDING),
    "conv_transpose2d": call(F.conv_transpose2d, floats("b 2 2 2"), floats("2 1 2 3"), maybe(floats("1")), **FILTERING),
    "max_pool2d": call(F.max_pool2d, floats("N 1 3 4"), 2, dilation=any_of(1, 2)),
    "avg_pool2d": call(F.avg_pool2d, floats("1 3 4"), **POOLING, divisor_override=any_of(None, 3)),
    "adaptive_avg_pool2d": call(F.adaptive_avg_pool2d, floats("1 3 4"), any_of(2, 1, (None, 5))),
    "batch_norm": call(F.batch_norm, floats("3 C K"), None, None, maybe(floats("C")), maybe(floats("C")), True, eps=EPS),
    "batch_norm, given": call(F.batch_norm, floats("n C"), floats("C"), floats("C", 0.5, 2), maybe(floats("C")), maybe(floats("C")), eps=EPS),
    "layer_norm": call(F.layer_norm, floats("... 3"), [3], maybe(floats("3")), maybe(floats("3")), eps=EPS),
    "scaled_dot_product_attention": call(
        seeded(F.scaled_dot_product_attention), floats("N 2"), floats("M 2"), floats("~2 M K"),
        floats("N M") | maybe(masks("N M")), any_of(0, 0.5), FLAG, scale=any_of(None, 0.3),
    ),
    **{n: call(getattr(F, n), *PAIR, **MEAN) for n in "mse_loss l1_loss".split()},
    "mse_loss, any shape": call(F.mse_loss, X, X, **REDUCTION),
    "smooth_l1_loss": call(F.smooth_l1_loss, *PAIR, beta=any_of(1.0, 0.0, 2.0), **MEAN),
    "huber_loss": call(F.huber_loss, *PAIR, delta=SCALE, **MEAN),
    "binary_cross_entropy": call(F.binary_cross_entropy, *CHANCES, WEIGHT, **MEAN),
    "binary_cross_entropy_with_logits": call(F.binary_cross_entropy_with_logits, PAIR[0], CHANCES[0], WEIGHT, pos_weight=WEIGHT, **MEAN),
    "nll_loss": call(F.nll_loss, SCORES, CLASSES, CLASS_WEIGHT, **MEAN),
    "cross_entropy": call(F.cross_entropy, floats("n C k"), integers("n k", "C"), CLASS_WEIGHT, ignore_index=any_of(-100, 0), label_smoothing=any_of(0, 0.2), **REDUCTION),
    "cross_entropy, soft": call(F.cross_entropy, SCORES, floats("N C", 0.1, 0.9), CLASS_WEIGHT, label_smoothing=any_of(0, 0.2), **MEAN),
}  # fmt: skip


def encoder(dropout, **settings):
    layer = nn.TransformerEncoderLayer(dropout=dropout, **settings)
    return nn.TransformerEncoder(layer, 2, nn.LayerNorm(3))


def convolutional(inplace):
    layers = nn.Conv2d(1, 2, 2), nn.BatchNorm2d(2), nn.ReLU(inplace), nn.MaxPool2d(2, 1)
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(4, 1))


MODULES = {
    **{n: module(getattr(nn, n), X) for n in "Identity Sigmoid Tanh ReLU SiLU Softplus".split()},
    **{n: module(getattr(nn, n), X, dim=AXIS) for n in "Softmax LogSoftmax".split()},
    "LeakyReLU": module(nn.LeakyReLU, X, negative_slope=SCALE),
    "ELU": module(nn.ELU, X, alpha=SCALE),
    "GELU": module(nn.GELU, X, approximate=any_of("none", "tanh")),
    "Linear": module(nn.Linear, floats("... K"), in_features=size("K"), out_features=size("M"), bias=any_of(True, False)),
    "Embedding": module(nn.Embedding, integers("*", "N"), num_embeddings=size("N"), embedding_dim=2),
    "Flatten": module(nn.Flatten, floats("n m k"), start_dim=any_of(1, 0)),
    "Unflatten": module(nn.Unflatten, floats("n 4"), dim=1, unflattened_size=(2, 2)),
    "Dropout": module(nn.Dropout, X, p=0.5),
    "Dropout2d": module(nn.Dropout2d, floats("n m 1 2"), p=0.5),
    "Conv1d": module(nn.Conv1d, floats("b 2 3") | floats("2 4"), **CONVOLVING, padding_mode=PADDING_MODE),
    "Conv2d": module(nn.Conv2d, floats("1 2 3 3"), **CONVOLVING, padding_mode=PADDING_MODE),
    "Conv2d, same": module(nn.Conv2d, floats("1 2 3"), in_channels=1, out_channels=2, kernel_size=3, padding="same"),
    "ConvTranspose2d": module(nn.ConvTranspose2d, floats("1 2 2 2"), **CONVOLVING | dict(stride=2), output_padding=any_of(1, 0)),
    "MaxPool2d": module(nn.MaxPool2d, floats("1 2 3 3"), **POOLING),
    "AvgPool2d": module(nn.AvgPool2d, floats("1 2 3 3"), **POOLING, count_include_pad=FLAG),
    "AdaptiveAvgPool2d": module(nn.AdaptiveAvgPool2d, floats("b 1 3 3"), output_size=any_of(2, 1)),
    "BatchNorm1d": module(nn.BatchNorm1d, floats("3 2") | floats("2 2 2"), **NORMING),
    "BatchNorm2d": module(nn.BatchNorm2d, floats("N 2 1 3"), **NORMING),
    "LayerNorm": module(nn.LayerNorm, floats("n 2 3"), normalized_shape=any_of(3, (2, 3)), elementwise_affine=any_of(True, False), bias=FLAG),
    "RNNCell": module(nn.RNNCell, floats("n 2"), maybe(STATE), **CELL, nonlinearity=any_of("tanh", "relu")),
    "GRUCell": module(nn.GRUCell, floats("n 2"), maybe(STATE), **CELL),
    "LSTMCell": module(nn.LSTMCell, floats("n 2"), maybe(st.tuples(STATE, STATE)), **CELL),
    **{n: module(getattr(nn, n), floats("2 1 2"), **CELL | dict(hidden_size=1), **STACKED) for n in "RNN GRU LSTM".split()},
    "LSTM, from a state": module(nn.LSTM, floats("2 2"), st.tuples(floats("1 H"), floats("1 H")), **CELL),
    "MultiheadAttention": module(
        nn.MultiheadAttention, floats("N 1 2"), floats("M 1 2"), floats("M 1 2"),
        call_with=dict(attn_mask=maybe(masks("N M")), need_weights=any_of(True, False)),
        embed_dim=2, num_heads=any_of(2, 1), dropout=any_of(0, 0.3), bias=any_of(True, False),
    ),
    "TransformerEncoderLayer": module(nn.TransformerEncoderLayer, floats("2 1 3"), **ENCODING, norm_first=FLAG, activation=any_of("relu", "gelu")),
    "TransformerEncoder": module(encoder, floats("2 3"), maybe(masks("2 2")), **ENCODING),
    "Sequential": module(convolutional, floats("1 1 3 4"), inplace=FLAG),
    **{n: module(getattr(nn, n), *PAIR, **MEAN) for n in "MSELoss L1Loss SmoothL1Loss HuberLoss".split()},
    **{n: module(getattr(nn, n), *CHANCES, weight=WEIGHT, **MEAN) for n in "BCELoss BCEWithLogitsLoss".split()},
    **{n: module(getattr(nn, n), SCORES, CLASSES, weight=CLASS_WEIGHT, **MEAN) for n in "NLLLoss CrossEntropyLoss".split()},
}  # fmt: skip

CASES = FUNCTIONS | {f"F.{n}": case for n, case in NN_FUNCTIONS.items()} | MODULES
