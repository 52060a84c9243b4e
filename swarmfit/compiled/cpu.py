"""The vector registers of the CPU that Numba compiles for."""

import os

from numba.core import codegen, config

from swarmfit.registry import choose


def native_vector_bits() -> int:
    features = config.CPU_FEATURES  # type: ignore[attr-defined]
    enabled = (codegen.get_host_cpu_features() if features is None else features).split(",")
    return 512 if "+avx512f" in enabled else 256 if "+avx" in enabled else 128


# LLVM splits or widens a vector to suit the CPU, so any width can be tested on any machine.
VECTOR_BITS = choose(
    "SWARMFIT_VECTOR_BITS",
    os.environ.get("SWARMFIT_VECTOR_BITS") or str(native_vector_bits()),
    {"128": 128, "256": 256, "512": 512},
)
# Four strips of sums must stay in registers: AVX2 has 16 of them, AVX-512 and NEON have 32.
STRIP_BYTES = VECTOR_BITS // 8 * (2 if VECTOR_BITS == 256 else 4)
