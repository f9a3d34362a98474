"""There is one device, the CPU."""

from typing import Any, TypeAlias

__all__ = ["device", "set_default_device"]


class device:
    """Where a tensor lives. Only "cpu" exists."""

    type = "cpu"
    index = None

    def __init__(self, type: "str | int | device" = "cpu", index: int | None = None) -> None:
        if not isinstance(type, device) and type not in ("cpu", "cpu:0"):
            raise RuntimeError(
                f"device {type!r} is not available: tinygrad_edu runs on the CPU alone. Write "
                'device = "cuda" if cuda.is_available() else "cpu"'
            )

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, device)

    def __hash__(self) -> int:
        return hash(self.type)

    def __str__(self) -> str:
        return self.type

    def __repr__(self) -> str:
        return "device(type='cpu')"


Device: TypeAlias = device | str | int | None
CPU = device()


def require_cpu(asked: Device) -> None:
    if asked is not None:
        device(asked)


def set_default_device(device: Device) -> None:
    """Accepts the CPU, where every tensor is made."""
    require_cpu(device)
