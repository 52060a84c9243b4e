"""Finding the installed plugins and what each one offers."""

import dis
import logging
import re
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any, Literal, get_args

import pluggy

from swarmfit.checks import T, choose
from swarmfit.errors import InputError
from swarmfit.registry import builtins, hookspecs

Kind = Literal[
    "optimizer", "problem", "suite", "network", "model", "kernel", "trainer", "activation", "loss",
    "forecaster", "gram_function", "variant",
]  # fmt: skip
KINDS: tuple[Kind, ...] = get_args(Kind)
# A script that was made into a plugin may still call `sys.exit`.
FAILURES = Exception, SystemExit
ZOO = """acor alo ao aoa bat bbo cpo cs dbo eo fa fpa gjo goa gsa hba hs igwo jaya mfo mpa mvo ngo
poa rime salp sca sma so ssa tlbo woa"""
# What our own plugins offer, so that a missing one can be named.
OWN_PLUGINS = {
    "swarmfit-zoo": ("optimizer", "|".join(ZOO.split())),
    "swarmfit-cec": ("problem suite", r"cec20(17|22)(_f\d+)?"),
    "swarmfit-ioh": ("problem suite", r"bbob(_f\d+)?"),
    "swarmfit-wavelet": ("network model", "wavelet|wnn(_regressor|_classifier)?"),
    "swarmfit-cuda": ("kernel", "cuda"),
}

resolved = cache(resolve_name)


def plural(kind: str) -> str:
    return f"{kind}es" if kind.endswith("s") else f"{kind}s"


class PluginError(InputError):
    """Something needs a plugin that is missing or broken."""


def is_plugin_refusal(error: Exception) -> bool:
    """Whether a plugin, or a library that it called, raised `error` on purpose.

    Plugins refuse a setting with Python's built-in exceptions, which a bug in swarmfit raises too.
    """
    plugins = {point.module.partition(".")[0] for point in entry_points(group="swarmfit")}
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    packages = [frame.f_globals.get("__name__", "").partition(".")[0] for frame in frames]
    callers = [package for package in packages if package in {"swarmfit", *plugins}]
    last_step = dis.opname[frames[-1].f_code.co_code[frames[-1].f_lasti]]
    return callers[-1] in plugins and last_step == "RAISE_VARARGS"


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
            return resolved(self.target)
        except FAILURES as error:
            raise PluginError(
                f"{self.name!r} of the plugin {self.provider} cannot be loaded: {error!r}. "
                "Repair or reinstall that plugin."
            ) from error


class Registry:
    """Every name on offer. The first claim to a name wins, and the built-ins come first.

    `faults` has a sentence for each plugin that failed and each name that was already taken.
    """

    def __init__(self) -> None:
        self.entries: dict[Kind, dict[str, Entry]] = {kind: {} for kind in KINDS}
        self.faults: list[str] = []
        self.broken: dict[str, str] = {}  # Each plugin that failed, and its sentence.
        self.has_warned = False
        self.register(builtins, "swarmfit")
        for point in sorted(entry_points(group="swarmfit"), key=lambda point: point.name):
            provider = point.dist.name if point.dist else point.name
            try:
                self.register(point.load(), provider)
            except FAILURES as error:  # One broken plugin must not take the others with it.
                fault = f"The plugin {provider} failed to load: {error!r}. Repair or uninstall it."
                self.broken[provider] = fault
                self.faults.append(fault)

    def register(self, plugin: object, provider: str) -> None:
        """Add what the hooks of `plugin`, a module or an object, return."""
        # A separate manager for each plugin shows which plugin returned what.
        manager = pluggy.PluginManager("swarmfit")
        manager.add_hookspecs(hookspecs)
        manager.register(plugin, provider)
        manager.check_pending()
        offered = [
            (kind, Entry(name.lower(), provider, target))
            for kind in KINDS
            for offers in getattr(manager.hook, f"swarmfit_{plural(kind)}")()
            for name, target in offers.items()
        ]
        for kind, entry in offered:
            owner = self.entries[kind].setdefault(entry.name, entry)
            if owner is not entry:
                self.faults.append(
                    f"The {kind} {entry.name!r} of {provider} is ignored: "
                    f"{owner.provider} already has that name."
                )

    def pick(self, what: str, name: object, choices: Mapping[str, T]) -> T:
        """`choose`, whose error also says that the name may belong to a plugin that failed."""
        try:
            return choose(what, name, choices)
        except InputError as error:
            advice = self.advice_on(what, str(name).lower()) or str(error)
            raise InputError(" ".join([advice, *self.broken.values()])) from None

    def advice_on(self, what: str, name: str) -> str | None:
        if name == "cec2017_f2":
            return "CEC2017's organisers withdrew its F2. The other functions keep their numbers."
        for plugin, (kinds, pattern) in OWN_PLUGINS.items():
            is_missing = plugin not in self.broken and not self.offers_of(plugin)
            if is_missing and what in kinds.split() and re.fullmatch(pattern, name):
                return (
                    f"The {what} {name!r} is in the plugin {plugin}, which is not installed. "
                    f"From swarmfit's source: pip install ./plugins/{plugin}"
                )
        return None

    def name_of(self, kind: Kind, name: object, aliases: Mapping[str, str], what: str = "") -> str:
        """The registered name that a user's spelling, or one of its `aliases`, stands for."""
        return self.pick(
            what or kind, name, {each: each for each in self.entries[kind]} | dict(aliases)
        )

    def load(self, kind: Kind, name: object) -> Any:
        """Return the object registered under `name`, importing it if need be."""
        entry = self.pick(kind, name, self.entries[kind])
        if not self.has_warned:
            self.has_warned = True
            for fault in self.faults:
                # Logged, since a filter could turn a warning into an error in unrelated work.
                logging.getLogger("swarmfit").warning(fault)
        return entry.load()

    def require(self, kind: Kind, name: str, provider: str) -> None:
        """Raise if `name` is missing. A stored file needs it, and says that `provider` has it."""
        if name not in self.entries[kind]:
            advice = self.broken.get(provider, f"Install {provider}, or upgrade it.")
            raise PluginError(f"It needs the {kind} {name!r} of the plugin {provider}. {advice}")
        self.entries[kind][name].load()

    def offers_of(self, provider: str) -> list[tuple[Kind, Entry]]:
        return [
            (kind, entry)
            for kind, entries in self.entries.items()
            for entry in entries.values()
            if entry.provider == provider
        ]

    def import_faults(self) -> list[str]:
        """Import all that plugins have named but not yet loaded, and say what fails."""
        faults = []
        for entries in self.entries.values():
            for entry in entries.values():
                try:
                    if entry.provider != "swarmfit":
                        entry.load()
                except PluginError as error:
                    faults.append(str(error))
        return faults


@cache
def registry() -> Registry:
    """The process's registry, discovered on first use."""
    return Registry()
