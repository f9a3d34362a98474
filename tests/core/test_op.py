"""What `@op` asks of whoever writes an op."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.autograd import gradcheck, gradgradcheck
from tinygrad_edu.core.op import Op, op
from tinygrad_edu.kernels import contract, fused


@pytest.fixture
def product():
    @op
    def product(a, b):
        """a · b"""
        return a * b

    product.rule("a", "g · b", lambda g, b: g * b)
    return product


def test_an_op_is_an_op_and_keeps_its_name(product):
    assert isinstance(product, Op) and (product.__name__, product.__doc__) == ("product", "a · b")
    assert product(np.ones(1), 2).tolist() == [2]


def test_a_forgotten_rule_is_an_error_where_it_would_matter(product):
    w = tg.tensor(3.0, requires_grad=True)
    with pytest.raises(RuntimeError, match=r"no rule for its input 'b'.*product.constant"):
        product(w, w)
    with tg.no_grad():
        assert product(w, w).item() == 9
    (product(w, w.detach()) + product(w, 2)).backward()
    assert w.grad.item() == 5


def test_a_constant_input_gets_no_gradient(product):
    product.constant("b")
    w = tg.tensor(3.0, requires_grad=True)
    product(w, w).backward()
    assert w.grad.item() == 3
    assert not product(tg.ones(()), w).requires_grad


def test_a_rule_with_a_wrong_name_is_refused_when_it_is_given(product):
    with pytest.raises(TypeError, match="no input 'c'"):
        product.rule("c", "g", lambda g: g)
    with pytest.raises(TypeError, match="not 'x'"):
        product.rule("b", "g · a", lambda g, x: g * x)


def test_what_a_node_frees_does_not_hang_on_annotations():
    @op
    def square(x: "int") -> "int":
        return x * x

    square.rule("x", "g · 2x", lambda g, x: g * 2 * x)
    y = square(tg.ones((), requires_grad=True))
    y.backward()
    assert y.grad_fn.edges is None


def test_a_users_op_may_use_numpy_and_both_primitives():
    @op
    def gram(x):
        return contract("ni,nj->ij", np.sin(x), np.sin(x))

    slope = fused(lambda along, x: along * np.cos(x))
    gram.rule("x", "", lambda g, x: slope(contract("ij,nj->ni", g + g.T, np.sin(x)), x))
    x = tg.rand(3, 2, dtype=tg.float64, requires_grad=True)
    assert gradcheck(gram, x) and gradgradcheck(gram, x)
