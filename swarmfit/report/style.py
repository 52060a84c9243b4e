"""How every figure looks: one column of a journal page wide, and legible in grey."""

from typing import Any

# From Okabe and Ito's palette, which survives colour blindness.
BLUE, ORANGE, GREEN = "#0072B2", "#D55E00", "#009E73"
PALETTE = (BLUE, ORANGE, GREEN, "#CC79A7", "#E69F00", "#56B4E9", "#6F4E9C", "#7F7F7F")
INK, GREY, PALE = "#22272E", "#6B7480", "#B9C0C9"
DASHES = ("-", (0, (5, 1.2)), (0, (4, 1, 1, 1)), (0, (1.2, 1)), (0, (2.5, 1.2)))

WIDTH, HEIGHT = 3.5, 2.7  # Inches. A phone shows that at about its printed size.
DOTS_PER_INCH = 400

Look = dict[str, Any]
"""Keywords for an artist."""

SETTINGS: dict[Any, Any] = {
    "font.family": "sans-serif",
    # Matplotlib brings the first. An SVG file names the narrower others for readers who lack it.
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 7.5,
    "text.parse_math": False,  # $x_1$ is a column's name.
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # Placing a title that is not there would measure every tick again.
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.offset_threshold": 6,
    "grid.color": "#E7EAEE",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    "lines.markeredgewidth": 0,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "legend.borderpad": 0,
    "legend.columnspacing": 1.1,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.4,
    "svg.fonttype": "none",  # Text stays text, which the reader's own fonts draw.
    "svg.hashsalt": "swarmfit",  # The same run gives the same bytes.
} | {
    f"{axis}.{name}": value
    for axis in ("xtick", "ytick")
    for name, value in {
        "color": GREY,
        "labelcolor": INK,
        "labelsize": 7,
        "major.size": 2.5,
        "major.width": 0.6,
        "major.pad": 2.5,
    }.items()
}


def line_style(place: int) -> Look:
    """The colour and the dashes of one of several lines."""
    return {"color": PALETTE[place % len(PALETTE)], "ls": DASHES[place % len(DASHES)]}
