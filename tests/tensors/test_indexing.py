"""Reading and writing by index, beside PyTorch."""

import numpy as np
import pytest
from hypothesis import reject
from hypothesis import strategies as st
from tensors.twins import TAME, agree_on_all, cases, examples, refuse_all, run_both, shapes, tensors

import tinygrad_edu as tg

# `{n}` is the size of the dimension that the part meets, and `{m}` that of the next.
ONE_DIMENSION = """0; -1; 1; {n}; np.int64(0); torch.tensor(-1); :; :; 1:; :-1; ::2; 1:9:3; 2:1
torch.tensor(1):; [0]; [-1, 0]; []; [[0], [-1]]; (0, -1); range({n}); np.arange({n}); [{n}]
torch.arange({n}); torch.tensor([0, -1]).int(); torch.tensor([[-1], [0]]); torch.arange({n}) > 0
np.arange({n}) % 2 == 0; [True] * {n}; [torch.tensor(0), torch.tensor(-1)]; 0.5; torch.zeros(1)"""
PARTS = [(part, 1) for part in cases(ONE_DIMENSION)]
PARTS += [("None", 0), ("None", 0), ("True", 0), ("False", 0), ("torch.tensor(True)", 0)]
PARTS += [("torch.eye({n}, {m}).bool()", 2)]


@st.composite
def keys(draw):
    x = draw(tensors(draw(shapes(0, 4)), values=TAME))
    parts = draw(st.lists(st.sampled_from(PARTS), min_size=1, max_size=x.array.ndim + 1))
    if draw(st.booleans()):
        skipped = max(x.array.ndim - sum(used for _, used in parts), 0)
        parts.insert(draw(st.integers(0, len(parts))), ("...", skipped))
    sizes, spelled = [*x.array.shape, *[1] * 12], []
    for part, used in parts:
        spelled.append(part.format(n=sizes[0], m=sizes[1]))
        sizes = sizes[used:]
    return ", ".join(spelled), dict(x=x, v=draw(tensors((), [x.array.dtype], TAME)))


@examples(keys())
def test_any_key(example):
    key, names = example
    ours, theirs = run_both(f"x[{key}]", names)
    if isinstance(ours, IndexError) and isinstance(theirs, tuple) and not theirs[0].numel():
        reject()  # PyTorch does not check the bounds of an index that selects nothing
    agree_on_all(
        """x[{key}]
        (y := x.clone(), y.__setitem__(np.s_[{key}], 3))[0]
        (y := x.detach().clone(), y.__setitem__(np.s_[{key}], y[{key}] * v.detach()))[0]""",
        names,
        key=key,
    )


@examples(st.fixed_dictionaries(dict(x=tensors((3, 4, 2)), v=tensors(values=TAME))))
def test_repeats_masks_and_broadcast_writes(names):
    agree_on_all(
        """x[[2, 0, 2, 2]]; x[[0, 0], [1, 1]]; x[:, [1, 1], [0, 0]]; x[[0, 0], :, [1, 1]]; x[x > 0]
        x[0, :, [1, 1, 0]]; x[(x > 0).any(-1)]; x[..., x[0, 0] > 0]; x[()]; x[[]]
        x[:, [0, 1], ..., [1, 0]]
        (y := x.clone(), y.__setitem__(0, v.to(x) if x.is_floating_point() else 1))[0]
        (y := x.clone(), y.__setitem__([2, 0], v.to(x) if x.is_floating_point() else 1))[0]""",
        names,
    )
    refuse_all(
        "x[::-1]; x[0, 0, 0, 0]; x[[0, 1], [0, 1, 2]]; x[torch.ones(2).bool()]; x[0.5:]", names
    )


def test_a_huge_index_does_not_wrap_around_in_32_bits(monkeypatch):
    monkeypatch.setattr(np, "intp", np.int32)
    x, huge = tg.ones(1), tg.tensor([2**32])
    assert x[huge * 0].tolist() == [1]
    for use in (x.__getitem__, x.repeat_interleave, tg.bincount):
        with pytest.raises(IndexError, match="4294967296 is too large"):
            use(huge)
