"""The numbers that explain a fit: partial dependence, SHAP, correlations, a Taylor diagram."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from threadpoolctl import threadpool_limits

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.compiled.threads import one_blas_thread
from swarmfit.errors import InputError
from swarmfit.metrics import without_rounding
from swarmfit.workflow.columns.encoding import EMPTY_NAME, Column
from swarmfit.workflow.fit.samples import Rows
from swarmfit.workflow.table_model import TableModel, joined

Variable: TypeAlias = tuple[str, str | None]
"""A column, and perhaps one of its categories, which is 1 in its rows and 0 in the others."""
Measure: TypeAlias = Literal["prediction", "probability", "share"]
"""A classifier without probabilities is explained by the share of rows that it gives a class."""

MOST_OUTPUTS = 20
MOST_ROWS, MOST_PREDICTED = 10_000, 1000
ROUNDING = 1e-10  # Of the values' own size.

# Work is measured in numbers that the model reads, not in time, so that results are reproducible.
DEPENDENCE_WORK, SHAP_WORK = 2e7, 6e8
WEIGHTS_A_FEATURE = 500  # This many weights cost a prediction as much as one feature does.
BATCH_CELLS = 2**18

DEPENDENCE_INPUTS, DEPENDENCE_ROWS = 4, (30, 200)
GRID_POINTS, GRID_CATEGORIES, GRID_PERCENTILES = 25, 8, (1, 99)
MOST_CORRELATED, CORRELATED_CATEGORIES = 60, 3

MOST_PLAYERS, OTHERS = 100, "(other inputs)"
# The most and the fewest of: rows explained, background rows, and coalitions for each row.
# All the coalitions of ten players make their values exact.
FULL_SHAP, LEAST_SHAP = (200, 50, 2**10 - 2), (30, 10, 2**7 - 2)
COALITIONS_PER_PLAYER = 4


@dataclass(frozen=True, eq=False)
class Dependence:
    """The mean output when one input is set to each of some values, in every row alike.

    Attributes
    ----------
    means
        A row for each value or category, and a column for each output.
    deciles, counts
        Where the rows are: a number's nine deciles, or the rows in each of those categories.
    """

    column: Column
    means: pd.DataFrame
    deciles: Vector
    counts: Indices


@dataclass(frozen=True, eq=False)
class ShapValues:
    """How far each input moves each row's outputs from their means over the background rows.

    Attributes
    ----------
    values
        By output: a row for each explained row and a column for each input. Of very many inputs,
        the least important share the last column, `OTHERS`.
    base, predicted
        By output. A row's values add up to its prediction minus the base.
    inputs
        The explained rows as the model reads them: numbers, or categoricals.
    partners
        By output and input, the other input that seems to interact with it most.
    """

    values: dict[str, pd.DataFrame]
    base: pd.Series
    predicted: pd.DataFrame
    inputs: pd.DataFrame
    partners: dict[str, dict[str, str]]
    background_rows: int
    coalitions: int

    @property
    def is_exact(self) -> bool:
        """Whether each row had every coalition, but for the empty and the full one."""
        return self.coalitions == 2 ** next(iter(self.values.values())).shape[1] - 2

    def to_frame(self) -> pd.DataFrame:
        """What shap.csv holds: a line for each output and row."""
        tables = []
        for output, values in self.values.items():
            own = {"row": values.index, "output": output, "prediction": self.predicted[output]}
            first = pd.DataFrame(own, values.index).assign(base_value=self.base[output])
            tables.append(joined(first, values.add_prefix("shap_")))
        return pd.concat(tables, ignore_index=True)


@dataclass(frozen=True, eq=False)
class Correlations:
    """Pearson's r of the leading inputs and then the outputs, where `rows` rows have both cells."""

    matrix: Matrix
    inputs: list[Variable]
    outputs: list[Variable]
    rows: int


@dataclass(frozen=True, eq=False)
class Taylor:
    """`models` has each one's ``deviation``, ``correlation`` and ``centred_rmse``.

    `deviation` is that of the actual values. A constant prediction has no correlation.
    """

    deviation: float
    models: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Explanations:
    """What a report says of a model's behaviour.

    Attributes
    ----------
    inputs, targets
        Their names, in the table's order.
    outputs, measure, output_count
        The targets or the classes that are explained, what is explained of them, and how many the
        model has. Of two classes there is only the positive one.
    dependence, dependence_rows
        The most important input first, and the number of rows that its means are over.
    taylor
        By target, unless that is constant in the test rows. Classes have none.
    """

    inputs: list[str]
    targets: list[str]
    outputs: list[str]
    measure: Measure
    output_count: int
    dependence: list[Dependence]
    dependence_rows: int
    correlations: Correlations
    taylor: dict[str, Taylor]
    shap: ShapValues | None


def explain(
    model: TableModel,
    train: Rows,
    ranking: Sequence[str],
    actual: pd.DataFrame,
    predictions: Mapping[str, pd.DataFrame],
    *,
    positive: Any = None,
    shap: bool = False,
    seed: int = 0,
) -> Explanations:
    """Explain a model on the rows that it was fitted to.

    `ranking` names all its inputs, the most important first. `actual` holds the test rows'
    targets, and `predictions` each contender's answers for them, by its name.
    """
    rng, outputs = np.random.default_rng(seed), _Outputs.of(model, positive)
    by_name = {column.name: column for column in model.encoding_.columns}
    ranked = [by_name[name] for name in ranking]
    drawn = rng.permutation(len(train))[:MOST_ROWS]
    rows = Rows(model.encoding_.select(train.inputs.iloc[drawn]), train.targets.iloc[drawn])
    codes = model.encoding_.codes(rows.inputs[:MOST_PREDICTED], takes_unknown=True)
    # With a core busy, a pool's threads wait for each other far longer than these batches take.
    with one_blas_thread(), threadpool_limits(1, user_api="openmp"):
        by_output = np.argsort(outputs(codes)[:, 0], kind="stable")
        affordable = DEPENDENCE_WORK / (DEPENDENCE_INPUTS * GRID_POINTS * _cost(model, len(train)))
        background = codes[_spread_over(by_output, int(np.clip(affordable, *DEPENDENCE_ROWS)))]
        varying = [each for each in ranked if len(each.categories) > 1 or each.low < each.high]
        dependence = [
            _dependence(outputs, column, rows.inputs[column.name], background)
            for column in varying[:DEPENDENCE_INPUTS]
        ]
        values = None
        if shap:
            explained = np.argsort(drawn[: len(codes)])  # Their places in the table's order.
            pool = pd.DataFrame(codes, rows.inputs.index[: len(codes)], model.encoding_.names)
            values = _shap_values(outputs, pool, explained, by_output, ranking, len(train), seed)
    return Explanations(
        inputs=model.encoding_.names,
        targets=model.target_names_,
        outputs=outputs.names,
        measure=outputs.measure,
        output_count=outputs.count,
        dependence=dependence,
        dependence_rows=len(background),
        correlations=_correlations(outputs, varying, rows),
        taylor={} if is_classifier(model) else _taylor(actual, predictions),
        shap=values,
    )


@dataclass(frozen=True)
class _Outputs:
    """A model as a function from the inputs' codes to the outputs at `places`."""

    model: TableModel
    measure: Measure
    names: list[str]
    places: list[int]
    count: int

    @classmethod
    def of(cls, model: TableModel, positive: Any) -> Self:
        labels = list(model.classes_) if is_classifier(model) else model.target_names_
        places = list(range(len(labels)))
        if is_classifier(model) and len(labels) == 2:
            places = [labels.index(positive) if positive in labels else 1]
        kept = places[:MOST_OUTPUTS]
        fields = [str(labels[place]) for place in kept], kept, len(places)
        if not is_classifier(model):
            return cls(model, "prediction", *fields)
        return cls(model, "probability" if hasattr(model, "predict_proba") else "share", *fields)

    def __call__(self, codes: Matrix) -> Matrix:
        features, estimator = self.model.encoding_.expand(codes), self.model.predictor
        if self.measure == "probability":
            return estimator.predict_proba(features)[:, self.places]
        predicted = np.reshape(estimator.predict(features), (len(codes), -1))
        if self.measure == "share":
            return (predicted == np.asarray(estimator.classes_)[self.places]).astype(float)
        return predicted[:, self.places].astype(float)


def _cost(model: TableModel, train_rows: int) -> int:
    """The work of one prediction. Any model but a network may read every training row."""
    features, layers = len(model.encoding_.feature_names), getattr(model, "coefs_", None)
    if layers is None:
        return features + train_rows
    return features + sum(layer.size for layer in layers) // WEIGHTS_A_FEATURE


def _batches(items: Any, cells_each: int) -> list[Any]:
    step = max(BATCH_CELLS // cells_each, 1)
    return [items[start : start + step] for start in range(0, len(items), step)]


def _spread_over(order: Indices, most: int) -> Indices:
    """The middle row of each equal part of `order`: a small sample that is stratified by output."""
    count = min(most, len(order))
    return order[((np.arange(count) + 0.5) * len(order) / count).astype(int)]


def _commonest(column: Column, most: int) -> Indices:
    """The codes of the commonest categories, in the column's order."""
    return np.sort(np.argsort(-np.array(column.shares), kind="stable")[:most])


def _labels(column: Column) -> list[str]:
    return [category or EMPTY_NAME for category in column.categories]


def _without_rounding(values: Any, size: Any) -> Any:
    return without_rounding(values, ROUNDING * size)


def _dependence(outputs: _Outputs, column: Column, cells: pd.Series, rows: Matrix) -> Dependence:
    """Friedman (2001), Greedy function approximation, section 8.2."""
    known = column.code(cells, takes_unknown=True)
    known = known[~np.isnan(known)]
    deciles, counts = np.empty(0), np.empty(0, np.intp)
    grid: Any
    index: Any
    if column.categories:
        grid = _commonest(column, GRID_CATEGORIES)
        counts = np.bincount(known.astype(int), minlength=len(column.categories))[grid]
        index = [_labels(column)[code] for code in grid]
    else:
        known = known if len(known) else np.array([column.low, column.high])
        grid = index = _grid(known, column)
        deciles = np.quantile(known, np.arange(1, 10) / 10)
    place, means = outputs.model.encoding_.columns.index(column), list[Vector]()
    for values in _batches(grid, rows.size):
        changed = np.tile(rows, (len(values), 1))
        changed[:, place] = np.repeat(values, len(rows))
        means += list(outputs(changed).reshape(len(values), len(rows), -1).mean(axis=1))
    return Dependence(column, pd.DataFrame(means, index, outputs.names), deciles, counts)


def _grid(values: Vector, column: Column) -> Vector:
    """The values if they are few, and otherwise even steps that leave out the far tails."""
    if 1 < len(distinct := np.unique(values)) <= GRID_POINTS:
        return distinct
    low, high = np.percentile(values, GRID_PERCENTILES)
    if low == high:
        low, high = column.low, column.high
    steps = np.linspace(low, high, GRID_POINTS)
    return np.unique(steps.round()) if column.is_whole else steps


def _correlations(outputs: _Outputs, ranked: list[Column], rows: Rows) -> Correlations:
    inputs: dict[Variable, Any] = {}
    for column in ranked[:MOST_CORRELATED]:
        codes = column.code(rows.inputs[column.name], takes_unknown=True)
        if not column.categories:
            inputs[column.name, None] = codes
            continue
        # Of two categories, each is the other's mirror image.
        shown = [1] if len(column.categories) == 2 else _commonest(column, CORRELATED_CATEGORIES)
        inputs |= {(column.name, _labels(column)[code]): codes == code for code in shown}
    ends: dict[Variable, Any] = {}
    for name, place in zip(outputs.names, outputs.places, strict=True):
        if outputs.measure == "prediction":
            ends[name, None] = rows.targets.iloc[:, place]
        else:
            is_member = rows.targets.iloc[:, 0] == outputs.model.classes_[place]
            ends[outputs.model.target_names_[0], name] = is_member
    kept = list(inputs)[:MOST_CORRELATED]
    table = pd.DataFrame(np.array([*map(inputs.get, kept), *ends.values()], float).T)
    return Correlations(_without_rounding(table.corr(), 1), kept, list(ends), len(rows))


def _taylor(actual: pd.DataFrame, predictions: Mapping[str, pd.DataFrame]) -> dict[str, Taylor]:
    """Taylor (2001), Summarizing multiple aspects of model performance in a single diagram."""
    found = {}
    for target, truth in actual.items() if predictions else ():
        series = np.array([truth, *(table[target] for table in predictions.values())], float)
        with np.errstate(all="ignore"):
            centred = series - series.mean(axis=1, keepdims=True)
            deviations = _without_rounding(centred.std(axis=1), np.abs(series).max(axis=1))
            products = np.where(deviations > 0, deviations * deviations[0], np.nan)
            correlations = ((centred * centred[0]).mean(axis=1) / products).clip(-1, 1)
            columns = {
                "deviation": deviations,
                "correlation": _without_rounding(correlations, 1),
                "centred_rmse": _without_rounding(
                    (centred - centred[0]).std(axis=1), deviations[0]
                ),
            }
        if deviations[0] > 0:
            models = pd.DataFrame(columns)[1:].set_axis(list(predictions))
            found[str(target)] = Taylor(float(deviations[0]), models)
    return found


def import_shap() -> ModuleType:
    """The library. Call this before training too, so that a user who lacks it is told at once."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Its plots, which go unused, lag behind Matplotlib.
            import shap
    except ImportError as error:
        cause = "" if error.name == "shap" else f" Importing it failed: {error}."
        raise InputError(
            f"SHAP values need the shap library: pip install 'swarmfit[shap]'.{cause}"
        ) from None
    return shap


def _shap_sizes(model: TableModel, players: int, train_rows: int) -> tuple[int, int, int]:
    """The rows, background rows and coalitions: all are cut alike, until the work fits."""
    rows, background, coalitions = FULL_SHAP
    work = min(rows, train_rows) * background * min(coalitions, 2**players)
    work *= _cost(model, train_rows)
    share = min(SHAP_WORK / work, 1) ** (1 / 3)
    rows, background, coalitions = np.maximum(share * np.array(FULL_SHAP), LEAST_SHAP).astype(int)
    return rows, background, max(coalitions, COALITIONS_PER_PLAYER * players)


def _shap_values(
    outputs: _Outputs,
    pool: pd.DataFrame,
    in_order: Indices,
    by_output: Indices,
    ranking: Sequence[str],
    train_rows: int,
    seed: int,
) -> ShapValues:
    """Kernel SHAP, of Lundberg and Lee (2017). `pool` holds the codes of rows in random order."""
    shap, model, codes = import_shap(), outputs.model, pool.to_numpy()
    alone = set(ranking if len(ranking) <= MOST_PLAYERS else ranking[: MOST_PLAYERS - 1])
    named = [column for column in model.encoding_.columns if column.name in alone]
    names = [column.name for column in named]
    players = names + [OTHERS] * (len(names) < len(ranking))
    player_of = pd.Index(names).get_indexer(pool.columns) % len(players)
    count, background_count, coalitions = _shap_sizes(model, len(players), train_rows)
    explained, background = in_order[in_order < count], _spread_over(by_output, background_count)
    cells = np.vstack([codes[explained], codes[background]])

    # The library gets row numbers in place of cells: for each player, the row to take its cells
    # from. Given the cells, it would treat all values within 1e-8 as equal, whatever their units.
    def predict(sources: Matrix) -> Matrix:
        parts = _batches(sources.astype(np.intp), len(player_of))
        return np.vstack(
            [outputs(np.take_along_axis(cells, part[:, player_of], axis=0)) for part in parts]
        )

    sources = np.repeat(np.arange(len(cells), dtype=float)[:, np.newaxis], len(players), axis=1)
    with _global_seed(seed):
        explainer = shap.KernelExplainer(predict, sources[len(explained) :])
        # By default it would keep ten inputs a row, and give the others zero.
        options = {"nsamples": int(coalitions), "l1_reg": False, "silent": True}
        found = explainer.shap_values(sources[: len(explained)], **options)
    index, predicted = pool.index[explained], outputs(codes[explained])
    found = np.reshape(found, (len(index), len(players), -1))
    size = np.abs(predicted).max(axis=0)
    found = _without_rounding(found, size)
    values = {
        name: pd.DataFrame(found[..., place], index, players)
        for place, name in enumerate(outputs.names)
    }
    own = pool.iloc[explained][names]
    return ShapValues(
        values=values,
        base=pd.Series(_without_rounding(explainer.expected_value, size), outputs.names),
        predicted=pd.DataFrame(predicted, index, outputs.names),
        inputs=pd.DataFrame({each.name: _decoded(each, own[each.name]) for each in named}, index),
        partners={name: _partners(shap, table[names], own) for name, table in values.items()},
        background_rows=len(background),
        coalitions=min(int(coalitions), 2 ** len(players) - 2),
    )


@contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """The library draws from NumPy's global generator, which is the user's."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002


def _decoded(column: Column, codes: pd.Series) -> Any:
    if not column.categories:
        return codes.to_numpy()
    return pd.Categorical.from_codes(codes.fillna(-1).astype(int), _labels(column))


def _partners(shap: ModuleType, values: pd.DataFrame, codes: pd.DataFrame) -> dict[str, str]:
    """For the inputs with the largest values, the largest first."""
    ranks, partners = codes.rank().fillna(0).to_numpy(), {}
    for place in np.argsort(-values.abs().mean().to_numpy(), kind="stable")[:DEPENDENCE_INPUTS]:
        with np.errstate(all="ignore"):
            order = shap.utils.approximate_interactions(int(place), values.to_numpy(), ranks)
        if others := [other for other in order if other != place and np.ptp(ranks[:, other])]:
            partners[values.columns[place]] = values.columns[others[0]]
    return partners
