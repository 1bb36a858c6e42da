"""The values of tokens, and the mistakes found while reading them."""

import math
import re
from datetime import date

from lark import Token

from rulec.core.errors import Diagnostic, SourceText, shown
from rulec.core.schema import Kind, Label, Value, day_number
from rulec.dsl.printer import ESCAPES, quoted
from rulec.dsl.syntax import SyntaxNode, span_of

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)")
_WHOLE = re.compile(r"[+-]?[0-9]{1,100}")
_LEADING_ZERO = re.compile(r"0[0-9]")
_EXAMPLES = {Kind.NUMBER: "a number, such as 12.5", Kind.DATE: "a date, such as 2024-03-01",
             Kind.BOOLEAN: "true or false"}  # fmt: skip


class Mistake(Exception):
    """Ends the lowering of one statement. The others go on, so that one run reports them all."""

    def __init__(self, place: SyntaxNode | Token, message: str, advice: str, replacement: str | None = None) -> None:
        self.span, self.message, self.advice = span_of(place), message, advice
        self.replacement = replacement

    def diagnostic(self, source: SourceText) -> Diagnostic:
        return Diagnostic(source, self.span, self.message, self.advice, self.replacement)


def text_of(token: Token) -> str:
    if token.type not in ("STRING", "BACKTICKED"):
        return str(token)

    def unescape(found: re.Match[str]) -> str:
        if len(found[1]) > 1:
            return chr(int(found[1][1:], 16))
        if found[1] not in ESCAPES:
            raise Mistake(token, f"unknown escape {found[0]}", "Write a backslash as \\\\.")
        return ESCAPES[found[1]]

    text = _ESCAPE.sub(unescape, token[1:-1])
    if any("\ud800" <= char <= "\udfff" for char in text):
        raise Mistake(token, "half of a surrogate pair is not a character", "Write it whole, as in \\U0001f600.")
    return text


def kind_of(token: Token) -> Kind:
    if token.type == "WORD" and token.lower() in ("true", "false"):
        return Kind.BOOLEAN
    return {"NUMBER": Kind.NUMBER, "DATE": Kind.DATE}.get(token.type, Kind.TEXT)


def number_of(token: Token) -> float:
    if token.type != "NUMBER":
        raise Mistake(token, f"{shown(str(token))} is not a number", f"Write {_EXAMPLES[Kind.NUMBER]}.")
    if _LEADING_ZERO.match(token):
        raise Mistake(token, "a number cannot start with 0", f"If it is a code, quote it: {quoted(token)}.")
    if math.isinf(float(token)):
        raise Mistake(token, "the number is too large", "Numbers are doubles, which end near 1.8e308.")
    return float(token)


def value_of(token: Token, kind: Kind, name: str) -> Value:
    """The token as a value of the input `name`."""
    if token.type == "WORD" and token.lower() in ("missing", "null"):
        raise Mistake(token, "a missing value equals nothing", f"Write IS MISSING, or {quoted(token)} for the word.")
    if kind_of(token) is not kind:
        advice = f"Write {_EXAMPLES[kind]}." if kind in _EXAMPLES else f"Put it in double quotes: {quoted(token)}."
        if kind is Kind.ANY:
            advice = f"Declare it as {kind_of(token).upper()}: an input of type ANY can only be tested for MISSING."
        raise Mistake(token, f"{shown(name)} is of type {kind}, but {token[:60]} is of type {kind_of(token)}", advice)
    if kind is Kind.DATE:
        try:
            return day_number(date.fromisoformat(token))
        except ValueError:
            raise Mistake(token, f"there is no date {token}", "Write year-month-day, as in 2024-03-01.") from None
    if kind is Kind.NUMBER:
        return number_of(token)
    return token.lower() == "true" if kind is Kind.BOOLEAN else text_of(token)


def label_of(token: Token) -> Label:
    kind = kind_of(token)
    if kind is Kind.NUMBER and _WHOLE.fullmatch(token) and not _LEADING_ZERO.match(token):
        return int(token)
    if kind.is_ordered:
        raise Mistake(token, "a class is text, a whole number, true or false", f"Quote it: {quoted(token)}.")
    return token.lower() == "true" if kind is Kind.BOOLEAN else text_of(token)
