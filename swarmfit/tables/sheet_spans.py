"""Finding the sheets of an xlsx file that are vast and nearly empty.

Calamine gives memory to every cell up to the last, so one stray cell can cost gigabytes.
"""

import io
import re
import zipfile
from xml.etree import ElementTree

from swarmfit.tables.limits import HARMLESS_CELLS, refusing_damage

# Below this, looking at every cell costs too little to rely on the range that a sheet declares.
SMALL_XML_BYTES = 1_000_000

_DECLARED = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
# A cell that is only formatted closes its own tag.
_FILLED = re.compile(rb' r="([A-Z]{1,7})(\d{1,10})"[^<>/]*+>')
_CHUNK = 2**22


def vast_sheets(content: bytes) -> set[str]:
    with refusing_damage("a workbook"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        sheets = (m for m in archive.infolist() if m.filename.startswith("xl/worksheets/"))
        files = {_file_name(member.filename) for member in sheets if _is_vast(archive, member)}
        return _sheet_names(archive, files) if files else set()


def _is_vast(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    # A filled cell takes some twenty bytes, so no full sheet has more cells than bytes.
    most = max(HARMLESS_CELLS, member.file_size)
    with archive.open(member) as file:
        chunk = file.read(SMALL_XML_BYTES)
        declared = _DECLARED.search(chunk) if member.file_size > SMALL_XML_BYTES else None
        if declared and _column_number(declared[1]) * int(declared[2]) <= most:
            return False
        bottom = right = 0
        while chunk:
            if places := _FILLED.findall(chunk):
                letters, rows = zip(*places, strict=True)
                right = max(right, *map(_column_number, set(letters)))
                bottom = max(bottom, *map(int, set(rows)))
            following = file.read(_CHUNK)
            # The overlap holds a tag that the cut has split.
            chunk = following and chunk[-200:] + following
    return bottom * right > most


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]


def _sheet_names(archive: zipfile.ZipFile, files: set[str]) -> set[str]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    ids = {link.get("Id") for link in links if _file_name(link.get("Target", "")) in files}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    return {
        sheet.get("name", "")
        for sheet in sheets
        if any(key.endswith("}id") and value in ids for key, value in sheet.items())
    }
