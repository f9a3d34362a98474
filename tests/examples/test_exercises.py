"""Each exercise fails unsolved, explains typical wrong answers, and passes when solved."""

import re
import runpy
import textwrap
from pathlib import Path

import pytest

EXERCISES = Path(__file__).parents[2] / "examples" / "exercises"
GAP = re.compile(r"^( +)raise NotImplementedError  # YOUR CODE.*", re.MULTILINE)

RULE = "return g * a / out, g * b / out"
SLOPE = "self.slope = nn.Parameter(tg.full((features,), 0.25))"
FORWARD = "return tg.where(x > 0, x, self.slope * x)"
UPDATE = """
if p.grad is None:
    return
v = momentum * self.state[p].get("v", 0) + p.grad
self.state[p]["v"] = v
p -= lr * v
"""
SOLUTIONS = {"backward_rule": [RULE], "layer": [SLOPE, FORWARD], "optimizer": [UPDATE]}

WRONG = [
    ("backward_rule", ["return g / (2 * out), g / (2 * out)"], r"You gave \[0.1, 0.1\]"),
    ("backward_rule", ["return a / out, b / out"], "Multiply each slope by g"),
    ("backward_rule", ["return g * a.abs() / out, g * b.abs() / out"], "negative"),
    ("layer", ["self.slope = tg.full((features,), 0.25)", FORWARD], "nn.Parameter"),
    ("layer", ["self.slope = nn.Parameter(tg.tensor(0.25))", FORWARD], "for each feature"),
    ("layer", [SLOPE, "return tg.maximum(x, self.slope * x)"], "sign of x"),
    ("layer", [SLOPE, "tg.where(x > 0, x, self.slope * x)"], "you returned None"),
    ("layer", [SLOPE, FORWARD.replace("slope", "slope.data")], "cuts the graph"),
    ("optimizer", [UPDATE.replace("p -=", "p = p -")], "makes a new tensor"),
    ("optimizer", [UPDATE.replace("p -=", "p +=")], "-0.2, but is 0.2"),
    ("optimizer", ["p -= lr * p.grad"], "Store the new v"),
    ("optimizer", [UPDATE.replace("state[p]", "state[0]")], "its own velocity"),
    ("optimizer", [UPDATE.replace("p.grad is None", "False")], "Return early"),
]


@pytest.fixture
def attempt(tmp_path):
    def run(name, answers):
        source = (EXERCISES / f"{name}.py").read_text(encoding="utf-8")
        for answer in answers:
            gap = GAP.search(source)
            source = source.replace(gap[0], textwrap.indent(answer, gap[1]), 1)
        (tmp_path / "attempt.py").write_text(source, encoding="utf-8")
        runpy.run_path(str(tmp_path / "attempt.py"), run_name="__main__")

    return run


@pytest.mark.parametrize("name", sorted(path.stem for path in EXERCISES.glob("*.py")))
def test_it_fails_until_it_is_solved(attempt, name, capsys):
    with pytest.raises(SystemExit, match="fill in the part marked YOUR CODE"):
        attempt(name, [])
    attempt(name, SOLUTIONS[name])
    assert "Solved." in capsys.readouterr().out


@pytest.mark.parametrize(("name", "answers", "advice"), WRONG)
def test_a_wrong_answer_gets_advice(attempt, name, answers, advice):
    with pytest.raises(SystemExit, match=advice):
        attempt(name, answers)
