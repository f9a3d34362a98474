"""Would the gradient-check suite notice a wrong derivative? Break each rule in turn, and see."""

import ast
import contextlib
import copy
import functools
import importlib
import inspect
import pkgutil
from collections import defaultdict
from unittest import mock

import pytest
from ops.cases import CASES
from ops.checks import check_first_and_second_order, for_examples, gradients

from tinygrad_edu import ops
from tinygrad_edu.autograd import GradcheckError
from tinygrad_edu.core.op import Op
from tinygrad_edu.core.shares import whole

FILES = {
    file.name: importlib.import_module(f"{ops.__name__}.{file.name}")
    for file in pkgutil.iter_modules(ops.__path__)
}
OPS = {op for file in FILES.values() for op in vars(file).values() if isinstance(op, Op)}
RULES = {
    f"{op.name}.{list(inspect.signature(op.forward).parameters)[position]}": rule
    for op in OPS
    for position, rule in op.rules.items()
}
JOINS = ["cat", "stack"]  # which make their rules in each call


@contextlib.contextmanager
def changed(name, change):
    """Inside this block, the rule's derivative is `change(derivative)`."""
    if name in RULES:
        with mock.patch.object(RULES[name], "derivative", change(RULES[name].derivative)):
            yield
        return
    joining = FILES["shape"]._joining

    def changed_joining(*args):
        op = joining(*args)
        for rule in op.rules.values() if op.name == name else ():
            rule.derivative = change(rule.derivative)
        return op

    with mock.patch.object(FILES["shape"], "_joining", changed_joining):
        yield


@pytest.fixture(scope="module")
def examples_by_rule():
    """The suite's examples that run each rule, in a first or a second derivative."""
    found, used = defaultdict(list), set()

    def spy(name, derivative):
        return lambda *args: used.add(name) or derivative(*args)

    def watch(example):
        used.clear()
        gradients(lambda *inputs: gradients(example.function, inputs), example.inputs, False)
        for name in used:
            found[name].append(example)

    with contextlib.ExitStack() as spies:
        for name in [*RULES, *JOINS]:
            spies.enter_context(changed(name, functools.partial(spy, name)))
        for case in CASES:
            for_examples(case, watch)
    return found


def is_caught(name, change, examples):
    with changed(name, change):
        try:
            for example in examples:
                check_first_and_second_order(example)
        except (GradcheckError, ValueError):  # the second, if the term was part of a slice
            return True
    return False


def test_no_two_ops_with_rules_have_one_name():
    assert {rule for op in OPS for rule in op.rules.values()} == set(RULES.values())


def test_every_rule_is_run_by_some_case(examples_by_rule):
    assert [name for name in [*RULES, *JOINS] if not examples_by_rule[name]] == []


@pytest.mark.parametrize("factor", [-1, 1.01, 0])
def test_a_scaled_rule_is_caught(examples_by_rule, factor):
    def scaled(derivative):  # every rule is linear in g
        return lambda g, *saved: derivative(whole(g) * factor, *saved)

    def leaking(derivative):  # a rule that gives 0 cannot be scaled
        return lambda g, *saved: g * (factor or 0.01)

    def change(name):
        return leaking if name in RULES and RULES[name].formula == "0" else scaled

    names = [*RULES, *JOINS]
    assert [n for n in names if not is_caught(n, change(n), examples_by_rule[n])] == []


def sums_in(tree):
    """Every + and -, but for those that count axes."""
    sums = [n for n in ast.walk(tree) if isinstance(getattr(n, "op", None), (ast.Add, ast.Sub))]
    return [node for node in sums if "ndim" not in ast.unparse(node)]


def without_a_term(derivative):
    """The derivative recompiled with one side of one + or - set to 0, in every possible way."""
    function = inspect.unwrap(derivative)
    code = function.__code__
    tree = next(
        node
        for node in ast.walk(ast.parse(inspect.getsource(inspect.getmodule(function))))
        if isinstance(node, (ast.Lambda, ast.FunctionDef))
        and code.co_firstlineno in [n.lineno for n in [node, *getattr(node, "decorator_list", ())]]
    )
    for i, found in enumerate(sums_in(tree)):
        for side in ("left", "right") if isinstance(found, ast.BinOp) else ("value",):
            broken = copy.deepcopy(tree)
            term = sums_in(broken)[i]
            setattr(term, side, ast.BinOp(getattr(term, side), ast.Mult(), ast.Constant(0)))
            source, names = ast.unparse(broken), dict(function.__globals__)
            exec(f"broken = {source}" if isinstance(tree, ast.Lambda) else source, names)
            yield source, names[getattr(tree, "name", "broken")]


def calling(derivative, name, helper):
    """The derivative, with `helper` in the place of the function that it calls by this name."""

    def call(*args):
        with mock.patch.dict(inspect.unwrap(derivative).__globals__, {name: helper}):
            return derivative(*args)

    return call


def mutants_of(derivative):
    """With a term dropped from the derivative itself, or from a private function that it calls."""
    yield from without_a_term(derivative)
    function = inspect.unwrap(derivative)
    for name in function.__code__.co_names:
        if name.startswith("_") and inspect.isfunction(helper := function.__globals__.get(name)):
            for source, broken in without_a_term(helper):
                yield source, calling(derivative, name, broken)


def test_a_dropped_term_is_caught(examples_by_rule):
    mutants = [(n, *m) for n, rule in RULES.items() for m in mutants_of(rule.derivative)]
    print(f"{len(RULES) + len(JOINS)} rules, {len(mutants)} terms")
    assert len(mutants) > len(RULES) / 4
    missed = [
        source
        for name, source, broken in mutants
        if not is_caught(name, lambda _, f=broken: f, examples_by_rule[name])
    ]
    assert missed == []
