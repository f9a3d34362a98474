import pytest

import tinygrad_edu as tg
from tinygrad_edu import ops
from tinygrad_edu.autograd import GradcheckError, gradcheck, gradgradcheck
from tinygrad_edu.core.op import op


def leaf(values):
    return tg.tensor(values, dtype=tg.float64, requires_grad=True)


def product_with(derivative):
    @op
    def product(a, b):
        return a * b

    product.rule("a", "g · b", lambda g, b: g * b)
    product.rule("b", "g · a", derivative)
    return product


def test_a_failure_names_the_input_the_index_and_both_values():
    wrong = product_with(lambda g, a: g * abs(a))
    inputs = leaf([[1, 2], [-3, 4]]), leaf([[1, 1], [1, 1]])
    with pytest.raises(GradcheckError) as failure:
        gradcheck(wrong, inputs)
    assert "input 1 at index (1, 0) is 3 by backward, but -3 by central" in str(failure.value)
    assert not gradcheck(wrong, inputs, raise_exception=False)
    assert inputs[1].tolist() == [[1, 1], [1, 1]]
    assert inputs[1].grad is None


def test_gradgradcheck_catches_a_rule_that_cuts_the_graph():
    cutting = product_with(lambda g, a: g * ops.detach(a))
    assert gradcheck(cutting, (leaf(2), leaf(3)))
    assert not gradgradcheck(cutting, (leaf(2), leaf(3)), raise_exception=False)


@pytest.mark.parametrize("function", [tg.Tensor.detach, lambda x: (x - 3).sqrt()])
def test_a_missing_or_nan_gradient_fails(function):
    assert not gradcheck(function, leaf(2), raise_exception=False)


@pytest.mark.parametrize(
    ("function", "x", "message"),
    [
        (tg.sin, tg.ones(2, requires_grad=True), "double"),
        (tg.sin, leaf(1).detach(), "no input requires grad"),
        (tg.argmax, leaf(1), "no float tensor"),
        (tg.sin, leaf(1).expand(2), "expanded"),
    ],
)
def test_a_check_that_would_mean_nothing_is_refused(function, x, message):
    with pytest.raises(ValueError, match=message):
        gradcheck(function, x)
