"""Decision tables in a workbook: the sheets, the headers, and the syntax of a cell.

What a cell's values mean depends on its column.
"""

import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rulec.core.model import Model
from rulec.core.values import Interval
from rulec.dsl.printer import ESCAPES

COMMENTS = r"(comment|note|remark|annotation|description|explanation)s?"
RULES_SHEET, POINTS_SHEET, SOURCE_SHEET = "Rules", "Points", "Source"
SOURCE_TITLE = "The rules file behind this workbook"
SOURCE_TOP = 3  # The rows above the text.
LIST_HEADERS = ("list's average", "list's code", "list's text")  # Filled on the first row of each list of points.
OWN_HEADERS = f"rule|list|points( for .*)?|score|probability|reason|{'|'.join(LIST_HEADERS)}|{COMMENTS}"

ANY = "-"
VALUE_OF = re.compile(r"value\s+of\s+(.+)", re.IGNORECASE)
_ANY = re.compile(r"|-+|[–—−*]|any|otherwise|else", re.IGNORECASE)
_SIGNS = {"≤": "<=", "⩽": "<=", "≦": "<=", "=<": "<=", "≥": ">=", "⩾": ">=", "≧": ">=", "=>": ">=", "＜": "<",
          "＞": ">", "≠": "!=", "<>": "!=", "==": "="}  # fmt: skip
_SIGN = "|".join(sorted({*_SIGNS, *_SIGNS.values()}, key=lambda sign: (-len(sign), sign)))
_QUOTED = r'"(?:[^"\\]|\\.)*+"|[“„][^“”]*+[“”]'
_NOT = r"not\s*(?:in\s*)?\("
_MISSING = r"(?:is\s+)?(?P<present>not\s+)?(?:missing|null)"
_DOTS = r"\.\.\.?|…"
# These words join tests only before what is plainly a test, so that Trinidad and Tobago stays one text.
_BEFORE_TEST = rf"\s+(?={_SIGN}|[\[(\"“]|{_NOT}|(?:is\s+)?(?:not\s+)?(?:missing|null)\b)"
_OR = rf"[;，、]|(?<![0-9]),|,(?![0-9])|\sor{_BEFORE_TEST}"
_AND = rf"\sand{_BEFORE_TEST}"
_END = r"[^\[\]()]+?"
_RANGE = re.compile(rf"([\[(\]])({_END})(?:{_DOTS})({_END})([\])\[])")
_BARE_RANGE = re.compile(rf"([^.\s].*?[0-9].?)\s*(?:{_DOTS})\s*(.{{0,5}}[0-9].*)|([0-9])\s*(?:{_DOTS})\s*(.*[0-9].*)")
_BETWEEN = re.compile(r"between\s+(.*[0-9].*?)\s+and\s+(.*[0-9].*)", re.IGNORECASE)
_LONGEST_TEST, _LONGEST_CELL = 200, 32_767


def points_headers(card: Model) -> list[str]:
    has_one = card.has_total or card.schema.is_numeric
    return ["points"] if has_one else [f"points for {each!r}" for each in card.schema.classes]


class BadCell(Exception):
    """The cause, and what to do. The catcher knows the place."""


class Atom(NamedTuple):
    text: str
    is_quoted: bool = False


class CellTest(NamedTuple):
    """`sign` is a comparison's, the two brackets of a range, `missing` or `any`."""

    sign: str
    atoms: tuple[Atom, ...] = ()

    @property
    def is_ordered(self) -> bool:
        return bool(self.atoms) and self.sign != "="


class CellTerm(NamedTuple):
    """Any of the tests or, if negated, a value that is present and passes none."""

    tests: tuple[CellTest, ...]
    is_negated: bool = False


Cell = tuple[tuple[CellTerm, ...], ...]  # Alternatives, in each of which all terms hold.


def range_text(interval: Interval, spell: Callable[[float], str]) -> str:
    """As FEEL writes it, and so as DMN's tables do."""
    if interval.is_point:
        return spell(interval.low)
    if interval.low == -math.inf:
        return f"{'<=' if interval.high_closed else '<'} {spell(interval.high)}"
    if interval.high == math.inf:
        return f"{'>=' if interval.low_closed else '>'} {spell(interval.low)}"
    opening, closing = "[" if interval.low_closed else "(", "]" if interval.high_closed else ")"
    return f"{opening}{spell(interval.low)}..{spell(interval.high)}{closing}"


def is_any(text: str) -> bool:
    return _ANY.fullmatch(text.strip()) is not None


def looks_like_test(text: str) -> bool:
    return bool(re.match(rf"{_SIGN}|{_NOT}|[-–—]$|[\[(\]].*({_DOTS})", text.strip()[:_LONGEST_TEST], re.IGNORECASE))


def tests_in(cell: Cell) -> Iterator[CellTest]:
    return (test for terms in cell for term in terms for test in term.tests)


def parse_cell(text: str) -> Cell:
    if len(text) > _LONGEST_CELL:
        raise BadCell(f"is past the limit of {_LONGEST_CELL:,} characters. Split it over several rows.")
    if is_any(text):
        return ((CellTerm((CellTest("any"),)),),)
    return tuple(tuple(map(_term, _split(each, _AND))) for each in _split(text, _OR))


def _split(text: str, separator: str) -> list[str]:
    """Outside quotes and brackets."""
    parts, start, depth = [], 0, 0
    whole = rf"{_QUOTED}|[\[(\]][^\[\]()\"]{{0,80}}?(?:{_DOTS})[^\[\]()\"]{{0,80}}[\])\[]"
    for found in re.finditer(rf"{whole}|(?P<opens>\()|(?P<closes>\))|(?P<cut>{separator})", text, re.IGNORECASE):
        if found["opens"]:
            depth += 1
        elif found["closes"]:
            depth = max(0, depth - 1)
        elif found["cut"] and not depth:
            parts.append(text[start : found.start()].strip())
            start = found.end()
    parts.append(text[start:].strip())
    if not all(parts):
        raise BadCell("lacks a value beside a comma. Remove the comma, or put the text in double quotes.")
    return parts


def _term(text: str) -> CellTerm:
    if found := re.fullmatch(rf"(?:({_NOT})|in\s*\()(.*)\)", text, re.IGNORECASE | re.DOTALL):
        return CellTerm(tuple(map(_test, _split(found[2], _OR))), bool(found[1]))
    if found := re.fullmatch(_MISSING, text, re.IGNORECASE):
        return CellTerm((CellTest("missing"),), bool(found["present"]))
    test = _test(text)
    return CellTerm((CellTest("=", test.atoms),), True) if test.sign == "!=" else CellTerm((test,))


def _test(text: str) -> CellTest:
    if text == ANY:
        return CellTest("any")
    if text.lower() in ("missing", "null"):
        return CellTest("missing")
    if found := re.match(_SIGN, text):
        return CellTest(_SIGNS.get(found[0], found[0]), (_operand(text[found.end() :]),))
    if len(text) < _LONGEST_TEST and not re.fullmatch(_QUOTED, text):
        if found := _RANGE.fullmatch(text):
            brackets = ("[" if found[1] == "[" else "(") + ("]" if found[4] == "]" else ")")
            return CellTest(brackets, (_operand(found[2]), _operand(found[3])))
        if found := _BETWEEN.fullmatch(text) or _BARE_RANGE.fullmatch(text):
            return CellTest("[]", tuple(map(_operand, filter(None, found.groups()))))
    return CellTest("=", (_operand(text),))


def _operand(text: str) -> Atom:
    atom = atom_of(text)
    if atom.is_quoted:
        return atom
    if not atom.text:
        raise BadCell("lacks a value to compare with.")
    if "\n" in atom.text:
        raise BadCell("has a line break in a value. Put commas between values, and each on one line.")
    if atom.text.lower() in ("n/a", "n.a.", "?", "blank", "(blank)", "empty"):
        raise BadCell(f"can mean any value or none. Write {ANY} or missing, or put it in double quotes.")
    if re.search(rf"{_SIGN}|^[\[\](\"“„]|[\"”]$|^{_NOT}|\.\.|…", atom.text, re.IGNORECASE):
        raise BadCell(
            "is no test that rulec reads. Write one such as < 18, [18..65], a, b or not(a, b), or put a text in "
            "double quotes."
        )
    return atom


def atom_of(text: str) -> Atom:
    """In double quotes, a backslash escapes as it does in a rules file."""
    text = text.strip()
    if not re.fullmatch(_QUOTED, text):
        return Atom(text)
    escape = r"\\(?:u((?![dD][89a-fA-F])[0-9a-fA-F]{4})|U(000[1-9a-fA-F][0-9a-fA-F]{4}|0010[0-9a-fA-F]{4})|(.))"
    plain = re.sub(escape, lambda it: ESCAPES.get(it[3], it[0]) if it[3] else chr(int(it[1] or it[2], 16)), text[1:-1])
    return Atom(plain, True)


def called_header(called: str, header: str) -> str:
    """An input's own name stays below its plain one, so the column is found whatever becomes of that."""
    return f"{called}\n({header})"


def own_header(cell: str) -> str:
    """Undoes `called_header`."""
    _, line_break, below = cell.rpartition("\n")
    return below[1:-1] if line_break and below.startswith("(") and below.endswith(")") else cell
