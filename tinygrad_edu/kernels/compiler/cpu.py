"""What a kernel must know about this CPU: how wide its vectors are, and how many it can hold."""

import os

import llvmlite.binding as llvm

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()

TRIPLE: str = llvm.get_process_triple()
IS_ARM = TRIPLE.startswith(("aarch64", "arm64"))
if not (IS_ARM or TRIPLE.startswith("x86_64")):
    raise ImportError(f"kernels are written for x86-64 and 64-bit Arm, not {TRIPLE}")

# TINYGRAD_EDU_AVX512=off compiles as for a CPU that has only AVX2.
_unwanted = ("avx512", "avx10", "evex") if os.environ.get("TINYGRAD_EDU_AVX512") == "off" else ()
_has = llvm.get_host_cpu_features()
_has.update({feature: False for feature in _has if feature.startswith(_unwanted)})

NAME: str = llvm.get_host_cpu_name()
FEATURES: str = _has.flatten()

# Without AVX-512, loading or storing only some lanes of a vector is slow.
HAS_MASKS: bool = _has.get("avx512vl", False)
VECTOR_BYTES = 64 if HAS_MASKS else 32 if _has.get("avx2") else 16
REGISTERS = 32 if HAS_MASKS or IS_ARM else 16
