"""A table in, an evaluated model out. Messages name rows by the table's index.

Names load on first use, so that looking at a table imports neither Numba nor scikit-learn.
"""

from swarmfit.lazy import from_stub

__getattr__, __all__ = from_stub(globals())
