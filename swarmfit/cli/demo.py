"""`swarmfit demo`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from swarmfit.cli.fit import EvaluationFlags, ModelFlags, fit
from swarmfit.cli.options import ColumnFlags, Force, Json, ReadFlags
from swarmfit.files import REPORT_BYTES, check_destinations, result_folder

ROWS = 2000
OPTIMIZER = "hho"


def demo(
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder for the table and the results. By default swarmfit-demo.",
        ),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write an example table and fit a network to it."""
    import numpy as np
    import pandas as pd

    from swarmfit.jobs.tables import TableFit
    from swarmfit.tables import write_table

    x1, x2 = np.random.default_rng(0).uniform(-5, 5, (2, ROWS)).round(4)
    table = pd.DataFrame({"x1": x1, "x2": x2, "y": (x1**2 + x2**2).round(8)})
    with result_folder(out, "swarmfit-demo") as folder:
        file = folder / "demo.csv"
        check_destinations([file, *TableFit.paths(folder)], [], force=force, size=REPORT_BYTES)
        write_table(table, file)
    # With --force the printed command can be pasted and run again.
    command = ["fit", str(file), "--optimizer", OPTIMIZER, "--out", str(folder), "--force"]
    print(
        f"Wrote {file}: {ROWS:,} rows of y = x1² + x2². Now running:\n\n"
        f"  swarmfit {shlex.join(command)}\n",
        file=sys.stderr if as_json else sys.stdout,
        flush=True,
    )
    flags = ColumnFlags(), EvaluationFlags(), ModelFlags(optimizer=OPTIMIZER), ReadFlags()
    fit(file, *flags, out=folder, force=True, as_json=as_json)
