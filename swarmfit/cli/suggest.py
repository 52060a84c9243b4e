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
            help="A table, or the folder that fit wrote; with neither, a start within --bounds.",
        ),
    ] = None,
    n: Annotated[
        int | None,
        typer.Option("-n", metavar="COUNT", help="Experiments; by default 5, or more for a start."),
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMNS", help="A table's measured columns, if goals do not tell."),
    ] = None,
    drop: Annotated[
        list[str] | None, typer.Option(metavar="COLUMNS", help="A table's columns to leave out.")
    ] = None,
    extrapolate: Annotated[
        bool, typer.Option("--extrapolate", help="Part inputs that move together in the rows.")
    ] = False,
    level: Annotated[float, typer.Option(metavar="PERCENT", help="Of the intervals.")] = 90,
    seed: Annotated[int, typer.Option(metavar="N", help="Repeats a batch exactly.")] = 0,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .csv or .xlsx file of rows to fill in and append."),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Suggest the next experiments, or a start within ranges."""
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
