"""The stored format: a zip archive of ``manifest.json`` and ``.npy`` arrays. It holds no code."""

import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from swarmfit import __version__
from swarmfit.files import replacing
from swarmfit.registry import PluginError

FORMAT = 1
MANIFEST = "manifest.json"


def encode(value: Any, arrays: list[Any]) -> Any:
    """`value` as JSON. Every object in the result has one key, which says what it stands for."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        return value if np.isfinite(value) else {"float": str(value)}
    if isinstance(value, list):
        return [encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value), arrays)}
    if isinstance(value, dict):
        return {"dict": [encode(list(pair), arrays) for pair in value.items()]}
    if not isinstance(value, np.ndarray):
        raise TypeError(f"A {type(value).__name__} cannot be saved: {value!r}.")
    if value.dtype.hasobject:
        return {"objects": encode(value.tolist(), arrays)}
    arrays.append(value)
    return {"array": len(arrays) - 1}


def decode(value: Any, archive: zipfile.ZipFile) -> Any:
    match value:
        case list():
            return [decode(item, archive) for item in value]
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(decode(items, archive))
        case {"dict": pairs}:
            return dict(decode(pairs, archive))
        case {"objects": items}:
            return np.array(decode(items, archive), dtype=object)
        case {"array": number}:
            with archive.open(f"{number}.npy") as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
                member.read()  # The checksum is tested at the end of the member.
            return array
    return value


def write(path: str | os.PathLike[str], kind: str, content: dict[str, Any]) -> None:
    arrays: list[Any] = []
    manifest = {
        "format": FORMAT,
        "swarmfit": __version__,
        "kind": kind,
        "content": encode(content, arrays),
    }
    with replacing(path) as temporary, temporary.open("wb") as file:
        with zipfile.ZipFile(file, "w") as archive:
            # A bare ZipInfo has no date, so the same content gives the same bytes.
            archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest))
            for number, array in enumerate(arrays):
                with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def blaming_file(path: str | os.PathLike[str], kind: str) -> Iterator[None]:
    """A damaged file can fail in any way; the user needs to hear one thing."""
    try:
        yield
    except PluginError as error:
        raise PluginError(f"{path} cannot be opened. {error}") from error
    except Exception as error:
        raise ValueError(
            f"{path} is not a swarmfit {kind}, or it is damaged ({type(error).__name__}: {error})."
        ) from error


def read(path: str | os.PathLike[str], kind: str) -> dict[str, Any]:
    with Path(path).open("rb") as file:
        with blaming_file(path, kind):
            archive = zipfile.ZipFile(file)
            # Members are never compressed, so a file cannot unpack to more than its own size.
            if (
                sum(member.file_size for member in archive.filelist)
                > os.fstat(file.fileno()).st_size
            ):
                raise ValueError("it has been compressed")
            manifest = json.loads(archive.read(MANIFEST))
            is_newer, found = manifest["format"] > FORMAT, manifest["kind"]
        if is_newer:
            raise ValueError(f"{path} was written by a newer swarmfit. Upgrade to open it.")
        if found != kind:
            raise ValueError(f"{path} is a swarmfit {found}, not a {kind}.")
        with blaming_file(path, kind):
            return dict(decode(manifest["content"], archive))
