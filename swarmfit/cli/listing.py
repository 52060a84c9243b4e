"""`swarmfit list`."""

from itertools import groupby

from swarmfit.cli.options import Json
from swarmfit.cli.printing import json_text, print_notes, print_table


def list_registered(as_json: Json = False) -> None:
    """Show what is registered, and by which package."""
    from swarmfit.registry import registry

    providers = {
        f"{kind}s": {name: entry.provider for name, entry in entries.items()}
        for kind, entries in registry().entries.items()
    }
    if as_json:
        print(json_text({**providers, "faults": registry().faults}))
        return
    rows = [
        [kind, provider, ", ".join(names)]
        for kind, provider_of in providers.items()
        for provider, names in groupby(provider_of, key=provider_of.__getitem__)
    ]
    print_table(["Kind", "From", "Names"], rows, justify="left")
    print_notes(registry().faults)
