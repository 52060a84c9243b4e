"""
A defect classifier
===================

Defects are rare, so a classifier can be right most of the time and still miss many of them. This
example tunes the decision threshold, tests on settings that the model has not seen, and finds the
factors that matter.

The data come from a 1988 experiment on wave soldering at an AT&T factory (Chambers and Hastie
1992). Each of the 900 rows gives the settings of the process and counts the visible solder skips.
We call a row defective if it has ten skips or more.
"""

# %%
# The table
# ---------
# Four of the five inputs are text. ``fit_table`` encodes them, so they need no preparation.

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import ConfusionMatrixDisplay, precision_recall_curve

import swarmfit as sf

boards = pd.read_csv(Path(__file__).with_name("data") / "solder.csv")
boards["result"] = np.where(boards.pop("skips") >= 10, "defective", "good")
print(boards["result"].value_counts())

# %%
# Fit and test
# ------------
# Each setting was measured on three panels of a board. ``group`` keeps those rows on one side of
# every split, or else the test would be too easy. ``threshold="f1"`` chooses the probability from
# which a row is called defective, by cross-validation within the training rows.

boards["setting"] = boards.groupby(["Opening", "Solder", "Mask", "PadType"]).ngroup()
fit = sf.fit_table(
    boards, target="result", positive="defective", group="setting", threshold="f1", seed=0
)
print(f"A row is called defective from a probability of {fit.metrics['threshold']['value']:.2f}.")

# %%
# Every fit comes with baselines on the same rows. Always answering "good" has a high accuracy and
# finds no defect, so judge by recall, precision and F1. The test rows hold only a few dozen
# defects, and so small differences between the models mean little.

scores = {
    "BP network": fit.metrics["test"],
    "logistic regression": fit.metrics["linear"]["test"],
    "gradient boosting": fit.metrics["gbm"]["test"],
    "always good": fit.metrics["naive"]["test"],
}
print(pd.DataFrame(scores).T[["accuracy", "recall", "precision", "f1", "auc"]].round(2))

# %%
# Missed defects and false alarms
# -------------------------------
# The curve shows what other thresholds would give. If a missed defect costs much more than a false
# alarm, state a lower one, such as ``threshold=0.1``.

test = fit.predictions[fit.predictions["set"] == "test"]
precision, recall, _ = precision_recall_curve(
    test["result"] == "defective", test["probability_defective"]
)
chosen = fit.metrics["test"]

_, (left, right) = plt.subplots(1, 2, figsize=(8, 3.8), layout="constrained")
ConfusionMatrixDisplay.from_predictions(
    test["result"], test["predicted_result"], cmap="Blues", colorbar=False, ax=left
)
left.set(title="The test rows", xlabel="Predicted", ylabel="Actual")
right.step(recall, precision, where="post", label="every threshold")
right.plot(chosen["recall"], chosen["precision"], "o", label="the tuned threshold")
right.set(title="Precision against recall", xlabel="Recall", ylabel="Precision", ylim=(0, 1.05))
right.legend(loc="lower left")

# %%
# Which factors matter
# --------------------
# An input is important if the test loss rises when its values are shuffled.

importance = pd.DataFrame(fit.metrics["importance"]["inputs"]).T.sort_values("mean")

_, ax = plt.subplots(figsize=(6, 3), layout="constrained")
ax.barh(importance.index, importance["mean"], xerr=importance["deviation"])
ax.set(title="Permutation importance", xlabel=fit.metrics["importance"]["measure"])
plt.show()
