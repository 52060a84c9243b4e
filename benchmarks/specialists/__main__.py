"""`auto` against each kind's specialists: `python benchmarks/specialists [KIND ...]`.

A score is the share of targets that a run reaches, over the seeds and budgets. `auto` was developed
on one half of each kind's problems, and the other half is reported. Each kind's module says what
its problems and targets are. It needs pymoo, ioh, cma, minionpy, optuna, torch and swarmfit-cec.
"""

import argparse
import sys
from pathlib import Path
from statistics import geometric_mean

sys.path.insert(1, str(Path(__file__).parents[1]))

import isolation

isolation.one_thread()

import constrained  # noqa: E402
import discrete  # noqa: E402
import fits  # noqa: E402
import landscapes  # noqa: E402
import numpy as np  # noqa: E402
import small  # noqa: E402
from scoring import cases_of, lead, scores_of, table, values_of  # noqa: E402

KINDS = {
    "constrained": constrained.CONSTRAINED,
    "rough": landscapes.ROUGH,
    "small": small.REALS,
    "mixed": small.MIXED,
    "orders": discrete.ORDERS,
    "subsets": discrete.SUBSETS,
    "noisy": landscapes.NOISY,
    "residuals": fits.RESIDUALS,
    "cec2017": landscapes.CEC2017,
    "cec2022": landscapes.CEC2022,
    "wide": landscapes.WIDE,
}


def peer_values(name, half, peer, folder):
    if folder is None:
        return values_of(KINDS[name], half, peer)
    path = folder / f"{name}-{half}-{peer}.npy"
    if not path.exists():
        np.save(path, values_of(KINDS[name], half, peer))
    return np.load(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=KINDS, help=", ".join(KINDS))
    parser.add_argument("--develop", action="store_true", help="run the half for development")
    parser.add_argument("--peers", type=Path, help="a folder that keeps the peers' results")
    given, leads = parser.parse_args(), []
    for name in given.kinds:
        kind, half = KINDS[name], int(not given.develop)
        peers = [peer_values(name, half, peer, given.peers) for peer in kind.peers]
        cases = cases_of(kind.cases, half)
        scores = scores_of(kind, cases, np.array([values_of(kind, half, "auto"), *peers]))
        print(f"\n### {name}", *table(kind, cases, scores), sep="\n", flush=True)
        leads.append(lead(scores))
    print(
        f"\nOver the best peer: at least {min(leads):.2f}, and {geometric_mean(leads):.2f} in all."
    )
