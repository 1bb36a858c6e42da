"""Finds pieces of SQL whose meaning is known, token for token, and puts a mark in the place of each.

Tokens are compared, and not syntax trees, since sqlglot gives one tree to some spellings that engines tell apart.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlglot import Token, TokenType

from rulec.importers.sql.dialects import SourceDialect
from rulec.importers.sql.parser import tokens_of
from rulec.importers.sql.terms import Reading, SqlValue

MARK = "\0"  # No SQL can name a function so.
_PUNCTUATION = {TokenType.L_PAREN: "(", TokenType.R_PAREN: ")"}


@dataclass(frozen=True)
class Phrase:
    """A constant or, if it has a `reading`, how the input named by `value` is read from its column."""

    sql: str
    value: SqlValue
    reading: Reading | None = None
    is_bytes: bool = False
    is_text: bool = False


class _Letters:
    """Each distinct token is one character, so that a phrase is found as a substring. A table's alias is left out."""

    def __init__(self) -> None:
        self.codes: dict[tuple[TokenType, str], str] = {}

    def of(self, tokens: Sequence[Token], text: str) -> tuple[str, list[list[Token]]]:
        units: list[list[Token]] = []
        for token in tokens:
            if token.token_type is TokenType.IDENTIFIER and len(units) > 1 and units[-1][0].token_type is TokenType.DOT:
                units[-2:] = [[*units[-2], *units[-1], token]]
            else:
                units.append([token])
        return "".join(self._code(each[-1], text) for each in units), units

    def _code(self, token: Token, text: str) -> str:
        written = text[token.start : token.end + 1]
        spelling = " ".join(written.upper().split()) if written[-1:].isalnum() else written
        return self.codes.setdefault((token.token_type, spelling), chr(len(self.codes) + 1))


def marked(tokens: list[Token], text: str, phrases: Sequence[Phrase], dialect: SourceDialect) -> list[Token]:
    """Each phrase becomes a call of MARK and its position, with any column as the argument. The longest go first."""
    letters = _Letters()
    code, units = letters.of(tokens, text)
    wanted = [letters.of(tokens_of(each.sql, dialect), each.sql)[0] for each in phrases]
    found: dict[int, tuple[int, int, list[Token]]] = {}
    qualified = set()
    for number in sorted(range(len(phrases)), key=lambda each: -len(wanted[each])):
        start, length = -1, len(wanted[number])
        while (start := code.find(wanted[number], start + 1)) >= 0:
            names = [each for each in units[start : start + length] if each[-1].token_type is TokenType.IDENTIFIER]
            column = names[0] if phrases[number].reading else []
            if all(_texts(each) == _texts(column) for each in names if _texts(each[-1:]) == _texts(column[-1:])):
                found[start] = (number, length, column)
                qualified |= {phrases[number].value} if len(column) > 1 else set()
                code = code[:start] + "\0" * length + code[start + length :]
    result: list[Token] = []
    position = 0
    while position < len(units):
        number, length, column = found.get(position, (-1, 1, []))
        # A query that has read a column from its table goes on to work with the result, under the same name.
        if number < 0 or (len(column) == 1 and phrases[number].value in qualified):
            result += (token for unit in units[position : position + length] for token in unit)
        else:
            result += _call(number, units[position][0], units[position + length - 1][-1], column)
        position += length
    return result


def _texts(tokens: Iterable[Token]) -> list[str]:
    return [each.text for each in tokens]


def _call(number: int, first: Token, last: Token, arguments: list[Token]) -> list[Token]:
    opening, closing = (Token(*each, last.line, last.col, last.end, last.end) for each in _PUNCTUATION.items())
    name = Token(TokenType.VAR, f"{MARK}{number}", first.line, first.col, first.start, first.end)
    return [name, opening, *arguments, closing]
