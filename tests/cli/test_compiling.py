import json
import os
import subprocess
import sys

import numba
import pytest

import swarmfit as sf
from swarmfit.cli import main
from swarmfit.cli.printing import COMPILING, announcing_compilation


def test_only_a_kernel_that_is_compiled_is_announced_and_once(capsys):
    ready = sf.kernel(lambda: 1)
    ready()
    with announcing_compilation():
        assert ready() + numba.njit(lambda: 2)() == 3
        assert capsys.readouterr() == ("", "")
        assert sf.kernel(lambda: 3)() + sf.kernel(lambda: 4)() == 7
    assert capsys.readouterr() == ("", f"Note: {COMPILING}\n")


def test_the_note_stays_out_of_the_json(tmp_path, capsys):
    source = tmp_path / "cost.py"
    source.write_text(
        "import swarmfit as sf\n"
        "def make():\n"
        "    return sf.kernel(lambda x: x * x)\n"
        "square = make()\n"
        "def cost(x):\n"
        "    return square(x[0])\n"
    )
    with pytest.raises(SystemExit):
        main(
            ["minimize", f"{source}:cost", "--bounds=0:1", "--max-evals=9", "--method=de", "--json"]
        )
    printed = capsys.readouterr()
    assert (json.loads(printed.out)["nfev"], printed.err) == (9, f"Note: {COMPILING}\n")


def test_with_a_cache_that_cannot_be_written_no_reuse_is_promised(tmp_path, monkeypatch, capsys):
    (tmp_path / "blocked").touch()
    monkeypatch.setenv("SWARMFIT_CACHE_DIR", str(tmp_path / "blocked" / "cache"))
    with announcing_compilation():
        sf.kernel(lambda: 3)()
    note = capsys.readouterr().err
    assert f"Every run will, because {tmp_path / 'blocked' / 'cache'} cannot" in note
    assert "reuse" not in note


def test_a_disabled_compiler_is_one_message():
    command = [sys.executable, "-m", "swarmfit", "minimize", "sphere"]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    [message] = done.stderr.splitlines()
    assert (done.returncode, "NUMBA_DISABLE_JIT" in message) == (2, True)


def test_after_compile_a_search_compiles_nothing(run, run_python, tmp_path, monkeypatch):
    monkeypatch.setenv("SWARMFIT_CACHE_DIR", str(tmp_path / "cache"))
    done = run("compile gwo --json")
    summary = json.loads(done.out)
    assert (done.status, summary["compiled"], summary["failed"]) == (0, ["gwo"], {})
    assert summary["bytes"] > 0
    code = (
        "import swarmfit as sf; from numba.core import event\n"
        "with event.install_recorder('numba:compile') as recorder:\n"
        "    sf.minimize(max, [(1, 9)] * 7, 'gwo', constraints=lambda x: 3 - x[0], seed=1)\n"
        "print(len(recorder.buffer))"
    )
    assert run_python(code) == "0"


def test_compile_names_what_it_does_not_know_or_cannot_keep(run, tmp_path, monkeypatch):
    unknown = run("compile modles")
    assert (unknown.status, "modles" in unknown.err, "models" in unknown.err) == (2, True, True)
    monkeypatch.setenv("SWARMFIT_CACHE_DIR", str(tmp_path / "mixes.csv" / "cache"))
    assert "cannot be written to" in run("compile gwo").err
