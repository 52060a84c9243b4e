"""What `help()` and the site's reference show for each public name."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import swarmfit as sf

PACKAGE = Path(sf.__file__).parent
PUBLIC = {name: getattr(sf, name) for name in sf.__all__}
# Not the type aliases, which are callable too, nor pluggy's `hookimpl`.
CALLABLES = {
    name: each
    for name, each in PUBLIC.items()
    if callable(each) and each.__module__.startswith("swarmfit")
}
WITH_EXAMPLES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


def sections(thing):
    parts = re.split(r"^([A-Z][\w ]+)\n-{3,}\n", inspect.getdoc(thing) or "", flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def signature(thing):
    try:
        return inspect.signature(getattr(thing, "py_func", thing))
    except ValueError:  # An exception.
        return inspect.Signature()


@pytest.mark.parametrize("name", CALLABLES)
def test_a_public_name_has_its_parameters_its_result_and_an_example(name):
    thing, found = CALLABLES[name], sections(CALLABLES[name])
    listed = found.get("Parameters", "") + found.get("Attributes", "")
    described = set(re.findall(r"\w+", " ".join(re.findall(r"^\S.*", listed, re.MULTILINE))))
    parameters = signature(thing).parameters.values()
    assert not [each.name for each in parameters if each.name.startswith("_")]
    assert " at 0x" not in str(signature(thing))
    assert {each.name for each in parameters} <= described
    if inspect.isroutine(getattr(thing, "py_func", thing)):
        assert "Returns" in found or signature(thing).return_annotation is None
    assert ">>> " in found.get("Examples", "")


def run_examples(*things):
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for name, text, names in things:
        names = names | {"np": np, "pd": pd, "sf": sf}
        runner.run(doctest.DocTestParser().get_doctest(text, names, name, None, None))
    assert runner.tries
    assert not runner.failures


@pytest.mark.parametrize("name", CALLABLES)
def test_a_public_names_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples((name, inspect.getdoc(CALLABLES[name]), {}))


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_other_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module, public = import_module(name), {each.__doc__ for each in CALLABLES.values()}
    found = doctest.DocTestFinder().find(module)
    if others := [it for it in found if it.examples and it.docstring not in public]:
        run_examples(*((each.name, each.docstring, vars(module)) for each in others))
