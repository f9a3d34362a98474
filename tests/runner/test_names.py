import importlib
import pickle
import re

import pytest

import tinygrad_edu as tg
from tinygrad_edu.runner import names


@pytest.mark.parametrize(
    "name",
    ["jit", "nn.Conv3d", "nn.functional.conv3d", "nn.init.dirac_", "cuda.amp", "vision.models"],
)
def test_a_missing_name_says_so_however_it_is_asked_for(name):
    message = f"tinygrad_edu has no {re.escape(name)}.*docs/pytorch.md"
    parent, _, child = f"tinygrad_edu.{name}".rpartition(".")
    module = importlib.import_module(parent)
    assert not hasattr(module, child)
    with pytest.raises(AttributeError, match=message):
        getattr(module, child)
    with pytest.raises(ImportError, match=message):
        exec(f"from {parent} import {child}", {})
    with pytest.raises(ImportError, match=re.escape(f"No module named '{parent}.{child}'")):
        exec(f"import {parent}.{child}.deeper", {})


def test_pytorchs_paths_work_under_our_own_name():
    import tinygrad_edu.backends.cudnn as cudnn
    from tinygrad_edu.nn.modules.loss import MSELoss
    from tinygrad_edu.utils.data.dataloader import DataLoader

    assert cudnn is tg.backends.cudnn
    assert MSELoss is tg.nn.MSELoss
    assert DataLoader is tg.utils.data.DataLoader
    assert pickle.loads(pickle.dumps(MSELoss)) is MSELoss


@pytest.mark.parametrize("inner", names._PUBLIC_HOME)
def test_an_inner_file_has_the_names_of_its_package(inner):
    module, home = map(importlib.import_module, (inner, names._PUBLIC_HOME[inner]))
    for name in home.__all__:
        if isinstance(getattr(home, name), type):
            assert getattr(module, name) is getattr(home, name)
