"""The command that compares two files, or files with a git revision of them."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from difflib import unified_diff
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Argument, Exit, Option

from rulec import api
from rulec.audit.diff import Difference
from rulec.audit.diff_command import diff_rules
from rulec.audit.diff_inputs import Incomparable
from rulec.audit.diff_markdown import Section, comment, difference_section, folded
from rulec.cli import options as shared
from rulec.cli.backtesting import Backtesting
from rulec.cli.console import progress_bar, write_report, write_result
from rulec.cli.guard import guard_outputs
from rulec.cli.paths import RULES, is_folder, walk
from rulec.cli.revision import Revision
from rulec.cli.verdicts import Remark, Status, Verdict, chosen_format, exit_code, judged, tell_errors
from rulec.core.errors import RulecError, counted
from rulec.core.model import Model
from rulec.core.policy import policy_of
from rulec.data.sources.datafile import STANDARD_INPUT
from rulec.dsl.loader import parse_file
from rulec.formats.markdown import escaped_line, fenced

_REGIONS = 50
_FORMATS = ("text", "json", "markdown")
_UNCHANGED = Remark("Its text is unchanged.")


def diff(
    paths: Annotated[
        list[Path], Argument(metavar="OLD NEW", help="Two .rules files or, with --base, any files and folders.")
    ],
    *,
    base: Annotated[str | None, Option(metavar="REVISION", help="Take each old file from this git revision.")] = None,
    data: Annotated[str | None, Option("--data", metavar="DATA", help="Count the rows that move.")] = None,
    place: shared.Place,
    target: shared.OwnTarget = None,
    backtesting: Backtesting,
    limit: Annotated[
        int | None,
        Option(metavar="N", help=f"List up to N regions. Without it, {_REGIONS} are sought and the first few shown."),
    ] = None,
    form: Annotated[str | None, Option("--format", metavar="NAME", help=f"One of {', '.join(_FORMATS)}.")] = None,
    as_json: shared.Json = False,
    output: shared.Output = None,
    reading: shared.Reading,
) -> None:
    """Compare what two files mean. Exits with 0 only if they agree on every row, and NEW promises no less."""
    form = chosen_format(form, as_json, _FORMATS)
    if base is None and (len(paths) != 2 or any(map(is_folder, paths))):
        raise RulecError("Give two rules files, OLD and NEW, or --base with a git revision to compare with.")
    befores = {} if base is None else _befores(paths, base)
    guard_outputs([output], [*paths, *befores, data, *place.files])
    if len(befores) > 1 and data == STANDARD_INPUT:
        raise RulecError("Standard input can be read only once. For several files, give the table's path.")
    has_rows = any(each is not None for each in (data, place.db, place.table, place.query))
    table = place.data(data, reading) if has_rows else None

    def compare(old: Model, new: Model) -> Difference:
        sought = _REGIONS if limit is None else limit
        with progress_bar() as progress:
            return diff_rules(old, new, table, target, sought, progress, backtesting.context(), backtesting.review_cost)

    if base is not None:
        verdicts = judged(befores, lambda path: _since(befores[path], path, compare))
        moved = {path: each.path for path, each in befores.items() if each.path != path}
        write_result(_listing(verdicts, moved, base, form, limit), output)
        tell_errors(verdicts)
        raise Exit(exit_code(verdicts))
    difference = compare(*(parse_file(each).with_warnings() for each in paths))
    if form == "json":
        write_report(difference, True, output)
    elif form == "markdown":
        write_result(comment([difference_section(difference, limit)]), output)
    else:
        write_result(difference._text(limit), output)
    raise Exit(0 if _passes(difference) else 1)


def _passes(difference: Difference) -> bool:
    return bool(difference.same) and not difference.weakened


class _Before(NamedTuple):
    """Where a file's old text is."""

    revision: Revision
    path: Path


@dataclass(frozen=True)
class _ChangedLines(Remark):
    lines: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return f"{self.message}\n{self.lines}"


def _befores(paths: Sequence[Path], base: str) -> dict[Path, _Before]:
    """For each file that is there, or was. A move counts only between two such files."""
    befores: dict[Path, _Before] = {}
    for path in paths:
        revision = Revision.around(path, base)
        present = walk(path, RULES) if is_folder(path) else filter(os.path.lexists, [path])
        if not (files := {*present, *revision.files(path)}):
            raise RulecError(f"There is no rules file at {path}, here or in {base}. Check the path.")
        moved = {new: old for new, old in revision.renamed().items() if {new, old} <= files}
        befores |= {each: _Before(revision, moved.get(each, each)) for each in sorted(files - {*moved.values()})}
    return befores


def _since(before: _Before, path: Path, compare: Callable[[Model, Model], Difference]) -> Verdict:
    if not os.path.lexists(path):
        return Verdict(path, Status.FAILED, Remark("The file is deleted, and its promises with it."))
    parsed = parse_file(path)
    if (source := before.revision.source(before.path)) is None:
        return Verdict(path, Status.FAILED, Remark("The file is new, so all of it needs review."))
    if source.text == parsed.syntax.source.text:
        return Verdict(path, Status.PASSED, _UNCHANGED)
    old, new = before.revision.parse(before.path, source).rules, api._warning_of(parsed)._model
    try:
        difference = compare(old, new)
    except Incomparable:
        if policy_of(old) == policy_of(new):
            return Verdict(path, Status.PASSED, Remark("The same: it states the same policy."))
        _, _, *lines = unified_diff(source.text.split("\n"), parsed.syntax.source.text.split("\n"), n=1, lineterm="")
        message = "The policy changed, and diff cannot compare the answers of such files, so its lines need review."
        return Verdict(path, Status.FAILED, _ChangedLines(message, "\n".join(lines)))
    return Verdict(path, Status.PASSED if _passes(difference) else Status.FAILED, difference)


def _listing(verdicts: Sequence[Verdict], moved: Mapping[Path, Path], base: str, form: str, limit: int | None) -> str:
    if form == "json":
        files = [each.to_dict() | ({"was": str(moved[each.path])} if each.path in moved else {}) for each in verdicts]
        return json.dumps({"base": base, "files": files}, indent=2, default=str)
    edited = {
        each.path.as_posix() + (f" (was {moved[each.path].as_posix()})" if each.path in moved else ""): each
        for each in verdicts
        if each.report is not _UNCHANGED or each.path in moved
    }
    to_review = sum(each.status is not Status.PASSED for each in verdicts)
    summary = f"Against {base}: {counted(len(verdicts), 'file')}, {len(edited):,} changed, {to_review:,} to review."
    if form == "markdown":
        sections = (_markdown_section(title, each, limit) for title, each in edited.items())
        return comment([Section(escaped_line(summary)), *sections])
    return "\n\n".join([*(_text_section(title, each, limit) for title, each in edited.items()), summary])


def _text_section(title: str, verdict: Verdict, limit: int | None) -> str:
    report = "It could not be compared." if verdict.status is Status.ERROR else verdict.report
    return f"== {title}\n{report._text(limit) if isinstance(report, Difference) else report}"


def _markdown_section(title: str, verdict: Verdict, limit: int | None) -> Section:
    match verdict.report:
        case Difference() as difference:
            section = difference_section(difference, limit)
        case _ChangedLines(message, lines):
            section = Section(f"**{message}**", folded("The lines that changed", lines))
        case report if verdict.status is Status.ERROR:
            section = Section("**It could not be compared.**", fenced(str(report)))
        case report:
            section = Section(f"**{report}**")
    return Section(f"### {escaped_line(title)}\n\n{section.verdict}", section.details)
