"""The edits that mend an error or a finding."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rulec.core.errors import RulecError, SourceText, Span
from rulec.core.findings import Code
from rulec.core.rules import Rule
from rulec.dsl.loader import Parsed, parse_rules
from rulec.dsl.printer import spell_name
from rulec.lsp.document import Document

_REST_OF_LINE = re.compile(r"[^\S\n]*(?:#.*)?")
_EMPTY_LINES = re.compile(r"(?:[^\S\n]*\n)*")


class Fix(NamedTuple):
    title: str
    span: Span
    text: str


def fixes(document: Document, within: Span) -> Iterator[Fix]:
    def is_near(span: Span) -> bool:
        return span.start <= within.end and within.start <= span.end

    parsed = document.parse()
    for found in (*document.errors, *(each.diagnostic for each in document.findings)):
        if found.replacement is not None and is_near(found.span):
            yield Fix(f"Change to {found.replacement}", found.span, found.replacement)
    if parsed:
        dead = {each.rule for each in document.findings if each.code in (Code.NEVER_HOLDS, Code.SHADOWED)}
        for rule in parsed.rules.with_default:
            if rule.id in dead and rule.conditions and not rule.locked and rule.span and is_near(rule.span):
                span = _with_comments(rule, parsed)
                if _can_go(span, parsed):
                    yield Fix(f"Delete rule {spell_name(rule.id)}, which never decides", span, "")


def _with_comments(rule: Rule, parsed: Parsed) -> Span:
    """With its lines too, if it has them to itself."""
    assert rule.span
    text = parsed.syntax.source.text
    earlier = [each.anchor for each in parsed.syntax.comments if each.anchor < rule.span.end]
    start = min([rule.span.start, *earlier[len(earlier) - len(rule.comments) :]])
    end = _past(_REST_OF_LINE, text, rule.span.end)
    line_start = text.rfind("\n", 0, start) + 1
    if text[line_start:start].strip() or not text.startswith("\n", end):
        return Span(start, end)
    is_after_gap = text.endswith("\n\n", 0, line_start)
    return Span(line_start, _past(_EMPTY_LINES, text, end) if is_after_gap else end + 1)


def _past(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def _can_go(span: Span, parsed: Parsed) -> bool:
    """Where no header declares them, even a dead rule may be what names a class or gives an input its type."""
    text, before = parsed.syntax.source.text, parsed.rules.schema
    try:
        after = parse_rules(SourceText("", text[: span.start] + text[span.end :])).rules.schema
    except RulecError:
        return False
    return after.target == before.target and all(each.kind is before.by_name[each.name].kind for each in after.features)
