"""Which optimizer is better, on each problem and across them, and how quickly each gets there."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from swarmfit.compiled.arrays import Indices, Matrix, Vector

ALPHA = 0.05
# Beyond these sizes, the tests use their approximations for large samples.
MOST_COUNTING_STEPS = 5 * 10**7
MOST_SIGNED = 200  # Problems.
MOST_SHUFFLED, SHUFFLES = 60, 50_000  # Ranks in Friedman's table, and how often they are shuffled.
RANK_SUM_COLUMNS = ["first", "second", "problem", "a12", "p", "p_holm", "outcome"]
PAIR_COLUMNS = ["first", "second", "wins", "ties", "losses", "a12", "p"]

TARGETS = np.logspace(2, -8, 51)
QUARTILES = {"lower": 0.25, "median": 0.5, "upper": 0.75}
LEAST_ERROR = 1e-300


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every test is two-sided, and `ALPHA` applies to the corrected p-values.

    Attributes
    ----------
    rank_sum
        For each pair of optimizers and each problem: ``a12``, the chance that a run of the first
        beats one of the second, with ties as halves; the p-value; that value after Holm's
        correction over the pair's problems; and the outcome for the first.
    pairs
        For each pair: those outcomes counted, the mean ``a12``, and the signed-rank test across
        the problems, with Holm's correction over the pairs.
    ranks
        Each optimizer's rank on each problem, by its median run. 1 is best.
    friedman_statistic, friedman_p
        Of those ranks. NaN with fewer than three optimizers or two problems.
    has_enough_runs
        There are enough runs for a clean sweep on one problem to be a win.
    """

    rank_sum: pd.DataFrame
    pairs: pd.DataFrame
    ranks: pd.DataFrame
    friedman_statistic: float
    friedman_p: float
    has_enough_runs: bool

    @property
    def mean_ranks(self) -> pd.Series:
        """From the best."""
        return self.ranks.mean().sort_values(kind="stable")

    @property
    def has_enough_problems(self) -> bool:
        """Whether a pair would differ if one of the two led on every problem."""
        return bool(len(self.pairs) * 2.0 ** (1 - len(self.ranks)) < ALPHA)

    @property
    def tallies(self) -> pd.DataFrame:
        """Each optimizer's wins, ties and losses against all the others."""
        counts = ["wins", "ties", "losses"]
        as_second = self.pairs.set_index("second")[counts[::-1]].set_axis(counts, axis="columns")
        both = pd.concat([self.pairs.set_index("first")[counts], as_second]).astype(int)
        return both.groupby(level=0).sum().reindex(self.ranks.columns, fill_value=0)


def holm(p_values: ArrayLike) -> Vector:
    p = np.asarray(p_values, float)
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)


def errors_of(runs: pd.DataFrame, tolerance: float) -> pd.Series:
    """The values themselves, where the errors are not known."""
    return runs["error"].mask(runs["error"].abs() <= tolerance, 0.0).fillna(runs["fun"])


def merits(runs: pd.DataFrame, costs: pd.Series) -> Matrix:
    """A row for each run, to be compared in order: its violation, then its cost."""
    violation = runs["violation"].fillna(np.inf).to_numpy()  # A failed run has none.
    # An infeasible front has no cost.
    return np.column_stack([violation, np.where(violation < np.inf, costs.fillna(np.inf), np.inf)])


def standings(rows: Matrix) -> Vector:
    """One number for each row of merits, in the same order and with the same ties."""
    return np.unique(rows, axis=0, return_inverse=True)[1].ravel().astype(float)


def median_merit(rows: Matrix) -> Vector:
    ordered = rows[np.argsort(standings(rows))]
    return ordered[(len(rows) - 1) // 2] / 2 + ordered[len(rows) // 2] / 2


def rank_sum(first: Matrix, second: Matrix) -> tuple[float, float]:
    """The first's lead, which is its A12 less a half, and the p-value."""
    places = standings(np.vstack([first, second]))
    if not places.any():
        return 0.0, 1.0
    ties, size = np.bincount(places.astype(int)), len(first)
    excess = centred_ranks(ties)[places[:size].astype(int)].sum()
    if exact := rank_sum_distribution(tuple(ties.tolist()), size):
        excesses, chances = exact
        p = min(1.0, chances[abs(excesses) >= abs(excess)].sum())
    else:
        p = stats.mannwhitneyu(places[:size], places[size:], method="asymptotic").pvalue
    return -excess / (2 * size * len(second)), p


def centred_ranks(ties: Indices) -> Indices:
    """For groups of these sizes, twice the midrank less twice the mean rank, which is whole."""
    return 2 * ties.cumsum() - ties - ties.sum()


@lru_cache(maxsize=64)
def rank_sum_distribution(ties: tuple[int, ...], size: int) -> tuple[Indices, Vector] | None:
    """The sums of `size` runs' centred ranks and their chances, unless counting takes too long.

    SciPy's exact test ignores ties, and its approximation finds wins where few runs are untied.
    """
    ranks, largest = centred_ranks(np.array(ties)), int(np.argmax(ties))
    # Only the runs outside the largest group are counted one by one, in the widest unit that fits.
    others = np.repeat(np.delete(ranks, largest), np.delete(ties, largest))
    unit, most = max(1, math.gcd(*(others - others[0]))), min(size, len(others))
    steps = (others - others[0]) // unit
    reach = steps[-most:].sum()
    if len(steps) * most * max(reach, len(steps)) > MOST_COUNTING_STEPS:
        return None
    ways = np.zeros((most + 1, reach + 1))  # To choose so many runs, with this sum of steps.
    ways[0, 0] = 1
    for count, step in enumerate(steps):
        rows = min(count + 1, most)
        width = steps[count + 1 - rows : count].sum() + 1
        ways[1 : rows + 1, step : step + width] += ways[:rows, :width]
    shares = stats.hypergeom.pmf(np.arange(most + 1), sum(ties), len(others), size)
    chosen, total = ways.nonzero()
    sums = unit * total + chosen * others[0] + (size - chosen) * ranks[largest]
    chances = np.bincount(sums - sums.min(), ways[chosen, total] * (shares / ways.sum(1))[chosen])
    return sums.min() + np.arange(len(chances)), chances.astype(float)


def signed_rank(leads: Vector) -> float:
    """The signed-rank test on leads. Differences of values would depend on the units."""
    if len(leads) < 2 or not leads.any():
        return 1.0
    if len(leads) > MOST_SIGNED and np.count_nonzero(leads) > MOST_SIGNED // 4:
        return float(stats.wilcoxon(leads, zero_method="zsplit").pvalue)
    # With ties, `wilcoxon` is exact only for a few problems, and then takes seconds.
    ranks = (2 * stats.rankdata(abs(leads))).astype(int)
    chances = np.ones(1)  # Of each sum of the ranks that have one sign.
    for rank in ranks[leads != 0]:
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    lesser = min(ranks[leads > 0].sum(), ranks[leads < 0].sum())
    return min(1.0, 2 * float(chances[: lesser + 1].sum()))


def deviations(values: pd.Series, keys: list[pd.Series]) -> pd.Series:
    """The sample deviation of each group. Unscaled, the squares of 1e-170 would vanish."""
    exponents = (
        values.abs().groupby(keys, sort=False).transform("max").map(lambda x: math.frexp(x)[1])
    )
    scaled = np.ldexp(values, -exponents).groupby(keys, sort=False).std()
    return np.ldexp(scaled, exponents.groupby(keys, sort=False).first())


def friedman(ranks: pd.DataFrame) -> tuple[float, float]:
    if len(ranks) < 2 or len(ranks.columns) < 3:
        return math.nan, math.nan
    untied = ranks.to_numpy()[np.ptp(ranks.to_numpy(), axis=1) > 0]
    if not len(untied):
        return 0.0, 1.0
    test = stats.friedmanchisquare(*ranks.to_numpy().T)
    if untied.size > MOST_SHUFFLED:
        return float(test.statistic), float(test.pvalue)
    rng = np.random.default_rng(0)
    totals = sum(rng.permuted(np.tile(row, (SHUFFLES, 1)), axis=1) for row in untied)
    as_uneven = np.square(totals).sum(axis=1) >= np.square(untied.sum(axis=0)).sum()
    return float(test.statistic), (1 + int(as_uneven.sum())) / (1 + SHUFFLES)


def compare(results: pd.DataFrame, optimizers: list[str], costs: pd.Series) -> Comparison:
    """`results` must have runs of every optimizer on each of its problems. Less cost is better."""
    problems = list(results["problem"].unique())
    groups = results.groupby(["problem", "optimizer"])
    merit = {key: merits(runs, costs.loc[runs.index]) for key, runs in groups}
    medians = [[median_merit(merit[problem, name]) for name in optimizers] for problem in problems]
    ranks = pd.DataFrame(
        [stats.rankdata(standings(np.array(row))) for row in medians],
        pd.Index(problems, name="problem"),
        optimizers,
    )
    tests, pairs = [], []
    for pair in combinations(optimizers, 2):
        found = [rank_sum(*(merit[problem, name] for name in pair)) for problem in problems]
        leads, p = np.array(found).T
        adjusted = holm(p)
        outcomes = np.select([adjusted >= ALPHA, leads > 0], ["tie", "win"], "loss").tolist()
        rows = zip(problems, leads + 0.5, p, adjusted, outcomes, strict=True)
        tests += [(*pair, *row) for row in rows]
        counts = (outcomes.count(outcome) for outcome in ("win", "tie", "loss"))
        pairs.append((*pair, *counts, leads.mean() + 0.5, signed_rank(leads)))
    paired = pd.DataFrame(pairs, columns=PAIR_COLUMNS)
    paired["p_holm"] = holm(paired["p"])
    runs = np.arange(groups.size().min())[:, np.newaxis]
    sweep = rank_sum(runs, runs + len(runs))[1] * len(problems)
    tested = pd.DataFrame(tests, columns=RANK_SUM_COLUMNS)
    return Comparison(tested, paired, ranks, *friedman(ranks), bool(sweep < ALPHA))


@dataclass(frozen=True, eq=False)
class Convergence:
    """Errors are measured from the optimum or, where that is unknown, from the study's best run.

    Attributes
    ----------
    bands
        The quartiles of the best feasible value, by problem, optimizer and evaluations.
    areas
        By problem and optimizer, the area under the curve of log10(error), with the budget as a
        unit of length, averaged over the runs. Less is better. IGD+ counts as an error. Of the
        hypervolume it is the plain area, and more is better.
    ecdf
        By evaluations and optimizer, the share of `TARGETS` reached, over all problems and runs.
    ecdf_areas
        The mean of that share over the budget. More is better.
    """

    bands: pd.DataFrame
    areas: pd.DataFrame
    ecdf: pd.DataFrame
    ecdf_areas: pd.Series


def mean_over_budget(curves: Matrix, steps: Vector) -> Vector:
    """By the trapezoid rule."""
    span = np.ptp(steps)
    return np.asarray(np.trapezoid(curves, steps) / span if span else curves[..., 0])


def share_reached(errors: Matrix) -> Vector:
    missed = np.searchsorted(TARGETS[::-1], errors)
    return 1 - missed.mean(axis=0) / len(TARGETS)


def areas_under(errors: dict[str, Matrix], evals: Vector, floor: float) -> dict[str, float]:
    """Until a run is feasible, it counts as the worst error that any curve of the problem has."""
    worst = max(each[each < np.inf].max(initial=-np.inf) for each in errors.values())
    if worst == -np.inf:
        return dict.fromkeys(errors, np.nan)
    logs = {name: np.log10(each.clip(floor, max(floor, worst))) for name, each in errors.items()}
    return {name: float(mean_over_budget(each, evals).mean()) for name, each in logs.items()}


def band(curves: Matrix, steps: pd.Index) -> pd.DataFrame:
    # Take the values of actual runs, since there is no interpolating towards infinity.
    quartiles = np.quantile(curves, list(QUARTILES.values()), axis=0, method="inverted_cdf")
    return pd.DataFrame(quartiles.T, steps, list(QUARTILES))


def measure(
    problems: Iterable[tuple[str, float, Indices, dict[str, Matrix]]],
    steps: pd.Index,
    tolerance: float,
    is_volume: bool = False,
    has_targets: bool = True,
) -> Convergence:
    """Each of `problems` is a name, the value to measure from, where its curves are sampled, and
    each optimizer's curves. `steps` are those places for all problems together.
    """
    bands: dict[tuple[str, str], pd.DataFrame] = {}
    areas, shares, evals = {}, [], steps.to_numpy()
    for problem, reference, own, curves in problems:
        index = pd.Index(own, name="iterations" if steps.name == "iterations" else "evals")
        errors = {name: each - reference for name, each in curves.items()}
        bands |= {(problem, name): band(each, index) for name, each in curves.items()}
        if is_volume:
            areas[problem] = {of: mean_over_budget(it, evals).mean() for of, it in curves.items()}
        else:
            areas[problem] = areas_under(errors, evals, max(tolerance, LEAST_ERROR))
        shares.append([share_reached(each) for each in errors.values()])
    by_problem = pd.DataFrame.from_dict(areas, orient="index").rename_axis("problem")
    ecdf, names = np.mean(shares, axis=0), by_problem.columns
    joined = pd.concat(bands, names=["problem", "optimizer"])
    if not has_targets:
        return Convergence(joined, by_problem, pd.DataFrame(), pd.Series())
    ecdf_areas = pd.Series(mean_over_budget(ecdf, evals), names)
    return Convergence(joined, by_problem, pd.DataFrame(ecdf.T, steps, names), ecdf_areas)
