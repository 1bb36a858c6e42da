"""What the terms of an additive model can award within a region, and how that shifts when one input changes.

A number counts as two classes, the second of which gets nothing: the lead of the first is the sum, and that of the
second is minus the sum. Factors count by their logarithms.
"""

import math
import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Floats, Mask
from rulec.core.model import Link, Model
from rulec.core.schema import Schema
from rulec.core.terms import Normal, PointList, Slope, Term, grouped
from rulec.core.values import NumberSet
from rulec.data.table import OrderedColumn, Table
from rulec.evaluate.evaluator import linked, term_points
from rulec.solver.bounds import LEAST
from rulec.solver.index import Members, members_of
from rulec.solver.proofs.domain import Domain
from rulec.solver.proofs.lists import ListSearch, Positions
from rulec.solver.proofs.pairs import Pairs
from rulec.solver.space import Box

Ends = tuple[float, float]


class Award(NamedTuple):
    """What a part can award to one row of a region.

    `lead[a, b]` is the most by which it favours class a over b, with its share of all that rounding can come to.
    """

    lead: Floats
    size: float
    unsettled: Box | None = None  # Where to split the region next, unless no split can tell more.
    ends: tuple[Ends, ...] = ()  # For a number, the least and the most of each of its terms.


class Shift(NamedTuple):
    """For each two classes, the least that a change adds to the first one's lead: overall, and among the changes that
    move either total the wrong way."""

    least: Floats
    least_mixed: Floats


def rounding(card: Model) -> float:
    """For each unit of the terms' sizes, more than rounding can add to four totals and to the bounds on them
    (Wilkinson's bound for a sum)."""
    return 16 * (len(card.terms) + 2) * sys.float_info.epsilon


def width(schema: Schema) -> int:
    return 2 if schema.is_numeric else schema.sums


def _leads(points: Floats) -> Floats:
    return points[..., :, None] - points[..., None, :]


def _is_right_way(change: Floats) -> Mask:
    return (change[..., :, None] >= 0) & (change[..., None, :] <= 0)


def _shifts(change: Floats) -> Shift:
    leads = _leads(change)
    return Shift(leads, np.where(_is_right_way(change), np.inf, leads))


def _points_at(term: Term, name: str, values: Sequence[float], schema: Schema) -> Floats:
    """A row for each value of the term's input."""
    found = term_points(term, schema, Table({name: OrderedColumn(np.array(values, float))}, len(values)))
    return np.array([found.get(each, np.zeros(len(values))) for each in range(width(schema))]).T


class Listed:
    def __init__(self, position: int, term: PointList, cases: Domain, card: Model) -> None:
        self.positions, self.inputs, self.rounding = [position], term.inputs, rounding(card)
        self.cases, self.search = cases, ListSearch(cases, term.rules)
        nothing = [0.0] * len(term.rules)
        self.written = np.array([term.by_class.get(each, nothing) for each in range(width(card.schema))]).T
        self.points = self.written.copy()
        if card.link is Link.PRODUCT:
            self.points[:, 0] = np.log(np.maximum(self.written[:, 0], LEAST))
        tested = cases.single.names_in(reduce(or_, (cases.single.everything & ~box for box in self.search.boxes)))
        self._untested = cases.single.everything & ~sum(cases.single.fields[name] for name in tested)
        self.moves = isinstance(cases, Pairs) and not cases.twins.keys().isdisjoint(tested)
        self._alive, self._award, self._shift = cache(self._alive_in), cache(self._award_in), cache(self._shift_in)

    def award(self, row: Box) -> Award:
        return self._award(row | self._untested)

    def shift(self, before: Box, after: Box) -> Shift:
        return self._shift(before | self._untested, after | self._untested)

    def _alive_in(self, row: Box) -> list[int]:
        alive = []
        self.cases.budget.spend(len(self.points))
        for position, box in enumerate(self.search.boxes):
            if self.cases.single.has_rows(row & self.search.hull(position)):
                alive.append(position)
            if not row & ~box:
                break
        return alive

    def _award_in(self, row: Box) -> Award:
        alive = self._alive(row)
        points, written = self.points[alive], self.written[alive]
        unsettled = self.search.boxes[alive[0]] if (written != written[0]).any() else None
        size, ends = float(np.abs(points).max()), (float(written[:, 0].min()), float(written[:, 0].max()))
        return Award(_leads(points).max(axis=0) + self.rounding * size, size, unsettled, (ends,))

    def _change(self, before: Positions, after: Positions) -> Floats:
        """Factors that differ may have one logarithm, so the sign is that of what is written."""
        amount = np.maximum(np.abs(self.points[after] - self.points[before]), LEAST)
        return np.asarray(np.sign(self.written[after] - self.written[before]) * amount)

    def _shift_in(self, *rows: Box) -> Shift:
        cases, search = self.cases, self.search
        ends = [
            [(at, cases.lifted(row & search.hull(at), side)) for at in self._alive(row)]
            for side, row in enumerate(rows)
        ]
        cases.budget.spend(5 * len(ends[0]) * len(ends[1]))
        changes = [
            self._change(before, after)
            for before, one in ends[0]
            for after, other in ends[1]
            if (both := cases.tightened(one & other))
            and (before == after or both & ~search.lifted(min(before, after), int(before < after)))
        ]
        shifts = _shifts(np.array(changes or [np.zeros(self.points.shape[1])]))
        return Shift(*(each.min(axis=0) for each in shifts))

    def keeps(self, leads: Mask, slack: float) -> bool:
        """Whether none of these leads can shrink in any pair."""

        def is_worse(before: Positions, after: Positions) -> Members:
            mixed = _shifts(self._change(before, after)).least_mixed
            return members_of(np.asarray((mixed[..., leads] <= slack).any(axis=-1)))

        return self.search.never_worsens(is_worse)


class _OfOneInput:
    """A part that follows the value of an input, and not only its cell."""

    def __init__(self, positions: list[int], name: str, cases: Domain, card: Model) -> None:
        self.positions, self.name, self.inputs = positions, name, (name,)
        self.cases, self.schema, self.rounding = cases, card.schema, rounding(card)
        self.moves = isinstance(cases, Pairs) and name in cases.twins
        self._award, self._values = cache(self._award_in), cache(self._values_in)

    def award(self, row: Box) -> Award:
        return self._award(self.cases.single.mask(row, self.name))

    def values(self, row: Box) -> NumberSet:
        return self._values(self.cases.single.mask(row, self.name))

    def _values_in(self, mask: int) -> NumberSet:
        single = self.cases.single
        return self.cases.values(self.cases.lifted(single.with_mask(single.everything, self.name, mask), 0), self.name)

    def _award_in(self, mask: int) -> Award:
        raise NotImplementedError


def _turning(values: NumberSet, turns: Sequence[float]) -> list[float]:
    """Where a curve that turns only at these values is highest and lowest. NaN stands for missing."""
    ends = [end for each in values.intervals for end in (each.first, each.last)]
    return ends + [each for each in turns if each in values] + ([math.nan] if values.missing or not ends else [])


class Curved(_OfOneInput):
    def __init__(self, position: int, term: Normal, cases: Domain, card: Model) -> None:
        super().__init__([position], term.feature, cases, card)
        self.term = term

    def _award_in(self, mask: int) -> Award:
        points = _points_at(self.term, self.name, _turning(self._values(mask), self.term.means), self.schema)
        size = float(np.abs(points).max())
        return Award(points.max(axis=0)[:, None] - points.min(axis=0) + self.rounding * size, size)

    def shift(self, before: Box, after: Box) -> Shift:
        least = -self.award(after).lead.T - self.award(before).lead
        return Shift(least, least)

    def keeps(self, leads: Mask, slack: float) -> bool:
        return False


class Sloped(_OfOneInput):
    """All the slopes of one input. Their sum is straight between their ends, and each goes one way, even in doubles."""

    def __init__(self, slopes: dict[int, Slope], cases: Domain, card: Model) -> None:
        self.slopes = list(slopes.values())
        super().__init__(list(slopes), self.slopes[0].feature, cases, card)
        self.turns = sorted({end for each in self.slopes for end in (each.low, each.high)})
        self.is_derived = card.schema.by_name[self.name].derivation is not None
        self._reachable = cases.reachable(self.name)
        self._shift = cache(self._shift_in)

    def _values_in(self, mask: int) -> NumberSet:
        return super()._values_in(mask) & self._reachable

    def _points(self, values: Sequence[float]) -> Floats:
        """By slope, value and class."""
        return np.array([_points_at(each, self.name, values, self.schema) for each in self.slopes])

    def leads_at(self, values: Sequence[float]) -> Floats:
        return _leads(self._points(values).sum(axis=0))

    def _award_in(self, mask: int) -> Award:
        points = self._points(_turning(self._values(mask), self.turns))
        # Rounding goes value by value, or the far end of an endless slope would blur its near end.
        sizes = np.abs(points).max(axis=2).sum(axis=0)
        lead = (_leads(points.sum(axis=0)) + self.rounding * sizes[:, None, None]).max(axis=0)
        ends = tuple((float(each.min()), float(each.max())) for each in points[:, :, 0])
        unsettled, single = None, self.cases.single
        if self.is_derived and mask & mask - 1:  # Rows can be solved for only cell by cell.
            unsettled = single.with_mask(single.everything, self.name, 1 << mask.bit_length() - 1)
        return Award(lead, float(sizes.max()), unsettled, ends)

    def shift(self, before: Box, after: Box) -> Shift:
        return self._shift(self.values(before), self.values(after))

    def _shift_in(self, before: NumberSet, after: NumberSet) -> Shift:
        assert isinstance(self.cases, Pairs)
        way = self.cases.way * (self.cases.moving[self.name] or 0)
        turns = [
            *self.turns,
            *(end for each in (*before.intervals, *after.intervals) for end in (each.first, each.last)),
        ]
        starts, stops = (np.unique(_turning(each, turns)) for each in (before, after))
        start, stop = starts[:, None], stops[None, :]
        in_order = (way * stop >= way * start) | np.isnan(start) & np.isnan(stop) if way else np.ones_like(start < stop)
        changes = (self._points(stops.tolist())[:, None] - self._points(starts.tolist())[:, :, None])[:, in_order]
        if not in_order.any():
            changes = np.zeros((1, 1, changes.shape[-1]))
        least = _leads(changes.sum(axis=0)).min(axis=0)
        return Shift(least, np.where(_is_right_way(changes).all(axis=(0, 1)), np.inf, least))

    def keeps(self, leads: Mask, slack: float) -> bool:
        rows = (self.cases.side(self.cases.within, side) for side in self.cases.sides)
        return bool((self.shift(*rows).least_mixed[leads] > slack).all())


Part = Listed | Curved | Sloped


def parts_of(card: Model, cases: Domain) -> list[Part]:
    parts: list[Part] = []
    slopes: dict[str, dict[int, Slope]] = defaultdict(dict)
    for position, term in enumerate(card.terms):
        if isinstance(term, Slope):
            slopes[term.feature][position] = term
        elif isinstance(term, Normal):
            parts.append(Curved(position, term, cases, card))
        else:
            parts.append(Listed(position, term, cases, card))
    return [*parts, *(Sloped(each, cases, card) for each in slopes.values())]


def number_range(card: Model, parts: Sequence[Part], awards: Sequence[Award]) -> Ends:
    """The least and the most that the evaluator can give. Rounding never reverses an order, so the terms' own ends,
    taken in its order, bound it with nothing to spare."""
    by_position = {
        at: ends
        for part, award in zip(parts, awards, strict=True)
        for at, ends in zip(part.positions, award.ends, strict=True)
    }
    groups = grouped([by_position[at] for at in range(len(card.terms))])
    if card.link is Link.PRODUCT:
        return reduce(_times, (reduce(_times, each, (1.0, 1.0)) for each in groups), (1.0, 1.0))
    low, high = reduce(_plus, (reduce(_plus, each, (0.0, 0.0)) for each in groups), (0.0, 0.0))
    lead = sum((each.lead for each in awards), np.zeros((2, 2)))  # Closer, where the slopes of one input oppose.
    low, high = linked(card.link, np.array([max(low, -lead[1, 0]), min(high, lead[0, 1])])).tolist()
    return low, high


def _plus(one: Ends, other: Ends) -> Ends:
    return one[0] + other[0], one[1] + other[1]


def _times(one: Ends, other: Ends) -> Ends:
    corners = [a * b for a in one for b in other]
    return (-math.inf, math.inf) if any(map(math.isnan, corners)) else (min(corners), max(corners))
