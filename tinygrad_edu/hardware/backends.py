"""What a PyTorch script asks about its hardware. The answers are PyTorch's without a GPU."""

from types import SimpleNamespace


def _unavailable() -> bool:
    return False


mps = SimpleNamespace(is_available=_unavailable, is_built=_unavailable)
cuda = SimpleNamespace(is_built=_unavailable, matmul=SimpleNamespace(allow_tf32=False))
cudnn = SimpleNamespace(
    is_available=_unavailable, enabled=True, benchmark=False, deterministic=False, allow_tf32=True
)
