"""Drop one term of one sum from the code in `ops/`, but only while a rule is running.

Every function there is compiled again, with each `a + b` and `a - b` handing its terms to
`Terms`. So it does not matter through how many helpers a rule reaches a sum. Only sums of floats
count: the others work out indices and sizes, or join tuples.
"""

import ast
import contextlib
import gc
import inspect
from types import CodeType, FunctionType
from unittest import mock

import numpy as np
from ops.inventory import FILES, RULES


class Terms:
    def __init__(self):
        self.is_in_rule = False
        self.dropped = None  # the name of the term to drop
        self.met = set()  # the names of those that rules have added up

    def __call__(self, names, *values):
        """The terms of one sum, with the dropped one set to 0."""
        if not (self.is_in_rule and any(map(_is_float, values))):
            return values
        self.met.update(names)
        return [x * 0 if n == self.dropped else x for n, x in zip(names, values, strict=True)]

    def around(self, derivative):
        def run(*args):
            self.is_in_rule = True
            try:
                return derivative(*args)
            finally:
                self.is_in_rule = False

        return run


def _is_float(value):
    return np.dtype(getattr(value, "dtype", type(value))).kind == "f"


class _HandOverTerms(ast.NodeTransformer):
    """`a + b` becomes `operator.add(*_terms(names, a, b))`, and `a += b` does the like to b."""

    def __init__(self, file):
        self.file = file

    def _terms(self, node, *terms):
        place = f"{self.file}.py:{node.lineno}:{node.col_offset}"
        names = tuple((place, ast.unparse(node), ast.unparse(term)) for term in terms)
        arguments = [ast.Constant(names), *map(self.visit, terms)]
        return ast.Call(ast.Name("_terms", ast.Load()), arguments, [])

    def visit_BinOp(self, node):
        if not isinstance(node.op, (ast.Add, ast.Sub)):
            return self.generic_visit(node)
        name = type(node.op).__name__.lower()
        operator = ast.parse(f"__import__('operator').{name}", mode="eval").body
        terms = ast.Starred(self._terms(node, node.left, node.right), ast.Load())
        return ast.Call(operator, [terms], [])

    def visit_AugAssign(self, node):
        if not isinstance(node.op, (ast.Add, ast.Sub)):
            return self.generic_visit(node)
        node.value = ast.Subscript(self._terms(node, node.value), ast.Constant(0), ast.Load())
        return node


def _codes_in(code):
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _codes_in(constant)


def _compiled_again(name, file):
    """For the code of each function in the file, the code that hands over its terms."""
    source = inspect.getsource(file)
    tree = ast.fix_missing_locations(_HandOverTerms(name).visit(ast.parse(source)))
    old, new = (_codes_in(compile(x, file.__file__, "exec")) for x in (source, tree))
    return dict(zip(old, new, strict=True))


@contextlib.contextmanager
def droppable_terms():
    terms = Terms()
    functions = [x for x in gc.get_objects() if type(x) is FunctionType]
    with contextlib.ExitStack() as undo:
        for name, file in FILES.items():
            codes = _compiled_again(name, file)
            undo.enter_context(mock.patch.object(file, "_terms", terms, create=True))
            for function in functions:
                if function.__code__.co_filename == file.__file__:
                    undo.callback(setattr, function, "__code__", function.__code__)
                    function.__code__ = codes[function.__code__]
        for rule in RULES.values():
            undo.enter_context(mock.patch.object(rule, "derivative", terms.around(rule.derivative)))
        yield terms
