"""The columns that come with a prediction."""

import re
from collections.abc import Sequence

OUTSIDE, FILLED = "outside_training_range", "filled_inputs"
COMBINATION = "(combination)"


def predictions_among(names: Sequence[str]) -> list[str]:
    """The columns that swarmfit has added to a table: they are neither inputs nor targets."""
    targets = [re.escape(name) for name in names if f"predicted_{name}" in names]
    if not targets:
        return []
    any_ = "|".join(targets)
    added = re.compile(
        rf"(predicted_({any_})|(lower|upper)(_({any_}))?|probability_.+|{OUTSIDE}|{FILLED})(_\d+)?"
    )
    first = next(place for place, name in enumerate(names) if re.match("predicted_", name))
    found = [name for name in names[first:] if added.fullmatch(name)]
    return found + ["set"] * (names[first - 1] == "set")
