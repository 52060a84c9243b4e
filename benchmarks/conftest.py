import time

import pytest

import isolation
import summary

isolation.isolate()

SLOW_SECONDS = 0.1
TIMINGS = pytest.StashKey[list]()


@pytest.fixture
def measure(benchmark, request):
    """Time `run`, which is already compiled, and enter it in the summary if it passes `check`."""

    def measure(run, check=None, *, target, case, contender, evaluations=1):
        start = time.perf_counter()
        result = run()
        first = time.perf_counter() - start
        if check:
            check(result)
        if not benchmark.enabled:
            benchmark(lambda: result)  # pytest-benchmark warns if it goes unused
            return

        benchmark.group = f"{target.name}: {case}"
        benchmark.extra_info.update(contender=contender, evaluations=evaluations)
        if first > SLOW_SECONDS:
            # Calibrating would double the calls. The first one counts as a round.
            rounds = request.config.getoption("benchmark_min_rounds")
            benchmark.pedantic(run, rounds=max(1, rounds - 1))
        else:
            benchmark(run)
        seconds = min(first, benchmark.stats["min"]) / evaluations
        timings = request.config.stash.setdefault(TIMINGS, [])
        timings.append(summary.Timing(target, case, contender, seconds))

    return measure


def pytest_terminal_summary(terminalreporter, config):
    for line in summary.markdown(config.stash.get(TIMINGS, [])):
        terminalreporter.write_line(line)
