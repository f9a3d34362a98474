"""Turns `contract` and `fused` into machine code for this CPU, with llvmlite.

It is imported only when a large enough job first arrives. Nothing here changes what a program
means, so read it last: `cpu`, `ir`, `jit` and `pool` are the tools, and the rest write kernels.
"""
