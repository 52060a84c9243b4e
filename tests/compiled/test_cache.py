import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import swarmfit
from swarmfit.compiled.cache import trim

COUNTING = """
import swarmfit as sf
from numba.core import event
with event.install_recorder("numba:compile") as recorder:
    {}
print(len(recorder.buffer) > 0, value)
"""
RASTRIGIN = COUNTING.format("value = sf.get_problem('rastrigin', dim=1)([0.5])")


@pytest.fixture
def core_copy(tmp_path):
    """A copy of the package, which a process in `tmp_path` imports in place of the real one."""
    source = Path(swarmfit.__file__).parent
    return shutil.copytree(source, tmp_path / "swarmfit", ignore=shutil.ignore_patterns("*.pyc"))


def replace_in(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def test_a_second_process_compiles_nothing(run_python):
    code = COUNTING.format(
        "value = [sf.minimize(sf.get_problem('f9'), method='gwo', max_evals=99, seed=0).fun, "
        "sf.minimize(sum, [(0, 1)], method='pso', max_evals=99, seed=0).fun, "
        "sf.BPRegressor(2, random_state=0).fit([[0], [1], [2]], [0, 1, 4]).predict([[1]])]"
    )
    first, second = run_python(code), run_python(code)
    assert second == "False " + first.partition(" ")[2]


def test_the_process_that_compiles_visits_the_same_points_as_the_next(run_python, tmp_path):
    code = COUNTING.format(
        "from scipy.optimize import rosen\n"
        "    value = sf.minimize(rosen, [(-2, 3)] * 4, 'surrogate', max_evals=400, seed=0).fun"
    )
    first, second = (run_python(code, SWARMFIT_CACHE_DIR=tmp_path / "cache") for _ in range(2))
    assert second == first.replace("True", "False")


def test_an_edit_to_a_callee_in_another_file_is_seen(run_python, core_copy, tmp_path):
    cache = {"SWARMFIT_CACHE_DIR": tmp_path / "cache"}
    assert run_python(RASTRIGIN, **cache) == "True 20.25"
    assert run_python(RASTRIGIN, **cache) == "False 20.25"
    replace_in(core_copy / "compiled" / "vmath.py", "1.0 - 2.0 * sinpi", "1.0 - 3.00 * sinpi")
    assert run_python(RASTRIGIN, **cache) == "True 30.25"


def test_an_edit_to_one_optimizer_compiles_that_one_alone(run_python, core_copy, tmp_path):
    code = COUNTING.format(
        "[sf.minimize(sf.get_problem('f1'), None, m, max_evals=99) for m in ('gwo', 'pso')]\n"
        "value = {each.data['dispatcher'].__module__ for _, each in recorder.buffer}"
    )
    run_python(code, SWARMFIT_CACHE_DIR=tmp_path / "cache")
    replace_in(core_copy / "optimizers" / "gwo.py", "pop_size: int = 30", "pop_size: int = 20")
    printed = run_python(code, SWARMFIT_CACHE_DIR=tmp_path / "cache")
    assert re.findall(r"swarmfit[\w.]+", printed) == ["swarmfit.optimizers.gwo"]


def test_a_plugin_follows_the_public_kernels_that_it_calls(run_python, core_copy, tmp_path):
    (tmp_path / "plugin.py").write_text(
        "import swarmfit as sf\n@sf.kernel\ndef f(u): return round(sf.operators.cauchy(u))\n"
    )
    code, cache = COUNTING.format("import plugin; value = plugin.f(0.75)"), tmp_path / "cache"
    assert run_python(code, SWARMFIT_CACHE_DIR=cache) == "True 1"
    replace_in(core_copy / "optimizers" / "gwo.py", "pop_size: int = 30", "pop_size: int = 20")
    assert run_python(code, SWARMFIT_CACHE_DIR=cache) == "False 1"
    variation = core_copy / "optimizers" / "operators" / "variation.py"
    replace_in(variation, "return sin_turns", "return 7 * sin_turns")
    assert run_python(code, SWARMFIT_CACHE_DIR=cache) == "True 7"


def test_a_plugin_follows_its_own_files_and_the_cores(run_python, core_copy, tmp_path):
    package = tmp_path / "plugin"
    package.mkdir()
    (package / "constants.py").write_text("FACTOR = 2")
    (package / "__init__.py").write_text(
        "import swarmfit as sf\n"
        "from swarmfit.compiled.vmath import cos_turns\n"
        "from plugin.constants import FACTOR\n"
        "@sf.kernel\n"
        "def f(x): return round(FACTOR * cos_turns(x))\n"
    )
    code, cache = COUNTING.format("import plugin; value = plugin.f(0.5)"), tmp_path / "cache"
    assert run_python(code, SWARMFIT_CACHE_DIR=cache) == "True -2"
    assert run_python(code, SWARMFIT_CACHE_DIR=cache) == "False -2"
    (package / "constants.py").write_text("FACTOR = 30")
    assert run_python(code, SWARMFIT_CACHE_DIR=cache) == "True -30"
    replace_in(core_copy / "compiled" / "vmath.py", "1.0 - 2.0 * sinpi", "1.0 - 3.00 * sinpi")
    assert run_python(code, SWARMFIT_CACHE_DIR=cache) == "True -60"


@pytest.mark.parametrize("callee", ["base.steps.two", "two"])
def test_a_plugin_follows_the_kernels_of_another(run_python, tmp_path, callee):
    for package in "base", "plugin":
        (tmp_path / package).mkdir()
    (tmp_path / "base" / "__init__.py").touch()
    (tmp_path / "plugin" / "__init__.py").write_text(
        "import swarmfit as sf, base.steps\nfrom base.steps import two\n"
        f"@sf.kernel\ndef f(): return {callee}()"
    )
    code = COUNTING.format("import plugin; value = plugin.f()")
    for number, printed in ("2", "True 2"), ("2", "False 2"), ("20", "True 20"):
        source = f"import swarmfit as sf\n@sf.kernel\ndef two(): return {number}"
        (tmp_path / "base" / "steps.py").write_text(source)
        assert run_python(code, SWARMFIT_CACHE_DIR=tmp_path / "cache") == printed


def test_an_edit_is_seen_in_a_script_with_no_extension(run_python, tmp_path):
    for number in "1", "2":
        source = f"import swarmfit as sf\n@sf.kernel\ndef f(): return {number}\nprint(f())"
        (tmp_path / "tool").write_text(source)
        assert run_python("import runpy; runpy.run_path('tool')") == number


def test_writes_nothing_into_the_install_and_needs_no_cache(run_python, core_copy, tmp_path):
    # Unlike a permission, a file in place of the folder stops the superuser too.
    (tmp_path / "blocked").touch()
    before = sorted(core_copy.rglob("*"))
    printed = run_python(
        RASTRIGIN, SWARMFIT_CACHE_DIR=tmp_path / "blocked" / "cache", PYTHONDONTWRITEBYTECODE=1
    )
    assert printed == "True 20.25"
    assert sorted(core_copy.rglob("*")) == before


def test_a_truncated_entry_is_compiled_again(run_python, tmp_path):
    run_python(RASTRIGIN, SWARMFIT_CACHE_DIR=tmp_path)
    for entry in tmp_path.glob("*/swarmfit.*"):
        entry.write_bytes(entry.read_bytes()[:500])
    assert run_python(RASTRIGIN, SWARMFIT_CACHE_DIR=tmp_path) == "True 20.25"


def test_processes_may_race_on_an_empty_cache(run_python, tmp_path, monkeypatch):
    monkeypatch.setenv("SWARMFIT_CACHE_DIR", str(tmp_path))
    command = [sys.executable, "-c", RASTRIGIN]
    racers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert [racer.communicate()[0].split()[1] for racer in racers] == ["20.25"] * 3
    assert run_python(RASTRIGIN) == "False 20.25"


def test_a_kernel_without_a_file_compiles_uncached(run_python):
    assert run_python("import swarmfit as sf\nprint(sf.kernel(lambda x: x + 1)(1))") == "2"


def test_importing_the_package_loads_nothing_heavy(run_python):
    code = "import sys, swarmfit; print({'numba', 'numpy', 'sklearn'} & set(sys.modules))"
    assert run_python(code) == "set()"


@pytest.mark.parametrize("access", ["x[64]", "total(load(x, 64))", "total(splat(x, 64))"])
def test_bounds_checks_reach_kernels_and_strips_on_a_warm_cache(run_python, tmp_path, access):
    (tmp_path / "stray.py").write_text(
        "import numpy as np, swarmfit as sf\n"
        "from swarmfit.compiled.vectors import load, splat, total\n"
        f"@sf.kernel\ndef f(x): return {access}\n"
        "try: print(f(np.zeros(9999)[:64]))\n"
        "except IndexError: print('refused')"
    )
    printed = [run_python("import stray", NUMBA_BOUNDSCHECK=on) for on in (0, 1)]
    assert printed == ["0.0", "refused"]


READERS = {
    "a number": "SCALE = given\n@sf.kernel\ndef f(): return SCALE",
    "an array": "A = np.ones(2000); A[999] = given\n@sf.kernel\ndef f(): return A[999]",
    "a tuple": "PAIR = 1.0, (given, 2.0)\n@sf.kernel\ndef f(): return PAIR[1][0]",
    "a module": "import math\nmath.scale = given\n@sf.kernel\ndef f(): return math.scale",
    "an inner function": "S = given\n@sf.kernel\ndef f(): return [S for _ in range(1)][0]",
    "a callee": "S = given\n@njit\ndef g(): return S\n@sf.kernel\ndef f(): return g()",
    "a default": "@njit\ndef g(s=given): return s\n@sf.kernel\ndef f(): return g()",
    "a closure": "g = (lambda s: njit(lambda: s))(given)\n@sf.kernel\ndef f(): return g()",
    "an overload": "@register_jitable\ndef g(): return given\n@sf.kernel\ndef f(): return g()",
}


def test_a_kernel_follows_the_values_that_it_reads(run_python, tmp_path):
    head = (
        "import os, numpy as np, swarmfit as sf\nfrom numba import njit\n"
        "from numba.extending import register_jitable\ngiven = float(os.environ['GIVEN'])\n"
    )
    for number, source in enumerate(READERS.values()):
        (tmp_path / f"reader{number}.py").write_text(head + source)
    code = (
        f"for number in range({len(READERS)}):\n"
        "    f = __import__(f'reader{number}').f\n"
        "    print(f(), bool(f.stats.cache_hits))"
    )

    def answers(given):
        printed = run_python(code, GIVEN=given, SWARMFIT_CACHE_DIR=tmp_path / "cache")
        return dict(zip(READERS, printed.splitlines(), strict=True))

    assert answers(3) == dict.fromkeys(READERS, "3.0 False")
    assert answers(5) == dict.fromkeys(READERS, "5.0 False")
    assert answers(3) == dict.fromkeys(READERS, "3.0 True") | {"an overload": "3.0 False"}


def test_code_from_before_a_global_changed_is_not_kept_for_the_new_value(run_python, tmp_path):
    (tmp_path / "late.py").write_text(
        "import swarmfit as sf\nS = 1\n"
        "@sf.kernel\ndef g(): return S\n@sf.kernel\ndef f(): return g()"
    )
    cache = {"SWARMFIT_CACHE_DIR": tmp_path / "cache"}
    # Within a process, as everywhere in Numba, a compiled function keeps its constants.
    assert run_python("import late; late.g(); late.S = 2; print(late.f())", **cache) == "1"
    assert run_python("import late; late.S = 2; print(late.f())", **cache) == "2"


def test_the_entries_unused_longest_go_and_other_files_stay(tmp_path):
    names = [f"{'a' * 24}/m.f{age}-{'b' * 24}" for age in range(3)] + [f"{'c' * 24}/m.g-{'d' * 24}"]
    files = [tmp_path / name for name in (*names, "notes.txt", f"{'a' * 24}/notes.txt")]
    for age, file in enumerate(files):
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(bytes(100))
        os.utime(file, (1e9 - age,) * 2)
    trim(tmp_path, 250)
    assert [file.exists() for file in files] == [True, True, False, False, True, True]
    assert not files[3].parent.exists()


def test_a_helping_process_leaves_its_kernel_in_the_cache(run_python, tmp_path):
    # The first job outlasts the other process's start and its work.
    code = """
import time, numba
from swarmfit.compiled import together, vmath
job, slow = (vmath.power, (numba.float64,) * 2), (vmath.log, (numba.float64,))
def wait(_, deadline=time.monotonic() + 120):
    while together.is_missing(*job) and time.monotonic() < deadline:
        time.sleep(0.05)
vmath.log.compile, together.available_threads = wait, lambda: 2
together.compile_together([slow, job])
print(together.is_missing(*job), len(vmath.power.overloads), round(vmath.power(2.0, 3.0)))
"""
    assert run_python(code, SWARMFIT_CACHE_DIR=tmp_path / "cache") == "False 0 8"
