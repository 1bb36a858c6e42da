"""The reasons of a points scorecard: the lists that pushed a row furthest towards the class that it got.

A push is measured from the average row's points, the second method of comment 9(b)(2)-5 to Regulation B. All of the
meaning is in the `ReasonTable`. The evaluator and the back ends look up a rank for each list, and take the highest.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from rulec.core.model import Model
from rulec.core.policy import policy_of
from rulec.core.rules import Rule
from rulec.core.schema import Kind, Label, Schema
from rulec.core.terms import PointList
from rulec.core.values import CategorySet, excluding

MOST_REASONS = 4
UP, DOWN = 1, -1  # Whether more points or fewer lead to a class.
DIRECTIONS = {UP: "up", DOWN: "down"}
PLACES = [(f"reason_code_{place}", f"reason_{place}") for place in range(1, MOST_REASONS + 1)]
REASON_OUTPUTS = tuple(name for place in PLACES for name in place)


class Reason(NamedTuple):
    code: str
    text: str


class Push(NamedTuple):
    """One that is measured from the average comes before any that falls back on the best known band."""

    is_first: bool = False
    points: Fraction = Fraction(0)


@dataclass(frozen=True)
class ReasonTable:
    """The higher a rank, the earlier its reason is given. The rank 0 gives none."""

    directions: list[int]  # For each rule that decides. A knock-out has 0, as no points count.
    own: list[int]  # For each rule that decides, the rank of its own reason. Only a knock-out has one.
    joins: list[bool]  # For each rule that decides, whether its `reason` is the texts of the lists, joined.
    pushes: dict[int, list[list[Push]]]  # By direction, list and line.
    ranks: dict[int, list[list[int]]]  # Likewise.
    reasons: dict[int, Reason]  # By rank.

    @classmethod
    def of(cls, card: Model) -> "ReasonTable":
        schema = policy_of(card).schema  # No answer may turn on categories that only the evidence lists.
        directions = [0] * len(card.knock_outs) + _directions(card)
        pushes = {way: _card_pushes(card, way, schema) for way in DIRECTIONS}
        # Of two lists that push as far, the earlier ranks higher.
        found = [
            (way, line, (way, push, -at, _reason(term, term.rules[line], schema)))
            for way in DIRECTIONS
            for at, term in enumerate(card.lists)
            for line, push in enumerate(pushes[way][at])
            if push.points and way in directions
        ]
        ranked = {key: rank for rank, key in enumerate(sorted({key for _, _, key in found}), 1)}
        ranks = {way: [[0] * len(term.rules) for term in card.lists] for way in DIRECTIONS}
        for way, line, key in found:
            ranks[way][-key[2]][line] = ranked[key]
        reasons = [key[-1] for key in ranked]
        reasons += (Reason(rule.id, rule.reason or rule.id) for rule in card.knock_outs)
        own = [*range(len(ranked) + 1, len(reasons) + 1), *[0] * len(card.bands)]
        joins = [False] * len(card.knock_outs) + [band.reason is None for band in card.bands]
        return cls(directions, own, joins, pushes, ranks, dict(enumerate(reasons, 1)))


def _reason(term: PointList, line: Rule, schema: Schema) -> Reason:
    return Reason(term.code or term.id or line.id, line.reason or term.text or term.plain_name(schema) or line.id)


def _card_pushes(card: Model, way: int, schema: Schema) -> list[list[Push]]:
    """A cut-off above the average can refuse a row that no list puts below it. Such a row is owed reasons too."""
    pushes = [_pushes(term, way, schema) for term in card.lists]
    fallbacks = pushes
    if card.scale and way == (DOWN if card.scale.doubling > 0 or card.favours_ranked else UP):
        worst = way * sum(
            max(way * amount for amount, push in zip(term.amounts, of_lines, strict=True) if not push)
            for term, of_lines in zip(card.lists, pushes, strict=True)
        )
        if _directions(card)[card.bands.index(_band(card, float(worst)))] == way:
            fallbacks = [_pushes(replace(term, average=None), way, schema) for term in card.lists]
    return [
        [Push(bool(push), push or fallback) for push, fallback in zip(*of_list, strict=True)]
        for of_list in zip(pushes, fallbacks, strict=True)
    ]


def _band(card: Model, total: float) -> Rule:
    return next(rule for rule in card.bands if all(total in each.values for each in rule.conditions))


def _pushes(term: PointList, direction: int, schema: Schema) -> list[Fraction]:
    """No known value could do less than the weakest known band, so that band is never a reason. With no average,
    pushes are measured from it. They are exact, so that lists tie as their decimals do."""
    amounts = [direction * each for each in term.amounts]
    weakest = min((amounts[at] for at in _known_lines(term, schema)), default=min(amounts))
    start = Fraction(weakest) if term.average is None else direction * Fraction(str(term.average))
    return [each - start if each > weakest and each > start else Fraction(0) for each in amounts]


def _known_lines(term: PointList, schema: Schema) -> Iterator[int]:
    """Those that a row can reach with no missing value, nor a category that its input does not list."""
    if len(term.inputs) != 1:
        for at, rule in enumerate(term.rules):
            if not any(each.values.with_missing(False).is_empty for each in rule.conditions):
                yield at
        return
    feature = schema.by_name[term.inputs[0]]
    some = next(each.values for rule in term.rules for each in rule.conditions)
    left = (some | ~some).with_missing(False)
    if isinstance(some, CategorySet) and (
        known := (False, True) if feature.kind is Kind.BOOLEAN else feature.categories
    ):
        left = CategorySet(frozenset(each for each in known if isinstance(each, str | bool)))
    for at, rule in enumerate(term.rules):
        taken = left
        for each in rule.conditions:
            taken &= each.values
        if not taken.is_empty:
            yield at
            left &= excluding(taken)


def _directions(card: Model) -> list[int]:
    """For each band. The class of the highest totals lies up, and that of the lowest down. A class between them lies
    away from the one that the average row gets, or else on the side of the ranked class.

    On a scale each cut-off is a decision of its own, so all but the best are adverse, whatever their class."""
    band = partial(_band, card)
    least, most = map(float, card.total_range)
    low, high = band(least), band(most)
    outermost = {DOWN: low, UP: high}
    between = DOWN if (card.score_at(high, most) or 0) < (card.score_at(low, least) or 0) else UP
    if low.outcome == high.label:
        low, high = band(-math.inf), band(math.inf)
    ends: dict[Label | None, int] = {low.label: DOWN, high.label: UP}
    if len(ends) == 1:
        ends = {low.label: between if low.outcome == card.ranked else -between}
    between = ends.get(card.ranked, between)
    if card.favours_ranked:
        between = -between
    elif card.scale is None and card.average_total is not None:
        between = -ends.get(band(float(round(card.average_total))).label, -between)
    return [
        between if card.scale and rule is not outermost[-between] else ends.get(rule.label, between)
        for rule in card.bands
    ]
