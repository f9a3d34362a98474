"""Every op that both libraries have, on the inputs that PyTorch tests itself with.

Each sample goes through every form of its op (function, method, in place, operator), in each of
our dtypes. The result, the gradients and the inputs afterwards must be PyTorch's, unless
docs/pytorch.md lists the difference.
"""

import dataclasses
import functools
import operator
import pathlib
import re
import warnings
from collections import Counter

import numpy as np
import pytest
from reference import PYTORCH_HAS_NO_GRADIENT, assert_same, import_torch, refuses_to_wrap

import tinygrad_edu as tg

torch = import_torch()
with warnings.catch_warnings(action="ignore"):
    from torch.testing._internal.common_methods_invocations import op_db
    from torch.utils._pytree import tree_leaves, tree_map

NAMES = ["float32", "float64", "int64", "int32", "int16", "int8", "uint8", "bool"]
DTYPES = {getattr(torch, name): getattr(tg, name) for name in NAMES}
TOLERANCES = {torch.float32: (1e-5, 1e-6), torch.float64: (1e-10, 1e-11)}  # relative, absolute

OTHER_NAMES = {"nn.functional.relu": ["relu"], "__rdiv__": ["__rtruediv__"]}
# These samples hold the function's first two arguments the other way round.
SWAPPED = {"where", "einsum", "nn.functional.embedding", "normal.number_mean"}

# Each key below is a phrase in docs/pytorch.md. Here, with our error for what is not supported:
UNSUPPORTED = {
    "`out=`": "'out'",
    "`memory_format=`": "'memory_format'",
    "`layout=`": "'layout'",
    "`return_indices`": "not support return_indices",
    "`scatter`'s `reduce`": "'reduce'",
    "`repeat_interleave`'s `output_size`": "'output_size'",
    "integer inputs to convolution and pooling": r"(Conv|Pool).* needs floats",
    "two numbers and no tensor": "at least one operand must be a Tensor",
    "a vector in `batch_norm`": r"BatchNorm needs an input of shape .* not \(0,\)",
}
# And with PyTorch's error for what only we accept:
ACCEPTED = {
    "A number in place of a tensor": r"must be Tensor, not int|invalid combination .* got \(int, T",
    "Mixed dtypes in `scatter`": "self.dtype to be equal to src.dtype",
    "A bool tensor as `narrow`'s start": "start must be an 0-dim integral",
}
WRAPPED = "It wraps around, or raises"
TIES = "Which of several equal elements it takes"
ELU_AT_NAN = "The gradient of `elu` at a NaN"
OVERLAP = "from overlapping memory"


def find(lib, path):
    """What a path such as "Tensor.add_" or "operator.iadd" names, or None."""
    if path.startswith("operator."):
        name = path.removeprefix("operator.")
        return hasattr(lib.Tensor, f"__{name.rstrip('_')}__") and getattr(operator, name)
    found = functools.reduce(lambda owner, name: getattr(owner, name, None), path.split("."), lib)
    return found if callable(found) else getattr(found, "__get__", None)  # as for `x.T`


def forms(op):
    """The paths by which both libraries offer this op."""
    names = [op.name, *(alias.name for alias in op.aliases), *OTHER_NAMES.get(op.name, [])]
    paths = [owner + name + end for name in names for owner in ("", "Tensor.") for end in ("", "_")]
    if op.name == "normal":  # `normal_` takes other arguments, and has its own samples
        paths = ["Tensor.normal_" if op.variant_test_name == "in_place" else "normal"]
    operators = filter(None, [op.operator_variant, op.inplace_operator_variant])
    paths += [f"operator.{function.__name__}" for function in operators]
    return [path for path in paths if find(tg, path) and find(torch, path)]


def dtypes_of(op):
    return [dtype for dtype in DTYPES if dtype in op.supported_dtypes("cpu")]


def samples(op):
    """The usual ones, also with gaps in memory, the many "reference" ones with awkward values and
    layouts, and those that PyTorch refuses."""
    for dtype in dtypes_of(op):
        tracked = op.supports_autograd and dtype.is_floating_point
        for sample in op.sample_inputs("cpu", dtype, requires_grad=tracked):
            yield sample
            yield sample.noncontiguous()
        for sample in op.reference_inputs("cpu", dtype) if op.reference_inputs_func else []:
            for x in filter(torch.is_tensor, tree_leaves([sample.input, sample.args])):
                x.requires_grad_(tracked and x.is_floating_point())
            yield sample
    for refused in op.error_inputs("cpu") if op.error_inputs_func else []:
        yield refused.sample_input


def exists_here(value):
    if torch.is_tensor(value):
        return value.dtype in DTYPES and value.layout == torch.strided and value.ndim <= 64
    return value in DTYPES if isinstance(value, torch.dtype) else not isinstance(value, complex)


def copy_for(lib, value):
    """An argument for one library. A tensor gets its own memory, in the same layout."""
    if torch.is_tensor(value):
        memory = torch.empty(0, dtype=value.dtype).set_(value.untyped_storage()).clone()
        copy = memory.as_strided(value.shape, value.stride(), value.storage_offset())
        copy = tg.from_numpy(copy.numpy()) if lib is tg else copy
        return copy.requires_grad_(value.requires_grad)
    if lib is tg and isinstance(value, torch.dtype):
        return DTYPES[value]
    return str(value) if isinstance(value, torch.device) else value


def parts(value):
    return list(value) if isinstance(value, (tuple, list)) else [value]


def are_views(lib, value, inputs):
    """For each result and each input, whether a write to one could change the other."""
    results = [y.detach().numpy() for y in parts(value) if lib.is_tensor(y)]
    return [np.may_share_memory(x.detach().numpy(), y) for x in inputs for y in results]


def gradients(lib, value, leaves):
    """Whether each result has a history, and the gradient of each leaf, or None."""
    has_history = [getattr(y, "requires_grad", False) for y in parts(value)]
    tracked = [y for y in parts(value) if getattr(y, "requires_grad", False)]
    if not (tracked and leaves):
        return has_history, []
    weights = [(lib.arange(y.numel()) % 5 + 1).reshape(y.shape).to(y.dtype) for y in tracked]
    return has_history, lib.autograd.grad(tracked, leaves, weights, allow_unused=True)


@dataclasses.dataclass
class Call:
    """One sample, for one form of its op."""

    op: object
    path: str
    args: list
    kwargs: dict

    @property
    def is_in_place(self):
        by_name = re.fullmatch(r"operator\.i(?!nvert).*|(?!operator).*[^_]_", self.path)
        return bool(by_name or self.kwargs.get("inplace"))

    def fits_its_form(self):
        if self.path.startswith("operator."):
            return not self.kwargs and any(map(torch.is_tensor, self.args))
        return torch.is_tensor(self.args[0]) or not self.path.startswith("Tensor.")

    def writes_to_overlapping_memory(self):
        if not (self.is_in_place and torch.is_tensor(x := self.args[0])):
            return False
        places = torch.arange(x.untyped_storage().size()).as_strided(x.shape, x.stride())
        return len(places.unique()) < x.numel()

    def in_float64(self):
        def widen(x):
            if torch.is_tensor(x) and x.is_floating_point():
                return x.detach().double().requires_grad_(x.requires_grad)
            return x

        return Call(self.op, self.path, *tree_map(widen, (self.args, self.kwargs)))

    def run(self, lib):
        """All that can be seen of the call, or else the exception."""
        args, kwargs = tree_map(functools.partial(copy_for, lib), (self.args, self.kwargs))
        leaves = [x for x in tree_leaves((args, kwargs)) if lib.is_tensor(x) and x.requires_grad]
        if self.op.full_name in SWAPPED and not self.path.startswith("Tensor."):
            args[0], args[1] = args[1], args[0]
        if self.is_in_place and getattr(args[0], "requires_grad", False):
            args[0] = args[0].clone()  # a leaf cannot be written to
        lib.manual_seed(0)
        try:
            value = find(lib, self.path)(*args, **kwargs)
        except Exception as error:
            return error
        if "empty" in self.path:
            value.detach().zero_()
        inputs = list(filter(lib.is_tensor, tree_leaves((args, kwargs))))
        seen = dict(value=parts(value), inputs=inputs, is_view=are_views(lib, value, inputs))
        try:
            return seen | dict(gradients=gradients(lib, value, leaves))
        except RuntimeError as error:
            if lib is tg or not re.search(PYTORCH_HAS_NO_GRADIENT, str(error)):
                raise
            return seen

    def __str__(self):
        def brief(x):
            return f"<{x.dtype} {tuple(x.shape)}>" if torch.is_tensor(x) and x.numel() > 9 else x

        return f"{self.path} of {tree_map(brief, (self.args, self.kwargs))}"


def mismatch(ours, theirs, exact=None):
    """Where two outcomes of `run` first differ, if they do. Given the `exact` outcome, a tensor
    may be off by ten times PyTorch's own largest error in it."""
    for name in theirs:
        found, expected, truths = (tree_leaves(x[name]) for x in (ours, theirs, exact or theirs))
        if len(found) != len(expected):
            return f"{name}: {found} for {expected}"
        for a, b, truth in zip(found, expected, truths, strict=True):
            rtol, atol = TOLERANCES.get(getattr(b, "dtype", None), (0, 0))
            if exact and rtol and b.numel():
                atol += 10 * (b - truth).nan_to_num(0, 0, 0).abs().max().item()
            try:
                assert_same(a, b, rtol, atol)
            except AssertionError as error:
                return f"{name}: {error}"
    return None


def only_rounding_differs(call, ours, theirs):
    """A float32 sum that cancels keeps few digits in both libraries, and float64 shows how few.
    A pointwise op has no such excuse."""
    is_pointwise = type(call.op).__name__.endswith("UfuncInfo")
    if is_pointwise or getattr(call.args[0], "dtype", None) != torch.float32:
        return False
    return not mismatch(ours, theirs, exact=call.in_float64().run(torch))


def only_ties_differ(call, ours, theirs):
    """Whether the values are the same, and both libraries' indices lead to those."""
    if call.op.name not in ("sort", "argsort", "topk"):
        return False
    x, *rest = call.args
    names = ["k", "dim"] if call.op.name == "topk" else ["dim"]
    dim = (dict(zip(names, rest, strict=False)) | call.kwargs).get("dim", -1)
    (*values, indices), (*their_values, their_indices) = ours["value"], theirs["value"]
    indices = torch.tensor(indices.numpy())
    return (
        not mismatch(ours | dict(value=values), theirs | dict(value=their_values))
        and x.gather(dim, indices).equal(x.gather(dim, their_indices))
        and indices.sort(dim).values.diff(dim=dim).all()  # none is taken twice
    )


def only_elu_at_nan_differs(call):
    if call.op.name != "nn.functional.elu" or not call.args[0].isnan().any():
        return False
    x = call.args[0]
    rest = x.detach().masked_fill(x.isnan(), 0).requires_grad_(x.requires_grad)
    call = dataclasses.replace(call, args=[rest, *call.args[1:]])
    return not mismatch(call.run(tg), call.run(torch))


def phrase_for(error, table):
    return next((phrase for phrase in table if re.search(table[phrase], str(error))), None)


def judge(call):
    """The kind of outcome, and what is wrong if that kind is "differ"."""
    if not all(map(exists_here, tree_leaves((call.args, call.kwargs)))):
        return "not run: a kind of tensor that we lack", None
    if call.writes_to_overlapping_memory():
        return f"listed: {OVERLAP}", None
    ours, theirs = call.run(tg), call.run(torch)
    if isinstance(theirs, Exception):
        if isinstance(ours, (RuntimeError, ValueError, TypeError, IndexError)):
            return "both refuse", None
        if not isinstance(ours, Exception) and (phrase := phrase_for(theirs, ACCEPTED)):
            return f"listed: {phrase}", None
        return "differ", f"PyTorch raises {theirs!r}, we give {ours!r}"
    if isinstance(ours, Exception):
        if refuses_to_wrap(ours):
            return f"listed: {WRAPPED}", None
        if phrase := phrase_for(ours, UNSUPPORTED):
            return f"unsupported: {phrase}", None
        return "differ", f"we raise {ours!r}"
    if not (problem := mismatch(ours, theirs)):
        return "agree" if "gradients" in theirs else "agree, but PyTorch has no gradient", None
    if only_rounding_differs(call, ours, theirs):
        return "agree within PyTorch's own rounding error", None
    if only_ties_differ(call, ours, theirs):
        return f"listed: {TIES}", None
    if only_elu_at_nan_differs(call):
        return f"listed: {ELU_AT_NAN}", None
    return "differ", problem


OPS = [op for op in op_db if forms(op) and dtypes_of(op) and op.full_name != "norm.nuc"]


@pytest.mark.parametrize("op", OPS, ids=lambda op: op.full_name)
@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
def test_op(op, tally):
    paths, outcomes, agreed, problems = forms(op), Counter(), set(), []
    torch.manual_seed(0)
    for sample in list(samples(op)):  # all drawn first, since each call sets the seed
        kwargs = {k: v for k, v in sample.kwargs.items() if v is not torch.preserve_format}
        for path in paths:
            call = Call(op, path, [sample.input, *sample.args], kwargs)
            if call.fits_its_form():
                outcome, problem = judge(call)
                outcomes[outcome] += 1
                if outcome.startswith("agree"):
                    agreed.add(path)
                if problem:
                    problems.append(f"{call}: {problem}")
    tally.update(outcomes)
    assert not problems, "\n\n".join([f"{len(problems)} samples differ", *problems[:3]])
    assert agreed == set(paths), f"some form never gave a result to compare: {outcomes}"


@pytest.mark.parametrize("phrase", [*UNSUPPORTED, *ACCEPTED, WRAPPED, TIES, ELU_AT_NAN, OVERLAP])
def test_the_docs_list_each_difference(phrase):
    docs = pathlib.Path(__file__).parents[2] / "docs" / "pytorch.md"
    is_listed = phrase in " ".join(docs.read_text("utf-8").split())
    assert is_listed
