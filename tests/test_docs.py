from pathlib import Path

import pytest
from guide import BLOCK, sine_cosine

ROOT = Path(__file__).parents[1]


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
