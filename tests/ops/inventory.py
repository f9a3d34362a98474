"""Every op and every rule in `ops/`, found by looking, so that no test can forget a new one."""

import functools
import importlib
import inspect
import pkgutil

from tinygrad_edu import ops
from tinygrad_edu.core.op import Op

FILES = {
    file.name: importlib.import_module(f"{ops.__name__}.{file.name}")
    for file in pkgutil.iter_modules(ops.__path__)
}
OPS = {
    name: op
    for file in FILES.values()
    for name, op in vars(file).items()
    if isinstance(op, Op) and op.rules
}
JOINS = ["cat", "stack"]  # which make their op and its rules in each call


@functools.cache
def argument_names(op):
    return list(inspect.signature(op.forward).parameters)


def rule_name(op, position):
    return op.name if op.name in JOINS else f"{op.name}.{argument_names(op)[position]}"


RULES = {
    rule_name(op, position): rule
    for op in OPS.values()
    for position, rule in op.rules.items()
    if rule
}
