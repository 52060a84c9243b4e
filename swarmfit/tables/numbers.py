"""Numbers as people spell them: decimal commas, thousands marks, percentages, currencies."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from itertools import filterfalse

from swarmfit.tables.cells import MISSING_AMONG_VALUES, PLAIN_NUMBER

# The usual case, in which no point could be a thousands mark.
_SURE = re.compile(r"-?[0-9]+(\.([0-9]{1,2}|[0-9]{4,}))?")
# No number has these letters, which spares most words the search for a spelling.
_LETTER = re.compile(r"[a-dghj-mo-su-xz]", re.I | re.ASCII)
_GROUPED = {
    decimal: re.compile(
        rf"[+-]?[1-9][0-9]{{0,2}}([{thousands} '’])[0-9]{{3}}(\1[0-9]{{3}})*([{decimal}][0-9]*)?"
    )
    for decimal, thousands in (".,", ",.")
}
_CURRENCY = re.compile(r"^(-?)[$€£¥] ?| ?[$€£¥]$")
_ACCOUNTANTS_MINUS = re.compile(r"\((\d[\d., ]*)\)|(\d[\d., ]*)-")
_PERCENTAGE = re.compile(r"(.*\d) ?%")
_WITH_UNIT = re.compile(r"([-+−]?\d(?:[\d.,]*\d)?)(\s?(?:[^\W\d]|[°℃‰])[^\s,]{0,9})")


@lru_cache(maxsize=2**14)
def spellings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark with which it is a number."""
    if _SURE.fullmatch(cell):
        return {".": float(cell)} if "." in cell else dict.fromkeys(".,", float(cell))
    if _LETTER.search(cell):
        return {}
    cell = _CURRENCY.sub(r"\1", unicodedata.normalize("NFKC", cell).replace("−", "-"))
    if negative := _ACCOUNTANTS_MINUS.fullmatch(cell):
        cell = f"-{negative[1] or negative[2]}"
    if percentage := _PERCENTAGE.fullmatch(cell):
        # A fraction, as a workbook holds it, so that saving it as CSV changes nothing.
        found = spellings(percentage[1]).items()
        return {mark: float(Decimal(repr(value)).scaleb(-2)) for mark, value in found}
    values = {}
    for decimal, grouped in _GROUPED.items():
        if match := grouped.fullmatch(cell):
            values[decimal] = float(cell.replace(match[1], "").replace(decimal, "."))
        elif decimal == "." or "." not in cell:
            plain = cell.replace(decimal, ".")
            if PLAIN_NUMBER.fullmatch(plain):
                values[decimal] = float(plain)
    return values


def is_number(cell: str) -> bool:
    return bool(_SURE.fullmatch(cell) or spellings(cell))


def is_quantity(cell: str) -> bool:
    """Whether it is a number, with or without a unit."""
    return is_number(cell) or bool((match := _WITH_UNIT.fullmatch(cell)) and is_number(match[1]))


def words_among(cells: Iterable[str]) -> set[str]:
    return set(filter(is_word, filterfalse(_SURE.fullmatch, cells)))


def is_word(cell: str) -> bool:
    return not is_number(cell) and cell.lower() not in MISSING_AMONG_VALUES


def proven_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that some cell cannot do without, as 2,5 needs the comma."""
    cells = set(cells)
    others = set(filterfalse(_SURE.fullmatch, cells))
    has_point = any("." in cell and cell not in others for cell in cells)
    marks = {mark for found in map(spellings, others) if len(found) == 1 for mark in found}
    return marks | {"."} if has_point else marks


def has_commas(cells: Iterable[str]) -> bool:
    return any("," in cell and is_number(cell) for cell in cells)


def without_unit(cells: list[str]) -> tuple[list[str], str]:
    """The cells without the unit that they all end in, and that unit, if they have one."""
    matches = []
    for cell in cells:
        match = _WITH_UNIT.fullmatch(cell)
        if not match or not is_number(match[1]):
            return cells, ""
        matches.append(match)
    units = {match[2].strip() for match in matches}
    # A few whole numbers with a letter, such as 1A and 2A, are more likely labels.
    measured = len(cells) > 10 or any(
        match[2][0].isspace() or match[2] == "年" or not match[1].isdecimal() for match in matches
    )
    if len(units) != 1 or not measured:
        return cells, ""
    return [match[1] for match in matches], units.pop()
