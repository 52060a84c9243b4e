"""Text that is written once reaches `help()` for every class and method that shares it."""

import inspect
import re

import pytest

import swarmfit as sf
from swarmfit.models.base import Model

MODELS = [name for name in sf.__all__ if name.endswith(("Regressor", "Classifier", "Forecaster"))]
METHODS = "fit", "predict", "predict_proba", "decision_function", "predict_interval", "update"


@pytest.mark.parametrize("name", MODELS)
def test_a_model_and_its_methods_describe_exactly_their_own_parameters(name):
    kind = getattr(sf, name)
    assert issubclass(kind, Model)
    for each in [kind, *(getattr(kind, method) for method in METHODS if hasattr(kind, method))]:
        text = inspect.getdoc(each)
        section = text.partition("Parameters\n----------\n")[2].partition("\n\n")[0]
        listed = re.findall(r"\w+", " ".join(re.findall(r"^\S.*", section, re.MULTILINE)))
        assert sorted(listed) == sorted(inspect.signature(each).parameters.keys() - {"self"})
        assert "$" not in text


def test_a_model_loads_without_docstrings(run_python):
    code = "import swarmfit as sf; print(sf.GreyForecaster.__doc__)"
    assert run_python(code, PYTHONOPTIMIZE="2") == "None"
