"""Goals and limits as texts."""

import pandas as pd
import pytest

from swarmfit.errors import InputError, InputTypeError
from swarmfit.jobs.goals import read_goals
from swarmfit.workflow import Encoding

COLUMNS = Encoding.learn(
    pd.DataFrame(
        {
            "fly ash (kg)": [1.0, 2.0, 3.0],
            "a=b": [1.0, 2.0, 3.0],
            "龄期": [3, 7, 28],
            "mix": ["1:2", "x=y", "wet, cold"],
        }
    )
).columns


@pytest.mark.parametrize(
    ("setting", "given", "meant"),
    [
        ("fix", "Fly Ash = 2", {"Fly Ash": "2"}),
        ("fix", ["a=b=3", "龄期＝28", "mix=x=y"], {"a=b": "3", "龄期": "28", "mix": "x=y"}),
        ("fix", "income=<=50K", {"income": "<=50K"}),
        ("fix", pd.Series({"龄期": 28}), {"龄期": 28}),
        ("hit", "a=b/龄期=-1.5", {"a=b/龄期": -1.5}),
        ("step", {"龄期": "７"}, {"龄期": 7}),
        ("bounds", ["龄期=3：7", "a=b=:-2"], {"龄期": (3, 7), "a=b": (None, -2)}),
        ("bounds", "mix=1:2", {"mix": ["1:2"]}),
        ("bounds", "mix=wet, cold, 1:2", {"mix": ["wet, cold", "1:2"]}),
        ("bounds", ["new=0:1", "kind=a，b"], {"new": (0, 1), "kind": ["a", "b"]}),
        ("bounds", {"mix": 7, "龄期": (3, 7)}, {"mix": [7], "龄期": (3, 7)}),
        ("maximize", "a, b", ["a, b"]),
    ],
)
def test_a_text_is_read_by_the_names_of_the_inputs(setting, given, meant):
    assert read_goals({setting: given}, COLUMNS) == {setting: meant}


@pytest.mark.parametrize(
    ("setting", "given", "error", "message"),
    [
        ("fix", "龄期", InputError, "NAME=VALUE"),
        ("fix", "龄期>=3", InputError, "NAME=VALUE"),
        ("fix", ["fly_ash=1", "Fly Ash=2"], InputError, "'fly ash .kg.' twice"),
        ("hit", "y=high", InputError, "a number for 'y'"),
        ("bounds", "龄期=3-7", InputError, "LOW:HIGH"),
        ("bounds", [(0, 1)], InputTypeError, "bounds takes a dict by name"),
        ("maximize", True, InputTypeError, "maximize takes a formula"),
        ("constraints", [len], InputTypeError, "constraints takes a formula"),
        ("fractions", "no", InputTypeError, "True or False"),
    ],
)
def test_a_mistake_is_named(setting, given, error, message):
    with pytest.raises(error, match=message):
        read_goals({setting: given}, COLUMNS)
