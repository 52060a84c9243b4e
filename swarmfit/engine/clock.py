"""Python's monotonic clock, for compiled code. Neither form of it needs the GIL."""

import sys
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from swarmfit.compiled.policy import intrinsic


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
