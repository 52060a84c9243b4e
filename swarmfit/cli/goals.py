"""What `design` and `suggest` share: the options for goals and limits, and a table of designs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from swarmfit.cli import printing
from swarmfit.cli.options import option, stated
from swarmfit.files import plain

if TYPE_CHECKING:
    import pandas as pd

GAP = 2  # Between a table's columns.


@dataclass(frozen=True)
class GoalFlags:
    """``stated(flags)`` are keywords of `design` too, as texts that it reads by the fit's names."""

    maximize: list[str] | None = option(
        "An objective to maximize: a target, an input or a formula of them. Repeatable.", "FORMULA"
    )
    minimize: list[str] | None = option(
        "An objective to minimize, such as '0.9*cement + slag'. Repeatable.", "FORMULA"
    )
    hit: list[str] | None = option(
        "An objective to bring as near as possible to a value, such as slump=120. NAME may be a "
        "formula. Repeatable.",
        "NAME=VALUE",
    )
    constraints: list[str] | None = option(
        "A comparison that every result must meet, such as 'water/cement <= 0.5'. Repeatable.",
        "FORMULA",
        name="--constraint",
    )
    fix: list[str] | None = option(
        "Hold an input at this value, which may lie outside the rows' range. Repeatable.",
        "NAME=VALUE",
    )
    bounds: list[str] | None = option(
        "An input's range, in which an end may be left out; or its allowed categories, as "
        "NAME=A,B. By default those of the measured rows. Repeatable.",
        "NAME=LOW:HIGH",
    )
    step: list[str] | None = option(
        "Set an input only in steps of this size, counted from its lower bound if one is given, "
        "and otherwise from 0. Repeatable.",
        "NAME=SIZE",
    )
    fractions: bool = option(
        "Let inputs that hold only whole numbers take fractional values, unless they hold only 0 "
        "and 1.",
        name="--fractions",
        default=False,
    )

    def keywords(self) -> dict[str, Any]:
        """Those that were given, with each NAME=VALUE as an item of a dict."""
        from swarmfit.jobs.goals import read_goals

        return read_goals(stated(self))


def design_records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    """The rows, as JSON can hold them."""
    rows = table.astype(object).where(table.notna(), None).to_dict(orient="records")
    return list(map(plain, rows))


def print_designs(table: "pd.DataFrame", title: str = "Design") -> None:
    """A line for each design if they fit across, and else blocks with a column for each."""
    from rich.cells import cell_len

    from swarmfit.workflow.design.display import as_texts

    texts = as_texts(table)
    lines = [[title, *map(str, range(1, len(texts) + 1))]]
    lines += [[str(name), *cells] for name, cells in texts.items()]
    room = printing.table_width()
    if sum(max(map(cell_len, line)) + GAP for line in lines) <= room:
        header, *rows = zip(*lines, strict=True)
        printing.print_table(header, rows, "right")
        return
    names = max(cell_len(line[0]) for line in lines)
    widest = max(cell_len(cell) for line in lines for cell in line[1:]) + GAP
    across = max((room - min(names, room // 2)) // widest, 1)
    for start in range(1, len(texts) + 1, across):
        first, *rest = ([line[0], *line[start : start + across]] for line in lines)
        print(end="\n" * (start > 1))
        printing.print_table(first, rest, "right")
