"""`fused`: a formula of pointwise steps and reductions."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from numpy import ndarray

from . import switch
from .fusion.calls import Calls

# With fewer elements than this in every argument, NumPy is done before anything else could start.
LARGE = 1 << 11
LARGE_FOR_OPERATORS = 1 << 15  # for a formula that calls no function, such as `a + b`


def fused(formula: Callable[..., Any]) -> Callable[..., Any]:
    """The same function, to be called with positional arguments. On large arrays, the mark lets
    it run in one pass over memory, where NumPy would make a pass and a new array for each step.

    >>> import numpy as np
    >>> @fused
    ... def centred(x, axes):
    ...     return x - x.mean(axes, keepdims=True)
    >>> centred(np.array([1.0, 3.0]), (0,))
    array([-1.,  1.])
    """
    if not inspect.isfunction(formula):  # so there are no steps to see
        return formula
    code = formula.__code__
    large = LARGE if code.co_names else LARGE_FOR_OPERATORS
    in_one_pass = Calls(formula).run

    def of_many(*args: Any) -> Any:
        for x in args:
            if type(x) is ndarray and x.size >= large:
                return in_one_pass(args)
        if switch.mode == "always" or switch.stand_ins:
            return in_one_pass(args)
        return formula(*args)

    # The same again for one, two and three arguments, at half the cost on tiny arrays.
    def of_one(a: Any) -> Any:
        if (type(a) is ndarray and a.size >= large) or switch.mode == "always" or switch.stand_ins:
            return in_one_pass((a,))
        return formula(a)

    def of_two(a: Any, b: Any) -> Any:
        if (
            (type(a) is ndarray and a.size >= large)
            or (type(b) is ndarray and b.size >= large)
            or switch.mode == "always"
            or switch.stand_ins
        ):
            return in_one_pass((a, b))
        return formula(a, b)

    def of_three(a: Any, b: Any, c: Any) -> Any:
        if (
            (type(a) is ndarray and a.size >= large)
            or (type(b) is ndarray and b.size >= large)
            or (type(c) is ndarray and c.size >= large)
            or switch.mode == "always"
            or switch.stand_ins
        ):
            return in_one_pass((a, b, c))
        return formula(a, b, c)

    by_count: dict[int, Callable[..., Any]] = {1: of_one, 2: of_two, 3: of_three}
    count_varies = formula.__defaults__ or code.co_flags & inspect.CO_VARARGS
    wrapper = of_many if count_varies else by_count.get(code.co_argcount, of_many)
    return functools.wraps(formula)(wrapper)
