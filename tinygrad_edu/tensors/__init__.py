"""Tensor, and the functions on it by family. They check arguments and call `ops`."""
