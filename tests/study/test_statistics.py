"""Each statistic against a calculation from its definition, which uses no SciPy."""

import math
import statistics
from collections import Counter
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest

import swarmfit as sf
from swarmfit.study.statistics import compare as compare_costs
from swarmfit.study.statistics import errors_of, holm, measure, signed_rank

NAMES, PROBLEMS, RUNS = ["a", "b", "c"], [f"p{number}" for number in range(7)], 12


def midranks(values):
    return [sum(v < x for v in values) + (sum(v == x for v in values) + 1) / 2 for x in values]


def tie_sum(values):
    return sum(count**3 - count for count in Counter(values).values())


def a12(first, second):
    return statistics.mean((x < y) + (x == y) / 2 for x, y in product(first, second))


def rank_sum_p(first, second):
    """Over every way of sharing out each group of ties."""
    pooled, size = first + second, len(first)
    ranks, groups = dict(zip(pooled, midranks(pooled), strict=True)), Counter(pooled)
    ways = Counter({(0, 0): 1})
    for value, count in groups.items():
        earlier, ways = ways, Counter()
        for ((taken, total), before), more in product(earlier.items(), range(count + 1)):
            ways[taken + more, total + more * ranks[value]] += before * math.comb(count, more)
    mean = size * (len(pooled) + 1) / 2
    seen = abs(sum(map(ranks.get, first)) - mean)
    extreme = [
        n for (taken, total), n in ways.items() if taken == size and abs(total - mean) >= seen
    ]
    return sum(extreme) / math.comb(len(pooled), size)


def holm_by_definition(p):
    return [min(1, max(q * sum(r >= q for r in p) for q in p if q <= own)) for own in p]


def signed_rank_p(differences):
    ranks = midranks([abs(each) for each in differences])
    observed = abs(np.dot(np.sign(differences), ranks))
    flips = np.array(list(product((-1, 1), repeat=len(ranks))))
    return np.mean(abs(flips @ (np.sign(differences) * ranks)) >= observed)


def compare(results, optimizers, tolerance):
    return compare_costs(results, optimizers, errors_of(results, tolerance))


def results_of(samples):
    rows = [
        {"problem": problem, "optimizer": name, "violation": violation, "fun": fun}
        for (problem, name), runs in samples.items()
        for violation, fun in runs
    ]
    table = pd.DataFrame(rows, dtype=object).astype({"violation": float, "fun": float})
    return table.assign(error=table["fun"].where(table["violation"] == 0))


@pytest.fixture(scope="module")
def samples():
    """With many ties, and one problem on which all are tied."""
    rng = np.random.default_rng(0)
    return {
        (problem, name): ((rng.integers(0, 5, RUNS) + place * (number % 3)) * bool(number)).tolist()
        for number, problem in enumerate(PROBLEMS)
        for place, name in enumerate(NAMES)
    }


@pytest.fixture(scope="module")
def comparison(samples):
    feasible = {key: [(0, value) for value in values] for key, values in samples.items()}
    return compare(results_of(feasible), NAMES, 0.0)


def test_rank_sum_tests_and_effect_sizes(samples, comparison):
    for place, (first, second) in enumerate(combinations(NAMES, 2)):
        found = comparison.rank_sum.query("first == @first and second == @second")
        runs = [(samples[problem, first], samples[problem, second]) for problem in PROBLEMS]
        p = [rank_sum_p(*pair) for pair in runs]
        assert found["a12"].tolist() == pytest.approx([a12(*pair) for pair in runs])
        assert found["p"].tolist() == pytest.approx(p)
        assert found["p_holm"].tolist() == pytest.approx(holm_by_definition(p))
        decided = zip(holm_by_definition(p), runs, strict=True)
        leads = [a12(*pair) - 0.5 for adjusted, pair in decided if adjusted < 0.05]
        counts = [sum(x > 0 for x in leads), 7 - len(leads), sum(x < 0 for x in leads)]
        assert comparison.pairs.loc[place, ["wins", "ties", "losses"]].tolist() == counts
    wins = comparison.pairs["wins"]
    assert comparison.tallies.loc["a", "wins"] == wins[0] + wins[1] > 0
    assert comparison.tallies.loc["c", "losses"] == wins[1] + wins[2]


def test_friedman_ranks_and_test(samples, comparison):
    ranks = [midranks([statistics.median(samples[p, name]) for name in NAMES]) for p in PROBLEMS]
    assert comparison.ranks.to_numpy().tolist() == ranks
    n, k = len(PROBLEMS), len(NAMES)
    plain = 12 * n / (k * (k + 1)) * np.sum((np.mean(ranks, axis=0) - (k + 1) / 2) ** 2)
    statistic = plain / (1 - sum(map(tie_sum, ranks)) / (n * k * (k * k - 1)))
    assert comparison.friedman_statistic == pytest.approx(statistic)
    totals = np.array(list(product(*map(permutations, ranks[1:])))).sum(axis=1) + ranks[0]
    exact = np.mean(np.square(totals).sum(axis=1) >= np.square(np.sum(ranks, axis=0)).sum())
    assert comparison.friedman_p == pytest.approx(exact, abs=4 * math.sqrt(exact / 50_000))


def test_one_leader_on_three_problems_could_be_chance():
    samples = {(p, name): [(0, name != "a")] for p in "pqr" for name in NAMES}
    assert compare(results_of(samples), NAMES, 0).friedman_p == pytest.approx(1 / 9, abs=0.005)


@pytest.mark.parametrize(
    ("first", "second", "outcome"),
    [
        ([1] * 3, [2] * 3, "tie"),
        ([1] * 4, [2] * 4, "win"),
        ([0] * 30, [0] * 25 + [1, 2, 3, 4, 5], "tie"),
        ([0] * 100, [0] * 95 + [1] * 5, "tie"),
        ([1, 2, 5, 5, 5, 7], [5, 5, 6, 8, 9, 9, 9, 11, 12], "win"),
        (list(range(12)), [each + 3.5 for each in range(12)], "win"),
    ],
)
def test_ties_do_not_make_a_win(first, second, outcome):
    runs = {("p", "a"): [(0, x) for x in first], ("p", "b"): [(0, x) for x in second]}
    [found] = compare(results_of(runs), ["a", "b"], 0).rank_sum.itertuples()
    assert (found.p, found.outcome) == (pytest.approx(rank_sum_p(first, second)), outcome)


def test_many_runs_get_the_normal_approximation():
    runs = {("p", name): [(0, x + 20.5 * (name == "b")) for x in range(200)] for name in "ab"}
    [found] = compare(results_of(runs), ["a", "b"], 0).rank_sum.itertuples()
    z = (found.a12 - 0.5) * 200 / math.sqrt(401 / 12)
    assert found.p == pytest.approx(math.erfc(z / math.sqrt(2)), rel=0.01)


def test_signed_rank_tests(samples, comparison):
    p = [
        signed_rank_p([round(a12(samples[q, one], samples[q, other]) - 0.5, 9) for q in PROBLEMS])
        for one, other in combinations(NAMES, 2)
    ]
    assert comparison.pairs["p"].tolist() == pytest.approx(p)
    assert comparison.pairs["p_holm"].tolist() == pytest.approx(holm_by_definition(p))


def test_the_signed_rank_test_on_many_problems():
    leads = [0, 0, 0.5, 0.5, 0.5, -0.5, 0.1, -0.1, 0.2, 0.3, 0.3, -0.25, 0.4, 0.45, 0.5, 0.05]
    assert signed_rank(np.array(leads)) == pytest.approx(signed_rank_p(leads))
    assert signed_rank(np.repeat([0.5, -0.5], [11, 3])) == pytest.approx(940 / 2**14)


@pytest.mark.parametrize(("problems", "runs"), [(5, 5), (6, 5), (7, 5), (13, 6)])
def test_it_is_known_when_a_clean_sweep_cannot_be_significant(problems, runs):
    sweep = {
        (problem, name): [(0, 100 * place + run) for run in range(runs)]
        for problem in range(problems)
        for place, name in enumerate("ab")
    }
    found = compare(results_of(sweep), ["a", "b"], 0)
    assert found.has_enough_runs == (found.pairs["wins"][0] > 0) == (problems != 7)
    assert found.has_enough_problems == (found.pairs["p_holm"][0] < 0.05) == (problems > 5)


def test_holm_with_equal_values():
    assert holm([0.04, 0.01, 0.01, 0.6]) == pytest.approx([0.08, 0.04, 0.04, 0.6])


def test_infeasible_runs_rank_behind_feasible_ones_and_failed_runs_last():
    runs = {"failed": (None, None), "far": (2, -9), "near": (1, -5), "feasible": (0, 100)}
    comparison = compare(results_of({("p", k): [run] * 6 for k, run in runs.items()}), [*runs], 0)
    assert comparison.ranks.loc["p"].tolist() == [4, 3, 2, 1]
    assert set(comparison.rank_sum["outcome"]) == {"loss"}


def test_errors_within_the_tolerance_are_tied():
    errors = {"a": 1e-30, "b": 1e-9, "c": 0}
    results = results_of({(p, k): [(0, error)] * 9 for p in "pq" for k, error in errors.items()})
    tied = compare(results, NAMES, 1e-8)
    assert (tied.mean_ranks.tolist(), tied.friedman_p, set(tied.pairs["p"])) == ([2] * 3, 1, {1})
    assert list(compare(results, NAMES, 0).mean_ranks.index) == ["c", "a", "b"]


def test_ecdfs_and_areas_of_known_curves():
    errors = {"a": [[1e3, 1.1, 0], [np.inf, 10.1, 10.1]], "b": [[1e4, 1e4, 1e4]] * 2}
    curves = {name: np.array(each) + 7 for name, each in errors.items()}
    evals = np.array([1, 3, 11])
    found = measure([("p", 7.0, evals, curves)], pd.Index(evals), 1e-8)
    # There are five targets a decade, from 100 down.
    shares = [0, (10 + 5) / 102, (51 + 5) / 102]
    assert found.ecdf["a"].tolist() == pytest.approx(shares)
    assert found.ecdf_areas.tolist() == pytest.approx([0.5 * shares[1] + 0.4 * shares[2], 0])
    logs = np.log10([[1e3, 1.1, 1e-8], [1e4, 10.1, 10.1]]).mean(axis=0)
    assert found.areas.loc["p"].tolist() == pytest.approx([logs @ [0.1, 0.5, 0.4], 4])


def test_the_summary_counts_feasible_runs_only():
    study = sf.run_study(["gwo"], ["spring"], runs=20, max_evals=90, bias=False, workers=1)
    values = study.results.query("violation == 0")["fun"].tolist()
    assert 1 < len(values) < 20
    measures = len, min, max, statistics.median, statistics.mean, statistics.stdev
    assert study.summary.iloc[0].tolist() == pytest.approx([20, *(f(values) for f in measures)])
