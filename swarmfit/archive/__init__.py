"""The stored format of models and checkpoints."""

from swarmfit.archive.models import load, save

__all__ = ["load", "save"]
