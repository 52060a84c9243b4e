"""`swarmfit bench`."""

import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from swarmfit.cli import printing
from swarmfit.cli.front import wishes_in
from swarmfit.cli.options import (
    ColumnFlags,
    Json,
    ReadFlags,
    arguments_of,
    option,
    parse_option,
    stated,
)
from swarmfit.errors import InputError
from swarmfit.files import REPORT_BYTES, check_destinations, json_text, plain, result_folder

if TYPE_CHECKING:
    from swarmfit.study import Study
    from swarmfit.study.members import Case

CONNECT_SECONDS = 10

STORE_FILE = "study.sqlite"
USUAL, USUAL_FOR_SEVERAL = "hho,gwo,pso,ga,de", "nsga2,nsga3,moead,gde3,mopso"


def split_list(text: str) -> list[str]:
    return [part.strip() for part in re.split("[,，]", text) if part.strip()]


Entrant = tuple[str, dict[str, Any]]


def parse_optimizers(flag: str, text: str) -> list[tuple[str, Entrant]]:
    """Each with its name in the study, which ``LABEL=`` in front chooses."""
    from swarmfit.registry import registry
    from swarmfit.study.members import as_entrant

    known, entrants = registry().entries["optimizer"], []
    for part in split_list(text):
        head, *settings = part.split(":")
        label, _, name = (each.strip() for each in head.rpartition("="))
        is_stray_option = label and name.partition("+")[0].lower() not in known
        if is_stray_option or not all("=" in setting for setting in settings):
            raise InputError(
                f"{flag} cannot read {part!r}. Put commas between optimizers and a colon "
                "before each option, as in hho,Ring=pso:pop_size=50:topology=ring."
            )
        entrant = name, dict(map(parse_option, settings))
        entrants.append((as_entrant(label or None, entrant, {}).name, entrant))
    return entrants


def parse_one(flag: str, text: str) -> tuple[str, Entrant]:
    if len(found := parse_optimizers(flag, text)) != 1:
        raise InputError(f"{flag} takes one optimizer, not {text!r}.")
    return found[0]


def parse_ablation(text: str) -> dict[str, Entrant]:
    """The variant and its ablations. With a label, ``LABEL-levy`` is the one without ``levy``."""
    from swarmfit.study.members import ablations, as_entrant

    label, whole = parse_one("--ablate", text)
    is_labelled = label != as_entrant(None, whole, {}).name
    named = {}
    for gone, entrant in ablations(*whole).items():
        is_base = "+" not in entrant[0]
        own = f"{label}-{gone}".rstrip("-") if is_labelled and not is_base else None
        named[as_entrant(own, entrant, {}).name] = entrant
    return named


@dataclass(frozen=True)
class ProblemFlags:
    suite: str | None = option(
        "The suite of problems, such as shifted, classic, engineering, networks, zdt or dtlz (see "
        "swarmfit list). By default shifted; for multi-objective optimizers zdt, or dtlz with "
        "more than two objectives.",
        "NAME",
    )
    problems: str | None = option(
        "Problems to use in place of a suite, joined by commas: registered names, or "
        "file.py:function.",
        "NAMES",
    )
    dim: str | None = option(
        "The number of variables of the problems that scale, or several numbers such as 10,30,50. "
        "By default 30; a multi-objective problem has its published size.",
        "N",
    )
    shift: int | None = option(
        "Move the optima of the named problems away from the centre, with this seed. By default "
        "they are not moved.",
        "SEED",
        min=0,
    )
    objectives: int | None = option(
        "The number of objectives, for problems that take any number, such as dtlz. By default "
        "each problem's own.",
        "N",
        min=1,
    )
    bounds: str | None = option(
        "The range of each variable of a file.py:function. By default the bounds that the file "
        "defines.",
        "LOW:HIGH,...",
    )
    directions: str | None = option(
        "Whether to minimize or maximize each objective of a file.py:function. By default all are "
        "minimized.",
        "min,max,...",
    )
    data: Path | None = option(
        "Use as the problem the training of a network on this table. The options from --target on "
        "say how to read it, as in swarmfit fit.",
        "FILE",
    )
    hidden: int | None = option(
        "The number of hidden units, with --data or --suite networks. By default 8.", "N", min=1
    )

    @property
    def dims(self) -> list[int]:
        parts = split_list(self.dim or "")
        if self.dim is not None and not (
            parts and all(part.isdecimal() and int(part) for part in parts)
        ):
            raise InputError(
                f"--dim takes a number from 1 up, or a list such as 10,30; not {self.dim!r}."
            )
        return list(map(int, parts))

    def choose(
        self, usual: str, columns: ColumnFlags, reading: ReadFlags
    ) -> tuple[Any, str, list[Path]]:
        """The problems, a word for them, and the files that they come from."""
        suite = (self.suite or ("networks" if self.data else usual)).lower()
        self.refuse_idle(suite, arguments_of(columns, reading))
        if self.problems is not None:
            named = [self.named_problem(name) for name in split_list(self.problems)]
            from swarmfit.study.members import refuse_repeats

            refuse_repeats([name for name, _, _ in named], "problem")
            sources = [source for _, _, source in named if source]
            return {name: problem for name, problem, _ in named}, "problems", sources
        if suite != "networks":
            title = suite if self.objectives is None else f"{suite}-{self.objectives}"
            return suite, re.sub(r"\W+", "-", title), []
        from swarmfit.study.networks import HIDDEN, networks_suite, table_problem

        if self.data is None:
            return networks_suite(0, self.hidden or HIDDEN), suite, []
        samples = columns.choose(reading.read(self.data))
        printing.print_notes(
            [f"The target is {', '.join(samples.rows.targets)}, for {samples.task}."]
        )
        problem = table_problem(samples, self.hidden or HIDDEN)
        return {self.data.stem: problem}, self.data.stem, [self.data]

    def refuse_idle(self, suite: str, table_arguments: list[str]) -> None:
        """Refuse an option that would have no effect."""
        if self.problems is not None and (self.suite or self.data):
            raise InputError("--problems takes the place of --suite and --data. Give one of them.")
        if suite != "networks" and (self.data or self.hidden):
            raise InputError("--data and --hidden belong to --suite networks.")
        if suite == "networks" and self.dim:
            raise InputError("A network's size is set by --hidden, not by --dim.")
        if table_arguments and not self.data:
            raise InputError(f"{table_arguments[0]} says how to read a table. Add --data FILE.")
        for name, given in ("--bounds", self.bounds), ("--directions", self.directions):
            if given and ":" not in (self.problems or ""):
                raise InputError(
                    f"{name} is for your own function: add --problems file.py:function."
                )

    def named_problem(self, text: str) -> tuple[str, Any, Path | None]:
        if ":" not in text and not text.endswith(".py"):
            return text.lower(), text, None
        from swarmfit.cli.minimize import load_objective

        if self.bounds and len(self.dims) > 1:
            raise InputError("A function in a file has one size. Give --dim one number.")
        dim = self.dims[0] if self.bounds and self.dims else None
        keywords, source = load_objective(text, self.bounds, dim, None)
        if self.directions is not None:
            keywords["maximize"] = wishes_in(self.directions)
        # Without its folder, so that the study resumes from anywhere.
        return Path(text).name, keywords, source


@dataclass(frozen=True)
class OptimizerFlags:
    optimizers: str | None = option(
        "The optimizers to compare, joined by commas, or all. Each may have a label, variant "
        f"parts and settings, as in Mine=gwo+levy,pso:topology=ring. By default {USUAL}, or with "
        f"several objectives {USUAL_FOR_SEVERAL}.",
        "NAMES",
    )
    control: str | None = option(
        "Add a table of results in which this optimizer is tested against each of the others.",
        "NAME",
    )
    ablate: str | None = option(
        "Run an ablation of a variant such as gwo+tent+levy: compare it with itself without each "
        "part, and with its base.",
        "NAME",
    )
    pop_size: int | None = option(
        "The population size of every optimizer. By default each has its own.", "N"
    )

    @property
    def is_all(self) -> bool:
        return (self.optimizers or "").strip().lower() == "all"

    @property
    def follows_problems(self) -> bool:
        return self.is_all or not (self.optimizers or self.ablate)

    def listing(self, cases: "list[Case]") -> str:
        from swarmfit.study.matching import general_optimizers

        if not self.follows_problems:
            return self.optimizers or ""
        if not cases:
            return ""
        if self.is_all:
            return ",".join(general_optimizers(cases))
        return USUAL_FOR_SEVERAL if cases[0].objectives > 1 else USUAL

    def choose(self, cases: "list[Case]") -> tuple[dict[str, Entrant], str | None]:
        """The optimizers by their names in the study, and the control's.

        Without `cases`, it gives only those that the options name.
        """
        from swarmfit.study.members import refuse_repeats

        listed = parse_optimizers("--optimizers", self.listing(cases))
        refuse_repeats([name for name, _ in listed], "optimizer")
        added = {} if self.ablate is None else parse_ablation(self.ablate)
        control = self.control if self.control in added | dict(listed) else next(iter(added), None)
        if self.control not in (None, control):
            control, entrant = parse_one("--control", str(self.control))
            added = {control: entrant} | added
        for name, entrant in listed:
            if added.pop(name, entrant) != entrant:
                refuse_repeats([name, name], "optimizer")
        return added | dict(listed), control


@dataclass(frozen=True)
class StudyFlags:
    runs: int | None = option(
        "The number of runs of each optimizer on each problem. By default the suite's own, or "
        "else 30.",
        "N",
        min=1,
    )
    max_evals: int | None = option(
        "The number of evaluations in each run. By default the suite's own, or else 15,000, and "
        "25,000 with several objectives.",
        "N",
        min=1,
    )
    max_iter: int | None = option(
        "Give each run this many iterations, in place of --max-evals. This favours an optimizer "
        "that makes more evaluations in an iteration.",
        "N",
        min=1,
    )
    seed: int = option(
        "The random seed of the study, from which each run's seed is derived.",
        "N",
        min=0,
        default=0,
    )
    tolerance: float = option(
        "In the statistics, runs that end this close to the optimum are tied.",
        "ERROR",
        min=0,
        default=1e-8,
    )
    indicator: str | None = option(
        "With several objectives, what to rank the fronts by: hypervolume or igd_plus. By default "
        "hypervolume.",
        "NAME",
    )
    front_size: int | None = option(
        "With several objectives, the maximum number of points in each run's front. By default "
        "100.",
        "N",
        min=2,
    )
    bias: bool = option(
        "Whether to make the extra runs that measure each optimizer's bias towards the centre of "
        "the bounds.",
        default=True,
    )


@dataclass(frozen=True)
class WorkerFlags:
    workers: int | None = option("The number of this machine's cores to use. By default all.", "N")
    scheduler: str | None = option(
        "Run on the Dask cluster that has this scheduler, such as tcp://HOST:8786. This needs "
        "swarmfit[dask].",
        "ADDRESS",
    )

    @contextmanager
    def connected(self) -> Iterator[Any]:
        """What `run_study` takes as `workers`."""
        if self.scheduler is None:
            yield self.workers
            return
        if self.workers is not None:
            raise InputError(
                "With --scheduler, the cluster provides the workers. Leave out --workers."
            )
        if not re.search(r":\d+$", self.scheduler):
            raise InputError(f"--scheduler takes tcp://HOST:PORT, not {self.scheduler!r}.")
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install 'swarmfit[dask]'") from None
        # It logs tracebacks for a lost connection, which also reaches us as an error.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            client = Client(self.scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {self.scheduler!r} ({error}). "
                "Start one with `dask scheduler`, and give the address that it prints."
            ) from error
        with client:
            if not client.nthreads():
                printing.print_notes(
                    [f"Waiting for workers. Start one with: dask worker {self.scheduler}"]
                )
            yield client


@printing.announcing_compilation()
def bench(
    *,
    optimizer_flags: OptimizerFlags,
    problem_flags: ProblemFlags,
    study_flags: StudyFlags,
    report: Annotated[
        bool,
        Option(help="Whether to write report.html and its figures. The tables are always written."),
    ] = True,
    dynamics: Annotated[
        bool,
        Option(
            "--dynamics",
            help="Add figures of each problem's first run: diversity, exploration against "
            "exploitation, and the trajectory.",
        ),
    ] = False,
    worker_flags: WorkerFlags,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="The folder for the study. If it holds an earlier study, that one is resumed. By "
            "default study-SUITE.",
        ),
    ] = None,
    force: Annotated[
        bool,
        Option("--force", help="Replace files in the folder that this study did not write."),
    ] = False,
    as_json: Json = False,
    column_flags: ColumnFlags,
    read_flags: ReadFlags,
) -> None:
    """Compare optimizers on benchmark problems.

    Every optimizer gets the same budget. The results include statistical tests and a report.
    """
    diverted = printing.output_diverted if as_json else nullcontext
    with diverted(), printing.status("Preparing"):
        from swarmfit.report.study import PAGE, RUNS_FILE, own_files, result_files
        from swarmfit.study.matching import usual_suite
        from swarmfit.study.members import as_entrant
        from swarmfit.study.running import SOME_FAILED, run_study

        if dynamics and not report:
            raise InputError("--dynamics adds figures to the report. Leave out --no-report.")
        (entrants, control), pop_size = optimizer_flags.choose([]), optimizer_flags.pop_size
        named = [as_entrant(*each, {}) for each in entrants.items()]
        usual = usual_suite(named, problem_flags.objectives)
        problems, title, inputs = problem_flags.choose(usual, column_flags, read_flags)
    with result_folder(out or Path(f"study-{title}"), "") as folder:
        store = folder / STORE_FILE
        is_resumed = store.exists()

        def check(files: list[Path]) -> None:
            # What a study wrote can always be written again from its store.
            own = own_files(folder) if is_resumed else set()
            check_destinations(files, inputs, force=True)
            check_destinations([file for file in files if file not in own], [], force=force)

        check_destinations([store], inputs, force=True, size=REPORT_BYTES * report)
        check([folder / RUNS_FILE, *[folder / PAGE] * report])
        try:
            with diverted(), warnings.catch_warnings(), worker_flags.connected() as workers:
                warnings.filterwarnings("ignore", SOME_FAILED)
                study = run_study(
                    (lambda cases: optimizer_flags.choose(cases)[0])
                    if optimizer_flags.follows_problems
                    else entrants,
                    problems,
                    dim=problem_flags.dims,
                    shift=problem_flags.shift,
                    objectives=problem_flags.objectives,
                    **stated(study_flags),
                    options=None if pop_size is None else {"pop_size": pop_size},
                    store=store,
                    workers=workers,
                    progress=sys.stderr.isatty(),
                )
        except KeyboardInterrupt:
            print(f"Interrupted. The same command resumes from {store}.", file=sys.stderr)
            raise typer.Exit(printing.CTRL_C) from None
        check(result_files(study, folder, report, control, dynamics))  # Only now are all known.
        _print_study(study, control, as_json)
        _write_results(study, folder, report, control, dynamics, as_json)
    if len(study.failures):
        raise typer.Exit(printing.FAILED_RUNS)


def _print_study(study: "Study", control: str | None, as_json: bool) -> None:
    from swarmfit.report.study.control import control_tables
    from swarmfit.report.study.tables import cautions, ranking, subtitle
    from swarmfit.report.table import shown

    notes = cautions(study)
    if as_json:
        print(json_text(_record(study, control) | {"notes": notes}), flush=True)
    else:
        table = ranking(study)
        print(f"{subtitle(study)}\n")
        printing.print_table(
            table.header, [[shown(cell, 3) for cell in row] for row in table.rows], "right"
        )
        for each in control_tables(study, control).values() if control else ():
            tallies = list(zip(each.header, *each.footer[:2], strict=True))[2:]
            print(f"\n{each.title}: the problems on which it is better, alike and worse")
            printing.print_table(
                ["Against", "Uncorrected", "Holm"],
                [list(map(str, row)) for row in tallies],
                "right",
            )
        print(flush=True)
    resumed = f"Resumed: {study.store.path} already held {study.reused:,} of the runs."
    resumed += " That includes the runs that measure centre bias." * bool(len(study.probes))
    printing.print_notes([resumed, *notes] if study.reused else notes)


def _write_results(
    study: "Study", folder: Path, report: bool, control: str | None, dynamics: bool, as_json: bool
) -> None:
    from swarmfit.report.study import PAGE, RUNS_FILE, write_study_report, write_study_tables

    saved = f"tables/, {RUNS_FILE}, {STORE_FILE}"
    if report:
        with printing.status("Drawing the report (--no-report skips this)"):
            notes = write_study_report(study, folder, control=control, dynamics=dynamics)
        printing.print_notes(notes)
        saved = f"report.html, figures/, {saved}"
    else:
        write_study_tables(study, folder, control)
        if (folder / PAGE).exists():
            printing.print_notes(["report.html and figures/ are from an earlier command."])
    printing.print_saved(folder, [saved], as_json)


def _record(study: "Study", control: str | None) -> dict[str, Any]:
    from swarmfit.report.study.control import table_name

    comparison = study.comparison
    ranking = comparison.mean_ranks.rename_axis("optimizer").to_frame("mean_rank")
    if not study.indicator:
        ranking["targets_reached"] = study.convergence.ecdf.iloc[-1]
        ranking["ecdf_area"] = study.convergence.ecdf_areas
    tables = {
        "ranking": ranking.reset_index(),
        "pairs": comparison.pairs,
        "summary": study.summary.reset_index(),
        "bias": study.bias.dropna().reset_index(),
        "failures": study.failures[["optimizer", "problem", "run", "failure"]],
    }
    for dim in (study.sizes or [None]) if control else ():
        tables[table_name(dim)] = study.against(str(control), dim).reset_index()
    return {
        "optimizers": list(study.optimizers),
        "problems": list(study.problems),
        "runs": study.runs,
        "max_evals": study.max_evals,
        "max_iter": study.max_iter,
        "seed": study.seed,
        **({"indicator": study.indicator.name} if study.indicator else {}),
        "store": str(study.store.path),
        "friedman_p": plain(comparison.friedman_p),
        **{name: plain(table.to_dict("records")) for name, table in tables.items()},
    }
