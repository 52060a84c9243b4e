"""Bytes to text."""

import chardet

# Unrestricted detection mistakes short tables for rare encodings.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252")


def decode(content: bytes) -> str:
    # The whole file is examined, because its only accent may be in the last row.
    encoding = chardet.detect(
        content,
        include_encodings=ENCODINGS,
        no_match_encoding=None,
        max_bytes=max(len(content), 1),
    )["encoding"]
    if encoding is None:
        raise ValueError(
            "It is not text in UTF-8, UTF-16, GB18030 or Windows-1252. Save the table as CSV UTF-8."
        )
    return content.decode(encoding)
