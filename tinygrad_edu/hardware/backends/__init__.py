"""What a PyTorch script asks about its GPU libraries. The answers are PyTorch's without a GPU."""

from . import cuda, cudnn, mps

__all__ = ["cuda", "cudnn", "mps"]
