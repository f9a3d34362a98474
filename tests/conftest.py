import os

import pytest
from hypothesis import HealthCheck, settings

import tinygrad_edu as tg
from tinygrad_edu.kernels import switch
from tinygrad_edu.kernels.threads import get_num_threads, set_num_threads

os.environ["MPLBACKEND"] = "Agg"
pytest.register_assert_rewrite("reference")

# The default profile is seeded and quick. `--hypothesis-profile long` searches far and at random.
common = dict(deadline=None, database=None, suppress_health_check=list(HealthCheck))
settings.register_profile("quick", max_examples=25, derandomize=True, **common)
settings.register_profile("long", max_examples=2000, derandomize=False, **common)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _same_start_for_every_test():
    tg.manual_seed(0)
    yield
    tg.set_default_dtype(tg.float32)
    tg.set_printoptions(profile="default")


# TINYGRAD_EDU_COMPILER=always (or off) runs the whole suite on one route. These choose for a test.
def _use_compiler(monkeypatch, mode):
    monkeypatch.setattr(switch, "mode", mode)
    if mode == "always":
        pytest.importorskip("llvmlite")
        assert switch.compiler_is_on()
    return mode


@pytest.fixture
def compiled(monkeypatch):
    _use_compiler(monkeypatch, "always")


@pytest.fixture(params=["off", "always"])
def route(request, monkeypatch):
    return _use_compiler(monkeypatch, request.param)


@pytest.fixture
def keep_num_threads():
    before = get_num_threads()
    yield
    set_num_threads(before)
