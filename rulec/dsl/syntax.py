"""Text to a syntax tree that keeps spans and comments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import islice
from pathlib import Path

from lark import Lark, Token, UnexpectedInput

from rulec.core.errors import MOST_DIAGNOSTICS, Diagnostic, RulesFileError, SourceText, Span
from rulec.dsl.lalr import SyntaxNode as SyntaxNode
from rulec.dsl.lalr import lalr_parser
from rulec.dsl.mistakes import diagnose, is_cut_by_comment, next_statement

_COMMENT = re.compile(r"#([^\n]*)")
_KEYWORD = re.compile(r"^(\w+)\.2: /(.+)\\b/i$", re.MULTILINE)
_EMPTY_LINE = re.compile(r"\n[^\S\n]*\n")


@dataclass(frozen=True)
class Comment:
    text: str
    anchor: int  # Where it starts or, at the end of a line, the last character of the code before it.
    is_trailing: bool
    is_apart: bool  # An empty line follows it.


@dataclass(frozen=True)
class Syntax:
    source: SourceText
    root: SyntaxNode
    comments: tuple[Comment, ...]
    cut_words: tuple[Token, ...]  # Those that a comment follows with no space, as in grade#1.
    is_legacy: bool  # It has its evidence within, as formats 1 and 2 do.


def grammar_text(name: str = "rules.lark") -> str:
    packaged = files("rulec.dsl") / name
    in_checkout = Path(__file__).parents[2] / "grammar" / name
    return (packaged if packaged.is_file() else in_checkout).read_text(encoding="utf-8")


@cache
def keywords() -> dict[str, str]:
    """As they are written, by the name of their terminal."""
    return {name: words.replace(r"\s+", " ").upper() for name, words in _KEYWORD.findall(grammar_text())}


@cache
def _parser(is_legacy: bool) -> Lark:
    grammar = grammar_text() + (grammar_text("legacy.lark") if is_legacy else "")
    return lalr_parser(grammar)


class _Stuck(Exception):
    """Carries the arguments of `diagnose`."""

    def __init__(self, position: int, last: Token | None, expected: set[str]) -> None:
        self.position, self.last, self.expected = position, last, expected


def parse_syntax(source: SourceText, *, is_legacy: bool = False) -> Syntax:
    try:
        return _parse(source, 0, "", is_legacy=is_legacy)
    except _Stuck as stuck:
        most = 1 if is_legacy else MOST_DIAGNOSTICS  # Recovery knows only the statements of a policy.
        raise RulesFileError(list(dict.fromkeys(islice(_syntax_errors(source, stuck), most)))) from None


def _syntax_errors(source: SourceText, stuck: _Stuck) -> Iterator[Diagnostic]:
    """Panic-mode recovery: after each error, the parse starts afresh at the next statement."""
    start, is_past_default = -1, False
    while True:
        # Where a rule stands below OTHERWISE, the lack of a second one is no further mistake.
        if not (is_past_default and "_OTHERWISE" in stuck.expected):
            yield diagnose(source, stuck.position, stuck.last, stuck.expected)
        is_past_default |= "$END" in stuck.expected
        if (found := next_statement(source.text, stuck.position, start)) is None:
            return
        start, context = found
        try:
            _parse(source, start, context)
            return
        except _Stuck as again:
            stuck = again


def continuation(text: str) -> tuple[list[Token], set[str]]:
    """The tokens of a policy's beginning, since any error in it, and the terminals that may follow them."""
    start, context = 0, ""
    while True:
        parser = _parser(False).parse_interactive(context + text[start:])
        try:
            return parser.exhaust_lexer(), parser.accepts()
        except UnexpectedInput as error:
            if (found := next_statement(text, (error.pos_in_stream or 0) + start - len(context), start)) is None:
                return [], set()
            start, context = found


def _parse(source: SourceText, start: int, context: str, *, is_legacy: bool = False) -> Syntax:
    """From `start` on, as if `context` stood before it."""
    parser, shift = _parser(is_legacy).parse_interactive(context + source.text[start:]), start - len(context)
    comments: list[Comment] = []
    last: Token | None = None
    cut_words: list[Token] = []
    position, next_hash = start, source.text.find("#", start)
    try:
        for token in parser.lexer_thread.lex(parser.parser_state):
            parser.feed_token(token)
            if token.start_pos < len(context):
                continue
            if shift:
                token.start_pos, token.end_pos = token.start_pos + shift, token.end_pos + shift
            if position <= next_hash < token.start_pos:
                comments.extend(_comments(source.text, position, token.start_pos))
            position, last = token.end_pos, token
            if 0 <= next_hash < position:
                next_hash = source.text.find("#", position)
            if next_hash == position and is_cut_by_comment(token, source.text):
                cut_words.append(token)
        root = parser.feed_eof()
    except UnexpectedInput:
        raise _Stuck(position, last, parser.accepts()) from None
    comments.extend(_comments(source.text, position, len(source.text)))
    return Syntax(source, root, tuple(comments), tuple(cut_words), is_legacy)


def _comments(text: str, start: int, end: int) -> Iterator[Comment]:
    """The comments in the gap between two tokens."""
    for found in _COMMENT.finditer(text, start, end):
        trailing = start > 0 and text.find("\n", start, found.start()) < 0
        is_apart = _EMPTY_LINE.match(text, found.end()) is not None
        yield Comment(found[1].rstrip(), start - 1 if trailing else found.start(), trailing, is_apart)


def span_of(node: SyntaxNode | Token) -> Span:
    return Span(node.start_pos or 0, node.end_pos or 0)


def tokens(node: SyntaxNode) -> list[Token]:
    return node.tokens


def subtrees(node: SyntaxNode, *names: str) -> Iterator[SyntaxNode]:
    """The children with one of these names, or all children that are not tokens."""
    return iter([child for child in node.nodes if child.data in names] if names else node.nodes)


def outcome_nodes(root: SyntaxNode) -> list[SyntaxNode]:
    return [each for rule in subtrees(root, "rule", "default") for each in subtrees(rule, "outcome")]


def formula_tokens(formula: SyntaxNode) -> list[Token]:
    """Typed as those of a LET are."""
    types = {"NUMBER": "AMOUNT", "FIRST_SIGN": "SIGN"}
    return [each.update(type=types.get(each.type, each.type)) for each in tokens(formula)]


def subtree(node: SyntaxNode, name: str) -> SyntaxNode | None:
    for child in node.nodes:
        if child.data == name:
            return child
    return None
