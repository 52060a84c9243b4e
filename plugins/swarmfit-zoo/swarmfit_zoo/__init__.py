"""More optimizers for swarmfit. Every run imports this file, so it only names them."""

import swarmfit as sf


@sf.hookimpl
def swarmfit_optimizers() -> dict[str, str]:
    return {"woa": "swarmfit_zoo.woa:WOA", "ssa": "swarmfit_zoo.ssa:SSA"}
