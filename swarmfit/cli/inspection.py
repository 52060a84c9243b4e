"""`swarmfit inspect`."""

from dataclasses import asdict
from typing import Any

from swarmfit.cli.fit import data_lines
from swarmfit.cli.options import ColumnFlags, Json, ReadFlags, TableFile
from swarmfit.cli.printing import print_lines, print_notes, print_table, status
from swarmfit.files import json_text


def inspect(
    file: TableFile, column_flags: ColumnFlags, read_flags: ReadFlags, as_json: Json = False
) -> None:
    """Show how a table is read, and how fit would use each column."""
    with status("Reading the table"):
        from swarmfit import workflow

        reading = read_flags.read(file)
    record: dict[str, Any] = {"file": file.name, "reading": reading.summary, "notes": reading.notes}
    samples: workflow.Samples | None
    try:
        samples = column_flags.choose(reading)
        data = workflow.data_account(file.name, reading, workflow.Splitting(samples), seed=0)
        targets = list(samples.rows.targets)
        lines = data_lines(data, samples.task, targets)
        record |= asdict(data) | {"task": samples.task, "targets": targets, "obstacle": None}
    except ValueError as error:
        if column_flags != ColumnFlags():
            raise
        # A table that cannot be fitted is the one whose reading the user most needs to see.
        samples, lines = None, {"Table": f"{file.name}: {reading.summary}", "No fit": str(error)}
        record["obstacle"] = str(error)
    columns = workflow.column_profiles(reading.table, samples)
    if as_json:
        print(json_text(record | {"rows": len(reading.table), "columns": columns}))
    else:
        print_lines(lines)
        print()
        rows = [
            [
                str(number),
                each["name"],
                each["role"],
                each["kind"],
                f"{each['empty']:,}",
                each["values"],
            ]
            for number, each in enumerate(columns, start=1)
        ]
        print_table(["", "Column", "Role", "Kind", "Empty", "Values"], rows, justify="left")
    print_notes(record["notes"])
