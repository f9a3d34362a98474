"""The instructions for each pointwise step of a formula. A bool is a vector of single bits."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..fusion.program import FOLDS, Step
from . import cpu, elementary
from .elementary import absolute
from .ir import Type, Value, as_value, convert, intrinsic, let, select

SCALARS: dict[Any, str] = {np.dtype("f"): "float", np.dtype("d"): "double", np.dtype("?"): "i1"}


def cast(x: Value, scalar: str) -> Value:
    if scalar == x.type.scalar:
        return x
    wanted = Type(scalar, x.type.lanes)
    if not wanted.is_float:
        return x.differs(0)
    if not x.type.is_float:
        return select(x, as_value(1, wanted), 0)
    return convert("fpext" if scalar == "double" else "fptrunc", x, wanted)


# As in NumPy, a NaN on either side wins.
def maximum(a: Value, b: Value) -> Value:
    return select(a.differs(a), a, select(a > b, a, b))


def minimum(a: Value, b: Value) -> Value:
    return select(a.differs(a), a, select(a < b, a, b))


def _sign(x: Value) -> Value:
    return select(x.differs(x), x, cast(x > 0, x.type.scalar) - cast(x < 0, x.type.scalar))


def _power(x: Value, exponent: float) -> Value:
    one = as_value(1, x.type)
    if exponent == 0.5:
        return intrinsic("sqrt", x)
    if exponent == -0.5:  # which is inf at -0, and 0 at -inf
        return one / intrinsic("sqrt", select(x.equals(-math.inf), absolute(x), x + 0))
    factor = x if exponent > 0 else one / x
    return math.prod([factor] * abs(int(exponent)), start=one)


ON_FLOATS: dict[str, Callable[..., Value]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": lambda x: let(x.type, f"fneg {x}"),
    "square": lambda x: x * x,
    "reciprocal": partial(_power, exponent=-1),
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": Value.equals,
    "not_equal": Value.differs,
    "isnan": lambda x: x.differs(x),
    "isinf": lambda x: absolute(x).equals(math.inf),
    "isfinite": lambda x: absolute(x) < math.inf,
    "maximum": maximum,
    "minimum": minimum,
    "sign": _sign,
    "absolute": absolute,
    "copysign": elementary.copysign,
    "sqrt": partial(intrinsic, "sqrt"),
    "exp": elementary.exp,
    "expm1": elementary.expm1,
    "log": elementary.log,
    "log1p": elementary.log1p,
    "tanh": elementary.tanh,
    "erf": elementary.erf,
}
if cpu.VECTOR_BYTES > 16 or cpu.IS_ARM:  # older CPUs have no instruction that rounds
    ON_FLOATS |= {name: partial(intrinsic, name) for name in ("floor", "ceil", "trunc", "rint")}

ON_BOOLS: dict[str, Callable[..., Value]] = {
    "equal": Value.equals,
    **dict.fromkeys(["bitwise_and", "logical_and", "multiply"], operator.and_),
    **dict.fromkeys(["bitwise_or", "logical_or", "add"], operator.or_),
    **dict.fromkeys(["bitwise_xor", "logical_xor", "not_equal"], operator.xor),
    "invert": operator.invert,
    "logical_not": operator.invert,
}


def can_write(step: Step) -> bool:
    if step.works_in not in SCALARS:
        return False
    if step.op in ("input", "cast", "where"):
        return True
    if step.works_in.kind == "b":
        return step.op in ON_BOOLS
    return step.op in ON_FLOATS or step.op in FOLDS or step.exponent is not None


def write_step(step: Step, operands: list[Value]) -> Value:
    scalar = SCALARS[step.works_in]
    if step.op == "where":
        condition, a, b = operands
        return select(cast(condition, "i1"), cast(a, scalar), cast(b, scalar))
    operands = [cast(x, scalar) for x in operands]
    if step.op == "cast":
        return operands[0]
    if step.exponent is not None:
        return _power(operands[0], step.exponent)
    return (ON_BOOLS if scalar == "i1" else ON_FLOATS)[step.op](*operands)
