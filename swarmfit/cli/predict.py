"""`swarmfit predict`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from swarmfit.cli.options import Force, Json, ReadFlags, TableFile, stated
from swarmfit.cli.printing import announcing_compilation, print_notes, status
from swarmfit.errors import InputError
from swarmfit.files import check_destinations, json_text, model_file, result_file

EXTENSIONS = ("", ".csv", ".txt", ".xlsx")


@announcing_compilation()
def predict(
    model: Annotated[
        Path,
        typer.Argument(
            metavar="MODEL", help="A saved model, or the folder that swarmfit fit wrote."
        ),
    ],
    file: TableFile,
    read_flags: ReadFlags,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A .csv or .xlsx file to write. By default the rows are printed as CSV.",
        ),
    ] = None,
    handle_unknown: Annotated[
        str | None,
        typer.Option(
            metavar="HOW",
            help="What to do with a row whose category no training row had: error leaves it "
            "without a prediction, and average predicts it for the average category. By "
            "default the model's own setting, which swarmfit fit leaves at error.",
        ),
    ] = None,
    level: Annotated[
        float | None,
        typer.Option(
            metavar="PERCENT",
            help="Add the columns lower and upper: a prediction interval that should cover this "
            "percentage of rows, such as 90.",
        ),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Add a saved model's predictions to the rows of a table."""
    model = model_file(model)
    if out is not None:
        check_destinations([out], [model, file], force=force)
        if out.suffix.lower() not in EXTENSIONS:
            raise InputError(
                f"Predictions are written as CSV or xlsx. Name the file {out.stem}.csv or "
                f"{out.stem}.xlsx."
            )

    with status("Predicting"):
        from swarmfit.archive import load
        from swarmfit.tables import ReadOptions, counted, csv_text, write_table
        from swarmfit.tables.reading import read_for_model
        from swarmfit.workflow import TableModel, joined, predict_table

        fitted = load(model)
        if handle_unknown is not None and isinstance(fitted, TableModel):
            fitted.handle_unknown = handle_unknown
        reading = read_for_model(file, ReadOptions(**stated(read_flags)))
        added, notes = predict_table(fitted, reading, level)
    notes = [*reading.notes, *notes]
    print(f"Read {file.name}: {reading.summary}", file=sys.stderr)
    print_notes(notes)

    if out is not None:
        with result_file(out, force=force):
            write_table(joined(reading.cells, added), out)
    if as_json:
        columns = added.astype(object).where(added.notna(), None).to_dict(orient="list")
        record = {"reading": reading.summary, "rows": added.index.tolist(), "predictions": columns}
        print(json_text(record | {"notes": notes}))
    elif out is None:
        # As bytes, so that a redirected table is UTF-8 whatever the locale.
        typer.echo(csv_text(joined(reading.cells, added)).encode(), nl=False)
    else:
        print(f"Saved {counted(len(added), 'row')} in {out}")
