"""Evaluates rules on a table, and says whether that table shaped them."""

import numpy as np

from rulec.core.errors import listing, warn
from rulec.core.scorecard import Model
from rulec.data.cleaning.screening import warn_of_look_alikes
from rulec.data.table import UNREAD
from rulec.evaluate.evaluation import Evaluation, RowsAre, evaluate, is_weighted_alike
from rulec.evaluate.tally import Tally


def rows_are(rules: Model, fingerprint: str) -> RowsAre:
    """The values cannot be compared under other inputs, or for a table that was never fetched. Then only other counts
    of the classes clear it."""
    tables = [each.partition("-") for each in (rules.provenance.data if rules.provenance else ())]
    values, _, rest = fingerprint.partition("-")
    if values != UNREAD and (values, "-", rest) in tables:
        return "training"
    alike = [(its_values, its_rest) for its_values, _, its_rest in tables if its_rest[:6] == rest[:6]]
    may_be = any(its_rest != rest or UNREAD in (values, its_values) for its_values, its_rest in alike)
    return "held-out" if tables and not may_be else "unknown"


def warn_of_mismatch(rules: Model, data: Tally) -> None:
    found = [data.schema.classes[each] for each in np.flatnonzero(data.class_counts())]
    if not set(found) & set(rules.schema.classes):
        warn(
            f"The rules give {listing(rules.schema.classes)}, and the data has only {listing(found)}. Label them alike."
        )
    warn_of_look_alikes(rules.schema.target, data.schema.classes)
    if not is_weighted_alike(rules, data):
        warn("The rules were made on weighted rows, and these are not weighted so: their figures do not compare.")


def evaluate_rules(rules: Model, data: Tally) -> Evaluation:
    warn_of_mismatch(rules, data)
    role = rows_are(rules, data.fingerprint())
    if role == "training":
        warn("This is the rules' training data, which flatters every figure. Measure on rows that they have not seen.")
    return evaluate(rules, data, role)
