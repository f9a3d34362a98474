"""There is no GPU, so these do what PyTorch's do without one."""


def is_available() -> bool:
    """False."""
    return False


def device_count() -> int:
    """0."""
    return 0


def manual_seed(seed: int) -> None:
    """Seed every GPU, which is none."""


manual_seed_all = manual_seed


def empty_cache() -> None:
    """Free the memory of every GPU, which is none."""
