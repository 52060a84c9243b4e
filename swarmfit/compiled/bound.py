"""A kernel with its state, as one object that a user's own compiled code can call."""

from functools import cache
from typing import Any

import numpy as np
from numba.core import cgutils, errors, types
from numba.core.datamodel import models
from numba.core.imputils import lower_constant
from numba.core.typing.templates import AttributeTemplate, bound_function, infer_getattr
from numba.extending import NativeValue, lower_builtin, register_model, unbox

from swarmfit.compiled.state import State, StateType
from swarmfit.errors import InputError

# States whose addresses are built into machine code. Numba never frees that code, so these must
# live for ever too.
frozen: dict[int, State] = {}


class BoundType(types.Type):
    def __init__(self, function: Any, state: StateType) -> None:
        self.function, self.state = function, state
        super().__init__(f"Bound[{function.__module__}.{function.__name__}, {state}]")


bound_type = cache(BoundType)


class Bound:
    """``function(state, array)`` as a function of a vector or a matrix, in Python and Numba."""

    def __init__(self, function: Any, state: State) -> None:
        self.function, self.state = function, state
        self._numba_type_ = bound_type(function, state._numba_type_)

    def __call__(self, array: Any) -> Any:
        if (array := np.asarray(array, float)).ndim not in (1, 2):
            raise InputError(f"The array must have 1 or 2 dimensions; its shape is {array.shape}.")
        return self.function(self.state, array)


@register_model(BoundType)
class BoundModel(models.StructModel):
    """Numba counts references to `owner`, so the state lasts while a jitclass or list holds it."""

    def __init__(self, manager: Any, kind: BoundType) -> None:
        members = [("state", kind.state), ("owner", types.MemInfoPointer(types.voidptr))]
        super().__init__(manager, kind, members)


@unbox(BoundType)
def unbox_bound(kind: BoundType, instance: Any, context: Any) -> NativeValue:
    bound = cgutils.create_struct_proxy(kind)(context.context, context.builder)
    state = context.pyapi.object_getattr_string(instance, "state")
    bound.state = context.unbox(kind.state, state).value
    bound.owner = context.pyapi.nrt_meminfo_new_from_pyobject(bound.state, state)
    context.pyapi.decref(state)
    return NativeValue(bound._getvalue())


@lower_constant(BoundType)
def freeze_bound(context: Any, builder: Any, kind: BoundType, given: Bound) -> Any:
    """Embed one that is a global or a closure variable. Its address prevents disk caching."""
    frozen[given.state._address] = given.state
    bound = cgutils.create_struct_proxy(kind)(context, builder)
    bound.state = context.add_dynamic_addr(builder, given.state._address, info=str(kind))
    return bound._getvalue()


@infer_getattr
class BoundCall(AttributeTemplate):
    key = BoundType

    @bound_function("bound.call")
    def resolve___call__(self, kind: BoundType, arguments: Any, keywords: Any) -> Any:
        if keywords or [getattr(each, "ndim", 0) for each in arguments] not in ([1], [2]):
            given = ", ".join(map(str, arguments))
            raise errors.TypingError(f"It takes one array, of 1 or 2 dimensions, not ({given}).")
        function = types.Dispatcher(kind.function)
        found: Any = function.get_call_type(self.context, (kind.state, *arguments), keywords)
        return found.return_type(*found.args[1:])


@lower_builtin(BoundType, BoundType, types.Any)
def call_bound(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, argument = signature.args
    state = cgutils.create_struct_proxy(kind)(context, builder, values[0]).state
    inner = signature.return_type(kind.state, argument)
    function = context.get_function(types.Dispatcher(kind.function), inner)
    return function(builder, (state, values[1]))
