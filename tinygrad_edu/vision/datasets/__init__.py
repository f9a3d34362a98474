"""MNIST and Fashion-MNIST, and a sample of MNIST that needs no download."""

from .mnist import MNIST, FashionMNIST, mnist_sample

__all__ = ["FashionMNIST", "MNIST", "mnist_sample"]
