import pytest
from reference import import_torch

import tinygrad_edu as tg

QUESTIONS = {
    "cuda.is_available()": False,
    "cuda.device_count()": 0,
    "cuda.manual_seed_all(0)": None,
    "cuda.empty_cache()": None,
    "backends.cuda.is_built()": False,
    "backends.cuda.matmul.allow_tf32": False,
    "backends.cudnn.is_available()": False,
    "backends.cudnn.version()": None,
    "backends.cudnn.enabled": True,
    "backends.cudnn.benchmark": False,
    "backends.cudnn.deterministic": False,
    "backends.mps.is_available()": False,
    "accelerator.is_available()": False,
    "accelerator.current_accelerator()": None,
    "version.cuda": None,
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_there_is_no_gpu(question):
    assert eval(f"tg.{question}", {"tg": tg}) is QUESTIONS[question]


def test_pytorch_without_a_gpu_answers_the_same():
    torch = import_torch()
    if torch.backends.cuda.is_built() or torch.backends.mps.is_built():
        pytest.skip("this PyTorch is built for a GPU")
    assert {q: eval(f"torch.{q}", {"torch": torch}) for q in QUESTIONS} == QUESTIONS
