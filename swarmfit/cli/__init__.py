"""The `swarmfit` command.

Commands import the library inside their bodies, so that `--help` answers at once.
"""

import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from swarmfit import __version__
from swarmfit.cli.bench import bench
from swarmfit.cli.demo import demo
from swarmfit.cli.export import export
from swarmfit.cli.fit import fit
from swarmfit.cli.forecast import forecast
from swarmfit.cli.groups import with_groups
from swarmfit.cli.inspection import inspect
from swarmfit.cli.listing import list_registered
from swarmfit.cli.minimize import minimize
from swarmfit.cli.new_plugin import new_plugin
from swarmfit.cli.predict import predict

USER_MISTAKE = 2

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    # Rich's help takes longer to import than all the rest.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo)
app.command()(with_groups(inspect))
app.command()(with_groups(fit))
app.command()(with_groups(predict))
app.command()(with_groups(forecast))
app.command()(export)
app.command()(with_groups(minimize))
app.command()(with_groups(bench))
app.command("list")(list_registered)
app.command()(new_plugin)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"swarmfit {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Minimize functions with swarms, and fit BP networks to tables with their help."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit. A user's mistake is one message and status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not fail a finished fit.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="swarmfit")
    except (ValueError, TypeError, OSError) as error:
        print(f"Error: {_explained(error)}", file=sys.stderr)
        sys.exit(USER_MISTAKE)


def _explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)
