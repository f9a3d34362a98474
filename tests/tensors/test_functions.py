"""Every function, method and operator beside PyTorch's. Each table line is run in both."""

import numpy as np
import pytest
from hypothesis import strategies as st
from tensors.twins import (
    DTYPES,
    EXTREME,
    LAYOUTS,
    TAME,
    Input,
    agree_on_all,
    broadcastable,
    dims,
    examples,
    refuse_all,
    shapes,
    tensors,
    tracked_if_finite,
    widened,
)

NUMBERS = [2, 0, 1, -1, 3, 4, -2, 0.5, -0.5, 2.0, 0.0, 1.5, True, False, np.inf]
NUMBERS += [np.float64(2), np.float32(0.5), np.int64(3)]


@st.composite
def one_tensor(draw, **options):
    x = draw(tensors(**options))
    shape = x.array.shape
    names = dict(x=x, d=draw(dims(shape)), e=draw(dims(shape)), keep=draw(st.booleans()))
    return names | dict(k=draw(st.integers(-1, 4)), j=draw(st.integers(-3, 3)))


@st.composite
def operands(draw, **options):
    shape = draw(shapes())
    x, y, z = (draw(tensors(draw(broadcastable(shape)), **options)) for _ in range(3))
    mask = draw(tensors(draw(broadcastable(shape)), ["bool"]))
    c, b = draw(st.sampled_from(NUMBERS)), draw(st.sampled_from(NUMBERS))
    return dict(x=x, y=y, z=z, mask=mask, c=c, b=b)


UNARY = """abs acos asin atan ceil cos cosh erf exp expm1 floor log log10 log1p log2 neg reciprocal
relu round rsqrt sigmoid sign sin sinh sqrt square tan tanh isnan isinf isfinite logical_not
bitwise_not clone nonzero numel is_floating_point"""


@examples(one_tensor(values=EXTREME))
def test_pointwise(names):
    agree_on_all(";".join(f"torch.{name}(x)" for name in UNARY.split()), names)
    agree_on_all(
        """-x; +x; ~x; abs(x); x.round(decimals=j); x.nonzero(as_tuple=True); torch.where(x > 0)
        x.float(); x.double(); x.bool(); x.to(torch.float64); x.type(); x.detach(); x.contiguous()
        x.nan_to_num(); x.nan_to_num(1.0, 2.0, 3.0); x.trunc()""",
        names,
    )


@examples(operands())
def test_two_tensors(names):
    agree_on_all(
        """x + y; x - y; x * y; x / y; x // y; x % y; x ** y; x & y; x | y; x ^ y
        torch.add(x, y * 1, alpha=2); x.sub(y, alpha=-3); torch.mul(input=x, other=y)
        x.div(y, rounding_mode="floor"); x.div(y, rounding_mode="trunc"); x.pow(exponent=y)
        x.maximum(y); x.minimum(y); torch.max(x, y); x.min(y); (x * 1.0).atan2(y * 1.0)
        torch.where(mask, x, y); x.where(mask, y)
        x.equal(x); x.isclose(y.to(x), atol=0.5); x.allclose(x, equal_nan=True)
        torch.cat([x, y]); torch.stack([x, y]); x.type_as(y.double())""",
        names,
    )
    agree_on_all(
        """x == y; x != y; x < y; x <= y; x > y; x >= y; x.equal(y)
        x.logical_and(y); x.logical_or(y); x.logical_xor(y)""",
        widened(names),
    )
    clamps = "x.clamp(y, z).flatten(); x.clamp(min=y).flatten(); x.clamp(max=z).flatten()"
    agree_on_all(clamps, tracked_if_finite(names))


@examples(operands())
def test_a_tensor_and_numbers(names):
    agree_on_all(
        """x + c; x - c; x * c; x / c; x // c; x % c; x ** (c + 0); x & c; x | c; x ^ c
        c + x; c - x; c * x; c / x; c // x; c % x; c ** x; torch.pow(c, x)
        x.add(c + 0, alpha=2); x.div(c, rounding_mode="trunc")
        x.clamp(c, b); x.clamp(min=c); torch.clip(x, max=b); x.masked_fill(mask, abs(c))
        torch.where(mask, x, c); torch.where(mask, c, y); torch.where(mask, c, b)
        x + 1000; x * 1e40; x.clamp(max=1000)
        x.masked_fill(mask, -inf); x.masked_fill(mask, -3)""",
        names,
    )
    comparisons = "x == c; x != c; x < c; x >= c; c > x; c in x; x == 259; x < 1000; x > -1"
    agree_on_all(comparisons, widened(names))


@examples(one_tensor())
def test_reductions(names):
    agree_on_all("x.logsumexp(d); x.max(); x.min(d); x.mean(d); x.float().softmax(d)", names)
    names = tracked_if_finite(names)
    over_many = ["sum", "mean", "var", "std", "amax", "amin", "any", "all"]
    for name in over_many:
        agree_on_all(f"x.{name}(); x[None].{name}((0, -1), keepdim=keep)", names)
    for name in [*over_many, "prod", "max", "min", "argmax", "argmin", "logsumexp"]:
        agree_on_all(f"torch.{name}(x, d); x.{name}(axis=d, keepdims=keep)", names)
    agree_on_all(
        """x.prod(); x.max(); x.min(); x.argmax(); x.argmin(keepdim=keep); x.max(d).indices
        x.sum(d, dtype=torch.float64); x.mean(dtype=torch.float64); x.prod(dtype=torch.float32)
        x.sum(None, keep); x.sum((d, e)); x[None].std((0, d))
        x.var(False); x.var(d, False, keep); x.std(d, correction=k % 2)
        x.var(unbiased=keep); x.logsumexp((d, e), keep); x.float().log_softmax(dim=d)
        x.softmax(d, torch.float64); x.cumsum(d); x.cumsum(axis=d, dtype=torch.float64)
        x.norm(); x.norm(dim=d, keepdim=keep); x.norm(abs(k), d); x.norm(inf); x.norm(-inf, d)
        torch.norm(x, p=0.5); x[None].norm(2, (0, d)); x.count_nonzero(); x.count_nonzero(d)
        x.cumprod(d); x.sum(()); x.amax(()); x.any(())""",
        names,
    )
    refuse_all("torch.arange(2).softmax(0); x.softmax(None); x.sum(0.5)", names)


@examples(one_tensor())
def test_ranking(names):
    agree_on_all(
        """x.sort(dim=d, descending=keep, stable=True); x.argsort(dim=d, stable=True)
        torch.sort(x.detach()).values; x.detach().topk(k or 1, d, keep).values
        x.flatten().bincount(minlength=k)
        x.detach().unique(); torch.eye(2)[[0, 1, 0]].unique(dim=d, return_counts=True)
        x.nan_to_num().detach().unique(return_inverse=True, return_counts=keep)
        torch.randperm(24, generator=torch.manual_seed(k)).view(2, 3, 4).topk(k, d, keep)""",
        names,
    )


@examples(one_tensor(values=TAME))
def test_shapes(names):
    agree_on_all(
        """x.view(-1); x.view(k, -1); x.reshape(j, k); x.reshape(shape=(-1, 1)); x.view(x.shape)
        x.view_as(x.T); x.flatten(); x.flatten(d, e); x.unflatten(d, (k, -1)); x.squeeze()
        x.squeeze(d); x.squeeze((d, e)); x.squeeze(()); x.unsqueeze(d); x.transpose(d, e)
        x.movedim((d, e), (0, -1)); x.movedim([], [])
        x.swapaxes(d, e); x.movedim(d, e); x.permute(d, e); x.permute(2, 0, 1); x.t(); x.T
        x[None].mT
        x.expand(k, *x.shape); x[None].expand(k, -1); x.expand_as(x[None])
        x.broadcast_to((2, k, 3))
        x.repeat(k + 1, 2); x.repeat(2, 1, k + 1, 1); x.new_ones(1).repeat(k); x.tile((2,))
        x.repeat_interleave(k)
        x.repeat_interleave(k, d); x.repeat_interleave(torch.arange(k), dim=d)
        torch.cat([x, x], d); torch.cat((x, torch.tensor([])), axis=d); torch.stack([x, x], d)
        torch.hstack([x, x]); torch.vstack([x, x]); x.split(k, d); x.split([1, k], dim=d)
        torch.split(x, 2); x.chunk(k, d); x.unbind(d); x.narrow(d, j, k); x.flip(d)
        torch.flip(x, [d, e]); x.roll(j); x.roll(j, -1); x.roll((j, k), (0, -1)); x.tril(j)
        x.triu(diagonal=j); x.diag(j); x.trace(); x.size(d); x.size()
        x.dim(); x.ndim; x.nelement(); len(x); list(x); reversed(x); x.tolist()
        x.is_contiguous(); x.T.is_contiguous(); torch.meshgrid(x, x.flatten()[:2], indexing="ij")
        torch.meshgrid([x, x.flatten()[:2], x], indexing="xy")""",
        names,
    )


@st.composite
def factors(draw):
    batch, (n, k, m) = draw(shapes(0, 2)), draw(shapes(3, 3))
    options = dict(dtypes=[draw(st.sampled_from(DTYPES))], values=TAME)
    wanted = dict(A=(n, k), B=(k, m), S=(k, k), u=(k,), v=(k,), P=(2, n, k), Q=(2, k, m))
    wanted |= dict(X=(*draw(broadcastable(batch)), n, k), Y=(*draw(broadcastable(batch)), k, m))
    return {name: draw(tensors(shape, **options)) for name, shape in wanted.items()}


@examples(factors())
def test_products(names):
    agree_on_all(
        """X @ Y; X @ B; A @ Y; X @ u; u @ Y; u @ v; A @ A; X.matmul(other=Y); A.mm(B); X.mm(Y)
        P.bmm(Q); A.mv(u); u.dot(v); u.outer(v)
        torch.einsum("ik,kj", A, B); torch.einsum("...ik,...kj->...ji", X, Y)
        torch.einsum("ii->i", S); torch.einsum("ii", S); torch.einsum("ij->", A)
        torch.einsum("i,ij,j", [u, S, v]); torch.einsum("i, j -> ji", u, v)
        torch.einsum("bik,bkj->ij", P, Q); torch.einsum("...k,k", X, u)
        torch.einsum("ij,ij", A.float(), B.float())""",
        names,
    )
    refuse_all('u.sum() @ v; torch.einsum("ij->k", A); torch.einsum("i", A)', names)
    refuse_all("torch.eye(2) @ torch.eye(2).double()")


@st.composite
def scatterings(draw):
    x = draw(tensors(values=TAME))
    shape, d = x.array.shape, draw(dims(x.array.shape))
    source = draw(tensors(shape, [x.array.dtype], TAME))
    order = np.random.default_rng(draw(st.integers(0, 99))).random(shape or 1)
    axis = d % order.ndim
    part = tuple(slice(draw(st.integers(1, 5))) for _ in order.shape)
    distinct = order.argsort(axis)[part].astype(np.int64)
    distinct = distinct if shape else distinct.reshape(())
    return dict(x=x, src=source, d=d, distinct=Input(distinct), i=Input(np.array(distinct // 2)))


@examples(scatterings())
def test_gather_and_scatter(names):
    agree_on_all(
        """x.gather(d, i); torch.gather(x, dim=d, index=i.int()); x.gather(d, i + 2)
        x.gather(d, i - 1); x.gather(d, torch.zeros(1, 1).long())
        x.scatter(d, distinct, src); x.scatter(d, i, 1); x.scatter(d, i, value=2.5)
        x.scatter(d, i + 2, 1); x.scatter_add(d, i, src); x.index_select(d, i.flatten())
        x.gather(d, torch.zeros(2, 0).long())
        x.scatter(d, torch.zeros(0).long(), src.detach())
        x.index_select(d, i); x.index_select(d, i.flatten() + 2)
        i.flatten().bincount(minlength=3); torch.tensor([2, 0, 2]).bincount(src.new_ones(3))""",
        names,
    )
    refuse_all("torch.ones(2).gather(0, torch.zeros(1))")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(70_001,), (3000, 3), (3, 3000), (9, 1100, 7), (8, 6, 9, 10)])
def test_large_tensors(shape, layout):
    """Sums, maxima and sorts take other ways when there is much to do."""
    values = np.random.default_rng(0).integers(0, 800, shape) / 128
    for d in range(len(shape)):
        names = dict(x=Input(values, layout), d=d)
        agree_on_all(
            """x.sum(); x.sum(d); x.mean(d, True); x.amax(d)
            x.min(d); x.logsumexp(d); x.softmax(d); x.var(d); x.norm(dim=d); x.cumsum(d)
            x.sort(dim=d, descending=True, stable=True); x.amin(d).is_contiguous()
            x.sum(d).is_contiguous(); x.logsumexp(d).is_contiguous(); x.softmax(d).is_contiguous()
            torch.where(x > 3, x, -x.mean(d, True)); torch.where(x > 3, x, 0).is_contiguous()""",
            names,
        )
        if len(shape) > 1:
            agree_on_all("x.sum((d - 1, d)); x.sum((0, -1))", names)
