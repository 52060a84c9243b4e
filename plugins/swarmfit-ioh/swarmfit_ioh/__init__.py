"""BBOB and CEC 2022 for swarmfit, through IOHexperimenter."""

import swarmfit as sf

SUITES = {
    suite: tuple(f"{suite}_f{number}" for number in range(1, size + 1))
    for suite, size in (("bbob", 24), ("cec2022", 12))
}


@sf.hookimpl
def swarmfit_problems() -> dict[str, str]:
    names = [name for suite in SUITES.values() for name in suite]
    return {name: f"swarmfit_ioh.problems:MAKERS.{name}" for name in names}


@sf.hookimpl
def swarmfit_suites() -> dict[str, tuple[str, ...]]:
    return SUITES
