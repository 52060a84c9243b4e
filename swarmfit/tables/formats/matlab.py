"""A table from the matrices in a MATLAB file: inputs beside outputs, test rows below the rest."""

import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from swarmfit.errors import InputError
from swarmfit.tables.cells import MOST_LISTED, Block, counted, listed, row_numbers
from swarmfit.tables.formats.isolation import isolated
from swarmfit.tables.formats.matlab_files import KIND, load_variables
from swarmfit.tables.limits import check_cells, check_columns, damaged
from swarmfit.tables.options import ReadOptions, items

_SPLIT = re.compile(r"[_.]?(train(?:ing)?|test(?:ing)?|(?<=_)t[re]$|(?<=^[xy])t[re]$)_?", re.I)
_INPUT = re.compile(r"(.*[_.])?([xp]|in)|.*(inputs?|features?|attributes)(_?data)?", re.I)
_OUTPUT = re.compile(r"(.*[_.])?([yt]|out)|.*(outputs?|targets?|labels?|class(es)?)(_?data)?", re.I)


@dataclass(frozen=True, eq=False)
class _Variable:
    name: str
    matrix: pd.DataFrame

    @property
    def stem(self) -> str:
        """The name without "train" or "test"."""
        return _SPLIT.sub("", self.name).strip("_.")

    @property
    def is_test(self) -> bool:
        split = _SPLIT.search(self.name)
        return bool(split and split[1].lower().startswith("te"))

    @property
    def is_vector(self) -> bool:
        return 1 in self.matrix.shape

    @property
    def is_table(self) -> bool:
        return isinstance(self.matrix.columns[0], str)

    def __str__(self) -> str:
        return f"{self.name} ({self.matrix.shape[0]} x {self.matrix.shape[1]})"


def read_matlab(content: bytes, options: ReadOptions) -> Block:
    try:
        with TemporaryDirectory() as folder:
            found = isolated(len(content), load_variables, content, Path(folder, "copy.mat"))
    except ChildProcessError as error:
        raise damaged(KIND, error) from error
    except MemoryError as error:
        raise damaged(KIND, "it asks for far more memory than its size explains") from error
    unread = [name for name, cells in found.items() if cells is None]
    everything = [_Variable(name, pd.DataFrame(c)) for name, c in found.items() if c is not None]
    if not everything:
        raise InputError("It holds no numeric matrix and no table. Save one, or use writetable.")
    check_cells(sum(variable.matrix.size for variable in everything))
    train, test = _choose(everything, options)
    count = _count_samples(train, options.transpose)
    turned = {v.stem: _is_turned(v, count, train, options.transpose) for v in train}
    parts = {v.stem: v.matrix.T if turned[v.stem] else v.matrix for v in train}
    check_columns(sum(part.shape[1] for part in parts.values()))
    if test:
        parts = _with_test_rows(parts, test, turned, count)

    names, targets, notes = [], [], []
    for variable in train:
        stem, part = variable.stem, parts[variable.stem]
        is_output = len(parts) > 1 and bool(_OUTPUT.fullmatch(stem))
        if is_output and not variable.is_table and _is_one_hot(part):
            classes = part @ np.arange(1.0, part.shape[1] + 1)
            part = parts[stem] = classes.astype("category").to_frame()
            notes.append(f"{stem!r} is one-hot encoded, and is read as one column of classes.")
        width = part.shape[1]
        own = [f"{stem or 'x'}_{number}" for number in range(1, width + 1)]
        own = [stem or "x"] if width == 1 else [""] * width if len(parts) == 1 else own
        own = list(part.columns) if variable.is_table else own
        names += own
        targets += own if is_output else []
    lost = [name for name in unread if _OUTPUT.fullmatch(_SPLIT.sub("", name).strip("_."))]
    if lost and not targets and not options.sheet:
        raise InputError(
            f"{lost[0]!r} seems to be the output, but is not a matrix of real numbers or of "
            "labels. Save it as one, or name the variables to read with --sheet."
        )

    cells = pd.concat(parts.values(), axis="columns", ignore_index=True)
    cells.index = row_numbers(len(cells))
    how = [f"MATLAB's {_listed(train + test)}"]
    if any(turned[v.stem] for v in train if not v.is_vector):
        how.append("samples in columns")
    # Test inputs without outputs are rows to predict, not to test on.
    is_split = len(test) == len(train)
    if is_split:
        how.append(f"the last {counted(len(cells) - count, 'row')} for testing")
    if unused := [variable for variable in everything if variable not in train + test]:
        notes.append(f"Other variables, which --sheet would read: {_listed(unused)}.")
    if unread:
        notes.append(
            "Variables that are not read, because they are not a matrix or a table: "
            f"{listed(unread)}."
        )
    test_rows = cells.index[count:] if is_split else None
    return Block(cells, names, how, notes, targets=targets, test_rows=test_rows)


def _listed(variables: list[_Variable]) -> str:
    return ", ".join(map(str, variables[:MOST_LISTED])) + "..." * (len(variables) > MOST_LISTED)


def _choose(everything: list[_Variable], options: ReadOptions) -> tuple[list[_Variable], ...]:
    """The variables to set side by side, with outputs last, and those of the test rows."""
    advice = f"It holds {_listed(everything)}. Name the inputs and then the outputs with --sheet"
    if wanted := items(options.sheet):
        by_name = {variable.name: variable for variable in everything}
        if unknown := [name for name in wanted if name not in by_name]:
            raise InputError(f"There is no matrix {unknown[0]!r}. {advice}.")
        variables = [by_name[name] for name in dict.fromkeys(wanted)]
    else:
        longest = max(max(variable.matrix.shape) for variable in everything)
        variables = [v for v in everything if not _is_list_of_names(v.matrix, longest)]
    test = [variable for variable in variables if variable.is_test]
    train = [variable for variable in variables if not variable.is_test]
    if not train:
        train, test = test, []
    if not wanted:
        # A saved workspace also has the whole table from which the split was made.
        train = [v for v in train if test and v.stem != v.name] or train
        tables = [v for v in train if v.is_table]
        inputs = [v for v in train if _INPUT.fullmatch(v.stem)]
        outputs = [v for v in train if _OUTPUT.fullmatch(v.stem) and (inputs or not v.is_table)]
        pairs = [list(pair) for pair in product(inputs, outputs) if _common_sizes(list(pair))]
        if len(inputs) == len(outputs) == 1:
            train = inputs + outputs
        elif len(tables) == 1 and not outputs:
            rows = len(tables[0].matrix)
            train = [v for v in train if v.is_table or (v.is_vector and rows in v.matrix.shape)]
        elif len(outputs) > 1 or sum(not v.is_vector for v in train if v not in outputs) > 1:
            # Scripts tend to keep raw data in P and T, and scaled copies in p and t.
            pair = max(pairs, key=lambda two: sum(v.stem[0].isupper() for v in two), default=[])
            twins = [v for mate in pair for v in test if v.stem == mate.stem]
            example = ",".join(variable.name for variable in pair + twins) or "A,B"
            raise InputError(
                f"Its names do not tell which matrices make the table. {advice} {example}"
                f"{' or the like' * bool(pair)}."
            )
        train.sort(key=lambda v: (v in outputs, v.is_vector))
    stems = [variable.stem for variable in train]
    if len(set(stems)) < len(stems) or not _common_sizes(train):
        raise InputError(f"Its matrices are not the same samples side by side. {advice} A,B.")
    return train, [variable for variable in test if variable.stem in stems]


def _is_list_of_names(matrix: pd.DataFrame, longest: int) -> bool:
    """Whether it names columns or classes: the labels of samples repeat, or are the longest."""
    if 1 not in matrix.shape or matrix.size == longest:
        return False
    cells = matrix.to_numpy().ravel()
    return isinstance(cells[0], str) and len(set(cells)) == len(cells)


def _common_sizes(variables: list[_Variable]) -> set[int]:
    return set.intersection(*(set(v.matrix.shape[: 2 - v.is_table]) for v in variables)) - {1}


def _count_samples(variables: list[_Variable], transpose: bool | None) -> int:
    sizes = _common_sizes(variables)
    first = next((v for v in variables if not v.is_vector and not v.is_table), None)
    if first and transpose is not None:
        count = first.matrix.shape[transpose]
        if count not in sizes:
            raise InputError(
                f"With samples in {'columns' if transpose else 'rows'}, {_listed(variables)} do "
                "not have the same number of them. Leave out --transpose and --no-transpose."
            )
        return count
    if first and len(variables) == 1 and first.matrix.shape[0] < first.matrix.shape[1]:
        raise InputError(
            f"{first} has more columns than rows, and nothing else shows which are the samples. "
            "Give --transpose if they are the columns, or --no-transpose if they are the rows."
        )
    return max(sizes)


def _is_turned(
    variable: _Variable, count: int, variables: list[_Variable], transpose: bool | None
) -> bool:
    if variable.is_table or variable.matrix.shape != (count, count):
        return variable.matrix.shape[0] != count
    # A square matrix takes the orientation of the other matrices.
    return any(v.matrix.shape[0] != count for v in variables) if transpose is None else transpose


def _with_test_rows(
    parts: dict[str, pd.DataFrame], test: list[_Variable], turned: dict[str, bool], count: int
) -> dict[str, pd.DataFrame]:
    added = {}
    for variable in test:
        matrix = variable.matrix.T if turned[variable.stem] else variable.matrix
        fits = matrix.shape[1] == parts[variable.stem].shape[1]
        added[variable.stem] = matrix if fits else matrix.T
    rows = len(next(iter(added.values())))
    check_cells(rows * sum(part.shape[1] for part in parts.values()))
    if any(len(new) != rows or set(new) != set(parts[stem]) for stem, new in added.items()):
        raise InputError(
            f"The test matrices, {_listed(test)}, do not fit each other and those of the "
            f"{count} training samples. Name the ones to read with --sheet."
        )
    joined = parts | {s: pd.concat([parts[s], new], ignore_index=True) for s, new in added.items()}
    return {stem: part.reindex(range(count + rows)) for stem, part in joined.items()}


def _is_one_hot(matrix: pd.DataFrame) -> bool:
    known = matrix.dropna(how="all")
    is_binary = known.shape[1] > 1 and known.isin((0, 1)).all(axis=None)
    return bool(is_binary and (known.sum(axis=1) == 1).all())
