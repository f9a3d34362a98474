"""What tells MNIST from Fashion-MNIST, whose four files have the same names."""

from typing import NamedTuple

TRAIN_FILES = ("train-images-idx3-ubyte", "train-labels-idx1-ubyte")
TEST_FILES = ("t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte")
FILES = TRAIN_FILES + TEST_FILES


class Source(NamedTuple):
    name: str
    other_spelling: str
    mirrors: tuple[str, ...]
    sha256: tuple[str, ...]  # of the published archives, in the order of FILES
    fingerprints: tuple[int, ...]  # of their contents, however they are packed


DIGITS = Source(
    "MNIST",
    "mnist",
    mirrors=(
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "https://storage.googleapis.com/cvdf-datasets/mnist/",
    ),
    sha256=(
        "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
        "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
        "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
        "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
    ),
    fingerprints=(0x934B5338, 0xCA266DDD, 0xFD29F694, 0x584D51A9),
)
FASHION = Source(
    "FashionMNIST",
    "fashion-mnist",
    mirrors=(
        "https://storage.googleapis.com/tensorflow/tf-keras-datasets/",
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
    ),
    sha256=(
        "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
        "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
        "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
        "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
    ),
    fingerprints=(0xD1780225, 0x805C1990, 0xF39CE9EA, 0x400A4556),
)
OWNERS = {mark: source.name for source in (DIGITS, FASHION) for mark in source.fingerprints}
