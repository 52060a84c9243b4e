"""A network as a workbook whose formulas compute it."""

import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

from swarmfit import __version__
from swarmfit.compiled.arrays import Vector
from swarmfit.errors import InputError
from swarmfit.export.description import Description, Layer, places_of
from swarmfit.registry import registry
from swarmfit.tables.writing import SHEET_COLUMNS, write_text
from swarmfit.workflow import Column, Encoding

FUNCTIONS = {
    "tanh": "TANH({x})",
    "logistic": "0.5+0.5*TANH(0.5*({x}))",  # With EXP it would overflow.
    "relu": "MAX({x},0)",
    "exp": "EXP({x})",
    "linear": "{x}",
}
EXAMPLES: dict[str, Callable[[Vector], Vector]] = {
    "tanh": np.tanh,
    "logistic": expit,
    "relu": partial(np.maximum, 0),
    "exp": np.exp,
    "linear": np.asarray,
}
# Spreadsheets have no log1p. Below this, log(softplus(x)) is nearer to x than they can compute.
TAIL = -18
ROW = "{row}"
FILL_COLUMN, CATEGORY_COLUMN = 1, 4  # On the sheet Inputs, which has a row for each input.
BIAS_COLUMN = 1  # On a layer's sheet, which has a row for each unit. The weights follow.

READY_ROWS = 10, 200
MOST_FORMULAS = 30_000  # A wide network gets fewer rows, so that the file opens at once.
HEADING = {"bold": True, "text_wrap": True, "valign": "bottom", "bottom": 1}
INPUT = {"bg_color": "#FFF9E5", "border": 1, "border_color": "#E4DCC0"}
STYLES = {
    "heading": HEADING,
    "input heading": HEADING | {"bg_color": "#FFE9A8"},
    "result heading": HEADING | {"bg_color": "#C5E1F2"},
    "working heading": HEADING | {"font_color": "#6B7480"},
    "number": INPUT,
    "category": INPUT | {"num_format": "@"},  # Text, so that 007 and 1-2 stay as they are typed.
    "result": {"bg_color": "#EAF4FA", "bold": True},
    "working": {"font_color": "#6B7480"},
    "outside": {"font_color": "#B3261E", "bold": True},
}
INSTRUCTIONS = (
    "On the sheet Predict, type or paste one sample in each row of the yellow cells.",
    "The blue cells give the prediction, and the grey ones to their right show the working.",
    "The first row is an example. For more rows, copy a whole row downwards.",
    "The sheet Inputs says what stands in for an empty cell, and lists the categories.",
    "A red input is outside the range of the training rows, or is none of the categories.",
    "#N/A in place of a prediction means an unknown category, or a number that is needed.",
    "The layers' weights take inputs in the table's own units: the scaling is folded in.",
)


# The formulas of one row of the workbook, with the values that they give for an example.
#
# They use only functions that every spreadsheet has, and no array formulas. Viewers that do not
# calculate, such as Excel's protected view, show the example's values.


@dataclass(frozen=True)
class Cell:
    """A column of the sheet Predict. `formula` has `ROW` in place of the row's number."""

    heading: str
    formula: str
    example: object


def example_of(column: Column) -> float | str:
    if column.categories:
        named = [pair for pair in zip(column.shares, column.categories, strict=True) if pair[1]]
        return max(named, default=(0, ""))[1]
    return 0.0 if column.fill is None else column.fill


def fixed_range(sheet: str, row: int, first: int, count: int = 1) -> str:
    """Cells in one row of another sheet. Row 0 is the first under the headings."""
    ends = dict.fromkeys((first, first + count - 1))
    return f"{sheet}!" + ":".join(f"${xl_col_to_name(end)}${row + 2}" for end in ends)


def layer_sheet(number: int) -> str:
    return f"Layer_{number}"


def _span(columns: range) -> str:
    return f"{_at(columns[0])}:{_at(columns[-1])}"


def _at(column: int) -> str:
    return f"${xl_col_to_name(column)}{ROW}"


class Row:
    """From left to right: the inputs, the `results`, and the `working` that leads to them."""

    def __init__(self, network: Description) -> None:
        self.network = network
        self.working: list[Cell] = []
        self.spellings: list[list[object]] = []  # The rows of the sheet Spellings.
        self.lookups: dict[int, str] = {}  # By input, the cell that finds its category.
        inputs = len(network.inputs)
        self._start = inputs + len(network.targets) + len(network.classes)
        self.is_used = f"COUNTA({_span(range(inputs))})"

        columns = self._features()
        for number, layer in enumerate(network.layers, start=1):
            columns = self._layer(number, layer, columns)
        if network.classes:
            self.results = self._classes(columns)
        else:
            found = zip(network.targets, columns, self._examples(columns), strict=True)
            self.results = [Cell(f"Predicted {name}", _at(at), value) for name, at, value in found]

    def _add(self, cells: Iterable[Cell]) -> range:
        first = self._start + len(self.working)
        self.working += cells
        return range(first, self._start + len(self.working))

    def _examples(self, columns: range) -> list[object]:
        return [self.working[column - self._start].example for column in columns]

    def _features(self) -> range:
        inputs = self.network.inputs
        formulas = []
        for place, column in enumerate(inputs):
            formulas += (self._category if column.categories else self._number)(place, column)
        [examples] = Encoding(inputs).transform([[example_of(column) for column in inputs]])
        names = {column.name for column in inputs}
        headings = [f"{name} as used" if name in names else name for name in self.network.features]
        return self._add(map(Cell, headings, formulas, examples.tolist()))

    def _number(self, place: int, column: Column) -> list[str]:
        is_empty = f'TRIM({_at(place)})=""'
        fill = "NA()" if column.fill is None else fixed_range("Inputs", place, FILL_COLUMN)
        # Adding zero turns a stray word into an error, which SUMPRODUCT would skip.
        number = f"IF({is_empty},{fill},{_at(place)}+0)"
        return [number] + [f"IF({is_empty},1,0)"] * column.has_indicator

    def _category(self, place: int, column: Column) -> list[str]:
        given, example, average = _at(place), str(example_of(column)), len(column.categories) + 1
        # Joined to text, TRUE and 2.5 would be written in the spreadsheet's own language.
        number = f'IF(ISNUMBER({given}),SUBSTITUTE({given}&"",",","."),{given}&"")'
        typed = f'IF(ISLOGICAL({given}),IF({given},"TRUE","FALSE"),{number})'
        text = _at(*self._add([Cell(f"{column.name} as text", typed, example)]))

        exact, folded = places_of(column)
        position, if_empty = exact[example] + 1, exact.pop("") + 1
        in_exact, in_folded = self._lookup(column, exact), self._lookup(column, folded)
        formula = str(average) if self.network.takes_unknown else "NA()"
        for found in (
            in_folded.format(f'LOWER(SUBSTITUTE(ASC({text})," ",""))'),
            in_exact.format(f"TRIM({text})"),
            in_exact.format(text),
        ):
            formula = f"IF({found},{found},{formula})"
        formula = f'IF(TRIM({text})="",{if_empty},{formula})'
        chosen = _at(*self._add([Cell(f"{column.name}: category number", formula, position)]))
        self.lookups[place] = chosen
        return [
            f"IF({chosen}={average},{share!r},IF({chosen}={number},1,0))"
            for number, share in enumerate(column.shares, start=1)
        ]

    def _lookup(self, column: Column, places: dict[str, int]) -> str:
        """A formula for the category number of the text {}, which gives 0 if it has none."""
        first = len(self.spellings) + 2
        self.spellings += [[column.name, text, place + 1] for text, place in places.items()]
        texts, numbers = (f"Spellings!${at}${first}:${at}${len(self.spellings) + 1}" for at in "BC")
        # EXACT, because = ignores case and MATCH reads * and ? as wildcards.
        return f"SUMPRODUCT(EXACT({{}},{texts})*{numbers})" if places else "0"

    def _layer(self, number: int, layer: Layer, inputs: range) -> range:
        values = activated(
            layer.activation, np.array(self._examples(inputs)) @ layer.weights + layer.biases
        )
        sheet, cells = layer_sheet(number), []
        for unit, value in enumerate(values):
            weights = fixed_range(sheet, unit, BIAS_COLUMN + 1, len(inputs))
            total = f"SUMPRODUCT({_span(inputs)},{weights})+{fixed_range(sheet, unit, BIAS_COLUMN)}"
            formula = layer.formula(".xlsx", FUNCTIONS, total)
            cells.append(Cell(f"Layer {number}, unit {unit + 1}", formula, float(value)))
        return self._add(cells)

    def _classes(self, scores: range) -> list[Cell]:
        classes, decision = self.network.classes, self.network.decision
        logits = self._calibrated(scores) if self.network.calibration else scores
        if decision:
            if decision.offsets.any():
                logits = self._shifted("Unweighted score", logits, decision.offsets)
            scores = self._shifted("Deciding score", logits, np.log(decision.weights))
        values = np.array(self._examples(scores))
        labels, best = f"Classes!$A$2:$A${len(classes) + 1}", f"MAX({_span(scores)})"
        choice = f"INDEX({labels},MATCH({best},{_span(scores)},0))"
        cells = [Cell(f"Predicted {self.network.targets[0]}", choice, classes[values.argmax()])]
        top, chances = f"MAX({_span(logits)})", softmax(self._examples(logits))
        for label, column, chance in zip(classes, logits, chances, strict=True):
            formula = f"EXP({_at(column)}-{top})/SUMPRODUCT(EXP({_span(logits)}-{top}))"
            cells.append(Cell(f"Probability of {label}", formula, float(chance)))
        return cells

    def _shifted(self, heading: str, scores: range, shifts: Vector) -> range:
        values = np.array(self._examples(scores)) + shifts
        found = zip(self.network.classes, scores, shifts.tolist(), values.tolist(), strict=True)
        return self._add(
            Cell(f"{heading} of {label}", f"{_at(column)}+({shift!r})", value)
            for label, column, shift, value in found
        )

    def _calibrated(self, scores: range) -> range:
        sharpness, power = self.network.calibration
        cells = []
        for label, column, score in zip(
            self.network.classes, scores, np.array(self._examples(scores)), strict=True
        ):
            share = f"({sharpness!r}*({_at(column)}+1)/2)"
            softplus = f"MAX({share},0)+LN(1+EXP(-ABS({share})))"
            formula = f"{power!r}*IF({share}<{TAIL},{share},LN({softplus}))"
            value = sharpness * (score + 1) / 2
            example = power * (value if value < TAIL else np.log(np.logaddexp(0, value)))
            cells.append(Cell(f"Calibrated score of {label}", formula, float(example)))
        return self._add(cells)


def workbook_file(network: Description, stem: str) -> bytes:
    row = Row(network)
    width = len(network.inputs) + len(row.results) + len(row.working)
    if width > SHEET_COLUMNS:
        raise InputError(
            f"This network needs {width:,} columns, and a sheet has {SHEET_COLUMNS:,}. "
            "Export it as .py, .m or .json."
        )
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        styles = {name: book.add_format(style) for name, style in STYLES.items()}
        count = min(max(MOST_FORMULAS // width, READY_ROWS[0]), READY_ROWS[1])
        predict = book.add_worksheet("Predict")
        _write_inputs(predict, row, count, styles)
        _write_formulas(predict, row, count, styles)
        for name, header, rows in _tables(network, row.spellings):
            sheet = book.add_worksheet(name)
            sheet.set_column(0, 0, 18)
            sheet.set_column(1, len(header), 14)
            sheet.freeze_panes(1, 0)
            for place, cells in enumerate([header, *rows]):
                for column, value in enumerate(cells):
                    _put(sheet, place, column, value, None if place else styles["heading"])
        about = book.add_worksheet("About")
        about.write_column(
            0, 0, [f"{network.summary}, from swarmfit {__version__}.", *INSTRUCTIONS]
        )
    return content.getvalue()


def _write_inputs(sheet: Any, row: Row, count: int, styles: dict[str, Any]) -> None:
    for place, column in enumerate(row.network.inputs):
        _put(sheet, 0, place, column.name, styles["input heading"])
        sheet.write_column(1, place, [None] * count, styles[column.kind])
        _put(sheet, 1, place, example_of(column), styles[column.kind])
        cells = 1, place, count, place
        if column.categories:
            known = fixed_range("Inputs", place, CATEGORY_COLUMN, len(column.labels))
            sheet.data_validation(
                *cells, {"validate": "list", "source": known, "show_error": False}
            )
            is_unknown = f"=ISNA({row.lookups[place].replace(ROW, '2')})"
            sheet.conditional_format(
                *cells, {"type": "formula", "criteria": is_unknown, "format": styles["outside"]}
            )
        elif column.fill is not None:
            # An empty cell counts as zero, which may be outside the range.
            sheet.conditional_format(*cells, {"type": "blanks", "stop_if_true": True})
            limits = {"minimum": column.low, "maximum": column.high, "format": styles["outside"]}
            sheet.conditional_format(*cells, {"type": "cell", "criteria": "not between"} | limits)


def _write_formulas(sheet: Any, row: Row, count: int, styles: dict[str, Any]) -> None:
    cells = [(cell, "result") for cell in row.results] + [(cell, "working") for cell in row.working]
    first = len(row.network.inputs)
    sheet.set_column(0, first + len(cells) - 1, 14)
    sheet.set_row(0, 32)
    sheet.freeze_panes(1, 0)
    for column, (cell, kind) in enumerate(cells, start=first):
        _put(sheet, 0, column, cell.heading, styles[f"{kind} heading"])
        formula = f'=IF({row.is_used},{cell.formula},"")'
        # XML has no control characters but the line break, and stored values are not escaped.
        example = cell.example if str(cell.example).replace("\n", "").isprintable() else ""
        for place in range(1, count + 1):
            here, value = formula.replace(ROW, str(place + 1)), example if place == 1 else ""
            sheet.write_formula(place, column, here, styles[kind], value)


def _tables(
    network: Description, spellings: list[list[object]]
) -> Iterable[tuple[str, list[Any], list[list[Any]]]]:
    """The sheets that the formulas read: a name, headings and rows each."""
    inputs: list[list[object]] = []
    for column in network.inputs:
        if column.categories:
            inputs.append([column.name, column.if_empty, None, None, *filter(None, column.labels)])
        else:
            ends = () if column.fill is None else (column.low, column.high)
            inputs.append([column.name, column.fill, *ends])
    yield "Inputs", ["Input", "If empty", "Training low", "Training high", "Categories"], inputs
    if spellings:
        yield "Spellings", ["Input", "Text", "Category number"], spellings
    if network.classes:
        yield "Classes", ["Class"], [[label] for label in network.classes]
    sources = network.features
    for number, layer in enumerate(network.layers, start=1):
        units = [f"Layer {number}, unit {unit + 1}" for unit in range(len(layer.biases))]
        rows = zip(units, layer.biases.tolist(), layer.weights.T.tolist(), strict=True)
        header = [f"Unit ({layer.activation})", "Bias", *sources]
        yield layer_sheet(number), header, [[unit, bias, *weights] for unit, bias, weights in rows]
        sources = units


def _put(sheet: Any, row: int, column: int, value: object, style: Any) -> None:
    if isinstance(value, str):
        write_text(sheet, row, column, value, style)
    else:
        sheet.write(row, column, value, style)


def activated(name: str, sums: Vector) -> Vector:
    if name in EXAMPLES:
        return EXAMPLES[name](sums)
    if name not in registry().entries["activation"]:
        return sums  # It has no formula either, and so is refused.
    registry().load("activation", name).value(sums, values := np.empty_like(sums))
    return values
