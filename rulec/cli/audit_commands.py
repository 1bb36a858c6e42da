"""The commands that explain a row, and that write the report."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rulec.audit.commands import explain_row, report_on
from rulec.cli import options as shared
from rulec.cli.backtesting import Backtesting
from rulec.cli.console import progress_bar, write_report, write_result
from rulec.cli.guard import guard_outputs
from rulec.core.errors import RulecError, shown
from rulec.dsl.loader import parse_file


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
    loaded = parse_file(rules).with_warnings()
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
    backtesting: Backtesting,
    protected: shared.Protected = None,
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
