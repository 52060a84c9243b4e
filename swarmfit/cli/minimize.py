"""`swarmfit minimize`."""

import importlib.util
import json
import math
import re
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from swarmfit.checks import choose
from swarmfit.cli import printing
from swarmfit.cli.options import Json, arguments_of, option, parse_option
from swarmfit.errors import InputError
from swarmfit.files import METRICS_FILE, json_text, model_file, plain

if TYPE_CHECKING:
    from swarmfit.workflow import ModelObjective

MODULE = "swarmfit_user_objective"

MODEL_EVALS = 20_000  # The usual 10,000 an input would be minutes for a wide table.


def load_objective(
    name: str, bounds: str | None, dim: int | None, shift: int | None
) -> tuple[dict[str, Any], Path | None]:
    """The arguments of `minimize` that say what to minimize, and the user's file if any."""
    from swarmfit.engine.problem import Problem, get_problem

    file, _, function = name.rpartition(":")
    if name.endswith(".py"):
        raise InputError(f"Name the function too, as in {name}:objective.")
    if not file:
        listed = 0 if bounds is None else len(parse_bounds(bounds, dim))
        problem = get_problem(name, dim or (listed if listed > 1 else None), shift)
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


@dataclass(frozen=True)
class ModelSearchFlags:
    model: Path | None = option(
        "Search a fitted model's inputs, where its training rows are.", "PATH"
    )
    output: str | None = option("Which of the model's targets or classes.", "NAME")
    fix: list[str] | None = option("Hold one of its inputs; repeatable.", "NAME=VALUE")
    fractions: bool = option(
        "Let its inputs of whole numbers take values between.", name="--fractions", default=False
    )
    extrapolate: bool = option(
        "Search also combinations unlike any training row.", name="--extrapolate", default=False
    )

    def objective(self, rivals: dict[str, Any]) -> "ModelObjective | None":
        """None without --model. `rivals` are the arguments that cannot go with it."""
        if self.model is None:
            if given := arguments_of(self):
                raise InputError(f"{given[0]} needs --model.")
            return None
        from swarmfit.archive import load
        from swarmfit.workflow import ModelObjective

        if given := [name for name, value in rivals.items() if value is not None]:
            raise InputError(f"--model is the problem and brings its ranges. Leave out {given[0]}.")
        fixed = {}
        for text in self.fix or []:
            name, equals, value = text.rpartition("=")
            if not equals:
                raise InputError(f"--fix takes NAME=VALUE, such as age=28; not {text!r}.")
            fixed[name] = value
        model = load(model_file(self.model))
        return ModelObjective(model, self.output, fixed, self.fractions, self.extrapolate)

    def notes_on_scores(self) -> list[str]:
        """The best point is worth no more than the model, whose scores a folder of fit holds."""
        from swarmfit.metrics import METRIC_TITLES

        with suppress(OSError, ValueError, KeyError, TypeError):
            test = json.loads(Path(str(self.model), METRICS_FILE).read_bytes())["test"]
            metric = "r2" if "r2" in test else "balanced_accuracy"
            return [f"The model's test score is {METRIC_TITLES[metric]} = {test[metric]:.3g}."]
        return []


@dataclass(frozen=True)
class LimitFlags:
    max_evals: int | None = option("Most evaluations.")
    max_iter: int | None = option("Most iterations.")
    max_time: float | None = option("Most seconds.")
    target: float | None = option("Stop at this value.")
    stall: int | None = option("Stop after so many iterations without gain.")
    tol: float | None = option("Stop once the later half of the run has gained less than this.")


@dataclass(frozen=True)
class SimulatorFlags:
    command: str | None = option(
        "A program that takes the values as arguments, or at {x1}, {x2}, ... and prints the cost.",
        "LINE",
    )
    on_error: str = option(
        "With skip, a failed point counts as the worst.", "raise|skip", default="raise"
    )
    timeout: float | None = option("End a call after so many seconds, and go on.")
    noisy: bool = option(
        "Values differ from call to call; auto also finds that out.", default=False
    )

    def objective(self, bounds: str | None, dim: int | None) -> dict[str, Any]:
        from swarmfit.engine.simulators import Program

        if bounds is None:
            raise InputError("--command needs --bounds, such as --bounds=-5:5,0:1.")
        ranges = parse_bounds(bounds, dim)
        return {"fun": Program(str(self.command), len(ranges)), "bounds": ranges}


@printing.announcing_compilation()
def minimize(
    *,
    problem: Annotated[
        str | None,
        typer.Argument(metavar="[PROBLEM]", help="A registered name, or file.py:function."),
    ] = None,
    bounds: Annotated[
        str | None,
        Option(
            metavar="LOW:HIGH,...",
            help="A range for each variable, or one for all with --dim; by default the file's.",
        ),
    ] = None,
    dim: Annotated[int | None, Option(min=1, help="The number of variables.")] = None,
    shift: Annotated[int | None, Option(help="A seed that moves a benchmark's optimum.")] = None,
    method: Annotated[
        str, Option("--method", "--optimizer", metavar="NAME", help="See swarmfit list.")
    ] = "auto",
    settings: Annotated[
        list[str] | None,
        Option("--option", metavar="NAME=VALUE", help="A setting of the method; repeatable."),
    ] = None,
    pop_size: Annotated[int | None, Option(help="The size of the population.")] = None,
    limits: LimitFlags,
    maximize: Annotated[bool, Option("--maximize", help="Seek the greatest value.")] = False,
    seed: Annotated[int, Option(min=0, help="One seed gives one result.")] = 0,
    workers: Annotated[int | None, Option(help="Evaluate in parallel; -1 is all cores.")] = None,
    checkpoint: Annotated[
        Path | None, Option(metavar="FILE", help="Keep the run here, and resume from it.")
    ] = None,
    simulator: SimulatorFlags,
    model_flags: ModelSearchFlags,
    as_json: Json = False,
) -> None:
    """Find the best point of a registered problem, your function or program, or a model."""
    from swarmfit.engine import minimize as engine
    from swarmfit.engine.search import INTERRUPTED

    options = dict(map(parse_option, settings or []))
    if pop_size is not None:
        options["pop_size"] = pop_size
    fitted = model_flags.objective(
        {"PROBLEM": problem, "--bounds": bounds, "--dim": dim, "--shift": shift}
        | {"--command": simulator.command}
    )
    if fitted is not None:
        problem = f"the {'greatest' if maximize else 'least'} {fitted.title}"
        if (limits.max_evals, limits.max_iter, limits.max_time) == (None, None, None):
            limits = replace(limits, max_evals=MODEL_EVALS)
    elif simulator.command is not None:
        if problem is not None or shift is not None:
            raise InputError("--command is the problem. Leave out PROBLEM and --shift.")
        problem = simulator.command
    elif problem is None:
        raise InputError(
            "Name a problem, such as rastrigin or file.py:function, or give --model or --command."
        )
    with printing.output_diverted() if as_json else nullcontext(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", INTERRUPTED)
        if simulator.command is not None:
            objective, source = simulator.objective(bounds, dim), None
        elif fitted is None:
            objective, source = load_objective(problem, bounds, dim, shift)
        else:
            objective, source = fitted.arguments(maximize), None
        with blaming_user_code(source):
            search: Any = engine.maximize if maximize else engine.minimize
            result = search(
                **objective,
                method=method,
                options=options,
                **asdict(limits),
                seed=seed,
                noisy=simulator.noisy or None,
                on_error=simulator.on_error,
                timeout=simulator.timeout,
                workers=workers,
                checkpoint=checkpoint,
                progress=sys.stderr.isatty(),
            )
    fields = "x", "fun", "violation", "success", "message", "nfev", "nit"
    record = {name: plain(getattr(result, name)) for name in fields}
    optimum = None if maximize or bounds else getattr(objective["fun"], "optimum", None)
    record |= {"problem": problem, "method": method.lower(), "seed": seed, "optimum": optimum}
    if fitted is not None:
        record["notes"] = fitted.notes(result.x) + model_flags.notes_on_scores()
        printing.print_notes(record["notes"])
    if as_json:
        print(json_text(record))
    else:
        _print_summary(record | {"fun": result.fun})
    if not result.success:
        raise typer.Exit(printing.CTRL_C if INTERRUPTED in result.message else printing.NO_SOLUTION)


def _print_summary(record: dict[str, Any]) -> None:
    value = "undefined" if math.isnan(record["fun"]) else f"{record['fun']:.10g}"
    known = "" if record["optimum"] is None else f" (the optimum is {record['optimum']:.10g})"
    print(f"Problem  {record['problem']}, by {record['method']} with seed {record['seed']}")
    print(f"Run      {record['nfev']:,} evaluations. {record['message']}")
    print(f"Value    {value}{known}")
    # In full, because a rounded point can break a constraint that it lies on.
    if isinstance(record["x"], dict):
        lines = [f"{name} = {item!r}" for name, item in record["x"].items()]
        print("Point    " + "\n         ".join(lines))
    else:
        print(f"Point    {record['x']}")
