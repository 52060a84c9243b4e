"""Models of every exportable kind, with rows to try them on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pytest

import swarmfit as sf

NAMES = [
    "<script>",
    "=1+1",
    "$x_1$",
    'it\'s "so" \\',
    "two\nlines",
    "抗压强度",
    '"""\n%{',
    "<r>&</r>",
]
CATEGORIES = ["=1+1", "a", "A", "a*", "it's", "two\nlines", "粉煤灰", "2", "a  b"]
CODES = ["007", "1-2", "North East", None]
LABELS = ["=SUM(1)", "two\n'lines'", "合格"]
QUICK = {"search_iter": 2, "epochs": 15, "random_state": 0}


@dataclass
class Case:
    model: Any
    rows: pd.DataFrame

    def with_unknown_category(self):
        row = self.rows.iloc[0].tolist()
        row[1] = "West"
        return row

    def check(self, predicted, probabilities=None):
        rows = self.rows if hasattr(self.model, "feature_names_in_") else self.rows.to_numpy()
        wanted = self.model.predict(rows)
        if not hasattr(self.model, "classes_"):
            found = np.array(predicted, float).reshape(wanted.shape)
            np.testing.assert_allclose(found, wanted, rtol=1e-9)
            return
        assert len(set(wanted)) > 1
        assert np.array(predicted, object).ravel().tolist() == wanted.tolist()
        np.testing.assert_allclose(probabilities, self.model.predict_proba(rows), atol=1e-7)


def numbers(seed, count):
    """Far from zero, so that an export without the scaling would be far out."""
    rows = np.random.default_rng(seed).normal(500, 20, (count, 3))
    if seed:
        rows[-2:, 2] = 1e6, -1e6  # Where a careless exponential overflows.
    return pd.DataFrame(rows)


def awkward(seed, count):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(500, 20, (count, len(NAMES))), columns=NAMES)
    table[NAMES[1]] = np.resize(np.array(CATEGORIES, object), count)
    table[NAMES[5]] = rng.choice([10.0, 20.0, 2.5], count)
    table[NAMES[3]] = np.resize(np.array(["FALSE", "FALSE", "TRUE"], object), count)
    table[NAMES[4]] = np.resize(np.array(CODES, object), count)
    table = table.astype(dict.fromkeys([NAMES[1], NAMES[3], NAMES[4]], object))
    table.iloc[:9:3, 6] = np.nan
    table.iloc[-1, [0, 1, 5]] = np.nan
    if seed:
        table.iloc[-4:-1, 1] = ["only in a test row", " it's ", 2.0]
        table.iloc[:5, 3] = [True, False, "true", 1, None]
        table.iloc[4:8, 4] = [7, "north  EAST", "Ｎorth East", " "]
    return table


def target(kind, table):
    signal = (table.iloc[:, 2] - 500) / 20
    return {
        "one": 20_000 + 900 * np.sin(signal),
        "two": pd.DataFrame({NAMES[4]: 20_000 + 900 * signal, NAMES[1]: 3 + signal**2}),
        "stepped": 10 + 5 * (signal > 0) + np.cos(signal) + 3 * np.sin(1000 * signal),
        "skewed": np.exp(2 * signal),
        "mixed": pd.DataFrame({"signed": signal, "amount": signal.clip(0)}),
        "codes": 5 + 2 * (signal > 0),
        "truth": signal > 0,
        "noisy": signal + np.sin(1000 * signal) > 0.9,
        "labels": pd.cut(signal, [-9, -0.4, 0.4, 9], labels=LABELS).astype(object),
    }[kind]


RECIPES = {
    "bp": (sf.BPRegressor(4, **QUICK), numbers, "one"),
    "deep": (sf.BPRegressor((5, 3), activation=("relu", "logsig"), **QUICK), numbers, "two"),
    "squashed": (sf.BPRegressor(3, output_activation="tanh", **QUICK), numbers, "one"),
    "log_scale": (sf.BPRegressor(3, target_transform="log", **QUICK), numbers, "skewed"),
    "floored": (sf.BPRegressor(**QUICK), numbers, "mixed"),
    "blend": (sf.BPRegressor(random_state=0), numbers, "stepped"),
    "table_blend": (sf.BPClassifier(random_state=0), awkward, "labels"),
    "two_classes": (sf.BPClassifier(4, **QUICK), numbers, "codes"),
    "elm": (sf.ELMRegressor(30, random_state=0), numbers, "two"),
    "elm_truth": (sf.ELMClassifier(20, activation="tanh", random_state=0), numbers, "truth"),
    "table_bp": (sf.BPRegressor(3, **QUICK), awkward, "two"),
    "table_classes": (sf.BPClassifier(4, **QUICK), awkward, "labels"),
    "table_elm": (sf.ELMClassifier(40, activation="relu", random_state=0), awkward, "labels"),
    "table_threshold": (sf.BPClassifier(2, class_weight="balanced", **QUICK), awkward, "noisy"),
    "table_tuned": (sf.ELMClassifier(20, random_state=0), awkward, "noisy"),
    "table_balanced": (sf.ELMClassifier(20, random_state=0), awkward, "labels"),
}
DECISIONS = {
    "table_threshold": {"threshold": 0.9, "positive": False},
    "table_tuned": {"threshold": "balanced_accuracy"},
    "table_balanced": {"balanced": True},
}


def make_case(name):
    model, make_rows, kind = RECIPES[name]
    if make_rows is awkward:
        model = sf.TableModel(model, [NAMES[5]], "average" if name == "table_elm" else "error")
        model.set_params(**DECISIONS.get(name, {}))
    rows, new_rows = make_rows(0, 90), make_rows(1, 16)
    model.fit(rows, target(kind, rows))
    assert bool(getattr(model, "blend_", None)) == name.endswith("blend")
    if name in ("table_bp", "table_classes", "table_blend", *DECISIONS):
        model.expect(new_rows)
    return Case(model, new_rows)


@pytest.fixture(scope="session")
def cases():
    return {name: make_case(name) for name in RECIPES}


@pytest.fixture(params=list(RECIPES))
def name(request):
    return request.param
