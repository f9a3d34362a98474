import subprocess
import sys
import textwrap

import pytest

from tinygrad_edu.runner.versions import Version


@pytest.fixture
def run(tmp_path):
    (tmp_path / "course").mkdir()

    def run(source, *arguments, launcher=("-m", "tinygrad_edu", "run")):
        (tmp_path / "course" / "script.py").write_text(textwrap.dedent(source), encoding="utf-8")
        command = [sys.executable, *launcher, "course/script.py", *arguments]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return result.returncode, result.stdout, result.stderr

    return run


def test_every_import_form_gives_the_one_real_module(run, tmp_path):
    (tmp_path / "course" / "layers.py").write_text("from torch.nn import Linear", encoding="utf-8")
    source = """
        import importlib, importlib.util, sys
        assert importlib.util.find_spec("torch")
        import torch.nn.functional as F
        import torch.backends.cudnn as cudnn
        import torch.cuda, torch.utils.data, torchvision.transforms as transforms
        from torch import *
        from torch.autograd import Variable
        from torch.distributions import Categorical
        from torch.distributions.normal import Normal
        from torch.nn import functional
        from torch.nn.modules.module import Module
        from torch.nn.parameter import Parameter
        from torch.nn.utils.rnn import pad_sequence
        from torch.optim.lr_scheduler import StepLR
        from torch.utils.data.dataloader import DataLoader, default_collate
        from torch.utils.data.sampler import SubsetRandomSampler
        from torchvision import datasets
        from torchvision.utils import make_grid
        import layers, torchvision, tinygrad_edu as tg

        assert torch is tg and Tensor is tg.Tensor and torchvision is tg.vision
        assert F is functional is tg.nn.functional is importlib.import_module("torch.nn.functional")
        assert F.__name__ == F.__spec__.name == "tinygrad_edu.nn.functional"
        assert cudnn is tg.backends.cudnn and transforms is tg.vision.transforms
        assert (layers.Linear, Module, Parameter) == (tg.nn.Linear, tg.nn.Module, tg.nn.Parameter)
        assert StepLR is tg.optim.lr_scheduler.StepLR and Normal is tg.distributions.Normal
        assert DataLoader is tg.utils.data.DataLoader
        for name, module in sys.modules.items():
            if name.partition(".")[0] in ("torch", "torchvision"):
                assert module is sys.modules[module.__name__]
                assert module.__name__.startswith("tinygrad_edu")
        try:
            from torch.utils.tensorboard import SummaryWriter
        except ImportError as error:
            print(error)
    """
    code, output, errors = run(source)
    assert (code, errors) == (0, "")
    assert output.startswith("tinygrad_edu has no utils.tensorboard")


@pytest.mark.parametrize(
    "source",
    [
        """
        import atexit, pickle, sys, __main__
        class Config: ...
        atexit.register(lambda: print(sys.argv, type(pickle.loads(pickle.dumps(Config())))))
        print(__name__, __file__, __spec__, __package__, sys.path, __main__.Config, "é".encode())
        """,
        "import sys; sys.exit(7)",
        "import sys; sys.exit('no data')",
        "def f():\n    try: 1 / 0\n    except Exception as e: raise KeyError(1) from e\nf()",
        "import a_module_that_does_not_exist",
        "import sys; sys.excepthook = lambda *e: print(e[2].tb_lineno); 1 / 0",
        "raise KeyboardInterrupt",
        "def broken(:",
    ],
)
def test_a_script_cannot_tell_it_from_plain_python(run, source):
    arguments = ["--epochs", "2", "-h", "two words"]
    assert run(source, *arguments) == run(source, *arguments, launcher=())


@pytest.mark.parametrize(
    ("source", "missing"),
    [
        ("import torch; torch.nn.Conv3d", "nn.Conv3d"),
        ("from torchvision.models import resnet18", "vision.models"),
        ("import torch; torch.ones(2).to_sparse()", "Tensor.to_sparse"),
    ],
)
def test_a_missing_name_points_to_the_docs(run, source, missing):
    code, _, errors = run(source)
    assert code == 1
    assert f"tinygrad_edu has no {missing}. Its docs/pytorch.md" in errors
    assert errors.count("File ") == 1


def test_version_checks_pass(run):
    source = """
        import importlib.metadata, torch, torchvision
        from packaging.version import parse
        assert torch.__version__ >= "2.9" and parse(torch.__version__) >= parse("2.0")
        torch.save(torch.__version__, "version.pt")
        print(torch.load("version.pt"), *map(importlib.metadata.version, ["torch", "torchvision"]))
        assert torchvision.__version__ == "0.28.0"
    """
    assert run(source) == (0, "2.13.0 2.13.0 0.28.0\n", "")


def test_versions_compare_by_number():
    version = Version("2.13.0")
    assert (1, 12) < version < "10.0"
    assert version == "2.13" and version != "2.1.3" and version <= "2.13.0+cpu"
    assert version.split(".") == ["2", "13", "0"]


def test_libraries_that_look_for_pytorch_take_our_tensors(run):
    pytest.importorskip("sklearn")
    source = """
        import warnings; warnings.simplefilter("error")
        import torch
        import matplotlib.pyplot as plt, numpy as np, scipy.special, scipy.stats
        from sklearn import decomposition, linear_model, metrics, model_selection

        x = torch.linspace(-1, 1, 40).reshape(20, 2)
        y = (x[:, 0] > 0).long()
        (line,) = plt.plot(x[:, 0], y)
        plt.scatter(x[:, 0], x[:, 1], c=y), plt.imshow(x), plt.hist(x[:, 0]), plt.bar(y, x[:, 0])
        plt.savefig("plot.png")
        assert line.get_xydata()[:, 1].tolist() == y.tolist()
        assert np.allclose(scipy.special.softmax(x, axis=1), x.softmax(1))
        assert scipy.stats.pearsonr(x[:, 0], x[:, 1]).statistic > 0.999
        train, test = model_selection.train_test_split(x, test_size=5)
        assert (train.shape, test.shape) == ((15, 2), (5, 2))
        assert decomposition.PCA(1).fit_transform(x).shape == (20, 1)
        guess = linear_model.LogisticRegression().fit(x, y).predict(x)
        print(metrics.accuracy_score(y, guess), metrics.confusion_matrix(y, y).tolist())
    """
    assert run(source)[:2] == (0, "1.0 [[10, 0], [0, 10]]\n")


@pytest.mark.parametrize(
    ("launcher", "message"),
    [(["train"], "usage:"), (["run", "absent.py"], "cannot open")],
)
def test_a_bad_command_line(run, launcher, message):
    code, _, errors = run("", launcher=["-m", "tinygrad_edu", *launcher])
    assert code == 2
    assert message in errors
