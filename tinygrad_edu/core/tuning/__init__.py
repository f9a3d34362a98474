"""Quicker ways to do what one line of NumPy does. The engine can be read without them.

`add_up` is a sum, `shared_product` and `Late` are `@`, `in_parallel` is a list comprehension, and
a function under `blockwise` or `in_blocks` is that same function.
"""

from .heap import keep_freed_memory

keep_freed_memory()
