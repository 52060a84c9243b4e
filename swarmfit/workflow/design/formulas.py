"""Formulas over a table's columns. They are parsed into arithmetic, and never run as code."""

import ast
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from swarmfit.compiled.arrays import Vector
from swarmfit.errors import InputError
from swarmfit.tables import listed

LONGEST, DEEPEST = 5000, 200  # The limits on characters, and on nested operations.
SPELLINGS = {"^": "**", "×": "*", "·": "*", "÷": "/", "−": "-", "≤": "<=", "≥": ">=", "≠": "!="}
SPELLINGS |= {"=": "==", "=<": "<=", "=>": ">="}
OPERATOR = re.compile(r"\*\*|[<>=!]=|=[<>]|[-+*/^<>=(),×·÷−≤≥≠]")
NUMBER = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?(?![\w.])")
QUOTED = re.compile(r"""`([^`]*)`|'([^']*)'|"([^"]*)"|“([^”]*)”|‘([^’]*)’""")
CALL = re.compile(r"(\w+)\s*(?=\()")
IS_OR_NOT = re.compile(r"\s*(==|!=|=|≠)\s*")
# In brackets, or after a slash as in 时间/h.
UNITS = re.compile(r"\s*[(\[【].*|(?<=[\u3040-\u9fff])\s*/[^\u3040-\u9fff]+$", re.DOTALL)

ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
COMPARISONS: dict[type, str] = {
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="
}  # fmt: skip
TRUTHS = {
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
    "==": np.equal, "!=": np.not_equal,
}  # fmt: skip
FUNCTIONS: dict[str, np.ufunc] = {
    "abs": np.absolute,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "ln": np.log,
    "log": np.log,
    "log10": np.log10,
    "min": np.minimum,
    "max": np.maximum,
}

Values = Mapping[str, Vector]


def normal(text: str) -> str:
    """Full-width letters and signs become the usual ones. A superscript stays, as ² is not 2."""
    return "".join(
        each if unicodedata.category(each) == "No" else unicodedata.normalize("NFKC", each)
        for each in unicodedata.normalize("NFC", text)
    ).strip()


class Vocabulary:
    """Finds names as people type them: in any case or spacing, and without their units."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        short = [(UNITS.sub("", normal(name)), name) for name in names]
        spellings = [(normal(name), name, True) for name in names]
        spellings += [(text, name, False) for text, name in short if text != normal(name)]
        self.spellings = [each for each in spellings if re.search(r"[^\s_]", each[0])]

    @cached_property
    def patterns(self) -> list[re.Pattern[str]]:
        def pattern(text: str) -> str:
            letters = map(re.escape, re.sub(r"[\s_]", "", text))
            return r"[\s_]*".join(letters) + r"(?!\w)" * text[-1].isalnum()

        return [re.compile(pattern(text), re.IGNORECASE) for text, _, _ in self.spellings]

    def match(self, text: str, start: int = 0) -> tuple[str, int] | None:
        """The longest name at `start`, and where it ends."""
        ranks: dict[str, tuple[int, bool, bool]] = {}
        for pattern, (spelling, name, is_full) in zip(self.patterns, self.spellings, strict=True):
            if found := pattern.match(text, start):
                rank = found.end(), is_full, found[0] == spelling
                ranks[name] = max(rank, ranks.get(name, rank))
        best = [name for name, rank in ranks.items() if rank == max(ranks.values())]
        if len(best) > 1:
            typed = text[start : ranks[best[0]][0]]
            raise InputError(f"{typed!r} could be any of {listed(best)}. Write it in full.")
        return (best[0], ranks[best[0]][0]) if best else None

    def find(self, wanted: object, what: str = "column") -> str:
        if (text := str(wanted)) in self.names:
            return text
        found = self.match(text := normal(text))
        if found and found[1] == len(text):
            return found[0]
        raise self.unknown(text, what)

    def unknown(self, text: str, what: str = "column") -> InputError:
        keys = {spelling.casefold(): name for spelling, name, _ in self.spellings}
        near = [key for key in keys if text.casefold() in key and len(text) > 2]
        if near := near or get_close_matches(text.casefold(), keys):
            return InputError(f"There is no {what} {text!r}. Did you mean {keys[near[0]]!r}?")
        return InputError(f"There is no {what} {text!r}. There are {listed(self.names)}.")


class Term(NamedTuple):
    """A column's value, or with `code` whether it is that category."""

    name: str
    code: int | None = None


@dataclass(frozen=True, eq=False)
class Formula:
    """``formula(values)`` takes an array for each of `names`, and codes for a category."""

    text: str
    tree: ast.expr
    terms: Mapping[str, Term]

    @cached_property
    def names(self) -> list[str]:
        used = (node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name))
        return list(dict.fromkeys(self.terms[each].name for each in used if each in self.terms))

    @property
    def column(self) -> str | None:
        """The column's name if the formula is just one column, or else None."""
        is_lone = isinstance(self.tree, ast.Name) and self.terms[self.tree.id].code is None
        return self.names[0] if is_lone else None

    def __call__(self, values: Values) -> Vector:
        rows = len(next(iter(values.values())))
        with np.errstate(all="ignore"):
            return self._value(self.tree, values) + np.zeros(rows)

    def _value(self, node: ast.expr, values: Values) -> Any:
        match node:
            case ast.Constant(number):
                return np.float64(number)  # type: ignore[arg-type]
            case ast.Name(key):
                name, code = self.terms[key]
                return values[name] if code is None else 1.0 * (values[name] == code)
            case ast.UnaryOp(sign, operand):
                return ARITHMETIC[type(sign)](self._value(operand, values))
            case ast.BinOp(left, sign, right):
                return ARITHMETIC[type(sign)](self._value(left, values), self._value(right, values))
            case ast.Call(ast.Name(name), arguments):
                function, given = FUNCTIONS[name], [self._value(each, values) for each in arguments]
                return function(*given) if function.nin == 1 else reduce(function, given)
        truths = [
            TRUTHS[sign](self._value(left.tree, values), self._value(right.tree, values))
            for left, sign, right in Formula(self.text, node, self.terms).comparisons()
        ]
        return 1.0 * reduce(np.logical_and, truths)

    def comparisons(self) -> list[tuple["Formula", str, "Formula"]]:
        """The links of a chain such as ``a <= b <= c``; none if the formula compares nothing."""
        if not isinstance(tree := self.tree, ast.Compare):
            return []
        sides = [Formula(self.text, each, self.terms) for each in (tree.left, *tree.comparators)]
        signs = (COMPARISONS[type(each)] for each in tree.ops)
        return list(zip(sides, signs, sides[1:], strict=False))


class Parser:
    """For the numbers in `names`, and the columns of `categories` with their labels."""

    def __init__(self, names: Sequence[str], categories: Mapping[str, Sequence[str]]) -> None:
        self.columns, self.categories = Vocabulary([*names, *categories]), categories

    def __call__(self, text: object) -> Formula:
        if not isinstance(text, str):
            raise InputError(f"A formula is text, such as 'water/cement', and not {text!r}.")
        if len(text) > LONGEST:
            raise InputError(f"A formula may have {LONGEST:,} characters, not {len(text):,}.")
        try:
            return self._parsed(text)
        except InputError as error:
            raise error.within(f"In {text!r}") from None

    def _parsed(self, text: str) -> Formula:
        """Python's parser sees only our own tokens, and none of the user's words."""
        terms: dict[str, Term] = {}
        rest = f"`{text}`" if text in self.columns.names and "`" not in text else normal(text)
        tokens = []
        while rest := rest.lstrip():
            token, end = self._token(rest, terms)
            tokens.append(token)
            rest = rest[end:]
        try:
            tree = ast.parse(" ".join(tokens), mode="eval").body
        except (SyntaxError, RecursionError, MemoryError):
            raise InputError(_syntax_fault(tokens)) from None
        _check(tree, tokens)
        return Formula(text.strip(), tree, terms)

    def _token(self, text: str, terms: dict[str, Term]) -> tuple[str, int]:
        number, call, found = NUMBER.match(text), CALL.match(text), self.columns.match(text)
        if quoted := QUOTED.match(text):
            found = self.columns.find(quoted[quoted.lastindex or 0]), quoted.end()
        elif call and call[1].lower() in FUNCTIONS and not (found and found[1] > call.end()):
            return call[1].lower(), call.end()
        elif number and not (found and found[1] > number.end()):
            if not np.isfinite(value := float(number[0])):
                raise InputError(f"{number[0]} is too large to compute with.")
            return repr(value), number.end()
        if found:
            (name, end), key = found, f"term{len(terms)}"
            if name in self.categories:
                terms[key], is_equal, end = self._category(name, text, end)
                return f"( {key} {'==' if is_equal else '!='} 1.0 )", end
            terms[key] = Term(name)
            return key, end
        if sign := OPERATOR.match(text):
            return SPELLINGS.get(sign[0], sign[0]), sign.end()
        raise self._unknown(text)

    def _category(self, name: str, text: str, start: int) -> tuple[Term, bool, int]:
        labels = Vocabulary(self.categories[name])
        if not (sign := IS_OR_NOT.match(text, start)):
            raise InputError(
                f"{name!r} holds categories. Compare it with one, as in {name} == "
                f"{labels.names[-1]!r}, which counts as 1 or 0."
            )
        if quoted := QUOTED.match(text, sign.end()):
            found = labels.find(quoted[quoted.lastindex or 0], "category"), quoted.end()
        elif (bare := labels.match(text, sign.end())) is not None:
            found = bare
        else:
            raise labels.unknown(OPERATOR.split(text[sign.end() :])[0].strip(), "category")
        return Term(name, labels.names.index(found[0])), sign[1] in ("==", "="), found[1]

    def _unknown(self, text: str) -> InputError:
        if not text[0].isalnum() and text[0] != "_":
            return InputError(f"{text[0]!r} has no meaning in a formula.")
        word = OPERATOR.split(text)[0].strip()
        if word.split()[0].lower() in ("and", "or"):
            return InputError("Give each constraint by itself. All of them must hold.")
        if call := CALL.match(text):
            return InputError(f"There is no function {call[1]!r}. Use {', '.join(FUNCTIONS)}.")
        if re.match(r"[0-9.]+[^0-9.]", word):
            return InputError(f"{word!r} is not a column or a number. To multiply, write *.")
        return self.columns.unknown(word)


def _syntax_fault(tokens: list[str]) -> str:
    if not tokens:
        return "There is no formula."
    if tokens.count("(") != tokens.count(")"):
        return "Its brackets do not match."
    if "," in tokens and not FUNCTIONS.keys() & tokens:
        return (
            "A comma only separates the values of min and max. Write decimals as 0.5, and give "
            "each formula separately."
        )
    return "An operator or a value is missing. To multiply, write *."


def _check(node: ast.expr, tokens: list[str], depth: int = 0) -> None:
    """Refuse what Python's grammar allows and arithmetic does not."""
    children: list[ast.expr] = []
    match node:
        case _ if depth > DEEPEST:
            raise InputError(f"It has more than {DEEPEST} nested operations.")
        case ast.Call(ast.Name(name), children, []) if name in FUNCTIONS:
            takes_one = FUNCTIONS[name].nin == 1
            if not children or takes_one != (len(children) == 1):
                raise InputError(f"{name} takes {'one value' if takes_one else 'several values'}.")
        case ast.UnaryOp(_, operand):
            children = [operand]
        case ast.BinOp(left, _, right):
            children = [left, right]
        case ast.Compare(left, _, others):
            children = [left, *others]
        case ast.Constant() | ast.Name():
            pass
        case _:
            raise InputError(_syntax_fault(tokens))
    for child in children:
        _check(child, tokens, depth + 1)
