"""
A curve fit without a starting guess
====================================

A local least-squares solver needs a good start, and from a bad one it can end in a wrong minimum.
``sf.least_squares`` needs only a range for each parameter, and gives standard errors too.

The data are 37 measurements of electron mobility in a semiconductor: the set Thurber of NIST's
Statistical Reference Datasets. NIST rates it as difficult, and certifies the answer.
"""

# %%
# The data and the model
# ----------------------
# The model is a ratio of two cubics, with seven parameters:
# y = (b1 + b2 x + b3 x² + b4 x³) / (1 + b5 x + b6 x² + b7 x³).

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import optimize

import swarmfit as sf

# fmt: off
log_density = np.array([
    -3.067, -2.981, -2.921, -2.912, -2.840, -2.797, -2.702, -2.699, -2.633, -2.481, -2.363, -2.322,
    -1.501, -1.460, -1.274, -1.212, -1.100, -1.046, -0.915, -0.714, -0.566, -0.545, -0.400, -0.309,
    -0.109, -0.103, 0.010, 0.119, 0.377, 0.790, 0.963, 1.006, 1.115, 1.572, 1.841, 2.047, 2.200,
])
mobility = np.array([
    80.574, 84.248, 87.264, 87.195, 89.076, 89.608, 89.868, 90.101, 92.405, 95.854, 100.696,
    101.060, 401.672, 390.724, 567.534, 635.316, 733.054, 759.087, 894.206, 990.785, 1090.109,
    1080.914, 1122.643, 1178.351, 1260.531, 1273.514, 1288.339, 1327.543, 1353.863, 1414.509,
    1425.208, 1421.384, 1442.962, 1464.350, 1468.705, 1447.894, 1457.628,
])
# fmt: on


def model(x, b):
    return (b[0] + b[1] * x + b[2] * x**2 + b[3] * x**3) / (
        1 + b[4] * x + b[5] * x**2 + b[6] * x**3
    )


def residuals(b):
    return model(log_density, b) - mobility


# %%
# Fit, and compare with the certified values
# ------------------------------------------
# The function returns the residuals, and ``fit.fun`` is the sum of their squares.

bounds = [(0, 5000)] * 4 + [(0, 5)] * 3
fit = sf.least_squares(residuals, bounds, seed=0)

CERTIFIED_SUM = 5642.7082397
certified = [1288.140, 1491.079, 583.2384, 75.41664, 0.9662950, 0.3979729, 0.04972730]
certified_stderr = [4.664796, 39.57116, 28.69870, 5.567537, 0.03133334, 0.01498493, 0.006584234]
table = pd.DataFrame(
    {"estimate": fit.x, "NIST": certified, "stderr": fit.stderr, "NIST's stderr": certified_stderr},
    index=[f"b{n}" for n in range(1, 8)],
)
print(table.to_string(float_format="{:.5g}".format))
print(f"\nSum of squares: {fit.fun:.4f} (certified: {CERTIFIED_SUM:.4f})")
print(f"Evaluations: {fit.nfev}")

x = np.linspace(log_density.min(), log_density.max(), 300)

_, (top, bottom) = plt.subplots(
    2, figsize=(6, 5), sharex=True, height_ratios=[3, 1], layout="constrained"
)
top.plot(log_density, mobility, "o", color="black", markersize=4, label="measured")
top.plot(x, model(x, fit.x), label="fitted")
top.set(title="Electron mobility in a semiconductor", ylabel="Mobility")
top.legend()
bottom.plot(log_density, mobility - model(log_density, fit.x), "o", color="black", markersize=4)
bottom.axhline(0, linewidth=0.8)
bottom.set(xlabel="Logarithm of the density", ylabel="Residual")

# %%
# What the global search adds
# ---------------------------
# Here is SciPy's local solver from 30 random starts within the same bounds. With a good start it
# is all that you need, and takes fewer evaluations.

lows, highs = np.transpose(bounds)
starts = np.random.default_rng(0).uniform(lows, highs, (30, 7))
local_fits = [optimize.least_squares(residuals, start, bounds=(lows, highs)) for start in starts]
sums = np.sort([np.sum(local.fun**2) for local in local_fits])
print(f"{np.sum(sums < 1.001 * CERTIFIED_SUM)} of 30 local fits reach the certified minimum.")

_, ax = plt.subplots(figsize=(6, 3.5), layout="constrained")
ax.plot(range(1, 31), sums, "o", color="C1", label="a local fit from a random start")
ax.axhline(fit.fun, label="sf.least_squares")
ax.set(title="Where the fits end", xlabel="Local fits, from best to worst")
ax.set(ylabel="Sum of squares", yscale="log")
ax.legend()
plt.show()
