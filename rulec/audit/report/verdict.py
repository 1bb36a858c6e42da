"""The figure at the top of the report, and how much it can be trusted."""

from dataclasses import dataclass

from rulec.core.errors import counted
from rulec.core.estimate import exact_interval
from rulec.core.model import Model
from rulec.core.schema import Label
from rulec.evaluate.accuracy import Accuracy, Deviance, UnseenAccuracy
from rulec.evaluate.evaluation import Evaluation
from rulec.evaluate.number_evaluation import NumberEvaluation
from rulec.evaluate.rates import Interval

_ROWS_ARE = {"training": "training", "mixed": "partly training", "held-out": "held-out", "unknown": "possibly training"}


@dataclass(frozen=True)
class Headline:
    """`baseline` is the accuracy of always giving the `majority` class, on the same rows."""

    method: str
    rows: str
    accuracy: float
    interval: Interval
    majority: Label
    baseline: float
    is_unseen: bool

    @property
    def beats_baseline(self) -> bool:
        return self.interval is not None and self.interval[0] > self.baseline


def kind_of_rows(evaluation: Evaluation | NumberEvaluation) -> str:
    is_mostly = evaluation.rows_are == "training" and evaluation.training_share is not None
    return ("mostly " if is_mostly else "") + _ROWS_ARE[evaluation.rows_are]


def as_counted(rows: str, is_weighted: bool) -> str:
    return f"{rows}, by weight" if is_weighted else rows


def design_effect_in_training(rules: Model) -> float:
    """Also that of the rows which validated them, as those came from the same table."""
    return rules.provenance.confidence_bound.design_effect if rules.provenance else 1.0


def leading_fit(
    evaluation: NumberEvaluation, unseen: UnseenAccuracy | None, counted_on: str
) -> tuple[Deviance | None, str, str]:
    """For a number: the figures that go first, how they were found, and on which rows."""
    if unseen and isinstance(unseen.accuracy, Deviance) and evaluation.rows_are != "held-out":
        return unseen.accuracy, unseen.method, unseen.rows
    return evaluation._deviance, kind_of_rows(evaluation), counted_on


def verdict_on(evaluation: Evaluation, is_weighted: bool, rules: Model, unseen: UnseenAccuracy | None) -> Headline:
    """On rows that may have shaped the rules, any figure from unseen rows goes first."""
    is_held_out = evaluation.rows_are == "held-out"
    if unseen and isinstance(unseen.accuracy, Accuracy) and not is_held_out:
        plain, method, rows, classes = unseen.accuracy.plain, str(unseen.method), unseen.rows, rules.schema.classes
        effect = design_effect_in_training(rules)
        counts, accuracy, is_weighted = plain.rows.tolist(), plain.value, plain.has_row_weights
    else:
        method, rows, classes = kind_of_rows(evaluation), counted(evaluation.rows, "row"), evaluation.classes
        assert evaluation.accuracy is not None
        counts, accuracy = [each.rows for each in evaluation.per_class], evaluation.accuracy
        effect = evaluation.design_effect
    total, most = sum(counts), max(counts)
    interval = exact_interval(accuracy * total, total, effect)
    majority, is_unseen = classes[counts.index(most)], is_held_out or bool(unseen)
    return Headline(method, as_counted(rows, is_weighted), accuracy, interval, majority, most / total, is_unseen)
