"""The command that finds what is wrong with rules, or with the CASEs in SQL."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rulec.audit.annotations import Annotation
from rulec.audit.check_command import check_rules
from rulec.cli import options as shared
from rulec.cli.console import progress_bar
from rulec.cli.gates import FILES, Format, rules_files
from rulec.cli.guard import guard_outputs
from rulec.cli.paths import RULES, SQL, files_in, is_one_file, rules_and_table
from rulec.cli.verdicts import Status, Verdict, chosen_format, conclude, judged
from rulec.core.errors import RulecError
from rulec.core.extras import extra_module
from rulec.core.findings import MIN_RULE_ROWS
from rulec.dsl.loader import parse_file


def check(
    arguments: Annotated[
        list[str],
        Argument(
            metavar="RULES... [DATA]",
            help=f"{FILES} Then a table on which each rule should fire. With --dialect, SQL files and folders.",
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
        from rulec.backends.sql.dialects import DIALECTS

        raise RulecError(f"Give a rules file or, to check SQL, --dialect: one of {', '.join(DIALECTS)}.")
    paths, data = rules_and_table(arguments)

    def judge(path: Path) -> Verdict:
        parsed, table = parse_file(path), data and reading.file(data)
        with progress_bar() as progress:
            review = check_rules(parsed, table, protected or (), overlaps, min_rows, progress)
        status = Status.FAILED if review.warnings or (strict and review.notes) else Status.PASSED
        return Verdict(path, status, review, list(map(Annotation.of, review.findings)))

    conclude(judged(rules_files(paths, data, output), judge), form, output, is_alone=is_one_file(paths))


def _check_sql(files: Sequence[Path], dialect: str, strict: bool) -> Verdict:
    """One verdict for all, since its report groups what could not be read across the files."""
    extra_module("sqlglot", "sql")
    from rulec.audit.check_sql import check_sql
    from rulec.backends.sql.dialects import dialect_named

    with progress_bar() as progress:
        found = check_sql(files, dialect_named(dialect), strict, progress)
    annotations = list(map(Annotation.of, found.findings))
    annotations += (Annotation("unread_sql", "note", each) for each in (*found.unread, *found.unopened))
    status = Status.FAILED if found.review.warnings or (strict and annotations) else Status.PASSED
    return Verdict(files[0], status, found, annotations)
