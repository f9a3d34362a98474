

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
