"""Calling a kernel through its address.

One cached caller then works with any callee of the same signature. It does not depend on a plugin's
types, and costs nothing extra to call from Python. An exception in the callee reaches Python
unchanged.
"""

import sys
from functools import cache, lru_cache, partial
from typing import Any

from llvmlite import ir
from numba import typeof
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.typing.templates import Signature
from numba.extending import register_model

from swarmfit.compiled.policy import intrinsic, is_nopython
from swarmfit.errors import InputTypeError

WHOLE = types.int64
VECTOR = types.Array(types.float64, 1, "C")
MATRIX = types.Array(types.float64, 2, "C")
# An objective: takes rows of points, and fills a row for each with its value, then constraints.
EVALUATE = types.none(MATRIX, MATRIX)
ANY_ROWS = types.Array(types.float64, 2, "A", readonly=True, aligned=False)
RETURNED = {None: types.none, int: types.int64, float: types.float64}


def signature_of(returned: type[int] | type[float] | None, *arguments: Any) -> Signature:
    """Each argument is a type, such as `VECTOR`, or an example of one."""
    return Signature(RETURNED[returned], tuple(map(type_of, arguments)), None)


def type_of(example: Any) -> Any:
    kind = getattr(example, "_numba_type_", None)
    if kind is None:
        return example if isinstance(example, types.Type) else typeof(example)
    return kind


class RoutineType(types.Type):
    """Two words in compiled code: the code's address, and its first argument's, or zero."""

    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        super().__init__(f"Routine[{signature}]")


routine_type = cache(RoutineType)


@register_model(RoutineType)
class RoutineModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: RoutineType) -> None:
        super().__init__(manager, kind, ir.ArrayType(ir.IntType(64), 2))


@lru_cache(maxsize=1024)
def locate(
    function: Any, signature: Signature, state: Any, arguments: tuple[types.Type, ...] | None
) -> tuple[RoutineType, int, Any]:
    """The type of a field for the function, the address of its code, and its entry from Python."""
    if function is None:
        return routine_type(signature), 0, print
    arguments = (*([state] if state is not None else []), *(arguments or signature.args))
    if arguments not in function.overloads:
        function.compile(arguments)
    compiled, wanted = function.overloads[arguments], signature.return_type
    if types.unliteral(returned := compiled.signature.return_type) != wanted:
        raise InputTypeError(f"{function.__name__} must return {wanted}, not {returned}.")
    address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    return routine_type(signature), address, compiled.entry_point


class Routine:
    """A compiled function as a field of a `State`, for kernels to `call`.

    If `state` is given, it is passed before the arguments that `signature` lists.
    `compiled_for` picks a form of the function whose types differ but are passed alike.
    With no `function`, it only fills a field, and must not be called.
    """

    def __init__(
        self, function: Any, signature: Signature, state: Any = None, compiled_for: Any = None
    ) -> None:
        self.recipe = function, signature, state, compiled_for
        kind = None if state is None else state._numba_type_
        self.type, code, entry = locate(function, signature, kind, compiled_for)
        self.words = code, 0 if state is None else state._address
        # From Python. It skips Numba's dispatch, and with it every check of the arguments' types.
        self.enter = entry if state is None else partial(entry, state)

    def __reduce__(self) -> Any:
        return Routine, self.recipe


def holds_floats(kind: types.Type) -> bool:
    is_row = isinstance(kind, types.UniTuple | types.List) or getattr(kind, "ndim", 0) == 1
    return is_row and kind.dtype == types.float64  # type: ignore[attr-defined]


def point_routine(function: Any, several: bool = False) -> Routine:
    """Raises `TypeError` unless it turns one float64 vector into one float64, or into `several`."""
    found: Any = None
    if is_nopython(function) and function.py_func.__code__.co_argcount == 1:
        found = types.Dispatcher(function).get_call_type(function.typingctx, (VECTOR,), {})
    returned = found and found.return_type
    if not (returned == types.float64 or (several and holds_floats(returned))):
        name = getattr(function, "__name__", "It")
        raise InputTypeError(f"{name} must take one float64 array and return a float64.")
    # Declared as strided or read-only, the array is still passed in the same way.
    return Routine(function, returned(VECTOR), compiled_for=found.args)


@intrinsic
def call(typing_context: Any, routine: Any, *arguments: Any) -> Any:
    """Call a `Routine` from a kernel."""
    if not isinstance(routine, RoutineType):
        return None
    returns, parameters = routine.signature.return_type, routine.signature.args

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        code, state = cgutils.unpack_tuple(builder, values[0], 2)
        passed = cgutils.unpack_tuple(builder, values[1], len(parameters))
        result = cgutils.alloca_once(builder, context.get_value_type(returns))

        def invoke(argument_types: Any, argument_values: Any) -> None:
            convention = context.call_conv
            pointer = convention.get_function_type(returns, argument_types).as_pointer()
            status, value = convention.call_function(
                builder, builder.inttoptr(code, pointer), returns, argument_types, argument_values
            )
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            builder.store(value, result)

        with builder.if_else(cgutils.is_null(builder, state)) as (alone, with_state):
            with alone:
                invoke(parameters, passed)
            with with_state:
                pointer = builder.inttoptr(state, cgutils.voidptr_t)
                invoke((types.voidptr, *parameters), (pointer, *passed))
        return builder.load(result)

    return returns(routine, types.StarArgTuple.from_types(parameters)), generate


@intrinsic
def nanoseconds(typing_context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def call(name: str, returns: Any, *arguments: Any) -> Any:
            kind = ir.FunctionType(returns, [argument.type for argument in arguments])
            function = cgutils.get_or_insert_function(builder.module, kind, name)
            return builder.call(function, arguments)

        if sys.version_info >= (3, 13):
            now = cgutils.alloca_once(builder, ir.IntType(64))
            call("PyTime_MonotonicRaw", ir.IntType(32), now)
            return builder.load(now)
        return call("_PyTime_GetMonotonicClock", ir.IntType(64))

    return types.int64(), generate
