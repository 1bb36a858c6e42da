"""The commands that read a rules file."""

import csv
import io
import json
from typing import Annotated

from typer import Option

from rulec import api
from rulec.cli import options as shared
from rulec.cli.console import write_result
from rulec.core.errors import RulecError, require_choice
from rulec.emit.dialects import DIALECTS


def emit(
    rules: shared.Rules,
    to: Annotated[str, Option(metavar="FORM", help="dsl, python or sql.")],
    dialect: Annotated[str | None, Option(metavar="NAME", help=f"For SQL: {', '.join(DIALECTS)}.")] = None,
    output: shared.Output = None,
) -> None:
    """Compile rules to the rule language, Python or SQL."""
    require_choice("--to", to, ["dsl", "python", "sql"])
    loaded = api.load(rules)
    if to != "sql":
        write_result(loaded.to_dsl() if to == "dsl" else loaded.to_python(), output)
    elif dialect is None:
        raise RulecError(f"Exact SQL differs by engine. Give --dialect, one of {', '.join(DIALECTS)}.")
    else:
        write_result(loaded.to_sql(dialect), output)


def predict(rules: shared.Rules, data: shared.Data, output: shared.Output = None) -> None:
    """Write each row's answer, and the rule that decided it, as CSV."""
    loaded = api.load(rules)
    text = io.StringIO()
    answers = zip(loaded.predict(data), loaded.predict_rule(data), strict=True)
    csv.writer(text, lineterminator="\n").writerows([("prediction", "rule"), *answers])
    write_result(text.getvalue(), output)


def evaluate(
    rules: shared.Rules,
    data: shared.Data,
    target: shared.OwnTarget = None,
    weights: shared.Weights = None,
    as_json: shared.Json = False,
    output: shared.Output = None,
) -> None:
    """Measure rules on a table: accuracy, a confusion matrix and figures per rule."""
    evaluation = api.load(rules).evaluate(data, target, weights=weights)
    write_result(json.dumps(evaluation.to_dict(), indent=2) if as_json else str(evaluation), output)
