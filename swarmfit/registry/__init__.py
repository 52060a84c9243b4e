"""Hook specifications, plugin discovery and the built-ins' registration."""

from functools import cache

from swarmfit.registry.discovery import KINDS, Entry, Kind, PluginError, Registry
from swarmfit.registry.hookspecs import hookimpl
from swarmfit.registry.names import choose

__all__ = ["KINDS", "Entry", "Kind", "PluginError", "Registry", "choose", "hookimpl", "registry"]


@cache
def registry() -> Registry:
    """The process's registry, discovered on first use."""
    return Registry()
