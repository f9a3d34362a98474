"""From one batch's measurements to what is wrong. Each check is a function that yields findings."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from .examination import Examination, Signal
from .text import prints_anywhere

NEARLY_ALL = 0.98  # a layer with this share of its outputs stuck passes on no gradient
MANY = 0.4
FLAT = 0.04  # a sigmoid or tanh is saturated where its slope is below this share of its steepest
SMALL, LARGE = 0.01, 10  # data whose size is not between these is unscaled
FITTED = 0.01  # a loss so low that saturation is a sign of confidence
RANGES = {"sigmoid": (0, 1), "tanh": (-1, 1), "relu": (0, math.inf)}
SPREAD_WEIGHTS = (
    "Start the weights small and around 0, as nn.Linear or nn.init.xavier_normal_ does."
)


@prints_anywhere
class Finding(NamedTuple):
    kind: str  # such as "saturation"
    is_fatal: bool  # True for "will not learn", False for "could learn faster"
    problem: str
    fix: str


def size(array: Array) -> float:
    """The root mean square."""
    return math.sqrt(np.square(array, dtype=np.float64).mean()) if array.size else 0.0


def find(seen: Examination) -> list[Finding]:
    """Causes before their effects. Gradients of the wrong size are reported only if nothing else
    explains them, and a NaN makes every other measurement meaningless."""
    if findings := list(_not_finite(seen)):
        return findings
    of_data = (_unscaled_inputs, _unreachable_targets, _unscaled_targets)
    of_layers = (_identical_neurons, _saturation, _dead_relus, _no_activation)
    for check in (_unconnected, *of_data, *of_layers):
        findings += check(seen)
    if not any(finding.is_fatal for finding in findings):
        findings += _gradient_sizes(seen)
    return sorted(findings, key=lambda finding: not finding.is_fatal)


def _not_finite(seen: Examination) -> Iterator[Finding]:
    given = [("inputs", a) for a in seen.inputs[:1]]  # a later one may be a mask with -inf
    given += [("targets", a) for a in seen.targets]
    broken = [name for name, a in [*given, *seen.weights.items()] if not np.isfinite(a).all()]
    gradients = [n for n, g in seen.gradients.items() if g is not None and not np.isfinite(g).all()]
    locate = "Run the step inside `with autograd.detect_anomaly():` to find the line."
    if math.isfinite(seen.loss) and not gradients:
        return
    if broken and broken[0] in ("inputs", "targets"):
        fix = "Drop or fill the missing values, and look for a division by 0 in their scaling."
        yield Finding("NaN", True, f"The {broken[0]} hold NaN or inf.", fix)
    elif broken:
        fix = "Training has diverged. Start again with a lower learning rate."
        yield Finding("NaN", True, f"{broken[0]} holds NaN or inf.", fix)
    elif not math.isfinite(seen.loss):
        source = f" It began at {seen.first_not_finite}." if seen.first_not_finite else ""
        fix = "Look for the log or root of a value at or below 0, a division by 0, or an overflow."
        yield Finding("NaN", True, f"The loss is {seen.loss}.{source}", f"{fix} {locate}")
    else:
        yield Finding("NaN", True, f"The gradient of {gradients[-1]} holds NaN or inf.", locate)


def _unconnected(seen: Examination) -> Iterator[Finding]:
    if not seen.gradients:
        fix = "Unfreeze with model.requires_grad_(), and keep any list of layers in a ModuleList."
        yield Finding("no gradient", True, "The model has no parameter that requires grad.", fix)
    elif names := [name for name, g in seen.gradients.items() if g is None]:
        listed = ", ".join(names[:4])
        if len(names) > 4:
            listed += f" and {len(names) - 4} more"
        fix = (
            "Check that forward uses them, and that no detach(), .data, .item(), no_grad or "
            "argmax lies between them and the loss. If they are meant to stay, freeze them."
        )
        are_spare = seen.unused.issuperset(names) and len(names) < len(seen.gradients)
        yield Finding("no gradient", not are_spare, f"No gradient reaches {listed}.", fix)


def _flatness(signal: Signal) -> float:
    """The share of values where the slope is flat. tanh's slope is 1 - y², and a sigmoid is a
    tanh that has been scaled to lie between 0 and 1."""
    y = signal.values if signal.op == "tanh" else 2 * signal.values - 1
    return float((1 - y * y < FLAT).mean())


def _most_saturated(seen: Examination) -> tuple[float, Signal | None]:
    """The first layer that is stuck, or else the worst. Sure and right outputs are fine."""
    if 0 <= seen.loss < FITTED:
        return 0.0, None
    squashed = [s for s in seen.activations if s.op != "relu" and not _is_harmless_output(s, seen)]
    rated = [(_flatness(signal), signal) for signal in squashed]
    return max(rated, key=lambda pair: min(pair[0], NEARLY_ALL), default=(0.0, None))


def _is_output(signal: Signal, seen: Examination) -> bool:
    return any(np.array_equal(signal.values.ravel(), out.ravel()) for out in seen.outputs)


def _is_harmless_output(signal: Signal, seen: Examination) -> bool:
    if not _is_output(signal, seen):
        return False
    targets = [t.ravel() for t in seen.targets if t.size == signal.values.size]
    return not targets or size(signal.values.ravel() - targets[0]) < 0.4


def _largest(data: list[Array]) -> tuple[float, Array | None]:
    """Integers name tokens or classes, so only floats have a size."""
    sizes = [(size(x), x) for x in data if x.dtype.kind == "f"]
    return max(sizes, key=lambda pair: pair[0], default=(0.0, None))


def _unscaled_inputs(seen: Examination) -> Iterator[Finding]:
    typical, x = _largest(seen.inputs)
    if x is not None and (typical > LARGE or 0 < typical < SMALL):
        share, signal = _most_saturated(seen) if typical > LARGE else (0, None)
        problem = f"The inputs are not scaled: they run from {x.min():.4g} to {x.max():.4g}."
        if signal and share >= MANY:
            problem += f" They saturate {share:.0%} of the outputs of {signal.name}."
        fix = "Bring them near 1: divide pixels by 255 once, or use (x - x.mean(0)) / x.std(0)."
        yield Finding("unscaled inputs", share >= NEARLY_ALL, problem, fix)


def _unreachable_targets(seen: Examination) -> Iterator[Finding]:
    _, y = _largest(seen.targets)
    if y is None or not seen.activations:
        return
    last = seen.activations[-1]
    if y.size != last.values.size or not _is_output(last, seen):
        return
    low, high = RANGES[str(last.op)]
    share = float(((y < low - 0.01) | (y > high + 0.01)).mean())
    if share > 0.1:
        problem = (
            f"{share:.0%} of the targets are out of reach: the model ends in a {last.op}, "
            f"which gives only values from {low} to {high}."
        )
        fix = f"Remove that last {last.op}, or scale the targets into its range."
        yield Finding("unreachable targets", share > 0.75, problem, fix)


def _unscaled_targets(seen: Examination) -> Iterator[Finding]:
    typical, y = _largest(seen.targets)
    if y is not None and typical > LARGE:
        problem = (
            f"The targets are not scaled: they run from {y.min():.4g} to {y.max():.4g}. The "
            "gradients are large in proportion, so plain SGD may overshoot, and Adam is slow."
        )
        fix = "Train on (y - y.mean(0)) / y.std(0), and undo that on the predictions."
        yield Finding("unscaled targets", False, problem, fix)


def _no_activation(seen: Examination) -> Iterator[Finding]:
    is_chain = seen.ops.count("linear") > 1 and len(seen.outputs) == 1
    if is_chain and set(seen.ops) <= {"linear", "reshape"}:
        problem = "No activation lies between the Linear layers, so together they act as one."
        yield Finding("no activation", False, problem, "Put nn.ReLU() or nn.Tanh() between them.")


def _saturation(seen: Examination) -> Iterator[Finding]:
    share, signal = _most_saturated(seen)
    input_size, _ = _largest(seen.inputs)
    if signal is None or share < MANY or input_size > LARGE:
        return
    problem = (
        f"{share:.0%} of the outputs of {signal.name} are saturated: they lie where the "
        f"{signal.op} is flat, so almost no gradient gets through them."
    )
    one_sided = [
        n for n, w in seen.weights.items() if w.ndim > 1 and w.size > 16 and (w > 0).mean() > 0.99
    ]
    if one_sided:
        problem += f" The weights in {one_sided[0]} are all positive, so each sum is large."
    yield Finding("saturation", share >= NEARLY_ALL, problem, SPREAD_WEIGHTS)


def _identical_neurons(seen: Examination) -> Iterator[Finding]:
    """Equal weights alone do no harm, as long as the gradients differ."""
    for name, g in seen.gradients.items():
        w = seen.weights[name]
        if g is None or w.ndim < 2 or len(w) < 2 or not w.size or not (w == w[0]).all():
            continue
        noise = 1e-6 * max(size(each) for each in seen.gradients.values() if each is not None)
        same_gradient = np.abs(g - g[0]).max() <= 1e-4 * np.abs(g).max() + noise
        is_last_layer = name == list(_matrix_gradients(seen))[-1]
        if same_gradient and not is_last_layer:
            problem = (
                f"The {len(w)} neurons of {name} are identical: they have the same weights and get "
                "the same gradient, so they stay alike and act as one."
            )
            fix = "Start from random weights, as nn.Linear does, and not from a constant such as 0."
            yield Finding("identical neurons", True, problem, fix)
            return


def _dead_relus(seen: Examination) -> Iterator[Finding]:
    worst, name = 0.0, ""
    for signal in seen.activations:
        if signal.op == "relu":
            alive = np.atleast_2d(signal.values != 0)
            by_unit = np.moveaxis(alive, 1 if alive.ndim == 4 else -1, 0)  # images: by channel
            share = 1 - float(by_unit.reshape(len(by_unit), -1).any(1).mean())
            has_enough_samples = by_unit[0].size >= 16 or (share == 1 and alive.size >= 16)
            if has_enough_samples and share > worst:
                worst, name = share, signal.name
    if worst > 0.6:
        problem = f"{worst:.0%} of the ReLUs in {name} are dead: they give 0 for the whole batch."
        fix = "Start the biases at 0 and lower the learning rate, or use LeakyReLU."
        yield Finding("dead ReLUs", worst >= NEARLY_ALL, problem, fix)


def _matrix_gradients(seen: Examination) -> dict[str, Array]:
    return {name: g for name, g in seen.gradients.items() if g is not None and g.ndim > 1}


def _gradient_sizes(seen: Examination) -> Iterator[Finding]:
    sizes = {name: size(g) for name, g in _matrix_gradients(seen).items()}
    if not sizes:
        return
    first, largest = next(iter(sizes)), max(sizes, key=sizes.__getitem__)
    loudest = max([size(signal.values) for signal in seen.layers], default=0)
    # Large data gives large gradients in any model. Only growth beyond that is an explosion.
    input_size, _ = _largest(seen.inputs)
    target_size, _ = _largest(seen.targets)
    data_size = max(input_size, 1, target_size)
    growth = sizes[largest] / (max(input_size, 1) * data_size)
    if growth > 1e4 or (growth > 10 and loudest > 1e3 * data_size):
        problem = f"The gradients explode: that of {largest} has a size of {sizes[largest]:.1e}."
        fix = f"{SPREAD_WEIGHTS} In a recurrent network, use nn.utils.clip_grad_norm_."
        yield Finding("exploding gradients", True, problem, fix)
    elif not all(seen.weights[name].any() for name in sizes) or seen.loss == 0:
        return  # a layer that starts at 0 blocks the gradient too, but only until the first step
    elif not sizes[first]:
        fix = "Look for a flat step before the loss: round, sign, clamp or a softmax of one number."
        yield Finding("no gradient", True, f"The gradient of {first} is exactly 0.", fix)
    elif sizes[first] < 1e-4 * sizes[largest]:
        problem = (
            f"The gradients vanish on the way back: from a size of {sizes[largest]:.1e} at "
            f"{largest} to {sizes[first]:.1e} at {first}."
        )
        fix = (
            "Use fewer layers, ReLU with nn.init.kaiming_normal_, norm layers or skip connections."
        )
        yield Finding("vanishing gradients", sizes[first] < 1e-6 * sizes[largest], problem, fix)
