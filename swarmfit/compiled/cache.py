"""The disk cache of compiled kernels.

Numba's own cache watches only a function's own file, so an edit to a callee leaves stale
code, and its shared index can pair a signature with another's code when processes race.
Here an entry is one file, named after everything that its code depends on.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, config, serialize, types
from numba.extending import is_jitted
from platformdirs import user_cache_path

from swarmfit.compiled.cpu import VECTOR_BITS
from swarmfit.files import replacing

# The packages that hold swarmfit's kernels and all that they use. A kernel in any other
# package of swarmfit is keyed as a plugin's is.
CORE = [
    Path(__file__).parents[1] / name
    for name in ("compiled", "kernels", "engine", "optimizers", "problems")
]


def cache_root() -> Path:
    if chosen := os.environ.get("SWARMFIT_CACHE_DIR"):
        return Path(chosen)
    if config.CACHE_DIR:  # type: ignore[attr-defined]
        return Path(config.CACHE_DIR, "swarmfit")  # type: ignore[attr-defined]
    return user_cache_path("swarmfit", appauthor=False)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@lru_cache(maxsize=4096)
def file_digest(path: Path, changed: int, size: int) -> bytes:
    """`changed` and `size` are there to make the memo miss after an edit."""
    return hashlib.sha256(path.read_bytes()).digest()


def sources_digest(paths: Iterable[Path]) -> str:
    stats = [(path, path.stat()) for path in sorted(paths) if path.is_file()]
    return digest([file_digest(path, stat.st_ctime_ns, stat.st_size) for path, stat in stats])


def core_digest() -> str:
    return sources_digest(path for package in CORE for path in package.rglob("*.py"))


loaded_core_digest = cache(core_digest)


def plugin_digest(source: Path) -> str:
    """Covers the outermost package around `source`, or the scripts beside it."""
    if any(source.is_relative_to(package) for package in CORE):
        return ""
    packages = [folder for folder in source.parents if (folder / "__init__.py").exists()]
    around = packages[-1].rglob("*.py") if packages else source.parent.glob("*.py")
    return sources_digest({source, *around})  # A script's name need not end in .py.


def callee_digests(function: Callable[..., Any], seen: set[Any]) -> Iterator[str]:
    """One for the package of each compiled function that `function` reaches, by any path."""
    names, modules = function.__code__.co_names, set()
    values = [function.__globals__.get(name) for name in names]
    value: Any
    for value in values:  # It grows by what the same names mean in each module.
        if isinstance(value, ModuleType) and value not in modules:
            modules.add(value)
            values += [vars(value).get(name) for name in names]
        elif is_jitted(value) and value not in seen:
            seen.add(value)
            source = Path(value.py_func.__code__.co_filename).absolute()
            if covered := plugin_digest(source):
                yield covered
                yield from callee_digests(value.py_func, seen)


def cache_for(function: Callable[..., Any]) -> caching.NullCache:
    """A disk cache, unless the function's meaning cannot be told from source files."""
    source = Path(function.__code__.co_filename)
    if "<locals>" in function.__qualname__ or not source.is_file():
        return caching.NullCache()
    return KernelCache(function, source.absolute())


class KernelCache(caching.NullCache):
    """Keeps one function's compiled forms. If the disk refuses, they are compiled again."""

    def __init__(self, function: Callable[..., Any], source: Path) -> None:
        self.name = f"{function.__module__}.{function.__name__}"
        self.place = source.name, function.__code__.co_firstlineno
        self.function, self.source = function, source
        self.digests = loaded_core_digest(), plugin_digest(source)

    def entry(self, signature: Any, codegen: Any) -> Path:
        toolchain = sys.version, numba.__version__, np.__version__, codegen.magic_tuple()
        settings = VECTOR_BITS, config.BOUNDSCHECK, config.OPT  # type: ignore[attr-defined]
        folder = cache_root() / digest(self.digests[0], toolchain, settings)
        # The core calls nothing outside itself, and its own digest covers it.
        callees = set(callee_digests(self.function, set())) if self.digests[1] else ()
        key = digest(self.digests[1], sorted(callees), self.place, str(signature))
        return folder / f"{self.name}-{key}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        try:
            payload = pickle.loads(self.entry(sig, target_context.codegen()).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return compiler.CompileResult._rebuild(target_context, *payload)

    def save_overload(self, sig: Any, cres: Any) -> None:
        # Addresses, and functions passed as arguments, mean nothing to another process.
        takes_function = any(isinstance(arg, types.Callable) for arg in cres.signature.args)
        if cres.library.has_dynamic_globals or takes_function:
            return
        # After an edit to the sources, this code may match neither the old name nor the new.
        if self.digests != (core_digest(), plugin_digest(self.source)):
            return
        entry = self.entry(sig, cres.codegen)
        with suppress(OSError):
            entry.parent.mkdir(parents=True, exist_ok=True)
            with replacing(entry) as temporary:
                temporary.write_bytes(serialize.dumps(cres._reduce()))
