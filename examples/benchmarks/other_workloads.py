"""More shapes and layers, to show whether the speed of the standard workloads is general."""

import importlib
import io
import itertools
from functools import partial

from workloads import classifier, cnn_model, gpt, lstm, mlp, stack, trainer, wide


def by_hand_rnn(torch, letters=57, hidden=128, steps=30):
    nn = torch.nn

    class Loop(nn.Module):
        def __init__(self):
            super().__init__()
            self.cell, self.head = nn.Linear(letters + hidden, hidden), nn.Linear(hidden, 10)

        def forward(self, x):
            h = torch.zeros(len(x), hidden)
            for letter in x.unbind(1):
                h = torch.tanh(self.cell(torch.cat([letter, h], 1)))
            return self.head(h)

    return classifier(torch, Loop(), (1, steps, letters))


def lstm_cell(torch, inputs=32, hidden=256, steps=20, batch=16):
    class Loop(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.cell, self.head = torch.nn.LSTMCell(inputs, hidden), torch.nn.Linear(hidden, 10)

        def forward(self, x):
            state = None
            for row in x.unbind(1):
                state = self.cell(row, state)
            return self.head(state[0])

    return classifier(torch, Loop(), (batch, steps, inputs))


def colour_cnn(torch):
    nn, layers = torch.nn, []
    for inputs, outputs, kernel, stride in [(3, 24, 5, 1), (24, 48, 5, 2), (48, 96, 3, 2)]:
        conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2)
        layers += [conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(96, 10))
    return classifier(torch, model, (48, 3, 32, 32))


def lenet(torch):
    nn = torch.nn
    first = [nn.Conv2d(3, 6, 5), nn.ReLU(), nn.MaxPool2d(2)]
    second = [nn.Conv2d(6, 16, 5), nn.ReLU(), nn.AvgPool2d(2), nn.Flatten()]
    model = nn.Sequential(*first, *second, *stack(torch, [400, 120, 84, 10], nn.ReLU)[:-1])
    return classifier(torch, model, (32, 3, 32, 32))


def decoder(torch):
    nn = torch.nn
    grow = partial(nn.ConvTranspose2d, kernel_size=4, stride=2, padding=1)
    model = nn.Sequential(grow(64, 32), nn.LeakyReLU(0.2), grow(32, 3), nn.Sigmoid())
    x, y = torch.randn(40, 64, 8, 8), torch.rand(40, 3, 32, 32)
    return trainer(model, nn.BCELoss(), torch.optim.RMSprop(model.parameters(), 1e-3), x, y)


def residual(torch, groups=1):
    nn = torch.nn

    class Block(nn.Module):
        def __init__(self, n):
            super().__init__()
            first = [nn.Conv2d(n, n, 3, padding=1, groups=min(groups, n)), nn.BatchNorm2d(n)]
            second = nn.Conv2d(n, n, 3 if groups == 1 else 1, padding="same", bias=False)
            self.body = nn.Sequential(*first, nn.ReLU(), second, nn.BatchNorm2d(n))

        def forward(self, x):
            return torch.relu(x + self.body(x))

    body = [nn.Conv2d(3, 16, 3, padding=1), Block(16), nn.Conv2d(16, 40, 3, 2, 1), Block(40)]
    model = nn.Sequential(*body, nn.AvgPool2d(8), nn.Flatten(), nn.Linear(160, 10))
    return classifier(torch, model, (32, 3, 32, 32))


def encoder(torch):
    nn = torch.nn
    layer = nn.TransformerEncoderLayer(64, 4, 256, dropout=0.1, batch_first=True)
    model = nn.Sequential(nn.TransformerEncoder(layer, 2), nn.Flatten(), nn.Linear(3200, 10))
    return classifier(torch, model, (32, 50, 64))


def sequence_cnn(torch):
    nn = torch.nn
    body = [nn.Conv1d(50, 100, 5), nn.ReLU(), nn.Conv1d(100, 100, 3, 2), nn.Tanh(), nn.Flatten()]
    return classifier(torch, nn.Sequential(*body, nn.Linear(3700, 10)), (50, 50, 80))


def autoencoder(torch):
    nn = torch.nn
    encode = stack(torch, [784, 400, 40], nn.ReLU)[:-1]
    decode = nn.Sequential(*stack(torch, [20, 400, 784], nn.ReLU)[:-1], nn.Sigmoid())

    def loss_fn(code, x):
        mean, log_variance = code.chunk(2, 1)
        z = mean + torch.randn_like(mean) * torch.exp(0.5 * log_variance)
        divergence = -0.5 * torch.sum(1 + log_variance - mean.pow(2) - log_variance.exp())
        return nn.functional.binary_cross_entropy(decode(z), x, reduction="sum") + divergence

    optimizer = torch.optim.Adam([*encode.parameters(), *decode.parameters()])
    return trainer(encode, loss_fn, optimizer, *[torch.rand(128, 784)] * 2)


def loading(torch):
    """An epoch of 1,000 images, each cropped, flipped and normalised by itself."""
    images = (torch.rand(1000, 1, 32, 32) * 255).to(torch.uint8)

    class Augmented(torch.utils.data.Dataset):
        def __len__(self):
            return len(images)

        def __getitem__(self, i):
            top, left = torch.randint(5, (2,)).tolist()
            image = images[i, :, top : top + 28, left : left + 28].float() / 255
            return ((image.flip(2) if i % 2 else image) - 0.13) / 0.31, i % 10

    loader = torch.utils.data.DataLoader(Augmented(), 50, shuffle=True)
    return lambda: sum(x[0].sum() for x, _ in loader)


def embedding(torch):
    nn = torch.nn
    model = nn.Sequential(nn.Embedding(50_000, 100), nn.Flatten(), nn.Linear(2000, 10))
    x, y = torch.randint(50_000, (128, 20)), torch.randint(10, (128,))
    return trainer(model, nn.CrossEntropyLoss(), torch.optim.Adam(model.parameters()), x, y)


def inference(torch):
    model, x = cnn_model(torch.nn).eval(), torch.rand(200, 1, 28, 28)
    return torch.no_grad()(lambda: model(x).sum())


def in_float64(torch):
    model = stack(torch, (500, 300, 100, 10), torch.nn.Tanh)[:-1].double()
    x, y = torch.rand(200, 500).double(), torch.randint(10, (200,))
    return trainer(model, torch.nn.CrossEntropyLoss(), torch.optim.Adam(model.parameters()), x, y)


def one_token(torch, width=384, heads=6, earlier=120, blocks=4):
    """One step of a transformer's decoding, with the earlier keys and values at hand."""
    nn, F = torch.nn, torch.nn.functional
    sizes = [(width, width), (width, width), (width, 4 * width), (4 * width, width)]
    layers = [[nn.Linear(*pair) for pair in sizes] for _ in range(blocks)]
    keys, values = torch.rand(2, 1, heads, earlier, width // heads)
    token, head = torch.rand(1, 1, width), nn.Linear(width, 5000)

    def step():
        x = token
        for query, project, grow, shrink in layers:
            q = query(F.layer_norm(x, [width])).view(1, 1, heads, -1).transpose(1, 2)
            y = F.scaled_dot_product_attention(q, keys, values)
            x = x + project(y.transpose(1, 2).reshape(x.shape))
            x = x + shrink(F.gelu(grow(F.layer_norm(x, [width]))))
        return head(x).softmax(-1).max()

    return torch.no_grad()(step)


def checkpoint(torch):
    state = stack(torch, [784, 1024, 1024, 10], torch.nn.ReLU).state_dict()

    def step():
        torch.save(state, file := io.BytesIO())
        file.seek(0)
        return torch.load(file)["0.bias"].sum()

    return step


def mnist_batches(torch, folder, augment):
    """Twenty batches of MNIST through transforms. PyTorch's side needs torchvision."""
    vision = getattr(torch, "vision", None) or importlib.import_module("torchvision")
    transforms = vision.transforms
    steps = [transforms.ToTensor(), transforms.Normalize((0.13,), (0.31,))]
    if augment:
        steps = [transforms.RandomCrop(28, padding=2), transforms.RandomHorizontalFlip(), *steps]
    digits = vision.datasets.MNIST(folder, transform=transforms.Compose(steps), download=True)
    loader = torch.utils.data.DataLoader(digits, 64, shuffle=True)
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    return lambda: sum(x[0].abs().sum() for x, _ in itertools.islice(batches, 20))


OTHER = {
    "mlp 100-50-50-10, batch 16": partial(mlp, widths=(100, 50, 50, 10), batch=16),
    "mlp 784-300-100-10, batch 500": partial(wide, widths=(784, 300, 100, 10), batch=500),
    "LeNet on 3×32×32": lenet,
    "5×5 and strided cnn, batch norm": colour_cnn,
    "transposed convolutions": decoder,
    "GRU 50-200, 40 steps": partial(lstm, kind="GRU", inputs=50, hidden=200, steps=40, batch=32),
    "a loop over Linear, batch 1": by_hand_rnn,
    "a loop over LSTMCell": lstm_cell,
    "gpt, attention by hand": partial(gpt, blocks=2, width=96, heads=6, context=100, by_hand=True),
    "embedding of 50,000 rows": embedding,
    "cnn under no_grad, batch 200": inference,
    "save and load 7 MB": checkpoint,
    "residual blocks": residual,
    "depthwise blocks": partial(residual, groups=40),
    "grouped blocks": partial(residual, groups=4),
    "mlp in float64": in_float64,
    "decoding one token": one_token,
    "TransformerEncoder with dropout": encoder,
    "Conv1d on 80 steps": sequence_cnn,
    "variational autoencoder": autoencoder,
    "a Dataset that transforms each image": loading,
}
VISION = {
    "ToTensor and Normalize": partial(mnist_batches, augment=False),
    "with a random crop and flip": partial(mnist_batches, augment=True),
}
