"""The errors that a user's input causes. Any other `ValueError` or `TypeError` is a bug.

Messages and notes are written with the command's options, such as ``--decimal ,``. When they are
shown in Python, each option becomes the keyword of the same name, such as ``decimal=','``.
"""

import re
from contextvars import ContextVar

IN_COMMAND = ContextVar("IN_COMMAND", default=False)
SWITCHES = {"dayfirst", "drop_outliers", "extrapolate", "force", "shuffle", "stack", "transpose"}
# What is in quotes is the user's own text. A plain word after an option goes on with the sentence.
OPTION = re.compile(
    r"""(?<!\w)(?:'[^']*'|"[^"]*")|(?<!\S)--(?P<no>no-)?(?P<name>[a-z][a-z-]*[a-z])"""
    r"""(?: (?P<value>'[^']*'|[.,](?= |$)|(?:none|average|regression|classification)\b"""
    r"""|[\w,-]*(?:\d|\w,\w)(?:[\w,+-]|\.(?=\d))*(?<!,)))?"""
)


def spelled(text: str) -> str:
    """Rewrite the options in `text` as Python keywords, unless the command is running."""
    return text if IN_COMMAND.get() else OPTION.sub(_as_keyword, text)


def _as_keyword(match: re.Match[str]) -> str:
    if not match["name"]:
        return match[0]
    name, value = match["name"].replace("-", "_"), match["value"]
    if name in SWITCHES:
        return f"{name}={not match['no']}" + (f" {value}" if value else "")
    if not value or value[0] == "'" or re.fullmatch(r"-?\d+", value):
        return f"{name}={value or ''}"
    return f"{name}={value!r}"


class Mistake(Exception):
    def __str__(self) -> str:
        return spelled(super().__str__())

    @property
    def settings(self) -> list[str]:
        """The keywords that the message advises."""
        names = (match["name"] for match in OPTION.finditer(super().__str__()))
        return list(dict.fromkeys(name.replace("-", "_") for name in names if name))

    def within(self, context: str) -> "InputError":
        """The same error, with `context`, which says where it arose, in front of its message."""
        return InputError(f"{context}: {super().__str__()}")


class InputError(Mistake, ValueError):
    """A setting, a table or a file cannot be used. The message gives the cause and the remedy.

    It is a ``ValueError``.

    Attributes
    ----------
    settings
        The keywords that the message advises, where the command would advise an option.

    Examples
    --------
    >>> try:
    ...     sf.Real(0, 1, log=True)
    ... except sf.InputError as error:
    ...     print(error)
    With log=True, low must be above 0, not 0.
    """


class InputTypeError(Mistake, TypeError):
    """An argument has a type that cannot be used.

    It is a ``TypeError``.

    Attributes
    ----------
    settings
        As for `InputError`.

    Examples
    --------
    >>> try:
    ...     sf.Integer(1, "ten")
    ... except sf.InputTypeError as error:
    ...     print(error)
    high must be a whole number, not 'ten'.
    """
