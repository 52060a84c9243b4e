"""Figures and HTML from finished results. Nothing is computed here.

`page`, `table` and `charts` serve any report; `fit`, `forecast` and `study` hold what each says.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from swarmfit.report.fit import report_files, write_report

__all__ = ["report_files", "write_report"]


def __getattr__(name: str) -> object:
    """On first use, as the other reports need none of a fit's scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from swarmfit.report import fit

    return getattr(fit, name)
