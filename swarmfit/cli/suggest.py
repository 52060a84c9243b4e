"""`swarmfit suggest`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from swarmfit.cli.goals import GoalFlags, design_records, print_designs
from swarmfit.cli.options import Force, Json, ReadFlags, stated
from swarmfit.cli.printing import announcing_compilation, print_notes, status
from swarmfit.files import json_text


@announcing_compilation()
def suggest(
    goals: GoalFlags,
    read_flags: ReadFlags,
    fit: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FIT]",
            help="The experiments so far: a table, or the folder that swarmfit fit wrote. Leave "
            "it out for a first batch that is spread over --bounds.",
        ),
    ] = None,
    n: Annotated[
        int | None,
        typer.Option(
            "-n",
            metavar="COUNT",
            help="The number of experiments. By default 5; for a first batch 10, or twice the "
            "number of inputs plus 2 if that is more.",
        ),
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMNS",
            help="The table's measured columns, if the objectives do not make them clear. For a "
            "first batch, the columns to fill in.",
        ),
    ] = None,
    drop: Annotated[
        list[str] | None, typer.Option(metavar="COLUMNS", help="Columns of the table to leave out.")
    ] = None,
    extrapolate: Annotated[
        bool,
        typer.Option(
            "--extrapolate",
            help="Let inputs that are strongly correlated in the rows vary independently.",
        ),
    ] = False,
    level: Annotated[
        float, typer.Option(metavar="PERCENT", help="The coverage of the prediction intervals.")
    ] = 90,
    seed: Annotated[int, typer.Option(metavar="N", help="The random seed of the batch.")] = 0,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A .csv, .tsv or .xlsx file for the rows, with an empty target to fill in. By "
            "default they are only printed.",
        ),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Suggest the next experiments to run, or a first batch."""
    with status("Choosing experiments"):
        from swarmfit.jobs.suggest import suggest as find
        from swarmfit.tables import counted

        settings: dict[str, Any] = {
            "target": target,
            "drop": drop,
            "extrapolate": extrapolate,
            "level": level,
        }
        table = find(
            fit, n, seed=seed, out=out, force=force, **settings, **stated(goals, read_flags)
        )
    print_notes(notes := table.attrs["notes"])
    if as_json:
        print(json_text({"experiments": design_records(table), "notes": notes}))
        return
    print_designs(table, "Experiment")
    if out is not None:
        print(f"Saved {counted(len(table), 'row')} to fill in: {out}")
