"""The comparison with PyTorch can fail, above all where both libraries raise."""

import pytest
from hypothesis import strategies as st
from tensors.twins import agree, examples, refuse_all


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("torch.ones(2).summ()", AssertionError),
        ("torch.ones(2).sum(5)", AssertionError),
        ("torch.ones(n)", NameError),
        ("torch.tensor(len(torch.__name__))", AssertionError),
        ("1 if torch.__name__ == 'torch' else True", AssertionError),
        ("[1] if torch.__name__ == 'torch' else torch.ones(1)", AssertionError),
    ],
)
def test_agree_needs_the_same_result_from_both(source, error):
    with pytest.raises(error):
        agree(source)


def test_a_name_reaches_into_a_lambda():
    agree("(lambda: torch.ones(n))()", dict(n=2))


def test_a_case_may_raise_in_some_examples_but_not_in_all():
    def search(source):
        examples(st.integers(-1, 1))(lambda n: agree(source, dict(n=n)))()

    search("torch.ones(n)")
    with pytest.raises(AssertionError, match="raise in every example"):
        search("torch.ones(n - 2)")


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("torch.ones(2)", AssertionError),
        ("1 - torch.ones(2).bool()", AssertionError),  # only PyTorch refuses
        ("torch.ones(2).summ()", AttributeError),
    ],
)
def test_a_refusal_must_come_from_both_and_not_from_a_misspelling(source, error):
    with pytest.raises(error):
        refuse_all(source)
