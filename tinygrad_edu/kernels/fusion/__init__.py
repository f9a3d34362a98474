"""How a fused formula runs on large arrays. Nothing here changes what it means.

`tracing` calls the formula once on stand-ins, and so turns it into a `program`: a list of steps.
A *job* runs a program on arrays of given shapes and strides, either with NumPy in `blocks` that
fit the cache, or as a compiled kernel. `calls` keeps the jobs, and hands them their arrays.
"""
