"""Checks every CASE in a folder of SQL files or dbt models."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rulec.audit.check import Review
from rulec.audit.check_case import CaseCheck
from rulec.backends.sql.dialects import Dialect
from rulec.core import limits
from rulec.core.errors import Diagnostic, RulecError, SourceText, Span, counted
from rulec.core.findings import Code, Finding
from rulec.core.progress import Progress
from rulec.data.files import read_text
from rulec.importers.sql.branches import branches_of
from rulec.importers.sql.dialects import SOURCE_DIALECTS
from rulec.importers.sql.jinja import Template
from rulec.importers.sql.parser import room_to_recurse, span_of
from rulec.importers.sql.scripts import CaseSite, Script
from rulec.importers.sql.terms import Unreadable
from rulec.solver.search import OutOfBudget
from rulec.transcripts import idioms_of

_PLACES_SHOWN = 3


@dataclass
class SqlReview:
    """`unread` has the first obstacle of each CASE that is not read in full, and `unopened` that of each such file."""

    files: int
    cases: int = 0
    findings: list[Finding] = field(default_factory=list)
    unread: list[Diagnostic] = field(default_factory=list)
    unopened: list[Diagnostic] = field(default_factory=list)

    @property
    def review(self) -> Review:
        return Review(tuple(self.findings), {})

    def to_dict(self) -> dict[str, Any]:
        return {
            "files": self.files, "cases": self.cases, "warnings": self.review.warnings, "notes": self.review.notes,
            "findings": [each.to_dict() for each in self.findings],
            "unread_cases": list(map(_obstacle, self.unread)), "unread_files": list(map(_obstacle, self.unopened)),
        }  # fmt: skip

    def __str__(self) -> str:
        lines = [f"Found {counted(self.cases, 'CASE')} in {counted(self.files, 'file')}."]
        for noun, how, obstacles in (("CASE", "in full", self.unread), ("file", "at all", self.unopened)):
            lines += [f"{counted(len(obstacles), noun)} could not be read {how}:"] if obstacles else []
            places = defaultdict(list)
            for each in obstacles:
                places[each.message].append(f"{each.source.name}:{each.line}")
            for why, where in sorted(places.items(), key=lambda each: -len(each[1])):
                more = " and more, which --json lists" if len(where) > _PLACES_SHOWN else ""
                lines.append(f"  {len(where):,}: {why} ({', '.join(where[:_PLACES_SHOWN])}{more})")
        return "\n".join([str(self.review), *lines])


def _obstacle(place: Diagnostic) -> dict[str, object]:
    return {
        "file": place.source.name, "line": place.line, "column": place.column,
        "message": place.message, "help": place.help,
    }  # fmt: skip


def check_sql(files: Sequence[Path], dialect: Dialect, wants_else: bool, progress: Progress) -> SqlReview:
    """With `wants_else`, any CASE that lets rows fall to NULL gets a note."""
    review = SqlReview(len(files))
    for done, path in enumerate(files):
        progress("Checking files", done, len(files))
        source = SourceText(str(path), "")
        try:
            source = SourceText(str(path), read_text(path, limits.RULES_FILE.most))
            _check_file(source, dialect, review)
        except Unreadable as obstacle:
            review.unopened.append(obstacle.placed(source))
        except RulecError as error:
            review.unopened.append(Diagnostic(source, Span(0, 0), str(error), ""))
    if len(review.unopened) == len(files):
        first = review.unopened[0]
        raise RulecError(str(first) if first.help else first.message)
    review.findings = [each for each in review.findings if wants_else or each.code is not Code.NO_ELSE]
    return review


def _check_file(source: SourceText, dialect: Dialect, review: SqlReview) -> None:
    template = Template(source, SOURCE_DIALECTS[dialect.name])
    script = Script(template.sql.text, SOURCE_DIALECTS[dialect.name])
    review.cases += len(script.cases) + len(script.broken) + len(script.quoted)
    unread = [Unreadable(span_of(each), "this CASE lacks a WHEN, THEN or END", "Check it.") for each in script.broken]
    unread += (Unreadable(span_of(each), "this CASE stands within a text", "Give it as SQL.") for each in script.quoted)
    findings: list[Finding] = []
    for case in script.cases:
        try:
            unread += _check_case(case, template, dialect, findings)[:1]
        except Unreadable as obstacle:
            unread.append(obstacle)
    review.findings += sorted(findings, key=lambda each: each.diagnostic.span.start)
    review.unread += (each.placed(template.shown) for each in sorted(unread, key=lambda each: each.at.start))


def _check_case(case: CaseSite, template: Template, dialect: Dialect, findings: list[Finding]) -> list[Unreadable]:
    try:
        with room_to_recurse():
            branches = branches_of(case, template, dialect.name, idioms_of(dialect))
            findings += CaseCheck(case, branches, template.shown).findings()
    except OutOfBudget:
        raise Unreadable(span_of(case.tokens[0]), "the search ran out of budget", "Judge it by hand.") from None
    return branches.obstacles
