"""How a rule list does on labelled rows."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from rulec.core.errors import counted
from rulec.core.layout import percent, text_table
from rulec.core.rules import RuleList
from rulec.core.schema import Label
from rulec.core.spelling import spell_name, spell_value
from rulec.data.table import Dataset
from rulec.evaluate.match import deciding_rules


@dataclass(frozen=True)
class RuleFigures:
    id: str
    outcome: Label
    decides: float
    right: float
    accuracy: float | None
    estimate: float | None
    stale: bool


@dataclass(frozen=True)
class Evaluation:
    """Counts are weighted. `confusion` has a row per true class and a column per predicted one."""

    rows: int
    measured_on: str
    accuracy: float
    classes: tuple[Label, ...]
    confusion: tuple[tuple[float, ...], ...]
    rules: tuple[RuleFigures, ...]
    estimates_from: str | None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        classes = [spell_value(label) for label in self.classes]
        confusion = [[label, *row] for label, row in zip(classes, self.confusion, strict=True)]
        per_rule = [
            [spell_name(rule.id), spell_value(rule.outcome), rule.decides, rule.right, percent(rule.accuracy),
             "stale" if rule.stale else percent(rule.estimate)]
            for rule in self.rules
        ]  # fmt: skip
        parts = [
            f"Accuracy {percent(self.accuracy)} on {counted(self.rows, 'row')}: {self.measured_on}.",
            text_table(["true \\ predicted", *classes], confusion),
            text_table(["rule", "outcome", "decides", "right", "accuracy", "estimate"], per_rule, text_columns=2),
        ]
        if self.estimates_from:
            parts.append(f"The estimates are the rule file's own, from {self.estimates_from}.")
        return "\n\n".join(parts)


def evaluate(rules: RuleList, data: Dataset, measured_on: str) -> Evaluation:
    """The data's classes include those of the rules."""
    classes = data.schema.classes
    cells = deciding_rules(rules, data.table).astype(np.int64) * len(classes) + data.labels
    decided = np.bincount(cells, data.weights, len(rules.with_default) * len(classes)).reshape(-1, len(classes))
    confusion = np.zeros((len(classes), len(classes)), decided.dtype)
    figures = []
    for rule, counts in zip(rules.with_default, decided, strict=True):
        predicted = data.schema.class_index[rule.outcome]
        confusion[:, predicted] += counts
        decides, right = counts.sum().item(), counts[predicted].item()
        stale = rule.statistics is not None and rule.estimate is None
        accuracy = right / decides if decides else None
        figures.append(RuleFigures(rule.id, rule.outcome, decides, right, accuracy, rule.estimate, stale))
    origin = rules.provenance
    return Evaluation(
        rows=data.rows,
        measured_on=measured_on,
        accuracy=float(np.trace(confusion) / confusion.sum()),
        classes=classes,
        confusion=tuple(map(tuple, confusion.tolist())),
        rules=tuple(figures),
        estimates_from=counted(origin.rows, f"{origin.role} row") if origin else None,
    )


def accuracy(rules: RuleList, data: Dataset) -> float:
    return evaluate(rules, data, "").accuracy
