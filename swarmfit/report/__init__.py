"""Figures and HTML from finished results. Nothing is computed here.

`page`, `table` and `charts` serve any report; `fit`, `forecast` and `study` hold what each says.
"""

from swarmfit.lazy import from_stub

# On first use, as the other reports need none of a fit's scikit-learn.
__getattr__, __all__ = from_stub(globals())
