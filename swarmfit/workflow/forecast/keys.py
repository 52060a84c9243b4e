"""The columns that tell the series of a long table apart: reading them, and guessing them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from swarmfit.compiled.arrays import Indices
from swarmfit.errors import InputError
from swarmfit.tables import Reading, listed, named_rows
from swarmfit.workflow.columns import cells
from swarmfit.workflow.columns import time as clocks
from swarmfit.workflow.columns.time import Clock, Evidence

MOST_SERIES = 20_000
KEY_NAME = re.compile(
    r"(?i)(.*[\s_.-])?(id|key|series|store|shop|branch|outlet|item|sku|product|region|site|station|"
    r"plant|meter|sensor|customer|dept|department|city|country|firm|company|subject)([\s_.-]?(id|no|nr|"
    r"nbr|number|code|name))?|.*(店|商品|产品|地区|城市|站点?)(编号|代码|名称|号)?"
)
MOST_CANDIDATES, MOST_GUESSED = 6, 3
STILL_REPEATED = 0.05  # Of the rows that repeat a time, the share that true keys may leave.
WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True, eq=False)
class Keys:
    """`labels` has each series' cells by its name, and `owners` each row's series or else -1."""

    columns: list[str]
    labels: dict[str, list[str]]
    owners: Indices
    notes: list[str]


def read_keys(
    reading: Reading, columns: list[str], known: dict[str, list[str]] | None = None
) -> Keys:
    """The series come in the order of their first rows. Those that are `known` keep their names."""
    known, notes, labels = known or {}, list[str](), {}
    for place, name in enumerate(columns):
        column = reading.table[name]
        # The reader makes the number 7 of 007, and may take the code NA for an empty cell.
        is_as_typed = cells.is_text(column) and not column.hasnans and name not in reading.strays
        typed = cells.as_labels(column if is_as_typed else reading.cells[name])
        spellings = {key[place] for key in known.values()}
        column = cells.as_known(typed, spellings) if known else cells.as_categories(typed)
        if not known and len(slips := typed[typed.notna() & (typed != column)].unique()):
            notes.append(f"In {name!r}, rare spellings count as the usual ones: {listed(slips)}.")
        labels[name] = _filled_down(column, notes)
    table = pd.DataFrame(labels)
    owners = table.groupby(columns, sort=False).ngroup().fillna(-1).to_numpy(np.int64)
    if (count := int(owners.max()) + 1) > MOST_SERIES:
        raise InputError(
            f"{listed(columns)} tells {count:,} series apart, and one call takes at most "
            f"{MOST_SERIES:,}. Check --by, or split the table."
        )
    if not count:
        raise InputError(f"No row names its series in {listed(columns)}. Fill in the empty cells.")
    if (owners < 0).any():
        rows = named_rows(table.index[owners < 0])
        notes.append(
            f"Left out, because an empty cell in {listed(columns)} identifies no series: {rows}."
        )
    names = {tuple(key): name for name, key in known.items()}
    found, taken = dict[str, list[str]](), set(known)
    for key in table.dropna().drop_duplicates().itertuples(index=False, name=None):
        name = names.get(key) or (repr(key) if " / ".join(key) in taken else " / ".join(key))
        found[name] = list(key)
        taken.add(name)
    return Keys(columns, found, owners, notes)


def _filled_down(labels: pd.Series, notes: list[str]) -> pd.Series:
    """Merged cells, and pivot tables, have a label only in the first row of its block."""
    is_written = labels.notna()
    if 2 * is_written.sum() > len(labels) or not is_written.iloc[0]:
        return labels
    if (labels[is_written] == labels[is_written].shift()).any():
        return labels
    notes.append(f"Empty cells of {labels.name!r} were taken to repeat the one above.")
    return labels.ffill()


def key_frame(keys: Keys, texts: Collection[str]) -> pd.DataFrame:
    """Under the series' names. Plain whole numbers become numbers, except in `texts`."""
    table = pd.DataFrame(list(keys.labels.values()), list(keys.labels), keys.columns)
    numbers = (name for name in table if all(map(WHOLE_NUMBER.fullmatch, table[name])))
    return table.astype({name: np.int64 for name in numbers if name not in texts})


def by_advice(columns: Sequence[str], *, is_further: bool = False) -> str:
    tell = "tells" if len(columns) == 1 else "tell"
    return (
        f"{listed(columns)} {tell} several series apart. To forecast each of them, "
        f"{'also give' if is_further else 'give'} --by {','.join(columns)!r}."
    )


def likely_keys(table: pd.DataFrame, times: pd.Series) -> list[str]:
    """The fewest of these columns that tell apart the rows of each time, if any do."""
    is_timed = times.notna()
    if not (repeats := times[is_timed].duplicated().sum()):
        return []
    # A measure in whole numbers tells rows apart too, but has far more values than a time has rows.
    most = 2 * times.value_counts().max()
    names = [
        name
        for name in _label_columns(table)
        if _is_key(table[name]) or table[name].nunique() <= most
    ][:MOST_CANDIDATES]
    codes = pd.DataFrame({name: table[name][is_timed].factorize()[0] for name in names})
    codes[0] = times[is_timed].factorize()[0]
    for count in range(1, MOST_GUESSED + 1):
        for chosen in combinations(names, count):
            if codes.duplicated([0, *chosen]).sum() <= STILL_REPEATED * repeats:
                return list(chosen)
    return []


def refuse_joined_series(table: pd.DataFrame, clock: Clock) -> None:
    """Refuse a long table whose series would pass for one, as no two rows seem to share a time.

    That happens where shops 1 to 4 are taken for quarters, where weeks that start again for each
    shop are taken to come round, and where the rows are only counted.
    """
    keys = [name for name in clock.columns[1:] if KEY_NAME.fullmatch(name)]
    if not keys and clock.evidence <= Evidence.ORDER:
        labels = _label_columns(table.drop(columns=clock.columns, errors="ignore"))
        keys = [name for name in labels if KEY_NAME.fullmatch(name) and _is_in_blocks(table[name])]
    if keys:
        raise InputError(
            f"{by_advice(keys)} If the rows are one series, say what orders them with --time, or "
            "give --time none."
        )


def _is_in_blocks(labels: pd.Series) -> bool:
    return bool((labels != labels.shift()).sum() == labels.nunique())


def _is_key(column: pd.Series) -> bool:
    return cells.is_text(column) or bool(KEY_NAME.fullmatch(column.name))


def _label_columns(table: pd.DataFrame) -> list[str]:
    """Those of text or whole numbers whose values repeat, the likeliest keys first."""
    names = [
        str(name)
        for name, column in table.items()
        if not (clocks.TIME_NAME.fullmatch(name) or clocks.YEAR_NAME.fullmatch(name))
        and (cells.is_text(column) or (column.dtype.kind in "if" and not (column % 1).any()))
        and 2 <= column.nunique() <= len(column) / 2
    ]
    return sorted(names, key=lambda name: (not KEY_NAME.fullmatch(name), not _is_key(table[name])))
