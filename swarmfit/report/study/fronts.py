"""What a report says of the indicators, where the problems have several objectives."""

from swarmfit.engine.fronts.front import MOST_EXACT
from swarmfit.study import FrontStudy
from swarmfit.study.indicators import CORNER, HYPERVOLUME, INDICATORS, SAMPLES
from swarmfit.tables import counted, listed


def other_view(study: FrontStudy) -> FrontStudy:
    """The study by the indicator that it is not ranked by."""
    return study.by(next(name for name in INDICATORS if name != study.indicator.name))


def cautions(study: FrontStudy) -> list[str]:
    notes, results = [], study.results
    if study.pooled:
        notes.append(
            f"No true front is known for {listed(study.pooled)}, so the best points of all this "
            "study's runs stand in for it. Those indicators change when runs are added, and cannot "
            "be compared with another study's."
        )
    if len(empty := results[results["hypervolume"] == 0]):
        order = " They rank behind the others, by their IGD+." * (study.indicator is HYPERVOLUME)
        notes.append(
            f"The hypervolume is 0 in {counted(len(empty), 'run')}, on "
            f"{listed(empty['problem'].unique())}: no point came within the reference point.{order}"
        )
    if len(infeasible := results[results["violation"] > 0]):
        notes.append(
            f"No feasible point was found in {counted(len(infeasible), 'run')}, on "
            f"{listed(infeasible['problem'].unique())}. Such runs have no indicators, and rank "
            "behind the feasible ones."
        )
    return notes


def facts(study: FrontStudy) -> list[tuple[str, object]]:
    indicator, described = study.indicator, study.problems.values()
    stated = ", unless a problem states its own" * any(it["reference_point"] for it in described)
    estimate = f"; beyond {MOST_EXACT} objectives, an estimate from {SAMPLES:,} directions"
    estimate *= any(each["objectives"] > MOST_EXACT for each in described)
    order = ", those with none by IGD+" * (indicator is HYPERVOLUME)
    return [
        (
            "Fronts",
            f"up to {study.front_size:,} evenly spread points, from the best of all that a run "
            "evaluated, whatever its population",
        ),
        ("Scale", "each objective from 0 at the reference front's ideal to 1 at its nadir"),
        ("Hypervolume", f"up to {CORNER} in each objective{stated}{estimate}; more is better"),
        (
            "IGD+",
            "the mean distance from a point of the reference front to the nearest point that a "
            "run's front dominates; less is better",
        ),
        (
            "Order",
            f"feasible runs by {indicator.title}{order}, then infeasible ones by violation, then "
            "failed ones",
        ),
    ]


def reference_text(study: FrontStudy, problem: str) -> str:
    origin = "the best of all runs" if problem in study.pooled else "known"
    return f"{origin}, {counted(len(study.reference_front(problem)), 'point')}"
