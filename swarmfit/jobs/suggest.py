"""`suggest`: from a table, a fit or bare ranges to the next experiments."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from swarmfit import files
from swarmfit.checks import check_level, flag, whole
from swarmfit.errors import InputError, InputTypeError, spelled
from swarmfit.jobs.goals import Formulas, Settings, read_goals
from swarmfit.jobs.sources import source_of
from swarmfit.jobs.tables import READ_OPTIONS, Columns, TableFit, column_texts
from swarmfit.tables import Reading, ReadOptions, listed, read_file, write_table
from swarmfit.workflow.columns import cells, roles
from swarmfit.workflow.columns.added import predictions_among
from swarmfit.workflow.design.experiments import Experiments, check_length
from swarmfit.workflow.design.formulas import Formula, Parser, Vocabulary
from swarmfit.workflow.design.measured import place_of_sets, read_predictions
from swarmfit.workflow.design.suggestions import Suggestions, first_experiments, next_experiments
from swarmfit.workflow.fit.samples import choose_samples, typed_inputs

RESULT = "result"  # The target of a start, if nothing names one.
EXTENSIONS = (".csv", ".tsv", ".xlsx")


def suggest(
    fit: Any = None,
    n: int | None = None,
    *,
    maximize: Formulas = None,
    minimize: Formulas = None,
    hit: Settings = None,
    constraints: Formulas = None,
    fix: Settings = None,
    bounds: Settings = None,
    step: Settings = None,
    fractions: bool = False,
    extrapolate: bool = False,
    target: Columns = None,
    drop: Columns = None,
    level: float = 90,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Choose the next experiments to run, as ``swarmfit suggest`` does.

    The experiments are those that promise to improve the objectives most. With no objective, they
    are those that reduce the model's uncertainty most. With no data, they are spread over `bounds`.

    Parameters
    ----------
    fit
        The experiments so far: a DataFrame, a table's path, a `TableFit` or its folder. None asks
        for a first batch.
    n
        The number of experiments; by default 5. A first batch has by default 10, or twice the
        number of inputs plus 2 if that is more.
    maximize, minimize, hit, constraints, fix, step, fractions
        The objectives and limits, as for `design`.
    bounds
        For each input, a ``(low, high)`` pair or a list of categories. They may reach beyond the
        rows' range and categories, which are the default. A first batch also takes
        ``sf.Integer(1, 8)``, and ``sf.Choice([7, 28])`` for numbers that are levels.
    extrapolate
        Whether inputs that are strongly correlated in the rows may vary independently.
    target
        The measured columns of a table, if the objectives do not make them clear. For a first
        batch, the names of the columns to fill in.
    drop
        Columns of a table to leave out.
    level
        The coverage of the prediction intervals, in percent.
    seed
        The random seed of the batch.
    out
        A .csv, .tsv or .xlsx file for the rows, with an empty target to fill in. By default nothing
        is written.
    force
        Whether to replace an earlier `out`. The table itself is never replaced.
    **options
        The keywords of `read_table`, if `fit` is a table.

    Returns
    -------
    DataFrame
        A row for each experiment, with the best first: the inputs and, if there is data,
        ``predicted_<target>``, ``lower`` and ``upper``. ``attrs["notes"]`` has the notes.

    Examples
    --------
    >>> bounds = {"heat": (300, 400), "hours": (1, 5)}
    >>> runs = sf.suggest(bounds=bounds, n=8)
    >>> runs["purity"] = 90 - ((runs["heat"] - 360) / 20) ** 2 + runs["hours"]
    >>> batch = sf.suggest(runs, n=2, maximize="purity", bounds=bounds)
    >>> list(batch.columns)
    ['heat', 'hours', 'predicted_purity', 'lower', 'upper']
    """
    seed, level = whole("seed", seed, 0, 2**32 - 1), check_level(level)
    if unknown := [name for name in options if name not in READ_OPTIONS]:
        raise InputTypeError(f"suggest has no option {listed(unknown)}.")
    given: dict[str, Any] = {"maximize": maximize, "minimize": minimize, "hit": hit, "fix": fix}
    given |= {
        "constraints": constraints,
        "bounds": bounds,
        "step": step,
        "extrapolate": extrapolate,
    }
    fractions, force = flag("fractions", fractions), flag("force", force)
    path = Path(fit) if isinstance(fit, str | os.PathLike) else None
    if out is not None:
        _check_out(Path(out), path, force)
    is_table = isinstance(fit, pd.DataFrame) or bool(path and not _is_fit(path))
    if not is_table and (options or drop is not None or (fit is not None and target is not None)):
        name = next(iter(options), "target" if drop is None else "drop")
        raise InputError(f"--{name} is for reading a table. Give the table, or leave it out.")
    if isinstance(fit, list | tuple):
        raise InputTypeError("suggest takes one fit. For several targets, give their table.")
    if fit is None:
        found, notes = _start(read_goals(given), column_texts(target), n, seed), list[str]()
    else:
        experiments, notes = (
            _of_table(fit, ReadOptions(**options), column_texts(target), column_texts(drop), given)
            if is_table
            else _of_fit(fit)
        )
        goals = read_goals(given, experiments.encoding.columns)
        found = next_experiments(experiments, n, level, seed, fractions, **goals)
    if out is not None:
        with files.result_file(Path(out), force=force):
            write_table(found.blank, out)
    found.table.attrs["notes"] = list(map(spelled, [*notes, *found.notes]))
    return found.table


def _is_fit(path: Path) -> bool:
    return path.is_dir() or path.suffix == Path(files.MODEL_FILE).suffix


def _check_out(out: Path, source: Path | None, force: bool) -> None:
    sources = [] if source is None else source.iterdir() if source.is_dir() else [source]
    own = [each for each in sources if each == source or each.name in TableFit.FILES]
    files.check_destinations([out], [each for each in own if each.exists()], force=force)
    if out.suffix.lower() not in EXTENSIONS:
        raise InputError(f"Name the file {out.stem}.csv, {out.stem}.tsv or {out.stem}.xlsx.")


def _start(goals: dict[str, Any], targets: list[str], n: int | None, seed: int) -> Suggestions:
    """A first batch. The objectives do not affect it, but they name the columns to fill in."""
    if not goals["bounds"]:
        raise InputError(
            "Give a table or a fit, or, for a first batch, each input's range with --bounds."
        )
    texts = [*goals.pop("maximize"), *goals.pop("minimize"), *goals.pop("hit")]
    inputs = Parser([*goals["bounds"], *goals["fix"]], {})
    named = [text.strip() for text in texts if not _parsed(inputs, [text])]
    named = [text for text in named if not re.search(r"[+*^<>=]", text)]
    targets = [each.strip() for text in targets for each in re.split("[,，]", text)]
    return first_experiments(list(dict.fromkeys(targets or named or [RESULT])), n, seed, **goals)


def _parsed(parser: Parser, texts: Sequence[str]) -> list[Formula]:
    """The formulas that parse. Errors in the others are reported once the columns are settled."""
    formulas = []
    for text in texts:
        with suppress(InputError):
            formulas.append(parser(text))
    return formulas


def _of_table(
    table: Any, reader: ReadOptions, target: list[str], drop: list[str], given: Mapping[str, Any]
) -> tuple[Experiments, list[str]]:
    reading = read_file(table, reader, tolerant=True)
    check_length(len(reading.table))
    whole_table = reading.table
    goals, names = read_goals(given), list(whole_table)
    objectives = [*goals["maximize"], *goals["minimize"], *goals["hit"]]
    if added := predictions_among(names):
        added += [name for name in names[names.index(added[0]) :] if _is_formula(name, objectives)]
        reading = replace(reading, table=whole_table.drop(columns=added))
    words = [
        name
        for name, column in reading.table.items()
        if cells.is_text(column) and name not in reading.strays
    ]
    labels = {name: list(cells.as_labels(whole_table[name]).dropna().unique()) for name in words}
    parser = Parser([name for name in reading.table if name not in labels], labels)
    aims, limits = _parsed(parser, objectives), _parsed(parser, goals["constraints"])
    named = {name for each in aims + limits for name in each.names}
    dropped = roles.named_columns(reading.table, drop, "--drop")
    target = target or _meant_target(reading, dropped, aims, named, objectives)
    targets = roles.choose_targets(
        reading, roles.named_columns(reading.table, target, "--target"), dropped
    )[0]
    kept, vocabulary = named.difference(targets), Vocabulary(list(reading.table))
    for name in [*goals["bounds"], *goals["fix"], *goals["step"]]:
        with suppress(InputError):
            kept.add(vocabulary.find(name))
    # A formula can only name an amount, though a few whole numbers may look like classes.
    task = "regression" if named.intersection(targets).difference(words) else None
    samples = choose_samples(reading, target=target, drop=drop, keep=sorted(kept), task=task)
    parts = [each for each in (samples.rows, samples.own_test) if each is not None]
    experiments = Experiments.of(
        whole_table.drop(columns=added),
        pd.concat([each.inputs for each in parts]),
        pd.concat([each.targets for each in parts]),
        samples.unknown,
        samples.categories,
        samples.task == "classification",
    )
    notes = [
        f"Left out {name!r}: {why.partition('; --')[0]}." for name, why in samples.left_out.items()
    ]
    notes += [f"Left out, as earlier predictions: {listed(added)}."] * bool(added)
    if not target:
        notes.append(f"The target is {listed(experiments.targets)}, {samples.target_reason}.")
    return experiments, [*reading.notes, *notes]


def _is_formula(name: str, objectives: list[str]) -> bool:
    return name in map(str.strip, objectives) and bool(re.search(r"[-+*/^(]", name))


def _meant_target(
    reading: Reading,
    dropped: list[str],
    aims: list[Formula],
    named: set[str],
    objectives: list[str],
) -> list[str]:
    """The targets that the goals imply, or an empty list if the workflow's own guess will do.

    A measured result must never be taken for an input.
    """
    table = reading.table
    dates = [name for name, column in table.items() if column.dtype.kind in "mM"]
    guessed, last = roles.choose_targets(reading, [], dropped + dates)[0], table.columns[-1]
    lone = [each.column for each in aims if each.column and each.column not in guessed]
    doubted = lone
    if len(lone) == 1 and not named.intersection(guessed):
        # Results come first or last, so what follows one in the middle is likely another.
        doubted, guessed = guessed * (lone[0] != table.columns[0]), lone
    if doubted and table[guessed].notna().any(axis=None):
        raise InputError(
            f"The table does not say whether {listed(doubted)} is an input or a result. Name all "
            "the measured columns with --target."
        )
    empty = [name for name in guessed if table[name].isna().all()]
    if not objectives and last not in dropped and table[last].isna().all():
        empty.append(last)
    if empty:
        raise InputError(
            f"{empty[0]!r} has no values yet. Fill in the results, or name another --target."
        )
    return guessed if named.intersection(guessed) else []


def _of_fit(fit: Any) -> tuple[Experiments, list[str]]:
    source = source_of(fit)
    if source.rows is None:
        raise InputError(
            "Suggestions need the measured rows, which a model does not hold. Give the table, "
            "or the whole folder that fit wrote."
        )
    check_length(len(source.rows))
    written = fit.predictions if isinstance(fit, TableFit) else Path(fit, files.PREDICTIONS_FILE)
    model, encoding = source.model, source.model.encoding_
    categories = [each.name for each in encoding.columns if each.categories]
    if leaked := set(predictions_among([*encoding.names, *model.target_names_])):
        raise InputError(f"The fit learned from {listed(sorted(leaked))}. Fit again with --drop.")
    reading, names = read_predictions(model, written, ReadOptions())
    place = place_of_sets(list(reading.table))
    table = reading.table.iloc[:, :place]
    table = table.rename(columns={own: name for name, own in names.items()})
    pending = table.loc[reading.table.iloc[:, place] == "new", encoding.names]
    rows = source.rows.reset_index(drop=True)
    experiments = Experiments.of(
        table,
        rows[encoding.names],
        rows[model.target_names_].apply(
            roles.as_classes if source.has_classes else cells.as_numbers
        ),
        typed_inputs(pending, categories),
        categories,
        source.has_classes,
    )
    # The other notes are about the fit's own model, which suggestions do not use.
    return experiments, [each for each in source.notes if each.startswith("Left out")]
