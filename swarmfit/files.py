"""Writing files so that a crash, a full disk or another writer leaves the old ones intact."""

import errno
import json
import math
import os
import re
import secrets
import shutil
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from swarmfit.errors import InputError

PROBE_BYTES = 4096
HIDDEN = ".swarmfit-"
LOCK_SECONDS = 1.0  # Another writer may hold the lock briefly, to check that its owner is alive.

MODEL_FILE, METRICS_FILE = "model.swarmfit", "metrics.json"
PREDICTIONS_FILE = "predictions.csv"
REPORT_BYTES = 300_000  # About the least that a report with its figures takes.
CELL_BYTES = 2  # In CSV, a digit and a comma at the least.


class _Drafts(ExitStack):
    """Hidden files that wait to replace others.

    In each folder they share a prefix with a lock file, which shows that their writer is alive.
    """

    def __init__(self) -> None:
        super().__init__()
        self.prefix = HIDDEN + secrets.token_hex(6)
        self.folders: set[Path] = set()
        # For each path, the file to take its place, or None to remove it.
        self.pending: dict[Path, Path | None] = {}

    def beside(self, path: Path) -> Path:
        if (folder := path.parent) not in self.folders:
            _clear_abandoned(folder)
            self.enter_context(locked(folder / f"{self.prefix}.lock"))
            self.folders.add(folder)
        return folder / f"{self.prefix}-{secrets.token_hex(4)}{path.suffix}"


_held_back: ContextVar[_Drafts | None] = ContextVar("held_back", default=None)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, which takes the place and the permissions of `path` on success."""
    final, held_back = Path(path).resolve(), _held_back.get()
    with _naming(path), _Drafts() as own:
        temporary = (held_back or own).beside(final)
        try:
            with _permitted_as(final, temporary):
                yield temporary
            if held_back is None:
                temporary.replace(final)
                return
        except BaseException:
            _discard([temporary])
            raise
    _discard([held_back.pending.get(final)])
    held_back.pending[final] = temporary


def pending_file(path: Path) -> Path:
    """The file that holds what `path` will, once `together` has ended."""
    drafts = _held_back.get()
    return (drafts and drafts.pending.get(path.resolve())) or path


def remove(paths: Iterable[Path]) -> None:
    """Remove those that exist; inside `together`, only once its block succeeds."""
    if (drafts := _held_back.get()) is None:
        _discard(paths)
    else:
        # Resolved, because a folder that is reached by two paths would be locked twice.
        finals = (path.parent.resolve() / path.name for path in paths)
        drafts.pending |= {path: None for path in finals if path not in drafts.pending}


@contextmanager
def together() -> Iterator[None]:
    """Apply all of the block's `replacing` and `remove` calls at its end, or none if it fails."""
    if _held_back.get() is not None:
        yield
        return
    with _Drafts() as drafts:
        token = _held_back.set(drafts)
        try:
            yield
            _swap_in(drafts)
        finally:
            _held_back.reset(token)
            _discard(drafts.pending.values())


@contextmanager
def locked(file: Path, seconds: float = LOCK_SECONDS) -> Iterator[None]:
    """Hold a lock file, or raise TimeoutError. The system frees a lock whose process dies."""
    from filelock import FileLock

    file.touch()  # FileLock would make a folder that is missing.
    with FileLock(file, timeout=seconds):
        try:
            yield
        finally:
            with suppress(OSError):  # On Windows, it is FileLock that removes it.
                file.unlink()


def check_room(folder: Path, size: int = 0) -> None:
    """Raise an OSError unless about `size` bytes can be written in `folder`, once it is made."""
    folder = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    try:
        # Only writing shows a quota or a lack of permission.
        with TemporaryFile(dir=folder) as probe:
            probe.write(bytes(PROBE_BYTES))
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder)) from error
    # A network folder that does not know its free space says 0, although it took the probe.
    if 0 < (free := shutil.disk_usage(folder).free) < size:
        reason = f"Only {free / 1e6:,.1f} MB is free, and about {size / 1e6:,.1f} MB is needed"
        raise OSError(errno.ENOSPC, reason, str(folder))


def _swap_in(drafts: _Drafts) -> None:
    """Each rename can be undone, since one can fail, as when a spreadsheet has the file open."""
    old = {final: drafts.beside(final) for final in drafts.pending if final.is_file()}
    with ExitStack() as undoing:
        for final, temporary in drafts.pending.items():
            if final in old:
                final.replace(old[final])
                undoing.callback(old[final].replace, final)
            if temporary is not None:
                with _naming(final):
                    temporary.replace(final)
                undoing.callback(final.unlink)
        undoing.pop_all()
    _discard(old.values())


def _clear_abandoned(folder: Path) -> None:
    """Remove the hidden files of writers that were killed."""
    for lock in folder.glob(f"{HIDDEN}*.lock"):
        with suppress(OSError), locked(lock, seconds=0):
            _discard(list(folder.glob(f"{lock.stem}-*")))


@contextmanager
def _permitted_as(final: Path, temporary: Path) -> Iterator[None]:
    """A replacement is private while it is written, and then as open as the file it replaces."""
    if not final.is_file():
        yield
        return
    old = final.stat()
    temporary.touch(mode=stat.S_IRUSR | stat.S_IWUSR)
    yield
    if temporary.stat().st_gid != old.st_gid:
        with suppress(PermissionError):
            shutil.chown(temporary, group=old.st_gid)
    with suppress(PermissionError):  # Some file systems have no permissions.
        temporary.chmod(stat.S_IMODE(old.st_mode))


def _discard(paths: Iterable[Path | None]) -> None:
    for path in paths:
        # On a read-only disk, even removing what is not there is an error.
        if path is not None and os.path.lexists(path):
            path.unlink(missing_ok=True)


@contextmanager
def _naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """A failed write names no file, and a hidden file's name would mean nothing to the user."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or HIDDEN in str(error.filename)):
            error.filename = os.fspath(path)
            del error.filename2
        raise


@contextmanager
def result_folder(out: Path | None, default_name: str) -> Iterator[Path]:
    """`out`, or a new folder in the current one, which no other command writes to meanwhile.

    Work that fails leaves no empty folder behind.
    """
    is_new = out is None or not out.exists()
    with _explaining_unwritable(out or Path.cwd()):
        folder = out or _fresh_folder(default_name)
        if folder.is_file():
            raise InputError(f"{folder} is a file. Give --out a folder.")
        folder.mkdir(parents=True, exist_ok=True)
    is_ours = False
    try:
        with _reserved(folder, folder / f"{HIDDEN}results.lock"):
            is_ours = True
            yield folder
    except BaseException:
        if is_new and is_ours:
            for each in [*folder.glob("*/"), folder]:
                with suppress(OSError):
                    each.rmdir()
        raise


@contextmanager
def result_file(out: Path, *, force: bool) -> Iterator[None]:
    """Guard the writing of a file that another command may have created since it was checked."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with _reserved(out, out.with_name(f"{HIDDEN}{zlib.crc32(os.fsencode(out.name)):x}.lock")):
        check_destinations([out], [], force=force)
        yield


def check_destinations(
    paths: Sequence[Path], inputs: Sequence[Path], *, force: bool, size: int = 0
) -> None:
    """Refuse to replace an input, to replace a result without `force`, or to write without room.

    `size` is the least that the files will take. Earlier ones stay until all are written.
    """
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a folder, where a file must go. Choose another --out.")
        if path.exists() and any(path.samefile(source) for source in inputs):
            raise InputError(f"Writing {path} would replace an input. Choose another --out.")
        if path.exists() and not force:
            raise InputError(f"{path} exists. Choose another --out, or add --force to replace it.")
    for folder in dict.fromkeys(path.parent for path in paths):
        with _explaining_unwritable(folder):
            check_room(folder, size)


def _fresh_folder(name: str) -> Path:
    name = re.sub(r"[^\w.-]+", "-", name).lstrip("-.")
    for number in count(1):
        folder = Path(name if number == 1 else f"{name}-{number}")
        # mkdir fails if the name is taken, so two runs at once cannot choose the same one.
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


@contextmanager
def _reserved(place: Path, lock: Path) -> Iterator[None]:
    with ExitStack() as stack:
        with _explaining_unwritable(lock.parent):
            try:
                stack.enter_context(locked(lock))
            except TimeoutError:
                raise InputError(
                    f"Another command is writing to {place}. Choose another --out, or wait for it."
                ) from None
        yield


@contextmanager
def _explaining_unwritable(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Choose another place with --out."
        ) from error


def text_of(path: Path) -> str:
    """Empty, if there is no such file to read."""
    return path.read_text("utf-8", "replace") if path.is_file() and os.access(path, os.R_OK) else ""


def model_file(path: Path) -> Path:
    """A saved model may be named by the folder that `fit` wrote."""
    return path / MODEL_FILE if path.is_dir() else path


def plain(value: Any, non_finite: Callable[[float], Any] = lambda number: None) -> Any:
    """The value in types that JSON can hold. Arrays become lists, and other objects their repr."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(name): plain(item, non_finite) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, non_finite) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else non_finite(value)
    return value if isinstance(value, str | int | None) else repr(value)


def json_text(value: object) -> str:
    return json.dumps(value, indent=2, allow_nan=False)


def write_json(record: object, path: Path) -> None:
    """The same text that `--json` prints."""
    with replacing(path) as temporary:
        temporary.write_text(json_text(record) + "\n", encoding="utf-8")
