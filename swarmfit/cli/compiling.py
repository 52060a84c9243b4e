"""`swarmfit compile`."""

from typing import Annotated

from typer import Argument, Exit

from swarmfit.cli.options import Json
from swarmfit.cli.printing import FAILED_RUNS, print_notes, status
from swarmfit.errors import InputError
from swarmfit.files import json_text


def fill_cache(
    names: Annotated[
        list[str] | None,
        Argument(
            metavar="[NAME]...",
            help="What to compile: the names of optimizers, or any of models, designs, forecasts, "
            "fitness, problems and studies. By default everything.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Compile ahead of time, so that no first run has to wait."""
    from swarmfit.compiled.cache import cache_root, can_keep, entries
    from swarmfit.jobs.rehearsal import checked_names, rehearse_all

    wanted, folder, failures = checked_names(names or []), cache_root(), {}
    if not can_keep():
        raise InputError(f"{folder} cannot be written to. Set SWARMFIT_CACHE_DIR to one that can.")
    with status(f"Compiling: 0 of {len(wanted)} done") as show:
        for count, (name, error) in enumerate(rehearse_all(wanted), start=1):
            show(f"Compiling: {count} of {len(wanted)} done")
            if error:
                failures[name] = str(error)
    done = [name for name in wanted if name not in failures]
    size = sum(stat.st_size for stat in entries(folder).values())
    print_notes(f"{name} could not be compiled: {why}" for name, why in failures.items())
    if as_json:
        print(
            json_text({"compiled": done, "failed": failures, "cache": str(folder), "bytes": size})
        )
    else:
        print(f"Compiled {', '.join(done) or 'nothing'}.\n{folder} holds {size / 1e6:.0f} MB.")
    if failures:
        raise Exit(FAILED_RUNS)
