"""Comparing optimizers: running a study, storing it, and its statistics."""

from swarmfit.study.front_study import FrontStudy
from swarmfit.study.loading import load_study
from swarmfit.study.running import run_study
from swarmfit.study.study import Study

__all__ = ["FrontStudy", "Study", "load_study", "run_study"]
