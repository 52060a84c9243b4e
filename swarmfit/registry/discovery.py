"""Finding the installed plugins and what each one offers."""

from dataclasses import dataclass
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any, Literal, get_args

import pluggy

from swarmfit.registry import builtins, hookspecs
from swarmfit.registry.names import choose

Kind = Literal["optimizer", "problem", "suite", "network", "model", "kernel"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class Entry:
    """One registered name, and the plugin that it comes from."""

    name: str
    provider: str
    target: object

    def load(self) -> Any:
        if not isinstance(self.target, str):
            return self.target
        try:
            return resolve_name(self.target)
        except (ImportError, AttributeError) as error:
            raise ValueError(
                f"{self.name!r} of the plugin {self.provider} cannot be loaded: {error}"
            ) from error


class Registry:
    """Every name on offer. The first claim to a name wins, and the built-ins come first.

    `faults` has a sentence for each plugin that failed and each name that was already taken.
    """

    def __init__(self) -> None:
        self.entries: dict[Kind, dict[str, Entry]] = {kind: {} for kind in KINDS}
        self.faults: list[str] = []
        self.register(builtins, "swarmfit")
        for point in sorted(entry_points(group="swarmfit"), key=lambda point: point.name):
            provider = point.dist.name if point.dist else point.name
            try:
                self.register(point.load(), provider)
            except Exception as error:  # One broken plugin must not take the others with it.
                self.faults.append(f"The plugin {provider} failed to load: {error!r}")

    def register(self, plugin: object, provider: str) -> None:
        """Add what the hooks of `plugin`, a module or an object, return."""
        # A manager for each plugin tells whose answer is whose.
        manager = pluggy.PluginManager("swarmfit")
        manager.add_hookspecs(hookspecs)
        manager.register(plugin, provider)
        manager.check_pending()
        offered = [
            (kind, Entry(name.lower(), provider, target))
            for kind in KINDS
            for offers in getattr(manager.hook, f"swarmfit_{kind}s")()
            for name, target in offers.items()
        ]
        for kind, entry in offered:
            owner = self.entries[kind].setdefault(entry.name, entry)
            if owner is not entry:
                self.faults.append(
                    f"The {kind} {entry.name!r} of {provider} is ignored: "
                    f"{owner.provider} already has that name."
                )

    def load(self, kind: Kind, name: object) -> Any:
        """Return the object registered under `name`, importing it if need be."""
        return choose(kind, name, self.entries[kind]).load()
