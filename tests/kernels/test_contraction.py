import tracemalloc

import numpy as np
import pytest
from kernels.guarded import guarded, random_layout
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from tinygrad_edu.kernels import contract, matrices, switch
from tinygrad_edu.kernels.threads import set_num_threads

SEEDS = range(6)
FLOATS = [np.float32, np.float64]
FORWARD, WEIGHTS, INPUT = "ngchwij,gocij->ngohw", "ngchwij,ngohw->gocij", "ngohw,gocij->ngchwij"


@pytest.fixture(params=["whole", "in small pieces"])
def _pieces(request, monkeypatch, route):
    """Makes small arrays meet the code for large ones, and picks kernels and cuts at random."""
    if request.param != "whole":
        monkeypatch.setattr(matrices, "BLOCK_BYTES", 2048)
        monkeypatch.setattr(matrices, "WORTH_A_THREAD", 100)
        monkeypatch.setattr(matrices, "_plan", matrices._Plan)  # which leaves the cache as it was
    if request.param != "whole" and route == "always":
        from tinygrad_edu.kernels.compiler import direct, packed, products

        rng = np.random.default_rng(0)
        monkeypatch.setattr(products, "_plan", products._plan.__wrapped__)
        monkeypatch.setattr(products, "_longest_task", lambda *_: rng.uniform(1e5, 2e5))
        monkeypatch.setattr(products, "_tolerated_waste", lambda *_: rng.choice([0, *[np.inf] * 4]))
        monkeypatch.setattr(products, "SUMMING", 0)
        monkeypatch.setattr(packed, "HEIGHT", 20)
        monkeypatch.setattr(packed, "DEPTH", 18)
        monkeypatch.setattr(direct, "DEPTH", 5)


def exact(spec, a, b):
    """The product in float64, the sum of the sizes of its terms, and their number."""
    a, b = a.astype(np.float64), b.astype(np.float64)
    pairs = (a, b), (abs(a), abs(b)), (np.ones(a.shape), np.ones(b.shape))
    return [np.einsum(spec, *pair) for pair in pairs]


def assert_close(actual, expected, scale, terms):
    """Each addition rounds by eps · scale at most, and the errors add up like a random walk."""
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(np.where(finite, 0, actual), np.where(finite, 0, expected))
    with np.errstate(invalid="ignore"):
        is_close = (
            abs(actual - expected) <= (1 + np.sqrt(terms)) * np.finfo(actual.dtype).eps * scale
        )
    assert np.all(is_close | ~finite)


def check(spec, a, b):
    with np.errstate(invalid="ignore"):
        result = contract(spec, a, b)
    expected, *bounds = exact(spec, a, b)
    assert (result.shape, result.dtype) == (expected.shape, a.dtype) and result.flags.c_contiguous
    assert_close(result, expected, *bounds)


def check_adding(spec, a, b, memory, view):
    """`view` makes add_to from a row-major array like `memory`."""
    places = view(np.arange(memory.size).reshape(memory.shape))
    totals = np.array([memory.ravel(), abs(memory).ravel(), np.ones(memory.size)], np.float64)
    with np.errstate(invalid="ignore"):
        for total, share in zip(totals, exact(spec, a, b), strict=True):
            np.add.at(total, places.ravel(), share.ravel())
        target = view(memory)
        assert contract(spec, a, b, target) is target
    assert_close(memory.ravel(), *totals)


def _varies(x, axis):
    return x.shape[axis] > 1 and x.strides[axis] != 0


def random_product(rng, dtype):
    places = ["abo", "ao", "bo", "ab", "a", "b", "aab", "aao"]
    chances = [0.14, 0.25, 0.25, 0.28, 0.03, 0.03, 0.01, 0.01]
    letters = {c: rng.choice(places, p=chances) for c in "ijklmn"[: rng.integers(0, 7)]}
    sizes, room = {}, 60_000
    for letter in letters:
        longest = min(room, 9 if "aa" in letters[letter] else rng.choice([3, 9, 40, 150, 1500]))
        sizes[letter] = int(rng.integers(1, longest + 1)) if rng.random() > 0.01 else 0
        room = max(1, room // max(1, sizes[letter] ** letters[letter].count("aa") * sizes[letter]))
    words = [[c for c in letters for place in letters[c] if place == x] for x in "abo"]
    in_a, in_b, in_out = ("".join(rng.permutation(word)) for word in words)
    operands, holed = [], []
    for word in (in_a, in_b):
        shape = [1 if rng.random() < 0.04 and word.count(c) == 1 else sizes[c] for c in word]
        x = random_layout(rng, shape, dtype, writable=(has_holes := rng.random() < 0.2))
        if has_holes and x.size and x.dtype.kind == "f":
            holed.append(x)
        operands.append(x)
    # einsum may take a factor out of a sum, and inf · (2 - 1) is not 2 · inf - inf.
    has_factor = any(
        c not in in_out and sizes[c] > 1 and not (c in word and _varies(x, word.index(c)))
        for c in letters
        for word, x in zip((in_a, in_b), operands, strict=True)
    )
    for x in holed:
        for value in rng.choice([np.nan, 0] if has_factor else [np.nan, np.inf, -np.inf, 0], 2):
            x[tuple(rng.integers(x.shape))] = value
    return f"{in_a},{in_b}->{in_out}", *operands


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dtype", FLOATS)
def test_any_product_equals_einsum(route, _pieces, dtype, seed):
    rng = np.random.default_rng(seed)
    for _ in range(60):
        check(*random_product(rng, dtype))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dtype", FLOATS)
def test_any_product_is_added_to_any_view(route, _pieces, dtype, seed):
    rng = np.random.default_rng(100 + seed)
    for _ in range(30):
        spec, a, b = random_product(rng, dtype)
        shape = np.einsum(spec, a, b).shape
        steps = [s // a.itemsize for s in random_layout(rng, shape, dtype).strides]
        reaches = [max(n - 1, 0) * step for n, step in zip(shape, steps, strict=True)]
        first = -sum(reach for reach in reaches if reach < 0)
        memory = rng.standard_normal(sum(map(abs, reaches)) + 1).astype(dtype)

        def view(x, first=first, shape=shape, steps=steps):
            return as_strided(x[first:], shape, [step * x.itemsize for step in steps])

        check_adding(spec, a, b, guarded(memory, at_end=rng.random() < 0.5), view)


def windows(image, kernel, stride=1, dilation=1):
    spans = [(k - 1) * dilation + 1 for k in kernel]
    view = sliding_window_view(image, spans, (3, 4), writeable=True)
    return view[..., ::stride, ::stride, ::dilation, ::dilation]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dtype", FLOATS)
def test_the_three_products_of_a_convolution(route, _pieces, dtype, seed):
    rng = np.random.default_rng(seed)
    for _ in range(8):
        n, g = rng.integers(1, 4, 2)
        c, o = rng.choice([1, 3, 8, 17], 2) if rng.random() < 0.7 else (1, 1)
        kernel, stride, dilation = rng.integers(1, 5, 2), *rng.choice([1, 1, 2, 3], 2)
        height, width = (kernel - 1) * dilation + 1 + rng.integers(0, [9, 40])

        def view(image, settings=(kernel, stride, dilation)):
            return windows(image, *settings)

        def draw(*shape):
            return guarded(rng.standard_normal(shape).astype(dtype), at_end=rng.random() < 0.5)

        image, weights = draw(n, g, c, height, width), draw(g, o, c, *kernel)
        if rng.random() < 0.3:  # it must not leave its windows
            image[0, 0, 0, 0, -1], weights[-1, 0, 0, 0, 0] = np.nan, np.inf
        gradient = draw(n, g, o, *view(image).shape[3:5])
        check(FORWARD, view(image), weights)
        check(WEIGHTS, view(image), gradient)
        check_adding(INPUT, gradient, weights, image, view)


@pytest.mark.parametrize("spec", ["ni,oi->no", "ni,io->no", "in,io->no", "bin,boi->bno"])
@pytest.mark.parametrize(
    "sizes", [(1, 1, 1), (1, 1, 7), (1, 900, 701), (3, 515, 300), (613, 70, 1100), (1, 1, 70_001)]
)
def test_matrices_of_odd_sizes(route, spec, sizes):
    rng, size = np.random.default_rng(0), dict(zip("noi", sizes, strict=True), b=2)
    words = spec.split("->")[0].split(",")
    check(spec, *(guarded(rng.standard_normal([size[c] for c in w], np.float32)) for w in words))


@pytest.mark.parametrize("spec", ["ni,oi->no", "in,io->no"])
@pytest.mark.parametrize(
    "sizes", [(1, 1, 1), (1, 5, 1), (5, 1, 1), (4, 5, 1), (1, 5, 4), (5, 1, 4)]
)
def test_zero_times_nan_is_nan(route, spec, sizes):
    size = dict(zip("noi", sizes, strict=True))
    a, b = (np.zeros([size[c] for c in word]) for word in spec[:5].split(","))
    assert np.isnan(contract(spec, a, b + np.nan)).all()
    assert np.isnan(contract(spec, a + np.nan, b)).all()


@pytest.mark.parametrize("spec", ["i,i->", "ij,ik->jk"])
def test_a_long_sum_keeps_its_digits(route, spec):
    x = np.random.default_rng(0).random((10**6, 3) if "j" in spec else 10**7, np.float32)
    np.testing.assert_allclose(contract(spec, x, x), exact(spec, x, x)[0], rtol=2e-5)


@pytest.mark.parametrize("dtype", [np.int64, np.int8, np.uint8, bool])
def test_integers_and_bools_are_exact(route, _pieces, dtype):
    rng = np.random.default_rng(0)
    for _ in range(40):
        spec, a, b = random_product(rng, dtype)
        np.testing.assert_array_equal(contract(spec, a, b), np.einsum(spec, a, b), strict=True)


def test_other_kinds_of_operand(route):
    class StandIn:
        def __array_function__(self, function, types, args, kwargs):
            return function, args[0]

    x = np.arange(90_000.0).reshape(300, 300)
    assert contract("ij,j->i", x, StandIn()) == (np.einsum, "ij,j->i")
    assert contract(",->", np.float32(2), np.float32(3)) == 6
    for other in (x.astype(np.float32), x.astype(">f8"), x.view(np.memmap)):
        np.testing.assert_array_equal(contract("ij,jk->ik", other, x), x @ x)
    swapped = x.astype(">f8")
    np.testing.assert_array_equal(contract("ij,jk->ik", swapped, swapped), x @ x)


def test_the_target_may_be_an_operand(route, _pieces):
    x = np.random.default_rng(0).integers(9, size=(200, 200)).astype(np.float32)
    expected = x + x @ x
    np.testing.assert_array_equal(contract("ij,jk->ik", x, x, add_to=x), expected)


@pytest.mark.parametrize(
    ("spec", "add_to", "message"),
    [
        ("ij,jk->ik", None, "give j different sizes"),
        ("ij,k->ik", None, "a letter for each axis"),
        ("ij,kj->iz", None, "must be an operand's"),
        ("ij,kj->ii", None, "come once"),
        ("ij,kj->ik", np.zeros((2, 3)), r"of shape \(2, 2\)"),
        ("ij,kj->ik", np.zeros((2, 2), np.float32), "It is float32"),
        ("ij,kj->ik", np.broadcast_to(0.0, (2, 2)), "not writable"),
    ],
)
def test_what_does_not_fit_is_refused(route, spec, add_to, message):
    with pytest.raises(ValueError, match=message):
        contract(spec, np.ones((2, 3)), np.ones((2, 3)), add_to)


def convolve_and_back(image, weights):
    patches = windows(image, weights.shape[3:])
    result, share = contract(FORWARD, patches, weights), np.zeros_like(image)
    contract(INPUT, result, weights, add_to=windows(share, weights.shape[3:]))
    return result, contract(WEIGHTS, patches, result), share


def test_the_bits_do_not_depend_on_the_threads(route, keep_num_threads):
    def results(threads):
        set_num_threads(threads)
        rng = np.random.default_rng(0)
        for n, g, c, o in [(9, 1, 20, 24), (1, 1, 40, 40), (6, 30, 1, 1)]:
            shapes = (n, g, c, 30, 30), (g, o, c, 3, 3)
            yield from convolve_and_back(*(rng.random(shape, np.float32) for shape in shapes))
        for n, o, i in [*rng.integers(1, 700, (12, 3)), (1, 1, 10**6), (1, 999, 999)]:
            yield contract("ni,oi->no", rng.random((n, i)), rng.random((o, i)))

    alone = list(results(1))
    for threads in (2, 5):
        assert all(map(np.array_equal, alone, results(threads)))


@pytest.mark.parametrize("shapes", [[(8, 256, 512), (8, 8, 5, 5)], [(2, 1, 10**5), (2, 2, 1, 129)]])
def test_windows_are_never_copied_whole(route, keep_num_threads, shapes):
    set_num_threads(2)
    image, weights = np.ones((1, 1, *shapes[0]), np.float32), np.ones((1, *shapes[1]), np.float32)
    convolve_and_back(image[..., :200], weights)  # compiles
    tracemalloc.start()
    convolve_and_back(image, weights)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < windows(image, weights.shape[3:]).nbytes / 4


def test_small_products_on_the_default_route(monkeypatch):
    monkeypatch.setattr(switch, "mode", "on")
    x = np.arange(24.0).reshape(2, 3, 4).transpose(1, 0, 2)
    check("bij,bkj->bik", x, x)
    check("bij,bkj->kib", x, x)
