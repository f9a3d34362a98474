"""The versions of the GPU toolkits that this library was built with: none."""

cuda = hip = None
