"""The disk cache of compiled kernels.

Numba's own cache watches only a function's own file, so an edit to a callee leaves stale
code, and its shared index can pair a signature with another's code when processes race.
Here an entry is one file, named after everything that its code depends on.
"""

import dis
import hashlib
import os
import pickle
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum, EnumType
from functools import cache, lru_cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numba
import numpy as np
from numba.core import caching, config, serialize, types
from numba.extending import is_jitted
from platformdirs import user_cache_path

from swarmfit.compiled.arrays import VECTOR_BITS
from swarmfit.files import check_room, replacing

# These libraries' versions determine how their functions compile.
KNOWN_LIBRARIES = {"numba", "numpy", "random", "swarmfit"}
PLAIN = int, float, complex, str, bytes, range, slice, Enum, np.dtype, types.Type

PACKAGE = Path(__file__).absolute().parents[1]
IMPORT = re.compile(r"^from swarmfit\.(\w+(?:\.\w+)*) import (?:\(([^)]*)|(.*))", re.MULTILINE)
ENTRY_BYTES, MOST_BYTES = 2**20, 250_000_000
DIGEST = "[0-9a-f]" * 24

# What each function was compiled with. Its code keeps those values when the globals change.
compiled_with: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


class HiddenCode(Exception):
    """A callee, such as a jitclass or an overload, has dependencies that cannot be traced."""


def names_in(code: CodeType) -> tuple[list[str], list[str]]:
    """The globals and the attributes that `code` reads, in its inner functions too."""
    global_names, attributes = [], []
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            global_names.append(instruction.argval)
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            attributes.append(instruction.argval)
        elif isinstance(instruction.argval, CodeType):
            inner_globals, inner_attributes = names_in(instruction.argval)
            global_names += inner_globals
            attributes += inner_attributes
    return list(dict.fromkeys(global_names)), list(dict.fromkeys(attributes))


def constants_of(function: Any) -> Iterator[Any]:
    """Each value from outside that `function` reads. Modules and tuples are opened."""
    global_names, attributes = names_in(function.__code__)
    values = [function.__globals__.get(name) for name in global_names]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    values += [function.__defaults__, tuple((function.__kwdefaults__ or {}).values())]
    modules = set()
    for value in values:  # The list grows as modules and tuples are opened.
        yield value
        if isinstance(value, tuple):
            values += value
        elif isinstance(value, ModuleType) and value not in modules:
            modules.add(value)
            if value.__name__.startswith("swarmfit") or not _is_known(value.__name__):
                values += [getattr(value, name, None) for name in attributes]


def fingerprint(value: Any) -> object:
    """What tells one constant from another, in the same way in every process."""
    if isinstance(value, np.ndarray | np.generic):
        return repr(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, PLAIN):
        return repr(value)
    if isinstance(value, EnumType):
        return repr(value.__members__)
    if isinstance(value, tuple):
        return len(value), getattr(value, "_fields", None)
    if is_jitted(value):
        code = value.py_func.__code__
        return value.__module__, code.co_qualname, code.co_firstlineno
    module = str(getattr(value, "__module__", None))
    is_function = isinstance(value, FunctionType) or hasattr(value, "__wrapped__")
    if hasattr(value, "class_type") or (is_function and not _is_known(module)):
        raise HiddenCode
    return module, getattr(value, "__name__", type(value).__name__)


def _is_known(module: str) -> bool:
    return module.partition(".")[0] in KNOWN_LIBRARIES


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


@lru_cache(maxsize=4096)
def imports_of(path: Path, changed: int, size: int) -> set[Path]:
    """The modules of swarmfit's subpackages that it imports. Others hold no compiled code."""
    found = set()
    for module, *names in IMPORT.findall(path.read_text("utf-8")):
        base = PACKAGE.joinpath(*module.split("."))
        members = (base / f"{name}.py" for name in re.findall(r"\w+", "".join(names)))
        found |= {base.with_suffix(".py"), base / "__init__.py", *members}
    return {each for each in found if each.parent != PACKAGE and each.is_file()}


def module_digest(source: Path) -> str:
    """A hash of one of swarmfit's modules, and of all that it imports, directly or not."""
    reached = [source]
    for path in reached:  # It grows by the imports.
        stat = path.stat()
        reached += imports_of(path, stat.st_ctime_ns, stat.st_size).difference(reached)
    return sources_digest(reached)


def source_digest(source: Path) -> str:
    """For a plugin, it covers the outermost package around `source`, or the scripts beside it."""
    if source.is_relative_to(PACKAGE):
        return module_digest(source)
    packages = [folder for folder in source.parents if (folder / "__init__.py").exists()]
    around = packages[-1].rglob("*.py") if packages else source.parent.glob("*.py")
    return sources_digest({source, *around})  # A script's name need not end in .py.


def compiler_digest() -> str:
    """A hash of this package, whose states and intrinsics any kernel may use."""
    return sources_digest(PACKAGE.glob("compiled/*.py"))


# As the sources were when this process imported them.
loaded_compiler_digest, loaded_module_digest = cache(compiler_digest), cache(module_digest)


def reach_digests(kernel: Any) -> dict[Any, str]:
    """A hash for `kernel` and for each kernel that it calls.

    It covers the sources and, outside swarmfit, the constants. A constant may come from a data file
    or the command line, which no source file shows.
    """
    digests, kernels = {}, [kernel]
    for each in kernels:  # It grows by the callees.
        source = Path(each.py_func.__code__.co_filename).absolute()
        if source.is_relative_to(PACKAGE):
            digests[each] = loaded_module_digest(source)
        elif each not in digests:
            if not source.is_file():
                raise HiddenCode
            constants = list(constants_of(each.py_func))
            digests[each] = digest(source_digest(source), *map(fingerprint, constants))
            kernels += filter(is_jitted, constants)
    return digests


def can_keep() -> bool:
    """Whether compiled code can be written to the cache."""
    try:
        check_room(cache_root(), ENTRY_BYTES)
    except OSError:
        return False
    return True


def entries(root: Path) -> dict[Path, os.stat_result]:
    """Only what swarmfit has written, as the folder may hold a user's files too."""
    found = {}
    for entry in root.glob(f"{DIGEST}/*.*-{DIGEST}"):
        with suppress(OSError):  # Another process may have removed it.
            found[entry] = entry.stat()
    return found


def trim(root: Path, most_bytes: int) -> None:
    kept = 0
    for entry, stat in sorted(entries(root).items(), key=lambda item: -item[1].st_mtime):
        if (kept := kept + stat.st_size) > most_bytes:
            with suppress(OSError):
                entry.unlink()
                entry.parent.rmdir()  # Succeeds only if the folder is now empty.


trim_once = cache(partial(trim, most_bytes=MOST_BYTES))


def cache_for(kernel: Any) -> caching.NullCache:
    """A disk cache, unless the function's meaning cannot be told from source files."""
    source = Path(kernel.py_func.__code__.co_filename)
    if "<locals>" in kernel.__qualname__ or not source.is_file():
        return caching.NullCache()
    return KernelCache(kernel, source.absolute())


class KernelCache(caching.NullCache):
    """Keeps one function's compiled forms. If the disk refuses, they are compiled again."""

    def __init__(self, kernel: Any, source: Path) -> None:
        self.name = f"{kernel.__module__}.{kernel.__name__}"
        self.place = source.name, kernel.py_func.__code__.co_firstlineno
        self.kernel, self.source = kernel, source
        loaded = loaded_module_digest if source.is_relative_to(PACKAGE) else source_digest
        self.digests = loaded_compiler_digest(), loaded(source)

    def entry(self, signature: Any, codegen: Any, reach: dict[Any, str]) -> Path:
        toolchain = sys.version, numba.__version__, np.__version__, codegen.magic_tuple()
        settings = VECTOR_BITS, config.BOUNDSCHECK, config.OPT  # type: ignore[attr-defined]
        folder = cache_root() / digest(self.digests[0], toolchain, settings)
        form = str(signature), self.kernel.targetoptions.get("boundscheck"), self.kernel.pipeline
        key = digest(self.digests[1], list(reach.values()), self.place, form)
        return folder / f"{self.name}-{key}"

    def holds(self, signature: Any) -> bool:
        codegen = self.kernel.targetctx.codegen()
        return self.entry(signature, codegen, reach_digests(self.kernel)).exists()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        try:
            reach = reach_digests(self.kernel)
            compiled_with.update({each: reach[each] for each in reach if not each.overloads})
            entry = self.entry(sig, target_context.codegen(), reach)
            payload = pickle.loads(entry.read_bytes())
        except (HiddenCode, OSError, EOFError, pickle.UnpicklingError):
            return None
        with suppress(OSError):
            os.utime(entry)  # The least recently used entries are removed first.
        return self.kernel.pipeline.restored(target_context, *payload)

    def save_overload(self, sig: Any, cres: Any) -> None:
        # Addresses, and functions passed as arguments, mean nothing to another process.
        takes_function = any(isinstance(arg, types.Callable) for arg in cres.signature.args)
        if cres.library.has_dynamic_globals or takes_function:
            return
        # After an edit to the sources, this code may match neither the old name nor the new.
        if self.digests != (compiler_digest(), source_digest(self.source)):
            return
        with suppress(HiddenCode, OSError):
            reach = reach_digests(self.kernel)
            if any(compiled_with.get(each) != reach[each] for each in reach):
                return
            entry = self.entry(sig, cres.codegen, reach)
            trim_once(cache_root())
            entry.parent.mkdir(parents=True, exist_ok=True)
            with replacing(entry) as temporary:
                temporary.write_bytes(serialize.dumps(self.kernel.pipeline.stored(cres)))
