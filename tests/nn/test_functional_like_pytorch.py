"""Calls that no layer makes, awkward values, large inputs and memory layout, in float32."""

import pytest
from reference import assert_same, import_torch

import tinygrad_edu as tg

torch = import_torch()

EXTREMES = [-1e30, -800.0, -20.0, -1.0, 0.0, 1e-20, 1.0, 20.0, 800.0, 1e30]
CALLS = [
    *(
        f"F.pad(x(2, 3, 4, 5), (1, 2, 3, 0), '{m}')"
        for m in ("constant", "reflect", "replicate", "circular")
    ),
    "F.pad(x(3, 4), (-1, 2), value=7)",
    "F.pad(x(2, 3, 4), (-1, 2), 'replicate')",
    "F.normalize(x(3, 4))",
    "F.normalize(x(3, 4), p=1, dim=0)",
    "F.linear(x(2, 3), x(3))",
    "F.linear(x(2, 3), x(4, 3), x(2, 4))",
    "F.linear(x(0, 3), x(4, 3), x(4))",
    "F.conv2d(x(0, 2, 5, 5), x(3, 2, 2, 2), x(3))",
    "F.max_pool2d(x(0, 2, 4, 4), 2)",
    "F.one_hot(lib.tensor([[1, 3]]), 5) * x(5)",
    "F.logsigmoid(x(7) * 30)",
    "F.scaled_dot_product_attention(x(2, 2, 3, 4), x(2, 2, 5, 4), x(2, 2, 5, 6))",
    "F.scaled_dot_product_attention(x(2, 3, 4), x(2, 5, 4), x(2, 5, 6), is_causal=True, scale=2)",
    "F.scaled_dot_product_attention(x(2, 3, 4), x(2, 5, 4), x(2, 5, 6), x(3, 5), dropout_p=0.3)",
    "F.scaled_dot_product_attention(x(3, 4), x(3, 4), x(3, 4), lib.ones(3, 3).tril(-1) > 0)",
    *(
        f"F.{name}(given(EXTREMES))"
        for name in ("softplus", "elu", "leaky_relu", "silu", "logsigmoid")
    ),
    "F.gelu(given(EXTREMES[1:-1]))",
    "F.gelu(given(EXTREMES[1:-1]), approximate='tanh')",
    "F.binary_cross_entropy(given([0.0, 1.0, 0.0, 1.0]), lib.tensor([0.0, 0.0, 1.0, 1.0]))",
    "F.binary_cross_entropy_with_logits(given(EXTREMES), lib.arange(10.0) % 2, reduction='none')",
    "F.cross_entropy(x(2, 3), lib.tensor([-100, -100]), reduction='sum')",
    "F.max_pool2d(x(2, 2, 6, 6).round(), 3, 2, 1)",  # ties
    "F.max_pool2d(given([[[1.0, lib.nan], [3.0, 2.0]]]), 2)",
    "F.max_pool2d(given([[[-lib.inf] * 2] * 2]), 2, 1, 1)",
    "F.layer_norm(x(4, 8).round() + 10000, (8,)) / 1000",
    *(f"F.{name}(x(9) * 1, inplace=True)" for name in ("relu", "elu", "leaky_relu", "silu")),
    "F.dropout(x(5, 6).T)",
    "F.dropout(x(5, 6) * 1, inplace=True)",
    "lib.nn.utils.rnn.pad_sequence([x(2, 3), x(4, 3)], padding_value=-1)",
    "lib.nn.utils.rnn.pad_sequence([x(2), x(4)], True, padding_side='left')",
    # Large enough to be cut into pieces and shared among threads.
    "F.conv2d(x(40, 8, 20, 20), x(4, 8, 3, 3) / 9, x(4), padding=1) / 100",
    "F.conv_transpose2d(x(40, 4, 20, 20), x(4, 8, 3, 3) / 9, stride=2) / 100",
    "F.max_pool2d(x(40, 32, 20, 20), 2) + F.avg_pool2d(x(40, 32, 20, 20), 2)",
    "F.batch_norm(F.conv2d(x(40, 1, 20, 20), x(16, 1, 3, 3)), None, None, x(16), x(16), True)/1e3",
    "F.gelu(x(600, 500).T) + F.gelu(x(500, 600), approximate='tanh')",
    "F.linear(x(8, 70, 300), x(400, 300) / 20, x(400)) / 20",
    # A convolution's result behaves as if it were row-major.
    "image().view(2, -1)",
    "F.relu(image())[1].view(-1)",
    "(image() * 2).permute(0, 1, 3, 2).transpose(2, 3).view(2, 3, -1)",
    "F.dropout(F.max_pool2d(image(), 2))",
    "[y := image(), y.view(-1).mul_(2), y[0, 1].zero_()][0]",
    "[y := image(), y.permute(0, 2, 3, 1).reshape(-1, 3).mul_(2)][0]",
    "[y := image(), v := y.flatten(1), y.add_(1)][1]",
    "(image() * x(2, 1, 1, 1, 1)).view(-1)",
    "F.conv1d(x(2, 5, 3).mT, x(4, 3, 2)).view(2, -1)",
    "F.relu(F.max_pool2d(image(), 2), inplace=True)",
    "F.conv2d(x(4, 5, 3).permute(2, 0, 1)[None], x(4, 3, 2, 2)).view(1, -1)",
    "F.layer_norm(x(2, 4, 3).mT, (4,)).view(6, 4)",
    "F.batch_norm(x(2, 4, 3).mT, None, None, training=True).view(-1)",
    "F.cross_entropy(x(2, 3, 4), lib.ones(4, 2).long().T, reduction='none').view(-1)",
    "F.scaled_dot_product_attention(*x(3, 2, 5, 2, 4).transpose(2, 3)).transpose(1, 2).view(-1)",
    "F.dropout(x(4).expand(3, 4))",
    # Channels that the user put last stay there.
    "[y := x(2, 4, 5, 3).permute(0, 3, 1, 2) * 2, y.permute(0, 2, 3, 1).reshape(-1).mul_(2)][0]",
    "F.conv2d(x(2, 4, 5, 3).permute(0, 3, 1, 2), x(4, 3, 2, 2)).permute(0, 2, 3, 1).view(2, -1)",
]


def observe(lib, call):
    lib.manual_seed(2)
    leaves = []

    def given(values):
        leaves.append(lib.as_tensor(values).requires_grad_())
        return leaves[-1]

    def x(*shape):
        return given(lib.rand(shape) * 4 - 2)

    def image():
        return lib.nn.functional.conv2d(x(2, 2, 5, 6), x(3, 2, 2, 2))

    names = dict(lib=lib, F=lib.nn.functional, x=x, given=given, image=image, EXTREMES=EXTREMES)
    y = eval(call, names)
    return y, lib.autograd.grad(y, leaves, lib.rand(y.shape))


@pytest.mark.parametrize("call", CALLS)
def test_call_equals_pytorchs(call):
    assert_same(observe(tg, call), observe(torch, call), rtol=1e-4, atol=2e-5)


INITS = [
    "uniform_(w, -2, 3)",
    "normal_(w, 1, 0.1)",
    "constant_(w, 0.3)",
    "ones_(w)",
    "zeros_(w)",
    "xavier_uniform_(w, init.calculate_gain('tanh'))",
    "xavier_normal_(w, init.calculate_gain('leaky_relu', 0.2))",
    "kaiming_uniform_(w, a=0.3)",
    "kaiming_normal_(w, mode='fan_out', nonlinearity='relu')",
    "orthogonal_(w, 2)",
]


@pytest.mark.parametrize("shape", [(3, 4), (9, 5), (4, 3, 2, 2)])
@pytest.mark.parametrize("call", INITS)
def test_init_equals_pytorchs(call, shape):
    def filled(lib):
        lib.manual_seed(3)
        return eval(f"init.{call}", {"init": lib.nn.init, "w": lib.nn.Parameter(lib.zeros(shape))})

    assert_same(filled(tg), filled(torch), atol=1e-5)


@pytest.mark.parametrize(
    "call", ["norm_(ps, 1)", "norm_(ps, 99)", "norm_(ps, 1, 'inf')", "value_(ps, 0.5)"]
)
def test_clipping_equals_pytorchs(call):
    def clipped(lib):
        lib.manual_seed(4)
        ps = [lib.zeros(n, requires_grad=True) for n in (3, 20, 1)]
        ps[0].grad, ps[1].grad = lib.randn(3), lib.randn(20)
        return eval(f"utils.clip_grad_{call}", {"utils": lib.nn.utils, "ps": ps}), [
            p.grad for p in ps
        ]

    assert_same(clipped(tg), clipped(torch))
