"""JAX, set up to do its best on one core."""

import os

from llvmlite.binding import get_host_cpu_features


def load_jax():
    if get_host_cpu_features().get("avx512f"):
        # XLA stops at 256 bits unless told otherwise, while swarmfit takes the CPU's full width.
        os.environ.setdefault("XLA_FLAGS", "--xla_cpu_prefer_vector_width=512")
    import jax

    # Arrays made as float32 stay so.
    jax.config.update("jax_enable_x64", True)
    # On one core, handing each call to another thread is a pure loss.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    return jax
