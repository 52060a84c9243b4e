"""The options that several commands share, and groups of them as dataclasses."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from swarmfit.checks import setting_in
from swarmfit.errors import InputError

if TYPE_CHECKING:
    from swarmfit.tables import Reading
    from swarmfit.workflow import Samples

Force = Annotated[bool, typer.Option("--force", help="Replace an earlier result.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
ResultFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Folder for the results; by default a new one.")
]

TableFile = Annotated[
    Path,
    Argument(
        metavar="FILE", help="A table: CSV or other text, xlsx, xls, ods, mat, arff, parquet."
    ),
]


def parse_option(text: str) -> tuple[str, Any]:
    if "=" not in text:
        raise InputError(f"--option takes NAME=VALUE, such as pop_size=50; not {text!r}.")
    return setting_in(text)


def option(
    help: str, metavar: str | None = None, *, name: str = "", default: Any = None, **limits: Any
) -> Any:
    """A field of a group. `name` is for a flag that the field's own name does not give."""
    info = Option(*[name] * bool(name), metavar=metavar, help=help, **limits)
    return field(default=default, metadata={"option": info, "name": name})


def parameters_of(group: Any) -> list[Parameter]:
    return [
        Parameter(
            each.name,
            Parameter.KEYWORD_ONLY,
            default=each.default,
            annotation=Annotated[each.type, each.metadata["option"]],
        )
        for each in fields(group)
    ]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer must see it, with each dataclass parameter spread into its fields."""
    own = signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)
    }
    spread = [
        parameter.replace(kind=Parameter.KEYWORD_ONLY)
        for name, each in own.items()
        for parameter in (parameters_of(groups[name]) if name in groups else [each])
    ]

    @wraps(command)
    def gathering(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{each.name: values.pop(each.name) for each in fields(group)})
        command(**values)

    vars(gathering)["__signature__"] = Signature(spread)
    gathering.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    return gathering


def stated(*groups: Any) -> dict[str, Any]:
    """The options that were given, as keywords."""
    values = (item for group in groups for item in asdict(group).items())
    return {name: value for name, value in values if value is not None}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def arguments_of(*groups: Any) -> list[str]:
    """The command-line arguments that give these groups again."""
    arguments = []
    for group in groups:
        for each in fields(group):
            value = getattr(group, each.name)
            name = each.metadata.get("name") or flag(each.name)
            if value == each.default:
                continue
            if isinstance(value, bool):
                arguments.append(flag(each.name if value else f"no_{each.name}"))
                continue
            for item in value if isinstance(value, list) else [value]:
                arguments += [name, str(item)]
    return arguments


@dataclass(frozen=True)
class ReadFlags:
    """The fields of `ReadOptions`, which cannot be imported without pandas."""

    sheet: str | None = option("A sheet's name or number; for .mat, the variables' names.", "NAME")
    header: str | None = option("The row that holds the names, or none.", "ROW")
    rows: str | None = option("The rows that hold the data, such as 12-70.", "FIRST-LAST")
    transpose: bool | None = option(
        "Whether samples lie in columns.", name="--transpose/--no-transpose"
    )
    stack: bool | None = option(
        "Whether the rows, end to end, are one series.", name="--stack/--no-stack"
    )
    missing: str | None = option("What stands for a missing value, or none.", "CODES")
    text: str | None = option("Columns to keep as text, which makes them categories.", "COLUMNS")
    encoding: str | None = option("A text file's encoding, such as gbk.", "NAME")
    separator: str | None = option("Between columns: a character, tab or space.", "MARK")
    decimal: str | None = option("The decimal mark: . or ,", "MARK")
    dayfirst: bool | None = option(
        "Whether 01/02/2024 is 1 February.", name="--dayfirst/--no-dayfirst"
    )

    def read(self, file: Path) -> "Reading":
        from swarmfit.tables import ReadOptions, read_file

        return read_file(file, ReadOptions(**asdict(self)), tolerant=True)


@dataclass(frozen=True)
class ColumnFlags:
    target: list[str] | None = option(
        "To predict: names, numbers or a range such as 3-9; by default the last column.", "COLUMNS"
    )
    task: str | None = option("regression or classification; by default the target tells.", "NAME")
    drop: list[str] | None = option("Columns to leave out.", "COLUMNS")
    keep: list[str] | None = option(
        "Inputs to use although they look like serial numbers.", "COLUMNS"
    )
    group: list[str] | None = option(
        "Names the subject, whose rows all train or all test, or none; by default found.", "COLUMNS"
    )
    positive: str | None = option(
        "Of two classes, the one to detect; by default the rarer.", "CLASS"
    )
    split_column: str | None = option(
        "Marks each row train or test; NAME=MARK tests on the rows with that mark.", "COLUMN"
    )

    def choose(self, reading: "Reading") -> "Samples":
        from swarmfit.workflow import choose_samples

        return choose_samples(reading, **stated(self))
