"""Refusing a file that is too large, before the memory is spent, or that is damaged."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from swarmfit.errors import InputError

MOST_BYTES = 2 * 10**9
MOST_CELLS = 100_000_000
MOST_COLUMNS = 100_000
MOST_LINE_BYTES = 5_000_000
# Real workbooks unpack to between 5 and 100 times their size; a zip bomb to a thousand times.
MOST_GROWTH = 250
HARMLESS_BYTES = 10**8
# A parser may take this much memory, plus MOST_GROWTH times the size of its file.
SPARE_MEMORY = 320 * 10**6
SMALL_BYTES = 1_000_000

_CUT_DOWN = "Save the rows and columns that you need as a smaller file."


def read_bytes(path: Path) -> bytes:
    size = path.stat().st_size
    check_bytes(size, "It is")
    with path.open("rb") as file:
        # A pipe has no size to go by.
        content = file.read(size or MOST_BYTES + 1)
    check_bytes(len(content), "It is at least")
    return content


def check_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise InputError(f"It holds {count:,} cells, and the limit is {MOST_CELLS:,}. {_CUT_DOWN}")


def check_columns(count: int) -> None:
    if count > MOST_COLUMNS:
        raise InputError(
            f"It has {count:,} columns, and the limit is {MOST_COLUMNS:,}. If each is a sample, "
            "save it with one sample in each row."
        )


def check_lines(content: bytes) -> None:
    start = 0
    while len(content) - start > MOST_LINE_BYTES:
        end = content.rfind(b"\n", start, start + MOST_LINE_BYTES + 1)
        if end < 0:
            raise InputError(
                f"It has a line of over {MOST_LINE_BYTES / 1e6:g} MB, which is the limit. Save it "
                "with one sample in each row."
            )
        start = end + 1


def check_archive(content: bytes) -> None:
    kind = "a workbook or another archive"
    with refusing_damage(kind):
        archive = zipfile.ZipFile(io.BytesIO(content))
    unpacked = sum(member.file_size for member in archive.infolist())
    check_bytes(unpacked, "It unpacks to")
    if unpacked > max(HARMLESS_BYTES, MOST_GROWTH * len(content)):
        raise InputError(
            f"It unpacks to {unpacked // len(content):,} times its size, which no real table "
            f"does (the limit is {MOST_GROWTH}). If you trust it, save the table as CSV."
        )
    with refusing_damage(kind):
        # A member that understates its size fails its checksum here.
        if name := archive.testzip():
            raise zipfile.BadZipFile(f"{name} fails its checksum")


def check_bytes(size: int, subject: str) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"{subject} {size / 1e9:.1f} GB, and the limit is {MOST_BYTES / 1e9:g} GB. {_CUT_DOWN}"
        )


def damaged(kind: str, cause: object) -> InputError:
    return InputError(
        f"It is {kind} that is cut short or damaged ({cause}). Save or download it again."
    )


@contextmanager
def refusing_damage(kind: str) -> Iterator[None]:
    """Wrap calls into a parsing library, which may raise any exception on a damaged file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise damaged(kind, error) from error
