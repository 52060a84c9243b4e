"""Numbers in sentences and in printed tables."""


def shown(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.5g}"
