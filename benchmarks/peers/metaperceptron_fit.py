"""Prints MetaPerceptron's least time for a fit. It runs in mealpy's environment."""

import json
import sys
from time import perf_counter

import numpy as np
from metaperceptron import MhaMlpRegressor

job, times = json.load(sys.stdin), []
for seed in range(job["rounds"]):
    model = MhaMlpRegressor(
        hidden_layers=(job["hidden"],),
        act_names="Tanh",
        dropout_rates=None,
        optim=f"Original{job['optimizer'].upper()}",
        optim_params={"epoch": job["iterations"], "pop_size": job["agents"]},
        seed=seed,
        verbose=False,
    )
    started = perf_counter()
    model.fit(np.array(job["X"]), np.array(job["y"]))
    times.append(perf_counter() - started)
print(min(times))
