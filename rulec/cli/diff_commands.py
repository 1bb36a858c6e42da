"""The command that compares two files, or files with a git revision of them."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from rulec import api
from rulec.audit.diff import Difference
from rulec.audit.diff_command import diff_rules
from rulec.audit.diff_markdown import difference_markdown
from rulec.cli import options as shared
from rulec.cli.console import progress_bar, write_report, write_result
from rulec.cli.guard import guard_outputs
from rulec.cli.paths import RULES, is_folder, walk
from rulec.cli.revision import Revision
from rulec.cli.verdicts import Remark, Status, Verdict, chosen_format, exit_code, judged, tell_errors
from rulec.core.errors import RulecError, counted
from rulec.core.model import Model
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
    backtesting: shared.Backtesting,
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
    revisions = {} if base is None else _revisions(paths, base)
    guard_outputs([output], [*paths, *revisions, data, *place.files])
    if len(revisions) > 1 and data == STANDARD_INPUT:
        raise RulecError("Standard input can be read only once. For several files, give the table's path.")
    has_rows = any(each is not None for each in (data, place.db, place.table, place.query))
    table = place.data(data, reading) if has_rows else None

    def compare(old: Model, new: Model) -> Difference:
        sought = _REGIONS if limit is None else limit
        with progress_bar() as progress:
            return diff_rules(old, new, table, target, sought, progress, backtesting.context(), backtesting.review_cost)

    if base is not None:
        verdicts = judged(revisions, lambda path: _since(revisions[path], path, compare))
        write_result(_listing(verdicts, base, form, limit), output)
        tell_errors(verdicts)
        raise Exit(exit_code(verdicts))
    difference = compare(*(api.load(each)._model for each in paths))
    if form == "json":
        write_report(difference, True, output)
    else:
        write_result(difference._text(limit) if form == "text" else difference_markdown(difference, limit), output)
    raise Exit(0 if _passes(difference) else 1)


def _passes(difference: Difference) -> bool:
    return bool(difference.same) and not difference.weakened


def _revisions(paths: Sequence[Path], base: str) -> dict[Path, Revision]:
    """For each file that is there, or was."""
    revisions: dict[Path, Revision] = {}
    for path in paths:
        revision = Revision.around(path, base)
        present = walk(path, RULES) if is_folder(path) else filter(os.path.lexists, [path])
        if not (files := sorted({*present, *revision.files(path)})):
            raise RulecError(f"There is no rules file at {path}, here or in {base}. Check the path.")
        revisions |= dict.fromkeys(files, revision)
    return revisions


def _since(revision: Revision, path: Path, compare: Callable[[Model, Model], Difference]) -> Verdict:
    if not os.path.lexists(path):
        return Verdict(path, Status.FAILED, Remark("The file is deleted, and its promises with it."))
    new = parse_file(path)
    if (old := revision.source(path)) is None:
        return Verdict(path, Status.FAILED, Remark("The file is new, so all of it needs review."))
    if old.text == new.syntax.source.text:
        return Verdict(path, Status.PASSED, _UNCHANGED)
    difference = compare(revision.parse(path, old).rules, api._warning_of(new)._model)
    return Verdict(path, Status.PASSED if _passes(difference) else Status.FAILED, difference)


def _listing(verdicts: Sequence[Verdict], base: str, form: str, limit: int | None) -> str:
    if form == "json":
        return json.dumps({"base": base, "files": [each.to_dict() for each in verdicts]}, indent=2, default=str)
    edited = [each for each in verdicts if each.report is not _UNCHANGED]
    to_review = sum(each.status is not Status.PASSED for each in verdicts)
    summary = f"Against {base}: {counted(len(verdicts), 'file')}, {len(edited):,} changed, {to_review:,} to review."
    if form == "markdown":
        return "\n\n".join([escaped_line(summary), *(_markdown_section(each, limit) for each in edited)])
    return "\n\n".join([*(_text_section(each, limit) for each in edited), summary])


def _text_section(verdict: Verdict, limit: int | None) -> str:
    report = "It could not be compared." if verdict.status is Status.ERROR else verdict.report
    return f"== {verdict.path}\n{report._text(limit) if isinstance(report, Difference) else report}"


def _markdown_section(verdict: Verdict, limit: int | None) -> str:
    if isinstance(verdict.report, Difference):
        body = difference_markdown(verdict.report, limit)
    elif verdict.status is Status.ERROR:
        body = f"**It could not be compared.**\n\n{fenced(str(verdict.report))}"
    else:
        body = f"**{verdict.report}**"
    return f"### {escaped_line(verdict.path.as_posix())}\n\n{body}"
