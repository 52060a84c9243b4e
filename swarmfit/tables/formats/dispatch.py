"""From a file's bytes to its cells. The format and encoding are detected from the content."""

import io
import re
from itertools import filterfalse, islice
from pathlib import Path

import chardet
import pandas as pd
import pyarrow as pa

from swarmfit.errors import InputError
from swarmfit.tables import limits
from swarmfit.tables.cells import Block, as_text, row_numbers
from swarmfit.tables.formats import arff
from swarmfit.tables.formats.delimited import read_delimited
from swarmfit.tables.formats.matlab import read_matlab
from swarmfit.tables.formats.workbooks import ZIP_SIGNATURE, read_workbook
from swarmfit.tables.layout import NO_DATA
from swarmfit.tables.options import ReadOptions

_WORKBOOK = (ZIP_SIGNATURE, b"\xd0\xcf\x11\xe0")
_MATLAB = (b"MATLAB 5.0 MAT", b"MATLAB 7.0 MAT", b"MATLAB 7.3 MAT")
_COMPRESSED = (
    b"\x1f\x8b",
    b"BZh91AY",
    b"\xfd7zXZ",
    b"7z\xbc\xaf",
    b"Rar!\x1a",
    b"\x28\xb5\x2f\xfd",
)
_NOT_TABLES = {
    "a web page or XML": re.compile(rb"\s*<(!doctype|html|\?xml|table|meta|head)\b", re.I),
    "JSON": re.compile(rb'\s*(\{\s*"|\[\s*[\[{])'),
    "a PDF document": re.compile(rb"%PDF-"),
}
# Unicode, and the code pages in which Windows saves CSV. Given more, chardet finds rare ones.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("gb18030", "big5", "cp932", "cp949", "cp874", *(f"cp{page}" for page in range(1250, 1258))),
)

_LINES = re.compile(rb".{1,50000}[^\r\n]*", re.S)
_CELL = re.compile(rb'[^\t\r\n,;"]+')
# A lone sign, as in °C or kg/m³, belongs to no language.
_SIGN = re.compile("(?<![€-ÿ])([€°±²µ¼½¾×]|(?<=m)³|£(?![a-z]))(?![€-ÿ])".encode("cp1252"))


def read_block(path: Path, options: ReadOptions) -> Block:
    content = limits.read_bytes(path)
    if not content:
        raise InputError("It is empty. Save or export the table again.")
    if content.startswith(_WORKBOOK):
        return read_workbook(content, options)
    # Version 4 has no signature, while Octave saves text under the same extension.
    if content.startswith(_MATLAB) or (path.suffix.lower() == ".mat" and b"\0" in content[:4]):
        return read_matlab(content, options)
    if content.startswith(b"PAR1\x15"):
        return _read_parquet(content)
    if content.startswith(_COMPRESSED):
        raise InputError("It is compressed. Unpack it first.")
    _refuse_other_kinds(content)
    content, encoding = _as_utf8(content, options.encoding)
    if arff.SIGNATURE.match(content):
        return arff.read_arff(content)
    return read_delimited(content, encoding, options)


def _refuse_other_kinds(content: bytes) -> None:
    start = content[:1000].removeprefix(b"\xef\xbb\xbf")
    for kind, signature in _NOT_TABLES.items():
        if signature.match(start):
            raise InputError(f"It is {kind}, whatever its name. Save the table as CSV or xlsx.")


def _as_utf8(content: bytes, given: str | None) -> tuple[bytes, str]:
    """The text in UTF-8, which is what the fast parser reads, and the encoding that it had."""
    if not given and b"\0" not in content[:1000] and content.isascii():
        return content, "ASCII"
    encoding = (
        given
        or chardet.detect(
            _telling_cells(content),
            include_encodings=ENCODINGS,
            empty_input_encoding="cp1252",
            no_match_encoding=None,
            max_bytes=len(content),
        )["encoding"]
    )
    if encoding is None:
        raise InputError(
            "It is binary, not text in Unicode or in a Windows code page. Save the table as "
            "CSV UTF-8 or xlsx, or name its encoding with --encoding."
        )
    try:
        return content.decode(encoding).removeprefix("\ufeff").encode(), encoding
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Try --encoding utf-8.") from None
    except UnicodeError as error:
        raise InputError(
            f"It is not {encoding} text ({error}). Either the file is cut short or damaged, or it "
            "needs another --encoding."
        ) from error


def _telling_cells(content: bytes) -> bytes:
    """Each distinct cell with non-ASCII letters. Digits and repeats would hide the language."""
    if b"\0" in content[:1000]:
        return content  # The cells of UTF-16 do not end at one byte.
    parts = filterfalse(bytes.isascii, (lines[0] for lines in _LINES.finditer(content)))
    cells = filterfalse(bytes.isascii, _CELL.findall(b"\n".join(islice(parts, 10))))
    words = (_SIGN.sub(b"", cell) for cell in dict.fromkeys(cells))
    return b"".join(word + b"\t" for word in words if not word.isascii())


def _read_parquet(content: bytes) -> Block:
    from pyarrow import parquet

    kind = "a Parquet file"
    with limits.refusing_damage(kind):
        file = parquet.ParquetFile(io.BytesIO(content))
        groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
        nested = [field.name for field in file.schema_arrow if pa.types.is_nested(field.type)]
    limits.check_columns(file.metadata.num_columns)
    limits.check_cells(sum(abs(group.num_rows) for group in groups) * file.metadata.num_columns)
    limits.check_bytes(sum(group.total_byte_size for group in groups), "It unpacks to")
    if nested:
        raise InputError(
            f"Column {nested[0]!r} holds lists or records. Save the table with one value in each "
            "cell."
        )
    with limits.refusing_damage(kind):
        stored = file.read()
        # Damaged text or category codes would otherwise fail wherever they are first used.
        stored.validate(full=True)
        table = stored.to_pandas()
    return frame_block(table, "Parquet")


def frame_block(table: pd.DataFrame, kind: str, first_row: int = 1) -> Block:
    if table.empty:
        raise InputError(NO_DATA)
    # An index without a name only numbers the rows, unless it is their dates.
    is_data = any(table.index.names) or isinstance(table.index, pd.DatetimeIndex | pd.PeriodIndex)
    table = table.reset_index(drop=not is_data, allow_duplicates=True)
    names = list(map(as_text, table.columns))
    cells = table.set_axis(range(len(names)), axis="columns").set_axis(
        row_numbers(len(table), first_row)
    )
    return Block(cells, names, [kind])
