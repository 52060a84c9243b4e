"""Give every library the same single core."""

import ctypes
import os
import platform
import sys

THREAD_LIMITS = (
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
# These would keep OpenBLAS from choosing the best kernels for the CPU.
BLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")

# From glibc's malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_MAX = -4


def one_thread():
    if "numpy" in sys.modules:
        raise RuntimeError("NumPy was imported too early to be held to one thread")
    for name in BLAS_OVERRIDES:
        os.environ.pop(name, None)
    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"), JAX_PLATFORMS="cpu")


def isolate():
    one_thread()
    if hasattr(os, "sched_setaffinity"):
        # XLA has no thread limit: it sizes its pool from the cores that it may use.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    if platform.libc_ver()[0] == "glibc":
        # Keep freed memory, or the peers would pay page faults for every large temporary.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
