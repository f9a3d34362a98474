"""Grey images of 28 × 28 pixels in ten classes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...tensors.factories import from_numpy
from ...tensors.tensor import Tensor
from ...utils.data import Dataset
from ..pillow import pillow
from ..transforms.compose import Transform, steps_of
from ..transforms.values import Normalize, ToTensor, from_pixels
from .files import MissingFile, download_missing, locate, locate_own
from .idx import read_idx
from .sources import DIGITS, FASHION, TEST_FILES, TRAIN_FILES


class MNIST(Dataset[tuple[Any, Any]]):
    """Handwritten digits, by LeCun, Cortes and Burges: 60,000 to train on and 10,000 to test.
    An example is (PIL image, label). `data` and `targets` hold them all as tensors."""

    source = DIGITS
    classes: Sequence[str] = [
        "0 - zero", "1 - one", "2 - two", "3 - three", "4 - four",
        "5 - five", "6 - six", "7 - seven", "8 - eight", "9 - nine",
    ]  # fmt: skip

    def __init__(
        self,
        root: str | os.PathLike[str],
        train: bool = True,
        transform: Transform | None = None,
        target_transform: Transform | None = None,
        download: bool = False,
    ) -> None:
        if isinstance(transform, (type, list)):
            raise TypeError("transform must be made first, as in ToTensor() or Compose([...])")
        self.root, self.train = os.path.expanduser(root), train
        self.transform, self.target_transform = transform, target_transform
        if download:
            self.download()
        self.data, self.targets = self._load_data()

    @property
    def raw_folder(self) -> str:
        """The folder of this class's own files."""
        return os.path.join(self.root, type(self).__name__, "raw")

    def download(self) -> None:
        """Fetch the files, unless this split is there."""
        if not self._has_own_files() and not self._check_exists():
            download_missing(self.source, Path(self.root), self._file_names())

    def _has_own_files(self) -> bool:
        """A subclass does if it has a folder of its own, or lists `resources` as in torchvision.
        Any other only changes how the images are served, and shares its parent's files."""
        folder = Path(self.raw_folder)
        if folder == Path(self.root, self.source.name, "raw"):
            return False
        is_placed = type(self).raw_folder is not MNIST.raw_folder
        return is_placed or folder.parent.is_dir() or hasattr(self, "resources")

    def _file_names(self) -> Sequence[str]:
        return TRAIN_FILES if self.train else TEST_FILES

    def _paths(self) -> list[Path]:
        if self._has_own_files():
            return locate_own(Path(self.raw_folder), self._file_names())
        return locate(self.source, Path(self.root), self._file_names())

    def _check_exists(self) -> bool:
        try:
            self._paths()
        except MissingFile:
            return False
        return True

    def _load_data(self) -> tuple[Tensor, Tensor]:
        image_file, label_file = self._paths()
        images, labels = read_idx(image_file, (28, 28)), read_idx(label_file, ())
        if len(images) != len(labels):
            raise RuntimeError(
                f"{image_file} has {len(images)} images, but {label_file} has {len(labels)} labels"
            )
        if labels.max(initial=0) >= len(self.classes):
            raise RuntimeError(f"{label_file} has the label {labels.max()}, which is no class")
        return from_numpy(images), from_numpy(labels).long()

    @property
    def class_to_idx(self) -> dict[str, int]:
        """The label of each name in `classes`."""
        return {name: label for label, name in enumerate(self.classes)}

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        if isinstance(index, slice):
            raise TypeError("a dataset gives one item at a time. Slice its .data and .targets")
        image, label = np.array(_values(self.data)[index]), int(_values(self.targets)[index])
        if self._kinds_of_step()[:1] != [ToTensor]:  # ToTensor reads an array as it would an image
            image = pillow().Image.fromarray(image)
        return (
            image if self.transform is None else self.transform(image),
            label if self.target_transform is None else self.target_transform(label),
        )

    def _whole_batch(self, indices: Array) -> list[Tensor] | None:
        """ToTensor and Normalize treat every pixel alike, so they can take all images at once."""
        kinds = self._kinds_of_step()
        plain = kinds == [ToTensor] + [Normalize] * (len(kinds) - 1)
        if not plain or self.target_transform is not None or self.data.ndim != 3:
            return None
        images = from_pixels(_values(self.data)[indices, None])
        for normalize in steps_of(self.transform)[1:]:
            images = normalize(images)
        labels = _values(self.targets)
        return [images, Tensor._wrap(np.array([labels[i] for i in indices.tolist()], np.int64))]

    def _kinds_of_step(self) -> list[type]:
        return [type(step) for step in steps_of(self.transform)]

    def __repr__(self) -> str:
        split = "training" if self.train else "test"
        return f"{type(self).__name__}({len(self):,} {split} images in {self.root})"


def _values(held: Any) -> Any:
    """A tensor's array, which is quicker to index. Users also assign arrays and lists."""
    return held._array if isinstance(held, Tensor) else held


class FashionMNIST(MNIST):
    """Zalando's pictures of clothes, in the sizes and files of MNIST."""

    source = FASHION
    classes: Sequence[str] = [
        "T-shirt/top", "Trouser", "Pullover", "Dress", "Coat",
        "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot",
    ]  # fmt: skip


def mnist_sample(
    transform: Transform | None = None, target_transform: Transform | None = None
) -> MNIST:
    """The first 5,100 training digits of MNIST. They ship in this package, under CC BY-SA 3.0.

    >>> tg.vision.datasets.mnist_sample().targets[:5]
    tensor([5, 0, 4, 1, 9])
    """
    return MNIST(Path(__file__).with_name("sample"), True, transform, target_transform)
