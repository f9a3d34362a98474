import pytest
from reference import import_torch

import tinygrad_edu as tg


@pytest.fixture(params=["here", "to PyTorch", "from PyTorch"])
def journey(request):
    """The library that saves and the one that loads."""
    if request.param == "here":
        return tg, tg
    return (tg, import_torch()) if request.param == "to PyTorch" else (import_torch(), tg)
