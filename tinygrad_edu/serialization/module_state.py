"""A Module's attributes, as PyTorch lays them out and as we do. Files hold PyTorch's layout."""

from collections import OrderedDict
from typing import Any

from .. import nn
from ..nn.functional.convolution import padding_sides
from ..tensors.factories import tensor
from .limits import Unreadable, require

_MEMBERS = ("_parameters", "_buffers", "_modules")
_HOOKS = (
    "_forward_hooks", "_forward_hooks_with_kwargs", "_forward_hooks_always_called",
    "_forward_pre_hooks", "_forward_pre_hooks_with_kwargs", "_backward_hooks",
    "_backward_pre_hooks", "_state_dict_hooks", "_state_dict_pre_hooks",
    "_load_state_dict_pre_hooks", "_load_state_dict_post_hooks",
)  # fmt: skip
_CELLS = (nn.RNNCell, nn.GRUCell, nn.LSTMCell)
_RECURRENT = (nn.RNN, nn.GRU, nn.LSTM)
_RECURRENT_WEIGHTS = ("weight_ih_l", "weight_hh_l", "bias_ih_l", "bias_hh_l")
# Settings of PyTorch's layers that change a result, with the value at which they do nothing.
_NEUTRAL: dict[type, dict[str, Any]] = {
    nn.Embedding: {"max_norm": None, "scale_grad_by_freq": False, "sparse": False},
    nn.MultiheadAttention: {"bias_k": None, "bias_v": None, "add_zero_attn": False},
    nn.LSTM: {"proj_size": 0},
}
# Settings that layers gained in some release of PyTorch, and so an old file lacks.
_ADDED_LATER: dict[type, dict[str, Any]] = {
    nn.AvgPool2d: {"divisor_override": None},
    nn.BatchNorm1d: {"track_running_stats": True},
    nn.BatchNorm2d: {"track_running_stats": True},
    nn.Conv1d: {"padding_mode": "zeros"},
    nn.Conv2d: {"padding_mode": "zeros"},
    nn.ConvTranspose2d: {"padding_mode": "zeros"},
    nn.CrossEntropyLoss: {"label_smoothing": 0.0},
    nn.GELU: {"approximate": "none"},
    nn.MultiheadAttention: {"batch_first": False},
    nn.SmoothL1Loss: {"beta": 1.0},
    nn.TransformerEncoderLayer: {"norm_first": False, "activation": nn.functional.relu},
}
# What PyTorch works out from other attributes, and would go stale here.
_DERIVED = ("_all_weights", "_flat_weights", "_flat_weights_names", "_flat_weight_refs")


def as_saved(module: nn.Module, attributes: dict[str, Any]) -> dict[str, Any]:
    """The module's attributes in PyTorch's layout."""
    members = {
        kind: {name: attributes[name] for name in getattr(module, kind) if name in attributes}
        for kind in _MEMBERS
    }
    if isinstance(module, _CELLS) and not module.bias:
        members["_parameters"] |= {"bias_ih": None, "bias_hh": None}
    taken = _bookkeeping().union(*members.values())
    plain = {name: value for name, value in attributes.items() if name not in taken}
    hooks = {name: attributes.get(name, OrderedDict()) for name in _HOOKS}
    unsaved = set(module._unsaved_buffers)
    rest = {"_non_persistent_buffers_set": unsaved, "_is_full_backward_hook": None}
    return plain | members | hooks | rest | _pytorch_needs(module, attributes)


def _bookkeeping() -> set[str]:
    """The private attributes that our Module may set on itself. No file holds them."""
    blank = nn.Module()
    flags = [name for name, value in vars(nn.Module).items() if isinstance(value, bool)]
    return {name for name in (*vars(blank), *flags) if name.startswith("_")}


def _pytorch_needs(module: nn.Module, attributes: dict[str, Any]) -> dict[str, Any]:
    """What PyTorch's version of the layer reads, and ours does not keep."""
    needs = _settings(_NEUTRAL, module)
    if isinstance(module, (nn.Conv1d, nn.Conv2d, nn.ConvTranspose2d)):
        sides = padding_sides(module.padding, module.kernel_size, module.stride, module.dilation)
        needs["_reversed_padding_repeated_twice"] = [n for side in sides[::-1] for n in side]
        needs["transposed"] = isinstance(module, nn.ConvTranspose2d)
        needs["output_padding"] = (0,) * len(sides)
    elif isinstance(module, _RECURRENT):
        names = [name for name in module._parameters if name.startswith(_RECURRENT_WEIGHTS)]
        count = 4 if module.bias else 2
        needs["mode"] = "LSTM" if isinstance(module, nn.LSTM) else "GRU"
        if isinstance(module, nn.RNN):
            needs["mode"] = f"RNN_{module.nonlinearity.upper()}"
        needs["_all_weights"] = [names[at : at + count] for at in range(0, len(names), count)]
        needs["_flat_weights_names"] = names
        needs["_flat_weights"] = [module._parameters[name] for name in names]
    elif isinstance(module, nn.Embedding):
        needs["norm_type"] = 2.0
    elif isinstance(module, nn.ParameterList):
        return {"_size": len(module)}
    elif isinstance(module, nn.TransformerEncoderLayer):
        needs["activation_relu_or_gelu"] = 0  # neither, which only forgoes a shortcut
    return {name: value for name, value in needs.items() if name not in attributes}


def as_loaded(module: nn.Module, state: dict[str, Any]) -> dict[str, Any]:
    """The attributes that `module` needs, from a state in PyTorch's layout."""
    require(
        all(isinstance(state.get(kind), dict) for kind in _MEMBERS)
        and all(isinstance(name, str) for kind in _MEMBERS for name in state[kind]),
        "it is inconsistent: a module lacks its members",
    )
    _refuse_settings(module, state)
    state = _settings(_ADDED_LATER, module) | state
    parameters, buffers, children = (state.pop(kind) for kind in _MEMBERS)
    unsaved = state.pop("_non_persistent_buffers_set", set())
    require(type(unsaved) is set, "it is inconsistent: a module's buffers are not valid")

    shell = nn.Module()  # its methods keep our books, whatever the user's class overrides
    for name in _HOOKS:
        _keep_hooks(shell, name, state.pop(name, None), type(module).__name__)
    dropped = {"_is_full_backward_hook", *_bookkeeping()}
    if isinstance(module, _RECURRENT):
        dropped.update(_DERIVED)
    elif isinstance(module, nn.Conv1d):
        dropped.add("output_padding")  # unused, and would be printed
    vars(shell).update((name, value) for name, value in state.items() if name not in dropped)
    for name, parameter in parameters.items():
        shell.register_parameter(name, parameter)
    for name, buffer in buffers.items():
        shell.register_buffer(name, buffer, persistent=name not in unsaved)
    for name, child in children.items():
        shell.add_module(name, child)

    if isinstance(module, _RECURRENT):
        shell._directions = ("", "_reverse") if state["bidirectional"] is True else ("",)
    if isinstance(module, (nn.BatchNorm1d, nn.BatchNorm2d)) and len(buffers) == 2:
        shell.register_buffer("num_batches_tracked", tensor(0))
    return vars(shell)


def _settings(table: dict[type, dict[str, Any]], module: nn.Module) -> dict[str, Any]:
    return dict(next((table[layer] for layer in table if isinstance(module, layer)), {}))


def _refuse_settings(module: nn.Module, state: dict[str, Any]) -> None:
    for layer in (layer for layer in _NEUTRAL if isinstance(module, layer)):
        for name, neutral in _NEUTRAL[layer].items():
            value = state["_parameters"].get(name, state.get(name, neutral))
            is_neutral = value is None or (isinstance(value, int) and value == neutral)
            if not is_neutral:
                raise Unreadable(f"its {layer.__name__} uses {name}, which this library lacks")


def _keep_hooks(shell: nn.Module, name: str, hooks: Any, layer: str) -> None:
    if hooks is None or (isinstance(hooks, dict) and not hooks):
        return
    if name not in vars(shell) or not isinstance(hooks, dict):
        raise Unreadable(f"its {layer} has {name[1:]}, which this library lacks. Remove them")
    vars(shell)[name] = hooks  # the same dict, since a saved handle refers to it
