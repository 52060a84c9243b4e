"""What commands show. Users' text is printed as it is, never as Rich markup."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Literal

PIPE_WIDTH = 120

NO_SOLUTION = FAILED_RUNS = 1
USER_MISTAKE = 2
CTRL_C = 130

COMPILING = "Compiling for this machine, which can take a minute. Later runs reuse the code."
NOT_KEPT = (
    "Compiling for this machine, which can take a minute. Every run will, because {} cannot be "
    "written to. Set SWARMFIT_CACHE_DIR to a folder that can."
)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)


def print_lines(lines: Mapping[str, str]) -> None:
    """Each text after its title, with any further lines of it beneath."""
    width = max([8, *map(len, lines)])
    for title, text in lines.items():
        print(f"{title:<{width}} " + text.replace("\n", "\n" + " " * (width + 1)))


def table_width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else PIPE_WIDTH


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], justify: Literal["left", "right"]
) -> None:
    """`justify` applies to every column but the first."""
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for position, title in enumerate(header):
        table.add_column(title, justify=justify if position else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    # Rich assumes 80 columns for a file or a pipe, and would break numbers across lines.
    Console(markup=False, emoji=False, highlight=False, width=table_width()).print(table)


@contextmanager
def status(message: str) -> Iterator[Callable[[str], object]]:
    """A spinner on standard error, if that is a terminal, and a function to change its text."""
    if not sys.stderr.isatty():
        yield lambda message: None
        return
    from rich.console import Console

    with Console(stderr=True).status(message) as spinner:
        yield spinner.update


def print_saved(folder: Path | None, names: Sequence[str], as_json: bool) -> None:
    print(f"Saved in {folder}: {', '.join(names)}", file=sys.stderr if as_json else sys.stdout)


@contextmanager
def output_diverted() -> Iterator[None]:
    """Keep out of the JSON what the user's code prints, in workers and subprocesses too."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """One note on standard error, terminal or not, when a kernel is first missed in the cache."""
    from swarmfit.compiled.cache import cache_root, can_keep
    from swarmfit.compiled.policy import on_first_compilation

    def announce() -> None:
        print_notes([COMPILING if can_keep() else NOT_KEPT.format(cache_root())])

    with on_first_compilation(announce):
        yield
