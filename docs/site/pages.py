"""What the Markdown pages need in order to be a site, kept out of them so that they stay plain."""

import builtins
import re
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]
TUTORIALS = "spreadsheet forecast minimize compare plugin backend"
CONTENTS = {
    "Learn": [*(f"tutorials/{name}" for name in TUTORIALS.split()), "generated/gallery/index"],
    "Tables and models": "command reading report export design suggest networks elm tuning "
    "intervals explanations",
    "Forecasts": "forecasting panels",
    "Optimizers": "optimizing pareto algorithms studies fitness plugins",
    "Look up": "reference glossary migrating limits figures",
    "The project": "../CHANGELOG ../CONTRIBUTING architecture ../benchmarks/README "
    "../plugins/*/README ../examples/data/SOURCES",
}


def toctree(pages, caption=""):
    options = ":hidden:\n:glob:\n" + f":caption: {caption}\n" * bool(caption)
    return "\n```{toctree}\n" + options + "\n" + "\n".join(pages) + "\n```\n"


def adapt(app, name, source):
    if name == app.config.root_doc:
        for caption, pages in CONTENTS.items():
            listed = pages.split() if isinstance(pages, str) else pages
            source[0] += toctree((f"docs/{it}".replace("docs/../", "") for it in listed), caption)
    # A repository's host shows a folder's README, and for examples/ its scripts.
    text = re.sub(r"\]\(([./]*(?:plugins/)?swarmfit-\w+)/?\)", r"](\1/README.md)", source[0])
    text = re.sub(r"\]\([./]*examples/?\)", "](/docs/generated/gallery/index.rst)", text)
    source[0] = re.sub(r"\]\([./]*examples/(\w+)\.py\)", r"](/docs/generated/gallery/\1.rst)", text)


def name_the_script(settings, file_name):
    """The gallery runs a script without `__file__`, by which some find their data."""
    builtins.__file__ = str(ROOT / "examples" / (file_name or ""))


def add_index(app, error):
    if error is None:
        shutil.copyfile(app.outdir / f"{app.config.root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", adapt)
    app.connect("build-finished", add_index)
