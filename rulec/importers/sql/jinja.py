"""A dbt model or macro as plain SQL. Nothing is run: a tag gives way to blanks or a name, and lines stay in place."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from rulec.core.errors import SourceText, Span
from rulec.importers.sql.dialects import SourceDialect
from rulec.importers.sql.parser import LENGTH, past, tokens_of
from rulec.importers.sql.terms import Unreadable

_OPENING = re.compile(r"\{[{%#]")
_CLOSING = {"{{": "}}", "{%": "%}", "{#": "#}"}
_TEXT = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_TAG = re.compile(
    rf"""\{{#.*?#\}}|\{{%(?:{_TEXT}|[^'"])*?%\}}|\{{\{{(?>{_TEXT}|\{{(?:{_TEXT}|[^'"{{}}])*+\}}|[^'"])*?\}}\}}""",
    re.DOTALL,
)
_TABLE = re.compile(rf"(?:ref|source)\s*\(\s*{_TEXT}\s*(?:,\s*(?:{_TEXT}|\w+\s*=\s*\w+)\s*)*\)|this")
_SILENT = {"{{": r"config\s*\(.*\)", "{%": r"macro\s+\w+\s*\(\s*\)|endmacro", "{#": r".*"}
_BLOCK = re.compile(r"(if|for|call|filter)\b|set\s+\w+\s*(\||$)")


class Block(NamedTuple):
    """An `if`, a `for` or the like. `tags` are those that open it, part its branches and close it."""

    word: str
    tags: list[Span]


class Template:
    """`sql` has every branch of every block. Only dbt can tell what its `values` give, and what its `controls` do."""

    def __init__(self, source: SourceText, dialect: SourceDialect) -> None:
        if len(text := source.text) > LENGTH.most:
            raise past(LENGTH, Span(0, 0))
        self.values: list[Span] = []
        self.controls: list[Span] = []
        self.blocks: list[Block] = []
        self._open: list[Block] = []
        self.sql = replace(source, text="".join(self._parts(text))) if _has_jinja(text, dialect) else source
        self.shown = source if len(self.sql.text) == len(text) else self.sql  # What a message quotes.

    def _parts(self, text: str) -> Iterator[str]:
        done = length = 0
        while found := _OPENING.search(text, done):
            if not (tag := _TAG.match(text, start := found.start())):
                advice = f"End it with {_CLOSING[found[0]]}."
                raise Unreadable(Span(start, start + 2), "this Jinja is never closed", advice)
            length += start - done
            written = self._written(tag, Span(length, length + len(tag[0])))
            yield text[done:start] + written
            done, length = tag.end(), length + len(written)
        yield text[done:]

    def _written(self, tag: re.Match[str], at: Span) -> str:
        opening, inner, blank = tag[0][:2], tag[0][2:-2].strip("-+").strip(), _blank(tag[0])
        if opening == "{{" and inner == "'{'":
            return "{"
        if opening == "{{" and _TABLE.fullmatch(inner):
            return _over("dbt", blank)
        if re.fullmatch(_SILENT[opening], inner, re.DOTALL) and not _is_within_code(tag.string, *tag.span()):
            return blank
        if opening == "{{":
            self.values.append(at)
            is_type = re.match(r"(\w+\.)?type_\w+\(", inner)
            return _over("text" if is_type else "_" * len(tag[0].partition("\n")[0]), blank)
        self.controls.append(at)
        if opening == "{%":
            self._nest(inner, at)
        return blank

    def _nest(self, inner: str, at: Span) -> None:
        if found := _BLOCK.match(inner):
            self._open.append(Block(found[1] or "set", [at]))
        elif self._open and re.match(r"(elif|else)\b", inner):
            self._open[-1].tags.append(at)
        elif self._open and inner == f"end{self._open[-1].word}":
            self._open[-1].tags.append(at)
            self.blocks.append(self._open.pop())

    def around(self, at: Span) -> tuple[SourceText, list[Span]]:
        """The SQL with one branch of each block: that which holds this place, or else the first. Also gives the parts
        of which dbt may make something else."""
        letters, doubts = list(self.sql.text), [*self.values, *self.controls]
        for word, tags in self.blocks:
            branches = [Span(one.end, other.start) for one, other in pairwise(tags)]
            own = [each for each in branches if each.start <= at.start < each.end]
            doubts += [each for each in branches if each not in own]
            for each in branches:
                if each not in (own or ([] if word == "set" else branches[:1])):
                    letters[each.start : each.end] = _blank(self.sql.text[each.start : each.end])
        return replace(self.sql, text="".join(letters)), doubts


def without_jinja(template: Template) -> SourceText:
    """For a proof, which any tag that is not understood could undo."""
    if unknown := [*template.values, *template.controls]:
        raise needs_dbt(min(unknown, key=lambda each: each.start))
    return template.sql


def needs_dbt(at: Span) -> Unreadable:
    advice = "Run `dbt compile`, and give the SQL that it writes under target/compiled."
    return Unreadable(at, "only dbt can tell what this Jinja gives", advice)


def first_within(tags: Sequence[Span], at: Span) -> Span | None:
    return next((each for each in tags if each.start < at.end and at.start < each.end), None)


def _has_jinja(text: str, dialect: SourceDialect) -> bool:
    """Braces within a text or a comment mean Jinja only if the file has some elsewhere."""
    if not _OPENING.search(text):
        return False
    if _OPENING.match(text.lstrip()):
        return True
    try:
        return any(text.startswith(("{{", "{%", "{#"), each.start) for each in tokens_of(text, dialect))
    except Unreadable:
        return True


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _over(name: str, blank: str) -> str:
    """The name in the first room that the blank has for it."""
    return blank.replace(" " * len(name), name, 1)


def _is_within_code(text: str, start: int, end: int) -> bool:
    """Jinja leaves no gap, so it may join two words, or stand within a text."""
    before, after = text[text.rfind("\n", 0, start) + 1 : start], text[end : end + 1]
    return before.count("'") % 2 == 1 or bool(before[-1:].strip() and after.strip() and after != "{")
