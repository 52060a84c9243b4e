"""
A mix design
============

A model of measured mixes can propose new ones. But an optimizer that is left alone goes where the
model has no data, and is most wrong. ``design`` stays near the measured mixes, and meets a limit
with a margin for the model's doubt.

The data are 13 Portland cements (Woods, Steinour and Starke 1932): the percentages of four
compounds in the clinker, and the heat given off in hardening. Tricalcium silicate (C3S) gives early
strength, but heat cracks thick concrete. We want as much C3S as a limit on the heat allows.
"""

# %%
# Fit a model
# -----------
# With so few rows, we test on each cement in turn and train on the other twelve. The final model
# then learns from all of them.

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.linear_model import LinearRegression

import swarmfit as sf

compounds = ["C3A", "C3S", "C4AF", "C2S"]
# fmt: off
cements = pd.DataFrame([
    (7, 26, 6, 60, 78.5), (1, 29, 15, 52, 74.3), (11, 56, 8, 20, 104.3), (11, 31, 8, 47, 87.6),
    (7, 52, 6, 33, 95.9), (11, 55, 9, 22, 109.2), (3, 71, 17, 6, 102.7), (1, 31, 22, 44, 72.5),
    (2, 54, 18, 22, 93.1), (21, 47, 4, 26, 115.9), (1, 40, 23, 34, 83.8), (11, 66, 9, 12, 113.3),
    (10, 68, 8, 12, 109.4),
], columns=[*compounds, "heat"])
# fmt: on

fit = sf.fit_table(cements, target="heat", folds=13, seed=0)
print(f"Test RMSE of the network: {fit.metrics['test']['rmse']:.1f} cal/g")
print(f"Test RMSE of a linear model: {fit.metrics['linear']['test']['rmse']:.1f} cal/g")

# %%
# The best mix under a limit
# --------------------------
# Goals and constraints are formulas of the columns. In every measured cement the four compounds add
# up to between 95% and 99%, so we ask the same of a design. ``lower`` and ``upper`` are the ends of
# a 90% prediction interval.

total = "95 <= C3A + C3S + C4AF + C2S <= 99"
best = sf.design(fit, maximize="C3S", constraints=[total, "heat <= 95"], n=3)

print(best[[*compounds, "predicted_heat", "lower", "upper"]].round(1), end="\n\n")
print(*best.attrs["notes"], sep="\n")

# %%
# For a second opinion, we ask a linear model, which is the classic one for these data. If the two
# disagree by more than their test errors, measure that mix before you trust either.

linear = LinearRegression().fit(cements[compounds], cements["heat"])
print("Heat by the linear model:", linear.predict(best[compounds]).round(1))

# %%
# The whole trade-off
# -------------------
# With two goals, the designs are spread along the trade-off between them. The star can lie well
# under the limit: ``design`` applies a limit to a cautious estimate, which is higher than the
# prediction where the measurements leave doubt. To choose the mixes that are most worth measuring
# next, use ``sf.suggest``.

front = sf.design(fit, maximize="C3S", minimize="heat", constraints=total, n=10).sort_values("C3S")

_, ax = plt.subplots(figsize=(7, 4.5), layout="constrained")
ax.plot(cements["C3S"], cements["heat"], "o", color="black", label="measured cements")
ax.plot(front["C3S"], front["predicted_heat"], ".-", label="designs with the least heat")
ax.fill_between(front["C3S"], front["lower"], front["upper"], alpha=0.2, label="90% interval")
ax.plot(front["C3S"], linear.predict(front[compounds]), "--", label="by the linear model")
ax.axhline(95, color="C3", linestyle=":", label="limit")
ax.plot(best["C3S"][0], best["predicted_heat"][0], "C3*", markersize=14, label="chosen design")
ax.set(title="Heat against tricalcium silicate", xlabel="C3S (%)", ylabel="Heat (cal/g)")
ax.legend(loc="upper left")

_, ax = plt.subplots(figsize=(7, 3.5), layout="constrained")
front.set_index(front["predicted_heat"].map("{:.0f}".format))[compounds].plot.bar(
    stacked=True, rot=0, ax=ax
)
ax.set(title="What the designs are made of", xlabel="Predicted heat (cal/g)", ylabel="Share (%)")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), reverse=True)
plt.show()
