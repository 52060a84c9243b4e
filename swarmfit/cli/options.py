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

Force = Annotated[bool, typer.Option("--force", help="Replace earlier results at --out.")]
Json = Annotated[
    bool,
    typer.Option("--json", help="Print one JSON object, and nothing else, on standard output."),
]
ResultFolder = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="The folder for the results. By default a new one, named after FILE."
    ),
]

TableFile = Annotated[
    Path,
    Argument(
        metavar="FILE", help="A table: CSV or other text, xlsx, xls, ods, mat, ARFF or Parquet."
    ),
]


def parse_option(text: str) -> tuple[str, Any]:
    if "=" not in text:
        raise InputError(f"--option takes NAME=VALUE, such as pop_size=50; not {text!r}.")
    return setting_in(text)


def option(
    help: str, metavar: str | None = None, *, name: str = "", default: Any = None, **limits: Any
) -> Any:
    """A field of an option group. Give `name` if the flag differs from the field's name."""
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

    sheet: str | None = option(
        "The sheet to read, by name or by number from 1. By default the first visible sheet that "
        "holds a table. For a .mat file, the variables to read, such as X,y.",
        "NAME",
    )
    header: str | None = option(
        "The number of the row that holds the column names, or none. Detected by default.", "ROW"
    )
    rows: str | None = option(
        "The rows that hold the data, such as 12-70, or 12- to read to the end. None of them is "
        "skipped as a note or a total. Detected by default.",
        "FIRST-LAST",
    )
    transpose: bool | None = option(
        "Whether each column of the file, rather than each row, is a sample. Detected by default.",
        name="--transpose/--no-transpose",
    )
    stack: bool | None = option(
        "Read the rows one after another as a single series, as in a table of years by months. "
        "Off by default.",
        name="--stack/--no-stack",
    )
    missing: str | None = option(
        "Numbers or words that stand for a missing value, joined by commas, such as -200. With "
        "none, every number is kept, and every word in a column of text.",
        "CODES",
    )
    text: str | None = option(
        "Columns to keep as text, and so as categories: their names, joined by commas.", "COLUMNS"
    )
    encoding: str | None = option(
        "The encoding of a text file, such as gbk or cp1251. Detected by default.", "NAME"
    )
    separator: str | None = option(
        "What separates the columns of a text file: one character, tab or space. Detected by "
        "default.",
        "MARK",
    )
    decimal: str | None = option(
        "The decimal mark, a point (.) or a comma (,). Detected by default.", "MARK"
    )
    dayfirst: bool | None = option(
        "Whether 01/02/2024 is 1 February rather than 2 January. Detected by default.",
        name="--dayfirst/--no-dayfirst",
    )

    def read(self, file: Path) -> "Reading":
        from swarmfit.tables import ReadOptions, read_file

        return read_file(file, ReadOptions(**asdict(self)), tolerant=True)


@dataclass(frozen=True)
class ColumnFlags:
    target: list[str] | None = option(
        "The columns to predict: names, numbers from 1 or a range such as 3-9, joined by commas. "
        "By default the outputs that a .mat file marks, or else the last column with values.",
        "COLUMNS",
    )
    task: str | None = option(
        "regression or classification. By default it is inferred from the target.", "NAME"
    )
    drop: list[str] | None = option("Columns to leave out, given as for --target.", "COLUMNS")
    keep: list[str] | None = option(
        "Columns to use as inputs although they look like serial numbers, free text, subject "
        "identifiers or a copy of the target.",
        "COLUMNS",
    )
    group: list[str] | None = option(
        "The columns that identify a subject, such as a patient, or none. All rows of a subject "
        "stay on one side of every split. Detected by default.",
        "COLUMNS",
    )
    positive: str | None = option(
        "With two classes, the one that precision, recall, F1 and a threshold refer to. By "
        "default the rarer, or the second if both are equally common.",
        "CLASS",
    )
    split_column: str | None = option(
        "A column that marks each row as a training or a test row. With COLUMN=MARK, the test "
        "rows are those that have this mark.",
        "COLUMN",
    )

    def choose(self, reading: "Reading") -> "Samples":
        from swarmfit.workflow import choose_samples

        return choose_samples(reading, **stated(self))
