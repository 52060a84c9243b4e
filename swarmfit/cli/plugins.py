"""`swarmfit list` and `swarmfit new-plugin`."""

import re
import shlex
from itertools import groupby
from pathlib import Path
from string import Template
from typing import Annotated

from typer import Argument, Option

from swarmfit import __version__
from swarmfit.cli.options import Json
from swarmfit.cli.printing import print_notes, print_table
from swarmfit.errors import InputError
from swarmfit.files import json_text

TEMPLATES = Path(__file__).with_name("plugin_templates")
SAVING_HOOK = """

@sf.hookimpl
def swarmfit_models():
    return {{"{name}_forecaster": "{package}.forecaster:SeasonalDrift"}}
"""


def list_registered(as_json: Json = False) -> None:
    """List the optimizers, problems, models and other components.

    It also shows which package provides each, and which plugins are broken.
    """
    from swarmfit.registry import plural, registry

    providers = {
        plural(kind): {name: entry.provider for name, entry in entries.items()}
        for kind, entries in registry().entries.items()
    }
    faults = [*registry().faults, *registry().import_faults()]
    if as_json:
        print(json_text({**providers, "faults": faults}))
        return
    rows = [
        [kind, provider, ", ".join(names)]
        for kind, provider_of in providers.items()
        for provider, names in groupby(provider_of, key=provider_of.__getitem__)
    ]
    print_table(["Kind", "From", "Names"], rows, justify="left")
    print_notes(faults)


def new_plugin(
    name: Annotated[
        str,
        Argument(
            metavar="NAME", help="The name that users will give to select it, such as my_gwo."
        ),
    ],
    kind: Annotated[
        str,
        Option(
            "--kind",
            metavar="KIND",
            help="What the plugin adds: optimizer, pareto (a multi-objective optimizer), variant, "
            "problem, suite, network, model, kernel, trainer, activation, loss, forecaster "
            "or gram-function.",
        ),
    ] = "optimizer",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder for the package. By default NAME.")
    ] = None,
) -> None:
    """Write a working plugin package to start from."""
    from swarmfit.checks import choose
    from swarmfit.registry import KINDS, Kind, plural, registry

    kinds: dict[str, Kind] = {each: each for each in KINDS}
    kinds["pareto"] = "optimizer"
    sample = choose("kind", kind.replace("-", "_"), {each: each for each in kinds})
    chosen = kinds[sample]
    stem = re.sub(r"^swarmfit[-_]", "", name.lower()).replace("-", "_")
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", stem):
        raise InputError(
            f"{name!r} cannot name a package. Start with a letter, and use only a to z, digits "
            "and single hyphens or underscores between them."
        )
    registered = f"{stem}_regressor" if chosen == "model" else stem
    if owner := registry().entries[chosen].get(registered):
        raise InputError(f"{owner.provider} has the {chosen} {registered!r}. Choose another NAME.")
    folder = out or Path(name)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder. Choose another with --out.")

    package = f"swarmfit_{stem}"
    fields = {
        "kind": chosen,
        "hook": plural(chosen),
        "symbol": chosen.upper(),
        "name": registered,
        "package": package,
        "project": package.replace("_", "-"),
        "version": __version__,
    }
    for template, path in {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        "hooks.py": f"{package}/__init__.py",
        f"{sample}.py": f"{package}/{chosen}.py",
        "test.py": "tests/test_contract.py",
    }.items():
        text = Template((TEMPLATES / f"{template}.in").read_text("utf-8")).substitute(fields)
        if (chosen, template) == ("forecaster", "hooks.py"):
            text += SAVING_HOOK.format(**fields)
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, "utf-8")
    place = shlex.quote(str(folder if folder.is_absolute() else f"./{folder}"))
    print(
        f"Wrote the {chosen} {registered!r} in {folder / package / chosen}.py. Next:\n\n"
        f"  pip install pytest -e {place}\n  pytest {place}"
    )
