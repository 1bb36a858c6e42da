"""The commands that read a rules file."""

import json
from typing import Annotated

from typer import Option

from rulec import api
from rulec.cli import options as shared
from rulec.cli.console import refuse_overwriting, result_stream, write_result
from rulec.core.errors import RulecError, require_choice
from rulec.data.writing import write_csv, write_parquet
from rulec.emit.dialects import DIALECTS
from rulec.workflow.predicting import answer_tables


def emit(
    rules: shared.Rules,
    to: Annotated[str, Option(metavar="FORM", help="dsl, python or sql.")],
    dialect: Annotated[str | None, Option(metavar="NAME", help=f"For SQL: {', '.join(DIALECTS)}.")] = None,
    output: shared.Output = None,
) -> None:
    """Compile rules to the rule language, Python or SQL."""
    require_choice("--to", to, ["dsl", "python", "sql"])
    refuse_overwriting(output, rules)
    loaded = api.load(rules)
    if to != "sql":
        write_result(loaded.to_dsl() if to == "dsl" else loaded.to_python(), output)
    elif dialect is None:
        raise RulecError(f"Exact SQL differs by engine. Give --dialect, one of {', '.join(DIALECTS)}.")
    else:
        write_result(loaded.to_sql(dialect), output)


def predict(
    rules: shared.Rules,
    data: shared.Data,
    *,
    output: shared.Output = None,
    keep: Annotated[list[str] | None, shared.columns_option("Carry an input column along.")] = None,
    keep_all: Annotated[bool, Option("--keep-all", help="Carry every input column along.")] = False,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    form: Annotated[
        str | None, Option("--format", metavar="csv|parquet", help="By default, as the name after -o ends.")
    ] = None,
    escape_formulas: Annotated[bool, Option(help="In CSV, put ' before text that a spreadsheet would run.")] = True,
    reading: shared.Reading,
) -> None:
    """Write each row's answer, and the rule that decided it, as CSV or Parquet."""
    refuse_overwriting(output, rules, data)
    suffix = output.suffix.lower() if output else ""
    if form is None and suffix in (".xlsx", ".xls", ".json", ".jsonl", ".gz", ".tsv"):
        raise RulecError(f"predict writes CSV or Parquet, not {suffix}. End the name in .csv or .parquet.")
    form = form or ("parquet" if suffix in (".parquet", ".pq") else "csv")
    require_choice("--format", form, ["csv", "parquet"])
    tables = answer_tables(
        api.load(rules)._list, reading.file(data), keep=keep or (), keep_all=keep_all, with_probabilities=proba
    )
    with result_stream(output) as stream:
        if form == "parquet":
            write_parquet(tables, stream)
        else:
            write_csv(tables, stream, escape_formulas=escape_formulas)


def evaluate(
    rules: shared.Rules,
    data: shared.Data,
    *,
    target: shared.OwnTarget = None,
    weights: shared.Weights = None,
    as_json: shared.Json = False,
    output: shared.Output = None,
    reading: shared.Reading,
) -> None:
    """Measure rules on a table: accuracy, a confusion matrix and figures per rule."""
    refuse_overwriting(output, rules, data)
    evaluation = api.load(rules).evaluate(reading.file(data), target, weights=weights)
    write_result(json.dumps(evaluation.to_dict(), indent=2) if as_json else str(evaluation), output)
