"""
A Pareto front
==============

When two goals conflict, there is no single best answer. The Pareto front holds the answers at which
one goal can gain only if the other loses. This example finds the front of risk and return for a
portfolio, chooses a point on it, and checks it against an exact method.

The data are the monthly prices of seven shares from 2005 to 2021, from Matplotlib's sample data.
The front describes those years, and is no forecast.
"""

# %%
# The two objectives
# ------------------
# Risk is the standard deviation of the portfolio's returns. Both are scaled to a year, in percent.

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib import cbook
from scipy import optimize

import swarmfit as sf

shares = ["IBM", "AAPL", "MSFT", "XRX", "AMZN", "GOOGL", "ADBE"]
path = cbook.get_sample_data("Stocks.csv", asfileobj=False)
prices = pd.read_csv(path, comment="#", index_col="Date", parse_dates=True)
returns = 100 * prices.loc["2005":"2021", shares].dropna().pct_change().dropna()
means, covariance = 12 * returns.mean().to_numpy(), 12 * returns.cov().to_numpy()


def risk(weights):
    return np.sqrt(weights @ covariance @ weights)


def risk_and_return(weights):
    return risk(weights), means @ weights


# %%
# Find the front, and choose from it
# ----------------------------------
# The weights must add up to 1. ``choose()`` gives the knee of the front, where more of one goal
# begins to cost much of the other. ``choose([3, 1])`` counts risk three times as much as return.

bounds = [(0, 1)] * len(shares)
invested = optimize.LinearConstraint(np.ones(len(shares)), 1, 1)
front = sf.pareto(
    risk_and_return, bounds, maximize=[False, True], constraints=invested, max_evals=20_000, seed=0
)

choices = {"knee": front.choose(), "cautious": front.choose([3, 1])}
rows = {name: [*choice.fun, *(100 * choice.x)] for name, choice in choices.items()}
print(pd.DataFrame(rows, index=["risk", "return", *shares]).T.round(1))

# %%
# Check it
# --------
# This problem is convex, so a local solver finds the least risk for any given return. ``pareto``
# does not rely on that: it takes the same call where there are whole lots, fees, or a limit on the
# number of shares.


def least_risk(wanted):
    rules = [invested, optimize.LinearConstraint(means, wanted, wanted)]
    start = np.full(len(shares), 1 / len(shares))
    return optimize.minimize(risk, start, method="SLSQP", bounds=bounds, constraints=rules).fun


risks, gains = front.fun.T
exact = np.array([least_risk(wanted) for wanted in gains[::10]])
print(f"The front's risk exceeds the least possible by {max(risks[::10] / exact - 1):.2%} at most.")

_, ax = plt.subplots(figsize=(7, 4.5), layout="constrained")
ax.plot(risks, gains, ".", markersize=4, label="front")
ax.plot(exact, gains[::10], "o", color="black", fillstyle="none", label="exact (SLSQP)")
for (name, choice), style in zip(choices.items(), ["C3*", "C1*"], strict=True):
    ax.plot(*choice.fun, style, markersize=14, label=name)
for share, weights in zip(shares, np.eye(len(shares)), strict=True):
    ax.plot(*risk_and_return(weights), "s", color="grey", markersize=4)
    ax.annotate(share, risk_and_return(weights), xytext=(5, -10), textcoords="offset points")
ax.set(title="Risk against return", xlabel="Risk (% a year)", ylabel="Return (% a year)")
ax.margins(0.1)
ax.legend()

# %%
# The portfolios along the front
# ------------------------------
# ``front.x`` has a row of weights for each point, in the order of the first objective.

_, ax = plt.subplots(figsize=(7, 3.5), layout="constrained")
ax.stackplot(risks, 100 * front.x.T, labels=shares)
ax.set(title="What the portfolios hold", xlabel="Risk (% a year)", ylabel="Weight (%)")
ax.margins(0)
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), reverse=True)
plt.show()
