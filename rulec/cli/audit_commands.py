"""The auditor's commands."""

from pathlib import Path
from typing import Annotated, NoReturn

from typer import Argument, Exit, Option

from rulec import api
from rulec.audit import tests
from rulec.audit.commands import check_rules, explain_row, report_on
from rulec.audit.diff_command import diff_rules
from rulec.backends.sql.dialects import DIALECTS, dialect_named
from rulec.cli import options as shared
from rulec.cli.console import progress_bar, tell, write_report, write_result, write_rules
from rulec.cli.guard import guard_outputs
from rulec.core.errors import RulecError, shown
from rulec.core.extras import extra_module
from rulec.core.findings import MIN_RULE_ROWS
from rulec.data.files import write_text
from rulec.dsl.formatter import formatted
from rulec.dsl.loader import parse_file

Protected = Annotated[list[str] | None, shared.columns_option("A column that no rule may test.")]

_REGIONS = 50


def check(
    rules: Annotated[
        Path,
        Argument(metavar="RULES", help="A .rules file; - for standard input. With --dialect, SQL or a folder of it."),
    ],
    data: Annotated[str | None, Argument(metavar="[DATA]", help="A table on which each rule should fire.")] = None,
    *,
    dialect: Annotated[
        str | None, Option("--dialect", metavar="NAME", help="Check every CASE in SQL or dbt models for this engine.")
    ] = None,
    protected: Protected = None,
    overlaps: Annotated[bool, Option("--overlaps", help="List where order decides the outcome.")] = False,
    min_rows: Annotated[
        float, Option(metavar="N", help="Note a rule that decides fewer rows of DATA.")
    ] = MIN_RULE_ROWS,
    strict: Annotated[
        bool, Option("--strict", help="Exit with 1 on notes too. In SQL, also note each missing ELSE.")
    ] = False,
    as_json: shared.Json = False,
    output: shared.Output = None,
    reading: shared.Reading,
) -> None:
    """Find dead, shadowed and needless rules, broken assertions, typos and stale figures."""
    if dialect or rules.is_dir() or rules.suffix.lower() == ".sql":
        if data or protected or overlaps or min_rows != MIN_RULE_ROWS:
            raise RulecError("Give one file or folder of SQL. For DATA and its options, `rulec import` a CASE first.")
        _check_sql(rules, dialect, strict, as_json, output)
    guard_outputs([output], [rules, data])
    parsed, table = parse_file(rules), data and reading.file(data)
    with progress_bar() as progress:
        review = check_rules(parsed, table, protected or (), overlaps, min_rows, progress)
    write_report(review, as_json, output)
    raise Exit(1 if review.warnings or (strict and review.notes) else 0)


def _check_sql(path: Path, dialect: str | None, strict: bool, as_json: bool, output: Path | None) -> NoReturn:
    if not dialect:
        raise RulecError(f"Give a rules file or, to check SQL, --dialect: one of {', '.join(DIALECTS)}.")
    if path.suffix == ".rules":
        raise RulecError("--dialect is for checking SQL. Leave it out for a rules file.")
    extra_module("sqlglot", "sql")
    from rulec.audit.check_sql import check_sql, sql_files

    guard_outputs([output], files := sql_files(path))
    with progress_bar() as progress:
        found = check_sql(files, dialect_named(dialect), strict, progress)
    write_report(found, as_json, output)
    raise Exit(1 if found.review.warnings or (strict and (found.findings or found.unread or found.unopened)) else 0)


def fmt(
    rules: Annotated[list[Path], Argument(metavar="RULES...", help="With --check or --write, any number of files.")],
    *,
    only_check: Annotated[bool, Option("--check", help="Write nothing; exit with 1 if a file would change.")] = False,
    write: Annotated[bool, Option("--write", "-w", help="Rewrite each file in place.")] = False,
    output: shared.Output = None,
) -> None:
    """Lay a rules file out canonically, keeping its comments and its meaning."""
    if only_check + write + bool(output) > 1 or (len(rules) > 1 and not (only_check or write)):
        raise RulecError("Give at most one of --check, --write and -o; several files need --check or --write.")
    if write and Path("-") in rules:
        raise RulecError("Standard input cannot be rewritten. Leave out --write.")
    files = {path: parse_file(path) for path in rules}
    texts = {path: formatted(parsed) for path, parsed in files.items()}
    if not (only_check or write):
        parsed = files[rules[0]]
        if output and parsed.rules.provenance and not parsed.syntax.is_legacy:
            write_rules(texts[rules[0]], parsed.rules, output)
        else:
            write_result(texts[rules[0]], output)
        return
    changed = {path: text for path, text in texts.items() if text != files[path].syntax.source.text}
    for path, text in changed.items():
        if write:
            write_text(path, text)
        tell(f"Formatted {path}." if write else f"{path} is not formatted. `rulec fmt --write` mends that.")
    raise Exit(1 if changed and only_check else 0)


def diff(
    old: Annotated[Path, Argument(metavar="OLD", help="A .rules file.")],
    new: Annotated[Path, Argument(metavar="NEW", help="Another.")],
    *,
    data: Annotated[str | None, Option("--data", metavar="DATA", help="Count the rows that move.")] = None,
    place: shared.Place,
    target: shared.OwnTarget = None,
    backtesting: shared.Backtesting,
    limit: Annotated[
        int | None,
        Option(metavar="N", help=f"List up to N regions. Without it, {_REGIONS} are sought and the first few shown."),
    ] = None,
    as_json: shared.Json = False,
    output: shared.Output = None,
    reading: shared.Reading,
) -> None:
    """Compare what two files mean. Exits with 0 only if they agree on every row, and NEW promises no less."""
    guard_outputs([output], [old, new, data, *place.files])
    has_rows = any(each is not None for each in (data, place.db, place.table, place.query))
    table = place.data(data, reading) if has_rows else None
    before, after = api.load(old)._model, api.load(new)._model
    with progress_bar() as progress:
        sought = _REGIONS if limit is None else limit
        difference = diff_rules(
            before, after, table, target, sought, progress, backtesting.context(), backtesting.review_cost
        )
    if as_json:
        write_report(difference, as_json, output)
    else:
        write_result(difference._text(limit), output)
    raise Exit(0 if difference.same and not difference.weakened else 1)


def explain(
    rules: shared.Rules,
    case: Annotated[
        list[str] | None, Argument(metavar="[DATA] [NAME=VALUE]...", help="A table, values, or both. NAME= is missing.")
    ] = None,
    *,
    row: Annotated[int | None, Option(metavar="N", help="The row of DATA; the first below the header is 1.")] = None,
    fixed: Annotated[list[str] | None, shared.columns_option("A column that the change must leave alone.")] = None,
    outcome: Annotated[str | None, Option(metavar="ANSWER", help="The class to give, or the number to reach.")] = None,
    as_json: shared.Json = False,
    output: shared.Output = None,
    reading: shared.Reading,
) -> None:
    """Say why one row gets its answer, and what would change it."""
    loaded = api.load(rules)._model
    given, files = {}, []
    for argument in case or ():
        # A name may hold an equals sign, and so may a value or a path.
        names = [name for name in loaded.schema.by_name if argument.startswith(f"{name}=")]
        name = max(names, key=len, default=argument.partition("=")[0])
        if "=" not in argument or (not names and Path(argument[:250]).exists()):
            files.append(argument)
        else:
            given[name] = argument[len(name) + 1 :] or None
    if len(files) > 1 or (row is not None and not files):
        stray = f", not {shown(files[1])}" if files else ""
        raise RulecError(f"Give one table with --row, and values as NAME=VALUE{stray}.")
    guard_outputs([output], [rules, *files])
    data = reading.file(files[0]) if files else None
    with progress_bar() as progress:
        explanation = explain_row(loaded, given, data, row, fixed or (), outcome, progress)
    write_report(explanation, as_json, output)


def report(
    rules: shared.Rules,
    data: shared.AnyData = None,
    *,
    place: shared.Place,
    output: shared.Output = None,
    target: shared.OwnTarget = None,
    weights: shared.Weights = None,
    by: shared.By = None,
    group: shared.Group = None,
    backtesting: shared.Backtesting,
    protected: Protected = None,
    reading: shared.Reading,
) -> None:
    """Write one self-contained HTML page on the rules and how they do on DATA."""
    guard_outputs([output], [rules, data, *place.files])
    parsed, table = parse_file(rules), place.data(data, reading)
    with progress_bar() as progress:
        page = report_on(
            parsed, None, table, target, weights, by or (), protected or (), progress,
            backtesting.context(group), backtesting.review_cost,
        )  # fmt: skip
    write_result(page, output)


def run_tests(
    rules: shared.Rules,
    cases: Annotated[
        str | None,
        Argument(metavar="[CASES]", help="A table of rows, with the expected answer in the target's column."),
    ] = None,
    *,
    as_json: shared.Json = False,
    output: shared.Output = None,
    reading: shared.Reading,
) -> None:
    """Prove the assertions, and run example rows. Exits with 0 only if all are proved and all pass."""
    guard_outputs([output], [rules, cases])
    with progress_bar() as progress:
        result = tests.run_tests(api.load(rules)._model, None if cases is None else reading.file(cases), progress)
    write_report(result, as_json, output)
    raise Exit(0 if result.passed else 1)
