"""How much a file may hold, checked before the memory is spent."""

import io
import zipfile
from pathlib import Path

MOST_BYTES = 2 * 10**9
MOST_CELLS = 100_000_000
# Real workbooks unpack to between 5 and 100 times their size; a zip bomb to a thousand times.
MOST_GROWTH = 250
HARMLESS_BYTES = 10**8

_CUT_DOWN = "Save the rows and columns that you need as a smaller file."


def read_bytes(path: Path) -> bytes:
    size = path.stat().st_size
    _check_bytes(size, "It is")
    with path.open("rb") as file:
        # A pipe has no size to go by.
        content = file.read(size or MOST_BYTES + 1)
    _check_bytes(len(content), "It is at least")
    return content


def check_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise ValueError(f"It holds {count:,} cells, and the limit is {MOST_CELLS:,}. {_CUT_DOWN}")


def check_archive(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        _check_bytes(unpacked, "It unpacks to")
        if unpacked > max(HARMLESS_BYTES, MOST_GROWTH * len(content)):
            raise ValueError(
                f"It unpacks to {unpacked // len(content):,} times its size, which no real table "
                f"does (the limit is {MOST_GROWTH}). If you trust it, save the table as CSV."
            )
        # A member that understates its size fails its checksum here.
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(f"{damaged} fails its checksum")


def _check_bytes(size: int, subject: str) -> None:
    if size > MOST_BYTES:
        raise ValueError(
            f"{subject} {size / 1e9:.1f} GB, and the limit is {MOST_BYTES / 1e9:g} GB. {_CUT_DOWN}"
        )


def damaged(kind: str, error: BaseException) -> ValueError:
    return ValueError(
        f"It is {kind} that is cut short or damaged ({error}). Save or download it again."
    )
