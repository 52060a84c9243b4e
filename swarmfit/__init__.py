"""Compiled swarm optimizers, and the BP networks that they train.

The public names are listed in ``__init__.pyi``. They load on first use, so importing the package
loads neither Numba nor scikit-learn.
"""

from swarmfit.lazy import from_stub

__version__ = "0.1.0"
__getattr__, __all__ = from_stub(globals())


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
