"""A column's values, cut into the cells that no condition tells apart. Bit 0 of a mask is missing."""

import math
import sys
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import count

from rulec.core.numbers import format_number, shortest_near
from rulec.core.schema import Feature, Kind, Value, day_number
from rulec.core.values import Category, CategorySet, Interval, NumberSet, ValueSet

_FIRST_DAY, _LAST_DAY, _USUAL_DAY = (day_number(day) for day in (date.min, date.max, date(2024, 1, 1)))


def set_bits(mask: int) -> Iterator[int]:
    while mask:
        yield (position := (mask ^ mask - 1).bit_length() - 1)
        mask ^= 1 << position


def without(bits: int, others: int) -> int:
    """On thousands of bits, this takes a fifth of the time of `bits & ~others`."""
    return bits ^ bits & others


def _closed_ends(interval: Interval) -> tuple[float, float]:
    """An open end takes a step into the interval."""
    low, high = interval.low, interval.high
    step = min(1.0, (high - low) / 3)
    return low + (0.0 if interval.low_closed else step), high - (0.0 if interval.high_closed else step)


class OrderedAxis:
    """Each cell runs from its start to just below the next. Dates start on whole days, so no cell is empty."""

    def __init__(self, feature: Feature, sets: Iterable[ValueSet]) -> None:
        self.feature = feature
        self._is_date = feature.kind is Kind.DATE
        self._least, self._most = (_FIRST_DAY, _LAST_DAY) if self._is_date else (-math.inf, math.inf)
        # Each start with the bound that it was written as, and whether that bound belongs to the cell.
        self._bounds = {self._least: (-math.inf, True)}
        for values in sets:
            assert isinstance(values, NumberSet)
            for interval in values.intervals:
                first, last = self._ends(interval)
                if first <= self._most:
                    self._bounds.setdefault(first, (interval.low, interval.low_closed))
                if last < self._most:
                    self._bounds.setdefault(self.step(last, 1), (interval.high, not interval.high_closed))
        self._starts = sorted(self._bounds)
        self.width = len(self._starts) + 1
        self.usual = sum({1 << self.cell(each) for each in feature.categories}) or (1 << self.width) - 2

    def step(self, value: float, direction: int) -> float:
        """The neighbouring value."""
        return value + direction if self._is_date else math.nextafter(value, direction * math.inf)

    def _ends(self, interval: Interval) -> tuple[float, float]:
        first, last = max(interval.first, self._least), min(interval.last, self._most)
        return (float(math.ceil(first)), float(math.floor(last))) if self._is_date else (first, last)

    def cell(self, value: Value | None) -> int:
        return 0 if value is None or value != value else bisect_right(self._starts, float(value))

    def mask(self, values: ValueSet) -> int:
        assert isinstance(values, NumberSet)
        mask = int(values.missing)
        for first, last in map(self._ends, values.intervals):
            if first <= last:
                mask |= (2 << self.cell(last)) - (1 << self.cell(first))
        return mask

    def _runs(self, mask: int) -> Iterator[tuple[int, int]]:
        """Positions in the starts: where each run of cells begins, and where the next cell after it does."""
        edges = set_bits((mask >> 1) ^ (mask & ~1))
        return zip(edges, edges, strict=True)

    def values(self, mask: int) -> ValueSet:
        intervals = []
        for start, stop in self._runs(mask):
            low, low_closed = self._bounds[self._starts[start]]
            high, beyond = self._bounds[self._starts[stop]] if stop < len(self._starts) else (math.inf, False)
            intervals.append(Interval(low, high, low_closed, not beyond))
        return NumberSet(tuple(intervals), bool(mask & 1))

    def ranges(self, mask: int) -> Iterator[tuple[float, float]]:
        """The least and the greatest value of each run of cells."""
        for start, stop in self._runs(mask):
            yield self._starts[start], self.step(self._starts[stop], -1) if stop < len(self._starts) else self._most

    def present(self, mask: int) -> NumberSet:
        """The mask's values, but for those that would be read as missing."""
        values = NumberSet(tuple(Interval(*each) for each in self.ranges(mask)))
        marks = () if self._is_date else self.feature.cleaning.missing_numbers
        return values & ~NumberSet.points(marks) if marks else values

    def _readable_ranges(self, mask: int) -> Iterable[tuple[float, float]]:
        """Those nearest to 0 first, where marks for missing cut them up. A mark comes only if nothing else can."""
        if not (self.feature.cleaning.missing and (intervals := self.present(mask).intervals)):
            return self.ranges(mask)
        return sorted(map(_closed_ends, intervals), key=lambda each: max(each[0], -each[1]))

    def example(self, mask: int) -> Value | None:
        """A value that reads well; missing only if nothing else will do."""
        for first, last in self._readable_ranges(mask):
            if self._is_date:
                return min(max(_USUAL_DAY, first), last)
            if first == last:
                return first
            first, last = max(first, -sys.float_info.max), min(last, sys.float_info.max)
            # The neighbours of 0 have one digit, but do not read well.
            if last < 0:
                far = max(first, 1.1 * last - 1)
                return shortest_near(far if last == -math.ulp(0) else last, far, last)
            far = min(last, 1.1 * max(first, 0) + 1)
            return shortest_near(far if first == math.ulp(0) else first, first, far)
        return None

    def nearest(self, mask: int, value: Value | None) -> tuple[float, Value | None]:
        """How far the mask is from a value outside it, from 0 to 1, and a value that reads well just inside it."""
        codes = [each for each in self.feature.categories if mask >> self.cell(each) & 1]
        if value is None or mask == 1 or codes:
            return 1.0, codes[0] if codes else self.example(mask)
        start = min(max(float(value), -sys.float_info.max), sys.float_info.max)
        ends = ((first, last) if first > start else (last, first) for first, last in self._readable_ranges(mask))
        near, far = min(ends, key=lambda pair: abs(pair[0] - start))
        gap, spread = abs(near - start), self._starts[-1] - self._starts[min(1, len(self._starts) - 1)]
        if not self._is_date and len(format_number(near)) > 12:
            reach = near + math.copysign(max(abs(near), min(gap, 1.0), 1e-9) / 100, near - start)
            whole = float(math.ceil(near) if near > start else math.floor(near))
            # A whole value and a whole threshold speak for a column of counts.
            is_counted = start.is_integer() and (abs(near) >= 10 or math.nextafter(near, start).is_integer())
            if is_counted and min(near, far) <= whole <= max(near, far):
                near = whole
            else:
                near = shortest_near(near, *sorted((near, min(reach, far, key=lambda end: abs(end - near)))))
        scale = spread if 0 < spread < math.inf else abs(near) or 1.0
        return 1 - 1 / (1 + gap / scale), near


class NominalAxis:
    """A cell for each category that is mentioned and, but for booleans, a last one for all others."""

    def __init__(self, feature: Feature, sets: Iterable[ValueSet]) -> None:
        self.feature = feature
        self._has_others = feature.kind is not Kind.BOOLEAN
        mentioned: set[Category] = set() if self._has_others else {False, True}
        for values in sets:
            assert isinstance(values, CategorySet)
            mentioned |= values.listed
        self._levels = sorted(mentioned)
        self._cells: dict[Value, int] = {level: cell for cell, level in enumerate(self._levels, 1)}
        self.width = 1 + len(self._levels) + self._has_others
        taken = {*mentioned, *feature.categories}
        self.unseen = next(name for number in count() if (name := f"other{number or ''}") not in taken)
        self._other = next((each for each in feature.categories if each not in mentioned), self.unseen)
        is_closed = self._has_others and bool(feature.categories) and self._other == self.unseen
        self.usual = (1 << (self.width - is_closed)) - 2

    def cell(self, value: Value | None) -> int:
        return 0 if value is None else self._cells.get(value, self.width - 1)

    def mask(self, values: ValueSet) -> int:
        assert isinstance(values, CategorySet)
        listed = sum(1 << self._cells[each] for each in values.listed)
        return ((1 << self.width) - 2 - listed if values.negated else listed) | values.missing

    def values(self, mask: int) -> ValueSet:
        negated = self._has_others and bool(mask >> (self.width - 1))
        listed = ((1 << self.width) - 1 - mask if negated else mask) >> 1
        return CategorySet(frozenset(self._levels[cell] for cell in set_bits(listed)), negated, bool(mask & 1))

    def example(self, mask: int) -> Value | None:
        cell = next(set_bits(mask >> 1), None)
        return None if cell is None else self._levels[cell] if cell < len(self._levels) else self._other

    def nearest(self, mask: int, value: Value | None) -> tuple[float, Value | None]:
        return 1.0, self.example(mask)


Axis = OrderedAxis | NominalAxis
