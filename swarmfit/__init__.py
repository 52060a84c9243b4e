"""Compiled swarm optimizers, and the BP networks that they train.

The public names are listed in ``__init__.pyi``. They load on first use, so importing the package
loads neither Numba nor scikit-learn.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
