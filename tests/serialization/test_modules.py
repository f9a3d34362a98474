"""Whole modules, and other objects whose classes are code."""

import dataclasses
import enum
import io
import pickle
import subprocess
import sys

import pytest
from reference import assert_same, import_torch
from serialization.files import saved

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.serialization import (
    add_safe_globals,
    clear_safe_globals,
    get_safe_globals,
    safe_globals,
)

ENCODER = "TransformerEncoderLayer(4, 2, 8, activation='gelu', batch_first=True)"
# Each layer, and its arguments when called. x has shape (2, 4, 4), and p is a probability.
LAYERS = {
    "AdaptiveAvgPool2d((2, None))": "x",
    "AvgPool2d(3, 2, 1, count_include_pad=False)": "x",
    "BCELoss(lib.ones(4) * 2)": "p, p.flip(0)",
    "BCEWithLogitsLoss(pos_weight=lib.ones(4) * 3)": "x, p",
    "BatchNorm1d(4, momentum=None)": "x",
    "BatchNorm1d(4, affine=False, track_running_stats=False)": "x",
    "BatchNorm2d(2).eval()": "x[None]",
    "Conv1d(4, 2, 3, padding='same', padding_mode='circular')": "x",
    "Conv2d(2, 4, (3, 2), padding=(1, 0), groups=2, bias=False, padding_mode='reflect')": "x",
    "ConvTranspose2d(2, 3, 3, 2, 1, 1)": "x",
    "CrossEntropyLoss(ignore_index=1, label_smoothing=0.1)": "x, labels",
    "Dropout(0.3)": "x",
    "Dropout2d(0.3)": "x[None]",
    "ELU(0.5)": "x",
    "Embedding(4, 3, padding_idx=1)": "labels",
    "Flatten(0, 1)": "x",
    "GELU('tanh')": "x",
    "GRU(4, 3, 2, bias=False, batch_first=True)": "x",
    "GRUCell(4, 3)": "x[0]",
    "HuberLoss('sum', 0.3)": "x, p",
    "Identity()": "x",
    "L1Loss(reduction='none')": "x, p",
    "LSTM(4, 3, 2, bidirectional=True)": "x",
    "LSTMCell(4, 3, bias=False)": "x[0]",
    "LayerNorm(4, bias=False)": "x",
    "LeakyReLU(0.3)": "x",
    "Linear(4, 3).requires_grad_(False)": "x",
    "LogSoftmax(1)": "x",
    "MSELoss()": "x, p",
    "MaxPool2d(3, 2, ceil_mode=True)": "x",
    "Module()": None,
    "ModuleDict({'b': Linear(1, 2), 'a': ReLU()})": None,
    "ModuleList([Linear(1, 2), Tanh()])": None,
    "MultiheadAttention(4, 2)": "x, x, x",
    "MultiheadAttention(4, 2, bias=False, kdim=3, vdim=2)": "x, x[..., :3], x[..., :2]",
    "NLLLoss(lib.arange(4.0))": "x, labels",
    "ParameterList([lib.ones(2), lib.zeros(3)])": None,
    "RNN(4, 3, nonlinearity='relu')": "x",
    "RNN(4, 3)": "x",
    "RNNCell(4, 3, nonlinearity='relu')": "x[0]",
    "ReLU(inplace=True)": "x",
    "Sequential(Linear(4, 3), Sequential(Tanh(), Linear(3, 2))).double()": "x.double()",
    "SiLU()": "x",
    "Sigmoid()": "x",
    "SmoothL1Loss(beta=0.3)": "x, p",
    "Softmax(0)": "x",
    "Softplus(2, 1)": "x",
    "Tanh()": "x",
    f"TransformerEncoder({ENCODER}, 2, LayerNorm(4)).eval()": "x",
    "TransformerEncoderLayer(4, 2, 8, norm_first=True).eval()": "x",
    "TransformerEncoderLayer(4, 2, 8, 0.0, lib.tanh)": "x",
    "TransformerEncoderLayer(4, 2, 8, 0.0, SiLU())": "x",
    "Unflatten(1, (2, 2))": "x",
}


def make(layer, lib):
    return eval(layer, {"lib": lib, **vars(lib.nn)})


def outputs(module, arguments, lib):
    lib.manual_seed(1)
    x = lib.randn(2, 4, 4)
    names = dict(module=module, x=x, p=x.sigmoid(), labels=x.argmax(1))
    return eval(f"module({arguments})", names)


def shown(module):
    return repr(module).replace("NonDynamicallyQuantizable", "")


def round_trip(obj, writer=tg, reader=tg, **options):
    return reader.load(saved(obj, writer, **options), weights_only=False)


def test_every_layer_is_listed():
    layers = {name for name in nn.__all__ if isinstance(getattr(nn, name), type)} - {"Parameter"}
    assert {layer.partition("(")[0] for layer in LAYERS} == layers


@pytest.mark.parametrize("layer", LAYERS, ids=lambda layer: layer.partition("(")[0])
def test_a_layer_arrives_and_computes_the_same(layer, journey):
    writer, reader = journey
    original, native = make(layer, writer), make(layer, reader)
    loaded = round_trip(original, writer, reader)
    assert type(loaded) is type(native) and shown(loaded) == shown(native)
    assert_same(loaded.state_dict(), original.state_dict(), rtol=0, atol=0)
    for own, theirs in zip(loaded.parameters(), native.parameters(), strict=True):
        assert type(own) is type(theirs) and own.requires_grad == theirs.requires_grad
    if reader is tg:
        assert vars(native).keys() <= vars(loaded).keys()
    if arguments := LAYERS[layer]:
        assert_same(outputs(loaded, arguments, reader), outputs(original, arguments, writer))
        assert_same(loaded.state_dict(), original.state_dict())


def test_pytorch_allows_our_layers_by_its_own_names():
    torch = import_torch()
    for layer in LAYERS:
        kind = layer.partition("(")[0]
        with torch.serialization.safe_globals([getattr(torch.nn, kind)]):
            assert torch.load(saved(getattr(nn, kind))) is getattr(torch.nn, kind)


@pytest.mark.parametrize("is_zip", [True, False])
@pytest.mark.parametrize("protocol", range(1, 6))
def test_a_model_in_every_format_under_safe_globals(protocol, is_zip):
    torch = import_torch()
    model = make("Sequential(Linear(4, 3), BatchNorm1d(4))", torch)
    file = saved(model, torch, pickle_protocol=protocol, _use_new_zipfile_serialization=is_zip)
    with safe_globals([nn.Sequential, nn.Linear, nn.BatchNorm1d]):
        assert_same(outputs(tg.load(file), "x", tg), outputs(model, "x", torch))


def test_a_module_needs_the_users_word():
    data = saved(nn.Sequential(nn.Linear(1, 1))).getvalue()

    def refused(name):
        with pytest.raises(pickle.UnpicklingError, match=rf"{name}'.*weights_only=False"):
            tg.load(io.BytesIO(data))

    refused("Sequential")
    with safe_globals([nn.Sequential]):
        refused("Linear")
        add_safe_globals([nn.Linear])
        with safe_globals([nn.Sequential]):
            assert get_safe_globals() == [nn.Sequential, nn.Linear]
        assert len(tg.load(io.BytesIO(data))) == 1
    assert get_safe_globals() == [nn.Linear]
    refused("Sequential")
    clear_safe_globals()
    assert get_safe_globals() == []


def test_layers_from_an_old_pytorch_get_the_settings_that_came_later():
    torch = import_torch()
    model = make("Sequential(Conv2d(2, 2, 1), BatchNorm2d(2), GELU(), AvgPool2d(2))", torch)
    expected = outputs(model, "x[None]", torch)
    del model[0].padding_mode, model[1].num_batches_tracked, model[1].track_running_stats
    del model[2].approximate, model[3].divisor_override
    for module in model.modules():
        del module._non_persistent_buffers_set, module._forward_pre_hooks
    loaded = round_trip(model, torch)
    assert_same(outputs(loaded, "x[None]", tg), expected)
    assert loaded[1].num_batches_tracked == 1


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        ("Embedding(2, 2, max_norm=1)", "max_norm"),
        ("Embedding(2, 2, scale_grad_by_freq=True)", "scale_grad_by_freq"),
        ("LSTM(2, 3, proj_size=1)", "proj_size"),
        ("MultiheadAttention(2, 1, add_bias_kv=True)", "bias_k"),
        ("MultiheadAttention(2, 1, add_zero_attn=True)", "add_zero_attn"),
        ("FractionalMaxPool3d(1, 1)", "FractionalMaxPool3d.*cannot build"),
        ("utils.spectral_norm(Linear(2, 2))", "SpectralNorm"),
    ],
)
def test_what_our_layers_would_ignore_is_refused(layer, cause):
    torch = import_torch()
    with pytest.raises(RuntimeError, match=cause):
        round_trip(make(layer, torch), torch)


def double_the_output(module, arguments, output):
    return 2 * output


def test_forward_hooks_arrive(journey):
    writer, reader = journey
    layer = writer.nn.Identity()
    layer.register_forward_hook(double_the_output)
    assert round_trip(layer, writer, reader)(1) == 2


def test_a_saved_handle_removes_the_loaded_hook():
    layer = nn.Identity()
    layer.handle = layer.register_forward_hook(double_the_output)
    loaded = round_trip(layer)
    loaded.handle.remove()
    assert (layer(1), loaded(1)) == (2, 1)


def test_hooks_that_we_lack_are_refused():
    torch = import_torch()
    layer = torch.nn.Identity()
    layer.register_state_dict_pre_hook(double_the_output)
    with pytest.raises(RuntimeError, match="state_dict_pre_hooks"):
        round_trip(layer, torch)


class Mode(enum.Enum):
    FAST = 1


@dataclasses.dataclass(slots=True)
class Config:
    mode: Mode

    class Inner:
        pass


class Picture(tg.Tensor):
    pass


class Cached(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.cache = nn.Linear(1, 1), lambda: 0

    def __getstate__(self):
        return {name: value for name, value in vars(self).items() if name != "cache"}

    def __setstate__(self, state):
        vars(self).update(state, cache=state["layer"].in_features)


def test_objects_of_the_users_own_classes():
    config, inner, picture, cached = round_trip(
        [Config(Mode.FAST), Config.Inner(), Picture([1, 2]), Cached()]
    )
    assert config == Config(Mode.FAST) and type(inner) is Config.Inner
    assert type(picture) is Picture and picture.tolist() == [1, 2]
    assert cached.cache == 1 and list(cached.state_dict()) == ["layer.weight", "layer.bias"]


def test_a_class_that_has_moved_is_allowed_by_its_old_name():
    torch = import_torch()
    old = saved(Config(Mode.FAST), torch, _use_new_zipfile_serialization=False).getvalue()
    moved = old.replace(b"\nConfig\n", b"\nOlder\n")
    with pytest.raises(RuntimeError, match=r"Older.*define or import it"):
        tg.load(io.BytesIO(moved), weights_only=False)
    with safe_globals([(Config, f"{__name__}.Older"), Mode]):
        assert tg.load(io.BytesIO(moved)) == Config(Mode.FAST)


def test_a_whole_optimiser_and_scheduler_go_on_training_their_model():
    def step(model, optimizer, scheduler):
        optimizer.zero_grad()
        model(tg.ones(2)).square().sum().backward()
        optimizer.step()
        scheduler.step()
        return model.state_dict()

    model = nn.Linear(2, 2)
    optimizer = tg.optim.Adam(model.parameters(), 0.1)
    run = (model, optimizer, tg.optim.lr_scheduler.StepLR(optimizer, 1))
    step(*run)
    file = saved(run)
    assert b"tinygrad_edu.optim\nAdam\n" in file.getvalue()
    assert_same(step(*tg.load(file, weights_only=False)), step(*run), rtol=0, atol=0)


def test_pytorchs_own_objects_are_not_saved():
    with pytest.raises(TypeError, match="belongs to PyTorch"):
        saved(import_torch().ones(1))


SCRIPT = """
import sys
import torch
from torch import nn

class Block(nn.Linear):
    def forward(self, x):
        return self.act(super().forward(x))

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.last = Block(2, 2), nn.Linear(2, 2)
        self.first.act, self.first.owner = torch.nn.functional.gelu, [self]
        self.last.weight = self.first.weight
        self.register_buffer("shift", torch.rand(2), persistent=False)

    def forward(self, x):
        return self.last(self.first(x)) + self.shift

torch.manual_seed(0)
model = Net() if sys.argv[1] == "new" else torch.load("net.pt", weights_only=False)
assert model.first.owner[0] is model and model.last.weight is model.first.weight
model(torch.ones(2)).sum().backward()
print(list(model.state_dict()), model(torch.ones(2)).detach(), model.first.weight.grad)
torch.save(model, "net.pt")
"""


def test_a_scripts_own_model_goes_from_pytorch_to_us_and_back(tmp_path):
    import_torch()
    (script := tmp_path / "script.py").write_text(
        SCRIPT.replace("net.pt", tmp_path.as_posix() + "/n")
    )
    printed = [
        subprocess.check_output([sys.executable, *runner, script, model], text=True)
        for runner, model in [([], "new"), (["-m", "tinygrad_edu", "run"], "old"), ([], "old")]
    ]
    assert printed[0] == printed[1] == printed[2] and "shift" not in printed[0]
