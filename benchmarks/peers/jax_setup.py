def load_jax():
    import jax

    # Arrays made as float32 stay so.
    jax.config.update("jax_enable_x64", True)
    # On one core, handing each call to another thread is a pure loss.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    return jax
