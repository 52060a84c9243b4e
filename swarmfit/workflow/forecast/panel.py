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

from swarmfit.archive import share_of_a_file
from swarmfit.errors import InputError, spelled
from swarmfit.forecast import AutoForecaster, Backtest, Forecaster, PanelForecaster
from swarmfit.tables import counted, listed
from swarmfit.workflow.forecast import evaluation
from swarmfit.workflow.forecast.evaluation import ForecastResult
from swarmfit.workflow.forecast.long_table import TablePanel, none_left
from swarmfit.workflow.forecast.series import TableSeries

MOST_NAMED = 3
MOST_FORECASTS = 1_000_000
SURELY_SAVED, SAMPLED_SERIES = 1000, 10
SERIES_FILE = "by_series.csv"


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
    def first(self) -> ForecastResult:
        return next(iter(self.results.values()))

    @property
    def target(self) -> str:
        return self.first.series.target

    @property
    def drivers(self) -> list[str]:
        return list(dict.fromkeys(chain(*(each.series.drivers for each in self.results.values()))))

    @property
    def span(self) -> str:
        pasts = [each.series.past for each in self.results.values()]
        low, high = min(map(len, pasts)), max(map(len, pasts))
        steps = counted(high, "step") if low == high else f"{low:,} to {high:,} steps"
        text = f"{len(pasts):,} of {self.target!r} by {listed(self.panel.keys.columns)}, of {steps}"
        if not (columns := self.first.series.time_columns):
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
    def summary(self) -> pd.DataFrame:
        """A row for each series. `naive_mae` is that of its better naive forecast."""
        rows = []
        for each in self.results.values():
            observed = each.series.past.observed
            own, *naive = map(_mean_error, each.backtests.values())
            start = int(np.isfinite(observed).sum()), each.times[0], observed[-1]
            rows.append((*start, each.forecast.mean(), own, min(naive)))
        names = ["values", "forecast_from", "last_value", "mean_forecast", "mae", "naive_mae"]
        table = pd.DataFrame(rows, list(self.results), names)
        table["mae_ratio"] = table["mae"] / table["naive_mae"].where(table["naive_mae"] > 0)
        return table

    @property
    def standing(self) -> tuple[int, int, float]:
        """How many series beat the naive forecast, how many could, and their median ratio."""
        ratios = self.summary["mae_ratio"].dropna()
        better = int((ratios < 1 - evaluation.SAME_ERROR).sum())
        return better, len(ratios), float(ratios.median()) if len(ratios) else np.nan

    @property
    def verdict(self) -> str:
        better, count, ratio = self.standing
        if self.summary["mae"].isna().all():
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
            *_gathered(reasons, len(self.results) + len(reasons), "Left out"),
            *self._end_notes(),
            *_gathered(self.series_notes, len(self.results)),
        ]

    def _end_notes(self) -> list[str]:
        starts = self.summary["forecast_from"]
        usual = Counter(starts).most_common(1)[0][0]
        if not (others := starts.index[starts != usual].tolist()):
            return []
        return [
            f"Each forecast goes on from its own series' last value. The usual start is {usual}, "
            f"with another for {_some(others)}."
        ]


def _mean_error(test: Backtest) -> float:
    errors = np.abs(test.errors[~np.isnan(test.errors)])
    return float(errors.mean()) if errors.size else np.nan


def _gathered(notes: Mapping[str, Sequence[str]], count: int, start: str = "For") -> list[str]:
    """Group the notes by how they begin. The first series' note stands for its group."""
    kinds: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for name, texts in notes.items():
        for text in texts:
            kinds[re.split(r"(?<!\S)\d|:", text)[0]].setdefault(name, text)
    lines = []
    for alike in sorted(kinds.values(), key=len, reverse=True):
        name, text = next(iter(alike.items()))
        who = "every series" if len(alike) == count > 1 else _some(list(alike))
        example = f" (as in {name!r})" * (len(set(alike.values())) > 1)
        lines.append(f"{start} {who}{example}: {text}")
    return lines


def _some(names: list[str]) -> str:
    more = len(names) - MOST_NAMED
    return listed(names[:MOST_NAMED]) + f" and {more:,} more" * (more > 0)


def common_horizon(series: Collection[TableSeries], asked: int | None, usual: int) -> int:
    """As asked, or the future rows that most series have. A few empty last cells are none."""
    counts = Counter(len(each.future) for each in series if len(each.future))
    horizon = asked or (counts.most_common(1)[0][0] if 2 * counts.total() > len(series) else usual)
    if horizon * len(series) > MOST_FORECASTS:
        raise InputError(
            f"{len(series):,} series of {horizon:,} steps are more than the {MOST_FORECASTS:,} "
            "forecasts that one call makes. Shorten --horizon, or split the table."
        )
    return horizon


def lessons(
    model: PanelForecaster, series: Mapping[str, TableSeries], horizon: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments of the model's `learn` and `follow`."""
    template = model.template
    settings = {n: evaluation.settings_for(template, each, horizon) for n, each in series.items()}
    return {name: each.past for name, each in series.items()}, settings


def look_ahead_by(
    panel: TablePanel, forecaster: Forecaster, title: str, horizon: int | None, level: float
) -> PanelResult:
    """`look_ahead` for every series, with one horizon."""
    longest = max((each.past for each in panel.series.values()), key=len)
    horizon = common_horizon(panel.series.values(), horizon, AutoForecaster().horizon_for(longest))
    _check_room(panel.series, forecaster, horizon)
    model = PanelForecaster(forecaster)
    model.learn(*lessons(model, panel.series, horizon))
    result = results_of(panel, model, title, horizon, level)
    model.forecasters_ = {name: model.forecasters_[name] for name in result.results}
    model.failures_.update(result.left_out.items())
    return result


def _check_room(series: Mapping[str, TableSeries], forecaster: Forecaster, horizon: int) -> None:
    """Estimate from a few fits whether all could be saved, rather than find out after hours."""
    if len(series) <= SURELY_SAVED:
        return
    few = {name: series[name] for name in list(series)[:: len(series) // SAMPLED_SERIES]}
    sample = PanelForecaster(forecaster, workers=1)
    sample.learn(*lessons(sample, few, horizon))
    if len(series) > (room := int(0.9 * len(few) / share_of_a_file(sample))):
        raise InputError(
            f"One model file holds about {room:,} such series, and there are {len(series):,}. "
            "Split the table, or use fewer drivers."
        )


def results_of(
    panel: TablePanel, model: PanelForecaster, title: str, horizon: int, level: float
) -> PanelResult:
    """For a model that has learned the series, or has followed them."""
    results, left_out = {}, dict(panel.left_out)
    for name, series in panel.series.items():
        if (own := model.forecasters_.get(name)) is None:
            left_out[name] = model.failures_[name]
            continue
        try:
            results[name] = evaluation.result_of(series, own, title, horizon, level)
        except InputError as error:
            left_out[name] = error.args[0]
    if not results:
        raise none_left(left_out)
    return PanelResult(panel, title, model, results, left_out, horizon, level)


def long_frame(
    result: PanelResult, columns_of: Callable[[ForecastResult], dict[str, Any]], keys: pd.DataFrame
) -> pd.DataFrame:
    """The series' own tables under one another, after their `keys`."""
    time_name, parts = result.first.series.time_name, []
    for each in result.results.values():
        own = columns_of(each)
        parts.append({time_name if n == each.series.time_name else n: own[n] for n in own})
    sizes, columns = [len(part[time_name]) for part in parts], {}
    for name in dict.fromkeys(chain(*parts)):
        first, *rest = (
            part[name] if name in part else np.full(size, np.nan)
            for part, size in zip(parts, sizes, strict=True)
        )
        columns[name] = (
            first.append(rest) if isinstance(first, pd.Index) else np.hstack([first, *rest])
        )
    return _after_keys(keys, pd.DataFrame(columns, pd.Index(list(result.results)).repeat(sizes)))


def series_frame(result: PanelResult, keys: pd.DataFrame) -> pd.DataFrame:
    """A row for each series, and then for each that was left out."""
    notes = [spelled(" ".join(each)) for each in result.series_notes.values()]
    table = result.summary.assign(notes=notes).reindex([*result.results, *result.left_out])
    table["left_out"] = [spelled(result.left_out.get(name, "")) for name in table.index]
    return _after_keys(keys, table.astype({"values": "Int64"}).fillna({"notes": ""}))


def _after_keys(keys: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Both are under the series' names."""
    keys = keys.rename(columns=lambda name: f"{name}_key" if name in table else name)
    parts = keys.loc[table.index], table
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)


def panel_record(result: PanelResult, model: str) -> dict[str, Any]:
    """The summary alone. The forecasts and each series' scores are in the tables."""
    better, count, ratio = result.standing
    described = {key.lower(): text for key, text in result.model.describe().items()}
    tests = evaluation.keyed(result.backtests, result.title)
    return {
        "reading": result.panel.reading,
        "target": result.target,
        "by": result.panel.keys.columns,
        "time_columns": result.first.series.time_columns,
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
