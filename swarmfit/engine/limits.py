"""When a run stops."""

from dataclasses import dataclass
from typing import Any

from swarmfit.checks import positive, real, whole

EVALS_PER_DIMENSION = 10_000
ENDLESS = 2**62


@dataclass
class Limits:
    max_evals: int | None = None
    max_iter: int | None = None
    max_time: float | None = None
    target: float | None = None
    stall: int | None = None

    def __post_init__(self) -> None:
        checks: dict[str, Any] = {"max_time": positive, "target": real}
        for name, value in vars(self).items():
            if value is not None:
                setattr(self, name, checks.get(name, whole)(name, value))

    @property
    def has_budget(self) -> bool:
        return bool(self.max_evals or self.max_iter or self.max_time)

    @property
    def paced_by_time(self) -> bool:
        return self.has_budget and not (self.max_evals or self.max_iter)

    @property
    def open_ended(self) -> bool:
        """Whether a run may end as soon as it has converged."""
        return not self.has_budget and self.target is None

    def planned_evals(self, dim: int) -> int:
        return self.max_evals or EVALS_PER_DIMENSION * dim

    def most_evals(self, dim: int) -> int:
        return self.max_evals or (ENDLESS if self.has_budget else self.planned_evals(dim))
