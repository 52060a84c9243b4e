"""The variables in a MATLAB file of any version. This runs in a child process."""

import io
import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from swarmfit.errors import InputError
from swarmfit.tables.limits import check_cells, refusing_damage

KIND = "a MATLAB file"
_HDF5_START = 512


def load_variables(content: bytes, copy: Path) -> dict[str, Any]:
    """What a DataFrame can be made of, or else None, by name. A struct's are called name.field."""
    with refusing_damage(KIND):
        variables = _variables(content, copy)
        found = dict(pair for item in variables.items() for pair in _unpacked(*item))
    check_cells(sum(math.prod(getattr(value, "shape", ())) for value in found.values()))
    with refusing_damage(KIND):
        return {name: _cells(value) for name, value in found.items()}


def _variables(content: bytes, copy: Path) -> dict[str, Any]:
    # Early releases call version 7.3 "7.0", so the mark that follows the header decides.
    if content.startswith(b"\x89HDF", _HDF5_START):
        _refuse_other_files(content)
        content = content[:124] + b"\0\2IM" + content[128:]
    # The header points to the objects, if there are any. Only SciPy reads the text that it wrote.
    elif not (content.startswith(b"MATLAB") and content[116:124].strip(b"\0 ")):
        from scipy.io import loadmat

        return loadmat(io.BytesIO(content))
    from matio import load_from_mat, whosmat

    copy.write_bytes(content)
    with suppress(ValueError):
        return load_from_mat(copy, spmatrix=False)
    # An object that cannot be read need not cost the rest, but with numbers it means damage.
    variables: dict[str, Any] = {}
    for name, (_, kind) in whosmat(copy).items():
        variables[name] = None
        with suppress(*(() if kind in ("double", "single") else (ValueError,))):
            variables |= load_from_mat(copy, variable_names=[name], spmatrix=False)
    return variables


def _refuse_other_files(content: bytes) -> None:
    import h5py

    def is_foreign(name: str, link: object) -> bool | None:
        if not isinstance(link, h5py.HardLink):
            return True
        item = file[name]
        return (isinstance(item, h5py.Dataset) and bool(item.external or item.is_virtual)) or None

    with h5py.File(io.BytesIO(content)) as file:
        if file.visititems_links(is_foreign):
            raise InputError("it draws values from other files")


def _unpacked(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A variable or a struct's fields, less the lone numbers and words, which are settings."""
    if type(value) is np.ndarray and value.dtype.names:
        for field in value.dtype.names:
            part = value[field]
            yield from _unpacked(f"{name}.{field}", part.item() if part.size == 1 else part)
    elif isinstance(word := _content(value), str) and 0 < 2 * len(set(word)) <= min(len(word), 10):
        yield name, np.array(list(word))  # Labels of one letter each, as in 'MFFM'.
    elif math.prod(getattr(value, "shape", (2,))) > 1 and not name.startswith("__"):
        yield name, value


def _cells(value: Any) -> Any:
    if hasattr(value, "columns"):
        # A timetable's times are data, and so are the names of a table's rows.
        table = value.reset_index(drop=value.index.dtype.kind == "i", allow_duplicates=True)
        return table.apply(lambda cells: cells.map(_content) if cells.dtype == object else cells)
    if hasattr(value, "categories") and value.size == max(value.shape):
        return {0: value.reshape(-1)}
    if hasattr(value, "toarray"):
        if value.format == "csc":
            # Densifying would write to wherever these indices point.
            value.check_format(full_check=True)
        value = value.toarray()
    kind = value.dtype.kind if type(value) is np.ndarray and value.ndim <= 2 else "?"
    if kind not in "biufmMOUT":
        return None
    if kind == "O":
        is_flat = all(type(cell) is np.ndarray and cell.size <= 1 for cell in value.flat)
        return np.frompyfunc(_content, 1, 1)(value) if is_flat else None
    return value if kind in "mM" else value.astype(object if kind in "UT" else float)


def _content(cell: Any) -> object:
    """What a cell of a cell array holds, if that is one number or one word."""
    is_one = type(cell) is np.ndarray and cell.size == 1 and cell.dtype.kind in "biufUT"
    return cell.item() if is_one else cell if isinstance(cell, str) else None
