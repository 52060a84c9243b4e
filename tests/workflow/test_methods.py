"""The methods paragraph, and a report's freedom from the command's hints."""

import re

import numpy as np
import pandas as pd
import pytest

import swarmfit as sf
from swarmfit.workflow.fit.inspection import without_advice
from swarmfit.workflow.fit.methods import model_sentences


def test_the_paragraph_has_the_networks_the_split_and_every_setting(table, tmp_path):
    fit = sf.fit_table(table, optimizer="gwo", search_iter=3, epochs=5, seed=7, out=tmp_path)
    text, model = fit.methods, fit.model.estimator_
    assert model.n_members_ > 1
    assert f"average of {model.n_members_} back-propagation" in text
    assert "merged side by side into one" in text
    assert "trained on 48 rows and tested on a random 12 rows" in text
    assert "grey wolf optimizer (GWO)" in text
    assert "30 agents and 90 evaluations" in text
    assert "Missing numbers in 1 input (Fly Ash)" in text
    assert "partial dependence was averaged over 48 training rows" in text
    assert fit.metrics["gbm"]["train"]["mbe"] == 0
    assert all(f" {name} = " in text for name in model.get_params())
    assert (tmp_path / "methods.txt").read_text("utf-8").strip() == fit.metrics["methods"] == text

    page = re.sub(
        r"(?s)<style>.*</style>|<!--.*", "", (tmp_path / "report.html").read_text("utf-8")
    )
    assert text[:40] in page
    assert "--target" in fit.metrics["data"]["target_reason"]
    assert "--" not in page


def test_a_plain_network_is_not_called_an_average(table):
    text = sf.fit_table(table, hidden="4,2", optimizer="none", trainer="lm", folds=3).methods
    assert "4 and 2 hidden tanh units and 1 output" in text
    assert "3-fold cross-validation" in text
    assert not re.search("average of|merged|agents", text)


@pytest.mark.parametrize(
    ("members", "words"), [(1, "a tanh network"), (3, "the average of 3 tanh networks")]
)
def test_a_blends_plain_part_is_an_average_only_of_several_networks(members, words):
    record = {"name": "bp", "optimizer": None, "settings": {"loss": "mse"}, "members": members}
    record |= {"blend": {"plain": 0.6, "linear": 0.4}, "inputs": 2, "hidden": [5, 4], "outputs": 1}
    assert f"The plain part was {words} on the inputs." in model_sentences(record)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("as --drop says", "as stated"),
        ("it only numbers the rows; --keep uses it", "it only numbers the rows"),
        ("8 to test (the last; --shuffle draws them; 2 kept)", "8 to test (the last; 2 kept)"),
        ("Skipped: row 9 (see --header, --rows).", "Skipped: row 9."),
        ("It holds 1.5. If it is true add --no-drop-outliers. So.", "It holds 1.5. So."),
        ("If so, they mean nothing: leave it out with --drop.", "If so, they mean nothing."),
        ("'a. b --c <0>' is odd. Give --text 'a. b --c <0>'.", "'a. b --c <0>' is odd."),
        ("If each column is a sample, give --transpose.", ""),
    ],
)
def test_advice_goes_and_the_facts_and_the_user_s_words_stay(text, left):
    assert without_advice(text) == left


@pytest.mark.parametrize("has_classes", [False, True])
def test_a_blend_is_described_part_by_part(has_classes):
    table = pd.DataFrame(np.random.default_rng(0).uniform(size=(200, 3)), columns=list("abc"))
    y = 3 * (table.a > 0.5) + table.b + np.random.default_rng(1).normal(0, 0.3, 200)
    fit = sf.fit_table(table.assign(y=y > 3.4 if has_classes else y), seed=0)
    text, (tanh, relu) = fit.methods, fit.model.hidden_
    assert len(fit.model.blend_) > 1
    for name, share in fit.model.blend_.items():
        assert f"{share:.0%} {name}" in text
        assert f"The {name} part was" in text
    assert f"{tanh} tanh units, {relu} ReLU units and 1 output (3-{tanh}-{relu}-1)" in text
    assert ("softly clipped" in text, "Huber" in text) == (has_classes, not has_classes)
