"""Writing a file so that a crash leaves the old one whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if the block succeeds."""
    final = Path(path).resolve()
    temporary = final.with_name(f".{secrets.token_hex(6)}{final.suffix}")
    try:
        yield temporary
        temporary.replace(final)
    except OSError as error:
        if error.filename == str(temporary):
            error.filename = os.fspath(path)
            error.filename2 = None
        raise
    finally:
        temporary.unlink(missing_ok=True)
