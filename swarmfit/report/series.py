"""The numbers of a chart: few enough that a large table gives a small report."""

import numpy as np
import pandas as pd

MOST_POINTS = 600


def thinned(table: pd.DataFrame, most: int = MOST_POINTS) -> pd.DataFrame:
    """Evenly spaced rows, with the first and the last."""
    if len(table) <= most:
        return table
    return table.iloc[np.linspace(0, len(table) - 1, most).round().astype(int)]


def stacked(tables: dict[str, pd.DataFrame], key: str) -> pd.DataFrame:
    """The tables under one another, with their names in the first column, `key`."""
    return pd.concat(tables, names=[key]).reset_index(level=0).reset_index(drop=True)
