"""Saving and loading models. A model gives and takes its state; the registry names its class."""

import os
from typing import Any

from swarmfit.archive import container
from swarmfit.registry import registry


def registered_name(model: object) -> str:
    kind = type(model)
    for name, entry in registry().entries["model"].items():
        # Compared by name first, so that saving imports no other plugin.
        may_match = not isinstance(entry.target, str) or entry.target.endswith(kind.__name__)
        if may_match and entry.load() is kind:
            return name
    raise TypeError(
        f"{kind.__name__} is not one of swarmfit's registered models, so it cannot be saved "
        "without storing code. For other scikit-learn estimators, use skops."
    )


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to a file, which holds only names and numbers."""
    name = registered_name(model)
    provider = registry().entries["model"][name].provider
    container.write(path, "model", {"name": name, "plugin": provider, "state": model.get_state()})


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. Nothing in the file is run."""
    content = container.read(path, "model")
    with container.blaming_file(path, "model"):
        name, plugin, state = str(content["name"]), content["plugin"], content["state"]
    if name not in registry().entries["model"]:
        raise ValueError(f"{path} holds a {name!r} model. To open it, install {plugin}.")
    kind = registry().load("model", name)
    with container.blaming_file(path, "model"):
        return kind.from_state(state)
