"""The commands that pass or fail any number of files: check, test and fmt."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from rulec import api
from rulec.audit import tests
from rulec.audit.annotations import Annotation, as_errors
from rulec.audit.check_promises import assertion_findings
from rulec.audit.commands import check_rules
from rulec.backends.sql.dialects import DIALECTS, dialect_named
from rulec.cli import options as shared
from rulec.cli.console import progress_bar, tell, write_result, write_rules
from rulec.cli.guard import guard_outputs
from rulec.cli.paths import RULES, SQL, files_in, is_one_file, rules_and_table
from rulec.cli.verdicts import FORMATS, Remark, Status, Verdict, chosen_format, conclude, exit_code, judged, tell_errors
from rulec.core.errors import Diagnostic, RulecError, Span
from rulec.core.extras import extra_module
from rulec.core.findings import MIN_RULE_ROWS
from rulec.data.files import write_text
from rulec.data.sources.datafile import STANDARD_INPUT
from rulec.dsl.formatter import formatted
from rulec.dsl.loader import Parsed, parse_file

Format = Annotated[str | None, Option("--format", metavar="NAME", help=f"One of {', '.join(FORMATS)}.")]

_FILES = ".rules files and folders of them, or - for standard input."


def check(
    arguments: Annotated[
        list[str],
        Argument(
            metavar="RULES... [DATA]",
            help=f"{_FILES} Then a table on which each rule should fire. With --dialect, SQL files and folders.",
        ),
    ],
    *,
    dialect: Annotated[
        str | None, Option("--dialect", metavar="NAME", help="Check every CASE in SQL or dbt models for this engine.")
    ] = None,
    protected: shared.Protected = None,
    overlaps: Annotated[bool, Option("--overlaps", help="List where order decides the outcome.")] = False,
    min_rows: Annotated[
        float, Option(metavar="N", help="Note a rule that decides fewer rows of DATA.")
    ] = MIN_RULE_ROWS,
    strict: Annotated[
        bool, Option("--strict", help="Exit with 1 on notes too. In SQL, also note each missing ELSE.")
    ] = False,
    form: Format = None,
    as_json: shared.Json = False,
    output: shared.Output = None,
    reading: shared.Reading,
) -> None:
    """Find dead, shadowed and needless rules, broken assertions, typos and stale figures."""
    form = chosen_format(form, as_json)
    if dialect:
        files = files_in(list(map(Path, arguments)), SQL)
        if any(each.suffix.lower() == RULES for each in files):
            raise RulecError("--dialect is for checking SQL. Leave it out for a rules file.")
        has_data = any(each.suffix.lower() != SQL for each in files[1:])
        if has_data or protected or overlaps or min_rows != MIN_RULE_ROWS:
            raise RulecError("Give only .sql files and folders. For DATA and its options, `rulec import` a CASE first.")
        guard_outputs([output], files)
        conclude([_check_sql(files, dialect, strict)], form, output, is_alone=True)
    if any(each.lower().endswith(SQL) for each in arguments):
        raise RulecError(f"Give a rules file or, to check SQL, --dialect: one of {', '.join(DIALECTS)}.")
    paths, data = rules_and_table(arguments)

    def judge(path: Path) -> Verdict:
        parsed, table = parse_file(path), data and reading.file(data)
        with progress_bar() as progress:
            review = check_rules(parsed, table, protected or (), overlaps, min_rows, progress)
        status = Status.FAILED if review.warnings or (strict and review.notes) else Status.PASSED
        return Verdict(path, status, review, list(map(Annotation.of, review.findings)))

    conclude(judged(_rules_files(paths, data, output), judge), form, output, is_alone=is_one_file(paths))


def _rules_files(paths: Sequence[Path], data: str | None, output: Path | None) -> list[Path]:
    files = files_in(paths, RULES)
    if data == STANDARD_INPUT and len(files) > 1:
        raise RulecError("Standard input can be read only once. For several files, give the table's path.")
    guard_outputs([output], [*files, data])
    return files


def _check_sql(files: Sequence[Path], dialect: str, strict: bool) -> Verdict:
    """One verdict for all, since its report groups what could not be read across the files."""
    extra_module("sqlglot", "sql")
    from rulec.audit.check_sql import check_sql

    with progress_bar() as progress:
        found = check_sql(files, dialect_named(dialect), strict, progress)
    annotations = list(map(Annotation.of, found.findings))
    annotations += (Annotation("unread_sql", "note", each) for each in (*found.unread, *found.unopened))
    status = Status.FAILED if found.review.warnings or (strict and annotations) else Status.PASSED
    return Verdict(files[0], status, found, annotations)


def run_tests(
    arguments: Annotated[
        list[str],
        Argument(
            metavar="RULES... [CASES]",
            help=f"{_FILES} Then a table of rows, with the expected answer in the target's column.",
        ),
    ],
    *,
    form: Format = None,
    as_json: shared.Json = False,
    output: shared.Output = None,
    reading: shared.Reading,
) -> None:
    """Prove the assertions, and run example rows. Exits with 0 only if all are proved and all pass."""
    form = chosen_format(form, as_json)
    paths, cases = rules_and_table(arguments)

    def judge(path: Path) -> Verdict:
        parsed = parse_file(path)
        model, table = api._warning_of(parsed)._model, None if cases is None else reading.file(cases)
        try:
            with progress_bar() as progress:
                result = tests.run_tests(model, table, progress)
        except tests.NothingToTest as error:
            return Verdict(path, Status.SKIPPED, Remark(str(error)))
        annotations = [*as_errors(assertion_findings(parsed, result.proofs)), *_failed_cases(parsed, result)]
        return Verdict(path, Status.PASSED if result.passed else Status.FAILED, result, annotations)

    conclude(judged(_rules_files(paths, cases, output), judge), form, output, is_alone=is_one_file(paths))


def _failed_cases(parsed: Parsed, result: tests.TestResult) -> Iterator[Annotation]:
    """Each at the rule that decided it, or else at the top of the file."""
    spans: dict[str | None, Span | None] = {rule.id: rule.span for rule in parsed.rules.decision_rules}
    for case in result.failures:
        place = Diagnostic(parsed.syntax.source, spans.get(case.rule) or Span(0, 0), str(case), "")
        yield Annotation("failed_case", "error", place)


def fmt(
    rules: Annotated[
        list[Path], Argument(metavar="RULES...", help="With --check or --write, any number of files and folders.")
    ],
    *,
    only_check: Annotated[bool, Option("--check", help="Write nothing; exit with 1 if a file would change.")] = False,
    write: Annotated[bool, Option("--write", "-w", help="Rewrite each file in place.")] = False,
    form: Format = None,
    output: shared.Output = None,
) -> None:
    """Lay a rules file out canonically, keeping its comments and its meaning."""
    if write and (only_check or output):
        raise RulecError("--write goes with neither --check nor -o.")
    if only_check:
        _check_layouts(rules, chosen_format(form, False), output)
    elif form:
        raise RulecError("--format is for what --check finds. Give that too, or leave it out.")
    elif write:
        _rewrite(files_in(rules, RULES))
    elif not is_one_file(rules):
        raise RulecError("Several files, or a folder, need --check or --write.")
    else:
        parsed = parse_file(rules[0])
        if output and parsed.rules.provenance and not parsed.syntax.is_legacy:
            write_rules(formatted(parsed), parsed.rules, output)
        else:
            write_result(formatted(parsed), output)


def _rewrite(files: Sequence[Path]) -> None:
    """If one has a mistake, none is touched."""
    if Path(STANDARD_INPUT) in files:
        raise RulecError("Standard input cannot be rewritten. Leave out --write.")
    parsed = {path: parse_file(path) for path in files}
    for path, text in {path: formatted(each) for path, each in parsed.items()}.items():
        if text != parsed[path].syntax.source.text:
            write_text(path, text)
            tell(f"Formatted {path}.")


def _check_layouts(paths: Sequence[Path], form: str, output: Path | None) -> None:
    verdicts = judged(_rules_files(paths, None, output), _check_layout)
    if form != "text" or output:
        conclude(verdicts, form, output, is_alone=False)
    for each in verdicts:
        if each.status is Status.FAILED:
            tell(str(each.report))
    tell_errors(verdicts)
    raise Exit(exit_code(verdicts))


def _check_layout(path: Path) -> Verdict:
    parsed = parse_file(path)
    source, text = parsed.syntax.source, formatted(parsed)
    if text == source.text:
        return Verdict(path, Status.PASSED, Remark(f"{path} is formatted."))
    alike = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(text, source.text, strict=False)))
    advice = "`rulec fmt --write` mends that."
    place = Diagnostic(source, Span(alike, alike), "the layout is not canonical from here on", advice)
    remark = Remark(f"{path} is not formatted. {advice}")
    return Verdict(path, Status.FAILED, remark, [Annotation("not_formatted", "warning", place)])
