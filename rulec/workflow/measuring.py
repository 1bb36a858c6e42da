"""Evaluates rules on a table, and says whether that table shaped them."""

from collections.abc import Mapping

from rulec.core.errors import warn
from rulec.core.scorecard import Model
from rulec.data.table import Column, Dataset
from rulec.evaluate.evaluation import Evaluation, RowsAre, evaluate


def rows_are(rules: Model, data: Dataset) -> RowsAre:
    """A table that lacks some of the inputs has another fingerprint, whatever its rows."""
    tables = rules.provenance.data if rules.provenance else ()
    if tables and data.fingerprint() in tables:
        return "training"
    return "held-out" if tables and len(data.table.columns) == len(rules.schema.features) else "unknown"


def evaluate_rules(rules: Model, data: Dataset, groups: Mapping[str, Column]) -> Evaluation:
    role = rows_are(rules, data)
    if role == "training":
        warn("This is the rules' training data, which flatters every figure. Measure on rows that they have not seen.")
    return evaluate(rules, data, role, groups)
