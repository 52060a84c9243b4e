"""Reading a study from its store."""

import logging
import os
from pathlib import Path

from swarmfit.checks import real
from swarmfit.errors import InputError
from swarmfit.study.front_study import FrontStudy
from swarmfit.study.indicators import indicator_named
from swarmfit.study.store import Store
from swarmfit.study.study import TOLERANCE, Study


def load_study(
    store: str | os.PathLike[str], tolerance: float = TOLERANCE, *, indicator: str | None = None
) -> Study:
    """Read all the runs in a study's store, whether or not the study has finished.

    Parameters
    ----------
    store
        The SQLite file that `run_study` or ``swarmfit bench`` wrote.
    tolerance, indicator
        As for `run_study`. They may differ from the values that the study was run with.

    Returns
    -------
    Study
        The results. With several objectives, a `FrontStudy`.

    Examples
    --------
    >>> settings = {"dim": 2, "runs": 3, "max_evals": 200, "bias": False}
    >>> study = sf.run_study(["pso", "de"], ["sphere"], store="study.sqlite", **settings)
    >>> sf.load_study("study.sqlite")
    <Study of 2 optimizers on 1 problem, 6 runs>
    """
    kept = Store(Path(store).absolute())
    kept.path.stat()  # A missing file gets the usual error.
    kept.check()
    if not kept.size:
        raise InputError(f"{kept.path} is empty, and holds no study. Choose another file.")
    stored = kept.descriptions()
    lengths = dict(kept.rows("SELECT problem, MAX(run) + 1 FROM runs GROUP BY problem"))
    ranked = [name for name in lengths if not stored["problems"][name]["probe"]]
    runs = max((lengths[name] for name in ranked), default=0)
    names = list(stored["optimizers"]), list(stored["problems"])
    arguments = kept, *names, runs, real("tolerance", tolerance, least=0)
    if stored["settings"]["study"].get("front_size"):
        return FrontStudy(*arguments, indicator=indicator_named(indicator))
    if indicator is not None:
        raise InputError(f"indicator needs several objectives, and {kept.path} has one.")
    study = Study(*arguments)
    if note := study.wrong_functions_note:
        # Logged, because a filter that turns warnings into errors would make the study unreadable.
        logging.getLogger("swarmfit").warning(note)
    return study
