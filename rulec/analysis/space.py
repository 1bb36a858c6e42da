"""Every possible row, as a finite space. A box is one integer, with a field of bits for each column's cells."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from rulec.analysis.axes import Axis, NominalAxis, OrderedAxis, set_bits
from rulec.core.arrays import Integers, Mask
from rulec.core.rules import Condition, Logic
from rulec.core.schema import Feature, Row, Value
from rulec.core.values import ValueSet

Box = int


class Space:
    """A spare bit above each field catches the carry of a sum, which tests all fields for emptiness at once.

    The lowest bit is set in every box, so that one with no columns is not 0.
    """

    def __init__(self, features: Iterable[Feature], conditions: Iterable[Condition]) -> None:
        sets: dict[str, list[ValueSet]] = defaultdict(list)
        for condition in dict.fromkeys(conditions):
            sets[condition.feature].append(condition.values)
        self.axes: dict[str, Axis] = {}
        self.fields: dict[str, Box] = {}
        self._offsets: dict[str, int] = {}
        self._name_at: dict[int, str] = {}
        offset = 2
        for feature in features:
            axis = (OrderedAxis if feature.kind.is_ordered else NominalAxis)(feature, sets[feature.name])
            self.axes[feature.name], self._offsets[feature.name] = axis, offset
            self.fields[feature.name] = ((1 << axis.width) - 1) << offset
            self._name_at[offset + axis.width] = feature.name
            offset += axis.width + 1
        self.everything: Box = 1 + sum(self.fields.values())
        self.carries = sum(1 << position for position in self._name_at)
        self.of_condition = cache(self._of_condition)

    @classmethod
    def of(cls, rules: Logic) -> "Space":
        return cls(rules.tested_features, rules.conditions)

    def _of_condition(self, condition: Condition) -> Box:
        return self.with_mask(self.everything, condition.feature, self.axes[condition.feature].mask(condition.values))

    def box(self, conditions: Iterable[Condition]) -> Box:
        box = self.everything
        for condition in conditions:
            box &= self.of_condition(condition)
        return box

    def mask(self, box: Box, name: str) -> int:
        return (box & self.fields[name]) >> self._offsets[name]

    def with_mask(self, box: Box, name: str, mask: int) -> Box:
        return box & ~self.fields[name] | mask << self._offsets[name]

    def with_value(self, box: Box, name: str, value: Value | None) -> Box:
        return self.with_mask(box, name, 1 << self.axes[name].cell(value))

    def point(self, row: Row) -> Box:
        return 1 + sum(1 << (axis.cell(row[name]) + self._offsets[name]) for name, axis in self.axes.items())

    def has_rows(self, box: Box) -> bool:
        return (box + self.everything) & self.carries == self.carries

    def names_in(self, bits: int) -> list[str]:
        """The columns that have any of these bits."""
        return [self._name_at[position] for position in set_bits((bits + self.everything) & self.carries)]

    def conditions(self, box: Box) -> tuple[Condition, ...]:
        names = self.names_in(self.everything & ~box)
        return tuple(Condition(name, self.axes[name].values(self.mask(box, name))) for name in names)

    def usual(self) -> Box:
        """Rows with no missing value, and no category that is unheard of."""
        return 1 + sum(axis.usual << self._offsets[name] for name, axis in self.axes.items())

    def example(self, box: Box) -> Row:
        masks = ((name, axis, self.mask(box, name)) for name, axis in self.axes.items())
        return {name: axis.example(mask & axis.usual or mask) for name, axis, mask in masks}


class BoxIndex:
    """Finds the boxes that overlap a region without visiting each: their extents rule most of them out."""

    def __init__(self, space: Space, boxes: Sequence[Box]) -> None:
        self.space, self.boxes = space, boxes
        self._extents: dict[str, Integers] = {}

    def overlapping(self, region: Box, among: Mask | None = None) -> list[int]:
        possible = np.ones(len(self.boxes), np.bool_) if among is None else among.copy()
        for name in self.space.names_in(self.space.everything & ~region) if len(self.boxes) > 100 else ():
            if name not in self._extents:
                self._extents[name] = np.array([self._extent(box, name) for box in self.boxes]).T.copy()
            (firsts, lasts, missing), (first, last, has_missing) = self._extents[name], self._extent(region, name)
            possible &= (firsts <= last) & (lasts >= first) | (missing > 0) & bool(has_missing)
        return [each for each in np.flatnonzero(possible).tolist() if self.space.has_rows(self.boxes[each] & region)]

    def _extent(self, box: Box, name: str) -> tuple[int, int, int]:
        mask = self.space.mask(box, name)
        present = mask >> 1
        return (present & -present).bit_length(), present.bit_length(), mask & 1
