"""Saving and loading models, and the format that they share with checkpoints.

A file is a zip of ``manifest.json``, ``.npy`` arrays and a digest. A model is stored as its name
in the registry and its ``get_state()``, and is rebuilt by its class's ``from_state``.
"""

import hashlib
import json
import math
import os
import reprlib
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from swarmfit import __version__
from swarmfit.checks import whole
from swarmfit.errors import InputError, InputTypeError
from swarmfit.files import replacing
from swarmfit.registry import Kind, PluginError, registry

HEADER_READERS = {
    (1, 0): np.lib.format.read_array_header_1_0,
    (2, 0): np.lib.format.read_array_header_2_0,
}

FORMAT = 2
MANIFEST, DIGEST = "manifest.json", "sha256"
MOST_BYTES = 2**34
MOST_MANIFEST_BYTES = 2**27  # Once parsed, it can take twenty times as much memory.
CHUNK_BYTES = 2**20


def encode(value: Any, arrays: list[Any]) -> Any:
    """`value` as JSON. Each JSON object has one key, which names the type that it encodes."""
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
        raise InputTypeError(
            f"A {type(value).__name__} cannot be saved: {reprlib.repr(value)}. A file holds names "
            "and numbers only; an optimizer of your own gets a name from a plugin."
        )
    if value.dtype.hasobject:
        return {"objects": encode(value.tolist(), arrays)}
    arrays.append(value)
    return {"array": len(arrays) - 1}


def decode(value: Any, take_array: Callable[[int], NDArray[Any]]) -> Any:
    match value:
        case list():
            return [decode(item, take_array) for item in value]
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(decode(items, take_array))
        case {"dict": pairs}:
            return dict(decode(pairs, take_array))
        case {"objects": items}:
            return np.array(decode(items, take_array), dtype=object)
        case {"array": number}:
            return take_array(number)
        case dict():
            raise InputError(f"{reprlib.repr(value)} is not a valid encoded value")
    return value


def read_array(member: IO[bytes], size: int) -> NDArray[Any]:
    """Read the array in a zip member of `size` bytes.

    The shape in the ``.npy`` header is checked against `size` first, so that a damaged header
    cannot make NumPy allocate a huge array.
    """
    shape, _, dtype = HEADER_READERS[np.lib.format.read_magic(member)](member)
    if dtype.hasobject:
        raise InputError("it has an array of pickled objects")
    if not dtype.itemsize or math.prod(shape) * dtype.itemsize != size - member.tell():
        raise InputError(f"an array of shape {shape} cannot have a size of {size:,} bytes")
    member.seek(0)
    return np.lib.format.read_array(member, allow_pickle=False)


def digest_of(archive: zipfile.ZipFile) -> bytes:
    """The SHA-256 of the other members. Unlike a zip's CRCs, it shows an edit by a zip tool."""
    digest = hashlib.sha256()
    for info in archive.filelist:
        if info.filename != DIGEST:
            with archive.open(info) as member:
                while chunk := member.read(CHUNK_BYTES):
                    digest.update(chunk)
    return digest.hexdigest().encode()


def check_size(what: str, size: int, most: int) -> None:
    if size > most:
        raise InputError(f"{what} takes {size:,} bytes; the limit is {most:,}.")


def check_ordinary(path: str | os.PathLike[str]) -> None:
    """Reading a pipe or a device may never end, and writing would put a file in its place."""
    place = Path(path)
    if place.exists() and not (place.is_file() or place.is_dir()):
        raise InputError(f"{path} is not an ordinary file.")


def write(path: str | os.PathLike[str], kind: str, content: dict[str, Any]) -> None:
    arrays: list[Any] = []
    head = {"format": FORMAT, "swarmfit": __version__, "kind": kind}
    manifest = json.dumps(head | {"content": encode(content, arrays)})
    check_ordinary(path)
    check_size(f"The manifest of {path}", len(manifest), MOST_MANIFEST_BYTES)
    with replacing(path) as temporary, temporary.open("w+b") as file:
        with zipfile.ZipFile(file, "w") as archive:
            # A bare ZipInfo has no date, so the same content gives the same bytes.
            archive.writestr(zipfile.ZipInfo(MANIFEST), manifest)
            for number, array in enumerate(arrays):
                with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(DIGEST), digest_of(archive))
        check_size(str(path), file.tell(), MOST_BYTES)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def blaming_file(path: str | os.PathLike[str], kind: str) -> Iterator[None]:
    """Report any error from a damaged file as one `InputError` that names the file."""
    try:
        yield
    except PluginError as error:
        raise PluginError(f"{path} cannot be opened. {error}") from error
    except MemoryError:
        raise
    except Exception as error:
        raise InputError(
            f"{path} is not a swarmfit {kind}, or it is damaged ({type(error).__name__}: {error})."
        ) from error


def read_manifest(archive: zipfile.ZipFile, size: int) -> Any:
    """Read the manifest, after checking that the members unpack to at most the file's `size`."""
    if any(info.compress_type != zipfile.ZIP_STORED for info in archive.filelist):
        raise InputError("it has been compressed")
    if sum(max(info.file_size, info.compress_size) for info in archive.filelist) > size:
        raise InputError("its zip members claim more bytes than the whole file has")
    check_size("its manifest", archive.getinfo(MANIFEST).file_size, MOST_MANIFEST_BYTES)
    return json.loads(archive.read(MANIFEST))


def read_content(archive: zipfile.ZipFile, encoded: Any) -> dict[str, Any]:
    if archive.read(DIGEST) != digest_of(archive):
        raise InputError("it has been changed since it was written")
    # Each array may be used only once, or a short manifest could fill the memory with copies.
    unread = {info.filename: info for info in archive.filelist}

    def take_array(number: int) -> NDArray[Any]:
        info = unread.pop(f"{number}.npy")
        with archive.open(info) as member:
            return read_array(member, info.file_size)

    return dict(decode(encoded, take_array))


def read(path: str | os.PathLike[str], kind: str) -> dict[str, Any]:
    check_ordinary(path)
    with Path(path).open("rb") as file:
        check_size(str(path), size := os.fstat(file.fileno()).st_size, MOST_BYTES)
        with blaming_file(path, kind):
            manifest = read_manifest(archive := zipfile.ZipFile(file), size)
            is_newer, found = whole("format", manifest["format"]) > FORMAT, manifest["kind"]
        if is_newer:
            raise InputError(f"{path} was written by a newer swarmfit. Upgrade to open it.")
        if found != kind:
            raise InputError(f"{path} is a swarmfit {found}, not a {kind}.")
        with blaming_file(path, kind):
            return read_content(archive, manifest["content"])


def registered_name(model: object) -> str:
    kind = type(model)
    for name, entry in registry().entries["model"].items():
        if isinstance(entry.target, str):
            module, _, attribute = entry.target.partition(":")
            if attribute != kind.__name__ and module not in sys.modules:
                continue  # So that saving imports no other plugin.
        with suppress(PluginError):
            if entry.load() is kind:
                return name
    raise InputTypeError(
        f"{kind.__name__} is not one of swarmfit's registered models, so it cannot be saved "
        "without storing code. For other scikit-learn estimators, use skops."
    )


def to_record(model: Any) -> dict[str, Any]:
    """A model's state, with its registered name and its plugin's. States may be nested."""
    name = registered_name(model)
    provider = registry().entries["model"][name].provider
    return {"name": name, "plugin": provider, "state": model.get_state()}


def share_of_a_file(model: Any) -> float:
    """The size of the model's manifest, as a fraction of the largest that a file may hold."""
    return len(json.dumps(encode(to_record(model), []))) / MOST_MANIFEST_BYTES


def from_record(record: dict[str, Any]) -> Any:
    registry().require("model", record["name"], record["plugin"])
    return registry().load("model", record["name"]).from_state(record["state"])


def models_within(value: Any, seen: set[int]) -> Iterator[Any]:
    if id(value) in seen:
        return
    seen.add(id(value))
    if hasattr(type(value), "from_state"):
        yield value
        value = getattr(value, "__dict__", None)
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from models_within(item, seen)


def needs_of(model: Any) -> list[tuple[Kind, str, str]]:
    """The registered parts that predicting needs. Optimizers, trainers and back ends are not."""
    names: set[tuple[Kind, str]] = set()
    for part in models_within(model, set()):
        names.add(("network", str(getattr(part, "network", "")).lower()))
        used = getattr(part, "activations_", [getattr(part, "activation_", "")])
        names.update(("activation", name) for name in used)
        names.add(("gram_function", str(getattr(part, "kernel_", ""))))
        with suppress(TypeError):  # A model may contain a part that is not registered.
            names.add(("model", registered_name(part)))
    entries = registry().entries
    return sorted((kind, n, entries[kind][n].provider) for kind, n in names if n in entries[kind])


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to a file.

    The file holds only names and numbers, and no code. So a model that holds a function or another
    library's estimator cannot be saved, and raises `InputTypeError`.

    Parameters
    ----------
    model
        A fitted estimator or forecaster of swarmfit's, or one that a plugin registers.
    path
        The file to write, by convention ending in ``.swarmfit``. An existing file is replaced.

    Examples
    --------
    >>> model = sf.GreyForecaster().fit([2.874, 3.278, 3.337, 3.390, 3.679])
    >>> sf.save(model, "model.swarmfit")
    >>> sf.load("model.swarmfit").predict(1).round(2)
    array([3.75])
    """
    write(path, "model", to_record(model) | {"needs": needs_of(model)})


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` or a command wrote. No code from the file is run.

    Parameters
    ----------
    path
        The model's file.

    Returns
    -------
    object
        The fitted model.

    Raises
    ------
    InputError
        If the file is damaged, is not a model, or was written in a newer format.

    Examples
    --------
    >>> X = np.linspace(0, 1, 30).reshape(-1, 1)
    >>> model = sf.ELMRegressor(hidden=5, random_state=0).fit(X, X[:, 0] ** 2)
    >>> sf.save(model, "model.swarmfit")
    >>> np.allclose(sf.load("model.swarmfit").predict(X), model.predict(X))
    True
    """
    content = read(path, "model")
    with blaming_file(path, "model"):
        for need in content.get("needs", ()):
            registry().require(*need)
        return from_record(content)
