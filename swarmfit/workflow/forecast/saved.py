"""What a saved forecaster remembers of its table, so that later rows are read in the same way."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

import pandas as pd

from swarmfit.forecast import Forecaster, PanelForecaster
from swarmfit.tables import Reading
from swarmfit.workflow.columns.time import Evidence
from swarmfit.workflow.forecast.keys import Keys
from swarmfit.workflow.forecast.roles import Roles

TIMES_KEPT = 120  # Enough to show the weeks of a year, or the quarter hours of a day.


@dataclass(frozen=True)
class Layout:
    """All is unknown of a forecaster that was fitted in Python, or saved by release 0.1.0.

    Attributes
    ----------
    time, is_order
        The time's columns, and whether they only show which way the rows run.
    time_cells
        Some of their cells. One new row, such as 2024 and 2, shows its calendar only beside those.
    drivers
        The columns that the drivers came from, each with its categories.
    by, keys
        The columns that tell the series apart, and each series' cells in them.
    options
        Those of the first forecast.
    """

    time: list[str] | None = None
    is_order: bool = False
    time_cells: dict[str, list[Any]] = field(default_factory=dict)
    drivers: dict[str, list[str]] = field(default_factory=dict)
    by: list[str] = field(default_factory=list)
    keys: dict[str, list[str]] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, reading: Reading, roles: Roles, keys: Keys | None, options: dict[str, Any]) -> Self:
        clock = roles.clock
        is_order = clock.evidence == Evidence.ORDER
        cells = reading.table[clock.columns].dropna().drop_duplicates().tail(TIMES_KEPT)
        kept = {} if is_order else {str(name): _plain(column) for name, column in cells.items()}
        by, labels = (keys.columns, keys.labels) if keys else ([], {})
        return cls(clock.columns, is_order, kept, roles.drivers, by, labels, options)

    @classmethod
    def of_model(cls, model: Forecaster | PanelForecaster) -> Self:
        return cls(**getattr(model, "table_layout_", {}))

    def keep_in(self, model: Forecaster | PanelForecaster) -> None:
        model.table_layout_ = asdict(self)


def _plain(column: pd.Series) -> list[Any]:
    """Sample cells of the time columns. Dates are unambiguous, so none of those is kept."""
    is_plain = column.dtype.kind == "f" or pd.api.types.infer_dtype(column) == "string"
    return column.tolist() if is_plain else []
