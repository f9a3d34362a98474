import io
import sys

import pytest

import tinygrad_edu as tg
from tinygrad_edu import explain, nn
from tinygrad_edu.explain.findings import Finding


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "cp437"])
def test_formulas_keep_their_meaning_on_a_console_without_unicode(encoding, monkeypatch):
    w = tg.ones(1, 1, requires_grad=True)
    with explain.record() as run:
        ((w @ w).erf() ** 2).backward()
    model = nn.Sequential({"层": nn.ReLU()})
    with explain.record(model) as named:
        model(w).backward()
    console = io.TextIOWrapper(io.BytesIO(), encoding)
    monkeypatch.setattr(sys, "stdout", console)
    for formula in ("g * n * x^(n-1)", "2/sqrt(pi) * exp(-x^2)", "g @ b^T"):
        assert formula in str(run.trace())
    print(run.trace().steps[0], named.trace().steps, explain.summary(model, w).layers)
    print(Finding("kind", True, "≈ 0", "±1"), flush=True)
    for text in (b"x^(n-1)", b"\\u5c42", b"~ 0", b"+/-1"):
        assert text in console.buffer.getvalue()
