"""PyTorch as the reference that results are compared with."""

import importlib
import os
import re

import numpy as np
import pytest

# PyTorch's backward fails for `//`, a scatter's larger source, some broadcasts, and bool operands.
PYTORCH_HAS_NO_GRADIENT = (
    "not implemented|Scatter(Add)?Backward|broadcast shape|with a bool tensor|unknown ivalue tag"
)


def import_torch():
    """PyTorch. Without it the calling test or module is skipped, except in CI."""
    return (
        importlib.import_module("torch") if os.environ.get("CI") else pytest.importorskip("torch")
    )


def refuses_to_wrap(outcome):
    """Whether this is our error for a number outside an integer dtype, and the number is so."""
    words = r"(-?\d+)\S* (?:does not fit in a tensor of torch\.|out of bounds for )(u?int\d+)"
    found = isinstance(outcome, RuntimeError) and re.search(words, str(outcome))
    return bool(found) and not np.iinfo(found[2]).min <= int(found[1]) <= np.iinfo(found[2]).max


def assert_same(ours, theirs, rtol=1e-5, atol=1e-6):
    """The same dtype, shape and values, through any nesting of tuples, lists and dicts."""
    assert hasattr(ours, "detach") == hasattr(theirs, "detach"), "only one is a tensor"
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        ours, theirs = list(ours.values()), list(theirs.values())
    if isinstance(theirs, (tuple, list)):
        for a, b in zip(ours, theirs, strict=True):
            assert_same(a, b, rtol, atol)
    elif hasattr(theirs, "detach"):
        assert (str(ours.dtype), ours.shape) == (str(theirs.dtype), tuple(theirs.shape))
        a, b = ours.detach().numpy(), theirs.detach().numpy()
        if b.dtype.kind == "f":
            np.testing.assert_allclose(a, b, rtol, atol)
        else:
            np.testing.assert_array_equal(a, b)
    else:
        assert ours == theirs
