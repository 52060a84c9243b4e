"""Ways to damage a stored file, as a disk, an editor or another program might."""

import copy
import hashlib
import io
import json
import zipfile
from contextlib import contextmanager

import numpy as np
import pytest

MANIFEST, DIGEST = "manifest.json", "sha256"
VALUES = [
    *(None, True, 0, -1, 1, 2, 7, 10**6, 10**12, -(10**12), 2**62, 10**30, 0.5, 1e300),
    *("", "predict", "__class__", [], [0], [[1, 2], [3]], {"tuple": []}, {"dict": []}),
    *({"float": "nan"}, {"float": "inf"}, {"array": 0}, {"objects": [None]}, {"other": 1}),
]
ARRAY_CHANGES = [
    lambda array: array[:0],
    lambda array: array[:1],
    lambda array: array[..., :-1],
    lambda array: array.T,
    lambda array: array[np.newaxis],
    lambda array: array[..., np.newaxis],
    lambda array: np.concatenate([array] * 40),
    lambda array: np.array(1.0),
    lambda array: np.full(array.shape, np.nan),
    lambda array: np.full(array.shape, 10**9).astype(array.dtype),
    lambda array: np.full(array.shape, -(10**9)).astype(array.dtype),
    lambda array: np.ones(array.shape, "U3"),
    lambda array: np.ones(array.shape, complex),
    lambda array: np.ones(array.shape, np.int8),
    lambda array: array.astype(array.dtype.newbyteorder()),
    lambda array: array.astype(object),
]


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(path, members, *, sealed, compression=zipfile.ZIP_STORED):
    """With `sealed` the digest is made to match, so that the checks behind it are reached."""
    if sealed:
        parts = [content for name, content in members.items() if name != DIGEST]
        members = members | {DIGEST: hashlib.sha256(b"".join(parts)).hexdigest()}
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def places(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


def with_field(members, name, value):
    """The members with another value, or array, for the first field called `name`."""
    manifest = json.loads(members[MANIFEST])
    pair = next(parent for parent, key in places(manifest) if key == 0 and parent[0] == name)
    if isinstance(value, np.ndarray):
        return members | {f"{pair[1]['array']}.npy": npy(value)}
    pair[1] = value
    return members | {MANIFEST: json.dumps(manifest).encode()}


def with_random_change(members, random):
    """The members with one value of the manifest, or one array, changed."""
    if random.random() < 0.35:
        name = random.choice([name for name in members if name.endswith(".npy")])
        changed = random.choice(ARRAY_CHANGES)(np.load(io.BytesIO(members[name])))
        return members | {name: npy(changed)}
    manifest = json.loads(members[MANIFEST])
    found = list(places(manifest["content"]))
    if random.random() < 0.5:
        found = [(parent, key) for parent, key in found if isinstance(parent[key], int | float)]
    parent, key = random.choice(found)
    if random.random() < 0.1:
        del parent[key]
    else:
        parent[key] = copy.deepcopy(random.choice(VALUES))
    return members | {MANIFEST: json.dumps(manifest).encode()}


def with_random_bytes(whole, random):
    """The bytes cut short, or with a few of them overwritten or left out."""
    place, count = random.randrange(len(whole)), random.choice([1, 1, 4, 64])
    middle = random.choice([random.randbytes(count), b"\xff" * count, b""])
    return whole[:place] + (middle + whole[place + count :]) * (random.random() < 0.85)


@contextmanager
def files_limited_to(size):
    """As on a full disk, a write fails part-way."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
