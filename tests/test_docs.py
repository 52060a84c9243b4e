import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def script_of(page):
    """The page's examples, each on its own lines, so that a traceback points into the page."""
    text, script = page.read_text(encoding="utf-8"), ""
    for block in BLOCK.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start(1)) - script.count("\n")) + block[1]
    return script


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if script_of(page)]


def test_the_examples_are_found():
    assert "sf.minimize(" in script_of(ROOT / "docs" / "optimizing.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(page, run_python):
    # In a process of its own, an example can leave nothing behind for other tests.
    code = f"exec(compile({script_of(page)!r}, {str(page)!r}, 'exec')); print('finished')"
    assert run_python(code, PYTHONWARNINGS="error").endswith("finished")
