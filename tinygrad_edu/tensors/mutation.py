"""Views and in-place writes, and how a history follows them.

A view remembers its base, the tensor whose memory it shares. A recorded write through a view is
recorded on the base, as a write to the view's `Region` of it. Any view that then finds its base
changed takes its history afresh, as a read of that region.
"""

from __future__ import annotations

import weakref

import numpy as np

from .. import ops
from ..core import dtypes
from ..core.arrays import Array, without_repeats
from ..core.grad_mode import enable_grad, mode
from ..core.memory import block_of, note_write, written_since
from ..core.node import Node
from ..core.op import Op
from ..ops.regions import Region
from .base import T, TensorBase
from .operands import array_of, cast


def view_by(op: Op, source: T, *arguments: object) -> T:
    """Apply an op that may share memory. If it does, mark the result as a view."""
    result = op(source, *arguments)
    if block_of(result._array) is block_of(source._array):
        if source._base is None:
            result._base, result._base_node = source, source._node
        else:
            result._base, result._base_node = source._base, source._base_node
    return result


def history(tensor: TensorBase) -> Node | None:
    """The tensor's node. A view whose base was written to first takes a new one from there."""
    base = tensor._base
    if base is not None and base._node is not tensor._base_node and _is_outdated(tensor):
        _check_shared(tensor, base)
        if base.is_leaf and tensor._base_node is not None and tensor._base_node.op is not None:
            raise RuntimeError(
                "this view was written to, and its history was lost with its base's by detach_(). "
                "Write `x = x.detach()` for `x.detach_()`"
            )
        set_history(tensor, _read_again(tensor._array, base)._node)
        tensor._base_node = base._node
    return tensor._node


def _read_again(view: Array, base: T) -> T:
    distinct = without_repeats(view)
    with enable_grad():
        fresh = ops.view_of(base, Region.of(distinct, base._array))
        return fresh if distinct.shape == view.shape else ops.expand(fresh, view.shape)


def _is_outdated(view: TensorBase) -> bool:
    """Asked once the base has a new history, which `detach_` also gives it, with no write."""
    if view._node is None:
        return not _is_cut(view) and view._base._array.flags.writeable
    return written_since(view._array, view._node.time)


def _is_cut(view: TensorBase) -> bool:
    """Whether it was made from a tracked base under no_grad. Then it never takes a history."""
    return view._node is None and view._base_node is not None


def _check_shared(view: TensorBase, base: TensorBase) -> None:
    if block_of(view._array) is not block_of(base._array):
        raise RuntimeError(
            "this view's base was given other memory by `.data = ...`, so a write to the old "
            "memory cannot be tracked. Make the view again, or use `.data.copy_(...)`"
        )


def set_history(tensor: TensorBase, node: Node | None) -> None:
    old, tensor._node = tensor._node, node
    if old is not None and old.owner and node is not None:  # retain_grad follows the tensor
        old.owner, node.owner = None, weakref.ref(tensor)


def check_writable(target: TensorBase) -> None:
    if not array_of(target).flags.writeable:
        raise RuntimeError(
            "cannot write to this tensor: it is expanded, so that several elements share one "
            "place in memory, or its memory is read-only. Write to a clone() of it"
        )
    if not mode.enabled:
        return
    base = target if target._base is None else target._base
    if base._node is not None and base._node.op is None:
        raise RuntimeError(
            f"{'a' if base is target else 'a view of a'} leaf tensor that requires grad cannot be "
            "changed in place while ops are recorded. To update a parameter, write\n"
            "    with no_grad():\n        w -= lr * w.grad\n"
            "To compute a new value from it, write `y = w + 1` for `w += 1`."
        )
    if base is not target and _is_cut(target):
        raise RuntimeError(
            "this view was made under no_grad, so a write to it would be missing from its base's "
            "history. Make the view and the write both inside no_grad, or both outside"
        )
    _check_shared(target, base)


def assign(target: T, key: ops.Key, values: TensorBase) -> T:
    """target[key] = values"""
    check_writable(target)
    base = target._base
    if base is not None and mode.enabled and (base._node or values._history()):
        _finish(base, ops.assign_in_place(values, base, _region(target), *key))
        return _joined(target)
    return _finish(target, ops.assign_in_place(values, target, *key))


def _region(view: TensorBase) -> Region:
    return Region.of(view._array, view._base._array)


def update(target: T, result: TensorBase) -> T:
    """Overwrite `target` with `result`, which was computed from it: x += y is update(x, x + y)."""
    check_writable(target)
    array = target._array
    if result._array.shape != array.shape:
        raise RuntimeError(
            f"a result of shape {result._array.shape} does not fit in place in a tensor of shape "
            f"{array.shape}. Write `x = x + y` for `x += y`"
        )
    _save_copies(result._node, array)
    if result._array.dtype != array.dtype:
        if dtypes.category(result._array.dtype) > dtypes.category(array.dtype):
            raise RuntimeError(
                f"a result of {result.dtype} does not fit in place in a tensor of {target.dtype}. "
                "Convert the tensor first, as with .float(), or write `x = x / y` for `x /= y`"
            )
        result = cast(result, array.dtype)
    ops.write(target, result)
    return _finish(target, result)


def reshape_in_place(target: T, view: TensorBase) -> T:
    """Give `target` the shape of a view of it. No element changes."""
    if target.is_leaf and not (target.requires_grad and mode.enabled):
        base = target._base
        target.data = view
        target._base = base
        return target
    check_writable(target)
    with enable_grad():
        set_history(target, ops.reshape(target, view._array.shape)._node)
    target._array = view._array
    if target._grad is not None:
        target._grad = view_by(ops.reshape, target._grad, view._array.shape)
    return target


def _save_copies(node: Node | None, array: Array) -> None:
    """`x *= y` needs the old x for y's gradient, so the node gets a copy before x changes."""
    if node is not None and node.edges:
        memory = block_of(array)
        node.edges = [
            (parent, rule, [ops.copy(v, v.dtype, "C") if _is_in(v, memory) else v for v in saved])
            for parent, rule, saved in node.edges
        ]


def _is_in(value: object, memory: Array) -> bool:
    return isinstance(value, np.ndarray) and block_of(value) is memory


def _finish(target: T, result: TensorBase) -> T:
    """`target` now holds the values of `result`. Give it the history as well."""
    note_write(target._array)
    if result._node is None:
        return target
    base = target._base
    if base is None:
        set_history(target, result._node)
    else:
        set_history(base, ops.assign_in_place(result, base, _region(target), ...)._node)
    return _joined(target)


def _joined(target: T) -> T:
    """A view renews its history when it is next read, but takes its first one at once."""
    if target._node is None:
        history(target)
    return target
