"""Timings set beside their targets, as Markdown tables."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import geometric_mean
from typing import NamedTuple

OURS = "swarmfit"


@dataclass(frozen=True)
class Speedup:
    """A floor under the fastest peer's time over ours: in geometric mean, and in every case."""

    name: str
    mean: float
    worst: float

    def lines(self, cases):
        yield from header("case", OURS, "fastest peer", "its form", "ratio")
        ratios = []
        for case, times in cases.items():
            ours = times.get(OURS)
            peer = min((name for name in times if name != OURS), key=times.get, default=None)
            ratio = "-"
            if ours and peer:
                ratios.append(times[peer] / ours)
                ratio = f"{ratios[-1]:.2f}"
            yield row(case, duration(ours), duration(times.get(peer)), peer or "-", ratio)
        if ratios:
            yield from header(f"over {len(ratios)} cases", "ratio", "target", "met")
            for label, ratio, floor in (
                ("geometric mean", geometric_mean(ratios), self.mean),
                ("worst", min(ratios), self.worst),
            ):
                yield row(label, f"{ratio:.2f}", f"{floor:g}", "yes" if ratio >= floor else "NO")


@dataclass(frozen=True)
class Overhead:
    """A ceiling on our time beyond that of a baseline, which is a case of its own."""

    name: str
    baseline: str
    seconds: float

    def lines(self, cases):
        bare = cases.get(self.baseline, {}).get(self.baseline)
        yield from header("case", OURS, self.baseline, "overhead", "target", "met")
        for case, times in cases.items():
            if OURS in times:
                extra = None if bare is None else times[OURS] - bare
                met = "-" if extra is None else "yes" if extra < self.seconds else "NO"
                yield row(case, *map(duration, (times[OURS], bare, extra, self.seconds)), met)


class Timing(NamedTuple):
    target: Speedup | Overhead
    case: str
    contender: str
    seconds: float


def markdown(timings):
    targets = defaultdict(lambda: defaultdict(dict))
    for target, case, contender, seconds in timings:
        targets[target][case][contender] = seconds
    for target, cases in targets.items():
        yield from ("", f"### {target.name}")
        yield from target.lines(cases)


def header(*names):
    return "", row(*names), row(*["---"] * len(names))


def row(*cells):
    return f"| {' | '.join(cells)} |"


def duration(seconds):
    if seconds is None:
        return "-"
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.4g} {unit}"
    return f"{seconds / 1e-9:.4g} ns"
