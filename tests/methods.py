"""The installed optimizers that a test of one objective can loop over."""

from swarmfit.engine.variants import as_optimizer
from swarmfit.registry import registry

FOR_ONE_OBJECTIVE = [
    name for name in registry().entries["optimizer"] if 1 in as_optimizer(name).objectives
]
