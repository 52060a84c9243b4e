"""The one compile decorator, for swarmfit and for its plugins."""

import gc
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache, partial
from types import CellType, FunctionType, ModuleType
from typing import Any, TypeVar, overload

import numba
from numba import extending
from numba.core import config, event, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError
from numba.core.registry import CPUDispatcher
from numba.extending import is_jitted

from swarmfit.compiled.cache import KernelCache, cache_for, names_in
from swarmfit.compiled.diagnosis import diagnosed
from swarmfit.compiled.linking import CalleeCompiler, KernelCompiler
from swarmfit.errors import InputError

if config.DISABLE_JIT:  # type: ignore[attr-defined]
    raise InputError(
        "swarmfit cannot run with NUMBA_DISABLE_JIT set, as its kernels have no Python form. "
        "Unset it. To debug a kernel of your own, take its decorator away."
    )

NUMBA_VERSION = numba.__version__
OBJECTS_BETWEEN_COLLECTIONS = 200_000
Function = TypeVar("Function", bound=Callable[..., Any])

# Kept, so that the kernels which optimizers share are compiled once.
_copies: dict[Any, Any] = {}


class CachedDispatcher(CPUDispatcher):
    pipeline: Any = KernelCompiler

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        keywords["pipeline_class"] = self.pipeline
        super().__init__(*arguments, **keywords)

    def enable_caching(self) -> None:
        self._cache = cache_for(self)

    @property
    def is_ours(self) -> bool:
        return self.py_func.__module__.startswith("swarmfit.")

    @cached_property
    def _numba_type_(self) -> types.Dispatcher:
        """The type through which other kernels call this one.

        A plugin's kernel may print, so it needs machine code of its own.
        """
        if not self.is_ours:
            return types.Dispatcher(self)
        self.callee = Callee(self.py_func, targetoptions=self.targetoptions)
        if isinstance(self._cache, KernelCache):
            self.callee.enable_caching()
        return types.Dispatcher(self.callee)

    def compile(self, sig: Any) -> Any:
        # Within another compilation, Numba may still try other types, and needs its own exceptions.
        if global_compiler_lock.is_locked():
            return super().compile(sig)
        try:
            with global_compiler_lock, collecting_seldom():
                return super().compile(sig)
        except NumbaError as error:
            raise diagnosed(error, dict(fields_within(sig))) from None

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Numba would compile the function again for each constant that a kernel passes to it.
        keywords = {name: types.unliteral(kind) for name, kind in kws.items()}
        return super().get_call_template(tuple(map(types.unliteral, args)), keywords)

    def __reduce__(self) -> Any:
        # Pickled by name, a kernel can use the disk cache in the process that receives it.
        if self.__module__ != "__main__" and "<" not in self.py_func.__qualname__:
            return self.py_func.__qualname__
        return super().__reduce__()


class Callee(CachedDispatcher):
    """A kernel as a part of others. Python cannot enter it."""

    pipeline = CalleeCompiler

    def add_overload(self, cres: Any) -> None:
        self.overloads[tuple(cres.signature.args)] = cres


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Collect garbage less often. It would otherwise take a tenth of the compile time."""
    usual = gc.get_threshold()
    gc.set_threshold(usual[0] and max(usual[0], OBJECTS_BETWEEN_COLLECTIONS))
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def fields_within(kinds: Any) -> Iterator[tuple[str, list[str]]]:
    """The name of each type of state among these, nested ones too, with its fields."""
    for kind in kinds if isinstance(kinds, tuple) else ():
        if isinstance(fields := getattr(kind, "fields", None), dict):
            yield str(kind), list(fields)
            yield from fields_within(tuple(fields.values()))


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(
    *, inline: bool = ..., reorder: bool = ..., allocates: bool = ...
) -> Callable[[Function], Function]: ...
def kernel(
    function: Any = None, /, *, inline: bool = False, reorder: bool = False, allocates: bool = True
) -> Any:
    """Compile a function with Numba on first use, and cache the machine code on disk.

    The cache is renewed when a module that the function depends on changes, or a global that it
    reads. A function in a notebook, or inside another function, is not cached. Kernels release the
    GIL, divide by zero as NumPy does, and keep NaN and infinity.

    Parameters
    ----------
    function
        The function to compile. Leave it out to give options, as in ``@kernel(inline=True)``.
    inline
        Always merge the function into its callers, so that their loops can be vectorised.
    reorder
        Let the compiler regroup sums and products, which it must do to vectorise a reduction.
    allocates
        If false, the function may neither create nor return an array. Reference counting is then
        turned off, which saves an atomic operation for each view of an array.

    Returns
    -------
    callable
        The compiled function, which Python and other kernels can call. Without `function`, a
        decorator.

    Examples
    --------
    >>> @sf.kernel(reorder=True)
    ... def total(x):
    ...     result = 0.0
    ...     for value in x:
    ...         result += value
    ...     return result
    >>> total(np.arange(5.0))
    10.0
    """
    if function is None:
        return partial(kernel, inline=inline, reorder=reorder, allocates=allocates)
    # A callee inherits any option that it leaves unset from its first caller.
    options = {
        "nopython": True,
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"contract", "reassoc", "nsz"} if reorder else {"contract"},
        "forceinline": inline,
        "no_cfunc_wrapper": True,
        "boundscheck": None,
        "_nrt": allocates,
    }
    dispatcher = CachedDispatcher(function, targetoptions=options)
    dispatcher.enable_caching()
    return dispatcher


def is_compiled(function: Any) -> bool:
    """Whether it is a kernel, or a function under Numba's own decorator."""
    return bool(is_jitted(function))


def is_nopython(function: Any) -> bool:
    return is_compiled(function) and bool(function.targetoptions.get("nopython"))


@contextmanager
def on_first_compilation(announce: Callable[[], object]) -> Iterator[None]:
    """Call `announce` when a kernel is first missed in the cache."""

    class Announcer(event.Listener):
        has_spoken = False

        def on_start(self, compilation: event.Event) -> None:
            # Other functions, such as a user's own, are compiled in every run.
            if isinstance(compilation.data["dispatcher"], CachedDispatcher) and not self.has_spoken:
                self.has_spoken = True
                announce()

        def on_end(self, compilation: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's decorator, typed as kernels call the result: without the typing context."""
    result: Any = extending.intrinsic(definition)
    whole = inspect.signature(definition)
    result.__signature__ = whole.replace(parameters=list(whole.parameters.values())[1:])
    return result


@lru_cache(maxsize=256)
def guarded(function: Any) -> Any:
    """A kernel whose own indices are checked. Unlike `with_bounds_checks`, it is kept on disk."""
    if function.targetoptions.get("boundscheck"):
        return function
    options = function.targetoptions | {"boundscheck": True}
    dispatcher = CachedDispatcher(function.py_func, targetoptions=options)
    dispatcher.enable_caching()
    return dispatcher


def draws_unseeded(function: Any) -> bool:
    """Whether a kernel names NumPy's or Python's module `random`, which no seed of ours reaches."""
    global_names, attributes = names_in(function.py_func.__code__)
    used = [function.py_func.__globals__.get(name) for name in global_names]
    modules = {each.__name__ for each in used if isinstance(each, ModuleType)}
    return bool({"random", "numpy.random"} & modules) or (
        "numpy" in modules and "random" in attributes
    )


def with_bounds_checks(function: Any) -> Any:
    """`function`, with every kernel that it reaches compiled again to raise `IndexError`."""
    if config.BOUNDSCHECK:  # type: ignore[attr-defined]
        return function
    if is_jitted(function):
        return _checked(function, [])
    if not isinstance(function, FunctionType):
        return function
    _redirect(copy := _copy_of(function))
    return copy


def _checked(value: Any, attributes: list[str]) -> Any:
    """A kernel's copy, or a module whose `attributes` lead to copies."""
    if isinstance(value, ModuleType) and not value.__name__.startswith(("numpy", "numba")):
        members = {
            name: _checked(member, [other for other in attributes if other != name])
            for name in attributes
            if (member := getattr(value, name, None)) is not None
        }
        if all(member is getattr(value, name) for name, member in members.items()):
            return value
        vars(module := ModuleType(value.__name__)).update(vars(value) | members)
        return module
    if not is_jitted(value):
        return value
    if value not in _copies:
        options = value.targetoptions | {"boundscheck": True}
        _copies[value] = CachedDispatcher(_copy_of(value.py_func), targetoptions=options)
        _redirect(_copies[value].py_func)  # Only now, as it may call itself.
    return _copies[value]


def _copy_of(function: Any) -> FunctionType:
    cells = tuple(CellType(cell.cell_contents) for cell in function.__closure__ or ())
    names = dict(function.__globals__)
    copy = FunctionType(function.__code__, names, None, function.__defaults__, cells)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _redirect(function: FunctionType) -> None:
    """Make `function` call the checked copies of its kernels."""
    global_names, attributes = names_in(function.__code__)
    for name in function.__globals__.keys() & global_names:
        function.__globals__[name] = _checked(function.__globals__[name], attributes)
    for cell in function.__closure__ or ():
        cell.cell_contents = _checked(cell.cell_contents, attributes)
