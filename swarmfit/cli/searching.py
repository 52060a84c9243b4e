"""The search that `swarmfit minimize` runs: for the best point, or for a front."""

import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swarmfit.cli.front import FrontFlags
from swarmfit.cli.options import arguments_of, option, stated
from swarmfit.errors import InputError

if TYPE_CHECKING:
    from swarmfit.engine.fronts.front import Front
    from swarmfit.engine.record import Result


@dataclass(frozen=True)
class LimitFlags:
    max_evals: int | None = option(
        "Stop after this many evaluations. If no limit is given, the budget is 10,000 for each "
        "variable.",
        "N",
    )
    max_iter: int | None = option("Stop after this many iterations.", "N")
    max_time: float | None = option("Stop after this many seconds.", "SECONDS")
    target: float | None = option(
        "Stop when a feasible point reaches this value. For one objective only.", "VALUE"
    )
    stall: int | None = option("Stop after this many iterations without improvement.", "N")
    tol: float | None = option(
        "Stop when the later half of the run has improved the value by less than this; the gain "
        "is relative if the value is above 1. For one objective only.",
        "GAIN",
    )


@dataclass(frozen=True)
class SimulatorFlags:
    command: str | None = option(
        "In place of PROBLEM, run this program for each point. It gets the values at {x1}, {x2} "
        "and so on, or else as its last arguments, and prints the objectives on its last line. It "
        "needs --bounds.",
        "LINE",
    )
    on_error: str = option(
        "What to do when an evaluation fails: raise stops the run, and skip counts the point as "
        "the worst.",
        "raise|skip",
        default="raise",
    )
    timeout: float | None = option(
        "End an evaluation after this many seconds, and count its point as the worst. By default "
        "there is no limit.",
        "SECONDS",
    )
    noisy: bool = option(
        "Declare that the objective gives different values for the same point. Without it, "
        "--method auto tests for noise. For one objective only.",
        default=False,
    )


@dataclass(frozen=True)
class SearchRequest:
    objective: dict[str, Any]
    method: str
    options: dict[str, Any]
    maximize: bool
    seed: int
    workers: int | None
    checkpoint: Path | None
    limits: LimitFlags
    simulator: SimulatorFlags

    @property
    def is_plain(self) -> bool:
        """Whether nothing says how to search, or for how long."""
        ways = self.options or self.workers or self.checkpoint
        is_auto = self.method.lower() == "auto"
        return is_auto and not ways and not arguments_of(self.limits, self.simulator)

    def check_one(self, flags: FrontFlags) -> None:
        """Refuse what a search with one objective cannot use."""
        if for_several := self._for_several(flags):
            raise InputError(f"{for_several[0]} can be used only with several objectives, not one.")

    def _for_several(self, flags: FrontFlags) -> list[str]:
        from swarmfit.engine.variants import as_optimizer

        takes_one = 1 in as_optimizer(self.method).objectives
        return arguments_of(flags)[:1] + [f"--method {self.method}"] * (not takes_one)

    def run(self, objectives: int | None, flags: FrontFlags) -> "Result | Front":
        from swarmfit.cli import counting

        fun, simulator = self.objective["fun"], self.simulator
        count = counting.evident_count(self.objective, objectives, self.checkpoint)
        for_several = self._for_several(flags)
        if count is None and for_several:
            count = counting.count_by_a_call(self.objective, simulator.on_error, simulator.timeout)
        if count == 1:
            self.check_one(flags)
            return self.best_point(fun)
        if count is None:
            try:
                return self.best_point(counting.Counting(fun, fewest=2))
            except counting.Counted as counted:
                [count] = counted.args
        counting.clear_false_start(self.checkpoint)
        return self.front(count, flags)

    def best_point(self, fun: Any) -> "Result":
        from swarmfit.engine.minimize import maximize, minimize

        search: Any = maximize if self.maximize else minimize
        keywords = self.keywords() | {"fun": fun, "noisy": self.simulator.noisy or None}
        result: Result = search(**keywords, **asdict(self.limits))
        return result

    def front(self, count: int, flags: FrontFlags) -> "Front":
        from swarmfit.engine.fronts.pareto import pareto

        limits = stated(self.limits)
        for_one: list[str] = [name for name in ("target", "tol") if name in limits]
        if for_one := for_one + ["noisy"] * self.simulator.noisy:
            raise InputError(f"--{for_one[0]} can be used only with one objective, not {count}.")
        flags.check_count(count)
        return pareto(
            **self.keywords(),
            **limits,
            objectives=count,
            maximize=flags.wishes() or self.maximize,
            front_size=flags.front_size,
        )

    def keywords(self) -> dict[str, Any]:
        return self.objective | {
            "method": self.method,
            "options": self.options,
            "seed": self.seed,
            "on_error": self.simulator.on_error,
            "timeout": self.simulator.timeout,
            "workers": self.workers,
            "checkpoint": self.checkpoint,
            "progress": sys.stderr.isatty(),
        }
