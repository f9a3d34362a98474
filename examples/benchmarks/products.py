"""The matrix products of each standard workload, with nothing around them."""

from itertools import pairwise


def dense(batch, widths):
    """The (count, rows, inner, columns) of a network's products: forward, and two backward."""
    products = []
    for i, (a, b) in enumerate(pairwise(widths)):
        products += [(1, batch, a, b), (1, b, batch, a)] + [(1, batch, b, a)] * (i > 0)
    return products


def layer(batch, a, b):
    return [*dense(batch, (a, b)), (1, batch, b, a)]


_BLOCK = [p for a, b in [(128, 384), (128, 128), (128, 512), (512, 128)] for p in layer(768, a, b)]
# Pixels, then the numbers in a window and the channels out, for each convolution but the first.
_CONVOLUTIONS = [(1024, 144, 16)] * 2 + [(256, 144, 32), (256, 288, 32), (256, 16, 32)]
_CONVOLUTIONS += [(64, 288, 64), (64, 576, 64), (64, 32, 64)]
PRODUCTS = {
    "online": dense(1, (784, 20, 20, 10)),
    "mlp": dense(64, (784, 128, 10)),
    "wide": dense(256, (784, 1024, 1024, 10)),
    "cnn": dense(64 * 26 * 26, (9, 32)) + layer(64 * 24 * 24, 288, 64) + layer(64, 9216, 128),
    "resnet": dense(32 * 1024, (27, 16))
    + [p for pixels, a, b in _CONVOLUTIONS for p in layer(32 * pixels, a, b)],
    "gpt": 4 * (_BLOCK + [(48, 64, 32, 64)] * 2 + [(48, 64, 64, 32)] * 4) + layer(768, 128, 65),
    "lstm": dense(28 * 64, (28, 512)) + 28 * layer(64, 128, 512),
}


def products(torch, name):
    pairs = [
        (torch.rand(n, rows, inner).squeeze(0), torch.rand(n, inner, columns).squeeze(0))
        for n, rows, inner, columns in PRODUCTS[name]
    ]

    def step():
        for a, b in pairs:
            product = a @ b
        return product.view(-1)[0]

    return step
