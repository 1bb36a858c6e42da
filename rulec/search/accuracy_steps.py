"""Rules follow a slanted border in steps. On two columns, dynamic programming finds the best staircase.

Where that will not do, as on a border in three, new steps start between the old ones.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.cuts import Cut, cuts_of, from_cuts
from rulec.core.rules import Condition
from rulec.core.schema import Schema
from rulec.core.values import excluding
from rulec.data.bins import Quantiles
from rulec.evaluate.covers import places
from rulec.evaluate.profile import is_amount
from rulec.search.accuracy_edits import Variant
from rulec.search.accuracy_rows import SearchData
from rulec.search.accuracy_state import Candidate, ListState


def flights(candidates: Iterable[Candidate], data: SearchData) -> list[list[Candidate]]:
    """A flight is rules for one class that test the same columns, and bound at least two on the same one side."""
    ordered = {each.feature.name for each in data.binned.binners if isinstance(each, Quantiles)}
    alike: dict[object, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        sides = {each.feature: _side(each) if each.feature in ordered else 0 for each in candidate.rule.conditions}
        if np.count_nonzero(list(sides.values())) > 1:
            alike[candidate.label, frozenset(sides.items())].append(candidate)
    return [each for each in alike.values() if len(each) > 1]


def _side(condition: Condition) -> int:
    """1 for a lower bound, -1 for an upper one, and else 0."""
    if len(cuts_of(condition.values)) != 1:
        return 0
    return -1 if -math.inf in condition.values else 1


def best_steps(flight: list[Candidate], state: ListState, data: SearchData, price: float) -> Iterator[Variant]:
    """In place of a flight that `state` lacks. Two thresholds move, and each other test is the flight's commonest."""
    tests: dict[str, list[Condition]] = defaultdict(list)
    for condition in (each for candidate in flight for each in candidate.rule.conditions):
        tests[condition.feature].append(condition)
    usual = {name: statistics.mode(each) for name, each in tests.items()}
    axes = [
        _Axis(binner, bins, _side(usual[name]))
        for binner, bins in zip(*data.binned, strict=True)
        if (name := binner.feature.name) in usual and isinstance(binner, Quantiles) and _side(usual[name])
    ]
    across, up = sorted(axes, key=lambda axis: -axis.spread(tests[axis.name]))[:2]
    guards = tuple(each for name, each in usual.items() if name not in (across.name, up.name))
    counted = data.covers.of(guards) & state.at_stake(flight[0])
    rows, gains = data.covers.rows(counted), state.gains(flight[0], places(counted))
    width, height = across.binner.size, up.binner.size
    sums = np.bincount(across.ranks(rows) * height + up.ranks(rows), gains, width * height).reshape(width, height)
    for left, bottom in staircase(sums[1:, 1:].astype(np.float64), price):
        step = {**usual, across.name: across.onward(left), up.name: up.onward(bottom)}
        yield tuple(each for each in step.values() if each)


class _Axis(NamedTuple):
    """A column whose bins are ranked from 1 towards the `side` that the rules take. Missing stays 0."""

    binner: Quantiles
    bins: Integers
    side: int

    @property
    def name(self) -> str:
        return self.binner.feature.name

    def spread(self, tests: Iterable[Condition]) -> float:
        return float(np.std(self.binner.highs.searchsorted([cuts_of(each.values)[0].bound for each in tests])))

    def ranks(self, rows: Integers) -> Integers:
        return self.side * self.bins.take(rows).astype(np.int64) % self.binner.size

    def onward(self, skipped: int) -> Condition | None:
        """The test that so many bins fail, if any."""
        if not skipped:
            return None
        last = skipped if self.side > 0 else self.binner.size - 1 - skipped
        below = self.binner.up_to(last, last + 1)
        return Condition(self.name, excluding(below) if self.side > 0 else below)


def staircase(gains: Floats, price: float) -> list[tuple[int, int]]:
    """The corners for which the cells at or beyond any, along both axes, gain most, less the `price` of each."""
    width, height = gains.shape
    onward = np.zeros((width, height + 1))
    onward[:, :-1] = gains[:, ::-1].cumsum(axis=1)[:, ::-1]
    # best[i, j] is the most that i columns gain if the last is taken from j on. At `height`, none is taken yet.
    best = np.full((width + 1, height + 1), -np.inf)
    best[0, height] = 0
    for at in range(width):
        stepped = np.maximum.accumulate(best[at, ::-1])[::-1] - price
        best[at + 1] = np.maximum(best[at], stepped) + onward[at]
    corners, bottom = [], int(best[width].argmax())
    for at in reversed(range(width)):
        higher = bottom + int(best[at, bottom:].argmax())
        if best[at, higher] - price > best[at, bottom]:
            corners.append((at, bottom))
            bottom = higher
    return corners


def steps_between(flight: list[Candidate], schema: Schema) -> Iterator[Variant]:
    """The step halfway between each two neighbours, and a step beyond each end."""
    steps = sorted((each.rule.conditions for each in flight), key=lambda each: sorted(_bounds(each, schema).items()))
    halves = [(*pair, 0.5) for pair in pairwise(steps)]
    for one, other, share in (*halves, (steps[0], steps[1], -1), (steps[-1], steps[-2], -1)):
        theirs = _bounds(other, schema)
        yield tuple(_moved(each, theirs, share) for each in one)


def _bounds(conditions: Variant, schema: Schema) -> dict[str, float]:
    amounts = (each for each in conditions if is_amount(schema.by_name[each.feature]) and _side(each))
    return {each.feature: cuts_of(each.values)[0].bound for each in amounts}


def _moved(condition: Condition, towards: Mapping[str, float], share: float) -> Condition:
    if condition.feature not in towards:
        return condition
    values = condition.values
    (cut,) = cuts_of(values)
    bound = cut.bound + share * (towards[condition.feature] - cut.bound)
    moved = Cut(float(f"{bound:.6g}"), cut.is_above) if abs(bound) < 1e300 and bound != cut.bound else cut
    return replace(condition, values=from_cuts([moved], starts_inside=-math.inf in values, missing=values.missing))
