"""Read a printed formula as a student would, and work out its value. No op is used for that.

What is read is the formula's ASCII form, so that form is checked as well. The notation is
arithmetic, `|x|`, `f(x)` or `f x`, `f'(x)`, `[a, b]` for blocks side by side, `a where p, else b`,
and at the end `, with u = ..., v = ...`, where a definition may use the later ones.
"""

import ast
import functools
import itertools
import math
import operator
import re
from types import SimpleNamespace
from unittest import mock

import numpy as np

from tinygrad_edu.explain.text import for_console


class Unreadable(Exception):
    """The text is not in this notation, or it uses a name that has no value."""


OPERATORS = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide},
    **{ast.Pow: np.power, ast.MatMult: np.matmul},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.Eq: operator.eq},
}
AS_IN_NUMPY = "abs sign floor sqrt exp sin cos sinh cosh tanh"
FUNCTIONS = {
    **{name: getattr(np, name) for name in AS_IN_NUMPY.split()},
    "ln": np.log,
    "sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
}
OVER_AXES = {"sum": np.sum, "mean": np.mean, "var": np.var}
TO_PYTHON = [
    (r"\|([^|]+)\|", r"abs(\1)"),
    (rf"\b({'|'.join([*FUNCTIONS, *OVER_AXES])}) (\w+)", r"\1(\2)"),
    (r"(\w+)'\(", r"slope(\1, "),
    (r"\^T", ".T"),
    (r"\^", "**"),
    (r"where ([^,]+), (else )?", lambda match: f"if {match[1].replace(' = ', ' == ')} else "),
]


def in_ascii(formula):
    with mock.patch("sys.stdout", SimpleNamespace(encoding="ascii")):
        return for_console(formula)


@functools.cache
def _parsed(formula):
    """The formula's tree, and its definitions."""
    text = in_ascii(formula)
    for pattern, replacement in TO_PYTHON:
        text = re.sub(pattern, replacement, text)
    main, _, definitions = text.partition(", with ")
    try:
        return ast.parse(main, mode="eval").body, ast.parse(f"_({definitions})").body[0].value
    except SyntaxError:
        raise Unreadable(formula) from None


@np.errstate(all="ignore")
def value_of(formula, names):
    """`names` has g, out and the op's arguments. Σ, mean and var run over its `axes`."""
    tree, definitions = _parsed(formula)
    if definitions.args:
        raise Unreadable(formula)
    names = {"e": math.e, "pi": math.pi} | names
    for definition in reversed(definitions.keywords):
        if isinstance(definition.value, ast.List):  # it names the blocks of a known value
            parts = [part.id for part in definition.value.elts]
            whole = _value(ast.Name(definition.arg), names)
            names.update(zip(parts, np.split(whole, len(parts), -1), strict=True))
        else:
            names[definition.arg] = _value(definition.value, names)
    return _value(tree, names)


def _value(tree, names):
    def value(part):
        return _value(part, names)

    match tree:
        case ast.Constant(int(number)):
            return float(number)
        case ast.Name(name) if name in names:
            return names[name]
        case ast.UnaryOp(ast.USub(), operand):
            return -value(operand)
        case ast.BinOp(left, sign, right) if type(sign) in OPERATORS:
            return OPERATORS[type(sign)](value(left), value(right))
        case ast.Attribute(matrices, "T"):
            return np.swapaxes(value(matrices), -1, -2)
        case ast.IfExp(condition, then, otherwise):
            return np.where(value(condition), value(then), value(otherwise))
        case ast.BoolOp(ast.Or(), conditions):
            return functools.reduce(np.logical_or, map(value, conditions))
        case ast.Compare(first, signs, others) if OPERATORS.keys() >= set(map(type, signs)):
            pairs = itertools.pairwise(map(value, [first, *others]))
            holds = [OPERATORS[type(sign)](*pair) for sign, pair in zip(signs, pairs, strict=True)]
            return functools.reduce(np.logical_and, holds)
        case ast.List(blocks):
            return np.concatenate(np.broadcast_arrays(*map(value, blocks)), -1)
        case ast.Call(ast.Name("slope"), [ast.Name(name), x]):
            function, step = _function(name, names), 1e-5
            return (function(value(x) + step) - function(value(x) - step)) / (2 * step)
        case ast.Call(ast.Name(name), [x]):
            return _function(name, names)(value(x))
    raise Unreadable(ast.unparse(tree))


def _function(name, names):
    if name in FUNCTIONS:
        return FUNCTIONS[name]
    if name in OVER_AXES and "axes" in names:
        return functools.partial(OVER_AXES[name], axis=names["axes"], keepdims=True)
    if name == "Phi":
        return _normal_cdf_by_tanh if names.get("by_tanh") else _normal_cdf
    raise Unreadable(name)


def _normal_cdf(x):
    return np.vectorize(math.erfc, [float])(-x / math.sqrt(2)) / 2


def _normal_cdf_by_tanh(x):
    return (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2
