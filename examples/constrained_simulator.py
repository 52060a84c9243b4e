"""
A simulator with constraints
============================

A simulator often gives the objective and the constraints from one run, and has thresholds that
leave no useful gradient. This example tunes the operating rule of a reservoir by simulation, and
checks the answer on a grid.

The reservoir is imaginary, but its inflow is real: the yearly flow of the Nile at Aswan from
1871 to 1970 (Cobb 1978). All volumes are in km³.
"""

# %%
# The simulator
# -------------
# Each year the reservoir releases a ``target`` volume. When the stored water and the year's inflow
# together fall below a ``trigger``, it rations, and holds back a share ``cut`` of the target.

from functools import lru_cache
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import swarmfit as sf

nile = pd.read_csv(Path(__file__).with_name("data") / "nile.csv")
inflows = (nile["flow"] / 10).tolist()
CAPACITY = 100


@lru_cache(maxsize=1000)  # The objective and the constraints share one run.
def simulate(target, trigger, cut):
    stored, releases, storage = CAPACITY, [], []
    for inflow in inflows:
        available = stored + inflow
        wanted = target if available >= trigger else target * (1 - cut)
        released = min(wanted, available)
        stored = min(available - released, CAPACITY)  # The rest spills.
        releases.append(released)
        storage.append(stored)
    return np.array(releases), np.array(storage)


# %%
# The problem
# -----------
# We want to deliver as much water as we can, under three constraints. Each is written as a number
# that must be zero or less. They need no penalty weights, and their units need not agree.


def mean_release(rule):
    return simulate(**rule)[0].mean()


def constraints(rule):
    releases, storage = simulate(**rule)
    return [
        np.sum(releases < rule["target"]) - 10,  # At most 10 years fall short of the target,
        0.85 * rule["target"] - releases.min(),  # none of them by more than 15%,
        10 - storage.min(),  # and 10 km³ always stay in the reservoir.
    ]


space = {"target": (70, 100), "trigger": (80, 200), "cut": (0, 0.3)}
result = sf.maximize(mean_release, space, constraints=constraints, max_evals=5000, seed=0)

print("Feasible:", result.success)
print("target {target:.2f}, trigger {trigger:.1f}, cut {cut:.3f}".format(**result.x))
print(f"Mean release: {result.fun:.2f} km³ a year, after {result.nfev} evaluations")

# %%
# A check by brute force
# ----------------------
# Three variables are few enough for a grid. With more of them, or a slower simulator, a grid is
# out of reach.

axes = [np.linspace(low, high, 31).tolist() for low, high in space.values()]
grid = [dict(zip(space, values, strict=True)) for values in product(*axes)]
best = max(mean_release(rule) for rule in grid if max(constraints(rule)) <= 0)
print(f"Best of a grid: {best:.2f} km³ a year, after {len(grid)} evaluations")

# %%
# The rule at work
# ----------------
# The rule is tuned to this one century, and another would bring other droughts.
#
# If your simulator is slow or can fail, ``maximize`` also takes ``workers``, ``timeout``,
# ``on_error="skip"`` and a ``checkpoint`` to resume from.

releases, storage = simulate(**result.x)

_, (top, bottom) = plt.subplots(2, figsize=(7, 5), sharex=True, layout="constrained")
top.plot(nile["year"], inflows, color="silver", label="inflow")
top.step(nile["year"], releases, where="mid", label="release")
top.set(title="The reservoir under the best rule found", ylabel="Flow (km³ a year)")
top.legend()
bottom.fill_between(nile["year"], storage, alpha=0.5, label="at year's end")
bottom.axhline(10, color="C3", linestyle=":", label="least allowed")
bottom.set(xlabel="Year", ylabel="Stored water (km³)", ylim=(0, None))
bottom.legend(loc="upper right", bbox_to_anchor=(0.85, 1))
plt.show()
