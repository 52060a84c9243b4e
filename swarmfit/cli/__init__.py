"""The `swarmfit` command.

Commands import the library inside their bodies, so that `--help` answers at once.
"""

import atexit
import errno
import gc
import io
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import typer

from swarmfit import __version__
from swarmfit.cli import bench, demo, design, export, fit, forecast, minimize, predict, suggest
from swarmfit.cli.compiling import fill_cache
from swarmfit.cli.inspection import inspect
from swarmfit.cli.options import with_groups
from swarmfit.cli.plugins import list_registered, new_plugin
from swarmfit.cli.printing import USER_MISTAKE
from swarmfit.errors import IN_COMMAND, Mistake

OBJECTS_BETWEEN_COLLECTIONS = 50_000
# Such code may leave a file open, which only Python's last collection closes.
RUN_USERS_CODE = "minimize", "bench"
NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    # Rich's help takes longer to import than all the rest.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo.demo)
app.command()(with_groups(inspect))
app.command()(with_groups(fit.fit))
app.command()(with_groups(predict.predict))
app.command()(with_groups(design.design))
app.command()(with_groups(suggest.suggest))
app.command()(with_groups(forecast.forecast))
app.command()(export.export)
app.command()(with_groups(minimize.minimize))
app.command()(with_groups(bench.bench))
app.command("compile")(fill_cache)
app.command("list")(list_registered)
app.command()(new_plugin)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"swarmfit {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Optimize with swarms, fit networks to tables, and forecast series."""
    if context.invoked_subcommand not in RUN_USERS_CODE:
        # Else Python ends by searching all the libraries' objects for cycles.
        atexit.register(gc.freeze)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit. A user's mistake is one message and status 2, unlike a bug."""
    # At the usual threshold, looking for cycles takes a tenth of importing and of drawing.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not fail a finished fit.
        sys.stdout.reconfigure(errors="backslashreplace")
    token = IN_COMMAND.set(True)
    try:
        try:
            app(arguments, prog_name="swarmfit")
        finally:
            _flush_output()
    except (ValueError, TypeError, OSError, MemoryError) as error:
        if _is_bug(error):
            raise
        print(f"Error: {_explained(error)}", file=sys.stderr)
        sys.exit(USER_MISTAKE)
    finally:
        IN_COMMAND.reset(token)


def _flush_output() -> None:
    """Left to Python's exit, output to a full disk would fail with a report of its own."""
    try:
        sys.stdout.flush()
    except OSError as error:
        with suppress(OSError):
            sys.stdout.close()
        if error.errno != errno.EPIPE:  # A reader such as head has seen enough.
            raise OSError(error.errno, error.strerror, "standard output") from error


def _is_bug(error: Exception) -> bool:
    if isinstance(error, Mistake | OSError | MemoryError):
        return False
    from swarmfit.registry import is_plugin_refusal

    return not is_plugin_refusal(error)


def _explained(error: Exception) -> str:
    if isinstance(error, MemoryError):
        cause = f" {str(error).rstrip('.')}." if str(error) else ""
        return f"There is not enough memory.{cause} Use fewer rows, or smaller settings."
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    place = f"{error.filename}: " if error.filename else ""
    advice = " Free some space, or write elsewhere. Earlier results are kept."
    return f"{place}{error.strerror}.{advice if error.errno in NO_ROOM else ''}"
