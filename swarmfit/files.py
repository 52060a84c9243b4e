"""Writing files so that a crash or a full disk leaves the old ones whole."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryFile

PROBE_BYTES = 4096

# What `together` holds back: for each path, the file to take its place, or None to remove it.
_pending: ContextVar[dict[Path, Path | None] | None] = ContextVar("pending", default=None)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if the block succeeds."""
    final, pending = Path(path).resolve(), _pending.get()
    temporary = _hidden_beside(final)
    try:
        with _naming(path, temporary):
            yield temporary
            if pending is None:
                temporary.replace(final)
                return
    except BaseException:
        _discard([temporary])
        raise
    _discard([pending.get(final)])
    pending[final] = temporary


def remove(paths: Iterable[Path]) -> None:
    """Remove those that exist; inside `together`, only once its block succeeds."""
    if (pending := _pending.get()) is None:
        _discard(paths)
    else:
        pending |= {path: None for path in paths if path not in pending}


@contextmanager
def together() -> Iterator[None]:
    """All that the block does by `replacing` and `remove` happens at its end, or none of it."""
    if _pending.get() is not None:
        yield
        return
    pending: dict[Path, Path | None] = {}
    token = _pending.set(pending)
    try:
        yield
        _swap_in(pending)
    finally:
        _pending.reset(token)
        _discard(pending.values())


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


def _swap_in(pending: dict[Path, Path | None]) -> None:
    """A rename can fail too, as when a spreadsheet holds the file open, so each can be undone."""
    old = {final: _hidden_beside(final) for final in pending if final.is_file()}
    with ExitStack() as undoing:
        for final, temporary in pending.items():
            if final in old:
                final.replace(old[final])
                undoing.callback(old[final].replace, final)
            if temporary is not None:
                with _naming(final, temporary):
                    temporary.replace(final)
                undoing.callback(final.unlink)
        undoing.pop_all()
    _discard(old.values())


def _hidden_beside(path: Path) -> Path:
    return path.with_name(f".{secrets.token_hex(6)}{path.suffix}")


def _discard(paths: Iterable[Path | None]) -> None:
    for path in paths:
        # On a read-only disk, even removing what is not there is an error.
        if path is not None and os.path.lexists(path):
            path.unlink(missing_ok=True)


@contextmanager
def _naming(path: str | os.PathLike[str], temporary: Path) -> Iterator[None]:
    """A failed write names no file, and the temporary's name would mean nothing to the user."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = os.fspath(path)
            del error.filename2
        raise
