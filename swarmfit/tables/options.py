"""The options that override what the reader would work out."""

import re
from dataclasses import dataclass

from swarmfit.errors import InputError, InputTypeError

NO_HEADER = 0
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read_table`, which describes them. None means "work it out"."""

    sheet: str | int | None = None
    header: str | int | None = None
    transpose: bool | None = None
    missing: str | float | None = None
    encoding: str | None = None
    decimal: str | None = None
    separator: str | None = None
    dayfirst: bool | None = None
    rows: str | None = None
    text: str | None = None
    stack: bool | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes '.' or ',', not {self.decimal!r}.")
        for name in ("transpose", "dayfirst", "stack"):
            if getattr(self, name) not in (None, True, False):
                raise InputTypeError(
                    f"{name} takes True, False or None, not {getattr(self, name)!r}."
                )
        self.separator_character()
        header, (first, _) = self.header_row(), self.row_range()
        if header and first and first <= header:
            raise InputError(f"--rows must start below the header, which is row {header}.")

    def header_row(self) -> int | None:
        """The row's number, NO_HEADER, or None if it is to be worked out."""
        if self.header is None:
            return None
        if self.header is False or str(self.header).lower() == "none":
            return NO_HEADER
        if not str(self.header).isdecimal() or int(self.header) < 1:
            raise InputError(
                f"--header takes a row's number, counted from 1, or 'none', not {self.header!r}."
            )
        return int(self.header)

    def row_range(self) -> tuple[int | None, int | None]:
        if self.rows is None:
            return None, None
        match = re.fullmatch(r"([1-9]\d*)[-:]([1-9]\d*)?", str(self.rows).replace(" ", ""))
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise InputError(f"--rows takes a range such as 12-70 or 12-, not {self.rows!r}.")
        return int(match[1]), int(match[2]) if match[2] else None

    def separator_character(self) -> str | None:
        if self.separator is None:
            return None
        character = _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)
        if not re.fullmatch(r'[^\r\n"\x80-\U0010ffff]|，', character):
            raise InputError(
                f"--separator takes one ASCII character, 'tab' or 'space', not {self.separator!r}."
            )
        return character


def items(option: object) -> list[str]:
    """The items of an option that takes several, joined by commas or in a list."""
    if option is None:
        return []
    parts = option if isinstance(option, list | tuple) else re.split("[,，]", str(option))
    return [str(part).strip() for part in parts]
