"""What a new process pays: `python benchmarks/startup.py [warm] [cold]`."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from summary import duration, header, row
from timing import least_times, main, python

BARE = "import numba\n@numba.njit(cache=True)\ndef one(): return 1\none()"
MINIMIZE = "import swarmfit as sf; sf.minimize(sum, [(0, 1)] * 3, {!r}, max_evals=300, seed=0)"


def warm():
    yield from header("case", "time", "target")
    for case, command, target in (
        ("an empty interpreter", ("-c", "pass"), ""),
        ("`import swarmfit`", ("-c", "import swarmfit"), "< 0.1 s"),
        ("`swarmfit --help`", ("-m", "swarmfit", "--help"), "< 0.4 s"),
    ):
        yield row(case, duration(*least_times(python(*command), rounds=9)), target)
    with TemporaryDirectory() as folder:
        (script := Path(folder, "bare.py")).write_text(BARE)
        methods = "hho", "auto"
        runs = [python("-c", MINIMIZE.format(method)) for method in methods]
        bare, *times = least_times(python(script), *runs, rounds=9)
    yield row("Numba, and one cached function", duration(bare), "")
    for method, seconds in zip(methods, times, strict=True):
        ratio = f"{duration(seconds)}: {seconds / bare:.2f} times that"
        yield row(f"a first `minimize`, `{method}`", ratio, "≤ 1.3")


def cold():
    yield from header("with an empty cache", "time", "target")
    for case, command, target in (
        ("`swarmfit demo`", ("-m", "swarmfit", "demo"), "< 18 s"),
        ("a first `minimize`, `hho`", ("-c", MINIMIZE.format("hho")), "< 4 s"),
        ("a first `minimize`, `auto`", ("-c", MINIMIZE.format("auto")), "< 10 s"),
        (
            "the same with no budget",
            ("-c", MINIMIZE.format("auto").replace("300", "None")),
            "< 10 s",
        ),
        ("`swarmfit compile`", ("-m", "swarmfit", "compile"), ""),
    ):
        with TemporaryDirectory() as folder:
            began = perf_counter()
            python(*command, cwd=folder, env=os.environ | {"SWARMFIT_CACHE_DIR": folder})()
            yield row(case, duration(perf_counter() - began), target)


if __name__ == "__main__":
    main(warm, cold)
