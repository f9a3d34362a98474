"""A choice of one class among several."""

import math
from collections.abc import Sequence

from ..tensors.factories import as_tensor
from ..tensors.operands import floating
from ..tensors.tensor import Tensor
from ..tensors.typed import finfo
from .validation import require


class Categorical:
    """A class drawn by the `probs`, or the `logits`, along the last dimension.

    >>> tg.distributions.Categorical(tg.tensor([0.5, 0.5])).entropy()
    tensor(0.6931)
    """

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if probs is not None and logits is None:
            self.probs = floating(probs) / probs.sum(-1, keepdim=True)
            eps = finfo(self.probs.dtype).eps
            self.logits = self.probs.clamp(eps, 1 - eps).log()
        elif logits is not None and probs is None:
            self.logits = floating(logits).log_softmax(-1)
            self.probs = self.logits.exp()
        else:
            raise ValueError("Categorical needs either probs or logits")
        self._validates = validate_args is not False
        if not self.probs.ndim:
            raise ValueError("Categorical needs a vector of probabilities")
        if self._validates:
            require(self.probs >= 0, "Categorical needs probabilities that are not negative or NaN")
        self.batch_shape = self.probs.shape[:-1]

    @property
    def mode(self) -> Tensor:
        """The likeliest class."""
        return self.probs.argmax(-1)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Classes drawn at random, in the shape `sample_shape + batch_shape`."""
        rows = self.probs.reshape(-1, self.probs.size(-1))
        draws = rows.multinomial(math.prod(sample_shape), replacement=True)
        return draws.T.reshape((*sample_shape, *self.batch_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of each given class's probability."""
        classes = as_tensor(value).long()
        count = self.probs.size(-1)
        if self._validates:
            is_class = (classes == value) & (classes >= 0) & (classes < count)
            require(is_class, f"log_prob needs whole numbers from 0 to {count - 1}")
        classes = classes + classes.new_zeros(self.batch_shape)  # broadcast
        logits = self.logits.expand(*classes.shape, -1)
        return logits.gather(-1, classes.unsqueeze(-1)).squeeze(-1)

    def entropy(self) -> Tensor:
        """-Σ p · ln p"""
        return -(self.probs * self.logits.clamp(min=finfo(self.logits.dtype).min)).sum(-1)
