"""Named numbers and arrays in one block of memory, shared by Python and compiled code."""

import ctypes
import inspect
import math
import operator
import struct
from functools import cache, lru_cache
from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np
from llvmlite import ir
from numba import from_dtype
from numba.core import cgutils, errors, types
from numba.core.datamodel import models
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, register_model, unbox

from swarmfit.compiled.arrays import CACHE_LINE, borrowed_view
from swarmfit.compiled.cache import digest
from swarmfit.compiled.policy import intrinsic
from swarmfit.compiled.routine import Routine, RoutineType
from swarmfit.errors import InputError, InputTypeError

Kind = TypeVar("Kind", bound="State")

WORD = ir.IntType(64)

NUMBERS = {int: types.int64, float: types.float64, bool: types.boolean}
PACKED = {int: "q", float: "d", bool: "q"}


# How compiled code sees a `State`: a pointer to a header of 64-bit words, then the arrays.
#
# A number takes one word of the header. An array takes its offset and its shape, a nested state
# its offset, and a routine two addresses. Offsets are relative, so a state can be copied.


def header_words(field: types.Type) -> int:
    if isinstance(field, types.Array):
        return 1 + field.ndim
    return 2 if isinstance(field, RoutineType) else 1


class StateType(types.Type):
    def __init__(self, label: str, fields: tuple[tuple[str, types.Type], ...]) -> None:
        self.fields = dict(fields)
        self.slots: dict[str, int] = {}
        self.header_size = 0
        for name, field in fields:
            self.slots[name] = self.header_size
            self.header_size += header_words(field)
        # The name keys the disk cache, so it has to change with the layout.
        super().__init__(f"{label}_{digest([(name, str(field)) for name, field in fields])}")


state_type = cache(StateType)
register_model(StateType)(models.OpaqueModel)


@unbox(StateType)
def unbox_state(state: StateType, instance: Any, context: Any) -> NativeValue:
    address = context.pyapi.object_getattr_string(instance, "_address")
    pointer = context.pyapi.long_as_voidptr(address)
    context.pyapi.decref(address)
    return NativeValue(pointer)


@infer_getattr
class StateFields(AttributeTemplate):
    key = StateType

    def generic_resolve(self, state: StateType, name: str) -> Any:  # type: ignore[override]
        return state.fields.get(name)


def word_pointer(builder: Any, base: Any, slot: int, pointee: Any = WORD) -> Any:
    word = builder.gep(builder.bitcast(base, WORD.as_pointer()), [WORD(slot)], inbounds=True)
    return builder.bitcast(word, pointee.as_pointer())


def fixed_word(builder: Any, base: Any, slot: int) -> Any:
    """Load a word that never changes. Told so, LLVM lifts the load out of loops."""
    word = builder.load(word_pointer(builder, base, slot))
    word.set_metadata("invariant.load", builder.module.add_metadata([]))
    return word


@lower_getattr_generic(StateType)
def get_field(context: Any, builder: Any, state: StateType, base: Any, name: str) -> Any:
    field, slot = state.fields[name], state.slots[name]
    if isinstance(field, types.Number | types.Boolean):
        pointer = word_pointer(builder, base, slot, context.get_data_type(field))
        return context.unpack_value(builder, field, pointer)
    words = [fixed_word(builder, base, slot + index) for index in range(header_words(field))]
    if isinstance(field, RoutineType):
        return cgutils.pack_array(builder, words)
    start = builder.gep(base, [words[0]], inbounds=True)
    if isinstance(field, StateType):
        return start
    return borrowed_view(context, builder, field, start, words[1:])


@lower_setattr_generic(StateType)
def set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    state, given = signature.args
    field = state.fields[name]
    if not isinstance(field, types.Number | types.Boolean):
        raise errors.NumbaTypeError(f"The field {name!r} cannot be replaced.")
    pointer = word_pointer(builder, values[0], state.slots[name], context.get_data_type(field))
    context.pack_value(builder, field, context.cast(builder, values[1], given, field), pointer)


def whole_lines(size: int) -> int:
    return -(-size // CACHE_LINE) * CACHE_LINE


class Plan:
    """Where the fields of a state lie, given the form of each one that is not a number."""

    type: StateType
    size: int

    def __init__(self, cls: Any, *forms: Any) -> None:
        self.cls, self.forms = cls, dict(zip(cls._members, forms, strict=True))
        kinds: dict[str, Any] = {name: NUMBERS[kind] for name, kind in cls._numbers.items()}
        blocks: dict[str, tuple[int, tuple[int, ...]]] = {}
        for name, form in self.forms.items():
            if isinstance(form, Plan):
                kinds[name], blocks[name] = form.type, (form.size, ())
            elif isinstance(form, RoutineType):
                kinds[name] = form
            elif isinstance(form, tuple) and form[0] and not form[1].hasobject:
                shape, dtype = form
                kinds[name] = types.Array(from_dtype(dtype), len(shape), "C")
                blocks[name] = dtype.itemsize * math.prod(shape), shape
            else:
                given = (
                    f"an array of {form[1]} and shape {form[0]}" if type(form) is tuple else form
                )
                raise InputTypeError(
                    f"The field {name!r} must be a numeric array, a State, or annotated as int, "
                    f"float or bool; it is {given}."
                )
        self.type = state_type(cls.__name__, tuple(kinds.items()))
        header, self.offsets = np.zeros(self.type.header_size, np.int64), {}
        self.size = whole_lines(header.nbytes)
        for name, (size, shape) in blocks.items():
            slot, self.offsets[name] = self.type.slots[name], self.size
            header[slot : slot + 1 + len(shape)] = self.size, *shape
            self.size += whole_lines(size)
        self.places = header[len(cls._numbers) :].tobytes()
        numbers = "".join(PACKED[kind] for kind in cls._numbers.values())
        self.header = struct.Struct(f"{numbers}{len(self.places)}s")


plan_for: Any = lru_cache(maxsize=512)(Plan)


def form_of(member: object) -> Any:
    if isinstance(member, np.ndarray):
        return member.shape, member.dtype
    if isinstance(member, State):
        return member._plan
    return member.type if isinstance(member, Routine) else repr(member)


def number_property(slot: int, kind: type) -> property:
    if kind is float:
        return property(lambda state: state._floats[slot])
    if kind is bool:
        return property(lambda state: state._words[slot] != 0)
    return property(lambda state: state._words[slot])


class Member:
    """A field that is not a number. Python reads few of those, so views are made on demand."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, state: Any, cls: type) -> Any:
        if state is None:
            return self
        name, plan, member = self.name, state._plan, state._routines.get(self.name)
        if type(form := plan.forms[name]) is tuple:
            member = np.ndarray(form[0], form[1], state._memory, plan.offsets[name])
        elif type(form) is Plan:
            routines, member, start = member, object.__new__(form.cls), plan.offsets[name]
            member._attach(form, state._memory, state._address, start, routines)
        return vars(state).setdefault(name, member)


class Memory:
    """A state's storage. It is a separate class, so that these are not taken for fields."""

    _plan: Plan
    _numba_type_: StateType
    _memory: memoryview
    _address: int
    _words: Any  # Views of the memory, as int64 and as float64.
    _floats: Any
    _routines: dict[str, Any]  # By field; for a nested state, its own.

    def _attach(
        self, plan: Plan, block: memoryview, address: int, start: int, routines: dict[str, Any]
    ) -> None:
        """Make this object a view of a part of the `block` at `address`."""
        own = vars(self)
        own["_plan"], own["_numba_type_"], own["_routines"] = plan, plan.type, routines
        own["_memory"] = memory = block[start : start + plan.size]
        own["_address"] = address + start
        own["_words"], own["_floats"] = memory.cast("q"), memory.cast("d")


@dataclass_transform(kw_only_default=True)
class State(Memory):
    """Base class of the records that kernels work on. Declare fields as in a dataclass.

    A field is an int, a float, a bool, an array or another state. Kernels and Python read and write
    the same memory. A kernel must not return a field's array, because that array does not own its
    data.

    Parameters
    ----------
    **fields
        A value for each field that has no default. Arrays and nested states are copied in, and keep
        their shape from then on.

    Examples
    --------
    >>> class Walk(sf.State):
    ...     position: sf.Vector
    ...     steps: int = 0
    >>> walk = Walk(position=np.zeros(3))
    >>> walk.position[0] = 1.5
    >>> walk.steps += 1
    >>> walk.position.tolist(), walk.steps
    ([1.5, 0.0, 0.0], 1)
    """

    _numbers: ClassVar[dict[str, type]] = {}  # They fill the header's first words, in order.
    _members: ClassVar[list[str]] = []
    _defaults: ClassVar[dict[str, Any]] = {}
    _names: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls) -> None:
        cls._numbers, cls._members = dict(cls._numbers), list(cls._members)
        cls._defaults = dict(cls._defaults)
        for name, kind in inspect.get_annotations(cls, eval_str=True).items():
            if name in vars(cls):
                cls._defaults[name] = vars(cls)[name]
            if kind in NUMBERS:
                setattr(cls, name, number_property(len(cls._numbers), kind))
                cls._numbers[name] = kind
            else:
                setattr(cls, name, Member(name))
                cls._members.append(name)
        cls._names = frozenset([*cls._numbers, *cls._members])

    def __init__(self, **fields: Any) -> None:
        values = self._defaults | fields
        if values.keys() != self._names:
            mismatched = sorted(values.keys() ^ self._names)
            raise InputTypeError(
                f"Missing or unknown fields of {type(self).__name__}: {mismatched}."
            )
        members = list(map(values.__getitem__, self._members))
        forms = list(map(form_of, members))
        plan = plan_for(type(self), *forms)
        block = np.zeros(plan.size + CACHE_LINE, np.uint8).data
        address = ctypes.addressof(ctypes.c_char.from_buffer(block))
        self._attach(plan, block, address, -address % CACHE_LINE, routines := {})
        memory, own, offsets = self._memory, vars(self), plan.offsets
        numbers = map(operator.call, self._numbers.values(), map(values.__getitem__, self._numbers))
        plan.header.pack_into(memory, 0, *numbers, plan.places)
        for name, member, form in zip(self._members, members, forms, strict=True):
            if type(form) is tuple:
                own[name] = array = np.ndarray(form[0], form[1], memory, offsets[name])
                array[...] = member
            elif type(form) is Plan:
                memory[offsets[name] : offsets[name] + form.size] = member._memory
                routines[name] = member._routines
            else:
                slot, routines[name] = plan.type.slots[name], member
                self._words[slot], self._words[slot + 1] = member.words

    def __setattr__(self, name: str, value: Any) -> None:
        if kind := self._numbers.get(name):
            slot = self._numba_type_.slots[name]
            (self._floats if kind is float else self._words)[slot] = kind(value)
        elif type(self._plan.forms.get(name)) is tuple:
            getattr(self, name)[...] = value
        else:
            raise AttributeError(f"{type(self).__name__} has no number or array {name!r} to set.")

    def __reduce__(self) -> Any:
        return rebuild, (type(self), fields_of(self))


def size_of(state: State) -> int:
    return state._plan.size


@intrinsic
def copy_state(typing_context: Any, source: Any, target: Any, size: Any) -> Any:
    """Overwrite a state with another of the same shapes, whose `size_of` is given."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cgutils.raw_memcpy(builder, values[1], values[0], values[2], 1)
        return context.get_dummy_value()

    return (types.none(source, target, types.int64), generate) if source == target else None


def fields_of(state: State) -> dict[str, Any]:
    return {name: getattr(state, name) for name in (*state._numbers, *state._members)}


def rebuild(cls: type[Kind], fields: dict[str, Any]) -> Kind:
    return cls(**fields)


def contents(state: State) -> dict[str, Any]:
    return {
        name: contents(value) if isinstance(value, State) else value
        for name, value in fields_of(state).items()
        if not isinstance(value, Routine)
    }


def form(value: Any) -> tuple[Any, ...]:
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype.kind, value.itemsize
    return (type(value),)


def fill(state: State, stored: dict[str, Any]) -> None:
    for name, value in fields_of(state).items():
        if isinstance(value, State):
            fill(value, stored[name])
        elif not isinstance(value, Routine):
            if form(stored[name]) != form(value):
                raise InputError(f"{name} has the wrong shape or type")
            setattr(state, name, stored[name])
