"""The formulas of one row of the workbook, with the values that they give for an example.

They use only functions that every spreadsheet has, and no array formulas. Viewers that do not
calculate, such as Excel's protected view, show the example's values.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from xlsxwriter.utility import xl_col_to_name

from swarmfit.export.description import Description, Layer, fill_of
from swarmfit.kernels.prediction import predict
from swarmfit.networks.mlp import MLP
from swarmfit.workflow import Column

FUNCTIONS = {
    "tanh": "TANH({})",
    "logistic": "0.5+0.5*TANH(0.5*({}))",  # With EXP it would overflow.
    "relu": "MAX({},0)",
    "linear": "{}",
}
# Spreadsheets have no log1p. Below this, log(softplus(x)) is nearer to x than they can compute.
TAIL = -18
ROW = "{row}"
FILL_COLUMN, CATEGORY_COLUMN = 1, 4  # On the sheet Inputs, which has a row for each input.
BIAS_COLUMN = 1  # On a layer's sheet, which has a row for each unit. The weights follow.


@dataclass(frozen=True)
class Cell:
    """A column of the sheet Predict. `formula` has `ROW` in place of the row's number."""

    heading: str
    formula: str
    example: object


def example_of(column: Column) -> float | str:
    return 0.0 if fill_of(column) is None else column.fill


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
        features = []
        for place, column in enumerate(self.network.inputs):
            given, fill = _at(place), fixed_range("Inputs", place, FILL_COLUMN)
            if not column.categories:
                empty = "NA()" if fill_of(column) is None else fill
                # Adding zero turns a stray word into an error, which SUMPRODUCT would skip.
                formula = f'IF(TRIM({given})="",{empty},{given}+0)'
                features.append(Cell(f"{column.name} as used", formula, example_of(column)))
                continue
            known = fixed_range("Inputs", place, CATEGORY_COLUMN, len(column.categories))
            formula = fill
            # EXACT, because = ignores case and MATCH reads * and ? as wildcards.
            for text in (f"TRIM({given})", f'{given}&""'):
                formula = f"IF(SUMPRODUCT(EXACT({text},{known})*1),{text},{formula})"
            (label,) = self._add([Cell(f"{column.name} as used", formula, column.fill)])
            for offset, heading in enumerate(column.feature_names):
                category = fixed_range("Inputs", place, CATEGORY_COLUMN + offset)
                is_fill = column.categories[offset] == column.fill
                features.append(Cell(heading, f"EXACT({_at(label)},{category})*1", float(is_fill)))
        return self._add(features)

    def _layer(self, number: int, layer: Layer, inputs: range) -> range:
        alone = MLP(len(inputs), (), len(layer.biases), (layer.activation,))
        example = np.array([self._examples(inputs)])
        [values] = predict(alone, np.append(layer.weights, layer.biases), example)
        sheet, cells = layer_sheet(number), []
        for unit, value in enumerate(values):
            weights = fixed_range(sheet, unit, BIAS_COLUMN + 1, len(inputs))
            total = f"SUMPRODUCT({_span(inputs)},{weights})+{fixed_range(sheet, unit, BIAS_COLUMN)}"
            formula = FUNCTIONS[layer.activation].format(total)
            cells.append(Cell(f"Layer {number}, unit {unit + 1}", formula, float(value)))
        return self._add(cells)

    def _classes(self, scores: range) -> list[Cell]:
        classes, values = self.network.classes, np.array(self._examples(scores))
        labels, best = f"Classes!$A$2:$A${len(classes) + 1}", f"MAX({_span(scores)})"
        choice = f"INDEX({labels},MATCH({best},{_span(scores)},0))"
        cells = [Cell(f"Predicted {self.network.targets[0]}", choice, classes[values.argmax()])]
        logits = self._calibrated(scores) if self.network.calibration else scores
        top, chances = f"MAX({_span(logits)})", softmax(self._examples(logits))
        for label, column, chance in zip(classes, logits, chances, strict=True):
            formula = f"EXP({_at(column)}-{top})/SUMPRODUCT(EXP({_span(logits)}-{top}))"
            cells.append(Cell(f"Probability of {label}", formula, float(chance)))
        return cells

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
