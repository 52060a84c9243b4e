import json

import numba
import pytest

import swarmfit as sf
from swarmfit.cli import main
from swarmfit.cli.compiling import COMPILING, announcing_compilation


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
