"""The commands that run rules on a table."""

from typing import Annotated

from typer import Exit, Option

from rulec import api
from rulec.cli import options as shared
from rulec.cli.backtesting import Backtesting
from rulec.cli.console import result_stream, write_report
from rulec.cli.guard import guard_outputs
from rulec.core.errors import RulecError, require_choice
from rulec.data.writers import write_csv, write_parquet
from rulec.dsl.loader import parse_file
from rulec.engines.location import rows_to_answer
from rulec.evaluate.predictions import answer_tables


def predict(
    rules: shared.Rules,
    data: shared.AnyData = None,
    *,
    place: shared.Place,
    output: shared.Output = None,
    keep: Annotated[list[str] | None, shared.columns_option("Carry an input column along.")] = None,
    keep_all: Annotated[bool, Option("--keep-all", help="Carry every input column along.")] = False,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    matches: Annotated[bool, Option("--matches", help="Add, for each rule, whether the row matches it.")] = False,
    form: Annotated[
        str | None, Option("--format", metavar="csv|parquet", help="By default, as the name after -o ends.")
    ] = None,
    escape_formulas: Annotated[bool, Option(help="In CSV, put ' before text that a spreadsheet would run.")] = True,
    reading: shared.Reading,
) -> None:
    """Write each row's answer, and the rule that decided it, as CSV or Parquet."""
    guard_outputs([output], [rules, data, *place.files])
    suffix = output.suffix.lower() if output else ""
    if form is None and suffix in (".xlsx", ".xls", ".json", ".jsonl", ".gz", ".tsv"):
        raise RulecError(f"predict writes CSV or Parquet, not {suffix}. End the name in .csv or .parquet.")
    form = form or ("parquet" if suffix in (".parquet", ".pq") else "csv")
    require_choice("--format", form, ["csv", "parquet"])
    model, rows = rows_to_answer(
        parse_file(rules).with_warnings(), place.data(data, reading), None if keep_all else keep or ()
    )
    tables = answer_tables(
        model, rows, keep=keep or (), keep_all=keep_all, with_probabilities=proba, with_matches=matches
    )
    with result_stream(output) as stream:
        if form == "parquet":
            write_parquet(tables, stream)
        else:
            write_csv(tables, stream, escape_formulas=escape_formulas)


def evaluate(
    rules: shared.Rules,
    data: shared.AnyData = None,
    *,
    place: shared.Place,
    target: shared.OwnTarget = None,
    weights: shared.Weights = None,
    by: shared.By = None,
    group: shared.Group = None,
    backtesting: Backtesting,
    as_json: shared.Json = False,
    output: shared.Output = None,
    reading: shared.Reading,
) -> None:
    """Measure rules on a table: overall, per class, per rule and per group. With no labels, count the rows."""
    guard_outputs([output], [rules, data, *place.files])
    evaluation = api.load(rules).evaluate(
        place.data(data, reading), target, weights=weights, by=by or (), review_cost=backtesting.review_cost,
        **backtesting.context(group)._asdict(),
    )  # fmt: skip
    write_report(evaluation, as_json, output)


def monitor(
    rules: shared.Rules,
    data: shared.AnyData = None,
    *,
    place: shared.Place,
    target: shared.OwnTarget = None,
    as_json: shared.Json = False,
    output: shared.Output = None,
    reading: shared.Reading,
) -> None:
    """Compare new rows, with or without labels, with the baseline in the evidence."""
    guard_outputs([output], [rules, data, *place.files])
    found = api.load(rules).monitor(place.data(data, reading), target)
    write_report(found, as_json, output)
    raise Exit(0 if found.passed else 1)
