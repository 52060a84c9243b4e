"""Comparing optimizers: running a study, storing it, and its statistics."""

from swarmfit.study.running import run_study
from swarmfit.study.study import Study, load_study

__all__ = ["Study", "load_study", "run_study"]
