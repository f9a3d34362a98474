"""Every layer on PyTorch's `module_db`: values, gradients and state, in training and evaluation."""

import copy
import itertools

import pytest
import torch
from reference import assert_same
from torch.testing._internal.common_modules import module_db
from torch.utils._pytree import tree_leaves, tree_map

import tinygrad_edu as tg

INFOS = [info for info in module_db if hasattr(tg.nn, info.module_cls.__name__)]
TOLERANCES = {torch.float32: (1e-4, 1e-5), torch.float64: (1e-9, 1e-11)}
# The arguments that docs/pytorch.md says raise
UNSUPPORTED = ("max_norm", "sparse", "return_indices", "proj_size", "add_bias_kv", "add_zero_attn")


def translate(value, lib):
    """A fresh copy of one of a sample's arguments, for either library."""
    if isinstance(value, torch.Tensor):
        return lib.tensor(value.detach().numpy()).requires_grad_(value.requires_grad)
    if lib is torch:
        return copy.deepcopy(value)
    if isinstance(value, torch.dtype):
        return getattr(tg, str(value).removeprefix("torch."))
    if isinstance(value, torch.nn.Module):
        return layer_like(value)
    if callable(value):
        return getattr(tg.nn.functional, value.__name__)
    return value


def layer_like(layer):
    if isinstance(layer, torch.nn.TransformerEncoderLayer):
        ours = tg.nn.TransformerEncoderLayer(
            layer.self_attn.embed_dim,
            layer.self_attn.num_heads,
            layer.linear1.out_features,
            layer.dropout.p,
            translate(layer.activation, tg),
            layer.norm1.eps,
            layer.self_attn.batch_first,
            layer.norm_first,
            layer.linear1.bias is not None,
            dtype=translate(layer.linear1.weight.dtype, tg),
        )
    else:
        ours = getattr(tg.nn, type(layer).__name__)()
    ours.load_state_dict({key: translate(x, tg) for key, x in layer.state_dict().items()})
    return ours


def arguments(given, lib):
    copies = {}  # a tensor that is passed twice stays one tensor

    def once(value):
        return copies.setdefault(id(value), translate(value, lib))

    return tree_map(once, (given.args, given.kwargs))


def observe(lib, name, sample, dtype, training):
    args, kwargs = arguments(sample.constructor_input, lib)
    lib.manual_seed(0)
    lib.set_default_dtype(translate(dtype, lib))
    try:
        layer = getattr(lib.nn, name)(*args, **kwargs).train(training)
    finally:
        lib.set_default_dtype(lib.float32)
    seen = {"start": copy.deepcopy(layer.state_dict())}
    args, kwargs = arguments(sample.forward_input, lib)
    inputs = [x for x in tree_leaves((args, kwargs)) if getattr(x, "requires_grad", False)]
    seen["output"] = layer(*args, **kwargs)
    tracked = [y for y in tree_leaves(seen["output"]) if y is not None and y.requires_grad]
    seen["tracked"] = len(tracked)
    if tracked:
        sum((y * lib.rand(y.shape, dtype=y.dtype)).sum() for y in tracked).backward()
    seen["gradients"] = [x.grad for x in [*inputs, *layer.parameters()]]
    seen["state"] = layer.state_dict()
    return seen


def is_refusal(error, sample):
    """Whether the error names an unsupported option that the sample switches on."""
    used = [name for name in UNSUPPORTED if sample.constructor_input.kwargs.get(name)]
    return isinstance(error, NotImplementedError | TypeError) and any(n in str(error) for n in used)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("info", INFOS, ids=lambda info: info.name)
def test_layer(info, tally):
    name, differences, compared = info.module_cls.__name__, [], 0
    for dtype, training in itertools.product(TOLERANCES, (True, False)):
        torch.manual_seed(0)
        options = dict(device="cpu", dtype=dtype, requires_grad=True, training=training)
        for number, sample in enumerate(info.module_inputs_func(info, **options)):
            theirs = observe(torch, name, sample, dtype, training)
            try:
                assert_same(observe(tg, name, sample, dtype, training), theirs, *TOLERANCES[dtype])
            except Exception as error:
                if is_refusal(error, sample):
                    tally["refused, as the docs list"] += 1
                    continue
                tally["differ"] += 1
                differences.append(f"{number} {sample.desc} {dtype} {training=}: {error!r:.300}")
            else:
                tally["agree"] += 1
            compared += 1
    assert compared and not differences, "\n".join([f"{len(differences)} differ", *differences[:5]])
