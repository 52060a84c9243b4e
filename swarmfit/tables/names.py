"""A name of its own for each column."""

from collections import Counter
from collections.abc import Iterator
from itertools import count

from swarmfit.tables.wording import listed, positional_name


def distinct_names(names: list[str], groups: list[str]) -> tuple[list[str], list[str]]:
    """The names, and notes. A repeated name gets that of its group, or else a number."""
    names = [name or positional_name(position) for position, name in enumerate(names)]
    counts = Counter(names)
    for position, group in enumerate(groups):
        if counts[names[position]] > 1 and group and group != names[position]:
            names[position] = f"{group} {names[position]}"
    taken, renamed = set(names), []
    numbers: dict[str, Iterator[int]] = {}
    for position, name in enumerate(names):
        if name not in numbers:
            numbers[name] = count(2)
            continue
        while names[position] in taken:
            names[position] = f"{name}_{next(numbers[name])}"
        taken.add(names[position])
        renamed.append(names[position])
    note = f"Columns that repeat an earlier name are called {listed(renamed)}."
    return names, [note] if renamed else []
