"""Each layer is built from the same seed in both libraries, over a range of its arguments. Its
printout, weights, outputs, gradients and buffers must agree, in training and in evaluation."""

import warnings

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from reference import assert_same, import_torch

import tinygrad_edu as tg

torch = import_torch()

flag = st.booleans()
one_of = lambda *options: st.sampled_from(options)  # noqa: E731
size = st.integers
reduction = one_of("mean", "sum", "none")
CASES = {}


def case(*names):
    """A case draws (arguments, keywords, inputs, keywords of the call). A shape stands for random
    floats that require grad."""

    def register(function):
        CASES.update(dict.fromkeys(names, st.composite(function)))

    return register


class Shape(tuple):
    def __new__(cls, *sizes):
        return super().__new__(cls, sizes)


def both_ways(low, high):
    return size(low, high) | st.tuples(size(low, high), size(low, high))


def any_shape(draw, least=0):
    return Shape(*draw(st.lists(size(1, 4), min_size=least, max_size=4)))


def images(draw, channels):
    return Shape(*draw(one_of((), (1,), (3,))), channels, draw(size(4, 20)), draw(size(4, 20)))


def random(draw):
    return np.random.default_rng(draw(size(0, 1000)))


@case("Sigmoid", "Tanh", "ReLU", "SiLU", "LeakyReLU", "ELU", "GELU", "Softplus", "Identity")
def activation(draw, name):
    options = {
        "LeakyReLU": {"negative_slope": one_of(0.01, 0.2, 3.0)},
        "ELU": {"alpha": one_of(1.0, 0.3)},
        "GELU": {"approximate": one_of("none", "tanh")},
        "Softplus": {"beta": one_of(1.0, 4.0), "threshold": one_of(20.0, 1.0)},
    }
    shape = draw(st.just(any_shape(draw)) | st.just(Shape(300, 500)))  # large: done in blocks
    return (), draw(st.fixed_dictionaries(options.get(name, {}))), [shape], {}


@case("Softmax", "LogSoftmax")
def softmax(draw, name):
    return (draw(one_of(0, 1, -1)),), {}, [any_shape(draw, 2)], {}


@case("Flatten", "Unflatten")
def reshaping(draw, name):
    return (1, (2, -1)) if name == "Unflatten" else (draw(size(0, 2)),), {}, [Shape(2, 6, 3)], {}


@case("Linear")
def linear(draw, name):
    shape = any_shape(draw, 1)
    return (shape[-1], draw(size(1, 20)), draw(flag)), {}, [shape], {}


@case("Embedding")
def embedding(draw, name):
    indices = np.asarray(random(draw).integers(0, 5, any_shape(draw)))
    return (5, draw(size(1, 4))), {"padding_idx": draw(one_of(None, 0, -1))}, [indices], {}


@case("Dropout", "Dropout2d")
def dropout(draw, name):
    return (draw(one_of(0.0, 0.1, 0.5, 1.0)),), {}, [any_shape(draw, 4)], {}


@case("Conv1d", "Conv2d", "ConvTranspose2d")
def convolution(draw, name):
    groups, number = draw(size(1, 3)), size if name == "Conv1d" else both_ways
    inputs, outputs = groups * draw(one_of(1, 2, 7)), groups * draw(size(1, 3))
    options = dict(stride=number(1, 3), padding=number(0, 3), dilation=number(1, 2), bias=flag)
    if name == "ConvTranspose2d":
        options["output_padding"] = number(0, 1)
    else:
        options["padding_mode"] = one_of("zeros", "zeros", "reflect", "replicate", "circular")
        if draw(flag):
            options |= dict(stride=st.just(1), padding=one_of("same", "valid"))
    shape = images(draw, inputs)
    keywords = draw(st.fixed_dictionaries(options)) | {"groups": groups}
    shape = Shape(*shape[:-1]) if name == "Conv1d" else shape
    return (inputs, outputs, draw(number(1, 4))), keywords, [shape], {}


@case("MaxPool2d", "AvgPool2d")
def pooling(draw, name):
    options = dict(stride=st.none() | both_ways(1, 3), padding=both_ways(0, 1), ceil_mode=flag)
    if name == "MaxPool2d":
        options["dilation"] = both_ways(1, 2)
    else:
        options |= dict(count_include_pad=flag, divisor_override=one_of(None, None, 3))
    return (draw(both_ways(2, 4)),), draw(st.fixed_dictionaries(options)), [images(draw, 2)], {}


@case("AdaptiveAvgPool2d")
def adaptive(draw, name):
    return (draw(both_ways(1, 7) | st.just((None, 2))),), {}, [images(draw, 2)], {}


@case("BatchNorm1d", "BatchNorm2d")
def batch_norm(draw, name):
    rest = (3, 2) if name == "BatchNorm2d" else draw(one_of((), (4,)))
    options = dict(momentum=one_of(0.1, 0.7, None), affine=flag, track_running_stats=flag)
    keywords = draw(st.fixed_dictionaries(options | {"eps": one_of(1e-5, 0.1)}))
    return (3,), keywords, [Shape(draw(size(2, 5)), 3, *rest)], {}


@case("LayerNorm")
def layer_norm(draw, name):
    shape = any_shape(draw, 2)
    keywords = dict(elementwise_affine=draw(flag), bias=draw(flag), eps=draw(one_of(1e-5, 0.1)))
    return (shape[-draw(size(1, 2)) :],), keywords, [shape], {}


@case("RNN", "GRU", "LSTM", "RNNCell", "GRUCell", "LSTMCell")
def recurrent(draw, name):
    batch, keywords = draw(one_of((), (1,), (3,))), {"bias": draw(flag)}
    if "RNN" in name:
        keywords["nonlinearity"] = draw(one_of("tanh", "relu"))
    x, state = Shape(*batch, 2), Shape(*batch, 4)
    if "Cell" not in name:
        layers, both, first = draw(size(1, 3)), draw(flag), draw(flag)
        keywords |= dict(num_layers=layers, bidirectional=both, batch_first=first)
        keywords["dropout"] = draw(one_of(0.0, 0.4))
        x = Shape(*batch, 5, 2) if first else Shape(5, *batch, 2)
        state = Shape(layers * (1 + both), *batch, 4)
    hx = [state, state] if "LSTM" in name else state
    return (2, 4), keywords, [x, hx] if draw(flag) else [x], {}


def masks(draw, batch, queries, keys, heads):
    source = random(draw)
    mask = source.random((*draw(one_of((), (heads * (batch or (1,))[0],))), queries, keys))
    padding = source.random((*batch, keys))
    if draw(flag):
        mask, padding = mask < 0.3, padding < 0.3
        mask[..., 0] = padding[..., 0] = False
    return draw(one_of(None, mask)), draw(one_of(None, padding))


@case("MultiheadAttention")
def attention(draw, name):
    batch, first, heads = draw(one_of((), (1,), (2,))), draw(flag), draw(size(1, 3))
    kdim, vdim = draw(one_of((6, 6), (4, 5)))
    sizes = ((3, 6), (4, kdim), (4, vdim))
    inputs = [Shape(*batch, n, d) if first else Shape(n, *batch, d) for n, d in sizes]
    mask, padding = masks(draw, batch, 3, 4, heads)
    keywords = dict(batch_first=first, kdim=kdim, vdim=vdim, bias=draw(flag))
    call = dict(attn_mask=mask, key_padding_mask=padding, need_weights=draw(flag))
    call["average_attn_weights"] = draw(flag)
    return (6, heads, draw(one_of(0.0, 0.3))), keywords, inputs, call


@case("TransformerEncoderLayer", "TransformerEncoder")
def transformer(draw, name):
    options = dict(batch_first=flag, norm_first=flag, bias=flag, dropout=one_of(0.0, 0.2))
    keywords = draw(st.fixed_dictionaries(options | {"activation": one_of("relu", "gelu")}))
    x = Shape(2, 4, 6) if keywords["batch_first"] else Shape(4, 2, 6)
    return (6, 3, 8), keywords, [x, *masks(draw, (2,), 4, 4, 3)], {}


@case("MSELoss", "L1Loss", "SmoothL1Loss", "HuberLoss")
def regression_loss(draw, name):
    options = {
        "SmoothL1Loss": {"beta": one_of(1.0, 0.3, 0.0)},
        "HuberLoss": {"delta": one_of(1.0, 0.3)},
    }
    keywords = draw(st.fixed_dictionaries(options.get(name, {}) | {"reduction": reduction}))
    return (), keywords, [any_shape(draw)] * 2, {}


@case("BCELoss", "BCEWithLogitsLoss")
def binary_loss(draw, name):
    shape, source = any_shape(draw, 1), random(draw)
    keywords = dict(reduction=draw(reduction), weight=draw(one_of(None, source.random(shape[-1]))))
    if name == "BCEWithLogitsLoss":
        keywords["pos_weight"] = draw(one_of(None, source.random(shape[-1])))
    x = source.random(shape).round(1).view(Tracked) if name == "BCELoss" else shape
    return (), keywords, [x, source.random(shape).round(draw(size(0, 2)))], {}


@case("CrossEntropyLoss", "NLLLoss")
def class_loss(draw, name):
    shape, source = any_shape(draw, 1), random(draw)
    axis = min(1, len(shape) - 1)
    keywords = dict(
        reduction=draw(reduction), weight=draw(one_of(None, source.random(shape[axis])))
    )
    if name == "CrossEntropyLoss":
        keywords["label_smoothing"] = draw(one_of(0.0, 0.2))
        if draw(flag):
            return (), keywords, [shape, source.random(shape).view(Tracked)], {}
    target = np.asarray(source.integers(0, shape[axis], shape[:axis] + shape[axis + 1 :]))
    keywords["ignore_index"] = draw(one_of(-100, 0))
    target[target == 1] = draw(one_of(1, keywords["ignore_index"]))
    assume((target != keywords["ignore_index"]).any())
    return (), keywords, [shape, target], {}


class Tracked(np.ndarray):
    """Values for an input that requires grad."""


def realise(lib, value, leaves):
    if isinstance(value, Shape):
        value = lib.randn(tuple(value)).numpy().view(Tracked)
    if isinstance(value, Tracked):
        leaves.append(lib.tensor(np.asarray(value), requires_grad=True))
        return leaves[-1]
    if isinstance(value, np.ndarray):
        return lib.tensor(value)
    if isinstance(value, dict):
        return {key: realise(lib, item, leaves) for key, item in value.items()}
    return tuple(realise(lib, item, leaves) for item in value) if isinstance(value, list) else value


def flat(outputs):
    if isinstance(outputs, tuple):
        return [y for part in outputs for y in flat(part)]
    return [] if outputs is None else [outputs]


def observe(lib, name, args, keywords, inputs, call):
    lib.manual_seed(1)
    if name == "TransformerEncoder":
        layer = lib.nn.TransformerEncoderLayer(*args, **keywords)
        module = lib.nn.TransformerEncoder(layer, 2, lib.nn.LayerNorm(6))
    else:
        module = getattr(lib.nn, name)(*args, **realise(lib, keywords, []))
    seen = [repr(module).replace("NonDynamicallyQuantizable", "")]
    seen.append({key: value.clone() for key, value in module.state_dict().items()})
    for p in module.parameters():  # so that a weight of 1 or a bias of 0 hides nothing
        p.data += lib.randn(p.shape) / 4
    for training in (True, True, False):
        leaves = list(module.train(training).parameters())
        outputs = flat(module(*realise(lib, inputs, leaves), **realise(lib, call, leaves)))
        total = sum((y * lib.randn(y.shape)).sum() for y in outputs)
        seen += [outputs, lib.autograd.grad(total, leaves), [b.clone() for b in module.buffers()]]
    return seen


@pytest.fixture
def float64():
    for lib in (tg, torch):
        lib.set_default_dtype(lib.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("name", CASES)
@given(data=st.data())
def test_layer_equals_pytorchs(float64, name, data):
    drawn = data.draw(CASES[name](name))
    try:
        with warnings.catch_warnings(action="ignore"):
            expected = observe(torch, name, *drawn)
    except RuntimeError:
        with pytest.raises(RuntimeError):
            observe(tg, name, *drawn)
    else:
        assert_same(observe(tg, name, *drawn), expected, rtol=1e-8, atol=1e-9)


def test_every_layer_has_a_case():
    holders = {"Module", "ModuleDict", "ModuleList", "Parameter", "ParameterList", "Sequential"}
    assert {name for name in tg.nn.__all__ if name[0].isupper()} - holders == set(CASES)
