"""Figures and HTML from finished results. Nothing is computed here.

`page`, `table` and `charts` serve any report; the others hold what each says.
"""

import lazy_loader

# On first use, as the other reports need none of a fit's scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
