"""Designs as people read them, in a terminal or on a page."""

import pandas as pd

ESTIMATE_DIGITS, SETTING_DIGITS = 4, 10


def number_text(value: float, digits: int = ESTIMATE_DIGITS) -> str:
    """Without an exponent for sizes that people write out."""
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:z.{digits}g}"


def as_texts(table: pd.DataFrame) -> pd.DataFrame:
    """Without the empty columns. Inputs keep their digits, as rounding could break a constraint."""
    inputs = next(
        (place for place, name in enumerate(table) if str(name).startswith("predicted_")),
        table.shape[1],
    )
    columns = []
    for place, (_, cells) in enumerate(table.items()):
        digits = SETTING_DIGITS if place < inputs else ESTIMATE_DIGITS
        texts = [
            "" if pd.isna(it) else number_text(it, digits) if isinstance(it, float) else str(it)
            for it in cells
        ]
        columns += [pd.Series(texts, table.index, object, cells.name)] * any(texts)
    return pd.concat(columns, axis="columns")
