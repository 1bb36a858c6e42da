"""Lowers READ: what it takes to read an input from text."""

from typing import Any

from lark import Token

from rulec.core.cleaning import Cleaning, date_pattern
from rulec.core.errors import shown, suggest
from rulec.core.schema import Kind, Value
from rulec.dsl.literals import Mistake, text_of, value_of
from rulec.dsl.syntax import SyntaxNode, subtrees, tokens

_EXAMPLES = {
    "TRIMMED": "TRIMMED",
    "MISSING": 'MISSING ("?", NA)',
    "SPELLED": "SPELLED (yes AS true, no AS false)",
    "WITHOUT": 'WITHOUT ("$", ",")',
    "DECIMAL": 'DECIMAL ","',
    "NEGATIVE": 'NEGATIVE "()"',
    "WRITTEN": 'WRITTEN ("DD/MM/YYYY")',
}
_FIELDS = {
    "TRIMMED": "trims",
    "MISSING": "missing",
    "SPELLED": "spellings",
    "WITHOUT": "without",
    "DECIMAL": "has_decimal_comma",
    "NEGATIVE": "has_bracketed_negatives",
    "WRITTEN": "date_formats",
}
_SWITCHES = {"TRIMMED": [], "DECIMAL": [","], "NEGATIVE": ["()"]}
_KINDS = {
    "TRIMMED": (Kind.TEXT, Kind.ANY),
    "SPELLED": (Kind.NUMBER, Kind.DATE, Kind.TEXT, Kind.BOOLEAN),
    "WRITTEN": (Kind.DATE,),
    **dict.fromkeys(("WITHOUT", "DECIMAL", "NEGATIVE"), (Kind.NUMBER,)),
}


def lower_reading(node: SyntaxNode, kind: Kind, name: str) -> Cleaning:
    fields: dict[str, Any] = {}
    is_trimmed = kind not in _KINDS["TRIMMED"] or any(tokens(each)[0].upper() == "TRIMMED" for each in subtrees(node))
    seen: set[str] = set()
    for step in subtrees(node):
        token, *given = tokens(step)
        word, marks = token.upper(), [tokens(each) for each in subtrees(step)]
        if word not in _FIELDS:
            raise Mistake(token, f"unknown step {shown(str(token))}", suggest(token, list(_FIELDS), "steps"))
        if _FIELDS[word] in fields:
            raise Mistake(token, f"{word} is given twice", "Give each step once, with all its items in one list.")
        if kind not in _KINDS.get(word, Kind):
            reason = "is always trimmed" if word == "TRIMMED" else f"does not take {word}"
            raise Mistake(token, f"{shown(name)} is of type {kind}, which {reason}", f"Leave out {word}.")
        sizes = set() if word in _SWITCHES else {1 + (word == "SPELLED")}
        if set(map(len, marks)) != sizes or list(map(text_of, given)) != _SWITCHES.get(word, []):
            raise Mistake(step, f"this is not how {word} is written", f"Write it as in {_EXAMPLES[word]}.")
        for mark, *_ in marks:
            _check(word, mark, seen, is_trimmed)
        items: list[str | tuple[str, Value]] = [
            (text_of(mark), value_of(value[0], kind, name)) if value else text_of(mark) for mark, *value in marks
        ]
        fields[_FIELDS[word]] = tuple(items) or True
    cleaning = Cleaning(**fields)
    if cleaning.has_decimal_comma and "," in cleaning.without:
        raise Mistake(node, "the comma is both dropped and the decimal mark", 'Take "," out of WITHOUT.')
    return cleaning


def _check(word: str, mark: Token, seen: set[str], is_trimmed: bool) -> None:
    text = text_of(mark)
    if word == "WRITTEN":
        if date_pattern(text) is None:
            advice = 'Join DD, MM or MON, and YYYY or YY by one of / . - or a space, as in "DD/MM/YYYY".'
            raise Mistake(mark, f"{shown(text)} is not a date format", advice)
    elif word == "WITHOUT":
        if not text or any(char in "0123456789" for char in text):
            raise Mistake(mark, "WITHOUT drops signs, not digits or nothing", f"Write it as in {_EXAMPLES[word]}.")
    elif is_trimmed and (text != text.strip(" ") or (word == "SPELLED" and not text)):
        advice = "Leave out the spaces at its ends. An empty value is missing."
        raise Mistake(mark, f"no value is {shown(text)} once it is trimmed", advice)
    elif text in seen:
        raise Mistake(mark, f"{shown(text)} is listed twice", "Give each text one meaning.")
    else:
        seen.add(text)
