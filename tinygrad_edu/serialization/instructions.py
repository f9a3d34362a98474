"""Cutting a pickle into its instructions, without believing the lengths that it claims."""

import codecs
import io
import pickletools
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from .limits import CHUNK, LARGE_PICKLE_BYTES, LARGE_PICKLE_INSTRUCTIONS, MIB, Unreadable

_OPCODES = {opcode.code.encode("latin1"): opcode for opcode in pickletools.opcodes}
# The instructions that can carry a NumPy array, and how many bytes give their length.
_LONG = {"BINUNICODE": 4, "BINBYTES": 4, "BINBYTES8": 8, "BYTEARRAY8": 8}


class Latin1(NamedTuple):
    """Long text that is about to be encoded, as the bytes that it will become. Protocol 2 has no
    bytes, and spells an array's memory as `encode(text, "latin1")`."""

    data: bytes


class Source:
    """The next `size` bytes of a file. A file would allocate whatever it was asked to read."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self.file, self.size, self.left = file, size, size
        self.expects_latin1 = False

    def read(self, count: int) -> bytes:
        self.spend(count)
        data = self.file.read(count)
        if len(data) != count:
            raise EOFError("it ends too soon")
        return data

    def readline(self) -> bytes:
        line = self.file.readline(self.left)
        self.spend(len(line))
        return line

    def spend(self, count: int) -> None:
        if count > self.left:
            raise EOFError("it ends too soon")
        self.left -= count

    def chunks(self, count: int) -> Iterator[bytes]:
        for at in range(0, count, CHUNK):
            yield self.read(min(CHUNK, count - at))


def instructions(source: Source) -> Iterator[tuple[str, Any]]:
    """Each instruction's name and argument, until the pickle's STOP."""
    most = LARGE_PICKLE_INSTRUCTIONS if source.size > LARGE_PICKLE_BYTES else LARGE_PICKLE_BYTES
    stream: Any = source
    for _ in range(most):
        code = source.read(1)
        if code not in _OPCODES:
            raise ValueError(f"{code!r} is no pickle instruction")
        opcode = _OPCODES[code]
        if opcode.name == "STOP":
            return
        if opcode.name in _LONG:
            yield opcode.name, _long_argument(opcode.name, source)
        else:
            yield opcode.name, opcode.arg.reader(stream) if opcode.arg else None
    raise Unreadable(
        f"its pickle is over {LARGE_PICKLE_BYTES // MIB} MiB and has over {most:,} instructions. "
        "Put long lists of numbers in tensors"
    )


def _long_argument(name: str, source: Source) -> Any:
    """Read in chunks, so that a large array is in memory once."""
    count = int.from_bytes(source.read(_LONG[name]), "little")
    if name == "BINUNICODE" and (count < CHUNK or not source.expects_latin1):
        return source.read(count).decode("utf-8", "surrogatepass")
    if name == "BYTEARRAY8":
        array = bytearray()
        for chunk in source.chunks(count):
            array += chunk
        return array
    data = io.BytesIO()
    if name == "BINUNICODE":
        texts = codecs.iterdecode(source.chunks(count), "utf-8")
        data.writelines(text.encode("latin1") for text in texts)
        return Latin1(data.getvalue())
    data.writelines(source.chunks(count))
    return data.getvalue()
