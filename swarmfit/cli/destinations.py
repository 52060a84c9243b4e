"""Where results go, settled before the work starts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile


@contextmanager
def result_folder(out: Path | None, default_name: str) -> Iterator[Path]:
    """`out`, or a new folder in the current one. Work that fails leaves no empty folder behind."""
    is_new = out is None or not out.exists()
    with _explaining_unwritable(out or Path.cwd()):
        folder = out or _fresh_folder(default_name)
        if folder.is_file():
            raise ValueError(f"{folder} is a file. Give --out a folder.")
        folder.mkdir(parents=True, exist_ok=True)
    try:
        yield folder
    except BaseException:
        if is_new:
            with suppress(OSError):
                folder.rmdir()
        raise


def check_destinations(paths: Iterable[Path], inputs: Sequence[Path], *, force: bool) -> None:
    """Refuse to replace an input, to replace a result without `force`, or to write in vain."""
    for path in paths:
        if path.is_dir():
            raise ValueError(f"{path} is a folder, where a file must go. Choose another --out.")
        if path.exists() and any(path.samefile(source) for source in inputs):
            raise ValueError(f"Writing {path} would replace an input. Choose another --out.")
        if path.exists() and not force:
            raise ValueError(f"{path} exists. Choose another --out, or add --force to replace it.")
        nearest = next(folder for folder in path.absolute().parents if folder.exists())
        with _explaining_unwritable(nearest):
            TemporaryFile(dir=nearest).close()


def _fresh_folder(name: str) -> Path:
    name = re.sub(r"[^\w.-]+", "-", name).lstrip("-.")
    for number in count(1):
        folder = Path(name if number == 1 else f"{name}-{number}")
        # Creating it is the test, so two runs at once cannot choose the same one.
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


@contextmanager
def _explaining_unwritable(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ValueError(
            f"Cannot write to {folder}: {error.strerror}. Choose another place with --out."
        ) from error
