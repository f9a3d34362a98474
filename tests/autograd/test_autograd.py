"""Short programs with their literal results, which hold here and in PyTorch alike."""

import pytest
from reference import import_torch

import tinygrad_edu as tg


@pytest.fixture(params=["ours", "PyTorch"])
def lib(request):
    return tg if request.param == "ours" else import_torch()


@pytest.fixture
def x(lib):
    return lib.tensor([1.0, 2.0], requires_grad=True)


def values(*tensors):
    return [None if x is None else x.tolist() for x in tensors]


def test_grad_returns_gradients_and_stores_none(lib, x):
    h = x * 3
    found = lib.autograd.grad([(h * h).sum(), h], [x, h], [None, lib.tensor([1.0, 0.0])])
    assert values(*found, x.grad) == [[21, 36], [7, 12], None]


def test_grad_of_an_unused_input(lib, x):
    w = lib.ones(1, requires_grad=True)
    with pytest.raises(RuntimeError, match="allow_unused"):
        lib.autograd.grad(x.sum(), [x, w])
    assert values(*lib.autograd.grad(x.sum(), [x, w], allow_unused=True)) == [[1, 1], None]
    assert values(*lib.autograd.grad(x.sum(), [w], materialize_grads=True)) == [[0]]


def test_backward_fills_only_the_inputs_named(lib, x):
    w = lib.tensor(5.0, requires_grad=True)
    h = x * w
    lib.autograd.backward([(h * h).sum(), w], inputs=[x, h])
    assert values(x.grad, h.grad, w.grad) == [[50, 100], [10, 20], None]


def test_the_first_gradient_is_checked_and_not_kept(lib, x):
    for given in (None, lib.ones(3)):
        with pytest.raises(RuntimeError):
            (x + 0).backward(given)
    given = lib.tensor([3.0, 4.0])
    for _ in range(2):
        (x + 0).backward(given)
    assert values(x.grad, given) == [[6, 8], [3, 4]]


@pytest.mark.filterwarnings("ignore:Using backward.. with create_graph")
def test_gradients_accumulate_with_their_history(lib, x):
    losses = [(x**3).sum(), (x**2).sum()]
    with lib.no_grad():
        for loss in losses:
            loss.backward(create_graph=True)
    assert values(x.grad, *lib.autograd.grad(x.grad.sum(), x)) == [[5, 16], [8, 14]]


def test_hooks_see_the_whole_gradient_in_order_until_removed(lib, x):
    h, seen = x * 2, []
    h.retain_grad()
    handle = h.register_hook(lambda g: g + 1)
    h.register_hook(lambda g: seen.append(g.tolist()))
    x.register_hook(lambda g: g * 10)
    (h + h).sum().backward(retain_graph=True)
    assert values(h.grad, x.grad) == [[3, 3], [60, 60]]
    handle.remove()
    h.sum().backward()
    assert seen == [[3, 3], [1, 1]]


def test_grad_modes_nest_and_decorate(lib, x):
    @lib.no_grad()
    def steps():
        while True:
            yield (x * 2).requires_grad

    with lib.no_grad():
        with lib.enable_grad():
            assert (x * 2).requires_grad
        assert not (x * 2).requires_grad
    with lib.inference_mode():
        assert not (x * 2).requires_grad
    assert (next(steps()), lib.is_grad_enabled()) == (False, True)
    assert not lib.set_grad_enabled(False)(lambda: x * 2)().requires_grad
    assert lib.is_grad_enabled()


def test_jacobian_and_hessian(lib, x):
    jacobian, hessian = lib.autograd.functional.jacobian, lib.autograd.functional.hessian
    (a, b), (c, d) = jacobian(lambda x, w: (x * w, x.sum()), (x, lib.tensor(3.0)))
    assert values(a, b, c, d) == [[[3, 0], [0, 3]], [1, 2], [1, 1], 0]
    second = hessian(lambda x: x[0] ** 3 * x[1], x, create_graph=True)
    assert values(second, *lib.autograd.grad(second.sum(), x)) == [[[12, 3], [3, 0]], [24, 6]]
    assert hessian(lambda x: x.sum(), x).tolist() == [[0, 0], [0, 0]]


def function(lib, forward, backward):
    methods = dict(forward=staticmethod(forward), backward=staticmethod(backward))
    return type("Custom", (lib.autograd.Function,), methods).apply


def test_a_function_with_several_inputs_and_outputs(lib, x):
    def forward(ctx, x, scale, w):
        ctx.scale = scale
        return x * scale, x + w, x.argmax()

    def backward(ctx, first, second, _):
        assert (ctx.needs_input_grad, second.tolist()) == ((True, False, False), [0, 0])
        return first * ctx.scale + second, None, None

    y, _, index = function(lib, forward, backward)(x, 3, lib.ones(2))
    (y * y).sum().backward()
    assert (x.grad.tolist(), index.requires_grad) == ([18, 36], False)


def test_a_function_has_higher_orders_through_saved_inputs_and_outputs(lib, x):
    def forward(ctx, x):
        ctx.save_for_backward(x, y := x**4)
        return y

    y = function(lib, forward, lambda ctx, g: g * 4 * ctx.saved_tensors[1] / ctx.saved_tensors[0])(
        x
    )
    for expected in ([4, 32], [12, 48], [24, 48]):
        (y,) = lib.autograd.grad(y.sum(), x, create_graph=True)
        assert y.tolist() == expected


def test_a_function_that_returns_its_input(lib, x):
    reverse = function(lib, lambda ctx, x: x, lambda ctx, g: -g)
    (reverse(x) * 3 + x).sum().backward()
    assert (x.grad.tolist(), x.is_leaf) == ([-2, -2], True)


def test_a_function_that_works_in_place(lib, x):
    def forward(ctx, h):
        ctx.mark_dirty(h)
        return h.mul_(5)

    h = x * 1
    function(lib, forward, lambda ctx, g: g * 5)(h[1:])
    h.sum().backward()
    assert values(h, x.grad) == [[1, 10], [1, 5]]


def test_a_function_refuses_a_saved_value_that_changed(lib, x):
    h = x * 1
    y = function(
        lib, lambda ctx, h: ctx.save_for_backward(h) or h * h, lambda c, g: c.saved_tensors
    )(h)
    h += 1
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        y.sum().backward()


def test_backward_inside_backward(lib, x):
    """Checkpointing: the forward pass is run again when its gradient is wanted."""

    def backward(ctx, g):
        again = ctx.x.detach().requires_grad_()
        with lib.enable_grad():
            (again**3).backward(g)
        return again.grad

    function(lib, lambda ctx, x: setattr(ctx, "x", x) or x**3, backward)(x).sum().backward()
    assert x.grad.tolist() == [3, 12]


@pytest.mark.parametrize(
    ("backward", "message"),
    [
        (lambda ctx, g: g, "returned 1 gradients, but forward took 2"),
        (lambda ctx, g: (g[:1], None), r"shape \(1,\) for input 0, which has shape \(2,\)"),
        (lambda ctx, g: (None, g), "for input 1, which is no tensor"),
        (lambda ctx, g: (g.numpy(), None), "a ndarray for input 0"),
    ],
)
def test_a_wrong_backward_is_named(backward, message):
    y = function(tg, lambda ctx, x, n: x * n, backward)(tg.ones(2, requires_grad=True), 2)
    with pytest.raises((RuntimeError, TypeError), match=f"Custom.backward.*{message}"):
        y.sum().backward()


def test_a_function_under_no_grad_returns_no_history():
    with tg.no_grad():
        y = function(tg, lambda ctx, x: x, lambda ctx, g: -g)(tg.ones(2, requires_grad=True))
    assert not y.requires_grad


def test_a_write_to_one_output_of_a_function_leaves_the_others_alone():
    x = tg.ones(2, requires_grad=True)
    a, b = function(tg, lambda ctx, x: (y := x * 2, y[:]), lambda ctx, a, b: 2 * (a + b))(x)
    a *= 5
    b.sum().backward()
    assert values(b, x.grad) == [[2, 2], [2, 2]]


def test_outputs_may_be_marked_constant_and_unused_ones_may_get_none():
    class Three(tg.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            signs = x.sign()
            ctx.mark_non_differentiable(signs)
            ctx.set_materialize_grads(False)
            return x * 2, x * 3, signs

        @staticmethod
        def backward(ctx, g, unused, constant):
            assert unused is None and constant is None
            return g * 2

    x = tg.ones(1, requires_grad=True)
    doubled, _, signs = Three.apply(x)
    doubled.backward()
    assert x.grad.item() == 2 and not signs.requires_grad
