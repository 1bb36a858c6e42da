"""Evaluates rules on a table, and says whether that table shaped them."""

from rulec.core.rules import RuleList
from rulec.data.table import Dataset
from rulec.evaluate.evaluation import Evaluation, evaluate


def evaluate_rules(rules: RuleList, data: Dataset) -> Evaluation:
    tables = rules.provenance.data if rules.provenance else ()
    if not tables:
        rows = "the rules do not record what they were fitted to, so these may be training rows"
    elif data.fingerprint() in tables:
        rows = "training data, so expect less on new rows"
    else:
        rows = "held-out data, unless it shares rows with the table that the rules were fitted to"
    return evaluate(rules, data, rows)
