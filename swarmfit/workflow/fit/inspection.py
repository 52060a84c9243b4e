"""What was made of a table: how it was read, and the role and content of each column."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from swarmfit.errors import spelled
from swarmfit.tables import Reading
from swarmfit.tables.cells import shown
from swarmfit.workflow.columns.cells import as_categories, is_text
from swarmfit.workflow.fit.samples import Samples
from swarmfit.workflow.fit.split import Splitting

MOST_SHOWN = 5
LONGEST_LABEL = 20

# Matches the user's quoted text, and anything that looks like the placeholder that replaces it.
QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"[^"]*")|<\d+>""")
OPTION = r"(?<!\S)--[a-z]"
WITHIN_CLAUSE = r"(?:[^;:.()]|\.(?=\d))*"
ADVICE = [
    (r"\bas --[a-z-]+ says", "as stated"),
    (r" \(see --[^)]*\)", ""),
    (r", which --[a-z-]+ would read", ", not read"),
    (f"[;:]{WITHIN_CLAUSE}{OPTION}{WITHIN_CLAUSE}", ""),
]


@dataclass(frozen=True)
class DataAccount:
    """How the table was read and used. Texts are ready to show.

    Attributes
    ----------
    file, reading
        The file's name, and a line on its layout.
    left_out
        Each column that is neither an input nor a target, with the reason.
    target_reason, task_reason, split
        Why these are the targets, why this is their task, and how the test rows were chosen.
    group
        The columns that name the subject, whose rows all train or all test.
    """

    file: str
    reading: str
    inputs: list[str]
    left_out: dict[str, str]
    task_reason: str
    split: str
    notes: list[str]
    target_reason: str = ""
    group: list[str] = field(default_factory=list)

    def as_spelled(self) -> Self:
        return self._reworded(spelled)

    def without_advice(self) -> Self:
        """For a report, whose reader runs no command."""
        return self._reworded(without_advice)

    def _reworded(self, reword: Callable[[str], str]) -> Self:
        return replace(
            self,
            left_out={name: reword(reason) for name, reason in self.left_out.items()},
            task_reason=reword(self.task_reason),
            split=reword(self.split),
            notes=list(filter(None, map(reword, self.notes))),
            target_reason=reword(self.target_reason),
        )


def without_advice(text: str) -> str:
    """`text` without the asides, clauses and sentences that name an option."""
    quoted: list[str] = []

    def hidden(match: re.Match[str]) -> str:
        quoted.append(match[0])
        return f"<{len(quoted) - 1}>"

    text = QUOTED.sub(hidden, text)
    for advice, replacement in ADVICE:
        text = re.sub(advice, replacement, text)
    kept = " ".join(each for each in re.split(r"(?<=\.) +", text) if not re.search(OPTION, each))
    return re.sub(r"<(\d+)>", lambda match: quoted[int(match[1])], kept)


def data_account(file: str, reading: Reading, splitting: Splitting, seed: int) -> DataAccount:
    samples = splitting.samples
    return DataAccount(
        file=file,
        reading=reading.summary,
        inputs=list(samples.rows.inputs),
        left_out=samples.left_out,
        target_reason=samples.target_reason,
        task_reason=samples.task_reason,
        split=splitting.describe(seed),
        group=splitting.subject,
        notes=[*reading.notes, *samples.notes],
    )


def column_profiles(table: pd.DataFrame, samples: Samples | None) -> list[dict[str, Any]]:
    """Each column's name, role, kind, empty cells, a line on its values, and a number's sum."""
    roles: dict[str, str] = {}
    labelled: list[str] = []
    if samples is not None:
        targets = list(samples.rows.targets)
        roles = dict.fromkeys(table, "input") | dict.fromkeys(samples.left_out, "left out")
        roles |= dict.fromkeys(targets, "target")
        labelled = samples.categories + targets * (samples.task == "classification")
    return [
        {"name": name, "role": roles.get(name, ""), "empty": int(cells.isna().sum())}
        | _contents(cells.dropna(), name in labelled)
        for name, cells in table.items()
    ]


def _contents(values: pd.Series, has_labels: bool) -> dict[str, Any]:
    if values.empty:
        return {"kind": "empty", "values": ""}
    if values.dtype.kind in "mM":
        ends = (str(end).removesuffix(" 00:00:00") for end in (values.min(), values.max()))
        return {"kind": "date", "values": " to ".join(ends)}
    if has_labels or is_text(values):
        by_label = as_categories(values).value_counts().sort_index()
        counts = by_label.sort_values(ascending=False, kind="stable")
        commonest = [f"{label[:LONGEST_LABEL]!r} {n:,}" for label, n in counts[:MOST_SHOWN].items()]
        others = f" and {len(counts) - MOST_SHOWN:,} more" * (len(counts) > MOST_SHOWN)
        return {
            "kind": "category" if has_labels else "text",
            "values": ", ".join(commonest) + others,
        }
    numbers = pd.to_numeric(values, errors="coerce")
    numbers = numbers[np.isfinite(numbers)]
    with np.errstate(over="ignore"):
        total = float(numbers.sum())
    mean = total / max(len(numbers), 1)
    text = f"{shown(numbers.min())} to {shown(numbers.max())}, mean {shown(mean)}"
    return {"kind": "number", "values": text, "sum": total if np.isfinite(total) else None}
