import copy
import pickle
from collections import OrderedDict

import pytest
from reference import import_torch

import tinygrad_edu as tg
from tinygrad_edu import nn


def build(lib):
    nn = lib.nn
    model = nn.Module()
    model.embed = nn.Embedding(4, 3)
    model.scale = nn.Parameter(lib.ones(3))
    model.register_buffer("kept", lib.zeros(2))
    model.register_buffer("scratch", lib.zeros(2), persistent=False)
    model.blocks = nn.ModuleList([nn.Linear(3, 3), nn.Linear(3, 3), nn.BatchNorm1d(3)])
    model.named = nn.ModuleDict({"b": nn.ReLU(True), "a": nn.Linear(1, 2, bias=False)})
    model.extra = nn.ParameterList([lib.ones(2, 3)])
    model.tail = nn.Sequential(OrderedDict(again=model.blocks[0], head=nn.Linear(3, 4)))
    model.tail.head.weight = model.embed.weight
    return model


def test_members_are_named_and_printed_as_in_pytorch():
    def listing(model):
        kinds = ("parameters", "buffers", "children", "modules")
        names = [[name for name, _ in getattr(model, f"named_{kind}")()] for kind in kinds]
        applied = []
        model.apply(lambda module: applied.append(type(module).__name__))
        keys = list(model.state_dict())
        del model.extra  # PyTorch prints a short ParameterList on one line
        return names, keys, repr(model), repr(model.tail[1:]), applied

    assert listing(build(tg)) == listing(build(import_torch()))


def test_tied_weights_are_listed_once_and_stay_tied_in_copies():
    model = build(tg)
    assert sum(p is model.embed.weight for p in model.parameters()) == 1
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert twin.tail.head.weight is twin.embed.weight is not model.embed.weight
        assert isinstance(twin.scale, nn.Parameter)
        twin.tail.head(twin.scale).sum().backward()
        assert twin.scale.grad is not None and model.scale.grad is None


def test_state_dict_shares_memory():
    layer = nn.Linear(2, 1)
    layer.state_dict()["bias"].copy_(tg.tensor([7.0]))
    assert layer.bias.item() == 7


def test_a_parameter_that_replaces_an_unsaved_buffer_is_saved():
    model = nn.Module()
    for name in ("replaced", "deleted"):
        model.register_buffer(name, tg.ones(1), persistent=False)
    del model.deleted
    model.replaced, model.deleted = nn.Parameter(tg.ones(1)), nn.Parameter(tg.ones(1))
    assert list(model.state_dict()) == ["replaced", "deleted"]


def test_a_failed_load_lists_every_mismatch_and_changes_nothing():
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    before = model[0].weight.tolist()
    state = {"0.weight": tg.ones(2, 2), "0.bias": tg.ones(3), "1.weight": [1], "other": tg.ones(1)}
    with pytest.raises(RuntimeError) as caught:
        model.load_state_dict(state)
    for problem in ("missing key '1.bias'", "unexpected key 'other'", "'0.bias': (3,)", "a list"):
        assert problem in str(caught.value)
    assert model[0].weight.tolist() == before
    keys = model.load_state_dict({"0.weight": tg.ones(2, 2), "other": tg.ones(1)}, strict=False)
    assert keys == (["0.bias", "1.weight", "1.bias"], ["other"])
    assert model[0].weight.tolist() == [[1, 1], [1, 1]]


def test_hooks_may_replace_inputs_and_outputs_until_removed():
    model = nn.Sequential(nn.Identity())
    with model[0].register_forward_pre_hook(lambda module, args: args[0] + 1):
        handle = model[0].register_forward_hook(lambda module, args, out: out * 10)
        assert model(tg.tensor(1)).item() == 20
    assert model(tg.tensor(1)).item() == 10
    handle.remove()
    assert model(tg.tensor(1)).item() == 1


def test_a_subclass_may_override_call():
    class Twice(nn.Identity):
        def __call__(self, x):
            return super().__call__(x) * 2

    assert nn.Sequential(Twice(), Twice())(tg.tensor(1)).item() == 4


def test_call_is_an_ordinary_method(monkeypatch):
    model = nn.Sequential(nn.Identity())
    model.register_forward_hook(lambda module, args, out: out + 1)
    assert nn.Module.__call__(model, tg.tensor(1)).item() == 2
    monkeypatch.setattr(nn.Identity, "__call__", lambda m, x: nn.Module.__call__(m, x) * 10)
    assert model(tg.tensor(1)).item() == 11


def test_double_converts_in_place_so_an_optimiser_keeps_working():
    model = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
    optimizer = tg.optim.SGD(model.parameters(), lr=1)
    model.double()(tg.rand(3, 2, dtype=tg.float64)).sum().backward()
    optimizer.step()
    assert model[1].bias.tolist() == [-3, -3]
    assert [b.dtype for b in model.buffers()] == [tg.float64, tg.float64, tg.int64]
    with pytest.raises(RuntimeError, match="CPU"):
        model.to("cuda")


def test_freezing_and_clearing():
    model = nn.Sequential(nn.Linear(2, 2).requires_grad_(False), nn.Linear(2, 1))
    model(tg.ones(2)).backward()
    assert [p.grad is None for p in model.parameters()] == [True, True, False, False]
    model.zero_grad(set_to_none=False)
    assert model[1].bias.grad.tolist() == [0]
    model.zero_grad()
    assert model[1].bias.grad is None


def test_containers_behave_as_lists():
    a, b, c = nn.ReLU(), nn.Tanh(), nn.Sigmoid()
    for layers in (nn.ModuleList([a]), nn.Sequential(a)):
        layers.append(b).insert(0, c)
        assert list(layers) == [c, a, b] and layers[-1] is b and list(layers[:2]) == [c, a]
        del layers[1]
        layers[0] = a
        assert list(layers.named_children()) == [("0", a), ("1", b)]
    with pytest.raises(TypeError, match="must be a Module"):
        nn.Sequential([a, b])


def test_a_parameter_cannot_silently_become_a_plain_tensor():
    layer = nn.Linear(2, 2)
    with pytest.raises(TypeError, match="must be a Parameter"):
        layer.weight = layer.weight * 2
    del layer.bias
    assert [name for name, _ in layer.named_parameters()] == ["weight"]


def test_writing_to_the_dicts_of_members_changes_the_model():
    model = nn.Sequential(nn.Linear(1, 1, bias=False))
    model._modules["extra"] = nn.Tanh()
    model[0]._parameters["weight"] = tg.zeros(1, 1)
    assert model.extra is model[1] and model(tg.ones(1)).item() == 0
    with pytest.raises(KeyError, match="already a parameter"):
        model[0].register_buffer("weight", tg.ones(1))


def test_a_copy_starts_without_gradients():
    layer = nn.Linear(1, 1)
    layer(tg.ones(1)).backward()
    assert copy.deepcopy(layer).bias.grad is None


def test_a_child_may_add_to_the_state_dict():
    class Counting(nn.Identity):
        def state_dict(self, *, destination, prefix, keep_vars):
            destination[prefix + "count"] = tg.tensor(3)

    assert list(nn.Sequential(Counting()).state_dict()) == ["0.count"]


def test_a_pretrained_embedding_is_frozen_and_draws_no_random_numbers():
    state = tg.get_rng_state()
    table = nn.Embedding.from_pretrained(tg.eye(3))
    assert table(tg.tensor(1)).tolist() == [0, 1, 0] and not table.weight.requires_grad
    assert tg.equal(state, tg.get_rng_state())


def test_next_functions_leads_from_a_loss_to_the_parameters():
    loss = nn.MSELoss()(nn.Linear(2, 1)(tg.ones(2)), tg.ones(1))
    ((layer, _),) = loss.grad_fn.next_functions
    assert str(layer) == "<LinearBackward0>"
    assert [str(node) for node, _ in layer.next_functions] == ["<AccumulateGrad>"] * 2
