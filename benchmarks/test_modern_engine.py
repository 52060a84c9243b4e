"""DE, L-SHADE and CMA-ES on a sphere, against the compiled implementations."""

import math

import pytest

from peers import fcmaes_runs, minionpy_runs, modcma_runs, pygmo_runs, sezgi_runs
from runs import Case, prepare_swarmfit
from summary import OURS, Speedup

DE_TARGET = Speedup("DE and L-SHADE, time per evaluation", mean=3, worst=3)
CMAES_TARGET = Speedup("CMA-ES, time per evaluation", mean=2, worst=2)

# Each method's usual population. CMA-ES's budget ends about when it converges: past that, one
# implementation would restart with a larger population while another ground on in rounding noise.
CASES = [
    case
    for dim in (10, 40)
    for case in (
        Case("de", "sphere", dim, pop_size=10 * dim, evaluations=2000 * dim),
        Case("lshade", "sphere", dim, pop_size=18 * dim, evaluations=2000 * dim),
        Case("cmaes", "sphere", dim, pop_size=4 + int(3 * math.log(dim)), evaluations=180 * dim),
    )
]


def contenders(case):
    found = {OURS: prepare_swarmfit}
    for peer in (pygmo_runs, sezgi_runs, minionpy_runs, fcmaes_runs, modcma_runs):
        found |= peer.forms(case)
    return found


@pytest.mark.parametrize(
    ("case", "contender"), [(case, name) for case in CASES for name in contenders(case)], ids=str
)
def test_modern_engine(measure, case, contender):
    run = contenders(case)[contender](case)

    outcome = run()
    if contender == OURS:
        # It may stop on convergence, which is why the times are per evaluation.
        assert outcome.evaluations <= case.evaluations
    else:
        assert abs(outcome.evaluations - case.evaluations) <= case.pop_size
    assert math.isfinite(outcome.best)

    target = CMAES_TARGET if case.method == "cmaes" else DE_TARGET
    measure(
        run, target=target, case=str(case), contender=contender, evaluations=outcome.evaluations
    )
