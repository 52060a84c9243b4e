"""
A grey forecast
===============

The grey model GM(1,1) fits an exponential trend to a short, positive series. This example makes the
textbook checks, forecasts five years, and then asks what those checks cannot tell: whether the
model forecasts better than a straight line.

The data are the yearly sales of electricity to households in South Australia from 1989 to 2008, in
GWh (Australian Energy Market Operator, as given in the R package fpp2).
"""

# %%
# Fit and check
# -------------
# We keep the last five years back. The level-ratio test says whether the series suits the model.
# The posterior error ratio C and the small-error probability P grade the fit, from 1 (good) to 4.

import matplotlib.pyplot as plt
import pandas as pd

import swarmfit as sf

# fmt: off
sales = pd.Series([
    2354.34, 2379.71, 2318.52, 2468.99, 2386.09, 2569.47, 2575.72, 2762.72, 2844.50, 3000.70,
    3108.10, 3357.50, 3075.70, 3180.60, 3221.60, 3176.20, 3430.60, 3527.48, 3637.89, 3655.00,
], index=range(1989, 2009))
# fmt: on
past, future = sales.loc[:2003], sales.loc[2004:]

model = sf.GreyForecaster("gm11").fit(past)
grades = model.grades_
print("a = {a:.4f}, b = {b:.1f}".format(**model.coefficients_))
print(f"Level-ratio test passed: {model.level_ratios_.passed}")
print(f"C = {grades.C:.2f}, P = {grades.P:.2f}, grade {grades.grade}")

# %%
# Forecast
# --------
# A Series goes in, so a Series comes out, with the future years as its index.

forecast = model.predict(5)
print(pd.DataFrame({"forecast": forecast, "actual": future}).round())

_, ax = plt.subplots(figsize=(7, 4), layout="constrained")
ax.plot(past, "o", color="black", label="known years")
ax.plot(future, "o", color="black", fillstyle="none", label="years kept back")
ax.plot(past.index, model.fitted_values_, color="C0", label="GM(1,1) fit")
ax.plot(forecast, "--", color="C0", label="GM(1,1) forecast")
ax.set(title="Household electricity in South Australia", ylabel="Sales (GWh)")
ax.set_xticks(range(1990, 2009, 3))
ax.legend()

# %%
# Backtest
# --------
# The grade rates the fit to the past, and promises nothing about the future. A backtest forecasts
# three years ahead from each of eight earlier dates, each time from the values known by then.
# "Drift" continues the straight line from the first value to the last.
#
# On this series, drift has a smaller error than either grey model: growth slowed after 2000, and an
# exponential curve overshoots. So put a naive forecast beside any grey one that you publish.

forecasters = {
    "GM(1,1)": sf.GreyForecaster("gm11"),
    "GM(1,1) on the last 6 years": sf.GreyForecaster("gm11", window=6),
    "drift": sf.NaiveForecaster("drift"),
    "last value": sf.NaiveForecaster("last"),
}

_, ax = plt.subplots(figsize=(6, 4), layout="constrained")
for name, forecaster in forecasters.items():
    test = sf.backtest(forecaster, sales, horizon=3, origins=range(10, 18))
    errors = 100 * abs(test.predicted / test.actual - 1)  # A row for each origin.
    print(f"{name:28} MAPE {errors.mean():.1f}%")
    ax.plot([1, 2, 3], errors.mean(axis=0), "o-", label=name)
ax.set(title="Errors in the backtest", xlabel="Years ahead", xticks=[1, 2, 3])
ax.set(ylabel="Mean absolute error (%)", ylim=(0, None))
ax.legend(loc="lower right")
plt.show()
