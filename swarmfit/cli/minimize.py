"""`swarmfit minimize`."""

import importlib.util
import math
import re
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from swarmfit.checks import choose
from swarmfit.cli import printing
from swarmfit.cli.front import FrontFlags, point_text, print_front
from swarmfit.cli.model_search import ModelSearchFlags
from swarmfit.cli.options import Json, parse_option
from swarmfit.cli.searching import LimitFlags, SearchRequest, SimulatorFlags
from swarmfit.errors import InputError
from swarmfit.files import json_text, plain

if TYPE_CHECKING:
    from swarmfit.engine.fronts.front import Front

MODULE = "swarmfit_user_objective"


def load_objective(
    name: str, bounds: str | None, dim: int | None, shift: int | None, objectives: int | None = None
) -> tuple[dict[str, Any], Path | None]:
    """The arguments of `minimize` that say what to minimize, and the user's file if any."""
    from swarmfit.engine.problem import Problem, get_problem

    file, _, function = name.rpartition(":")
    if name.endswith(".py"):
        raise InputError(f"Name the function too, as in {name}:objective.")
    if not file:
        listed = 0 if bounds is None else len(parse_bounds(bounds, dim))
        problem = get_problem(name, dim or (listed if listed > 1 else None), shift, objectives)
        ranges = None if bounds is None else parse_bounds(bounds, problem.dim)
        return {"fun": problem, "bounds": ranges}, None
    if shift is not None:
        raise InputError("--shift moves a registered problem's optimum, not your function's.")
    source = Path(file).absolute()
    members = vars(import_file(source))
    callables = {key.lower(): item for key, item in members.items() if callable(item)}
    fun = members.get(function)
    if not callable(fun):
        fun = choose(f"function in {file}:", function, callables)
    ranges = members.get("bounds") if bounds is None else parse_bounds(bounds, dim)
    if ranges is None and not isinstance(fun, Problem):
        raise InputError(
            f"There are no bounds. Give --bounds=-5:5,0:1, or define bounds in {file}."
        )
    if bounds is None and dim is not None:
        raise InputError("For a function in a file, --dim needs --bounds.")
    return {"fun": fun, "bounds": ranges, "constraints": members.get("constraints")}, source


def parse_bounds(text: str, dim: int | None) -> list[tuple[float, float]]:
    """Any punctuation may separate the numbers, so ``[(-5, 5), (0, 1)]`` reads as ``-5:5,0:1``."""
    try:
        numbers = [float(part) for part in re.split(r"[\s:,;()\[\]]+", text) if part]
        ranges = list(zip(numbers[::2], numbers[1::2], strict=True))
    except ValueError:
        raise InputError(
            f"--bounds takes a LOW:HIGH range for each variable, such as -5:5,0:1; not {text!r}."
        ) from None
    if dim is not None and len(ranges) not in (1, dim):
        raise InputError(f"--bounds has {len(ranges)} ranges for {dim} variables.")
    return ranges * dim if dim and len(ranges) == 1 else ranges


def import_file(source: Path) -> ModuleType:
    import cloudpickle

    source.stat()  # A missing file gets the usual message.
    spec = importlib.util.spec_from_file_location(MODULE, source)
    if spec is None or spec.loader is None:
        raise InputError(f"{source.name} is not a Python file.")
    module = sys.modules[MODULE] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(source.parent))  # As when the file is run, it may import its siblings.
    with blaming_user_code(source):
        spec.loader.exec_module(module)
    cloudpickle.register_pickle_by_value(module)  # Workers cannot import it under this name.
    return module


@contextmanager
def blaming_user_code(source: Path | None) -> Iterator[None]:
    """Turn an error inside the user's file into one message that gives its line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        # A worker's traceback arrives as text, in the cause, and cloudpickle renames the file.
        report = "".join(traceback.format_exception(error))
        lines = re.findall(
            rf'File "(?:{re.escape(str(source))}|<dynamic-code>)", line (\d+)', report
        )
        if source is None or (not lines and isinstance(error, ValueError | TypeError | OSError)):
            raise
        place = f"{source.name}, line {lines[-1]}" if lines else source.name
        raise InputError(f"{place}: {type(error).__name__}: {error}") from error


def load_program(line: str, bounds: str | None, dim: int | None) -> dict[str, Any]:
    from swarmfit.engine.simulators import Program

    if bounds is None:
        raise InputError("--command needs --bounds, such as --bounds=-5:5,0:1.")
    ranges = parse_bounds(bounds, dim)
    return {"fun": Program(line, len(ranges)), "bounds": ranges}


@printing.announcing_compilation()
def minimize(
    *,
    problem: Annotated[
        str | None,
        typer.Argument(
            metavar="[PROBLEM]",
            help="A registered problem such as rastrigin (see swarmfit list), or your own as "
            "file.py:function.",
        ),
    ] = None,
    bounds: Annotated[
        str | None,
        Option(
            metavar="LOW:HIGH,...",
            help="A range for each variable, or one range for all with --dim. By default those "
            "that the problem or the file defines.",
        ),
    ] = None,
    dim: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="The number of variables. By default the number of ranges in --bounds, or the "
            "problem's own, which is 30 for most that scale.",
        ),
    ] = None,
    shift: Annotated[
        int | None,
        Option(
            metavar="SEED",
            help="Move a registered problem's optimum away from the centre, with this seed. By "
            "default it is not moved.",
        ),
    ] = None,
    objectives: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="The number of objectives. By default the problem's own. A function or a program "
            "is called once more to count them, or once by each worker.",
        ),
    ] = None,
    method: Annotated[
        str,
        Option(
            "--method",
            "--optimizer",
            metavar="NAME",
            help="The optimizer (see swarmfit list). With auto, one is chosen to suit the problem.",
        ),
    ] = "auto",
    settings: Annotated[
        list[str] | None,
        Option(
            "--option",
            metavar="NAME=VALUE",
            help="A setting of the optimizer, such as topology=ring. Repeatable.",
        ),
    ] = None,
    pop_size: Annotated[
        int | None, Option(metavar="N", help="The population size. By default the optimizer's own.")
    ] = None,
    limits: LimitFlags,
    maximize: Annotated[
        bool, Option("--maximize", help="Maximize the objective, or all the objectives.")
    ] = False,
    seed: Annotated[int, Option(min=0, metavar="N", help="The random seed of the search.")] = 0,
    workers: Annotated[
        int | None,
        Option(
            metavar="N",
            help="The number of parallel workers that evaluate points, or -1 for one on each "
            "core. By default points are evaluated one after another.",
        ),
    ] = None,
    checkpoint: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Save the run's progress in this file. The same command then resumes from it.",
        ),
    ] = None,
    front_flags: FrontFlags,
    simulator: SimulatorFlags,
    model_flags: ModelSearchFlags,
    as_json: Json = False,
) -> None:
    """Minimize a problem, a function, a program or a fitted model.

    With one objective it finds the best point, and with several their Pareto front.
    """
    from swarmfit.engine.fronts.front import Front
    from swarmfit.engine.search import INTERRUPTED

    options = dict(map(parse_option, settings or []))
    if pop_size is not None:
        options["pop_size"] = pop_size
    model_flags.check(
        {"PROBLEM": problem, "--bounds": bounds, "--dim": dim, "--shift": shift}
        | {"--command": simulator.command, "--objectives": objectives}
    )
    request = SearchRequest(
        {}, method, options, maximize, seed, workers, checkpoint, limits, simulator
    )
    settled: dict[str, Any] = {"method": method.lower(), "seed": seed}
    if model_flags.model is not None:
        with _quietly(as_json):
            record = model_flags.search(request, front_flags) | settled
        record["optimum"] = None
        printing.print_notes(record["notes"])
        _report_point(record, record["fun"], as_json)
        _exit_unless_solved(record)
        return
    if simulator.command is not None:
        if problem is not None or shift is not None:
            raise InputError("--command is the problem. Leave out PROBLEM and --shift.")
        problem = simulator.command
    elif problem is None:
        raise InputError(
            "Name a problem, such as rastrigin or file.py:function, or give --model or --command."
        )
    with _quietly(as_json):
        if simulator.command is not None:
            objective, source = load_program(simulator.command, bounds, dim), None
        else:
            objective, source = load_objective(problem, bounds, dim, shift, objectives)
        front_flags.check(maximize, [path for path in (source, checkpoint) if path])
        with blaming_user_code(source):
            result = replace(request, objective=objective).run(objectives, front_flags)
    fields = "x", "fun", "violation", "success", "message", "nfev", "nit"
    record = {name: plain(getattr(result, name)) for name in fields}
    record |= {"problem": problem} | settled
    is_changed = maximize or bounds or any(front_flags.wishes() or [])
    # Unless it was changed, the problem's known optimum still holds.
    known = None if is_changed else objective["fun"]
    if isinstance(result, Front):
        if INTERRUPTED in result.message and checkpoint and front_flags.out:
            # Files of the unfinished front would make the same command refuse to go on.
            printing.print_notes(["--out is written once the same command has finished the run."])
            front_flags = replace(front_flags, out=None)
        _report_front(result, record, front_flags, known, as_json)
    else:
        _report_point(record | {"optimum": getattr(known, "optimum", None)}, result.fun, as_json)
    _exit_unless_solved(record)


@contextmanager
def _quietly(as_json: bool) -> Iterator[None]:
    from swarmfit.engine.search import INTERRUPTED

    with printing.output_diverted() if as_json else nullcontext(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", INTERRUPTED)
        yield


def _exit_unless_solved(record: dict[str, Any]) -> None:
    from swarmfit.engine.search import INTERRUPTED

    if not record["success"]:
        is_interrupted = INTERRUPTED in record["message"]
        raise typer.Exit(printing.CTRL_C if is_interrupted else printing.NO_SOLUTION)


def _report_point(record: dict[str, Any], value: float, as_json: bool) -> None:
    if as_json:
        print(json_text(record))
    else:
        _print_summary(record | {"fun": value})


def _report_front(
    front: "Front", record: dict[str, Any], flags: FrontFlags, known: Any, as_json: bool
) -> None:
    failures, record = flags.write(front, known), record | flags.record(front)
    if as_json:
        print(json_text(record))
    else:
        _print_run(record)
        print_front(front, record, in_full=bool(failures))
    if failures:
        raise failures[0]


def _print_run(record: dict[str, Any]) -> None:
    print(f"Problem  {record['problem']}, by {record['method']} with seed {record['seed']}")
    print(f"Run      {record['nfev']:,} evaluations. {record['message']}")


def _print_summary(record: dict[str, Any]) -> None:
    value = "undefined" if math.isnan(record["fun"]) else f"{record['fun']:.10g}"
    known = "" if record["optimum"] is None else f" (the optimum is {record['optimum']:.10g})"
    _print_run(record)
    printing.print_lines({"Value": value + known, "Point": point_text(record["x"])})
