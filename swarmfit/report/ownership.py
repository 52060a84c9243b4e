"""Telling the files that a report wrote from the user's own, by a list of their digests.

A file that the user has edited counts as the user's, and is never removed.
"""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from swarmfit.files import pending_file, text_of

PAGE = "report.html"
# As sha256sum writes it. No path in it can leave the folder.
LINE = re.compile(r"^([0-9a-f]{64})  ((?:\w+/)?\w[\w.-]*)$", re.MULTILINE)


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def listing(folder: Path, paths: Iterable[Path]) -> str:
    """Of files that have been written, or that `together` is about to put in place."""
    return "".join(
        f"{digest(pending_file(path))}  {path.relative_to(folder).as_posix()}\n"
        for path in sorted(paths)
        if pending_file(path).is_file()
    )


def unchanged_files(folder: Path, listed: str) -> set[Path]:
    files = {folder / name: then for then, name in LINE.findall(listed)}
    return {path for path, then in files.items() if path.is_file() and digest(path) == then}


def files_of_page(folder: Path) -> set[Path]:
    """The figures that the page in `folder` was written with."""
    page, _, listed = text_of(folder / PAGE).rpartition("</html>")
    if listed.strip() or "<p>Written by swarmfit 0.1.0." not in page:
        return unchanged_files(folder, listed)
    # That release listed no digests, but its page links to its figures.
    return {folder / link for link in re.findall(r'<a href="(figures/\w[\w.-]*)">', page)}
