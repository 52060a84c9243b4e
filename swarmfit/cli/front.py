"""What `swarmfit minimize` takes, prints and writes for several objectives."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swarmfit.checks import choose, weights_in, words_in
from swarmfit.cli import printing
from swarmfit.cli.options import option
from swarmfit.errors import InputError
from swarmfit.files import check_destinations, plain, result_file

if TYPE_CHECKING:
    from swarmfit.engine.fronts.front import Front

TABLES, FIGURES = (".csv", ".tsv", ".xlsx"), (".png", ".svg", ".pdf")
DIRECTIONS = {"min": False, "max": True, "minimize": False, "maximize": True}
SHOWN_ROWS, COLUMN = 7, 12


@dataclass(frozen=True)
class FrontFlags:
    front_size: int | None = option(
        "With several objectives, the maximum number of points to return. By default 200 for two "
        "objectives, and 300 for more.",
        "N",
        min=2,
    )
    directions: str | None = option(
        "With several objectives, min or max for each. By default all are minimized.", "min,max,..."
    )
    weights: str | None = option(
        "With several objectives, choose the point that TOPSIS ranks first with these weights. "
        "With entropy, the weights are derived from the front. By default the knee of the front "
        "is chosen.",
        "2,1,...",
    )
    out: list[Path] | None = option(
        "With several objectives, write the front as .csv, .tsv or .xlsx, or draw it as .png, "
        ".svg or .pdf. Repeatable.",
        "FILE",
    )
    force: bool = option("Replace an earlier file at --out.", name="--force", default=False)

    def check(self, maximize: bool, inputs: list[Path]) -> None:
        """All that can be refused before the objectives are counted."""
        if maximize and self.directions is not None:
            raise InputError("--maximize is for all the objectives. Give it or --directions.")
        self.wishes()
        self.preference()
        for path in self.out or []:
            if path.suffix.lower() not in TABLES + FIGURES:
                raise InputError(f"--out must end in one of {', '.join(TABLES + FIGURES)}: {path}")
            if path.resolve() in map(Path.resolve, inputs):
                raise InputError(f"Writing {path} would replace an input. Choose another --out.")
        check_destinations(self.out or [], [], force=self.force)

    def check_count(self, count: int) -> None:
        for name, given in ("--directions", self.wishes()), ("--weights", self.preference()):
            if isinstance(given, list) and len(given) != count:
                raise InputError(f"{name} lists {len(given)}, but there are {count} objectives.")

    def wishes(self) -> list[bool] | None:
        """Whether to maximize each objective."""
        return None if self.directions is None else wishes_in(self.directions)

    def preference(self) -> list[float] | str | None:
        """The argument of `Front.choose`."""
        return None if self.weights is None else weights_in(self.weights)

    def record(self, front: "Front") -> dict[str, Any]:
        """What --json has besides the fields of any result."""
        weights, choice = self.preference(), None
        if len(front):
            choice = plain(vars(front.choose(weights)))
            choice |= {"rule": "knee" if weights is None else "topsis", "weights": weights}
        directions = ["max" if each else "min" for each in front.maximize]
        return {"directions": directions, "choice": choice}

    def write(self, front: "Front", problem: Any) -> list[Exception]:
        """Return what went wrong, as a file that fails must not cost the others or the summary.

        A figure has the true front of `problem` behind it, if that is known.
        """
        failures: list[Exception] = []
        for path in {path.resolve(): path for path in self.out or []}.values():
            try:
                with result_file(path, force=self.force):
                    self._write(front, path, problem)
            except (OSError, InputError) as error:
                failures.append(error)
            else:
                printing.print_notes([f"Saved {path}."])
        return failures

    def _write(self, front: "Front", path: Path, problem: Any) -> None:
        if path.suffix.lower() in TABLES:
            from swarmfit.tables import write_table

            write_table(front.to_frame(), path)
            return
        from swarmfit.report.front import plot_front

        reference = problem.reference_front() if hasattr(problem, "reference_front") else None
        plot_front(front, path, weights=self.preference(), reference=reference)


def wishes_in(directions: str) -> list[bool]:
    return [choose("direction", word, DIRECTIONS) for word in words_in(directions)]


def print_front(front: "Front", record: dict[str, Any], in_full: bool) -> None:
    """Each objective's range, the chosen point, and a few rows or all of them."""
    count, titles = len(front), front.titles()
    lines = {"Front": f"{count:,} point{'s' * (count != 1)} in {len(titles)} objectives"}
    if not count:
        printing.print_lines(lines)
        return
    for title, way, values in zip(titles, record["directions"], front.fun.T, strict=True):
        lines[title] = f"{way}imized, from {values.min():.6g} to {values.max():.6g}"
    choice = record["choice"]
    rule = "the knee" if choice["weights"] is None else "the first by TOPSIS"
    lines["Choice"] = f"{rule}, row {choice['index'] + 1}"
    lines["Values"] = ", ".join(f"{value:.10g}" for value in front.fun[choice["index"]])
    printing.print_lines(lines | {"Point": point_text(choice["x"])})
    print()
    if in_full:
        from swarmfit.tables.writing import csv_text

        print(csv_text(front.to_frame()), end="")
        return
    spaced = {round(step * (count - 1) / (SHOWN_ROWS - 1)) for step in range(SHOWN_ROWS)}
    print("Row  " + "".join(f" {title:>{COLUMN}}" for title in titles))
    for row in sorted(spaced):
        print(f"{row + 1:<5}" + "".join(f" {value:>{COLUMN}.6g}" for value in front.fun[row]))


def point_text(x: Any) -> str:
    """In full, because a rounded point can break a constraint that it lies on."""
    if isinstance(x, dict):
        return "\n".join(f"{name} = {item!r}" for name, item in x.items())
    return str(x)
