"""A rule's rows in place, where those above it have taken theirs, and alone, as if it stood first."""

from collections.abc import Sequence
from dataclasses import dataclass

from rulec.core.model import Model
from rulec.core.rules import Rule
from rulec.core.schema import Label

IN_PLACE_AND_ALONE = "A rule decides only the rows that those above it leave. Alone, it would take all that it matches."


@dataclass(frozen=True)
class Coverage:
    """The weighted number of some rows, and the `rate` of the class `label` in them, or their `mean`."""

    rows: float
    label: Label | None = None
    rate: float | None = None
    mean: float | None = None


def rated_class(model: Model, rule: Rule) -> Label:
    """The ranked class, so that a rate compares with a score, or else the rule's own."""
    return rule.label if model.ranked is None else model.ranked


def alone(model: Model, rule: Rule) -> Coverage | None:
    """By the evidence, the rows that it matches. The default matches those that no other rule does."""
    figures = rule.statistics if rule.conditions else rule.current
    return _coverage(model, rule, figures.matched) if figures else None


def in_place(model: Model, rule: Rule) -> Coverage | None:
    """By the evidence, the rows that it decides. They are unknown after an edit to it or to one above."""
    return _coverage(model, rule, rule.current.decided) if rule.current else None


def _coverage(model: Model, rule: Rule, statistics: Sequence[float]) -> Coverage:
    assert rule.statistics
    if rule.gives_number:
        weight, total, _ = statistics
        # A rule of few rows has no interval, and its own number stands in for both of its means.
        return Coverage(weight, mean=total / weight if weight and rule.statistics.expected else None)
    label, rows = rated_class(model, rule), sum(statistics)
    return Coverage(rows, label, statistics[model.schema.class_index[label]] / rows if rows else None)
