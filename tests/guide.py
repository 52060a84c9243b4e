"""The code in the guide for plugin authors."""

import re
from pathlib import Path

GUIDE = Path(__file__).parents[1] / "docs" / "plugins.md"
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks():
    return BLOCK.findall(GUIDE.read_text("utf-8"))


def sine_cosine():
    """The compiled optimizer, as a whole file."""
    [source] = [block for block in blocks() if "SCA = sf.Optimizer" in block]
    return source
