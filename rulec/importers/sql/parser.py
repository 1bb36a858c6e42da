"""SQL text to sqlglot's syntax tree, by way of its tokens."""

import logging
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from sqlglot import Token, TokenType, exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ParseError, TokenError

from rulec.core.errors import Span
from rulec.core.limits import Limit
from rulec.importers.sql.dialects import SourceDialect
from rulec.importers.sql.terms import Unreadable

Node = Any  # sqlglot's base class has changed its name between versions.
LENGTH = Limit(4_000_000, "characters of SQL", "Check that it is the right file, or keep only the query that decides.")
DEPTH = Limit(100, "levels of brackets and CASE", "Write an ELSE CASE or a chain of IIF as further WHENs of one CASE.")
_FRAMES = 8_000  # sqlglot takes about 25 for each level.
_STEPS = {TokenType.L_PAREN: 1, TokenType.CASE: 1, TokenType.L_BRACKET: 1}
_STEPS |= {TokenType.R_PAREN: -1, TokenType.END: -1, TokenType.R_BRACKET: -1}
_CHECK = "Check the SQL at this place, and that the dialect is the right one."


def span_of(token: Token) -> Span:
    return Span(token.start, token.end + 1)


def past(limit: Limit, at: Span, what: str = "this") -> Unreadable:
    return Unreadable(at, f"{what} is past the limit of {limit.most:,} {limit.unit}", limit.advice)


@contextmanager
def room_to_recurse() -> Iterator[None]:
    """Also keeps sqlglot from logging what rulec reports itself."""
    usual, logger = sys.getrecursionlimit(), logging.getLogger("sqlglot")
    was_disabled, logger.disabled = logger.disabled, True
    sys.setrecursionlimit(max(usual, _FRAMES))
    try:
        yield
    except RecursionError:
        advice = "Work part of it out as a column first."
        raise Unreadable(Span(0, 0), "an expression in this SQL is too long a chain to follow", advice) from None
    finally:
        sys.setrecursionlimit(usual)
        logger.disabled = was_disabled


@cache
def _dialect(dialect: SourceDialect) -> Dialect:
    return Dialect.get_or_raise(dialect.parser)


def tokens_of(text: str, dialect: SourceDialect) -> list[Token]:
    tokenizer = _dialect(dialect).tokenizer()
    try:
        return tokenizer.tokenize(text)
    except TokenError:
        start = tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0
        start = len(text) - len(text[start:].lstrip())
        raise Unreadable(Span(start, start + 1), "a text, a name or a comment here is never closed", _CHECK) from None


def commands_of(dialect: SourceDialect) -> set[TokenType]:
    return _dialect(dialect).tokenizer_class.COMMANDS


def statements_in(tokens: Sequence[Token], text: str, dialect: SourceDialect) -> list[list[Token]]:
    statements: list[list[Token]] = [[]]
    for token in tokens:
        # GO, on a line of its own, ends a batch for SQL Server's clients.
        is_go = token.text.upper() == "GO" and text[token.start - 1 : token.end + 2].strip("\r\n") == token.text
        if token.token_type is TokenType.SEMICOLON or (is_go and dialect.parser == "tsql"):
            statements.append([])
        else:
            statements[-1].append(token)
    return [each for each in statements if each]


def statement_of(text: str, dialect: SourceDialect) -> list[Token]:
    """The tokens of the one statement."""
    every = tokens_of(text, dialect)
    refuse_code_in_comments(text, every, Span(0, len(text)))
    if not (statements := statements_in(every, text, dialect)):
        raise Unreadable(Span(0, 0), "there is no SQL here", "Give a CASE, or a query or a view that has one.")
    if len(statements) > 1:
        advice = "Keep only the statement that has the CASE, since another could change what it means."
        raise Unreadable(span_of(statements[1][0]), "a second statement starts here", advice)
    return statements[0]


def refuse_code_in_comments(text: str, tokens: Sequence[Token], within: Span) -> None:
    ends, starts = [within.start, *(each.end + 1 for each in tokens)], [*(each.start for each in tokens), within.end]
    for end, start in zip(ends, starts, strict=True):
        if start - end > 2 and (found := re.search(r"/\*M?!", text[end:start])):
            at = Span(end + found.start(), end + found.end())
            raise Unreadable(at, "MySQL runs what this comment holds", "Write it as plain SQL, or remove it.")


def parsed(tokens: list[Token], text: str, dialect: SourceDialect) -> Node:
    depth = 0
    for token in tokens:
        if (depth := depth + _STEPS.get(token.token_type, 0)) > DEPTH.most:
            raise past(DEPTH, span_of(token))
        if token.token_type is TokenType.NOT and token.text == "!":
            raise Unreadable(span_of(token), "engines differ on how tightly ! binds", "Write NOT (…).")
        # sqlglot has one type for REAL and FLOAT, though one has 32 bits and the other 64 on some engines.
        if token.token_type in (TokenType.FLOAT, TokenType.DOUBLE):
            is_double = " ".join(token.text.upper().split()) in ("DOUBLE", "DOUBLE PRECISION", *dialect.doubles)
            token.token_type = TokenType.DOUBLE if is_double else TokenType.FLOAT
    try:
        (tree,) = _dialect(dialect).parser().parse(tokens, text)
    except ParseError as error:
        place = error.errors[0] if error.errors else {}
        there = (each for each in tokens if (each.line, each.col) == (place.get("line"), place.get("col")))
        raise Unreadable(span_of(next(there, tokens[0])), "this cannot be read as SQL", _CHECK) from None
    except (AttributeError, IndexError, TypeError, ValueError):  # What sqlglot raises for some wrong arguments.
        raise Unreadable(span_of(tokens[0]), "this statement cannot be read as SQL", _CHECK) from None
    return tree


@cache
def pattern(template: str, dialect: SourceDialect) -> Node:
    """{0} and {1} become holes."""
    text = template.format("rulec_hole_0", "rulec_hole_1")
    return parsed(tokens_of(text, dialect), text, dialect)


def parts_of(node: Node) -> dict[str, Any]:
    return {name: part for name, part in node.args.items() if part is not None and part is not False and part != []}


def fits(shape: Any, node: Any, holes: list[tuple[int, Node]]) -> bool:
    """Whether the node is the pattern. What stands in each hole is added to `holes`."""
    if isinstance(shape, list):
        is_as_long = isinstance(node, list) and len(node) == len(shape)
        return is_as_long and all(fits(*pair, holes) for pair in zip(shape, node, strict=True))
    if not hasattr(shape, "args"):
        return bool(shape == node)
    if isinstance(shape, exp.Column) and shape.name.startswith("rulec_hole_"):
        holes.append((int(shape.name[-1]), node))
        return True
    if type(shape) is not type(node) or (parts := parts_of(shape)).keys() != parts_of(node).keys():
        return False
    if isinstance(shape, exp.Anonymous):
        return shape.name.lower() == node.name.lower() and fits(shape.expressions, node.expressions, holes)
    return all(fits(part, node.args[name], holes) for name, part in parts.items())


def extent_of(node: Node) -> Span:
    """From the first name, literal or call within the node to the last. A query's WITH is left out."""
    places = [each.meta for each in node.dfs(prune=lambda each: isinstance(each, exp.With)) if "start" in each.meta]
    return Span(
        min((each["start"] for each in places), default=0), max((each["end"] + 1 for each in places), default=0)
    )


def place_of(node: Node, otherwise: Span) -> Span:
    """sqlglot keeps the places of names, literals and calls only, so this is that of the first within the node."""
    inner = (each.meta for each in node.dfs() if "start" in each.meta)
    return Span(meta["start"], meta["end"] + 1) if (meta := next(inner, None)) else otherwise
