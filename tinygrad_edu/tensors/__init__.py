"""Tensor, and the functions on it by family. They check arguments and call `ops`.

`base` is what a tensor holds. The families (`pointwise`, `views`, ...) are functions of that, and
each names in `__all__` those that the package offers. `tensor` makes them methods of `Tensor`.
Only what makes a tensor from nothing comes later: `factories`, `typed` and `generator`.
"""
