"""One optimizer against each of the others, problem by problem, as papers tabulate it."""

import numpy as np
import pandas as pd

from swarmfit.study.statistics import ALPHA, deviations, holm

SIGNS = "+", "=", "−"


def against(
    control: str, results: pd.DataFrame, values: pd.Series, direction: int, rank_sum: pd.DataFrame
) -> pd.DataFrame:
    """See `Study.against`. `results` are those of the problems to compare on.

    Their `values` times `direction` are better where they are less.
    """
    feasible = values.where(results["violation"] == 0)
    keys = [results["problem"], results["optimizer"]]
    table = feasible.groupby(keys, sort=False).agg(runs="size", feasible="count", mean="mean")
    table["std"] = deviations(feasible, keys)
    by_problem = table["feasible"].groupby(level="problem", sort=False)
    # A mean over a few feasible runs must not beat a mean over all the runs.
    rivals = direction * table["mean"].where(table["feasible"] == by_problem.transform("max"))
    table["is_best"] = rivals == rivals.groupby(level="problem", sort=False).transform("min")

    tests = rank_sum[rank_sum["problem"].isin(results["problem"])]
    as_first = tests[tests["first"] == control].rename(columns={"second": "optimizer"})
    as_second = tests[tests["second"] == control].rename(columns={"first": "optimizer"})
    tests = pd.concat([as_first, as_second.assign(a12=1 - as_second["a12"])], ignore_index=True)
    tests["p_holm"] = tests.groupby("optimizer")["p"].transform(holm)
    for sign, p in ("sign", "p"), ("sign_holm", "p_holm"):
        tests[sign] = np.select([tests[p] >= ALPHA, tests["a12"] > 0.5], ["=", "+"], "−")
    columns = ["a12", "p", "p_holm", "sign", "sign_holm"]
    return table.join(tests.set_index(["problem", "optimizer"])[columns])
