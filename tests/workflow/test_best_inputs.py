import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import swarmfit as sf


@pytest.fixture
def inputs(table):
    return table[["a", "kind"]].fillna("fine").assign(days=np.arange(60) % 7 + 1, same=2.5)


@pytest.fixture
def model(inputs):
    y = inputs.a - inputs.days + 3 * (inputs.kind == "coarse")
    return sf.TableModel(LinearRegression()).fit(
        inputs, inputs.assign(up=y, down=-y)[["up", "down"]]
    )


def best(model, **goals):
    designs = sf.design(model, n=1, **goals)
    return designs.iloc[0], " ".join(designs.attrs["notes"])


def test_the_best_inputs_lie_within_the_data(model, inputs):
    point, notes = best(model, maximize="UP", extrapolate=True)
    top = pytest.approx(inputs.a.max(), abs=0.01)
    assert dict(point[list(inputs)]) == {"a": top, "kind": "coarse", "days": 1, "same": 2.5}
    assert point.predicted_up == pytest.approx(model.predict([point[list(inputs)]])[0, 0])
    assert "designs may lie beyond it: 'a', 'days'" in notes


def test_inputs_can_be_held_or_freed(model):
    point, _ = best(model, maximize="down", fix={"A": "99", "kind": "Coarse"})
    assert (point.a, point.kind, point.outside_training_range) == (99, "coarse", "a")
    assert best(model, hit={"days": 2.4})[0].days == 2
    assert best(model, hit={"days": 2.4}, fractions=True)[0].days == pytest.approx(2.4)


def test_a_classifier_is_searched_by_a_class_s_probability(inputs):
    model = sf.TableModel(LogisticRegression()).fit(inputs, np.where(inputs.a > 0, "yes", "no"))
    yes, no = (best(model, maximize=f"probability_{each}")[0] for each in ("yes", "no"))
    assert yes.a > 1 > -1 > no.a


@pytest.mark.parametrize(
    ("goals", "message"),
    [
        ({"maximize": "left"}, "no column 'left'"),
        ({"maximize": "up", "fix": {"b": "1"}}, "no input 'b'"),
        ({"maximize": "up", "fix": {"a": "much"}}, "must be a number"),
        ({"maximize": "up", "fix": {"kind": "wet"}}, "one of 'coarse', 'fine'"),
    ],
)
def test_a_mistake_is_named(model, goals, message):
    with pytest.raises(ValueError, match=message):
        sf.design(model, **goals)
