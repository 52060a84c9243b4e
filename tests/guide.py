"""The code in the guide for plugin authors, and in the recipes for other libraries."""

import re
from pathlib import Path

GUIDE = Path(__file__).parents[1] / "docs" / "plugins.md"
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
# A recipe's fence also names the library that it needs, which keeps it out of `BLOCK`.
RECIPE = re.compile(r"^### ([^\n]+)[^#]*?^```python (\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def recipes():
    """Each one's title, library and code."""
    return RECIPE.findall(GUIDE.with_name("fitness.md").read_text("utf-8"))


def follow(code, fitness):
    """The weights that a recipe finds."""
    exec(code, names := {"fitness": fitness})
    return names["weights"]


def blocks():
    return BLOCK.findall(GUIDE.read_text("utf-8"))


def sine_cosine():
    """The compiled optimizer, as a whole file."""
    [source] = [block for block in blocks() if "SCA = sf.Optimizer" in block]
    return source
