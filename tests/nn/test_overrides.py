"""A subclass's method runs when PyTorch would run it, or the subclass is refused."""

import copy

import pytest
from reference import assert_same, import_torch

import tinygrad_edu as tg
from tinygrad_edu import nn

ENCODER = "Sub(2, 1, 4, 0.0)(x, src_mask=lib.ones(3, 3).triu(1).bool())"
# The class, the method to override, code that uses the subclass, and whether that calls the method.
CASES = [
    ("Linear", "reset_parameters", "Sub(2, 2)", True),
    ("Conv1d", "reset_parameters", "Sub(2, 2, 1)", True),
    ("ConvTranspose2d", "reset_parameters", "Sub(2, 2, 1)", True),
    ("LayerNorm", "reset_parameters", "Sub(2)", True),
    ("BatchNorm1d", "reset_parameters", "Sub(2)", True),
    ("BatchNorm2d", "reset_running_stats", "Sub(2)", True),
    ("BatchNorm1d", "_check_input_dim", "Sub(2)(x)", True),
    ("GRU", "reset_parameters", "Sub(2, 2)", True),
    ("LSTMCell", "reset_parameters", "Sub(2, 2)", True),
    ("Embedding", "reset_parameters", "Sub(2, 2)", True),
    ("Embedding", "_fill_padding_idx_with_zero", "Sub(2, 2, 0)", True),
    ("MultiheadAttention", "_reset_parameters", "Sub(2, 1)", True),
    ("Conv1d", "_conv_forward", "Sub(3, 1, 1)(x)", True),
    ("Conv2d", "_conv_forward", "Sub(1, 1, 1)(x[None])", True),
    ("TransformerEncoderLayer", "_sa_block", ENCODER, True),
    ("TransformerEncoderLayer", "_ff_block", ENCODER, True),
    ("Linear", "_apply", "nn.Sequential(Sub(2, 2)).double().float().cpu().to('cpu')", True),
    ("Linear", "to", "Sub(2, 2).double().float().cpu()", False),
    ("Linear", "named_modules", "list(nn.Sequential(Sub(2, 2)).buffers())", True),
    ("Linear", "_named_members", "list(Sub(2, 2).parameters())", True),
    ("Linear", "train", "nn.Sequential(Sub(2, 2)).eval()", True),
    ("Linear", "_get_name", "repr(Sub(2, 2))", True),
    ("Linear", "__setstate__", "copy.deepcopy(Sub(2, 2))", True),
    ("Linear", "add_module", "Sub(2, 2).child = nn.ReLU()", False),
    ("Sequential", "__iter__", "Sub(nn.ReLU())(x)", True),
    ("Sequential", "forward", "Sub(nn.ReLU(), nn.Tanh())[1:](x)", True),
    ("Sequential", "add_module", "Sub(nn.ReLU()).append(nn.Tanh())", True),
    ("Sequential", "append", "m = Sub(nn.ReLU()); m.insert(0, nn.Tanh()); del m[0]", False),
    ("Sequential", "append", "Sub().extend([nn.ReLU()])", True),
    ("ModuleList", "extend", "m = Sub([nn.ReLU()]); m += [nn.Tanh()]; del m[0]", True),
    ("ModuleList", "append", "Sub([nn.ReLU()])", False),
    ("ModuleDict", "__setitem__", "Sub({'a': nn.ReLU()})", True),
    ("ParameterList", "append", "Sub([x])", True),
    ("ParameterList", "__getitem__", "list(Sub([x]))", True),
]  # fmt: skip


@pytest.mark.parametrize(("base", "method", "use", "is_called"), CASES)
def test_an_override_gets_the_calls_that_it_gets_in_pytorch(base, method, use, is_called):
    def calls(lib):
        parent, seen = getattr(lib.nn, base), []

        def override(self, *args, **kwargs):
            seen.append([arg for arg in args if isinstance(arg, lib.Tensor)])
            return getattr(parent, method)(self, *args, **kwargs)

        lib.manual_seed(0)
        subclass = type("Sub", (parent,), {method: override})
        exec(use, dict(lib=lib, nn=lib.nn, copy=copy, Sub=subclass, x=lib.randn(3, 2)))
        return seen

    theirs = calls(import_torch())
    assert bool(theirs) == is_called
    assert_same(calls(tg), theirs, atol=1e-4)


@pytest.mark.parametrize(
    ("base", "name"),
    [
        ("Module", "_call_impl"),
        ("Linear", "call_super_init"),
        ("LSTM", "_call_impl"),
        ("LSTM", "permute_hidden"),
        ("GRU", "check_forward_args"),
        ("ConvTranspose2d", "_output_padding"),
        ("MultiheadAttention", "merge_masks"),
        ("Sequential", "_get_item_by_idx"),
    ],
)
def test_an_override_that_would_be_ignored_is_refused(base, name):
    mixin = type("Mixin", (), {name: print})
    with pytest.raises(TypeError, match=f"Sub defines {name}"):
        type("Sub", (mixin, getattr(nn, base)), {})


def test_reset_parameters_sees_every_setting():
    def make(base, setting, *args, **kwargs):
        def reset_parameters(self):
            self.seen = getattr(self, setting)

        return type("Sub", (base,), {"reset_parameters": reset_parameters})(*args, **kwargs).seen

    assert make(nn.RNN, "nonlinearity", 1, 1, nonlinearity="relu") == "relu"
    assert make(nn.ConvTranspose2d, "output_padding", 1, 1, 3, 2, output_padding=1) == (1, 1)
    assert make(nn.LayerNorm, "eps", 1, eps=0.5) == 0.5


def test_getattr_is_asked_for_members():
    class Doubled(nn.Linear):
        def __getattr__(self, name):
            found = super().__getattr__(name)
            return 2 * found if name == "weight" else found

    layer = Doubled(1, 1)
    layer.load_state_dict({"weight": tg.ones(1, 1), "bias": tg.ones(1)})
    assert copy.deepcopy(layer)(tg.ones(1)).item() == 3
    assert not hasattr(layer, "other")


def test_apply_converts_gradients_and_leaves_a_callers_buffer_alone():
    weight = tg.ones(1)
    assert nn.BCELoss(weight).double().weight.dtype == tg.float64 and weight.dtype == tg.float32
    layer = nn.Linear(1, 1)
    layer(tg.ones(1)).backward()
    assert layer._apply(lambda x: 3 * x).bias.grad.item() == 3


@pytest.mark.parametrize(("diagonal", "expected"), [(1, True), (2, False)])
def test_an_encoder_tells_a_custom_layer_that_its_mask_is_causal(diagonal, expected):
    class Layer(nn.TransformerEncoderLayer):
        def forward(self, src, src_mask, src_key_padding_mask, is_causal):
            return is_causal

    mask = tg.ones(3, 3).triu(diagonal).bool()
    assert nn.TransformerEncoder(Layer(2, 1, 2), 1)(tg.ones(3, 2), mask) is expected
