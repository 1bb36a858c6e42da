"""Edits a policy's text in place, so that a new model changes only the words that it has to.

It is a three-way merge: what differs between the two models as rulec prints them is carried over to the text.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rulec.core.errors import RulecError, SourceText, Span, note
from rulec.core.layout import POLICY_WIDTH
from rulec.core.model import Model
from rulec.dsl.file_printer import to_dsl
from rulec.dsl.header import TESTS
from rulec.dsl.literals import text_of
from rulec.dsl.loader import parse_rules
from rulec.dsl.statements import rule_ids
from rulec.dsl.syntax import Syntax, SyntaxNode, parse_syntax, span_of, subtrees, tokens

# A statement's kind, the name of its rule, input or list, and how many such came before it.
_Key = tuple[str, str, int]
_RULES = ("rule", "default", "award", "last_award")


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class _Text:
    syntax: Syntax
    statements: dict[_Key, SyntaxNode]

    @classmethod
    def of(cls, syntax: Syntax) -> "_Text":
        ids = iter(rule_ids(list(subtrees(syntax.root, "rule", "default"))))
        statements, seen, term = {}, Counter[tuple[str, str]](), ""
        for node in subtrees(syntax.root):
            name = text_of(tokens(node)[0]) if node.data in ("input", "let", "list_id", "slope") else ""
            term = name if node.data == "list_id" else term
            kind = (node.data, next(ids) if node.data in ("rule", "default") else term if node.data in _RULES else name)
            statements[*kind, seen[kind]] = node
            seen[kind] += 1
        return cls(syntax, statements)

    @classmethod
    def printed(cls, model: Model) -> "_Text":
        return cls.of(parse_syntax(SourceText("as saved", to_dsl(model))))

    @property
    def text(self) -> str:
        return self.syntax.source.text

    def at(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def span(self, key: _Key) -> Span:
        return span_of(self.statements[key])

    def wordings(self) -> dict[_Key, list[str]]:
        return {key: self.at(self.span(key)).split() for key in self.statements}

    def sayings(self) -> list[list[str]]:
        """Its statements, with the columns in any order."""
        wordings = self.wordings()
        columns = sorted(key for key in wordings if key[0] == "input")
        return [wordings[key] for key in (*columns, *(key for key in wordings if key[0] != "input"))]

    def line_end(self, key: _Key) -> int:
        """Past any comment beside the statement."""
        end = self.span(key).end
        rest = self.text[end:].partition("\n")[0]
        return end + len(rest) if rest.lstrip().startswith("#") else end


def rewritten(source: SourceText, model: Model) -> str:
    """The model's policy, in the layout of `source` and with its comments. An older format is written anew."""
    parsed, new = parse_rules(source), _Text.printed(model)
    if parsed.syntax.is_legacy:
        return new.text
    pieces, position = [], 0
    for edit in sorted(_edits(_Text.of(parsed.syntax), _Text.printed(parsed.rules), new), key=lambda each: each[:2]):
        pieces += [source.text[position : edit.start], edit.text]
        position = max(position, edit.end)
    text = "".join([*pieces, source.text[position:]])
    if _says_the_same(text, new):
        return text
    note(f"The changes could not be made within the layout of {source.name}, so the rules are laid out anew.")
    return new.text


def _says_the_same(text: str, new: _Text) -> bool:
    try:
        again = _Text.printed(parse_rules(SourceText("", text)).rules)
    except RulecError:
        return False
    return again.sayings() == new.sayings()


def _edits(own: _Text, old: _Text, new: _Text) -> Iterator[_Edit]:
    before, after = old.wordings(), new.wordings()
    for above, key in zip([None, *own.statements], own.statements, strict=False):
        if key in after and before.get(key) != after[key]:
            yield from _changes(key, own, old, new)
        elif key in before and key not in after:
            yield _Edit(own.line_end(above) if above else own.span(key).start, own.line_end(key), "")
    yield from _insertions(own, new)


def _insertions(own: _Text, new: _Text) -> Iterator[_Edit]:
    """Each goes after the statement that it follows in print, or else above the first."""
    keys, place = list(new.statements), None
    for above, key in zip([None, *keys], keys, strict=False):
        if key in own.statements:
            place = own.line_end(key)
            continue
        text = new.at(new.span(key))
        if place is not None and above:
            gap = new.at(Span(new.span(above).end, new.span(key).start))
            yield _Edit(place, place, ("\n\n" if "\n\n" in gap else "\n") + text)
        else:
            first = next(iter(own.statements))
            start, below = own.span(first).start, keys[keys.index(key) + 1]
            yield _Edit(start, start, text + ("\n\n" if below == first and first[0] in _RULES else "\n"))


def _changes(key: _Key, own: _Text, old: _Text, new: _Text) -> Iterator[_Edit]:
    """A comment within the words that are replaced moves above their statement."""
    parts = zip(*(_parts(each.statements[key]) for each in (own, old, new)), strict=True)
    for place, before, after in parts:
        if old.at(before).split() == (text := new.at(after)).split():
            continue
        for comment in (each for each in own.syntax.comments if place.start <= each.anchor < place.end - 1):
            yield _Edit(own.span(key).start, own.span(key).start, f"#{comment.text}\n")
        if place.start == place.end:
            text = f"{text} " if place.start == own.span(key).start else f" {text}"
        left, right = own.text[: place.start].rpartition("\n")[2], own.text[place.end :].partition("\n")[0]
        if left.strip() and len(left + own.at(place) + right) <= POLICY_WIDTH < len(left + text + right):
            yield _Edit(place.start - len(left) + len(left.rstrip()), place.end, f"\n  {text.lstrip()}")
        else:
            yield _Edit(place.start, place.end, text)


def _parts(node: SyntaxNode) -> list[Span]:
    """Of a rule, its lock and id, its tests, its answer and its numbers. One that it lacks is empty, where it would
    stand. Any other statement is one part."""
    whole = span_of(node)
    if node.data not in _RULES:
        return [whole]

    def part(where: int, *names: str) -> Span:
        found = list(map(span_of, subtrees(node, *names)))
        return Span(found[0].start, found[-1].end) if found else Span(where, where)

    answer = part(whole.end, "outcome", "points", "factor")
    opening, tests = part(whole.start, "locked", "rule_id"), part(answer.start, "any_of", *TESTS)
    return [opening, tests, answer, part(answer.end, "score", "probability", "stale")]
