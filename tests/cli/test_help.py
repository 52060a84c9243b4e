from dataclasses import fields

import pytest
from typer.main import get_command

import swarmfit as sf
from swarmfit.cli import app
from swarmfit.cli.fit import ModelFlags

COMMANDS = get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_described_in_sentences(name):
    texts = {each.name: each.help or "" for each in COMMANDS[name].params}
    assert texts
    assert not [option for option, text in texts.items() if not text.endswith(".")]


@pytest.mark.parametrize(
    "kind", [sf.BPRegressor, sf.BPClassifier, sf.ELMRegressor, sf.KELMRegressor]
)
def test_the_help_of_fit_states_the_models_real_defaults(kind):
    texts = {each.name: each.metadata["option"].help for each in fields(ModelFlags)}
    # These three say what their default does, and not its value.
    shared = texts.keys() & kind().get_params().keys() - {
        "epochs",
        "learning_rate",
        "drop_outliers",
    }
    assert len(shared) >= 5
    for name in shared:
        default = getattr(kind(), name)
        wanted = f"{default:g}" if isinstance(default, float) else str(default).lower()
        stated = texts[name].partition("By default")[2]
        assert wanted in [word.strip(".,:") for word in stated.split()], name
