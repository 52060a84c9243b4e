"""Inputs that give the target away."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

RNG = np.random.default_rng(0)
A, B, NOISE, OTHER = RNG.normal(size=(4, 80))
WEAR = np.exp(1 + 0.4 * A + 0.3 * B + 0.2 * NOISE)
TABLE = pd.DataFrame({"a": A, "b": B, "wear": WEAR})


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize(
    "made",
    [WEAR + 0.1 * OTHER, (25.4 * WEAR + 3).round(1), np.log(WEAR), -(WEAR**2), 1 / WEAR],
    ids=["prediction", "units", "logarithm", "square", "inverse"],
)
def test_a_column_made_from_the_target_is_asked_about_or_named(choose, made, is_sorted):
    table = TABLE.assign(last=made).sort_values("wear" if is_sorted else "a")
    with pytest.raises(ValueError, match=r"'wear' .* the last column, 'last'.*--target.*--drop"):
        choose(table)
    assert "The input 'last'" in choose(table, target=["wear"]).notes[0]
    assert choose(table, target=["wear"], drop=["last"]).notes == []
    assert choose(table, keep=["wear"]).notes == []


def test_a_rough_prediction_is_known_by_its_name_too(choose):
    rough = WEAR + 0.3 * WEAR.std() * OTHER
    assert choose(TABLE.assign(later=rough)).notes == []
    with pytest.raises(ValueError, match="'wear' almost equals"):
        choose(TABLE.assign(predicted_wear=rough))
    assert "predicted_wear" in choose(TABLE.assign(predicted_wear=rough, lower=0, upper=9)).left_out


def test_classes_under_other_names_or_cut_from_a_number(choose):
    table = TABLE.assign(state=np.where(WEAR > 3, "worn", "sound"))
    assert "'wear' by itself almost determines" in choose(table).notes[0]
    with pytest.raises(ValueError, match="'state' almost equals the last column, 'code'"):
        choose(table.assign(code=1.0 * (WEAR > 3)))


def test_a_fair_input_is_not_remarked(choose):
    walk, steps = 100 + np.cumsum(RNG.normal(size=3000)), RNG.gamma(9, size=(2, 30))
    for table in (
        TABLE,
        TABLE.assign(wear=3 * A + B),
        pd.DataFrame({"x": A, "y": 2 * A + 1}),
        pd.DataFrame({"before": walk[:-1], "x": RNG.normal(size=2999), "y": walk[1:]}),
        pd.DataFrame({"people": steps[0].cumsum(), "x": A[:30], "output": steps[1].cumsum()}),
        pd.concat([TABLE, TABLE[:1] * 0 + 1e6], ignore_index=True),
    ):
        assert choose(table).notes == []


@pytest.mark.parametrize("made", [WEAR + 4 * np.exp(A), WEAR / np.exp(A)])
def test_a_column_made_from_the_target_and_an_input_is_named(evaluated, made):
    table = pd.DataFrame({"size": np.exp(A), "b": B, "made": made, "wear": WEAR})
    notes = " ".join(evaluated(DummyRegressor(), table).data.notes)
    assert "'wear' follows exactly from 'size', 'made'." in notes
    assert "exactly" not in " ".join(evaluated(DummyRegressor(), TABLE).data.notes)
