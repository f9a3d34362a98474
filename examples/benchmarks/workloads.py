"""What is timed. Each workload is written once, against the `torch` that it is handed.

A workload builds its model and data, and returns a function that does one step and returns the
loss. STANDARD has the sizes that the library is tuned for, and OTHER some that it is not.
"""

import io
from functools import partial
from itertools import pairwise


def trainer(model, loss_fn, optimizer, x, y):
    def step():
        optimizer.zero_grad()
        loss = loss_fn(model(x), y)
        loss.backward()
        optimizer.step()
        return loss

    return step


def classifier(torch, model, shape, optimizer=None):
    optimizer = optimizer or torch.optim.Adam(model.parameters())
    x, y = torch.rand(shape), torch.randint(10, shape[:1])
    return trainer(model, torch.nn.CrossEntropyLoss(), optimizer, x, y)


def stack(torch, widths, activation):
    pairs = pairwise(widths)
    return torch.nn.Sequential(*[m for p in pairs for m in (torch.nn.Linear(*p), activation())])


def online(torch):
    model = stack(torch, [784, 20, 20, 10], torch.nn.Sigmoid)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.25)
    return trainer(model, torch.nn.MSELoss(), optimizer, torch.rand(1, 784), torch.rand(1, 10))


def chain(torch, length=333):
    x = torch.rand(8, requires_grad=True)

    def step():
        x.grad, y = None, x
        for _ in range(length):
            y = torch.tanh(y * 1.01 + 0.01)
        loss = y.sum()
        loss.backward()
        return loss

    return step


def mlp(torch, widths=(784, 128, 10), batch=64):
    model = stack(torch, widths, torch.nn.ReLU)[:-1]
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    return classifier(torch, model, (batch, widths[0]), optimizer)


def wide(torch, widths=(784, 1024, 1024, 10), batch=256):
    return classifier(torch, stack(torch, widths, torch.nn.ReLU)[:-1], (batch, widths[0]))


def cnn_model(nn):
    features = [nn.Conv2d(1, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2)]
    head = [nn.Flatten(), nn.Linear(9216, 128), nn.ReLU(), nn.Dropout(0.5), nn.Linear(128, 10)]
    return nn.Sequential(*features, nn.Dropout(0.25), *head)


def cnn(torch, batch=64):
    return classifier(torch, cnn_model(torch.nn), (batch, 1, 28, 28))


def gpt(torch, blocks=4, width=128, heads=4, context=64, batch=12, by_hand=False):
    nn, F = torch.nn, torch.nn.functional
    later = torch.ones(context, context).tril() == 0

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
            self.project = nn.Linear(width, width)
            grow, shrink = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
            self.mlp = nn.Sequential(nn.LayerNorm(width), grow, nn.GELU(), shrink)

        def forward(self, x):
            parts = self.qkv(x).split(width, dim=2)
            q, k, v = (p.view(batch, context, heads, -1).transpose(1, 2) for p in parts)
            if by_hand:
                scores = q @ k.transpose(-2, -1) * k.size(-1) ** -0.5
                y = scores.masked_fill(later, -torch.inf).softmax(-1) @ v
            else:
                y = F.scaled_dot_product_attention(q, k, v, is_causal=True)
            x = x + self.project(y.transpose(1, 2).contiguous().view(x.shape))
            return x + self.mlp(x)

    class GPT(nn.Module):
        def __init__(self):
            super().__init__()
            self.tokens, self.places = nn.Embedding(65, width), nn.Embedding(context, width)
            body = [Block() for _ in range(blocks)]
            self.body = nn.Sequential(*body, nn.LayerNorm(width), nn.Linear(width, 65))

        def forward(self, text):
            return self.body(self.tokens(text) + self.places(torch.arange(context))).view(-1, 65)

    model = GPT()
    x, y = torch.randint(65, (batch, context)), torch.randint(65, (batch * context,))
    return trainer(model, F.cross_entropy, torch.optim.AdamW(model.parameters()), x, y)


def lstm(torch, kind="LSTM", inputs=28, hidden=128, steps=28, batch=64):
    class Reader(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.recurrent = getattr(torch.nn, kind)(inputs, hidden, batch_first=True)
            self.head = torch.nn.Linear(hidden, 10)

        def forward(self, x):
            return self.head(self.recurrent(x)[0][:, -1])

    return classifier(torch, Reader(), (batch, steps, inputs))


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


def checkpoint(torch):
    state = stack(torch, [784, 1024, 1024, 10], torch.nn.ReLU).state_dict()

    def step():
        torch.save(state, file := io.BytesIO())
        file.seek(0)
        return torch.load(file)["0.bias"].sum()

    return step


def script(torch, folder):
    """A whole program: load MNIST, and train the mlp for three shuffled epochs."""
    from tinygrad_edu.vision.datasets import MNIST  # for both, so that torchvision is not needed

    digits, data = MNIST(folder), torch.utils.data
    pixels, labels = (torch.from_numpy(x.numpy()) for x in (digits.data, digits.targets))
    torch.manual_seed(0)
    loader = data.DataLoader(data.TensorDataset(pixels.flatten(1) / 255, labels), 64, shuffle=True)
    model = stack(torch, (784, 128, 10), torch.nn.ReLU)[:-1]
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    loss_fn, total = torch.nn.CrossEntropyLoss(), 0
    for _ in range(3):
        for x, y in loader:
            total += trainer(model, loss_fn, optimizer, x, y)().item()
    return total / (3 * len(loader))


STANDARD = {f.__name__: f for f in (online, chain, mlp, wide, cnn, gpt, lstm)}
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
}
UNTUNED = {
    "residual blocks": residual,
    "depthwise blocks": partial(residual, groups=40),
    "TransformerEncoder with dropout": encoder,
    "Conv1d on 80 steps": sequence_cnn,
    "variational autoencoder": autoencoder,
    "a Dataset that transforms each image": loading,
}
# Each grows a standard workload tenfold in one way.
TENFOLD = {
    "cnn, batch": (cnn, partial(cnn, batch=640)),
    "wide, batch": (wide, partial(wide, batch=2560)),
    "chain, depth": (chain, partial(chain, length=3330)),
    "gpt, depth": (gpt, partial(gpt, blocks=40)),
    "lstm, steps": (lstm, partial(lstm, steps=280)),
}


def dense(batch, widths):
    """The (count, rows, inner, columns) of a network's products: forward, and two backward."""
    products = []
    for i, (a, b) in enumerate(pairwise(widths)):
        products += [(1, batch, a, b), (1, b, batch, a)] + [(1, batch, b, a)] * (i > 0)
    return products


def layer(batch, a, b):
    return [*dense(batch, (a, b)), (1, batch, b, a)]


_BLOCK = [p for a, b in [(128, 384), (128, 128), (128, 512), (512, 128)] for p in layer(768, a, b)]
PRODUCTS = {
    "online": dense(1, (784, 20, 20, 10)),
    "mlp": dense(64, (784, 128, 10)),
    "wide": dense(256, (784, 1024, 1024, 10)),
    "cnn": dense(64 * 26 * 26, (9, 32)) + layer(64 * 24 * 24, 288, 64) + layer(64, 9216, 128),
    "gpt": 4 * (_BLOCK + [(48, 64, 32, 64)] * 2 + [(48, 64, 64, 32)] * 4) + layer(768, 128, 65),
    "lstm": dense(28 * 64, (28, 512)) + 28 * layer(64, 128, 512),
}


def products(torch, name):
    """A workload's matrix products, with nothing around them."""
    pairs = [
        (torch.rand(n, rows, inner).squeeze(0), torch.rand(n, inner, columns).squeeze(0))
        for n, rows, inner, columns in PRODUCTS[name]
    ]

    def step():
        for a, b in pairs:
            product = a @ b
        return product.view(-1)[0]

    return step
