"""Would the gradient checks notice a wrong derivative? Break each rule in turn, and see."""

import contextlib
from collections import defaultdict
from unittest import mock

import pytest
from ops.checks import check_first_and_second_order, for_examples, gradients
from ops.direct_calls import DIRECT_CALLS
from ops.inventory import FILES, JOINS, RULES
from ops.terms import droppable_terms

from tinygrad_edu.autograd import GradcheckError
from tinygrad_edu.core.shares import whole
from tinygrad_edu.kernels import switch

# Terms that matter only at an infinity, where central differences say nothing.
AT_INFINITY = {
    "np.zeros_like(a)",  # pow, for (-inf) ** 0.5
    "window.over(window.pad(np.zeros(window.image, x.dtype), np.inf))",  # max_pool, on -inf
}


@pytest.fixture(scope="module")
def examples():
    """The examples that `test_ops_alone.py` checks, by the name of the op."""
    found = defaultdict(list)
    for line, case in DIRECT_CALLS.items():
        for_examples(case, found[line.partition(",")[0]].append, share=0.75)
    return found


def is_caught(examples):
    try:
        for example in examples:
            check_first_and_second_order(example)
    except GradcheckError:
        return True
    return False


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


@pytest.mark.parametrize("factor", [-1, 1.01, 0])
def test_a_scaled_rule_is_caught(examples, factor):
    def scaled(derivative):  # every rule is linear in g
        return lambda g, *saved: derivative(whole(g) * factor, *saved)

    def leaking(derivative):  # a rule that gives 0 cannot be scaled
        return lambda g, *saved: g * (factor or 0.01)

    missed = []
    for name in [*RULES, *JOINS]:
        with changed(name, leaking if name in RULES and RULES[name].formula == "0" else scaled):
            if not is_caught(examples[name.partition(".")[0]]):
                missed.append(name)
    assert missed == []


def test_a_dropped_term_is_caught(examples, monkeypatch):
    monkeypatch.setattr(switch, "mode", "off")  # a compiled kernel would keep its terms
    users, missed = defaultdict(list), []
    with droppable_terms() as terms:
        for example in [example for group in examples.values() for example in group]:
            terms.met.clear()
            gradients(*example, create_graph=False)
            for term in terms.met:
                users[term].append(example)
        assert not is_caught([group[0] for group in users.values()])  # with nothing dropped
        for terms.dropped, group in users.items():
            if not is_caught(group):
                missed.append(terms.dropped)
    print(f"{len(RULES) + len(JOINS)} rules, {len(users)} terms")
    assert len(users) > len(RULES) / 2
    assert "eps" in {term for _, _, term in users}  # which only a helper adds
    assert [(place, total, term) for place, total, term in missed if term not in AT_INFINITY] == []
