"""The formula that `trace()` prints for a rule is the derivative that runs."""

import inspect
import itertools
import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import pytest
from ops.cases import CASES, MODULES
from ops.checks import differentiate_twice, for_examples
from ops.direct_calls import DIRECT_CALLS
from ops.inventory import JOINS, RULES, argument_names, rule_name
from ops.notation import Unreadable, in_ascii, value_of
from ops.phrases import PHRASES, summed_to

from tinygrad_edu.core.tracked import Tracked
from tinygrad_edu.core.watching import watch_rules, watching

NAMES = [*RULES, *JOINS]
MOST_PER_EXAMPLE = 3


class Run(NamedTuple):
    """One run of a rule."""

    formula: str
    names: dict  # the values that a formula may speak of
    share: np.ndarray


def named_values(op, args, out, position, g):
    names = {"g": np.array(g), "out": out, "own": args[position]}
    if op.name in JOINS:
        marks = [np.full(x.shape, i == position) for i, x in enumerate(args)]
        return names | {"is_own": op.forward(*marks)}
    names |= zip(argument_names(op), args, strict=False)
    if "key" in argument_names(op):  # which takes the rest
        names["key"] = tuple(args[len(argument_names(op)) - 1 :])
    if names.get("keepdim") is False:  # each element meets the g and out that it went into
        names |= {name: np.expand_dims(names[name], names["axes"]) for name in ("g", "out")}
    return names


def capture(cases, share):
    """Runs of the rules in the first and second derivatives of the cases, by the rule's name."""
    runs, counts = defaultdict(list), Counter()

    def on_op(op, args, result):
        *args, out = [x._array.copy() if isinstance(x, Tracked) else x for x in (*args, result)]

        def on_rule(rule, saved, g, share):
            name = rule_name(op, rule.position)
            counts[name] += 1
            if counts[name] <= MOST_PER_EXAMPLE:
                names = named_values(op, args, out, rule.position, g)
                runs[name].append(Run(rule.formula, names, share.copy()))

        if result._node:
            watch_rules(result._node, on_rule)

    def differentiate(example):
        counts.clear()
        with watching(on_op):
            differentiate_twice(example)

    for name, case in cases.items():
        for_examples(case, differentiate, share=0.2 if name in MODULES else share)
    return runs


@pytest.fixture(scope="module")
def runs_in_cases():
    return capture(CASES, share=0.4)


@pytest.fixture(scope="module")
def runs(runs_in_cases):
    direct = capture(DIRECT_CALLS, share=0.75)
    return {name: direct[name] + runs_in_cases[name] for name in NAMES}


@np.errstate(all="ignore")
def share_by(formula, names):
    if meaning := PHRASES.get(formula):
        wanted = list(inspect.signature(meaning).parameters)
        if not names.keys() >= set(wanted):
            raise Unreadable(formula)
        value = meaning(*[names[name] for name in wanted])
    else:
        value = value_of(formula, names)
    return summed_to(value, names["own"].shape)


def first_difference(formula, runs):
    for run in runs:
        said = share_by(formula, run.names)
        if said.shape != run.share.shape or not np.allclose(said, run.share, 1e-6, 1e-8):
            return f"{formula} is {said}, but the rule gave {run.share}, for {run.names}"
    return None


def is_refused(formula, runs):
    try:
        return first_difference(formula, runs) is not None
    except (Unreadable, ValueError, IndexError):  # another rule's text may not fit these shapes
        return True


def test_every_rule_is_run_by_some_case(runs_in_cases):
    assert [name for name in NAMES if not runs_in_cases[name]] == []


@pytest.mark.parametrize("name", NAMES)
def test_the_printed_formula_gives_the_share(runs, name):
    (formula,) = {run.formula for run in runs[name]}
    assert formula == "0" or any(run.share.any() for run in runs[name])
    assert first_difference(formula, runs[name]) is None
    assert "\\" not in in_ascii(formula)


def test_every_phrase_is_some_rules(runs):
    assert PHRASES.keys() <= {group[0].formula for group in runs.values()}


@pytest.mark.parametrize(
    "text", ["g, more or less", "g · y", "g · erfc(x)", "g where x > 0", "Σ g", "g · x̂", "g % x"]
)
def test_a_text_without_a_meaning_is_refused(runs, text):
    with pytest.raises(Unreadable):
        share_by(text, runs["sin.x"][0].names)


# Each pattern, at each place where it stands in a formula, is replaced once.
SLIPS = {
    "a sign": [(r"^(?=\w|\()", "-"), (r"(?<![\w ])-", ""), (" - ", " + "), (r" \+ ", " - ")],
    "a dropped factor": [
        (r"(?<![\w²³√])\w+ · ", ""),
        (r" [·/] \w+(?![\w(']| \w)", ""),
        ("[²³]", ""),
    ],
    "a comparison": [(" > ", " < "), (" < ", " > "), (" ≤ ", " > ")],
}


def slipped(formula, slips):
    for pattern, replacement in slips:
        for match in re.finditer(pattern, formula):
            yield formula[: match.start()] + replacement + formula[match.end() :]


@pytest.mark.parametrize("kind", SLIPS)
def test_a_slip_in_a_formula_is_caught(runs, kind):
    mutants = [
        (name, text)
        for name, rule in RULES.items()
        if rule.formula not in PHRASES and not rule.formula.startswith("0")
        for text in slipped(rule.formula, SLIPS[kind])
    ]
    print(f"{len(mutants)} formulas with {kind}")
    assert len(mutants) > 10
    assert [(name, text) for name, text in mutants if not first_difference(text, runs[name])] == []


LOOK_ALIKE = "sin cos, sinh cosh, tan tanh, log2 log10, softmax log_softmax, sum mean, relu abs"


def test_swapped_formulas_are_caught(runs):
    """Between two inputs of one op, and between ops that look alike."""
    groups = defaultdict(list)
    for name in RULES:
        groups[name.partition(".")[0]].append(name)
    for pair in LOOK_ALIKE.split(", "):
        groups[pair] = [f"{op}.x" for op in pair.split()]
    swaps = [
        (name, RULES[other].formula)
        for group in groups.values()
        for name, other in itertools.permutations(group, 2)
        if RULES[other].formula != RULES[name].formula
    ]
    print(f"{len(swaps)} swapped formulas")
    assert len(swaps) > len(RULES) / 2
    assert [(name, text) for name, text in swaps if not is_refused(text, runs[name])] == []
