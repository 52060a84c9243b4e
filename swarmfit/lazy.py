"""Names that a package imports on first use."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path


def from_stub(namespace: dict[str, object]) -> tuple[Callable[[str], object], list[str]]:
    """A package's ``__getattr__`` and ``__all__``, from the imports in its ``__init__.pyi``."""
    stub = Path(str(namespace["__file__"])).with_suffix(".pyi").read_text("utf-8")
    imports = [line.split() for line in stub.splitlines() if line.startswith("from ")]
    module_of = {name: module for _, module, _, name, *_ in imports}

    def load(name: str) -> object:
        if name not in module_of:
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        value = getattr(import_module(module_of[name]), name)
        # `swarmfit.export` is by now bound to its package, which is callable and must stay so.
        return namespace.setdefault(name, value)

    return load, sorted(module_of)
