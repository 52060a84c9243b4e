"""Figures from finished results. Nothing is computed here."""

from swarmfit.report.figures import FIGURES, write_figures

__all__ = ["FIGURES", "write_figures"]
