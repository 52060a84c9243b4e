"""How kernels become machine code.

Numba optimises each function and makes its machine code, and then does both again for the copy in
each caller, and in each caller's caller. Here a kernel that another calls stays as LLVM's IR. It is
optimised only as a part of the kernel that Python enters.
"""

from typing import Any

from llvmlite import binding
from llvmlite.binding import Linkage
from numba.core import codegen, compiler


class SelfContained(codegen.JITCodeLibrary):
    """Machine code that calls its own copies of other kernels.

    Each caller optimises its callees again, and may fuse different multiply-adds. By default the
    linker uses the first copy that it met, so a seed's result would depend on what was cached.
    """

    def _optimize_functions(self, ll_module: Any) -> None:
        # Numba would set up its passes for each of the many bare declarations too.
        ll_module.data_layout = self._codegen._data_layout
        for function in ll_module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _finalize_final_module(self) -> None:
        functions = self._final_module.functions
        self.copies = [each.name for each in functions if each.linkage == Linkage.linkonce_odr]
        for name in self.copies:
            self._final_module.get_function(name).linkage = Linkage.internal
        super()._finalize_final_module()

    def _get_module_for_linking(self) -> Any:
        clone = super()._get_module_for_linking()
        for name in self.copies:  # A further caller needs only one copy of each.
            clone.get_function(name).linkage = Linkage.linkonce_odr
        return clone


class Unoptimised(SelfContained):
    """The IR of a kernel and of all that it calls."""

    copies: Any = ()

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class KernelCompiler(compiler.Compiler):
    def compile_extra(self, func: Any) -> Any:
        self.state.library = SelfContained(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)

    @staticmethod
    def stored(result: Any) -> Any:
        return result._reduce()

    @staticmethod
    def restored(context: Any, *stored: Any) -> Any:
        return compiler.CompileResult._rebuild(context, *stored)


class CalleeCompiler(compiler.Compiler):
    """With no entry point, a result is known to Numba by its description."""

    def compile_extra(self, func: Any) -> Any:
        state = self.state
        state.library = Unoptimised(state.targetctx.codegen(), func.__qualname__)
        state.flags.no_compile = state.flags.no_cpython_wrapper = True
        result = super().compile_extra(func)
        state.library.finalize()
        state.targetctx.insert_user_function(result.fndesc, result.fndesc, [state.library])
        return result._replace(entry_point=result.fndesc)

    @staticmethod
    def stored(result: Any) -> Any:
        result.fndesc.typemap = result.fndesc.calltypes = None
        return result.library._final_module.as_bitcode(), result.fndesc, result.signature

    @staticmethod
    def restored(context: Any, bitcode: bytes, description: Any, signature: Any) -> Any:
        library = Unoptimised(context.codegen(), description.qualname)
        library._final_module = binding.parse_bitcode(bitcode)
        library._finalize_final_module()
        return compiler.compile_result(
            target_context=context,
            library=library,
            entry_point=description,
            fndesc=description,
            signature=signature,
        )
