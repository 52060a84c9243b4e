import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import swarmfit as sf
from swarmfit.workflow import ModelObjective


@pytest.fixture
def inputs(table):
    return table[["a", "kind"]].fillna("fine").assign(days=np.arange(60) % 7 + 1, same=2.5)


@pytest.fixture
def model(inputs):
    y = inputs.a - inputs.days + 3 * (inputs.kind == "coarse")
    return sf.TableModel(LinearRegression()).fit(
        inputs, inputs.assign(up=y, down=-y)[["up", "down"]]
    )


def best(objective):
    return sf.maximize(objective, objective.bounds, "de", vectorized=True, max_evals=3000, seed=0)


def test_the_best_inputs_lie_within_the_data(model, inputs):
    objective = ModelObjective(model, "UP")
    result = best(objective)
    top = pytest.approx(inputs.a.max(), abs=1e-4)
    assert result.x == {"a": top, "kind": "coarse", "days": 1, "same": 2.5}
    assert result.fun == pytest.approx(model.predict([list(result.x.values())])[0, 0])
    assert "'days'" in objective.notes(result.x)[1]


def test_inputs_can_be_held_or_freed(model):
    objective = ModelObjective(model, "down", {"A": "99", "kind": "Coarse"}, fractions=True)
    assert objective.bounds["days"] == sf.Real(1, 7)
    point = best(objective).x
    assert (point["a"], point["kind"]) == (99, "coarse")
    assert "beyond the data's range: 'a'" in objective.notes(point)[-1]


def test_a_classifier_is_searched_by_a_class_s_probability(inputs):
    model = sf.TableModel(LogisticRegression()).fit(inputs, np.where(inputs.a > 0, "yes", "no"))
    assert best(ModelObjective(model)).x["a"] > 1 > -1 > best(ModelObjective(model, "no")).x["a"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Name one with --output"),
        (("left",), "one of 'up', 'down'"),
        (("up", {"b": "1"}), "has no 'b'"),
        (("up", {"a": "much"}), "needs a number"),
        (("up", {"kind": "wet"}), "one of 'coarse', 'fine'"),
    ],
)
def test_a_mistake_is_named(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        ModelObjective(model, *arguments)
