"""State dicts, with the ways in which a subclass takes part in saving and loading."""

import copy

import pytest
from reference import assert_same, import_torch

import tinygrad_edu as tg
from tinygrad_edu import nn


class Cloning(nn.Linear):
    def state_dict(self, **options):
        return {key: value.clone() for key, value in super().state_dict(**options).items()}


class Filtering(nn.Linear):
    def state_dict(self, **options):
        return {"bias": super().state_dict(**options)["bias"]}


class Counting(nn.Linear):
    count = 0

    def get_extra_state(self):
        return {"count": self.count}

    def set_extra_state(self, state):
        self.count = state["count"]


@pytest.mark.parametrize("kind", [Cloning, Filtering])
def test_loading_does_not_depend_on_what_state_dict_returns(kind):
    layer = kind(1, 1)
    keys = layer.load_state_dict({"weight": tg.tensor([[2.0]]), "bias": tg.tensor([3.0])})
    assert keys == ([], []) and layer(tg.ones(1)).item() == 5


def test_extra_state_is_kept_through_a_file(tmp_path):
    old, new = nn.Sequential(Counting(1, 1)), nn.Sequential(Counting(1, 1))
    old[0].count = 7
    tg.save(old.state_dict(), tmp_path / "model.pt")
    state = tg.load(tmp_path / "model.pt")
    new.load_state_dict(state)
    assert new[0].count == 7
    plain = nn.Sequential(nn.Linear(1, 1))
    assert plain.load_state_dict(state, strict=False) == ([], ["0._extra_state"])
    assert new.load_state_dict(plain.state_dict(), strict=False) == (["0._extra_state"], [])


def test_a_failed_load_takes_back_what_a_subclass_did():
    class Growing(Counting):
        def _load_from_state_dict(self, state_dict, prefix, *rest):
            self.weight.data = tg.zeros_like(state_dict[prefix + "weight"])
            self.register_buffer("added", tg.ones(1))
            super()._load_from_state_dict(state_dict, prefix, *rest)

    layer, other = Growing(1, 1), Counting(3, 1)
    before, other.count = copy.deepcopy(layer.state_dict()), 7
    with pytest.raises(RuntimeError, match="missing key 'added'"):
        layer.load_state_dict(other.state_dict())
    assert_same(layer.state_dict(), before, 0, 0)


def test_a_subclass_rewrites_its_state_and_knows_its_version():
    def observe(lib):
        class Halved(lib.nn.Sequential):
            _version = 3

            def _save_to_state_dict(self, destination, prefix, keep_vars):
                super()._save_to_state_dict(destination, prefix, keep_vars)
                destination[prefix + "note"] = lib.ones(1)

            def _load_from_state_dict(self, state_dict, prefix, local_metadata, *rest):
                del state_dict[prefix + "note"]
                if local_metadata.get("version") != 3:
                    state_dict[prefix + "0.bias"] = state_dict[prefix + "0.bias"] / 2
                super()._load_from_state_dict(state_dict, prefix, local_metadata, *rest)

        lib.manual_seed(0)
        model = lib.nn.Sequential(Halved(lib.nn.Linear(1, 1)))
        saved, seen = copy.deepcopy(model.state_dict()), []
        for state in (saved, dict(saved)):
            model.load_state_dict(state)
            seen.append(model[0][0].bias.detach().clone())
        return seen, saved, saved._metadata

    assert_same(observe(tg), observe(import_torch()))


def test_batch_norm_loads_without_its_counter_unless_the_state_had_one():
    layer = nn.BatchNorm1d(1)
    layer(tg.tensor([[1.0], [5.0]]))
    state = nn.BatchNorm1d(1).state_dict()
    del state["num_batches_tracked"]
    assert layer.load_state_dict(dict(state)) == ([], [])
    assert (layer.running_mean.item(), layer.num_batches_tracked.item()) == (0, 1)
    assert layer.load_state_dict(state, strict=False) == (["num_batches_tracked"], [])


def test_one_number_loads_from_a_vector_of_one():
    model = nn.Module()
    model.register_buffer("scale", tg.tensor(0.0))
    model.load_state_dict({"scale": tg.tensor([2.0])})
    assert model.scale.tolist() == 2
