"""Whole columns of text in Arrow, which spares a Python object for each cell."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
_TRIAL_CELLS = 16

Item = TypeVar("Item")
Result = TypeVar("Result")


def as_arrow(cells: pd.Series | Iterable[str]) -> pa.ChunkedArray:
    """Cells that are all text or missing."""
    texts = pa.array(cells, pa.large_string(), from_pandas=True)
    return texts if isinstance(texts, pa.ChunkedArray) else pa.chunked_array([texts])


def as_series(texts: pa.ChunkedArray, index: pd.Index, name: object = None) -> pd.Series:
    return pd.Series(TEXT.__from_arrow__(texts), index, name=name, copy=False)


def scalar(text: str | None) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def joined_bytes(texts: pa.Array) -> bytes:
    """The cells, one after another, for one search of them all."""
    _, offsets, content = texts.buffers()
    start, end = np.frombuffer(offsets, np.int64)[[texts.offset, texts.offset + len(texts)]]
    return content[start:end].to_pybytes() if end > start else b""


def emptied(texts: pa.ChunkedArray, gaps: Iterable[str]) -> pa.ChunkedArray:
    """The column, with the cells that are among `gaps` missing."""
    is_gap = pc.is_in(texts, pa.array(gaps, pa.large_string()))
    return pc.if_else(is_gap, scalar(None), texts) if pc.any(is_gap).as_py() else texts


def respelled(texts: pa.ChunkedArray, pattern: str, spell: Callable[[str], str]) -> pa.ChunkedArray:
    """The column, with `spell` applied to each cell in which the RE2 pattern is found."""
    is_found = pc.match_substring_regex(texts, pattern)
    changes = {old: spell(old) for old in pc.unique(texts.filter(is_found)).to_pylist()}
    if not (changes := {old: new for old, new in changes.items() if new != old}):
        return texts
    places = pc.index_in(texts, as_arrow(list(changes)))
    return pc.coalesce(as_arrow(list(changes.values())).take(places), texts)


def plain_numbers(texts: pa.ChunkedArray) -> np.ndarray | None:
    """The floats, if each cell is missing or a `PLAIN_NUMBER`."""
    try:
        # Arrow goes on after a word, and words are slow.
        texts[:_TRIAL_CELLS].cast(pa.float64())
        numbers = texts.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    return numbers if np.count_nonzero(np.isnan(numbers)) == texts.null_count else None


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on all cores, for work that Arrow does. Few results wait at a time."""
    rest: Iterator[Any] = iter(items)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        begun = [pool.submit(work, item) for item in islice(rest, pa.cpu_count() + 1)]
        while begun:
            result = begun.pop(0).result()
            begun += [pool.submit(work, item) for item in islice(rest, 1)]
            yield result
