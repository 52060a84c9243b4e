"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Force = Annotated[bool, typer.Option("--force", help="Replace an earlier result.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
ResultFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Folder for the results; by default a new one.")
]
