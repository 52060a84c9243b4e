"""
The shortest tour
=================

Some variables are orders: of visits, of jobs on a machine, of holes to drill. ``sf.Permutation``
makes an order a variable. The default optimizer then searches it by simulated annealing, with steps
that reverse, move and swap items.

The data are 52 places in Berlin: the instance berlin52 of TSPLIB (Reinelt 1991). Its shortest
round trip is known to have the length 7,542, so we can see how near the search comes.
"""

# %%
# The distances
# -------------
# TSPLIB rounds each distance to a whole number.

import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.distance import cdist

import swarmfit as sf

# fmt: off
places = np.array([
    (565, 575), (25, 185), (345, 750), (945, 685), (845, 655), (880, 660), (25, 230),
    (525, 1000), (580, 1175), (650, 1130), (1605, 620), (1220, 580), (1465, 200), (1530, 5),
    (845, 680), (725, 370), (145, 665), (415, 635), (510, 875), (560, 365), (300, 465),
    (520, 585), (480, 415), (835, 625), (975, 580), (1215, 245), (1320, 315), (1250, 400),
    (660, 180), (410, 250), (420, 555), (575, 665), (1150, 1160), (700, 580), (685, 595),
    (685, 610), (770, 610), (795, 645), (720, 635), (760, 650), (475, 960), (95, 260),
    (875, 920), (700, 500), (555, 815), (830, 485), (1170, 65), (830, 610), (605, 625),
    (595, 360), (1340, 725), (1740, 245),
])
# fmt: on
distances = cdist(places, places).round()
SHORTEST = 7542

# %%
# The search
# ----------
# ``point["order"]`` holds the numbers 0 to 51 in some order. The optimizer knows nothing of
# distances, so the function could as well count waiting times or late arrivals. For plain distances
# between thousands of places, use a solver that is made for tours.


def length(point):
    order = point["order"]
    return distances[order[:-1], order[1:]].sum() + distances[order[-1], order[0]]


result = sf.minimize(length, {"order": sf.Permutation(len(places))}, max_evals=300_000, seed=0)

# %%
# A baseline
# ----------
# The simplest rule always goes on to the nearest place that it has not visited.

greedy = [0]
while len(greedy) < len(places):
    greedy.append(next(place for place in distances[greedy[-1]].argsort() if place not in greedy))

tours = {"Nearest neighbour": greedy, "swarmfit": result.x["order"]}

_, axes = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
for ax, (name, order) in zip(axes, tours.items(), strict=True):
    total = length({"order": order})
    print(f"{name}: {total:,.0f}, which is {total / SHORTEST - 1:.1%} above the shortest")
    ax.plot(*places[[*order, order[0]]].T, "o-", markersize=4)
    ax.set(title=f"{name}: {total:,.0f}", aspect="equal", xticks=[], yticks=[])

# %%
# The search's progress
# ---------------------
# The search is random, and proves nothing about its answer. Where the optimum is unknown, run it
# with several seeds and keep the best tour.

_, ax = plt.subplots(figsize=(6, 3.5), layout="constrained")
ax.step(result.history.evals, result.history.best, where="post", label="best tour so far")
ax.axhline(SHORTEST, color="black", linestyle=":", label="shortest tour")
ax.set(title="Progress of the search", xlabel="Evaluations", ylabel="Length", xscale="log")
ax.legend()
plt.show()
