"""From the additive search's result to terms that people read: round amounts, from each input's largest band."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.numbers import shortest_near
from rulec.core.rules import Condition
from rulec.core.schema import Schema
from rulec.core.terms import BASE_ID, PointList, Slope, Term, points_of
from rulec.core.values import ValueSet
from rulec.data.bins import Groups, Ranges
from rulec.search.additive_number import NumberSearch, Shaped
from rulec.search.least_squares import Ramp

Line = tuple[tuple[Condition, ...], float]


@dataclass(frozen=True)
class Rounding:
    """`grain` is the coarsest step of a margin that costs next to nothing. It keeps the order of the margins."""

    grain: float
    multiplies: bool

    @property
    def neutral(self) -> float:
        return 1.0 if self.multiplies else 0.0

    def amount(self, margin: float) -> float:
        places = -math.floor(math.log10(self.grain))
        if not self.multiplies:
            return round(float(margin), places) + 0.0
        factor = math.exp(margin)
        return round(factor, max(places, 2) + max(-1 - math.floor(math.log10(factor)), 0))

    def slope(self, rise: float, width: float) -> float:
        return shortest_near(rise / width, (rise - self.grain / 2) / width, (rise + self.grain / 2) / width)


def terms_of(found: Shaped, search: NumberSearch, scale: float, rounding: Rounding, schema: Schema) -> list[Term]:
    """All but the base. An input's terms stand together, the weightiest input's first, and the two-input terms last.

    A margin of the search is `scale` of the model's.
    """
    rows, knots, steps, taken = search.rows, search.pieces.knots, found.steps, {BASE_ID}
    terms: list[Term] = []

    def add_list(name: str, lines: list[Line]) -> None:
        if len({amount for _, amount in lines}) > 1:
            names = chain([name], (f"{name}_{number}" for number in count(2)))
            taken.add(name := next(each for each in names if each not in taken))
            terms.append(PointList.of(name, [(tests, points_of([amount])) for tests, amount in lines], schema))

    for at in search.by_weight(search.effects(found)):
        binner = rows.inputs[at]
        for ramp in sorted(each for each in found.others if isinstance(each, Ramp) and each.input == at):
            low, high = knots[at, [ramp.low, ramp.high]].tolist()
            if each := rounding.slope(float(found.amounts[ramp]) * scale, high - low):
                slope = Slope(binner.feature.name, points_of([each]), low + 0.0, high + 0.0)
                terms.append(slope.counted_from(min(max(_stand_in(search, at), low), high)))
        if at in steps:
            usual = np.bincount(found.bands[at], rows.sizes[at, : binner.size]).argmax()
            margins = (steps[at] - steps[at][found.bands[at] == usual][0]) * scale
            amounts = np.array([rounding.amount(each) for each in margins.tolist()])
            bands = _ranges(binner, amounts) if isinstance(binner, Ranges) else _groups(binner, amounts, rounding)
            *tested, (_, otherwise) = _with_missing(list(bands), binner.feature.set_of(()), float(amounts[0]))
            lines = [((Condition(binner.feature.name, values),), each) for values, each in tested]
            add_list(binner.feature.name, [*lines, ((), otherwise)])
    pairs = [(piece, each) for piece, each in found.amounts.items() if not isinstance(piece, Ramp)]
    for pair, margin in sorted(pairs):
        tests = tuple(rows.condition(each.input, rows.mask(each)) for each in pair)
        name = "_and_".join(each.feature for each in tests)
        add_list(name, [(tests, rounding.amount(margin * scale)), ((), rounding.neutral)])
    return terms


def _stand_in(search: NumberSearch, at: int) -> float:
    """The value that the slopes of an input take a missing one for: the knot nearest to the median.

    Where missing values were many, the search has fitted their own amount from the lowest knot.
    """
    knots, sizes = search.pieces.knots[at], search.sizes[at]
    return float(knots[0 if sizes[0] else np.abs(sizes.cumsum() - sizes.sum() / 2).argmin()])


def _ranges(binner: Ranges, amounts: Floats) -> Iterator[tuple[ValueSet, float]]:
    """From the lowest up, each with only its upper bound."""
    bins = np.arange(binner.size)
    for last in [*(np.flatnonzero(np.diff(amounts[1:])) + 1), binner.size - 1]:
        yield binner.values((bins > 0) & (bins <= last)), float(amounts[last])


def _groups(binner: Groups, amounts: Floats, rounding: Rounding) -> Iterator[tuple[ValueSet, float]]:
    """The last takes unseen categories too. It is that of the rare ones, if there were any, and else the largest."""
    groups = list(zip((binner.outside, *binner.members), amounts.tolist(), strict=False))
    otherwise = float(amounts[-1]) if binner.has_others else rounding.neutral
    named = dict.fromkeys(amount for values, amount in groups if values and amount != otherwise)
    for amount in [*(named if binner.is_ordered else sorted(named, reverse=True)), otherwise]:
        yield binner.feature.set_of(value for values, each in groups if each == amount for value in values), amount


def _with_missing(bands: list[tuple[ValueSet, float]], nothing: ValueSet, own: float) -> list[tuple[ValueSet, float]]:
    """Missing values join a band that has their amount, or have a line of their own."""
    amounts, missing = [amount for _, amount in bands], nothing.with_missing(True)
    if own == amounts[-1]:
        return bands
    if own not in amounts:
        return [(missing, own), *bands]
    at = amounts.index(own)
    return [*bands[:at], (bands[at][0] | missing, own), *bands[at + 1 :]]
