import inspect
import os
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from guide import BLOCK, GUIDE, sine_cosine

import swarmfit as sf
from swarmfit.cli import main

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LINKING = [*MANUAL, *ROOT.glob("C*.md"), *ROOT.glob("docs/tutorials/*.md")]


def script_of(page):
    """The page's examples, each on its own lines, so that a traceback points into the page."""
    text, script = page.read_text(encoding="utf-8"), ""
    for block in BLOCK.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start(1)) - script.count("\n")) + block[1]
    return script


def commands_of(page):
    """Those that need no plugin and no cluster; the tests of these have their own."""
    text = page.read_text("utf-8").replace("\\\n", "")
    lines = re.findall(r"^swarmfit (.*)", "".join(text.split("```")[1::2]), re.MULTILINE)
    needs_more = ("--scheduler", "--optimizers mine", "--suite cec", "./solver")
    return [line for line in lines if not any(part in line for part in needs_more)]


PAGES = [page for page in MANUAL if script_of(page)]


def test_the_examples_are_found():
    assert "sf.minimize(" in script_of(ROOT / "docs" / "optimizing.md")
    assert len(commands_of(ROOT / "docs" / "optimizing.md")) >= 3


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(page, run_python):
    # In a process of its own, an example can leave nothing behind for other tests.
    code = f"exec(compile({script_of(page)!r}, {str(page)!r}, 'exec')); print('finished')"
    filters = f"error,{os.environ.get('PYTHONWARNINGS', '')}"
    assert run_python(code, PYTHONWARNINGS=filters).endswith("finished")


@pytest.fixture
def users_files(tmp_path, monkeypatch):
    """The files that the examples speak of."""
    monkeypatch.chdir(tmp_path)
    rng, months = np.random.default_rng(0), np.arange(48)
    mixes = pd.DataFrame(rng.uniform(100, 400, (60, 2)).round(1), columns=["cement", "water"])
    mixes[:5].to_excel("new.xlsx", index=False)
    mixes["strength"] = (20 * mixes["cement"] / mixes["water"]).round(2)
    mixes.to_excel("mixes.xlsx", index=False)
    mixes.to_csv("concrete.csv", index=False)
    sales = 100 + months + 20 * np.sin(months * np.pi / 6) + rng.normal(size=48)
    dates = pd.date_range("2021-01-01", periods=48, freq="MS")
    pd.DataFrame({"month": dates, "sales": sales.round(1)}).to_csv("sales.csv", index=False)
    stores = pd.DataFrame({"store": "north", "item": "tea", "month": dates, "sales": sales})
    stores[:36].to_csv("stores.csv", index=False)
    stores[36:37].to_csv("january.csv", index=False)
    water = {"year": range(2011, 2021), "use": (50 * 1.04 ** months[:10]).round(1)}
    pd.DataFrame(water).to_excel("water.xlsx", index=False)
    Path("design.py").write_text("bounds = [(-5, 5), (0, 1)]\ndef cost(x): return x @ x\n")
    sf.save(sf.ELMRegressor(3).fit(mixes.iloc[:, :2], mixes["strength"]), "model.swarmfit")


@pytest.mark.parametrize("page", [*filter(commands_of, MANUAL)], ids=lambda page: page.name)
def test_a_pages_commands_run(page, users_files, capsys):
    for line in commands_of(page):
        words = shlex.split(line, comments=True)
        # A study's size does not change how it is asked for.
        smaller = ["--runs", "2", "--max-evals", "200", "--no-report"] * (words[0] == "bench")
        if "--dynamics" in words:  # It needs the report, and has a budget.
            smaller = ["--runs", "2", "--suite", "engineering", "--out", "dynamics"]
        with pytest.raises(SystemExit) as exit:
            main([*words, *smaller])
        assert not exit.value.code, f"swarmfit {line}\n{capsys.readouterr().err}"


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}

    links = [
        (page, (page.parent / path if path else page), anchor)
        for page in LINKING
        for path, anchor in re.findall(r"\]\(([^:#)]*)#?([^:)]*)\)", page.read_text("utf-8"))
    ]
    assert len(links) > 100
    assert not [
        (page.name, target.name, anchor)
        for page, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


def test_the_reference_has_every_public_name_and_its_real_parameters():
    text = (ROOT / "docs" / "reference.md").read_text("utf-8") + GUIDE.read_text("utf-8")
    table = "\n".join(line for line in text.splitlines() if line.startswith("|"))
    assert set(sf.__all__) <= set(re.findall(r"`(\w+)[`(]", table))
    for name, listed in re.findall(r"^\| \[`(\w+)\(([\w, ]+)\)`", table, re.MULTILINE):
        real = list(inspect.signature(getattr(sf, name)).parameters)
        assert real[: listed.count(",") + 1] == listed.split(", ")


def test_the_guides_optimizer_is_short_and_compiles_once(run_python, tmp_path):
    assert len(sine_cosine().splitlines()) < 40
    (tmp_path / "sca.py").write_text(sine_cosine(), "utf-8")
    code = """
import swarmfit as sf, sca
from numba.core import event
with event.install_recorder("numba:compile") as recorder:
    value = sf.minimize(sf.get_problem("f1"), method=sca.SCA, max_iter=500, seed=0).fun
print(len(recorder.buffer), value)
"""
    value = run_python(code).split()[1]
    assert run_python(code) == f"0 {value}"
