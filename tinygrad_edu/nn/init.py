"""Starting values for weights. Each function fills a tensor in place, and returns it."""

import math

import numpy as np

from ..tensors.factories import from_numpy, randn
from ..tensors.generator import Generator
from ..tensors.tensor import Tensor

_GAINS = {"sigmoid": 1, "tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4, "linear": 1}
_GAINS |= {f"conv{kind}{n}d": 1 for kind in ("", "_transpose") for n in (1, 2, 3)}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor on the weights' spread that makes up for what an activation shrinks."""
    if nonlinearity == "leaky_relu":
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        raise ValueError(f"no gain is known for {nonlinearity!r}")
    return _GAINS[nonlinearity]


def constant_(tensor: Tensor, val: float) -> Tensor:
    """Fill with one value."""
    tensor.data.fill_(val)
    return tensor


def zeros_(tensor: Tensor) -> Tensor:
    """Fill with 0."""
    return constant_(tensor, 0)


def ones_(tensor: Tensor) -> Tensor:
    """Fill with 1."""
    return constant_(tensor, 1)


def uniform_(
    tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Fill from U(a, b)."""
    tensor.data.uniform_(a, b, generator=generator)
    return tensor


def normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Fill from N(mean, std²)."""
    tensor.data.normal_(mean, std, generator=generator)
    return tensor


def _fans(weight: Tensor) -> dict[str, int]:
    """How many inputs feed each output, and how many outputs each input feeds."""
    if weight.ndim < 2:
        raise ValueError(f"this scheme is for weights of 2 or more dimensions, not {weight.shape}")
    outputs, inputs, *kernel = weight.shape
    return {"fan_in": inputs * math.prod(kernel), "fan_out": outputs * math.prod(kernel)}


def _xavier_std(weight: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / (sum(_fans(weight).values()) or 1))


def _kaiming_std(weight: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    if mode not in ("fan_in", "fan_out"):
        raise ValueError(f'mode must be "fan_in" or "fan_out", not {mode!r}')
    return calculate_gain(nonlinearity, a) / math.sqrt(_fans(weight)[mode] or 1)


def _uniform_with_std(tensor: Tensor, std: float, generator: Generator | None) -> Tensor:
    return uniform_(tensor, -math.sqrt(3) * std, math.sqrt(3) * std, generator)


def xavier_uniform_(
    tensor: Tensor, gain: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Uniform, with std = gain · √(2 / (fan_in + fan_out))."""
    return _uniform_with_std(tensor, _xavier_std(tensor, gain), generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Normal, with std = gain · √(2 / (fan_in + fan_out))."""
    return normal_(tensor, 0, _xavier_std(tensor, gain), generator)


def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Uniform, with std = gain / √fan. `a` is a leaky ReLU's slope."""
    return _uniform_with_std(tensor, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Normal, with std = gain / √fan. `a` is a leaky ReLU's slope."""
    return normal_(tensor, 0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """A random matrix with orthonormal rows, or columns if those are fewer, times `gain`."""
    columns = _fans(tensor)["fan_in"]
    noise = randn(len(tensor), columns, dtype=tensor.dtype, generator=generator).numpy()
    wide = len(tensor) < columns
    q, r = np.linalg.qr(noise.T if wide else noise)
    q = q * np.sign(np.diag(r))  # makes the factors unique, and so q uniformly distributed
    tensor.data.copy_(gain * from_numpy(q.T if wide else q).reshape(tensor.shape))
    return tensor


def reset_layer(weight: Tensor, bias: Tensor | None) -> None:
    """How linear and convolution layers start: everything from U(-1/√fan_in, 1/√fan_in)."""
    fan_in = _fans(weight)["fan_in"]
    bound = 1 / math.sqrt(fan_in) if fan_in else 0
    uniform_(weight, -bound, bound)
    if bias is not None:
        uniform_(bias, -bound, bound)
