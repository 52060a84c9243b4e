"""Groups of options, declared once as dataclasses and taken by any command as one parameter."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer must see it, with each dataclass parameter spread into its fields."""
    own = signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)
    }
    spread = [
        parameter.replace(kind=Parameter.KEYWORD_ONLY)
        for name, each in own.items()
        for parameter in (signature(groups[name]).parameters.values() if name in groups else [each])
    ]

    @wraps(command)
    def gathering(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    vars(gathering)["__signature__"] = Signature(spread)
    gathering.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    return gathering


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def arguments_of(*groups: Any) -> list[str]:
    """The command-line arguments that give these groups again."""
    arguments = []
    for group in groups:
        for field in fields(group):
            value = getattr(group, field.name)
            if value == field.default:
                continue
            if isinstance(value, bool):
                arguments.append(flag(field.name if value else f"no_{field.name}"))
                continue
            for item in value if isinstance(value, list) else [value]:
                arguments += [flag(field.name), str(item)]
    return arguments
