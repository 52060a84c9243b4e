"""Holding out test rows, once or in folds.

scikit-learn is imported only to draw rows, as that takes longer than all else that `inspect` does.
"""

import warnings
from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
import pandas as pd

from swarmfit.errors import InputError
from swarmfit.tables import counted, listed
from swarmfit.workflow.fit.samples import Rows, Samples

DEFAULT_TEST_SIZE = 0.2
FEWEST_TRAINING_ROWS = 2


@dataclass(frozen=True)
class Split:
    train: Rows
    test: Rows
    unscored: Rows | None = None
    """Held out too, but with a wild cell."""


@dataclass(frozen=True)
class Splitting:
    """How the samples are split.

    `test_size` is a fraction below 1 or a count. Without `shuffle`, the test rows come after the
    training rows; left at None, that is so for a record over time that has no subjects. What is
    drawn is groups, and without `Samples.groups` each row is one.
    """

    samples: Samples
    test_size: float | None = None
    folds: int | None = None
    shuffle: bool | None = None

    def __post_init__(self) -> None:
        given = {"--test-size": self.test_size, "--folds": self.folds}
        options = [option for option, value in given.items() if value is not None]
        if len(options) > 1:
            raise InputError("--test-size and --folds are two ways to test. Choose one.")
        if self.shuffle is not None and self.samples.marks:
            options.append("--shuffle" if self.shuffle else "--no-shuffle")
        if options and self.samples.marks:
            raise InputError(
                f"--split-column already chooses the test rows. Leave out {options[0]}."
            )
        if options and self.samples.own_test is not None:
            raise InputError(f"The test rows are already given. Leave out {options[0]}.")

    @property
    def is_random(self) -> bool:
        is_record = self.samples.time_order is not None and not self.subject
        wanted = not is_record if self.shuffle is None else self.shuffle
        return wanted and self.samples.own_test is None

    @property
    def subject(self) -> list[str]:
        return [] if self.samples.groups is None else self.samples.groups.subject

    @cached_property
    def groups(self) -> pd.Series:
        """Each row's group, counted from 0 in the order of the rows."""
        if self.samples.groups is not None:
            return self.samples.groups.numbers
        return pd.Series(np.arange(len(self.samples.rows)), self.samples.rows.targets.index)

    def splits(self, seed: int) -> list[Split]:
        rows = self.samples.rows
        if self.samples.own_test is not None:
            splits = [Split(rows, self.samples.own_test)]
        else:
            pairs = self._folds(self.folds, seed) if self.folds else [self._hold_out(seed)]
            splits = [Split(self._rows_of(train), self._rows_of(test)) for train, test in pairs]
        for split in splits:
            self._check_training_rows(split.train)
        return splits

    def describe(self, seed: int) -> str:
        train, test = self._sizes(seed)
        stratified = ", stratified" * self.is_stratified
        if self.folds:
            how = f"drawn with seed {seed}{stratified}"
            if not self.is_random:
                how = "each trained on the rows before it"
            sizes = f"{len(self.samples.rows):,} in {self.folds} folds"
        else:
            how = f"drawn with seed {seed}{stratified}" if self.is_random else "the last ones"
            sizes = f"{train:,} to train, {test:,} to test"
        if self.samples.own_test is not None:
            return f"{sizes} ({self.samples.marks.reason if self.samples.marks else 'as given'})"
        if self.shuffle is None and not self.is_random:
            how += f", because {self.samples.time_order}; --shuffle draws them at random"
        if self.subject:
            how += f"; each of {len(self._labels):,} subjects in {listed(self.subject)} on one side"
        elif copies := len(self.groups) - len(self._labels):
            how += f"; {counted(copies, 'repeated row')} kept with the first"
        return f"{sizes} ({how})"

    @property
    def _has_classes(self) -> bool:
        return self.samples.task == "classification"

    @cached_property
    def is_stratified(self) -> bool:
        """Subjects that have classes of their own cannot be shared out by class."""
        can_share = not self.subject or self._labels.duplicated(keep=False).mean() >= 0.75
        return self._has_classes and self.is_random and bool(can_share)

    @cached_property
    def _labels(self) -> pd.Series:
        """A target for each group: its rarest class, which is the hardest to stratify."""
        labels = self.samples.rows.targets.iloc[:, 0].reset_index(drop=True)
        if self.samples.groups is None:
            return labels
        rarity = labels.map(labels.value_counts())
        return labels[rarity.groupby(self.groups.to_numpy()).idxmin()].reset_index(drop=True)

    def _rows_of(self, groups: pd.Index) -> Rows:
        return self.samples.rows.at(self.groups.index[self.groups.isin(groups)])

    def _sizes(self, seed: int) -> tuple[int, int]:
        """The training and the test rows of the first split."""
        if self.folds or not self.is_random or self.samples.groups is not None:
            first = self.splits(seed)[0]
            return len(first.train), len(first.test)
        count, _ = self._count_and_pool()
        self._check_training_rows(self.samples.rows)
        return len(self.samples.rows) - count, count

    def _hold_out(self, seed: int) -> tuple[pd.Index, pd.Index]:
        count, pool = self._count_and_pool()
        drawn, spare = pool.index[::-1][:count], pool.index[::-1][count:]
        if self.is_random:
            from sklearn.model_selection import train_test_split

            strata = pool if self.is_stratified else None
            spare, drawn = train_test_split(
                pool.index, test_size=count, stratify=strata, random_state=seed
            )
        if self.samples.groups is not None:
            queue = pool[drawn.append(spare)]
            drawn = self._evened(queue if self.is_stratified else pd.Series(0, queue.index), count)
        return self._labels.index.difference(drawn), drawn

    def _evened(self, strata: pd.Series, count: int) -> pd.Index:
        """The test groups: about the first `count`, adjusted to come nearest to the test size."""
        sizes, wanted = self.groups.value_counts(), self._test_count(len(self.groups))
        chosen = []
        for stratum, share in strata.iloc[:count].value_counts(normalize=True).items():
            queue = sizes[strata.index[strata == stratum]]
            # A group that is far too large for the test set is used for training.
            queue = queue.iloc[np.argsort(queue.to_numpy() > 2 * share * wanted, kind="stable")]
            misses = abs(queue.cumsum().to_numpy()[:-1] - share * wanted)
            chosen.extend(queue.index[: misses.argmin() + 1])
        return pd.Index(chosen)

    def _count_and_pool(self) -> tuple[int, pd.Series]:
        """How many groups to hold out, and the targets of those that may be."""
        labels, rows = self._labels, len(self.groups)
        if len(labels) < 2 <= rows:
            fix = "Change --group." if self.subject else "Add other rows."
            raise InputError(
                f"All {rows:,} rows belong together, so none can be held out for testing. {fix}"
            )
        count = int(np.clip(round(self._test_count(rows) * len(labels) / rows), 1, len(labels) - 1))
        if not self.is_stratified:
            return count, labels
        # A class of one group cannot be on both sides, so it trains.
        shared = labels[labels.duplicated(keep=False)]
        if self.test_size is None:
            count = max(count, shared.nunique())
        if min(count, len(shared) - count) < max(shared.nunique(), 1):
            what, fix = ("subjects", " or --group") if self.subject else ("rows", "")
            raise InputError(
                f"Holding out {count:,} of {len(labels):,} {what} cannot put each of the "
                f"{shared.nunique() or labels.nunique()} classes on both sides. "
                f"Change --test-size{fix}."
            )
        return count, shared

    def _test_count(self, total: int) -> int:
        size = DEFAULT_TEST_SIZE if self.test_size is None else self.test_size
        if not (0 < size < 1 or (size >= 1 and float(size).is_integer())):
            raise InputError(
                f"--test-size must be a fraction between 0 and 1 or a count of rows, not {size:g}."
            )
        # Rounded first, or 0.07 of 100 rows would be 8.
        count = max(ceil(round(size * total, 9)), 1) if size < 1 else int(size)
        if self.test_size is None and self._has_classes:
            count = max(count, self.samples.rows.targets.iloc[:, 0].nunique())
        if total - count < FEWEST_TRAINING_ROWS:
            raise InputError(
                f"Holding out {count:,} of {counted(total, 'row')} leaves fewer than "
                f"{FEWEST_TRAINING_ROWS} to train on. Add rows, or lower --test-size."
            )
        return count

    def _folds(self, count: int, seed: int) -> list[tuple[pd.Index, pd.Index]]:
        from sklearn.model_selection import KFold, StratifiedKFold, TimeSeriesSplit

        labels = self._labels
        most = len(labels) if self.is_random else len(labels) - FEWEST_TRAINING_ROWS
        if self.is_stratified:
            most = labels.value_counts().max()
        if not 2 <= count <= most:
            what = "subjects" if self.subject else "rows"
            raise InputError(f"For these {what}, --folds must be from 2 to {most:,}, not {count}.")
        kind = StratifiedKFold if self.is_stratified else KFold
        splitter = (
            kind(count, shuffle=True, random_state=seed)
            if self.is_random
            else TimeSeriesSplit(count)
        )
        with warnings.catch_warnings():
            # Scores pool the folds, so a rare class need not be in each.
            warnings.filterwarnings("ignore", "The least populated class")
            places = list(splitter.split(np.empty(len(labels)), labels))
        return [(labels.index[train], labels.index[test]) for train, test in places]

    def _check_training_rows(self, train: Rows) -> None:
        if len(train) < FEWEST_TRAINING_ROWS:
            raise InputError(f"Only {counted(len(train), 'row')} would train the model. Add rows.")
        if self._has_classes and train.targets.iloc[:, 0].nunique() < 2:
            can_shuffle = not self.is_random and self.samples.own_test is None
            fix = "Add --shuffle." if can_shuffle else "Add rows of the others."
            label = str(train.targets.iat[0, 0])
            raise InputError(f"The training rows would hold only the class {label!r}. {fix}")
