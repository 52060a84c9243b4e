"""
The back end under SciPy
========================

``sf.NetworkFitness`` is a network's loss as a compiled function of its weights. Any library's
optimizer can minimize it. Here SciPy's differential evolution evaluates a whole population in each
call, and SciPy's L-BFGS-B uses the gradient from back-propagation.

The network learns the height of the land from its position. The data are the elevation model of
the Jacksboro fault in Matplotlib's sample data.
"""

# %%
# The fitness
# -----------
# It scales nothing and holds out nothing, so we do both: 1,000 random points of the map train the
# network, and the others test it.

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import cbook
from scipy import optimize

import swarmfit as sf

heights = cbook.get_sample_data("jacksboro_fault_dem.npz")["elevation"][::3, ::3]
positions = np.indices(heights.shape).reshape(2, -1).T
X = (positions - positions.mean(axis=0)) / positions.std(axis=0)
y = (heights.ravel() - heights.mean()) / heights.std()

rng = np.random.default_rng(0)
train, test = np.split(rng.permutation(len(y)), [1000])
fitness = sf.NetworkFitness(X[train], y[train], hidden=(24,), weight_bound=2)

# %%
# A vector holds each layer's weights and then its biases. The same loss in NumPy shows that layout,
# and checks the compiled one.

start = rng.uniform(-1, 1, fitness.dim)
W1, b1, W2, b2 = np.split(start, [48, 72, 96])
predicted = np.tanh(X[train] @ W1.reshape(2, 24) + b1) @ W2 + b2
print(f"{fitness.dim} weights")
print(f"Compiled loss: {fitness(start):.10f}")
print(f"NumPy's loss:  {np.mean((predicted - y[train]) ** 2):.10f}")

# %%
# Two of SciPy's optimizers
# -------------------------
# SciPy passes a population with a vector in each column, and the fitness takes one in each row.
# SciPy's ``popsize`` is multiplied by the number of weights.

evolved = optimize.differential_evolution(
    lambda columns: fitness(columns.T),
    fitness.bounds,
    vectorized=True,
    updating="deferred",
    popsize=1,
    maxiter=300,
    polish=False,
    rng=0,
)
descended = optimize.minimize(
    fitness.value_and_gradient,
    start,
    jac=True,
    method="L-BFGS-B",
    options={"maxiter": 2000},
)

# %%
# The learned maps
# ----------------
# Differential evolution needs no gradient, but with this many weights it falls far behind a method
# that uses one. Even at its best, a network this small learns only the main ridges and valleys.

maps = {"Measured": heights}
for name, result in {"Differential evolution": evolved, "L-BFGS-B": descended}.items():
    metres = fitness.predict(result.x, X) * heights.std() + heights.mean()
    error = np.sqrt(np.mean((metres - heights.ravel())[test] ** 2))
    print(f"{name}: test RMSE {error:.0f} m")
    maps[name] = metres.reshape(heights.shape)
print(f"Always the mean height: {heights.std():.0f} m")

figure, axes = plt.subplots(1, 3, figsize=(9, 2.8), layout="constrained")
for ax, (name, values) in zip(axes, maps.items(), strict=True):
    image = ax.imshow(values, vmin=heights.min(), vmax=heights.max())
    ax.set(title=name, xticks=[], yticks=[])
figure.colorbar(image, ax=axes, label="Height (m)", shrink=0.8)
plt.show()
