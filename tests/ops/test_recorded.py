"""What a rule may call under `create_graph` gives NumPy's value, and can be differentiated."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import kernels
from tinygrad_edu.autograd import grad, gradcheck, gradgradcheck
from tinygrad_edu.core.op import op
from tinygrad_edu.ops import recorded
from tinygrad_edu.ops.recorded import Recorded

# Every expression is on a of shape (2, 3) and b of shape (3,), which lie between 0.2 and 1.4.
EXPRESSIONS = """
a + b; 2 + a; a - b; 2 - a; a * b; np.float64(2) * a; np.ones((2, 1, 1)) * a; a / b; 2 / a
a // b; 2 // a; a % b; 2 % a; -a; +a; abs(a - 0.8); np.square(a)
a**b; a**2; a**-0.5; a**0; 2**a; 1.5**a; a ** np.float32(2); a ** np.int64(2); a ** np.arange(3)
np.arange(1, 4) ** a; np.float32(2) ** a
a @ b; b @ a.T; b @ b; a @ a.T; np.ones((4, 1, 2)) @ a; b @ (a.T * np.ones((4, 1, 1)))
np.einsum("ij,j->i", a, b); np.einsum("ij,k->kj", a, b)
np.sqrt(a); np.exp(a); np.expm1(a); np.log(a); np.log1p(a); kernels.erf(a)
np.sin(a); np.cos(a); np.tan(a); np.arctan(a); np.sinh(a); np.cosh(a); np.tanh(a)
np.maximum(a, b); np.maximum(0.8, a); np.minimum(a, b); np.minimum(a, 0.8)
np.where(a > b, a, b); np.where(a > b, 0, a); np.where(a > b, 1.0, 2.0); np.where(a // b, a, b)
np.broadcast_to(b, (2, 3)); np.broadcast_to(b[:1], 4); np.zeros_like(a)
np.concatenate([a, b[None]]); np.concatenate([a, np.ones((2, 1))], -1)
np.concatenate((b, b), axis=0)
a < b; a <= b; a > b; a >= b; a == b; a != b; (a > b) * a
(a > b) & (a > 1); (a > b) | (a > 1); (a > b) ^ (a > 1); ~(a > b)
np.isnan(a); np.isinf(a); np.isfinite(a); np.sign(a - b); np.floor(a); np.ceil(a)
a[0]; a[..., None]; a[:, ::-1]; a[[0, 0]]; a[:, (2, 2)]
a[a > b]; a[np.array([1, 1]), np.array([2, 2])]; a[1, 2]; a[[]]
a.T; a.transpose((1, 0)); a[None].transpose((-1, 0, 1)); a.transpose(1, 0); a.transpose()
a.reshape(3, 2); a.reshape((3, -1)); a.reshape(-1); b[:1].reshape(())
a.copy(); a.astype(np.float64); a.astype(a.dtype); (a > b).astype(a.dtype)
(3 * a).astype(np.int64) * a
a.sum(); a.sum(-1); a.sum((0, 1), keepdims=True); a.sum(axis=0); (a > b).sum(0)
a.mean(); a.mean(0, keepdims=True); (a > b).mean()
a.max(); a.max(1); a.min(); a.min(0, keepdims=True)
a * a.shape[1]; a * a.ndim; a * a.size; a * len(a); a * bool(b[0])
"""
EXPRESSIONS = EXPRESSIONS.strip().replace("\n", "; ").split("; ")
LACKING = {
    "np.arcsinh(a)": "np.arcsinh",
    "np.cumsum(a)": "np.cumsum",
    "np.linalg.norm(a)": "np.norm",
    "np.add.reduce(a)": "np.add.reduce",
    "np.exp(a, where=True)": "np.exp",
    "a.cumsum()": "np.ndarray.cumsum",
}


def leaves():
    rng = np.random.default_rng(0)
    return [tg.tensor(rng.uniform(0.2, 1.4, shape), requires_grad=True) for shape in [(2, 3), 3]]


def evaluated(expression, a, b):
    return eval(expression, {"np": np, "kernels": kernels, "a": a, "b": b})


def through_recorded(expression, *tensors):
    value = evaluated(expression, *[Recorded._wrap(x._array, x._history()) for x in tensors])
    return (
        tg.Tensor._wrap(value._array, value._node) if type(value) is Recorded else tg.tensor(value)
    )


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_numpys_value_and_a_right_derivative(expression):
    a, b = leaves()
    expected = evaluated(expression, a._array, b._array)
    got = through_recorded(expression, a, b)._array
    np.testing.assert_allclose(got, expected, rtol=1e-13, strict=True)

    def function(a, b):
        return through_recorded(expression, a, b) + 0 * b.sum()  # tracked, even if it is flat

    assert gradcheck(function, (a, b)) and gradgradcheck(function, (a, b))


def test_the_expressions_use_everything_on_offer(monkeypatch):
    functions, attributes = set(), set()
    op_for = recorded._op_for
    monkeypatch.setattr(recorded, "_op_for", lambda f: functions.add(f) or op_for(f))
    monkeypatch.setattr(
        Recorded,
        "__getattribute__",
        lambda x, n: attributes.add(n) or object.__getattribute__(x, n),
    )
    for expression in EXPRESSIONS:
        through_recorded(expression, *leaves())
    assert functions == recorded._OPS.keys()
    assert {name for name in vars(Recorded) if not name.startswith("_")} <= attributes


def test_an_augmented_assignment_leaves_the_old_value_to_its_history():
    def function(a, b):
        value = Recorded._wrap(a._array, a._history()) * 1
        square = value * value
        value += square
        return tg.Tensor._wrap(value._array, value._node)

    a, b = leaves()
    assert tg.equal(function(a, b), a + a * a) and gradcheck(function, (a, b))


@pytest.mark.parametrize("expression", LACKING)
def test_what_is_lacking_is_named_when_a_rule_is_recorded(expression):
    identity = op(lambda x: x + 0)
    identity.rule("x", "g", lambda g, x: g + 0 * evaluated(expression, x, x).sum())
    a, _ = leaves()
    assert grad(identity(a).sum(), a)[0].eq(1).all()
    message = f"a rule calls {LACKING[expression]}.*create_graph=True cannot go through it"
    with pytest.raises((TypeError, AttributeError), match=message):
        grad(identity(a).sum(), a, create_graph=True)
