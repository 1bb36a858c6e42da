"""What may be typed next: the grammar says which kind of word, and the model which words."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from lark import Token
from lsprotocol import types

from rulec.core.errors import RulecError, SourceText, Span
from rulec.core.model import Model
from rulec.core.schema import Feature, Kind
from rulec.dsl.literals import Mistake, text_of
from rulec.dsl.loader import parse_rules
from rulec.dsl.printer import is_formula, quoted, spell_name, spell_value
from rulec.dsl.syntax import continuation, keywords
from rulec.lsp.document import Document

_Kind = types.CompletionItemKind
_Offer = tuple[str, types.CompletionItemKind, str]
# A line falls into comments, quoted texts that may be open, and words.
_PIECE = re.compile(r'#.*|"(?:[^"\\]|\\.)*"?|`(?:[^`\\]|\\.)*`?|[^\s"`#(),:=<>!+*/-]+')
_BEFORE_NEW_NAME = ("_INPUT", "_LET", "_RULE", "_LIST", "_TARGET", "_TOTAL")
_BEFORE_TARGET = ("_THEN", "_OTHERWISE", "LOWERS", "RAISES")
_BEFORE_CLASS = ("_RANK", "_KEEPS", "_TO", "_SCORE", "_PROBABILITY", "_SHARING", "_MEAN", "_VARIANCE")
_AFTER_SUBJECT = ("EQUAL", "LESSTHAN", "MORETHAN", "_IN", "_NOT", "_BETWEEN")


def completions(document: Document, offset: int, last_valid: Model | None) -> list[types.CompletionItem]:
    text = document.source.text
    line = Span(text.rfind("\n", 0, offset) + 1, offset + len(text[offset:].partition("\n")[0]))
    pieces = (Span(*each.span()) for each in _PIECE.finditer(text, line.start, line.end))
    word = next((each for each in pieces if each.start < offset <= each.end), Span(offset, offset))
    typed = text[word.start : word.end]
    if typed.startswith("#"):
        return []
    quote = typed[0] if typed.startswith(('"', "`")) else ""
    if quote and not typed[1:].endswith(quote):
        word = Span(word.start, offset)  # An open quote would take the rest of the line.
    read, expected = continuation(text[: word.start])
    model = last_valid or _without(line, text)
    offers = [*(_words(read, expected, model) if model else ())]
    offers += [(spelled, _Kind.Keyword, "") for name, spelled in keywords().items() if name in expected and not quote]
    return [
        types.CompletionItem(
            spelled, kind=kind, detail=detail or None, sort_text=f"{at:06}", filter_text=quote + spelled.strip('"`'),
            text_edit=document.edit(word, spelled),
        )
        for at, (spelled, kind, detail) in enumerate(offers)
    ]  # fmt: skip


def _without(line: Span, text: str) -> Model | None:
    """For a file that was opened with the line half written."""
    with suppress(RulecError):
        return parse_rules(SourceText("", text[: line.start] + text[line.end :])).rules
    return None


def _words(read: Sequence[Token], expected: set[str], model: Model) -> Iterator[_Offer]:
    last, schema = read[-1].type if read else "", model.decision_schema
    if {"WORD", "STRING", "DATE"} <= expected:
        feature = _subject(read, model)
        if feature:
            yield from ((each, _Kind.EnumMember, feature.plain_name) for each in _values(feature, model))
        elif not schema.is_numeric and _takes_class(read):
            yield from ((spell_value(each), _Kind.EnumMember, schema.target.name) for each in schema.classes)
    elif "BACKTICKED" in expected and last not in _BEFORE_NEW_NAME:
        if last in (*_BEFORE_TARGET, "_ASSERT"):
            yield spell_name(schema.target.name), _Kind.Class, "the target"
        else:
            for each in (each for each in schema.features if not is_formula(each)):
                yield spell_name(each.name), _Kind.Variable, ", ".join(filter(None, (each.kind.value, each.called)))


def _statement(read: Sequence[Token]) -> Sequence[Token]:
    """From the last keyword on that says whose values follow."""
    openings = ("_IF", "_AND", "_ASSERT", "_SETTINGS", *_BEFORE_NEW_NAME, *_BEFORE_TARGET, *_BEFORE_CLASS)
    return read[max((at for at, each in enumerate(read) if each.type in openings), default=0) :]


def _takes_class(read: Sequence[Token]) -> bool:
    return _statement(read)[0].type in ("_ASSERT", *_BEFORE_TARGET, *_BEFORE_CLASS)


def _subject(read: Sequence[Token], model: Model) -> Feature | None:
    """The input of the test that is being written."""
    statement = _statement(read)
    if statement[0].type not in ("_IF", "_AND"):
        return None
    for name, following in reversed(list(pairwise(statement))):
        if name.type in ("WORD", "BACKTICKED") and (following.type in _AFTER_SUBJECT or following.endswith("=")):
            with suppress(Mistake):
                return model.schema.by_name.get(text_of(name))
    return None


def _values(feature: Feature, model: Model) -> list[str]:
    if feature.kind is Kind.BOOLEAN:
        return ["true", "false"]
    known = feature.categories or sorted(model.mentioned_categories.get(feature.name, ()))
    return [
        quoted(str(each)) if model.schema.looks_like_input(each, feature.name) else spell_value(each, feature.kind)
        for each in feature.in_order(known)
    ]
