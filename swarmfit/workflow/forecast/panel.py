"""Forecasting many series: their results, one summary, and long tables."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from swarmfit.checks import check_level
from swarmfit.errors import InputError, spelled
from swarmfit.forecast import AutoForecaster, Backtest, Forecaster, PanelForecaster
from swarmfit.tables import counted, listed
from swarmfit.workflow.forecast import evaluation
from swarmfit.workflow.forecast.evaluation import ForecastResult
from swarmfit.workflow.forecast.keys import key_frame
from swarmfit.workflow.forecast.long_table import TablePanel, none_left
from swarmfit.workflow.forecast.series import TableSeries

MOST_NAMED = 3
SERIES_FILE = "series.csv"


@dataclass(frozen=True, eq=False)
class PanelResult:
    """`results` are by the series' names. `left_out` has the reason for each of the others."""

    panel: TablePanel
    title: str
    model: PanelForecaster
    results: dict[str, ForecastResult]
    left_out: dict[str, str]
    horizon: int
    level: float

    @property
    def target(self) -> str:
        return next(iter(self.results.values())).series.target

    @property
    def drivers(self) -> list[str]:
        return list(dict.fromkeys(chain(*(each.series.drivers for each in self.results.values()))))

    @property
    def span(self) -> str:
        pasts = [each.series.past for each in self.results.values()]
        low, high = min(map(len, pasts)), max(map(len, pasts))
        steps = counted(high, "step") if low == high else f"{low:,} to {high:,} steps"
        text = f"{len(pasts):,} of {self.target!r} by {listed(self.panel.keys.columns)}, of {steps}"
        if not (columns := next(iter(self.results.values())).series.time_columns):
            return f"{text} in the order of the rows"
        frequencies = dict.fromkeys(past.timeline.frequency for past in pasts)
        return f"{text}, {' or '.join(frequencies)} by {listed(columns)}"

    @cached_property
    def by_size(self) -> list[str]:
        """The series' names, those with the largest forecasts first."""
        return sorted(self.results, key=lambda name: -np.abs(self.results[name].forecast).sum())

    @cached_property
    def backtests(self) -> dict[str, Backtest]:
        """All the series' forecasts together. Without a season, the last value stands in."""
        tests = [each.backtests for each in self.results.values()]
        steps = max(each[self.title].actual.shape[1] for each in tests)

        def pooled(name: str) -> Backtest:
            own = [each.get(name, each["Last value"]) for each in tests]
            origins = np.concatenate([test.origins for test in own])
            numbers, start = np.full((2, len(origins), steps), np.nan), 0
            for test in own:
                rows, columns = test.actual.shape
                numbers[:, start : start + rows, :columns] = test.actual, test.predicted
                start += rows
            return Backtest(origins, *numbers)

        return {name: pooled(name) for name in dict.fromkeys(chain(*tests))}

    @cached_property
    def errors(self) -> pd.DataFrame:
        """Each series' `mae`, that of its better naive forecast, and their ratio."""
        rows = [
            [_mean_error(test) for test in each.backtests.values()]
            for each in self.results.values()
        ]
        table = pd.DataFrame(
            [(own, min(naive)) for own, *naive in rows], list(self.results), ["mae", "naive_mae"]
        )
        return table.assign(
            mae_ratio=table["mae"] / table["naive_mae"].where(table["naive_mae"] > 0)
        )

    @property
    def standing(self) -> tuple[int, int, float]:
        """How many series beat the naive forecast, how many could, and their median ratio."""
        ratios = self.errors["mae_ratio"].dropna()
        better = int((ratios < 1 - evaluation.SAME_ERROR).sum())
        return better, len(ratios), float(ratios.median()) if len(ratios) else np.nan

    @property
    def verdict(self) -> str:
        better, count, ratio = self.standing
        if self.errors["mae"].isna().all():
            return "The series are too short for a backtest."
        if not count:
            return "In the backtests, a naive forecast made no error in any series."
        gain = f"{abs(1 - ratio):.0%} {'lower' if ratio < 1 else 'higher'}"
        return (
            "In forecasts from earlier times, the mean absolute error was below that of the better "
            f"naive forecast in {better:,} of {count:,} series. At the median it was "
            f"{'the same' if abs(1 - ratio) <= evaluation.SAME_ERROR else gain}."
        )

    @cached_property
    def series_notes(self) -> dict[str, list[str]]:
        return {name: [*each.series.notes, *each.notes] for name, each in self.results.items()}

    @cached_property
    def notes(self) -> list[str]:
        """Each kind of note once, however many series have it."""
        reasons = {name: [why] for name, why in self.left_out.items()}
        return [
            *self.panel.notes,
            *gathered(reasons, len(self.results) + len(reasons), "Left out"),
            *self._end_notes(),
            *gathered(self.series_notes, len(self.results)),
        ]

    def _end_notes(self) -> list[str]:
        starts = {name: each.times[0] for name, each in self.results.items()}
        usual = Counter(starts.values()).most_common(1)[0][0]
        if not (others := [name for name, start in starts.items() if start != usual]):
            return []
        return [
            f"Each forecast goes on from its own series' last value. Most start at {usual}, but not "
            f"those of {len(others):,} series: {_some(others)}."
        ]


def _mean_error(test: Backtest) -> float:
    errors = np.abs(test.errors[~np.isnan(test.errors)])
    return float(errors.mean()) if errors.size else np.nan


def gathered(notes: Mapping[str, Sequence[str]], count: int, start: str = "") -> list[str]:
    """Notes that begin alike are of one kind, of which the first series' is the example."""
    kinds: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for name, texts in notes.items():
        for text in texts:
            kinds[re.split(r"(?<!\S)\d|:", text)[0]].setdefault(name, text)
    lines = []
    for texts_of in sorted(kinds.values(), key=len, reverse=True):
        name, text = next(iter(texts_of.items()))
        who = f"{len(texts_of):,} series ({_some(list(texts_of))})"
        who = (
            repr(name) if len(texts_of) == 1 else "every series" if len(texts_of) == count else who
        )
        example = "" if len(set(texts_of.values())) == 1 else f", such as {name!r}"
        lines.append(f"{f'{start},' if start else 'For'} {who}{example}: {text}")
    return lines


def _some(names: list[str]) -> str:
    more = len(names) - MOST_NAMED
    return listed(names[:MOST_NAMED]) + f" and {more:,} more" * (more > 0)


def usual_future(series: Collection[TableSeries]) -> int:
    """The future rows that most series have. A few that end in empty cells set no horizon."""
    counts = [len(each.future) for each in series if len(each.future)]
    return Counter(counts).most_common(1)[0][0] if 2 * len(counts) > len(series) else 0


def look_ahead_by(
    panel: TablePanel, forecaster: Forecaster, title: str, horizon: int | None, level: float
) -> PanelResult:
    """`look_ahead` for every series, with one horizon."""
    level, series = check_level(level), panel.series
    longest = max((each.past for each in series.values()), key=len)
    horizon = horizon or usual_future(series.values()) or AutoForecaster().horizon_for(longest)
    settings = {
        name: evaluation.settings_for(forecaster, each, horizon) for name, each in series.items()
    }
    model = PanelForecaster(forecaster).learn(
        {name: each.past for name, each in series.items()}, settings
    )
    result = results_of(panel, model, title, horizon, level)
    model.forecasters_ = {name: model.forecasters_[name] for name in result.results}
    model.failures_ = dict(result.left_out)
    return result


def results_of(
    panel: TablePanel,
    model: PanelForecaster,
    title: str,
    horizon: int,
    level: float,
    model_names: Mapping[str, Any] | None = None,
) -> PanelResult:
    """`model_names` are for a model that knows the series by other names than the table's."""
    results, left_out = {}, dict(panel.left_out)
    for name, series in panel.series.items():
        known_as = (model_names or {}).get(name, name)
        if (own := model.forecasters_.get(known_as)) is None:
            left_out[name] = model.failures_[known_as]
            continue
        try:
            results[name] = evaluation.result_of(series, own, title, horizon, level)
        except InputError as error:
            left_out[name] = error.args[0]
    if not results:
        raise none_left(left_out)
    return PanelResult(panel, title, model, results, left_out, horizon, level)


def long_frame(
    result: PanelResult,
    columns_of: Callable[[ForecastResult, bool], dict[str, Any]],
    as_text: bool,
    text_keys: Collection[str] = (),
) -> pd.DataFrame:
    """The series' own tables under one another, after their keys."""
    time_name = Counter(each.series.time_name for each in result.results.values()).most_common()[0][
        0
    ]
    parts = [
        {
            time_name if name == each.series.time_name else name: column
            for name, column in columns_of(each, as_text).items()
        }
        for each in result.results.values()
    ]
    sizes = [len(part[time_name]) for part in parts]
    columns = {}
    for name in dict.fromkeys(chain(*parts)):
        pieces = [
            part[name] if name in part else np.full(size, np.nan)
            for part, size in zip(parts, sizes, strict=True)
        ]
        is_times = isinstance(pieces[0], pd.Index)
        columns[name] = pieces[0].append(pieces[1:]) if is_times else np.concatenate(pieces)
    keys = _keys(result, list(result.results), text_keys)
    return _after_keys(keys.loc[keys.index.repeat(sizes)], pd.DataFrame(columns))


def series_frame(result: PanelResult, text_keys: Collection[str] = ()) -> pd.DataFrame:
    """A row for each series, and then for each that was left out."""
    rows = [
        {
            "values": int(np.isfinite(each.series.past.observed).sum()),
            "forecast_from": each.times[0],
            "last_value": each.series.past.observed[-1],
            "mean_forecast": each.forecast.mean(),
        }
        for each in result.results.values()
    ]
    table = pd.DataFrame(rows, list(result.results)).join(result.errors)
    table["notes"] = [spelled(" ".join(notes)) for notes in result.series_notes.values()]
    names = [*result.results, *result.left_out]
    table = table.astype({"values": "Int64"}).reindex(names)
    table["left_out"] = [spelled(result.left_out.get(name, "")) for name in names]
    return _after_keys(_keys(result, names, text_keys), table.fillna({"notes": ""}))


def _keys(result: PanelResult, names: list[str], texts: Collection[str]) -> pd.DataFrame:
    keys = result.panel.keys
    # Every table has a key in one type, whichever series it holds.
    table = key_frame(keys.columns, keys.labels.values(), texts).set_axis(list(keys.labels))
    return table.loc[names].reset_index(drop=True)


def _after_keys(keys: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    keys = keys.rename(columns=lambda name: f"{name}_key" if name in table else name)
    return pd.concat([keys.reset_index(drop=True), table.reset_index(drop=True)], axis=1)


def panel_record(result: PanelResult, model: str) -> dict[str, Any]:
    """The summary alone. The forecasts and each series' scores are in the tables."""
    first, (better, count, ratio) = next(iter(result.results.values())), result.standing
    described = {key.lower(): text for key, text in result.model.describe().items()}
    tests = evaluation.keyed(result.backtests, result.title)
    return {
        "reading": result.panel.reading,
        "target": result.target,
        "by": result.panel.keys.columns,
        "time_columns": first.series.time_columns,
        "drivers": result.drivers,
        "model": {"name": model} | described,
        "level": result.level,
        "horizon": result.horizon,
        "series": len(result.results),
        "left_out": {name: spelled(why) for name, why in result.left_out.items()},
        "backtest": {
            "series": count,
            "better_than_naive": better,
            "median_mae_ratio": ratio if count else None,
        }
        | {key: test.scores() for key, test in tests.items()},
        "notes": result.notes,
    }
