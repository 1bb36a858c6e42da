"""A part of a statement in its author's own words. sqlglot would write some functions and types as others."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from itertools import product

from sqlglot import Token, TokenType, exp
from sqlglot.errors import SqlglotError

from rulec.core.errors import RulecError, shown
from rulec.core.schema import Kind
from rulec.importers.sql.dialects import ColumnType, SourceDialect
from rulec.importers.sql.parser import Node, parsed
from rulec.importers.sql.terms import Unreadable

_REACH = 30  # The most tokens that stand before a part's first name or constant, or after its last.
_OPENS = {TokenType.L_PAREN: 1, TokenType.L_BRACKET: 1, TokenType.CASE: 1}
_OPENS |= {TokenType.R_PAREN: -1, TokenType.R_BRACKET: -1, TokenType.END: -1}
_BRACKETS = Token(TokenType.L_PAREN, "("), Token(TokenType.R_PAREN, ")")
_VOLATILE = {"RAND", "RANDN", "RANDOM", "UNIFORM", "UUID", "NEWID", "NEXTVAL", "NEXT_VALUE_FOR", "CLOCK_TIMESTAMP"}
_VOLATILE |= {"RAND32", "RAND64", "RANDCANONICAL", "RANDOMBLOB", "CRYPT_GEN_RANDOM", "SEQ1", "SEQ2", "SEQ4", "SEQ8"}
_NUMERIC = (exp.Sum, exp.Avg, exp.Abs, exp.Mod, exp.BitwiseAnd, exp.BitwiseOr)  # Whatever their operands are.
_TYPES: dict[Kind, Collection[Node]] = {
    Kind.BOOLEAN: ("boolean",),
    Kind.TEXT: ("varchar", "nvarchar", "text"),
    Kind.NUMBER: exp.DataType.NUMERIC_TYPES,
    Kind.DATE: ("date", "date32"),
}


class Excerpts:
    def __init__(self, text: str, tokens: Sequence[Token], dialect: SourceDialect) -> None:
        self.text, self.tokens, self.dialect = text, tokens, dialect

    def of(self, node: Node, column_text: Callable[[Node], str | None]) -> str | None:
        """On one line and without comments. None if it would mean something else outside its query, or each time."""
        if any(isinstance(each, exp.Query) or _name(each) in _VOLATILE for each in node.walk()):
            return None
        if not (places := self._places(node)):
            return str(node.sql(self.dialect.parser, comments=False))  # Only keywords and variables.
        if not (found := next((each for each in self._around(places) if self._spells(each, node)), None)):
            return None
        words: dict[int, str | None] = {at: self.text[self.tokens[at].start : self.tokens[at].end + 1] for at in found}
        gaps = {at: " " if self.tokens[at - 1].end + 1 < self.tokens[at].start else "" for at in found}
        for column in node.find_all(exp.Column):
            if (own := self._places(column)) and isinstance(column.this, exp.Identifier):
                words[own.start] = column_text(column)
                for at in own[1:]:
                    words[at] = gaps[at] = ""
        return None if None in words.values() else "".join(f"{gaps[at]}{words[at]}" for at in found).strip()

    def _places(self, node: Node) -> range:
        """sqlglot keeps the places of names, literals and calls only."""
        starts = [each.meta["start"] for each in node.walk() if "start" in each.meta]
        if not starts:
            return range(0)
        first, last = (bisect_left(self.tokens, pick(starts), key=lambda each: each.end) for pick in (min, max))
        return range(first, min(last + 1, len(self.tokens)))

    def _around(self, places: range) -> Iterator[range]:
        """The runs of tokens that hold these and close all that they open, shortest first."""
        low, high = max(places.start - _REACH, 0), min(places.stop + _REACH, len(self.tokens))
        depths = {low: 0}
        for at in range(low, high):
            depths[at + 1] = depths[at] + _OPENS.get(self.tokens[at].token_type, 0)
        ends = product(range(low, places.start + 1), range(places.stop, high + 1))
        for run in sorted((range(start, stop) for start, stop in ends if depths[start] == depths[stop]), key=len):
            if all(depths[at] >= depths[run.start] for at in run):
                yield run

    def _spells(self, run: range, node: Node) -> bool:
        if self.tokens[run.stop - 1].token_type is TokenType.IN:  # sqlglot reads `x IN` as `x IN ()`.
            return False
        tokens = [_BRACKETS[0], *self.tokens[run.start : run.stop], _BRACKETS[1]]
        with suppress(Unreadable):
            return bool(parsed(tokens, self.text, self.dialect).this == node)
        return False


def _name(node: Node) -> str:
    if isinstance(node, exp.Anonymous | exp.Column):
        return str(node.name).upper() if isinstance(node, exp.Anonymous) or node.name.upper() == "NEXTVAL" else ""
    return str(node.sql_name()) if isinstance(node, exp.Func) else ""


def kind_of(node: Node, dialect: SourceDialect) -> Kind | None:
    """None if the expression does not show its type, and ANY if rules cannot compare values of that type."""
    from sqlglot.optimizer.annotate_types import annotate_types

    if node.find(exp.Collate):
        return Kind.ANY
    if isinstance(node.this if isinstance(node, exp.Window) else node, _NUMERIC) or _divides_plainly(node):
        return Kind.NUMBER
    found = annotate_types(node.copy(), dialect=dialect.parser).type
    if found is None or found.is_type("unknown", "null"):
        return None
    kind = _kind(found, dialect)
    is_day = isinstance(node, exp.Cast | exp.CurrentDate) and dialect.parser != "sqlite"
    return Kind.ANY if kind is Kind.DATE and not is_day else kind  # A function of dates may keep a time of day.


def _divides_plainly(node: Node) -> bool:
    """A quotient is a number, unless what is divided may be a span of time."""
    return isinstance(node, exp.Div) and not node.this.find(exp.Sub, exp.Interval, exp.Anonymous)


def declared_type(name: str, dialect: SourceDialect) -> ColumnType:
    try:
        found = exp.DataType.build(name, dialect=dialect.parser)
    except SqlglotError:
        raise RulecError(f"{shown(name)} is no type of SQL. Give one such as integer, double, text or date.") from None
    is_double = name.upper() in ("DOUBLE", "DOUBLE PRECISION", *dialect.doubles)
    return ColumnType(_kind(found, dialect), found.is_type(*exp.DataType.INTEGER_TYPES), is_double)


def _kind(found: Node, dialect: SourceDialect) -> Kind:
    if found.is_type("bit"):
        return Kind.BOOLEAN if dialect.parser == "tsql" else Kind.ANY
    return next((kind for kind, types in _TYPES.items() if found.is_type(*types)), Kind.ANY)
