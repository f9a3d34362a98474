"""What is timed. Each workload is written once, against the `torch` that it is handed.

A workload builds its model and data, and returns a function that does one step and returns the
loss. These are the standard ones, which have targets.
"""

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


def online(torch, widths=(784, 20, 20, 10)):
    model = stack(torch, widths, torch.nn.Sigmoid)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.25)
    x, y = torch.rand(1, widths[0]), torch.rand(1, widths[-1])
    return trainer(model, torch.nn.MSELoss(), optimizer, x, y)


def chain(torch, length=333, size=8):
    x = torch.rand(size, requires_grad=True)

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


def cnn_model(nn, colours=1, side=28, channels=(32, 64), kernel=3, hidden=128):
    first, second = channels
    features = [nn.Conv2d(colours, first, kernel), nn.ReLU(), nn.Conv2d(first, second, kernel)]
    features += [nn.ReLU(), nn.MaxPool2d(2), nn.Dropout(0.25), nn.Flatten()]
    flat = second * ((side - 2 * (kernel - 1)) // 2) ** 2
    head = [nn.Linear(flat, hidden), nn.ReLU(), nn.Dropout(0.5), nn.Linear(hidden, 10)]
    return nn.Sequential(*features, *head)


def cnn(torch, batch=64, colours=1, side=28, **sizes):
    model = cnn_model(torch.nn, colours, side, **sizes)
    return classifier(torch, model, (batch, colours, side, side))


def resnet(torch, batch=32, width=16):
    nn = torch.nn

    def normed(inputs, outputs, kernel, stride):
        conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        return nn.Sequential(conv, nn.BatchNorm2d(outputs))

    class Block(nn.Module):
        def __init__(self, inputs, outputs, stride):
            super().__init__()
            first, second = normed(inputs, outputs, 3, stride), normed(outputs, outputs, 3, 1)
            self.body = nn.Sequential(first, nn.ReLU(), second)
            self.shortcut = nn.Identity() if stride == 1 else normed(inputs, outputs, 1, stride)

        def forward(self, x):
            return torch.relu(self.body(x) + self.shortcut(x))

    blocks = [Block(width, width, 1), Block(width, 2 * width, 2), Block(2 * width, 4 * width, 2)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4 * width, 10)]
    model = nn.Sequential(normed(3, width, 3, 1), nn.ReLU(), *blocks, *head)
    return classifier(torch, model, (batch, 3, 32, 32))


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


def script(torch, folder):
    """A whole program: load MNIST, and train the mlp for three shuffled epochs."""
    from tinygrad_edu.vision.datasets import MNIST  # for both, so that torchvision is not needed

    digits, data = MNIST(folder, download=True), torch.utils.data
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


STANDARD = {f.__name__: f for f in (online, chain, mlp, wide, cnn, resnet, gpt, lstm)}
# Each grows a standard workload tenfold in one way.
TENFOLD = {
    "cnn, batch": (cnn, partial(cnn, batch=640)),
    "wide, batch": (wide, partial(wide, batch=2560)),
    "chain, depth": (chain, partial(chain, length=3330)),
    "gpt, depth": (gpt, partial(gpt, blocks=40)),
    "lstm, steps": (lstm, partial(lstm, steps=280)),
}
