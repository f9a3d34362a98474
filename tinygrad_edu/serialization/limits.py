"""The bounds on what a file may ask of its reader. Saving keeps to them too."""

MAX_PICKLE_BYTES = 2**26  # everything but the tensors' numbers
MAX_KEY_PARTS = 64


class Unreadable(Exception):
    """Why a file cannot be loaded. `load` adds the file's name."""


def require(condition: object, cause: str) -> None:
    if not condition:
        raise Unreadable(cause)


def is_simple_key(key: object) -> bool:
    """Whether `key` is cheap to hash. A few bytes of pickle can nest tuples so that hashing them
    takes years or overflows the stack, and huge integers can all be given the same hash."""
    parts = [key]
    for part in parts:  # the list grows as tuples are opened
        if isinstance(part, tuple):
            parts += part[:MAX_KEY_PARTS]
        if len(parts) > MAX_KEY_PARTS or (isinstance(part, int) and part.bit_length() > 64):
            return False
    return True
