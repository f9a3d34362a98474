"""An op is a true function of its inputs: called directly, it passes the gradient checks."""

import pytest
from ops.checks import check_first_and_second_order, for_examples
from ops.direct_calls import DIRECT_CALLS
from ops.inventory import FILES, JOINS, OPS

from tinygrad_edu.core.op import Op
from tinygrad_edu.core.watching import watching


def test_no_two_ops_with_rules_have_one_name():
    found = {x for file in FILES.values() for x in vars(file).values() if isinstance(x, Op)}
    assert {op for op in found if op.rules} == set(OPS.values())


@pytest.mark.parametrize("name", [*OPS, *JOINS])
def test_an_op_passes_alone_in_every_input_that_has_a_rule(name):
    lines = [line for line in DIRECT_CALLS if line.partition(",")[0] == name]
    assert lines, f"direct_calls.py has no line for {name}"
    with_rules, checked = set(), set()

    def check(example):
        calls = []
        with watching(lambda op, args, result: calls.append((op, result))):
            example.function()
        op, result = calls[-1]
        with_rules.update(position for position, rule in op.rules.items() if rule)
        checked.update(rule.position for _, rule, _ in result.grad_fn.edges)
        check_first_and_second_order(example)

    for line in lines:
        for_examples(DIRECT_CALLS[line], check, share=0.75)
    assert checked == with_rules
