"""Figures and HTML from finished results. Nothing is computed here.

`page` and `charts` serve any report; `fit` holds what the report of a fit says.
"""

from swarmfit.report.fit import report_files, write_report

__all__ = ["report_files", "write_report"]
