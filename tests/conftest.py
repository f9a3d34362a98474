import os

import pytest
from hypothesis import HealthCheck, settings

import tinygrad_edu as tg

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
