"""Checkpoints in memory."""

import io
import pickle
import struct

import tinygrad_edu as tg


def saved(obj, lib=tg, **options):
    file = io.BytesIO()
    lib.save(obj, file, **options)
    file.seek(0)
    return file


def legacy(pickled, storages=None):
    """The format from before PyTorch 1.6, around a pickle's instructions. `storages` gives each
    key's count of elements and bytes."""
    storages = {"0": (2, struct.pack("<2f", 1, 2))} if storages is None else storages
    head = [pickle.dumps(value, 2) for value in (0x1950A86A20F9469CFC6C, 1001, {})]
    numbers = [struct.pack("<q", count) + data for count, data in storages.values()]
    return b"".join([*head, b"\x80\x02", pickled, b".", pickle.dumps(list(storages), 2), *numbers])
