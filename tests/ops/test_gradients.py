"""The gradient-check suite: every case in `cases.py`, against central differences."""

import pytest
from ops.cases import CASES, FUNCTIONS, MODULES, NN_FUNCTIONS
from ops.checks import check_first_and_second_order, check_third_order, for_examples

from tinygrad_edu import nn


@pytest.mark.parametrize("name", CASES)
def test_first_and_second_order(name):
    for_examples(CASES[name], check_first_and_second_order, share=0.5 if name in MODULES else 1)


@pytest.mark.parametrize("name", [*FUNCTIONS, *(f"F.{name}" for name in NN_FUNCTIONS)])
def test_third_order(name):
    for_examples(CASES[name], check_third_order, share=0.4)


def test_every_module_has_a_case():
    kinds = {name: getattr(nn, name) for name in nn.__all__}
    modules = {n for n, k in kinds.items() if isinstance(k, type) and issubclass(k, nn.Module)}
    assert modules - set(MODULES) == {"Module", "ModuleDict", "ModuleList", "ParameterList"}


def test_every_functional_has_a_case():
    assert set(nn.functional.__all__) - set(NN_FUNCTIONS) == {"one_hot"}
