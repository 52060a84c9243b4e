"""Bytes to text."""

import codecs

import chardet

# Unrestricted detection mistakes short tables for rare encodings.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252")
PLAIN_BYTES = 100_000


def as_utf8(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text in UTF-8, which is what the fast parser reads, and the encoding that it had."""
    if encoding is None:
        # All of the file matters if it has accents, because the only one may be in the last row.
        reach = PLAIN_BYTES if content.isascii() else len(content)
        encoding = chardet.detect(
            content, include_encodings=ENCODINGS, no_match_encoding=None, max_bytes=reach
        )["encoding"]
    if encoding is None:
        raise ValueError(
            "It is binary, not text in UTF-8, UTF-16, GB18030 or Windows-1252. Save the table as "
            "CSV UTF-8 or xlsx, or name its encoding with --encoding."
        )
    try:
        text = content.decode(encoding)
    except LookupError:
        raise ValueError(f"There is no encoding {encoding!r}. Try --encoding utf-8.") from None
    except UnicodeDecodeError as error:
        raise ValueError(
            f"Byte {error.start + 1:,} of {len(content):,} is not {encoding} text. Either the file "
            "is cut short or damaged, or it needs another --encoding."
        ) from error
    if text.isascii() and len(text) == len(content):
        return content, "ASCII"
    if codecs.lookup(encoding).name != "utf-8":
        content = text.encode()
    return content.removeprefix(codecs.BOM_UTF8), encoding
