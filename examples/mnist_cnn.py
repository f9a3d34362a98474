"""Train a small convolutional network on all of MNIST, or of Fashion-MNIST, and save it.

python examples/mnist_cnn.py
python examples/mnist_predict.py out/mnist_cnn/model.pt my_digit.png
"""

import argparse
from pathlib import Path

from tqdm import tqdm

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.nn import functional as F
from tinygrad_edu.utils.data import DataLoader
from tinygrad_edu.vision import datasets, transforms


def build_model():
    def block(inputs, outputs):
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        return [convolution, nn.MaxPool2d(2), nn.BatchNorm2d(outputs), nn.ReLU()]

    blocks = [*block(1, 32), *block(32, 64), *block(64, 128)]  # 28 pixels wide, then 14, 7 and 3
    return nn.Sequential(*blocks, nn.Flatten(), nn.Dropout(0.3), nn.Linear(128 * 3 * 3, 10))


def shifted(images):
    """The batch moved by up to 2 pixels each way, so that the network learns shapes, not places."""
    row, column = tg.randint(5, (2,))
    return F.pad(images, (2, 2, 2, 2))[:, :, row : row + 28, column : column + 28]


@tg.no_grad()
def accuracy(model, loader):
    model.eval()
    right = sum((model(images).argmax(1) == labels).sum().item() for images, labels in loader)
    return right / len(loader.dataset)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--fashion", action="store_true", help="use Fashion-MNIST")
    parser.add_argument("--data", default="data", help="the data's folder; downloaded if absent")
    parser.add_argument("--out", type=Path, help="default: out/mnist_cnn or out/fashion_cnn")
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)
    if args.epochs < 1:
        raise SystemExit("error: --epochs must be at least 1")
    out = args.out or Path("out", "fashion_cnn" if args.fashion else "mnist_cnn")

    dataset = datasets.FashionMNIST if args.fashion else datasets.MNIST
    try:
        train_set = dataset(args.data, True, transforms.ToTensor(), download=True)
        test_set = dataset(args.data, False, transforms.ToTensor(), download=True)
        out.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError, ValueError) as error:
        raise SystemExit(f"error: {error}") from None
    train_loader = DataLoader(train_set, batch_size=64, shuffle=True)
    test_loader = DataLoader(test_set, batch_size=250)

    tg.manual_seed(args.seed)
    model = build_model()
    optimizer = tg.optim.AdamW(model.parameters(), lr=2e-3)
    schedule = tg.optim.lr_scheduler.CosineAnnealingLR(optimizer, args.epochs * len(train_loader))
    path = out / "model.pt"
    try:
        for epoch in range(1, args.epochs + 1):
            model.train()
            for images, labels in tqdm(train_loader, f"epoch {epoch}", leave=False, disable=None):
                optimizer.zero_grad()
                F.cross_entropy(model(shifted(images)), labels).backward()
                optimizer.step()
                schedule.step()
            print(f"epoch {epoch}: test accuracy {accuracy(model, test_loader):.4f}")
    except KeyboardInterrupt:
        path = out / "interrupted.pt"  # so that an earlier, finished model stays
    tg.save(model.state_dict(), path)
    print(f"Saved {path}")


if __name__ == "__main__":
    main()
