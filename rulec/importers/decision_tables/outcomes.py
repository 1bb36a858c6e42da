"""The cells of a table's outcome that are no fixed class or number: a formula, a column, or a blank."""

import re
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal

from lark import Token

from rulec.core.errors import RulecError, RulesFileError, SourceText, shown
from rulec.core.outcomes import ValueOf
from rulec.core.schema import Feature, Kind, folded
from rulec.dsl.header import lower_formula
from rulec.dsl.literals import Mistake, text_of
from rulec.dsl.printer import quoted
from rulec.dsl.syntax import outcome_nodes, parse_syntax, subtrees
from rulec.formats.sheets import VALUE_OF
from rulec.importers.decision_tables.grid import Written

_INPUT, _NAME, _AMOUNT = r"\x00", r"\b[^\W\d]\w*", r"[$€£]?\.?\d[\d.,]*%?"
_TIMES, _OPERATOR = r"[\s)]*[*×][\s(]*", r"[\s)]*(?:[-+*/^×÷]|\sx\s|(?<=%) of )[\s(]*"
_FORMULAS = (
    rf"{_INPUT}{_OPERATOR}(?:{_INPUT}|{_AMOUNT})|{_AMOUNT}{_OPERATOR}{_INPUT}",
    rf"{_INPUT}\s[+/]\s{_NAME}|{_NAME}\s[+/]\s{_INPUT}",
    rf"(?:{_INPUT}|{_NAME}){_TIMES}(?:{_INPUT}|{_NAME}|{_AMOUNT})|[.,]\d+%?{_TIMES}{_NAME}",
    rf"\b(?i:min|max|abs|round|floor|ceil|sqrt)\(.*{_INPUT}",
)
_BACKTICKED = r"`(?:[^`\\\n]|\\.)*`"
_SIGNS = {"×": "*", "÷": "/", "−": "-", "x": "*", "of": "*"}
_AS_TEXT = "To say that text is meant, put it in double quotes."


def is_missing(text: str) -> bool:
    return text.strip().lower() in ("", "missing", "null")


def _marked(text: str, inputs: Iterable[str]) -> str:
    """With the mark that `_INPUT` matches for each input's name."""
    return re.sub(_any_of(inputs), "\0", text).strip()


def _any_of(names: Iterable[str]) -> str:
    return "|".join(rf"(?<!\w){re.escape(each)}(?!\w)" for each in sorted(names, key=len, reverse=True)) or "(?!)"


def is_formula(text: str, inputs: Iterable[str]) -> bool:
    """Labels have signs too, as A-1, n/a and 4*4 do. So it takes arithmetic on an input, or a name times something."""
    marked = _marked(text, inputs)
    return any(re.search(each, marked) for each in _FORMULAS)


def is_amount(text: str, inputs: Iterable[str]) -> bool:
    return re.fullmatch(f"-?{_AMOUNT}|{_INPUT}", _marked(text, inputs)) is not None


class VaryingOutcomes:
    """Adds to `known` the inputs that cells name, and gives a type to those that had none."""

    def __init__(self, known: dict[str, Feature], target: str, mark: str = ".") -> None:
        self._known, self._target, self._mark = known, target, mark

    def found(self, written: str) -> Feature | None:
        """The input that is so written, or else the only one that is but for case and spacing."""
        name = _name_in(written)
        alike = [each for each in self._known.values() if folded(each.name) == folded(name)]
        return self._known.get(name) or (alike[0] if len(alike) == 1 and name == written else None)

    def _input(self, written: str, kind: Kind, cell: Written) -> Feature:
        feature = self.found(written) or Feature(_name_in(written), kind)
        if feature.name not in self._known and folded(feature.name) == folded(self._target):
            raise RulecError(f"{cell.where}: {shown(cell.text.strip())} names the outcome itself. {_AS_TEXT}")
        self._known[feature.name] = replace(feature, kind=kind) if feature.kind is Kind.ANY else feature
        return self._known[feature.name]

    def column(self, cell: Written, kind: Kind) -> ValueOf:
        """`kind` is that of the other outcomes."""
        given = VALUE_OF.fullmatch(text := cell.text.strip())
        feature = self._input(given[1] if given else text, kind, cell)
        if feature.kind is not kind:
            raise RulecError(
                f"{cell.where}: {shown(feature.name)} is of type {feature.kind}, and the other outcomes are of type "
                f"{kind}. {_AS_TEXT}"
            )
        return ValueOf(feature.name)

    def number(self, cell: Written) -> ValueOf:
        """A column or a formula. The rule language reads a formula, once each part is spelled in its way."""
        text = cell.text.strip().removeprefix("=").strip()
        if VALUE_OF.fullmatch(text) or self.found(text):
            return self.column(cell._replace(text=text), Kind.NUMBER)
        if re.fullmatch(_NAME, text):
            raise RulecError(
                f"{cell.where}: {shown(text)} is no number. If it is a column, write VALUE OF {text}. If the outcomes "
                "are text, put each in double quotes."
            )
        parts = re.finditer(
            r"(?P<date>[0-9]{4}-[0-9]{2}-[0-9]{2})"
            rf"|(?P<amount>(?:[0-9]+(?:[{self._mark}][0-9]+)?|[{self._mark}][0-9]+)(?:[eE][-+]?[0-9]{{1,3}})?%?)"
            rf"|(?P<sign>[-+*/()×÷−]|(?<=%\s)of\b|(?<=[\w%)]\s)x(?=\s[\w(]))"
            rf"|(?P<name>{_BACKTICKED}|{_any_of(n for n in self._known if not self._known[n].derivation)}|{_NAME})|\S",
            text,
        )
        spelled = " ".join(self._spelled(each, cell) for each in parts)
        try:
            (outcome,) = outcome_nodes(parse_syntax(SourceText("", f"OTHERWISE y = ({spelled})")).root)
            feature = lower_formula(next(subtrees(outcome, "formula")), self._known)
        except RulesFileError:
            raise _unreadable(cell) from None
        except Mistake as mistake:
            raise RulecError(f"{cell.where}: {mistake.message}. {_AS_TEXT}") from None
        self._known[feature.name] = feature
        return ValueOf(feature.name)

    def _spelled(self, part: re.Match[str], cell: Written) -> str:
        if part["name"]:
            return quoted(self._input(part[0], Kind.NUMBER, cell).name, "`")
        if part["amount"]:
            digits = part[0].replace(self._mark, ".")
            return str(Decimal(digits[:-1]).scaleb(-2)) if digits.endswith("%") else digits
        if not (part["sign"] or part["date"]):
            raise _unreadable(cell)
        return _SIGNS.get(part[0], part[0])


def _name_in(written: str) -> str:
    return text_of(Token("BACKTICKED", written)) if re.fullmatch(_BACKTICKED, written) else written


def _unreadable(cell: Written) -> RulecError:
    return RulecError(
        f"{cell.where}: {shown(cell.text.strip())} is neither a plain number nor a formula that rulec reads. A formula "
        f"has columns, numbers, + - * / and brackets. {_AS_TEXT}"
    )
