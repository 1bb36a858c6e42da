"""The reference evaluator: a model's terms, its link and its decision. Every back end is tested against it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.core.arrays import Floats, Integers, Mask
from rulec.core.model import Computed, Highest, Link, Model
from rulec.core.outcomes import ValueOf
from rulec.core.reasons import MOST_REASONS, PLACES, ReasonTable
from rulec.core.scale import Scale
from rulec.core.schema import Label, Schema
from rulec.core.terms import FAR, MOST_EXPONENT, PointList, Slope, Term, grouped
from rulec.data.derived import with_derived
from rulec.data.table import CategoryColumn, Dataset, OrderedColumn, Table
from rulec.evaluate.match import deciding_rules, holding


def term_points(term: Term, schema: Schema, table: Table) -> dict[int, Floats]:
    """Each row's points, for the classes that get any."""
    if isinstance(term, PointList):
        deciding = deciding_rules(term.as_list(schema), table)
        return {index: np.take(points, deciding) for index, points in term.by_class.items()}
    column = with_derived(table, schema.behind([term.feature])).columns[term.feature]
    assert isinstance(column, OrderedColumn)
    if isinstance(term, Slope):
        units = np.where(column.missing, 0.0, column.values.clip(term.low, term.high) - term.origin)
        units[np.abs(units) < 1 / FAR] = 0
        return {index: points * units for index, points in term.points}
    found = {}
    for index, (mean, peak, width) in enumerate(term.curves):
        distance = np.minimum(np.abs(column.values - mean), FAR)
        distance[distance < 1 / FAR] = 0
        found[index] = np.where(column.missing, 0.0, peak - distance * distance / width)
    return found


def totals(model: Model, table: Table) -> Floats:
    """The sums of the terms: a row per row and a column per class."""
    table, total = with_derived(table, model.derived_features), np.zeros((model.schema.sums, table.rows))
    for group in grouped(model.terms):
        subtotal = np.zeros_like(total)
        for term in group:
            for index, points in term_points(term, model.schema, table).items():
                subtotal[index] += points
        total += subtotal
    return total.T


def _product(model: Model, table: Table) -> Floats:
    """In the order and the groups in which a sum is taken."""
    table, product = with_derived(table, model.derived_features), np.ones(table.rows)
    for group in grouped(model.lists):
        part = np.ones(table.rows)
        for term in group:
            part *= np.take(term.numbers, deciding_rules(term.as_list(model.schema), table))
        product *= part
    return product


def computed(model: Model, table: Table) -> Floats:
    return _product(model, table) if model.link is Link.PRODUCT else linked(model.link, totals(model, table)[:, 0])


def linked(link: Link, total: Floats) -> Floats:
    """The link, from a sum to a number."""
    if link is Link.SUM:
        return total
    exponent = total.clip(-MOST_EXPONENT, MOST_EXPONENT)
    return np.asarray(np.exp(exponent) if link is Link.EXP else 1 / (1 + np.exp(-exponent)))


class Numbers(NamedTuple):
    """What a model of a number says of each row. A list also gives `deciding`, as in `Answers`."""

    values: Floats
    deciding: Integers | None = None


def numbers_of(model: Model, table: Table) -> Numbers:
    if isinstance(model.decision, Computed):
        return Numbers(computed(model, table))
    deciding = deciding_rules(model.decision_list, table)
    return Numbers(outcomes_at(model, table, deciding), deciding)


def outcomes_at(model: Model, table: Table, deciding: Integers) -> NDArray[Any]:
    """What these deciding rules give the rows: doubles with NaN for missing, or else objects with None."""
    outcomes = [rule.outcome for rule in model.decision_rules]
    fixed = [None if isinstance(each, ValueOf) else each for each in outcomes]
    found = np.array(fixed, np.float64 if model.schema.is_numeric else object).take(deciding)
    for name in model.given_names:
        column = with_derived(table, model.schema.behind([name])).columns[name]
        rows = np.take([each == ValueOf(name) for each in outcomes], deciding)
        if isinstance(column, CategoryColumn):
            found[rows] = np.array([*column.levels, None], object).take(column.codes[rows])
        else:
            found[rows] = column.values[rows]
    return found


def plain_outcomes(values: NDArray[Any]) -> list[Label | None]:
    """Those of `outcomes_at`, with None for any that is missing."""
    return [each if each == each else None for each in values.tolist()]


def shares(model: Model, scored: Floats) -> Floats:
    """The link, from the sums to probabilities. If no class has a share, all are alike."""
    if model.link is Link.SOFTMAX:
        scored = np.exp(scored - scored.max(axis=1, keepdims=True))
    scored = np.where(scored.any(axis=1, keepdims=True), scored, 1.0)
    return np.asarray(scored / scored.sum(axis=1, keepdims=True))


def with_total_column(model: Model, table: Table) -> Table:
    """The table that `model.decision_list` reads."""
    return _with_total(model, table)[0]


def _with_total(model: Model, table: Table) -> tuple[Table, Floats | None]:
    """The link of points: their sum is one more input. Also gives the sums by class."""
    if not model.has_total:
        return table, None
    scored = totals(model, table)
    return Table({**table.columns, model.total: OrderedColumn(scored.sum(axis=1))}, table.rows), scored


@dataclass(frozen=True)
class Answers:
    """What a model says of each row. A first match gives `deciding`, and an additive model `totals`."""

    classes: Integers  # Positions in the model's classes.
    probabilities: Callable[[], Floats]  # Most callers do without them, so they are worked out when asked for.
    deciding: Integers | None = None  # Positions in the model's decision rules.
    totals: Floats | None = None


def answers_of(model: Model, table: Table) -> Answers:
    """For a model of classes whose outcomes are all fixed."""
    return _by_highest(model, table) if isinstance(model.decision, Highest) else _by_first_match(model, table)


def deciders_of(model: Model, table: Table) -> Integers:
    """The position of each row's deciding rule or, with no such rules, of its class. A computed number has only 0."""
    if isinstance(model.decision, Computed):
        return np.zeros(table.rows, np.int64)
    if model.decision_rules:
        return deciding_rules(model.decision_list, with_total_column(model, table))
    return answers_of(model, table).classes


def matches_of(model: Model, table: Table) -> dict[str, Mask]:
    """For each rule that has a test, in the order of the file, the rows that it holds on, whichever decides them."""
    table = with_total_column(model, with_derived(table, model.derived_features))
    return {rule.id: holding(rule.conditions, table) for rule in model.with_default if rule.conditions}


def _by_first_match(model: Model, table: Table) -> Answers:
    table, scored = _with_total(model, table)
    deciding, rules, schema = deciding_rules(model.decision_list, table), model.decision_rules, model.schema
    outcomes = np.array([schema.class_index[rule.label] for rule in rules])
    points = np.zeros(table.rows) if scored is None else scored.sum(axis=1)
    return Answers(outcomes.take(deciding), partial(probabilities_at, model, deciding, points), deciding, scored)


def scores_on(scale: Scale, points: Floats) -> Floats:
    """Total by total, since numpy's power may round otherwise in a long array than in a short one."""
    levels, level = np.unique(points, return_inverse=True)
    return np.array(list(map(scale.score, levels.tolist())), np.float64)[level]


def probabilities_at(model: Model, deciding: Integers, points: Floats) -> Floats:
    """Of rows that have these deciding rules and totals. A cut-off leaves them to the scale."""
    rules, schema = model.decision_rules, model.schema
    found: Floats = np.array([rule.probabilities(schema.classes) for rule in rules])[deciding]
    if model.scale and model.ranked is not None:
        is_scaled = deciding >= len(model.knock_outs)
        scores = scores_on(model.scale, points[is_scaled])
        found[is_scaled] = np.array(list(map(model.shares_of_rest, rules)))[deciding[is_scaled]] * (1 - scores[:, None])
        found[is_scaled, schema.class_index[model.ranked]] = scores
    return found


def _by_highest(model: Model, table: Table) -> Answers:
    scored = totals(model, table)
    winners = np.take(model.precedence, scored[:, model.precedence].argmax(axis=1))
    return Answers(np.asarray(winners), partial(shares, model, scored), totals=scored)


def _reason_ranks(card: Model, reasons: ReasonTable, table: Table, deciding: Integers) -> Integers:
    """For each place, the rank of each row's reason there."""
    directions = np.take(reasons.directions, deciding)
    ranks = np.zeros((len(card.lists) + MOST_REASONS, table.rows), np.int32)
    ranks[-1] = np.take(reasons.own, deciding)
    for at, term in enumerate(card.lists):
        awarded = deciding_rules(term.as_list(card.schema), table)
        for way, of_lists in reasons.ranks.items():
            ranks[at, directions == way] = np.take(of_lists[at], awarded[directions == way])
    return np.sort(ranks, axis=0)[::-1][:MOST_REASONS]


def reasons_of(model: Model, table: Table, deciding: Integers) -> dict[str, NDArray[np.object_]]:
    """`reason` is the deciding rule's. Points also give the `REASON_OUTPUTS`, whose texts a band with none joins."""
    found = {"reason": np.array([rule.reason for rule in model.decision_rules], object).take(deciding)}
    if not model.has_total:
        return found
    reasons = ReasonTable.of(model)
    codes, texts = np.array([(None, None), *reasons.reasons.values()], object).T
    for (code, text), ranks in zip(PLACES, _reason_ranks(model, reasons, table, deciding), strict=True):
        found |= {code: codes.take(ranks), text: texts.take(ranks)}
    joins = np.flatnonzero(np.take(reasons.joins, deciding))
    rows = zip(*(found[text][joins] for _, text in PLACES), strict=True)
    found["reason"][joins] = [", ".join(filter(None, row)) or None for row in rows]
    return found


def predicted_classes(model: Model, table: Table) -> Integers:
    return answers_of(model, table).classes


def accuracy(rules: Model, data: Dataset) -> float:
    return float(np.average(predicted_labels(rules, data) == data.labels, weights=data.weights))


def predicted_labels(rules: Model, data: Dataset) -> Integers:
    """Positions in the data's classes."""
    positions = np.array([data.schema.class_index[label] for label in rules.schema.classes])
    return positions.take(predicted_classes(rules, data.table))
