"""Files to DataFrames and back."""

from swarmfit.tables.options import ReadOptions
from swarmfit.tables.reading import Reading, read_file, read_table
from swarmfit.tables.wording import counted, listed, named_rows, positional_name
from swarmfit.tables.writing import csv_text, write_csv, write_table

__all__ = [
    "ReadOptions",
    "Reading",
    "counted",
    "csv_text",
    "listed",
    "named_rows",
    "positional_name",
    "read_file",
    "read_table",
    "write_csv",
    "write_table",
]
