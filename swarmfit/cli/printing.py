"""What commands show. Users' text is printed as it is, never as Rich markup."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal


def json_text(value: object) -> str:
    return json.dumps(value, indent=2, allow_nan=False)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)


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
    Console(markup=False, emoji=False, highlight=False).print(table)


@contextmanager
def status(message: str) -> Iterator[None]:
    """A spinner on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console

    with Console(stderr=True).status(message):
        yield
