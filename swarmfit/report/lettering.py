"""Users' own words in a figure: kept short, and drawn in a font that has their characters."""

import unicodedata
from contextlib import suppress
from functools import cache
from itertools import accumulate

from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager, get_font

from swarmfit.tables import listed

# Han characters have regional shapes. These have the Chinese ones.
PREFERRED = ("Noto Sans CJK SC", "Source Han Sans SC", "Microsoft YaHei", "PingFang SC", "SimHei")
UNPRINTABLE = ("Cc", "Cs", "Cn")  # Control and unassigned characters, which XML may forbid.


class Lettering:
    """Gives a figure its labels, and learns which fonts they need.

    With `stand_ins`, a name that no installed font can draw gives way to a plain word.
    """

    def __init__(self, *, stand_ins: bool = False) -> None:
        self.stand_ins = stand_ins
        self.families: list[str] = []
        self.undrawable: dict[str, str] = {}

    def __call__(self, name: object, stand_in: str, longest: int = 28) -> str:
        label = shortened(str(name), longest)
        own = findfont(FontProperties())
        for character in label:
            if _has(own, character):
                continue
            if (family := _family_with(character)) is None:
                self.undrawable[str(name)] = stand_in
                return stand_in if self.stand_ins else label
            if family not in self.families:
                self.families.append(family)
        return label


def missing_font_note(undrawable: dict[str, str]) -> str:
    return (
        f"No installed font can draw {listed(undrawable)}, so the PNG figures say "
        f"{listed(undrawable.values())} instead. The report and the SVG figures keep the names. "
        "For Chinese, install a font such as Noto Sans CJK SC and run the command again."
    )


def width(text: str) -> int:
    """In Latin letters, of which a Chinese character takes two."""
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def shortened(name: str, longest: int) -> str:
    """One line. It loses its middle, because names that are alike tend to differ at the end."""
    printable = (" " if unicodedata.category(each) in UNPRINTABLE else each for each in name)
    line = " ".join("".join(printable).split())
    if width(line) <= longest:
        return line
    end = longest // 3
    return f"{_start(line, longest - 1 - end)}…{_start(line[::-1], end)[::-1]}"


def _start(text: str, room: int) -> str:
    return text[: sum(used <= room for used in accumulate(map(width, text)))]


@cache
def _family_with(character: str) -> str | None:
    return _listed_family_with(character) or (
        _listed_family_with(character) if _list_new_fonts() else None
    )


def _listed_family_with(character: str) -> str | None:
    # Last Resort has every character, as a box.
    fonts = [
        font
        for font in fontManager.ttflist
        if font.style == "normal" and "Last Resort" not in font.name
    ]
    fonts.sort(key=lambda font: (font.weight != 400, font.name not in PREFERRED, font.name))
    return next((font.name for font in fonts if _has(font.fname, character)), None)


@cache
def _list_new_fonts() -> bool:
    """Matplotlib lists the fonts once, and so misses any that are installed on our advice."""
    new = set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}
    for file in sorted(new):
        with suppress(OSError, RuntimeError):  # Bitmap fonts, for one.
            fontManager.addfont(file)
    return bool(new)


def _has(font_file: str, character: str) -> bool:
    try:
        return bool(get_font(font_file).get_char_index(ord(character)))
    except (OSError, RuntimeError):  # The list of fonts outlives their files.
        return False
