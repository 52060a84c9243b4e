"""BP networks whose starting weights a swarm finds."""

from swarmfit.models.bp.estimators import BPClassifier, BPRegressor

__all__ = ["BPClassifier", "BPRegressor"]
