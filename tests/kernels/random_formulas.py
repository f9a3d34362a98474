"""Random formulas on random arrays, and the check that `fused` gives what they mean."""

import numpy as np
from kernels.guarded import guarded, random_layout

from tinygrad_edu.kernels import erf, fused

# None of these magnifies a rounding error much. Tests are of the arguments, which are exact.
STEPS = [
    "{a} + {b}", "{a} - {b}", "{a} * {b}", "-{a}", "abs({a})", "{a} / (1 + {b} ** 2)",
    "np.tanh({a})", "erf({a})", "np.exp(-abs({a}))", "np.expm1(-abs({a}))", "np.log1p(abs({a}))",
    "np.log(1 + {a} * {a})", "np.sqrt(1 + abs({a}))", "(2 + abs({a})) ** -1", "np.tanh({a}) ** 3",
    "(1 + abs({a})) ** -0.5", "(1 + abs({a})) ** rate", "np.maximum({a}, {b})",
    "np.minimum({a}, {b})", "np.maximum({a}, 0)", "np.minimum(rate, {a})", "{a} * (1 - rate)",
    "{a} / count + rate ** count", "{a} * np.float32(0.5)", "{a} + np.sqrt(count)", "{a} * {test}",
    "np.where({test}, {a}, {b})", "np.where({test}, {a}, 0)", "np.where({test}, rate, {a})",
    "np.exp(np.tanh({a}))", "{a} + np.sign(x)", "np.copysign({a}, y)", "{a} + np.floor(y)",
    "{a}.astype(np.float32)",
]  # fmt: skip
TESTS = [
    "mask", "~mask", "(x > 0)", "(x <= y)", "(y != z)", "(x == np.maximum(x, y))", "np.isnan(x)",
    "(np.isinf(y) | mask)", "((z >= 0.5) & (x < 1))", "(np.isfinite(z) ^ mask)",
]  # fmt: skip
FOLDS = ["sum", "mean", "max", "min"]
SIZES = [1, 2, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 33, 64, 100, 257, 1031]


def random_source(rng, has_folds):
    """x has the full shape, and so has every named step, except the folds."""
    lines, full, flat = [], ["x"], []
    for i in range(rng.integers(1, 7)):
        a, b = rng.choice(full[-2:]), rng.choice([*full, *flat, *flat, "y", "z"])
        if has_folds and rng.random() < 0.4:
            lines.append(f"s{i} = {a}.{rng.choice(FOLDS)}(axes, keepdims=True)")
            flat.append(f"s{i}")
            if rng.random() < 0.3:
                lines.append(f"s{i} = np.tanh(s{i} * rate)")
        else:
            lines.append(f"t{i} = " + rng.choice(STEPS).format(a=a, b=b, test=rng.choice(TESTS)))
            full.append(f"t{i}")
        if rng.random() < 0.15:
            lines.append(f"out{rng.choice(['[...] =', ' +=', ' *='])} {rng.choice(full + flat)}")
            if rng.random() < 0.5:
                lines.append(f"u{i} = out + x")
                full.append(f"u{i}")
        if flat and rng.random() < 0.15:
            lines.append(f"total += rate * ({flat[-1]} - total)")
    names = [*full[1:], *flat, "x > y"]
    results = {names[-2], *rng.choice(names, rng.integers(0, 3))}
    lines.append("return " + ", ".join(sorted(results)) + ",")
    return "def formula(x, y, z, mask, out, total, rate, count, axes):\n    " + "\n    ".join(lines)


def random_arguments(rng, most_elements):
    while np.prod(shape := rng.choice(SIZES, rng.integers(1, 6)).tolist()) > most_elements:
        pass
    if rng.random() < 0.03:
        shape[rng.integers(len(shape))] = 0
    axes = tuple(a - len(shape) * rng.integers(2).item() for a in range(len(shape)))
    axes = tuple(a for a in axes if rng.random() < 0.5 and shape[a])
    flat = list(shape)
    for axis in axes:
        flat[axis] = 1
    usual, has_oddities = rng.choice(["f", "f", "d"]), rng.random() < 0.3

    def numbers(shape, writable=False):
        x = random_layout(rng, shape, usual if rng.random() < 0.9 else "f", writable)
        if has_oddities and x.size:
            x.flags.writeable = True
            for oddity in (np.nan, np.inf, -np.inf, 0.0):
                x[tuple(rng.integers(x.shape))] = oddity
            x.flags.writeable = writable
        return x

    def smaller():
        sizes = [size if rng.random() < 0.7 else 1 for size in shape]
        return sizes[rng.integers(len(shape) + 1) :] if rng.random() < 0.3 else sizes

    arrays = numbers(shape), numbers(smaller()), numbers(smaller())
    targets = numbers(shape, True), numbers(flat, True)
    rest = rng.random(), int(rng.integers(1, 5)), axes
    return (*arrays, random_layout(rng, smaller(), bool), *targets, *rest)


def random_case(seed, most_elements=20_000):
    rng = np.random.default_rng(seed)
    source = random_source(rng, has_folds=rng.random() < 0.6)
    names = {"np": np, "erf": erf}
    exec(source, names)
    return source, names["formula"], random_arguments(rng, most_elements)


def outcome(formula, args, change=guarded):
    """The results and the arguments that may be written, from a call on copies of those."""
    targets = [change(x) for x in args[4:6]]
    with np.errstate(all="ignore"):
        return [*formula(*args[:4], *targets, *args[6:]), *targets]


def layout(x):
    return x.dtype, x.shape, [step for step, n in zip(x.strides, x.shape, strict=True) if n > 1]


def check(seed, most_elements=20_000):
    """Errors may be a few times those of NumPy itself in the same dtype."""
    source, formula, args = random_case(seed, most_elements)
    wide = [x.astype(float) for x in args[:3]]
    exact = outcome(formula, (*wide, *args[3:]), lambda x: x.astype(float))
    plain, got = outcome(formula, args), outcome(fused(formula), args)
    is_double = "float32" not in source and all(x.dtype.char in "d?" for x in args[:6])
    note = f"seed {seed}: {[layout(x) for x in args[:6]]}, axes {args[-1]}\n{source}"
    for ours, numpys, truth in zip(got, plain, exact, strict=True):
        assert layout(ours) == layout(numpys), note
        with np.errstate(invalid="ignore"):
            errors = np.abs(numpys - truth.astype(float))
        rounding = 1e-11 if is_double else 2e-5
        slack = rounding + 8 * errors.max(initial=0, where=np.isfinite(errors))
        np.testing.assert_allclose(ours, truth, rtol=rounding, atol=slack, err_msg=note)
