"""Exporting a fitted MLP or ELM in a form that runs without swarmfit."""

import json
import os
import re
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from swarmfit import __version__
from swarmfit.errors import InputError
from swarmfit.export.description import Description, describe, places_of
from swarmfit.export.workbook import workbook_file
from swarmfit.files import plain, replacing
from swarmfit.models.elm.base import TAIL
from swarmfit.workflow import Column

JSON_VERSION = 2
LINE = 88
MATLAB_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,62}")
MATLAB_WORDS = (
    "break case catch classdef continue do else elseif end false for function global if NaN "
    "otherwise parfor persistent return spmd switch true try until while"
)


# A network as Python, MATLAB or JSON text.
#
# The user's words enter code only as literals, so no name can end a comment or a string.


def python_file(network: Description, stem: str) -> bytes:
    return _render("python.jinja", network).encode()


def matlab_file(network: Description, stem: str) -> bytes:
    if not MATLAB_NAME.fullmatch(stem):
        raise InputError(
            f"MATLAB cannot call a function named {stem!r}. Name the file with up to 63 English "
            "letters, digits and underscores, a letter first, such as my_model.m."
        )
    code = _render("matlab.jinja", network, function=stem)
    # A file named max.m would take the place of the max that it calls.
    body = re.sub(r"'[^'\n]*'|%.*", "", code.partition("\n")[2])
    if stem in MATLAB_WORDS.split() or re.search(rf"\b{stem}\(|@{stem}\b", body):
        raise InputError(
            f"{stem!r} is a MATLAB word that the function needs. Name the file {stem}_model.m."
        )
    return code.encode()


def json_file(network: Description, stem: str) -> bytes:
    calibration = dict(zip(("sharpness", "power"), network.calibration, strict=False))
    record = {
        "format": "swarmfit-network",
        "version": JSON_VERSION,
        "model": network.summary,
        "inputs": [_json_input(column) for column in network.inputs],
        "features": network.features,
        "targets": network.targets,
        "classes": network.classes,
        "calibration": calibration or None,
        "decision": network.decision and plain(asdict(network.decision)),
        "layers": [
            {
                "activation": layer.activation,
                "weights": layer.weights.tolist(),
                "biases": layer.biases.tolist(),
            }
            for layer in network.layers
        ],
    }
    return f"{json.dumps(record, indent=1, allow_nan=False)}\n".encode()


def _json_input(column: Column) -> dict[str, Any]:
    fields = "name", "categories", "fill", "has_indicator", "shares", "untrained"
    return {field: getattr(column, field) for field in fields}


def _matlab_cells(values: Iterable[object]) -> str:
    return "{" + ", ".join(map(_matlab_literal, values)) + "}"


def _matlab_literal(value: object) -> str:
    if value is None:
        return "NaN"
    if not isinstance(value, str):
        return repr(value).lower()
    if value.isascii() and value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    # Older MATLAB reads a file in the system's encoding, and no literal can hold a line break.
    return f"native2unicode(uint8({list(value.encode())}), 'UTF-8')"


def _wrapped(numbers: Iterable[float], indent: int, ending: str = "") -> str:
    """Every digit of each number, on lines of a readable length."""
    text = ", ".join(repr(float(number)) for number in numbers)
    lines = textwrap.wrap(text, LINE - indent, break_on_hyphens=False)
    return f"{ending}\n{' ' * indent}".join(lines)


def _render(template: str, network: Description, **values: Any) -> str:
    return _environment().get_template(template).render(network=network, **values)


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("swarmfit.export"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "python": repr,
        "matlab": _matlab_literal,
        "wrapped": _wrapped,
        "cells": _matlab_cells,
        "places": places_of,
    }
    environment.globals |= {"version": __version__, "tail": TAIL}
    return environment


# Each takes the description and the file's stem.
FORMATS: dict[str, Callable[[Description, str], bytes]] = {
    ".py": python_file,
    ".m": matlab_file,
    ".json": json_file,
    ".xlsx": workbook_file,
}


def export(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a BP network or an ELM in a form that runs without swarmfit.

    The exported model takes its inputs in their original units. It keeps a classifier's threshold,
    but gives no prediction intervals.

    Parameters
    ----------
    model
        A fitted `BPRegressor`, `BPClassifier`, `ELMRegressor` or `ELMClassifier`, or a `TableModel`
        around one of them.
    path
        The file to write; an existing one is replaced. Its extension chooses the form: .py for
        NumPy code, .m for a MATLAB or Octave function, .xlsx for a workbook of formulas, or .json
        for the weights.

    Examples
    --------
    >>> import runpy
    >>> X = np.random.default_rng(0).uniform(1, 2, (40, 2))
    >>> model = sf.ELMRegressor(hidden=10, random_state=0).fit(X, X[:, 0] * X[:, 1])
    >>> sf.export(model, "area.py")
    >>> predict = runpy.run_path("area.py")["predict"]
    >>> np.allclose(predict(X), model.predict(X))
    True
    """
    path = Path(path)
    content = file_content(describe(model), path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def file_content(network: Description, path: Path) -> bytes:
    if (write := FORMATS.get(path.suffix.lower())) is None:
        raise InputError(
            f"The name {path.name!r} does not say which form to export. End it in .py for NumPy, "
            ".m for MATLAB, .xlsx for a workbook, or .json."
        )
    return write(network, path.stem)
