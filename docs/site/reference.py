"""The reference's pages, from the docstrings and from each command's help.

The sections of docs/reference.md say which names share a page.
"""

import inspect
import re
import textwrap
from functools import cache

from docutils import nodes
from pages import ROOT, toctree
from sphinx import addnodes
from typer.main import get_command

import swarmfit as sf
from swarmfit import testing
from swarmfit.cli import app as command

FOLDER = ROOT / "docs" / "generated" / "reference"
FOR_SUBCLASSES = ["learn_values", "forecast_values", "get_state", "from_state"]
MODULES = {"operators": sf.operators, "vectors": sf.vectors, "testing": testing}


def heading(text, mark="="):
    return f"{text}\n{mark * len(text)}\n\n"


def entry(module, name):
    thing, path = getattr(module, name), f"{module.__name__}.{name}"
    if inspect.isclass(thing) and thing.__module__.startswith("swarmfit"):
        hidden = ["get_metadata_routing", "options", *FOR_SUBCLASSES * (name != "Forecaster")]
        options = f":members:\n:inherited-members:\n:exclude-members: {','.join(hidden)}\n"
        return f".. autoclass:: {path}\n{textwrap.indent(options, '   ')}\n"
    if callable(thing) and str(getattr(thing, "__module__", "")).startswith("swarmfit"):
        return f".. autofunction:: {path}\n\n"
    return ""  # Constants and type aliases are in the guide for plugins.


def is_left_out(app, kind, name, member, skip, options):
    """Those of scikit-learn or Python, and our internal methods, which list no parameters."""
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    is_ours = str(getattr(function, "__module__", "")).startswith("swarmfit")
    text = inspect.getdoc(member) or ""
    is_internal = inspect.isfunction(member) and not re.search("^(Parameters|Returns)$", text, re.M)
    return True if kind != "module" and (is_internal or not (is_ours and text)) else None


@cache
def sections():
    text, found = (ROOT / "docs" / "reference.md").read_text("utf-8"), {}
    left = {name: name for name in sf.__all__}
    for title, body in re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", text, re.MULTILINE):
        rows = " ".join(re.findall(r"^\| .*", body, re.MULTILINE))
        if names := [left.pop(name) for name in re.findall(r"`(\w+)[`(]", rows) if name in left]:
            found[title] = names
    return found | {"For plugins": list(left)}


def escaped(text):
    return re.sub(r"[-*`_|\\]", r"\\\g<0>", " ".join(text.split()))


def help_of(name, own):
    """What `--help` prints, as text that can wrap."""
    context = own.context_class(own, info_name=f"swarmfit {name}")
    parts = [f"``swarmfit {name} {' '.join(own.collect_usage_pieces(context))}``"]
    parts += map(escaped, own.help.split("\n\n"))
    for record in filter(None, (each.get_help_record(context) for each in own.params)):
        parts.append(f"``{record[0]}``\n   {escaped(record[1])}")
    return heading(name, "-") + "\n\n".join(parts) + "\n\n"


@cache
def pages():
    commands = get_command(command).commands
    texts = {"Commands": "".join(help_of(name, own) for name, own in commands.items())}
    for title, listed in sections().items():
        texts[title] = "".join(entry(sf, name) for name in listed)
    for name, module in MODULES.items():
        public = getattr(module, "__all__", [each for each in vars(module) if each[0] != "_"])
        public = [each for each in public if each not in ("kernel", "load_pair", "scratch")]
        entries = "".join(entry(module, each) for each in public)
        texts[f"swarmfit.{name}"] = f".. automodule:: swarmfit.{name}\n\n{entries}"
    start = ".. currentmodule:: swarmfit\n\n"
    return {re.sub(r"\W", "-", it.lower()): start + heading(it) + texts[it] for it in texts}


def write_pages(app):
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name, text in pages().items():
        (FOLDER / f"{name}.rst").write_text(text, "utf-8")


def list_pages(app, name, source):
    if name == "docs/reference":
        source[0] = source[0].replace("\n## ", list_of_links() + "\n## ", 1)
        source[0] += toctree(f"generated/reference/{each}" for each in pages())


def list_of_links():
    links = ", ".join(f"[](generated/reference/{name}.rst)" for name in pages())
    return f"\nThey are also on these pages: {links}.\n"


def link_names(app, document):
    """Code such as `sf.minimize` or `BPRegressor(hidden)` becomes a link to its description."""
    for node in list(document.findall(nodes.literal)):
        found = re.fullmatch(r"(?:sf\.|(?=[A-Z]|\w+_))(\w+)(\(.*\))?", node.astext())
        is_link = isinstance(node.parent, nodes.reference | addnodes.pending_xref | nodes.title)
        if found and found[1] in sf.__all__ and not is_link:
            target = {"refdomain": "py", "reftype": "obj", "reftarget": f"swarmfit.{found[1]}"}
            node.replace_self(addnodes.pending_xref("", node.deepcopy(), **target))


def setup(app):
    app.connect("builder-inited", write_pages)
    app.connect("source-read", list_pages)
    app.connect("autodoc-skip-member", is_left_out)
    app.connect("doctree-read", link_names)
