"""Parquet, where pyarrow is installed."""

import io

import pandas as pd

from swarmfit.tables.block import Block, row_numbers
from swarmfit.tables.cells import as_text
from swarmfit.tables.layout import NO_DATA
from swarmfit.tables.limits import check_cells, damaged


def read_parquet(content: bytes) -> Block:
    try:
        import pyarrow as pa
        from pyarrow import parquet
    except ImportError as error:
        raise ValueError(
            "It is a Parquet file, which needs pyarrow: pip install 'swarmfit[parquet]'."
        ) from error
    try:
        file = parquet.ParquetFile(io.BytesIO(content))
        check_cells(file.metadata.num_rows * file.metadata.num_columns)
        if nested := [field.name for field in file.schema_arrow if pa.types.is_nested(field.type)]:
            raise ValueError(f"Column {nested[0]!r} holds lists or records. Save it flat.")
        table = file.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise damaged("a Parquet file", error) from error
    if table.empty:
        raise ValueError(NO_DATA)
    # An index without a name only numbers the rows, unless it is their dates.
    is_data = any(table.index.names) or isinstance(table.index, pd.DatetimeIndex)
    table = table.reset_index(drop=not is_data, allow_duplicates=True)
    names = list(map(as_text, table.columns))
    kinds = zip(names, table.dtypes, strict=True)
    return Block(
        table.set_axis(range(len(names)), axis="columns").set_axis(row_numbers(len(table))),
        names,
        ["Parquet"],
        categories=[name for name, kind in kinds if isinstance(kind, pd.CategoricalDtype)],
    )
