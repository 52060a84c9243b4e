"""Each tutorial is followed as a reader would follow it, in an empty folder."""

import json
import os
import re
import shlex
import tomllib
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"
TUTORIALS = sorted(DOCS.glob("tutorials/*.md"))
FENCE = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# A Python block whose first line is a path is a file to save, and not code to run.
FILE = re.compile(r"# (\S+\.py)\n")
WORD = re.compile(r"\b[A-Za-z_]{2,}")
# Steps share a process, which saves importing swarmfit for each command.
READER = """
import contextlib, io, json, pathlib, shlex

def follow(kind, text):
    if kind == "python":
        exec(compile(text, page, "exec"), names)
    elif kind == "file":
        pathlib.Path(text.split()[1]).write_text(text, "utf-8")
    else:
        if kind == "swarmfit":
            from swarmfit.cli import main
        else:
            from pytest import main
        try:
            status = main(shlex.split(text, comments=True)[1:])
        except SystemExit as exit:
            status = exit.code
        assert not status, f"{text} failed: {printed.buffer.getvalue()}"

names, outputs = {}, []
for step in steps:
    printed = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with contextlib.redirect_stdout(printed):
        follow(*step)
    outputs.append(printed.buffer.getvalue().decode())
print(json.dumps(outputs))
"""


def steps_of(page):
    """Each step's kind and text, and the output that the page shows for it."""
    text, steps = page.read_text("utf-8"), []
    for block in FENCE.finditer(text):
        language, body = block.groups()
        if language == "text":
            steps[-1][2] += body
        elif language == "sh":
            lines = body.replace("\\\n", "").splitlines()
            steps += [[line.split()[0], line, ""] for line in lines]
        elif FILE.match(body):
            steps.append(["file", body, ""])
        else:  # Blank lines come first, so that a traceback points into the page.
            steps.append([language, "\n" * text.count("\n", 0, block.start(2)) + body, ""])
    return steps


def install(package):
    """Writes the metadata that pip would, so that the package needs only to be on the path."""
    project = tomllib.loads((package / "pyproject.toml").read_text("utf-8"))["project"]
    name, version = project["name"], project["version"]
    info = package / f"{name.replace('-', '_')}-{version}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    entries = [f"{key} = {value}\n" for key, value in project["entry-points"]["swarmfit"].items()]
    (info / "entry_points.txt").write_text("[swarmfit]\n" + "".join(entries))


def test_every_kind_of_user_has_a_tutorial():
    names = {"backend", "compare", "forecast", "minimize", "plugin", "spreadsheet"}
    assert {page.stem for page in TUTORIALS} >= names


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.name)
def test_a_tutorial_runs_and_prints_what_it_shows(page, run_python, tmp_path):
    path = [*filter(None, [os.environ.get("PYTHONPATH")])]
    filters = f"error,{os.environ.get('PYTHONWARNINGS', '')}"

    def follow(steps):
        given = f"page, steps = {str(page)!r}, {[step[:2] for step in steps]!r}"
        printed = run_python(
            given + READER, PYTHONPATH=os.pathsep.join(path), PYTHONWARNINGS=filters
        )
        for (_, text, shown), output in zip(steps, json.loads(printed), strict=True):
            # Only the words must agree, since the numbers depend on the CPU.
            assert set(WORD.findall(shown)) <= set(WORD.findall(output)), f"{text}\n{output}"

    waiting = []
    for step in steps_of(page):
        kind, text, _ = step
        if kind == "pip" and "-e" in (words := shlex.split(text, comments=True)):
            follow(waiting)  # Only a new process finds a new plugin.
            waiting, package = [], tmp_path / words[words.index("-e") + 1]
            install(package)
            path.append(str(package))
        elif kind not in ("python3", "source", "pip"):
            assert kind in ("python", "file", "swarmfit", "pytest")
            waiting.append(step)
    assert any(shown for _, _, shown in waiting)
    follow(waiting)

    # The results that the text tells the reader to open.
    named = re.findall(r"`([\w-]+/[\w./-]*)`", page.read_text("utf-8"))
    assert not [name for name in named if not (tmp_path / name).exists()]


def test_the_pictures_are_small():
    sizes = [picture.stat().st_size for picture in DOCS.glob("tutorials/*.png")]
    assert 0 < max(sizes) < 60_000


def test_the_glossary_is_in_alphabetical_order():
    terms = re.findall(r"^\*\*(.+?)\*\*", (DOCS / "glossary.md").read_text("utf-8"), re.MULTILINE)
    assert len(terms) > 30
    assert terms == sorted(terms, key=lambda term: re.sub(r"[^a-z0-9]", "", term.lower()))


@pytest.mark.parametrize("page", [*TUTORIALS, DOCS / "glossary.md"], ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^:#)]*)#?([^:)]*)\)", page.read_text("utf-8"))
    assert links
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, path
