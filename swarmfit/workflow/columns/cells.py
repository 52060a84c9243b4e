"""Finding columns by name, and reading their cells as numbers or as labels."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from swarmfit.errors import InputError
from swarmfit.tables import Reading, counted, listed, positional_name
from swarmfit.tables.cells import MISSING

LARGEST = 1e100  # Far beyond any measurement, and its square is still a float.
SLIP_SHARE = 0.1  # The largest share of a category's cells that may be typos.
TRUTHS = {"true": "1", "false": "0"}


def find_column(wanted: str, names: Iterable[str]) -> str | None:
    """The name that equals `wanted` or, failing that, differs only in case and spacing."""
    key = _comparable(wanted)
    alike = [name for name in names if _comparable(name) == key]
    if wanted in alike:
        return wanted
    if len(alike) > 1:
        raise InputError(f"{wanted!r} could be any of the columns {listed(alike)}. Rename one.")
    return alike[0] if alike else None


@lru_cache(maxsize=2**15)  # Matching a wide table compares each name with many.
def _comparable(name: str) -> str:
    # The apostrophe is the one that keeps a name such as =x from running as a formula.
    name = unicodedata.normalize("NFKC", name).casefold().removeprefix("'")
    return re.sub(r"[\s_]|(?<=\w)-(?=\w)", "", name)


def match_columns(wanted: Sequence[str], present: Sequence[str]) -> list[str]:
    """The column of `present` for each of `wanted`. Where either has no names, order decides."""
    nameless = is_nameless(present) or is_nameless(wanted)
    if nameless and len(present) == len(wanted):
        return list(present)
    # A column that has one input's exact name cannot also stand in for another.
    exact = set(wanted) & set(present)
    spare = [name for name in present if name not in exact]
    found = []
    missing = []
    for name in wanted:
        if name in exact:
            found.append(name)
        elif (match := find_column(name, spare)) is None:
            missing.append(name)
        else:
            found.append(match)
            spare = [other for other in spare if other != match]
    if missing and nameless:
        raise InputError(
            f"The model needs {counted(len(wanted), 'column')}, but the table has "
            f"{len(present):,} and no names to match them by. "
            f"Give it exactly these, in order or under these names: {listed(wanted)}."
        )
    if missing:
        raise InputError(
            f"The table lacks columns that the model needs: {listed(missing)}. "
            f"It has {listed(present)}. Add or rename them."
        )
    return found


def is_nameless(names: Sequence[str]) -> bool:
    """Whether these are the names that the reader gives to columns without any."""
    stem = positional_name(0).rstrip("0123456789")
    return all(name.startswith(stem) and name.removeprefix(stem).isdecimal() for name in names)


def is_text(column: pd.Series) -> bool:
    return bool(column.dtype.kind == "O")


def as_numbers(column: pd.Series) -> pd.Series:
    """The column as floats, NaN where empty, or an error that names the first other cell."""
    if column.dtype.kind in "mM":
        raise InputError(f"Column {column.name!r} holds dates or times, where numbers are needed.")
    is_float = column.dtype == np.float64
    numbers = column if is_float else pd.to_numeric(column, errors="coerce").astype(float)
    is_faulty = pd.notna(column.to_numpy()) & ~(np.abs(numbers.to_numpy()) <= LARGEST)
    if is_faulty.any():
        is_faulty[is_faulty] = as_labels(column[is_faulty]).notna()  # Spaces are an empty cell.
    if not is_faulty.any():
        return numbers
    faulty = column[is_faulty]
    others = f" The column has {counted(len(faulty), 'such cell')}." if len(faulty) > 1 else ""
    fault = "not a number" if np.isnan(numbers[is_faulty].iloc[0]) else "too large to compute with"
    raise InputError(
        f"Row {faulty.index[0]}, column {column.name!r} holds {str(faulty.iloc[0])!r}, which is "
        f"{fault}.{others} Correct it, or empty the cell."
    )


def as_labels(column: pd.Series) -> pd.Series:
    """The column as text, missing where empty."""
    if is_text(column) and pd.api.types.infer_dtype(column) not in ("string", "empty"):
        # Of mixed kinds, cells such as True and 1 are equal and yet have different labels.
        return column.astype(object).map(_label, na_action="ignore").astype(object)
    places, distinct = pd.factorize(column)
    labels = np.array([*map(_label, distinct), np.nan], object)
    return pd.Series(labels[places], column.index, object, column.name)


def _label(cell: object) -> str | float:
    # One empty cell makes floats of a column's whole numbers, and 2.0 must still be the label 2.
    is_whole = isinstance(cell, float | np.floating) and float(cell).is_integer()
    return f"{cell:z.0f}" if is_whole else str(cell).strip() or np.nan


def as_categories(column: pd.Series) -> pd.Series:
    """`as_labels`, with each category in its usual spelling."""
    labels = as_labels(column)
    return _replaced(labels, slips(labels))


def slips(labels: pd.Series) -> dict[str, str]:
    """Map each variant spelling to the usual one, where the two are equal once `folded`.

    Where a second spelling is too common for a slip, as with the genotypes AA and Aa, the
    spelling has a meaning, and all of that word's spellings stay apart.
    """
    alike: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for label, count in sorted(labels.value_counts().items()):
        alike[folded(label)][label] = count
    usual: dict[str, str] = {}
    for counts in alike.values():
        (first, _), *others = counts.most_common()
        expected = SLIP_SHARE * counts.total()
        if others and others[0][1] <= expected + 2.5 * np.sqrt(expected * (1 - SLIP_SHARE)):
            usual |= {label: first for label, _ in others}
    return usual


def folded(label: str) -> str:
    """The label without its case, spacing, width, leading apostrophe and closing punctuation."""
    text = "".join(unicodedata.normalize("NFKC", label).casefold().split())
    return text.lstrip("'").rstrip(".,;") or text


def aliases(known: Iterable[str]) -> dict[str, str]:
    """Each `folded` text that can mean only one of the known labels, with that label.

    Spreadsheets and readers make the number 7 of 007, and 1 of TRUE, so those count too.
    """
    spelled, valued = defaultdict(list), defaultdict(list)
    for label in filter(None, known):
        spelled[text := folded(label)].append(label)
        value = TRUTHS.get(text, text)
        if re.fullmatch(r"[+-]?[0-9]{1,15}(\.[0-9]+)?", value):
            valued[str(_label(float(value)))].append(label)
    valued |= {truth: valued[value] for truth, value in TRUTHS.items()}
    return {text: labels[0] for text, labels in (valued | spelled).items() if len(labels) == 1}


def as_known(column: pd.Series, known: Iterable[str]) -> pd.Series:
    """`as_labels`, in the spelling of `known` for each label that is one of those."""
    labels, exact = as_labels(column), set(known)
    others = [label for label in labels.unique() if isinstance(label, str) and label not in exact]
    meant = aliases(exact) if others else {}
    return _replaced(labels, {label: meant.get(folded(label), label) for label in others})


def labels_as_typed(reading: Reading, name: str, known: Iterable[str]) -> pd.Series:
    """`as_known` for a file's column. Where it holds only 007, the reader takes that for 7."""
    exact = {label for label in known if isinstance(label, str)}
    typed, read = as_known(reading.cells[name], exact), as_known(reading.table[name], exact)
    labels = read.where(~typed.isin(exact) & (read.isin(exact) | read.isna()), typed)
    # The reader may take NA for a category in one file, and for an empty cell in another.
    others = set(labels.dropna().unique()) - exact
    return labels.mask(labels.isin([label for label in others if label.lower() in MISSING]))


def _replaced(labels: pd.Series, replacements: dict[str, str]) -> pd.Series:
    if not replacements:
        return labels
    return labels.where(~labels.isin(replacements), labels.map(replacements))
