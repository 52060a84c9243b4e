"""Objectives that may fail or hang, and programs as objectives."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.engine import worker
from swarmfit.engine.executors import Processes, pickled
from swarmfit.engine.objective import Objective
from swarmfit.errors import InputError

MOST_TRIES = 50  # Points to try, to find one at which the constraints can be counted.


class Overdue(Exception):
    pass


class Child:
    """A process for one call at a time, which can be ended with all that it has started."""

    def __init__(self, objective: bytes) -> None:
        self.pool = Processes(objective, 1)
        # The start-up does not count towards the timeout.
        self.pid = self.pool.submit(worker.lead_group).result()

    def close(self) -> None:
        if hasattr(os, "killpg"):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
        self.pool.close()


@dataclass(frozen=True)
class Guarded(Objective):
    """Evaluates `inner` one point at a time. A call that fails or times out gives NaN."""

    inner: Objective
    passed_over: tuple[type[BaseException], ...]
    timeout: float | None
    # The number of constraint values, once it is known.
    counts: list[int] = field(default_factory=list)
    children: dict[int, Child] = field(default_factory=dict)  # By the thread that they serve.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"children": {}}

    def child(self) -> Child:
        if (thread := threading.get_ident()) not in self.children:
            self.children[thread] = Child(pickled(self.inner, "With a timeout, the objective"))
        return self.children[thread]

    def call(self, step: Callable[[Objective, Matrix], Any], point: Vector) -> Any:
        if self.timeout is None:
            return step(self.inner, point[np.newaxis])
        future = self.child().pool.submit(step, point[np.newaxis])
        try:
            error = future.exception(self.timeout)
        except TimeoutError:
            error = Overdue(f"A call took more than the timeout of {self.timeout:g} seconds.")
        if error is None:
            return future.result()
        if isinstance(error, Overdue | BrokenExecutor):
            self.children.pop(threading.get_ident()).close()
        raise error

    def prepare(self, starts: Matrix, known: int | None = None) -> None:
        """Count the constraints, so that an outcome can stand in for a call that fails."""
        if known is not None:
            self.counts.append(known)
            return
        space, draws = self.space, np.random.default_rng(0).random((MOST_TRIES, self.space.dim))
        points = space.numbers(
            np.vstack([starts, space.lower + draws * (space.upper - space.lower)])
        )
        if self.timeout is not None:
            # Failing to send the objective is an error, not a failed call to be skipped.
            self.child()
        for point in points[:-1]:
            with suppress(*self.passed_over):
                self.counts.append(self.call(type(self.inner).count_constraints, point))
                return
        self.counts.append(self.call(type(self.inner).count_constraints, points[-1]))

    def count_constraints(self, numbers: Matrix) -> int:
        return self.counts[0]

    def evaluate(self, numbers: Matrix, gathered: list[Any], deadline: float) -> None:
        rows = []
        try:
            for point in numbers:
                try:
                    rows.append(self.call(type(self.inner).outcomes, point)[0])
                    if not self.counts:
                        self.counts.append(len(rows[0]) - self.objectives)
                except self.passed_over as error:
                    if isinstance(error, InputError) and Exception not in self.passed_over:
                        raise
                    rows.append(np.full(self.objectives + sum(self.counts), np.nan))
                if monotonic() >= deadline:
                    return
        finally:
            gathered += [np.array(rows)] * bool(rows)

    def gradient(self, numbers: Matrix) -> Vector:
        try:
            return np.asarray(self.call(Objective.gradient, numbers[0]))
        except self.passed_over as error:
            if isinstance(error, InputError):
                raise
            return np.full(self.space.dim, np.nan)

    def raise_cause(self, point: Vector) -> None:
        """Repeat a call, and let its error reach the user."""
        try:
            self.call(type(self.inner).outcomes, point)
        except Overdue as error:
            raise InputError(str(error)) from None

    def close(self) -> None:
        while self.children:
            self.children.popitem()[1].close()


class Program:
    """A command as an objective. It runs without a shell, and no value adds an argument."""

    def __init__(self, line: str, dim: int) -> None:
        try:
            self.words = shlex.split(line, posix=os.name != "nt")
        except ValueError as error:
            raise InputError(f"--command cannot be read: {error}.") from None
        if not self.words or not shutil.which(self.words[0]):
            raise InputError(f"--command must start with a program that can be run, not {line!r}.")
        if operators := [word for word in self.words if re.fullmatch(r"[|&;]+|<|\d?>.*", word)]:
            raise InputError(
                f"No shell reads --command, so {operators[0]} would do nothing. Put it in a script."
            )
        numbers = {int(it) for word in self.words for it in re.findall(r"\{x(\d+)\}", word)}
        if numbers and numbers != set(range(1, dim + 1)):
            raise InputError(f"--command must name each of {{x1}} to {{x{dim}}}, or none of them.")
        self.words += [f"{{x{j + 1}}}" for j in range(dim) if not numbers]

    def __call__(self, x: Vector) -> float | list[float]:
        values = [np.format_float_positional(each, trim="-") for each in x]
        words = [
            re.sub(r"\{x(\d+)\}", lambda it: values[int(it[1]) - 1], word) for word in self.words
        ]
        done = subprocess.run(
            words,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if done.returncode:
            said = done.stderr.strip().rpartition("\n")[2]
            raise InputError(f"{shlex.join(words)} ended with status {done.returncode}. {said}")
        last = done.stdout.strip().rpartition("\n")[2]
        try:
            # A comma alone may be a decimal one.
            numbers = [float(word) for word in re.split(r",?\s+", last.strip())]
        except ValueError:
            raise InputError(
                f"{shlex.join(words)} must print one number as its last line, or one for each "
                f"objective with spaces between them, not {last!r}."
            ) from None
        return numbers if len(numbers) > 1 else numbers[0]
