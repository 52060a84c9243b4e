"""Parallel coordinates: an upright axis for each objective, and a line for each point."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.text import Annotation

from swarmfit.compiled.arrays import Matrix
from swarmfit.report import style

LETTER = 0.054  # Inches.
RANGE_SIZE = 6.5
FLAT = 1e-12  # A range below this share of its values is only rounding error.


def told_apart(numbers: Sequence[float]) -> list[str]:
    """With enough digits to show each to a fiftieth of the range of them all."""
    span, largest = max(numbers) - min(numbers), max(map(abs, numbers))
    digits = 3 + int(np.log10(max(1.0, largest / span / 0.4))) if span > FLAT * largest else 4
    texts = (f"{float(f'{number:.{digits}g}'):.{max(digits, 5)}g}" for number in numbers)
    return [text.replace("e+0", "e").replace("e-0", "e-").replace("-", "\u2212") for text in texts]


class ParallelAxes(Axes):
    """Each upright axis spans the values of all the lines, and says so at its ends."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.bundles: list[tuple[LineCollection, Matrix]] = []
        self.ends: list[Annotation] = []
        self.spines[:].set_visible(False)
        self.set(yticks=[], ylim=(-0.02, 1.02))
        self.grid(False)

    def add_points(self, values: Matrix, names: Sequence[str], **look: Any) -> None:
        if not self.bundles:
            self.vlines(range(len(names)), 0, 1, style.GREY, lw=0.6, zorder=2.5)
            self.set_xlim(-0.35, len(names) - 0.65)
        self.add_collection(lines := LineCollection([], **look), autolim=False)
        self.bundles.append((lines, values))
        room = self.bbox.width / self.figure.dpi / len(names) / LETTER
        depth = self._rescale(room)
        is_crowded = max(map(style.width, names)) + 1 > 0.9 * room
        slant: style.Look = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        self.set_xticks(range(len(names)), names, parse_math=False, **(slant if is_crowded else {}))
        self.tick_params(axis="x", length=0, pad=depth + 4)

    def _rescale(self, room: float) -> float:
        """`room` is in letters for each axis. Return the height of the ends' labels, in points."""
        while self.ends:
            self.ends.pop().remove()
        every = np.vstack([values for _, values in self.bundles])
        if not len(every):
            return 0.0
        low, high = every.min(axis=0), every.max(axis=0)
        is_flat = high - low <= FLAT * np.abs(every).max(axis=0)
        for lines, values in self.bundles:
            heights = np.where(is_flat, 0.5, (values - low) / np.where(is_flat, 1.0, high - low))
            lines.set_segments([np.column_stack([range(len(row)), row]) for row in heights])
        labels = [told_apart(pair) for pair in zip(low, high, strict=True)]
        longest = max(len(label) for pair in labels for label in pair)
        is_upright = longest > room
        look: style.Look = {"textcoords": "offset points", "ha": "center", "size": RANGE_SIZE}
        look |= {"color": style.GREY, "rotation": 90 * is_upright}
        for place, (least, most) in enumerate(labels):
            self.ends.append(self.annotate(least, (place, 0), (0, -4), va="top", **look))
            self.ends.append(self.annotate(most, (place, 1), (0, 3), va="bottom", **look))
        return RANGE_SIZE * (0.62 * longest if is_upright else 1)
