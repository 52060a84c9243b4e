"""`swarmfit list`."""

from itertools import groupby

from swarmfit.cli.options import Json
from swarmfit.cli.printing import json_text, print_notes, print_table


def list_registered(as_json: Json = False) -> None:
    """Show what is registered, by which package, and which plugins are at fault."""
    from swarmfit.registry import registry

    providers = {
        f"{kind}s": {name: entry.provider for name, entry in entries.items()}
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
