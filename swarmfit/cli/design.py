"""`swarmfit design`."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from swarmfit.cli import printing
from swarmfit.cli.goals import GoalFlags, design_records, print_designs
from swarmfit.cli.options import Force, Json, arguments_of, option, stated
from swarmfit.files import json_text
from swarmfit.jobs.invocation import invoked_as

MOST_PRINTED = 20


@dataclass(frozen=True)
class SearchFlags:
    extrapolate: bool = option(
        "Also search combinations unlike any measured row, and --bounds outside the rows' range. "
        "Such designs are marked.",
        name="--extrapolate",
        default=False,
    )
    n: int | None = option(
        "The maximum number of designs, up to 1,000. By default 5, or 20 with several objectives.",
        "COUNT",
        name="-n",
        min=1,
    )
    weights: str | None = option(
        "With several objectives, recommend the design that TOPSIS ranks first with these "
        "weights, in the order maximized, minimized, hit. With entropy, the weights are derived "
        "from the front. By default the knee of the front is recommended.",
        "2,1,...",
    )
    level: float = option(
        "The coverage of the prediction intervals. It does not change the designs.",
        "PERCENT",
        default=90,
    )


@printing.announcing_compilation()
def design(
    fits: Annotated[
        list[Path],
        Argument(
            metavar="FIT", help="One or more folders that swarmfit fit wrote, or saved models."
        ),
    ],
    goals: GoalFlags,
    search: SearchFlags,
    seed: Annotated[
        int, Option(min=0, max=2**32 - 1, metavar="N", help="The random seed of the search.")
    ] = 0,
    out: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="A folder for the table and a report, or a .csv or .xlsx file for the table "
            "alone. By default a new folder. A fit's own files are never replaced.",
        ),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Find the best inputs according to fitted models.

    With several objectives, find the trade-offs between them.
    """
    given = [*map(str, fits), *arguments_of(goals, search), "--seed", str(seed)]
    command = shlex.join(["swarmfit", "design", *given])
    with printing.status("Searching"), invoked_as(command):
        from swarmfit.jobs import design as job

        options = stated(goals, search)
        table = job.design(fits, seed=seed, out=out or True, force=force, **options)
    saved = Path(table.attrs["out"])
    if as_json:
        record = {"designs": design_records(table), "level": search.level, "seed": seed}
        print(json_text(record | table.attrs | {"command": command}))
    else:
        print_designs(table.head(MOST_PRINTED))
        hidden = f" {len(table) - MOST_PRINTED:,} more are in the file." * (
            len(table) > MOST_PRINTED
        )
        print(f"\nDesign 1 is the recommended one.{hidden}")
    printing.print_notes(table.attrs["notes"])
    if saved.is_dir():
        printing.print_saved(saved, ["report.html", "figures/", job.TABLE_FILE], as_json)
    else:
        printing.print_saved(saved.parent, [saved.name], as_json)
