"""Files to DataFrames and back."""

from swarmfit.tables.layout import positional_name
from swarmfit.tables.reading import Reading, read_file, read_table
from swarmfit.tables.wording import counted, listed, named_rows
from swarmfit.tables.writing import csv_text, write_csv

__all__ = [
    "Reading",
    "counted",
    "csv_text",
    "listed",
    "named_rows",
    "positional_name",
    "read_file",
    "read_table",
    "write_csv",
]
