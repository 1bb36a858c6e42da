"""The tests that a rule of a risk list may have, and what each would take from each rule of a list."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Floats, Integers, Mask
from rulec.core.rules import Condition
from rulec.data.table import Table
from rulec.evaluate.match import matches
from rulec.ranking.rows import DIGIT_LENGTH, RiskRows


class BinTest(NamedTuple):
    """`bins` has a bit for each bin that passes. `length` is 1, and a little more for a long threshold."""

    input: int
    bins: int
    length: float


Conjunction = tuple[BinTest, ...]


@dataclass(frozen=True)
class Options:
    """Tests that could join a rule. `weights` and `events` have a row for each, and a column per rule of the list."""

    weights: Floats
    events: Floats
    lengths: Floats
    _inputs: Integers
    _orders: Integers
    _stops: Integers

    def test(self, at: int) -> BinTest:
        bins = sum(1 << each for each in self._orders[at, : self._stops[at] + 1].tolist())
        return BinTest(int(self._inputs[at]), bins, float(self.lengths[at]))


class BinTests:
    """Each test is the start of a scan: an order of an input's bins. Categories are scanned from the riskiest down."""

    def __init__(self, rows: RiskRows) -> None:
        self.rows, self.cover = rows, cache(self._cover)
        scans: list[tuple[int, list[int], list[float]]] = []
        for at, each in enumerate(rows.inputs):
            rising, lengths = list(range(1, each.size)), [1 + DIGIT_LENGTH * (digits - 1) for digits in each.digits]
            if not each.is_ordered:
                scans.append((at, [0, *rising], [1.0] * each.size))
                continue
            for way in (way for way in (1, -1) if way != rows.direction(at)):
                order, ends = rising[::way], lengths[::way]
                scans.append((at, order, [*ends, 1.0]))
                scans += [(at, [0, *order], [1.0, *ends])] if rows.sizes[at, 0] else []
        self._inputs = np.array([at for at, _, _ in scans], np.intp)
        self._orders, self._lengths = (
            np.zeros((len(scans), rows.width), np.intp),
            np.full((len(scans), rows.width), np.inf),
        )
        for at, (_, order, ends) in enumerate(scans):
            self._orders[at, : len(order)], self._lengths[at, : len(ends)] = order, ends
        self._nominal = [place for place, (at, _, _) in enumerate(scans) if not rows.inputs[at].is_ordered]

    def _mask(self, test: BinTest) -> Mask:
        return np.array([test.bins >> at & 1 for at in range(self.rows.width)], np.bool_)

    def _cover(self, rule: Conjunction) -> Mask:
        if len(rule) == 1:
            return np.asarray(self._mask(rule[0]).take(self.rows.bins[rule[0].input]))
        return np.asarray(np.logical_and.reduce([self.cover((test,)) for test in rule]))

    def deciding(self, rules: Sequence[Conjunction]) -> Integers:
        passed, undecided = np.zeros(len(self.rows.weights), np.uint16), np.ones(len(self.rows.weights), np.bool_)
        for rule in rules:
            undecided &= ~self.cover(rule)
            passed += undecided
        return passed.astype(np.intp)

    def conditions(self, rule: Conjunction) -> tuple[Condition, ...]:
        masks: dict[int, Mask] = {}
        for test in rule:
            masks[test.input] = masks.get(test.input, np.True_) & self._mask(test)
        inputs = self.rows.inputs
        return tuple(Condition(inputs[at].feature.name, inputs[at].values(mask)) for at, mask in masks.items())

    def nearest(self, conditions: Sequence[Condition], table: Table) -> Conjunction:
        """For each condition, the tests that come nearest to it on the real rows, which the table has."""
        rows, found = self.rows, []
        places = {each.feature.name: at for at, each in enumerate(rows.inputs)}
        for condition in (each for each in conditions if each.feature in places):
            at = places[condition.feature]
            for clause in condition.clauses:
                passing = rows.counts * matches(clause.values, table.columns[condition.feature])
                lead = 2 * np.bincount(rows.bins[at, : table.rows], passing, rows.width) - rows.sizes[at]
                scans = np.flatnonzero(self._inputs == at)
                orders = self._orders[scans] if rows.inputs[at].is_ordered else np.argsort(-lead, kind="stable")[None]
                merit = np.where(np.isfinite(self._lengths[scans]), lead[orders].cumsum(axis=1), -np.inf)
                scan, stop = np.unravel_index(merit.argmax(), merit.shape)
                found.append(BinTest(at, sum(1 << each for each in orders[scan, : stop + 1].tolist()), 1.0))
        return tuple(found)

    def options(self, base: Conjunction, deciding: Integers, rates: Floats) -> Options:
        """For a rule that has the tests of `base`. `rates` are those of the rules that `deciding` numbers."""
        rows, orders = self.rows, self._orders.copy()
        covered = np.flatnonzero(self.cover(base)) if base else slice(None)
        sums = rows.histogram(covered, (rows.weights, rows.events), deciding, len(rates))
        weights, events = sums[:, self._inputs[self._nominal]]
        lift = (events.sum(axis=2) - weights @ rates) / (weights @ (rates * (1 - rates)) + 1)
        orders[self._nominal] = np.argsort(np.where(weights.any(axis=2), -lift.round(9), np.inf), kind="stable")
        scanned = sums[:, self._inputs[:, None], orders]
        scans, stops = np.nonzero(scanned[0].any(axis=2) & np.isfinite(self._lengths))
        weights, events = scanned.cumsum(axis=2)[:, scans, stops]
        return Options(weights, events, self._lengths[scans, stops], self._inputs[scans], orders[scans], stops)
