"""Named numbers and arrays in one block of memory, shared by Python and compiled code."""

import inspect
from functools import cache
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
from numba import from_dtype
from numba.core import types
from numpy.typing import NDArray

from swarmfit.compiled.arrays import CACHE_LINE, aligned_zeros
from swarmfit.compiled.layout import StateType, state_type
from swarmfit.compiled.routine import Routine, RoutineType

# For each annotation of a number: Numba's type, and the format of a `memoryview` of it.
NUMBERS = {int: (types.int64, "q"), float: (types.float64, "d"), bool: (types.boolean, "q")}


@cache
def array_type(dtype: np.dtype[Any], ndim: int) -> types.Array:
    return types.Array(from_dtype(dtype), ndim, "C")


def type_of(name: str, value: object) -> types.Type:
    if isinstance(value, np.ndarray) and value.ndim and not value.dtype.hasobject:
        return array_type(value.dtype, value.ndim)
    if isinstance(value, State):
        return value._numba_type_
    if isinstance(value, Routine):
        return RoutineType(value.signature)
    raise TypeError(
        f"The field {name!r} must be a numeric array, a State, or annotated as int, float "
        f"or bool; it is {value!r}."
    )


def whole_lines(size: int) -> int:
    return -(-size // CACHE_LINE) * CACHE_LINE


class Number:
    """A field that is annotated as int, float or bool, and so lives in the header."""

    def __init__(self, name: str, kind: type) -> None:
        self.name, self.kind = name, kind
        self.numba_type, self.format = NUMBERS[kind]

    def __get__(self, state: "State", owner: type) -> Any:
        return self.kind(state._header[self.format][state._numba_type_.slots[self.name]])

    def __set__(self, state: "State", value: Any) -> None:
        state._header[self.format][state._numba_type_.slots[self.name]] = self.kind(value)


class Block:
    """What a state is made of. It stands apart so that these are not taken for fields."""

    _memory: NDArray[np.uint8]
    _address: int
    _header: dict[str, Any]
    _numba_type_: StateType


@dataclass_transform(kw_only_default=True)
class State(Block):
    """Base of the records that kernels work on. Fields are declared as in a dataclass.

    >>> class Walk(State):
    ...     position: Vector
    ...     steps: int = 0
    >>> walk = Walk(position=np.zeros(3))

    A field is an int, a float, a bool, an array or another state. Arrays and nested states
    are copied in, and keep their shape from then on. Kernels and Python read and write the
    same memory. A kernel must not return a field's array, which does not own its data.
    """

    _fields: ClassVar[dict[str, Number | None]] = {}
    _defaults: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        cls._fields, cls._defaults = dict(cls._fields), dict(cls._defaults)
        for name, kind in inspect.get_annotations(cls, eval_str=True).items():
            if name in vars(cls):
                cls._defaults[name] = vars(cls)[name]
            cls._fields[name] = number = Number(name, kind) if kind in NUMBERS else None
            if number:
                setattr(cls, name, number)

    def __init__(self, **given: Any) -> None:
        values = self._defaults | given
        if mismatched := values.keys() ^ self._fields.keys():
            raise TypeError(
                f"Missing or unknown fields of {type(self).__name__}: {sorted(mismatched)}."
            )
        fields = tuple(
            (name, number.numba_type if number else type_of(name, values[name]))
            for name, number in self._fields.items()
        )
        layout = state_type(type(self).__name__, fields)
        size, offsets = whole_lines(8 * layout.header_size), {}
        for name, value in values.items():
            block = value._memory if isinstance(value, State) else value
            if isinstance(block, np.ndarray) and not self._fields[name]:
                offsets[name] = size
                size += whole_lines(block.nbytes)
        memory = aligned_zeros((size,), np.uint8)
        header = memory.data.cast("q")
        for name, offset in offsets.items():
            value = values[name]
            words = (offset,) if isinstance(value, State) else (offset, *value.shape)
            for slot, word in enumerate(words, start=layout.slots[name]):
                header[slot] = word
        self._attach(memory, layout, values)
        for name, value in values.items():
            if not isinstance(value, State | Routine):
                setattr(self, name, value)

    def _attach(self, memory: NDArray[np.uint8], layout: StateType, like: dict[str, Any]) -> Self:
        """Make this object a view of `memory`, whose fields are shaped `like` those given."""
        header: dict[str, Any] = {"q": memory.data.cast("q"), "d": memory.data.cast("d")}
        members = vars(self)
        members.update(
            _memory=memory, _address=memory.ctypes.data, _header=header, _numba_type_=layout
        )
        for name, number in self._fields.items():
            if number:
                continue
            value, slot = like[name], layout.slots[name]
            offset = header["q"][slot]
            if isinstance(value, Routine):
                header["q"][slot], header["q"][slot + 1] = value.words
                members[name] = value
            elif isinstance(value, State):
                part = memory[offset : offset + value._memory.size]
                part[:] = value._memory
                nested = object.__new__(type(value))
                members[name] = nested._attach(part, value._numba_type_, vars(value))
            else:
                members[name] = np.ndarray(value.shape, value.dtype, memory.data, offset)
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        if number := self._fields.get(name):
            number.__set__(self, value)
        elif isinstance(member := vars(self).get(name), np.ndarray):
            member[...] = value
        else:
            raise AttributeError(f"{type(self).__name__} has no number or array {name!r} to set.")

    def __reduce__(self) -> Any:
        return rebuild, (type(self), {name: getattr(self, name) for name in self._fields})


def rebuild(cls: type[State], fields: dict[str, Any]) -> State:
    return cls(**fields)
