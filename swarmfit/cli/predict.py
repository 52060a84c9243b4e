"""`swarmfit predict`."""

from pathlib import Path
from typing import Annotated

import typer

from swarmfit.cli.destinations import check_destinations
from swarmfit.cli.fit import MODEL_FILE
from swarmfit.cli.options import Force, Json
from swarmfit.cli.printing import json_text, print_notes, status

TEXT_EXTENSIONS = ("", ".csv", ".txt")


def predict(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A saved model, or the folder that fit wrote.")
    ],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table with the model's inputs.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="CSV file to write; by default standard output."),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Add a saved model's predictions to the rows of a table."""
    if model.is_dir():
        model /= MODEL_FILE
    if out is not None:
        check_destinations([out], [model, file], force=force)
        if out.suffix.lower() not in TEXT_EXTENSIONS:
            raise ValueError(f"Predictions are written as CSV. Name the file {out.stem}.csv.")

    with status("Predicting"):
        from swarmfit.archive import load
        from swarmfit.tables import counted, csv_text, read_file, write_csv
        from swarmfit.workflow import joined, predict_rows

        fitted = load(model)
        reading = read_file(file)
        predicted, notes = predict_rows(fitted, reading.table)
    notes = [*reading.notes, *notes]
    print_notes(notes)

    result = joined(reading.cells, predicted)
    if out is not None:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_csv(result, out)
    if as_json:
        columns = predicted.to_dict(orient="list")
        print(json_text({"rows": predicted.index.tolist(), "predictions": columns, "notes": notes}))
    elif out is None:
        # As bytes, so that a redirected table is UTF-8 whatever the locale.
        typer.echo(csv_text(result).encode(), nl=False)
    else:
        print(f"Saved {counted(len(result), 'row')} in {out}")
