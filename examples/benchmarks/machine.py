"""One line on what the timings were taken with."""

import os
import platform
from importlib.metadata import version
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info


def describe():
    info = Path("/proc/cpuinfo")
    lines = info.read_text(encoding="utf-8").splitlines() if info.exists() else []
    cpu = next((x.split(": ")[1] for x in lines if "model name" in x), platform.processor())
    blas = [
        f"{pool['internal_api']} {pool['version']} ({pool.get('architecture')} kernel)"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    ]
    return (
        f"{cpu}, {os.cpu_count()} cores, Python {platform.python_version()}, "
        f"NumPy {np.__version__} with {', '.join(blas)}, PyTorch {version('torch')}"
    )


if __name__ == "__main__":
    print(describe())
