"""Users' own words in a figure."""

from typing import Any

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

LONGEST_NAME = 40


def name_label(name: str, stand_in: str) -> tuple[str, dict[str, Any]]:
    """The text to draw for `name`, and the properties that draw it literally.

    Where no installed font has its characters, `stand_in` reads better than empty boxes.
    """
    name = " ".join(name.split())
    if len(name) > LONGEST_NAME:
        name = name[: LONGEST_NAME - 1] + "…"
    literal: dict[str, Any] = {"parse_math": False, "usetex": False}
    if _can_draw(findfont(FontProperties()), name):
        return name, literal
    upright = [font for font in fontManager.ttflist if font.style == "normal"]
    for font in sorted(upright, key=lambda font: (font.weight != 400, font.name)):
        # Labels put English words around the name. Last Resort draws any character, as a box.
        if "Last Resort" not in font.name and _can_draw(font.fname, name + stand_in):
            return name, literal | {"fontproperties": FontProperties(fname=font.fname)}
    return stand_in, literal


def _can_draw(font_file: str, text: str) -> bool:
    try:
        font = get_font(font_file)
    except (OSError, RuntimeError):  # Matplotlib's list of fonts outlives their files.
        return False
    return all(font.get_char_index(ord(character)) for character in text)
