"""Random programs of views, writes and backward passes: the right gradient, or a clear error.

A program is a list of Python lines. To run 100,000 of them:

    pytest tests/tensors/test_mutation_programs.py -k pytorch -s --hypothesis-profile long
"""

import functools
import random
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import settings
from reference import import_torch

import tinygrad_edu as tg

# A program may turn one of its leaves into a result, and still read its .grad.
pytestmark = pytest.mark.filterwarnings("ignore:.*not a leaf")

# In a line, N is a new variable, A is an old one, B is one that broadcasts to A, and X is a leaf.
# P is part of A, and V is a value that fits there. `src` marks what a write reads.
VIEWS = """
    N = P
    N = P
    N = A.transpose(0, -1)
    N = A.reshape(-1)
    N = A.unsqueeze(0)
    N = A.squeeze()
    N = A.expand(2, *A.shape)
    N = A[None].unbind(-1)[-1]
    N = A.contiguous()
"""
COMPUTATIONS = """
    N = A.clone()
    N = A + B
    N = A * B
    N = A.sin()
    N = A.tanh()
    N = A.sum(0)
    N = lib.stack([A, A * B])
    N = lib.zeros(A.shape, dtype=A.dtype)
"""
WRITES = """
    A += src(B)
    A *= src(B)
    A.sub_(src(B), alpha=2)
    A.div_(B * B + 1)
    A.mul_(0.5)
    A.tanh_()
    A.relu_()
    A.clamp_(-0.4321, 0.6789)
    A.zero_()
    A.copy_(src(B))
    A.masked_fill_(A > 0.321, 0.7)
    A.unsqueeze_(0)
    A.squeeze_()
    A.reshape(-1)[::2] *= 1.5
    A[A > 0.123] = V.sum()
    P = src(V)
    P = src(V)
    P += src(V)
    P *= src(V)
    A[[0, -1, 0]] = src(A[[-1, 0, 0]] * B.sum())
"""
BACKWARDS = """
    loss(A, B).backward()
    loss(A, B).backward(retain_graph=True)
    X.grad = None; loss(A, B).backward(create_graph=True); N = gradient(X)
    N = lib.autograd.grad(loss(A, B) + X.sum(), X, create_graph=True)[0].contiguous().clone()
    A.retain_grad()
"""
# After one of these, backward is no longer meant to give the slope of the result.
CUTS = """
    N = A.detach()
    N = A.data
    N = A.detach().requires_grad_()
    A.detach_()
    A.data *= 0.5
    A.detach().add_(0); A.data = A.detach().cos()
    A.detach().add_(0.25)
    with lib.no_grad(): N = P
    with lib.no_grad(): N = A * B
    with lib.no_grad(): A -= src(B)
    with lib.no_grad(): P = 0.375
    A.register_hook(lambda g: None if g is None else g * 2)
"""
SMOOTH = re.findall(r"\S.*", 2 * VIEWS + 2 * COMPUTATIONS + WRITES + BACKWARDS)
CUTS = re.findall(r"\S.*", CUTS)
CLEAR_ERRORS = re.compile(
    "modified by an inplace|already used and freed|leaf tensor that requires grad|it is expanded"
    "|made under no_grad|has no history|given other memory|changed its shape|history was lost"
)
compiled = functools.lru_cache(50_000)(lambda line: compile(line, "<program>", "exec"))


class Run:
    """A program's variables, in one library."""

    def __init__(self, lib, leaves):
        self.lib = lib
        self.names = {f"t{i}": lib.tensor(x, requires_grad=True) for i, x in enumerate(leaves)}
        self.names |= dict(lib=lib, loss=self.loss, gradient=self.gradient, src=self.src)

    def __call__(self, line):
        if self.lib is not tg:  # PyTorch cannot see a write through .data, and then goes wrong
            line = line.replace(".data *= 0.5", ".detach().mul_(0.5)")
            line = re.sub(r"\.data$", ".detach()", line)
        exec(compiled(line), self.names)

    def src(self, x):
        """PyTorch leaves it undefined what a write does if it overlaps its source."""
        return x if self.lib is tg else x.clone()

    def loss(self, *tensors):
        """Every element has its own weight, so a gradient in the wrong place shows."""
        return sum((x + weights(self.lib, tuple(x.shape))).sin().sum() for x in tensors)

    def gradient(self, x):
        return x.new_zeros(x.shape) if x.grad is None else x.grad.contiguous().clone()


@functools.cache
def weights(lib, shape):
    return lib.tensor(np.random.default_rng(0).normal(size=shape))


def random_line(rng, template, tensors):
    def fitting(shape):
        fits = [name for name, x in tensors.items() if broadcasts(x.shape, shape)]
        return rng.choice(fits) if fits else f"{rng.choice(list(tensors))}.sum()"

    a = rng.choice([*tensors, *list(tensors)[2:] * 3])
    shape = tensors[a].shape
    parts = [":", "1:", ":-1", "::2"], ["0", "-1", "[-1]"]
    key = [rng.choice(parts[0] + parts[1] * (size > 0)) for size in shape[: rng.randint(1, 2)]]
    key = ", ".join(key or ["..."]).replace("[-1],", "-1,")
    if "A[[" in template and not (shape and shape[0]):
        template = "N = A.cos()"
    if "unbind" in template and 0 in shape:
        template = "N = A.cos()"
    words = dict(N=f"t{len(tensors)}", A=a, B=fitting(shape), X=rng.choice(["t0", "t1"]))
    words |= dict(P=f"{a}[{key}]", V=fitting(part_shape(shape, key)))
    return re.sub(r"\b[NABXPV]\b", lambda match: words[match[0]], template), a


@functools.cache
def broadcasts(small, large):
    pairs = zip(small[::-1], large[::-1], strict=False)
    return len(small) <= len(large) and all(a in (1, b) for a, b in pairs)


@functools.cache
def part_shape(shape, key):
    return eval(f"x[{key}]", {"x": tg.zeros(shape)}).shape


def differs_on_purpose(lines, x, twin):
    """Whether the last line, which worked on x, is one where PyTorch is no reference."""
    if "[[0, -1, 0]]" in lines[-1]:  # it gives a gradient to values that were overwritten
        return True
    if "reshape" in lines[-1] or "contiguous" in lines[-1]:  # the layout decides if they copy
        return x.is_contiguous() != twin.is_contiguous()
    program = "".join(lines)  # squeeze_ counts as a write there, so detach_ then cuts the views
    return "squeeze_" in program and "detach_" in program


def is_close(ours, expected):
    same_shape = np.shape(ours) == np.shape(expected)
    return same_shape and (abs(ours - expected) <= 1e-6 * (1 + abs(expected))).all()


def check_program(seed, torch, lines):
    """Make up a program while running it. Return the names of the references that it passed."""
    rng, source = random.Random(seed), np.random.default_rng(seed)
    shape = rng.choice([(3,), (2, 2), (2, 3), (2, 1, 2), (), (1, 2, 2, 2)])
    leaves = [source.uniform(-1, 1, size) for size in (shape, shape[rng.randint(0, 2) :])]
    ours, theirs = Run(tg, leaves), torch and Run(torch, leaves)
    templates, is_smooth = SMOOTH + CUTS * rng.choice([0, 2]), True

    def tensors():
        return {name: x for name, x in ours.names.items() if name[0] == "t"}

    def step(line):
        """False if we refuse the line. Then nothing may have changed, so the program goes on."""
        nonlocal theirs
        lines.append(line)
        try:
            ours(line)
        except RuntimeError as error:
            assert CLEAR_ERRORS.search(str(error))
            lines[-1] = f"# refused: {line}"
            return False
        try:
            if theirs:
                theirs(line)
        except RuntimeError:
            theirs = None
        return True

    step("t2 = t0 + t1")
    for template in rng.choices(templates, k=rng.randint(2, 9)):
        line, a = random_line(rng, template, tensors())
        is_view = any(run and run.names[a]._base is not None for run in (ours, theirs))
        if is_view and ("hook" in line or ".data = " in line):
            continue  # what these mean for a view that is later written to is not defined
        is_smooth &= template not in CUTS
        all(map(step, line.split("; ")))
        if theirs and differs_on_purpose(lines, ours.names[a], theirs.names[a]):
            theirs = None
    if not step(f"result = loss({', '.join(rng.sample(list(tensors()), 3))}) + t0.sum()"):
        return ["refused"]
    before = [ours.gradient(ours.names[name]).detach().numpy() for name in ("t0", "t1")]
    if not step("result.backward()"):
        return ["refused"]

    passed = []
    if theirs:
        passed.append("PyTorch")
        for name, x in tensors().items():
            twin = theirs.names[name]
            assert is_close(x.detach().numpy(), twin.detach().numpy()), name
            # In PyTorch, autograd.grad adds to a retained .grad, and squeeze_ leaves it behind.
            retained = twin.retains_grad and not re.search("autograd|squeeze_", "".join(lines))
            if twin._base is None and twin.requires_grad and (twin.is_leaf or retained):
                got, expected = ours.gradient(x).detach(), theirs.gradient(twin).detach()
                assert is_close(got.numpy(), expected.numpy()), f"{name}.grad"
    if is_smooth:
        passed.append("differences")
        direction = [source.uniform(-1, 1, x.shape) for x in leaves]
        after = [ours.gradient(ours.names[name]).detach().numpy() for name in ("t0", "t1")]
        slope = sum(((a - b) * d).sum() for a, b, d in zip(after, before, direction, strict=True))
        # A sharply curved program needs the smaller step.
        slopes = (central_difference(lines[:-1], leaves, direction, eps) for eps in (1e-6, 1e-8))
        assert any(is_close(slope, expected) for expected in slopes)
    return passed or ["no reference"]


def central_difference(lines, leaves, direction, eps):
    sides = []
    for nudge in (eps, -eps):
        run = Run(tg, [x + nudge * d for x, d in zip(leaves, direction, strict=True)])
        for line in lines:
            run(line)
        sides.append(run.names["result"].item())
    return (sides[0] - sides[1]) / (2 * eps)


def check_programs(seeds, torch=None):
    outcomes = Counter()
    for seed in seeds:
        lines = []
        try:
            outcomes.update(check_program(seed, torch, lines))
        except Exception as error:
            error.add_note("\n".join([f"Program {seed}:", *lines]))
            raise
    print(f"{len(seeds)} programs: {dict(outcomes)}")
    return {name: count / len(seeds) for name, count in outcomes.items()}


def test_programs_agree_with_finite_differences():
    shares = check_programs(range(10**6, 10**6 + 40 * settings().max_examples))
    assert shares["differences"] > 0.5
    assert shares["refused"] < 0.15


@pytest.mark.filterwarnings("ignore:Using backward.. with create_graph")
def test_programs_agree_with_pytorch_and_finite_differences():
    assert check_programs(range(50 * settings().max_examples), import_torch())["PyTorch"] > 0.6
