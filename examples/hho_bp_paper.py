"""
An HHO-BP paper
===============

In HHO-BP, Harris hawks optimization (HHO) chooses the first weights of a back-propagation (BP)
network, and gradient training finishes the fit. This example makes what a paper on such a model
needs: test scores, a comparison with other swarms and with plain BP, figures, and a methods
paragraph.

The data are 88 runs of a single-cylinder engine on ethanol (Brinkman 1981). The task is to predict
the nitrogen oxides (NOx) in the exhaust from the compression ratio and the equivalence ratio, which
says how rich the fuel mixture is.
"""

# %%
# Fit and test
# ------------
# ``fit_table`` holds out a fifth of the rows, and trains on the rest. We state the textbook
# network, with one hidden layer and gradient descent, because the default model is a blend in which
# the swarm starts only one part. ``compare`` repeats the experiment on ten splits, with the same
# number of evaluations for each swarm.

import textwrap
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import swarmfit as sf

engine = pd.read_csv(Path(__file__).with_name("data") / "ethanol.csv")
fit = sf.fit_table(
    engine,
    target="NOx",
    optimizer="hho",
    hidden=6,
    trainer="gdx",
    compare=["hho", "gwo", "pso"],
    runs=10,
    seed=0,
)

scores = pd.DataFrame({part: fit.metrics[part] for part in ["train", "test"]})
print(scores.loc[["rmse", "mae", "r2"]].round(3))

# %%
# The two stages, and the predictions
# -----------------------------------
# The fitted network keeps the history of the swarm and that of the training. Both losses are mean
# squared errors of the standardized target.

network = fit.model.estimator_
history = network.search_.history

_, (search, training) = plt.subplots(1, 2, figsize=(8, 3.5), sharey=True, layout="constrained")
search.step(history.evals, history.best, where="post")
search.set(title="1. HHO searches the first weights", xlabel="Evaluations", ylabel="Training loss")
training.plot(network.loss_curve_)
training.set(title="2. Gradient descent finishes", xlabel="Epochs", yscale="log")

_, ax = plt.subplots(figsize=(5, 4.5), layout="constrained")
for part, color in [("train", "silver"), ("test", "C0")]:
    rows = fit.predictions[fit.predictions["set"] == part]
    ax.scatter(rows["NOx"], rows["predicted_NOx"], color=color, label=f"{part} rows")
ax.axline((1, 1), slope=1, color="black", linewidth=0.8)
ax.set(xlabel="Measured NOx (µg/J)", ylabel="Predicted NOx (µg/J)", title="HHO-BP's predictions")
ax.legend()
# sphinx_gallery_thumbnail_number = 2

# %%
# Does the swarm help?
# --------------------
# One split can favour any model. The verdict counts a difference only if it is larger than the
# luck of the seeds and of the test rows could explain. Report it, whichever way it goes.
#
# A swarm has most to offer a weak trainer such as gradient descent, and its evaluations are work
# that plain BP is not given. Try ``trainer="br"``, Bayesian regularization, to see how well a
# network does with no swarm.

comparison = fit.metrics["comparison"]
errors = pd.DataFrame(
    {name: [run["rmse"] for run in each["runs"]] for name, each in comparison["contenders"].items()}
)
print(errors.agg(["mean", "std"]).round(3), end="\n\n")
print(textwrap.fill(comparison["verdict"], 80))

_, ax = plt.subplots(figsize=(6, 3.5), layout="constrained")
ax.boxplot(errors, tick_labels=errors.columns)
ax.set(title="Ten random splits", ylabel="Test RMSE (µg/J)", ylim=(0, None))

# %%
# The methods paragraph
# ---------------------
# It names the split, the model and every setting. ``fit.write("results")`` would save it with the
# model, a report, and each of the report's figures as PNG, SVG and CSV.

print(textwrap.fill(fit.methods, 80))

plt.show()
