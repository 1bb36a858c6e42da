"""Evaluates rules on a table, and says whether that table shaped them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rulec.core.errors import listing, note, warn
from rulec.core.model import Highest, Model
from rulec.core.policy import HOW_TO_REBUILD
from rulec.core.schema import Label, folded
from rulec.data.cleaning.labels import FEW_CLASSES
from rulec.data.cleaning.notation import is_missing_mark, is_number
from rulec.data.cleaning.screen import warn_of_look_alikes
from rulec.evaluate.evaluation import Evaluation, evaluate, evaluate_outcome, is_weighted_alike
from rulec.evaluate.overlap import Overlap, overlap_of
from rulec.evaluate.rates import TRUTHS
from rulec.evaluate.statistics import SufficientStatistics


def outcome_name(rules: Model, target: Any) -> str:
    """`target` is a column's name, the labels themselves, or None for the rules' own."""
    name = rules.schema.target.name if target is None else getattr(target, "name", target)
    return name if isinstance(name, str) and name else "outcome"


def may_be_bands(rules: Model, outcome: str) -> bool:
    """Whether whole numbers as classes may be grades that a person wrote, and not codes for the column's labels."""
    classes = rules.schema.classes
    are_grades = type(classes[0]) is int and not set(classes) <= {0, 1}
    return are_grades and not (rules.provenance and rules.provenance.data) and not _is_own(rules, outcome)


def with_text_classes(rules: Model) -> Model:
    """The same decisions, to be counted beside labels that are text."""
    schema = rules.schema.with_classes(tuple(map(str, rules.schema.classes)))
    renamed = replace(rules, schema=schema, ranked=None if rules.ranked is None else str(rules.ranked))
    if isinstance(rules.decision, Highest):
        return replace(renamed, decision=Highest(tuple(map(str, rules.ties))))
    return renamed.with_decision_rules(replace(each, outcome=str(each.outcome)) for each in rules.decision_rules)


def is_other_outcome(rules: Model, data: SufficientStatistics, outcome: str) -> bool:
    """Whether the labels are something else than the rules' classes, in any spelling."""
    sides = (rules.schema.classes, _labels_in(data))
    classes, found = ({folded(str(each)).removesuffix(".0") for each in labels} for labels in sides)
    if classes | found <= TRUTHS.keys():
        return False
    return are_unrelated(classes, found, may_be_grades=may_be_bands(rules, outcome))


def are_unrelated(classes: set[str], found: set[str], *, may_be_grades: bool) -> bool:
    shared = classes & found
    # Grades 1 to 4 share a value with an outcome of 0 and 1 by chance.
    return not shared or (may_be_grades and shared != found and 2 * len(shared) <= len(classes))


def are_amounts(rules: Model, labels: Sequence[Label]) -> bool:
    """Whether the labels that are no class of the rules are numbers: with fractions, or more than classes come in."""
    strange = (str(each) for each in labels if each not in rules.schema.classes)
    texts = [each for each in strange if not is_missing_mark(each)]
    has_fractions = any(re.search(r"[.,]\d*[1-9]", each) for each in texts)
    return all(map(is_number, texts)) and (len(texts) > FEW_CLASSES or has_fractions)


def are_counts(labels: Sequence[Label]) -> bool:
    """Whether an outcome's few values have a mean that says more than the rate of one does."""
    return len(labels) > 2 and all(re.fullmatch(r"0|-?[1-9]\d*", str(each)) for each in labels)


def _is_own(rules: Model, outcome: str) -> bool:
    return folded(outcome) == folded(rules.schema.target.name)


def _labels_in(data: SufficientStatistics) -> list[Label]:
    return [data.schema.classes[each] for each in np.flatnonzero(data.statistics())]


def warn_of_mismatch(rules: Model, data: SufficientStatistics) -> None:
    found = _labels_in(data)
    if not set(found) & set(rules.schema.classes):
        warn(
            f"The rules give {listing(rules.schema.classes)}, and the data has only {listing(found)}. "
            "Label them alike.",
            quoting=[listing(found)],
        )
    warn_of_look_alikes(rules.schema.target.name, data.schema.classes)
    if not is_weighted_alike(rules, data):
        warn("The rules were made on weighted rows, and these are not weighted so: their figures do not compare.")


def evaluate_rules(rules: Model, data: SufficientStatistics, outcome: str) -> Evaluation:
    """`outcome` names the labels."""
    if is_other_outcome(rules, data, outcome):
        if _is_own(rules, outcome):
            warn_of_mismatch(rules, data)
        else:
            warn_of_look_alikes(outcome, _labels_in(data))
        return evaluate_outcome(rules, data, outcome)
    warn_of_mismatch(rules, data)
    if not rules.provenance and any(rule.stated_probabilities for rule in rules.decision_rules):
        note(f"These rules have no evidence, so their intervals and their training rows are unknown. {HOW_TO_REBUILD}")
    return evaluate(rules, data, told_overlap(rules, data))


def told_overlap(rules: Model, data: SufficientStatistics) -> Overlap:
    overlap = overlap_of(rules, data)
    if overlap.rows_are in ("training", "mixed"):
        these = "This is" if overlap.share is None else f"Of these rows, {overlap.amount} are"
        warn(f"{these} the rules' training data, which flatters every figure. Measure on rows that they have not seen.")
    return overlap
