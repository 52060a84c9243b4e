"""Rows that belong together, as those of a patient who was measured many times do.

A model that has trained on a subject predicts its other rows better than those of a new subject. No
single sign tells a subject from a category or a quantity, so several must agree.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swarmfit.calendars import are_years
from swarmfit.errors import InputError
from swarmfit.workflow.columns.cells import as_categories, is_text
from swarmfit.workflow.columns.roles import named_columns
from swarmfit.workflow.columns.time import TIME_NAME

NEAR = 0.05  # In each input's spread.
FEWEST_TWINS = 0.1  # Of the test rows. Fewer hardly move a score.
MOST_NEAR_INPUTS = 30  # Bounds the search. Rows that agree in so many agree in the others.

Keys = NDArray[np.uint64]
Flags = NDArray[np.bool_]

Codes = NDArray[np.intp]
Kind = Literal["serial", "number", "code", "word"]

SUBJECT_NAME = re.compile(
    r"(?i)(subj(ect)?|patient|participant|person|individual|animal|受试者|被试|患者|病人)"
    r"[\s_.-]*(id|no|nr|number|code|name|编?号)?\.?"
)
ID_NAME = re.compile(r"(.*[\s_.-])?(?i:id|no|nr)\.?|.*[a-z](Id|ID)|.*编号")
FEWEST_LEVELS = 5
FEWEST_UNNAMED = 8  # Fewer are as likely the treatments of an experiment.
FEWEST_WORDS = 15
BEYOND_FACTORS = 30  # An experiment seldom gives one factor as many levels.
FEWEST_ROWS_A_LEVEL = 1.5
SIGNS_NEEDED = 4
# These bound the work on a large table.
MOST_CANDIDATES = 12
MOST_COMPANIONS = 40
MOST_LEVELS = 300
MOST_ROWS_A_LEVEL = 60


def find_copies(inputs: pd.DataFrame, targets: pd.DataFrame) -> pd.Series | None:
    """A key for each row, which equal rows share. None if no row is a copy.

    Where the columns take so few values that most rows recur by chance, as a ship's passengers do
    by class, sex and fate, each row is an observation of its own.
    """
    # Three columns tell most tables' rows apart, at a fraction of the cost.
    glance = row_keys(inputs.iloc[:, :2]) + row_keys(targets)
    ordered = np.sort(glance)
    is_suspect = np.isin(glance, ordered[1:][ordered[1:] == ordered[:-1]])
    if not inputs[is_suspect].join(targets[is_suspect]).duplicated().any():
        return None
    input_keys, target_keys = row_keys(inputs), row_keys(targets)
    keys = pd.util.hash_array(input_keys) + target_keys
    # How often would a row's inputs recur by chance? If they occur with several targets, count
    # them. Otherwise estimate it from the frequencies of their values in each column.
    alike = _counts(input_keys)
    shares = sum(np.log(_counts(_hashed(column)) / len(keys)) for _, column in inputs.items())
    recurrences = np.where(alike > _counts(keys), alike, len(keys) * np.exp(shares)) - 1
    is_chance = recurrences * _counts(target_keys) / len(keys) > 1
    return None if is_chance.mean() >= 0.5 else pd.Series(keys, inputs.index)


def row_keys(table: pd.DataFrame) -> Keys:
    return sum(_cell_keys(table), np.zeros(len(table), np.uint64))


def _cell_keys(table: pd.DataFrame) -> list[Keys]:
    """For each column, hashes that differ from another column's, so that a row's can be summed."""
    return [
        pd.util.hash_array(_hashed(column) + np.uint64(place))
        for place, (_, column) in enumerate(table.items())
    ]


def _hashed(column: pd.Series) -> Keys:
    # Adding zero turns -0 into 0.
    values = column.to_numpy() + 0.0 if column.dtype.kind == "f" else pd.factorize(column)[0]
    return np.asarray(pd.util.hash_array(values))


def _counts(keys: Keys) -> NDArray[np.intp]:
    """How many rows have each row's key."""
    codes = pd.factorize(keys)[0]
    return np.asarray(np.bincount(codes)[codes])


def near_twins(train: pd.DataFrame, test: pd.DataFrame) -> Flags:
    """Which test rows have a training row that differs in one input, or is almost identical.

    No row is marked unless such twins are three times as common as in a table with shuffled
    columns. On a full grid, or with one input, every row has neighbours, and so will any new row.
    """
    both = pd.concat([train, test], ignore_index=True)
    places = np.column_stack([_in_spreads(column) for _, column in both.items()])
    found = _twins_of_each_kind(places, len(train))
    if found.any(axis=0).mean() >= FEWEST_TWINS:
        dealt = _twins_of_each_kind(np.random.default_rng(0).permuted(places, axis=0), len(train))
        found[found.sum(axis=1) <= 3 * dealt.sum(axis=1) + 1] = False
    twins = np.asarray(found.any(axis=0))
    return twins & (twins.sum() >= max(FEWEST_TWINS * len(test), 3))


def _in_spreads(column: pd.Series) -> NDArray[np.float64]:
    """Categories, and empty cells, lie far from all else."""
    if is_text(column) or column.isna().all():
        return np.asarray(pd.factorize(column)[0], float)
    values = column.to_numpy(float)
    known = values[~np.isnan(values)]
    low, high = np.percentile(known, [25, 75])
    values = (values - known.min()) / (min(known.std(), high - low or np.inf) or 1)
    return np.nan_to_num(values, nan=-1)


def _twins_of_each_kind(places: NDArray[np.float64], train_rows: int) -> Flags:
    """A row of flags for each input that may differ, and one for being close in all."""
    cells = _cell_keys(pd.DataFrame(places))
    rests = np.sum(cells, axis=0) - cells
    equal = [pd.Index(rest[train_rows:]).isin(rest[:train_rows]) for rest in rests]
    return np.array([*equal, _close_in_all(places, train_rows)])


def _close_in_all(places: NDArray[np.float64], train_rows: int) -> Flags:
    from scipy.spatial import KDTree

    points = places[:, np.unique(np.linspace(0, places.shape[1] - 1, MOST_NEAR_INPUTS, dtype=int))]
    # A k-d tree cannot separate equal rows, and would compare each test row with them all.
    tree = KDTree(pd.DataFrame(points[:train_rows]).drop_duplicates(), balanced_tree=False)
    distances, _ = tree.query(points[train_rows:], p=np.inf, distance_upper_bound=NEAR)
    return np.asarray(np.isfinite(distances))


@dataclass(frozen=True, eq=False)
class Groups:
    """Rows that must stay on one side of a split: those of one subject, or else duplicates."""

    numbers: pd.Series
    """Each row's group, counted from 0 in the order of the rows."""
    subject: list[str]
    """The columns that name the subject, if there is one."""


def group_rows(
    inputs: pd.DataFrame, targets: pd.DataFrame, subjects: pd.DataFrame, copies: pd.Series | None
) -> Groups | None:
    """`subjects` may have no columns. `copies` are as `find_copies` gives them."""
    index = targets.index
    if subjects.empty:
        return None if copies is None else Groups(_numbered(copies[index]), [])
    subjects = subjects.loc[index].apply(_respelled)
    # A row without a name is a subject of its own.
    nameless = np.where(subjects.isna().all(axis="columns"), np.arange(len(index)), 0)
    numbers = _numbered(pd.Series(row_keys(subjects) + nameless.astype(np.uint64), index))
    if find_copies(inputs, targets) is not None:
        # Subjects whose rows are all equal are one, entered twice.
        contents = pd.Series(pd.util.hash_array(row_keys(inputs.join(targets))), index)
        numbers = _numbered(contents.groupby(numbers).transform("sum"))
    return Groups(numbers, list(subjects))


def _numbered(keys: pd.Series) -> pd.Series:
    return pd.Series(pd.factorize(keys)[0], keys.index)


def _respelled(column: pd.Series) -> pd.Series:
    is_repeated = is_text(column) and column.nunique() <= len(column) / FEWEST_ROWS_A_LEVEL
    return as_categories(column) if is_repeated else column


def asked_subject(table: pd.DataFrame, texts: Sequence[str], targets: list[str]) -> list[str]:
    """The columns that `--group` names."""
    if [text.strip().lower() for text in texts] in (["none"], [""]):
        return []
    subject = named_columns(table, texts, "--group")
    if both := [name for name in subject if name in targets]:
        raise InputError(f"{both[0]!r} is the target, and cannot be --group. Change --target.")
    return subject


@dataclass(frozen=True, eq=False)
class Levels:
    """A column whose values repeat, and could be labels.

    Attributes
    ----------
    kind
        Whole numbers that were given out in turn, other whole numbers, codes such as ``M07``,
        or words.
    codes, sizes
        Each row's level, counted in the labels' own order, or -1; and each level's rows.
    """

    name: str
    kind: Kind
    codes: Codes
    sizes: Codes

    @classmethod
    def of(cls, column: pd.Series) -> Self | None:
        name = str(column.name)
        if TIME_NAME.fullmatch(name) or not (is_text(column) or _are_whole(column.iloc[:100])):
            return None
        codes, labels = pd.factorize(_respelled(column))
        filled = np.count_nonzero(codes >= 0)
        repeats = FEWEST_LEVELS <= len(labels) <= filled / FEWEST_ROWS_A_LEVEL
        if not repeats or filled < 0.9 * len(column):
            return None
        kind: Kind | None
        if is_text(column):
            labels = labels.astype(str)
            kind = "code" if labels.str.contains(r"\d").mean() > 0.9 else "word"
            labels = labels.str.replace(r"\d+", lambda run: run[0].zfill(20), regex=True)
        elif (kind := _kind_of_numbers(pd.Series(labels), name)) is None:
            return None
        codes = np.where(codes < 0, -1, labels.argsort().argsort()[codes])
        return cls(name, kind, codes, np.bincount(codes[codes >= 0]))

    @property
    def are_many(self) -> bool:
        """Subjects are many with few rows each. Categories are few with many."""
        return bool(len(self.sizes) >= self.sizes.mean())

    @property
    def are_even(self) -> bool:
        """Whether the levels' sizes are more even than they would be by chance."""
        return bool(self.sizes.var() < 0.35 * (self.sizes.mean() - 1))

    @property
    def are_blocks(self) -> bool:
        return bool(np.count_nonzero(np.diff(self.codes[self.codes >= 0])) < 1.1 * len(self.sizes))

    @property
    def plain_signs(self) -> int:
        """The signs of a subject that the column shows without the other columns."""
        named = 3 if SUBJECT_NAME.fullmatch(self.name) else 2 * bool(ID_NAME.fullmatch(self.name))
        return named + self.are_many + self.are_even + self.are_blocks

    def sampled_rows(self) -> Codes:
        """The places of the first rows of the first levels, level by level."""
        places = np.flatnonzero((self.codes >= 0) & (self.codes < MOST_LEVELS))
        places = places[np.argsort(self.codes[places], kind="stable")]
        codes = self.codes[places]
        return places[np.arange(len(codes)) - np.searchsorted(codes, codes) < MOST_ROWS_A_LEVEL]


def find_subject(
    table: pd.DataFrame, names: Sequence[str], target: str, time_order: pd.Index | None = None
) -> list[str]:
    """The column among `names` that identifies each row's subject, if there is one."""
    candidates = [levels for name in names if (levels := Levels.of(table[name]))]
    candidates.sort(key=lambda levels: -levels.plain_signs)
    found = {
        levels.name: (signs, len(levels.sizes))
        for levels in candidates[:MOST_CANDIDATES]
        if levels.plain_signs and (signs := _signs(levels, table, target)) >= SIGNS_NEEDED
    }
    if not found:
        return []
    name = max(found, key=found.__getitem__)
    if time_order is not None and _are_followed_in_time(table[name].reindex(time_order).dropna()):
        return []
    return [name]


def is_named_as_subject(column: pd.Series) -> bool:
    return bool(SUBJECT_NAME.fullmatch(str(column.name)) and Levels.of(column))


def _are_followed_in_time(subjects: pd.Series) -> bool:
    """Whether a few subjects run through a long record, as the shops of a chain do.

    Then the aim is to predict their future, not new subjects. The rows are in time order.
    """
    count, latest = subjects.nunique(), subjects.iloc[-len(subjects) // 5 :]
    are_present = latest.nunique() > count / 2
    return bool(count**2 < len(subjects) and are_present and not is_named_as_subject(subjects))


def _are_whole(values: pd.Series) -> bool:
    return values.dtype.kind in "if" and bool((values.dropna() % 1 == 0).all())


def _kind_of_numbers(labels: pd.Series, name: str) -> Kind | None:
    """The kind of these numeric labels, or None if they are not identifiers (doses, years)."""
    if not _are_whole(labels) or not labels.between(0, 1e18).all():
        return None
    if SUBJECT_NAME.fullmatch(name) or ID_NAME.fullmatch(name):
        return "serial"
    if are_years(labels) or (labels % 5 == 0).mean() > 0.7:
        return None
    return "serial" if (np.diff(np.sort(labels)) == 1).mean() >= 0.6 else "number"


def _signs(levels: Levels, table: pd.DataFrame, target: str) -> int:
    """How many signs of a subject the column shows; none if it is better explained otherwise."""
    places = levels.sampled_rows()
    codes, count = levels.codes[places], len(levels.sizes)
    others = _companions(table.drop(columns=target), levels, places)
    traits = [each for each in others if _is_trait(each, codes)]
    has_occasions = any(_marks_occasions(each, codes) for each in others)
    outcome = table[target].iloc[places]
    effect = _effect(_ranks(outcome), others, codes)
    signs = levels.plain_signs + min(len(traits), 2) + has_occasions + (effect == "own")

    is_id = bool(ID_NAME.fullmatch(levels.name))
    is_measured_again = has_occasions or (levels.are_even and bool(traits))
    if SUBJECT_NAME.fullmatch(levels.name) and (levels.kind != "word" or levels.are_many):
        return signs
    if is_id and levels.are_many and count >= BEYOND_FACTORS:
        return signs + 1
    if levels.kind == "word":
        # Places, makes and varieties have names too, and are what a model is asked about.
        is_telling = count >= (FEWEST_WORDS if traits else BEYOND_FACTORS)
        return signs - 1 if is_measured_again and is_telling else 0

    # Subjects may be numbered by treatment, but then something else is known of each as well.
    is_described = any(is_id or levels.kind == "code" or not _is_sorted(each) for each in traits)
    is_amount = not is_text(outcome) and outcome.nunique() > max(2, min(count / 4, 12))
    is_quantity = effect == "trend" and is_amount and not is_described
    is_factor = count < FEWEST_UNNAMED and not (is_id and has_occasions)
    stands_out = is_id or traits or effect == "own" or (count >= BEYOND_FACTORS and has_occasions)
    is_category = not (levels.are_many or (is_measured_again and (levels.are_blocks or traits)))
    if is_quantity or is_factor or is_category or not stands_out:
        return 0
    if levels.kind == "number":
        return signs - 1 if has_occasions and levels.are_even else 0
    return signs


def _companions(table: pd.DataFrame, levels: Levels, places: Codes) -> list[Codes]:
    """The ranks of the other columns, but for those that say the same, as a dose's logarithm."""
    distances = abs(np.arange(table.shape[1]) - table.columns.get_loc(levels.name))
    nearest = np.argsort(distances, kind="stable")[1 : MOST_COMPANIONS + 1]
    codes = levels.codes[places]
    return [
        ranks
        for _, column in table.iloc[places, nearest].items()
        if not ((ranks := _ranks(column)) == codes).all() and np.ptp(ranks + codes)
    ]


def _is_sorted(ranks: Codes) -> bool:
    steps = np.diff(ranks)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _ranks(column: pd.Series) -> Codes:
    """Equal for equal cells, and in the order of numbers or dates."""
    return np.asarray(pd.factorize(column, sort=not is_text(column), use_na_sentinel=False)[0])


def _chance_of_a_tie(ranks: Codes) -> float:
    counts = np.bincount(ranks)
    return float(counts @ (counts - 1) / (len(ranks) * (len(ranks) - 1)))


def _is_trait(ranks: Codes, codes: Codes) -> bool:
    """Whether a column stays the same within each level, as a patient's sex does."""
    changes = np.diff(ranks)[np.diff(codes) == 0] != 0
    expected = (1 - _chance_of_a_tie(ranks)) * len(changes)
    return bool(expected >= 8 and changes.sum() <= 0.02 * expected)


def _marks_occasions(ranks: Codes, codes: Codes) -> bool:
    """Whether each level goes through a column's values once, as through the weeks of a trial."""
    steps, is_within = np.diff(ranks), np.diff(codes) == 0
    sizes, pairs = np.bincount(codes), np.unique(codes * len(ranks) + ranks, return_counts=True)[1]
    expected = _chance_of_a_tie(ranks) * (sizes @ (sizes - 1)) / 2
    never_recurs = expected >= 8 and pairs @ (pairs - 1) / 2 <= 0.05 * expected
    # Times that differ by subject still rise, and start again with the next one.
    rises = is_within.sum() >= 16 and (steps[is_within] > 0).mean() >= 0.98
    is_row_order = ranks.max() + 1 == len(ranks)
    return bool(
        never_recurs or (rises and not is_row_order and (steps[~is_within] < 0).mean() > 0.8)
    )


def _effect(outcome: Codes, others: list[Codes], codes: Codes) -> Literal["none", "trend", "own"]:
    """What the levels do to the target, beyond what the other columns do.

    With a quantity, the effects lie on a curve. With subjects, neighbouring numbers have effects
    that are no more alike than any others.
    """
    design = np.column_stack([np.ones(len(codes)), *others])
    rest = outcome - design @ np.linalg.lstsq(design, outcome)[0]
    sizes = np.bincount(codes)
    means = np.bincount(codes, rest) / sizes
    noise = np.square(rest - means[codes]).sum() / max(len(codes) - len(sizes), 1)
    between = sizes @ means**2 / (len(sizes) - 1)
    # Both are variances that chance alone would make equal to the noise.
    jagged = np.mean(np.diff(means, 2) ** 2 / np.convolve(1 / sizes, [1, 4, 1], "valid"))
    beyond_chance = (1 + 5 / np.sqrt(len(sizes))) * noise + 1e-9
    if between > beyond_chance and jagged < 0.2 * between:
        return "trend"
    return "own" if min(between, jagged) > beyond_chance else "none"
