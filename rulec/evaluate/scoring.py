"""The reference evaluator's part for scorecards, and the answers of either kind of model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.schema import Schema
from rulec.core.scorecard import FAR, Model, Normal, Scorecard, Term, grouped
from rulec.data.table import Dataset, OrderedColumn, Table
from rulec.evaluate.match import deciding_rules


def term_points(term: Term, schema: Schema, table: Table) -> dict[int, Floats]:
    """Each row's points, for the classes that get any."""
    if not isinstance(term, Normal):
        deciding = deciding_rules(term.as_list(schema), table)
        return {index: np.take(points, deciding) for index, points in term.by_class.items()}
    column = table.columns[term.feature]
    assert isinstance(column, OrderedColumn)
    found = {}
    for index, (mean, peak, width) in enumerate(term.curves):
        distance = np.minimum(np.abs(column.values - mean), FAR)
        distance[distance < 1 / FAR] = 0
        found[index] = np.where(column.missing, 0.0, peak - distance * distance / width)
    return found


def totals(card: Scorecard, table: Table) -> Floats:
    """A row per row and a column per class."""
    total = np.zeros((len(card.schema.classes), table.rows))
    for group in grouped(card.terms):
        subtotal = np.zeros_like(total)
        for term in group:
            for index, points in term_points(term, card.schema, table).items():
                subtotal[index] += points
        total += subtotal
    return total.T


@dataclass(frozen=True)
class Answers:
    """What a model says of each row. A rule list gives `deciding`, and a scorecard `totals`."""

    classes: Integers  # Positions in the model's classes.
    probabilities: Callable[[], Floats]  # Most callers do without them, so they are worked out when asked for.
    deciding: Integers | None = None  # Positions in the model's deciders.
    totals: Floats | None = None


def answers_of(model: Model, table: Table) -> Answers:
    if isinstance(model, Scorecard):
        scored = totals(model, table)
        winners = np.take(model.precedence, scored[:, model.precedence].argmax(axis=1))
        return Answers(np.asarray(winners), lambda: shares(model, scored), totals=scored)
    deciding, rules, schema = deciding_rules(model, table), model.deciders, model.schema
    outcomes = np.array([schema.class_index[rule.outcome] for rule in rules])
    return Answers(
        outcomes.take(deciding),
        lambda: np.array([rule.probabilities(schema.classes) for rule in rules])[deciding],
        deciding,
    )


def shares(card: Scorecard, scored: Floats) -> Floats:
    if card.link == "softmax":
        scored = np.exp(scored - scored.max(axis=1, keepdims=True))
    scored = np.where(scored.any(axis=1, keepdims=True), scored, 1.0)
    return np.asarray(scored / scored.sum(axis=1, keepdims=True))


def predicted_classes(model: Model, table: Table) -> Integers:
    return answers_of(model, table).classes


def accuracy(rules: Model, data: Dataset) -> float:
    return float(np.average(predicted_labels(rules, data) == data.labels, weights=data.weights))


def predicted_labels(rules: Model, data: Dataset) -> Integers:
    """Positions in the data's classes."""
    positions = np.array([data.schema.class_index[label] for label in rules.schema.classes])
    return positions.take(predicted_classes(rules, data.table))
