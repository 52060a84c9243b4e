"""
An improved GWO, from idea to LaTeX table
=========================================

The steps of the grey wolf optimizer (GWO) grow with the leaders' distance from the origin, so it
refines an optimum poorly if that lies far from there. Our idea is to send the worst wolves out as
scouts, around the best point. This example writes that step, adds a chaotic start, measures what
each of the two adds, and prints the table for a paper.
"""

# %%
# The idea
# --------
# A *move* runs after each iteration, and proposes rivals to the wolves. A rival that is better
# takes its wolf's place. Ours challenges the worst third of the pack with random points near the
# best one, within a radius that shrinks as the run goes on. ``sf.kernel`` compiles it.

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import swarmfit as sf


@sf.kernel
def send_scouts(state, members, batch):
    order = sf.rank(batch, members.scores[: members.size])  # The best wolf is first.
    radius = 0.2 * (1 - batch.progress) ** 3
    count = members.size // 3
    for scout in range(count):
        for j in range(len(members.best)):
            reach = radius * (batch.upper[j] - batch.lower[j])
            batch.points[scout, j] = members.best[j] + reach * (2 * sf.uniform(batch.rng) - 1)
        members.owners[scout] = order[-1 - scout]  # The wolf that this scout challenges.
    return count


scouts = sf.Variant(move=send_scouts)

# %%
# The experiment
# --------------
# We compare the improved GWO (IGWO) with GWO, with each of the two parts alone, and with L-SHADE, a
# strong modern method. The built-in part ``tent`` draws the first wolves from a chaotic map.
#
# Two choices keep the test fair. Every run gets the same number of evaluations, and the scouts
# count among them. And the 13 classic functions are shifted, because GWO is drawn to the origin,
# where most of them have their optimum.

optimizers = {
    "IGWO": sf.vary("gwo", "tent", scouts=scouts),
    "GWO+scouts": sf.vary("gwo", scouts=scouts),
    "GWO+tent": "gwo+tent",
    "GWO": "gwo",
    "L-SHADE": "lshade",
}
study = sf.run_study(optimizers, "shifted", dim=10, runs=20, max_evals=10_000, bias=False, seed=0)

ranks = study.comparison.mean_ranks.sort_values()
print(ranks.round(2).to_string())

_, ax = plt.subplots(figsize=(6, 3), layout="constrained")
ax.bar_label(ax.barh(ranks.index, ranks), fmt="%.2f", padding=3)
ax.invert_yaxis()
ax.set(title="Mean rank on 13 shifted functions", xlabel="Rank (1 is best)", xlim=(0, 5))

# %%
# Convergence
# -----------
# The lines are the medians of the 20 runs. Where IGWO and GWO+scouts agree, the chaotic start adds
# nothing, and a paper should say so.

titles = {"f1_shifted": "Sphere", "f9_shifted": "Rastrigin", "f10_shifted": "Ackley"}

figure, axes = plt.subplots(1, 3, figsize=(9, 3.5), layout="constrained")
for ax, (problem, title) in zip(axes, titles.items(), strict=True):
    for name in optimizers:
        median = np.median(study.curves(name, problem), axis=0)
        ax.plot(study.evals, median, label=name)
    ax.set(title=title, xlabel="Evaluations", yscale="log")
axes[0].set_ylabel("Error")
figure.legend(axes[0].lines, optimizers, loc="outside lower center", ncols=5)
# sphinx_gallery_thumbnail_number = 2

# %%
# The LaTeX table
# ---------------
# The report's folder holds a web page, the figures and the tables. In the table against a control,
# a plus means that IGWO is better by the rank-sum test, and a minus that it is worse.
#
# We chose the idea on these very functions, which flatters it. For a paper, test it on others too,
# such as the CEC2017 suite of the plugin ``swarmfit-cec``, and write to a folder that you keep.

with tempfile.TemporaryDirectory() as folder:
    sf.write_study_report(study, folder, control="IGWO")
    print(Path(folder, "tables", "control.tex").read_text(encoding="utf-8"))

plt.show()
