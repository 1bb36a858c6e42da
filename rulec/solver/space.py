"""Every possible row, as a finite space. A box is one integer, with a field of bits for each column's cells."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from operator import and_

from rulec.core.rules import Condition, RuleBase
from rulec.core.schema import Feature, Row, Value
from rulec.core.values import ValueSet
from rulec.solver.axes import Axis, NominalAxis, OrderedAxis

Box = int
_FEW_COLUMNS = 4  # Up to so many, to look at each field costs less than the sum that looks at all.


class Space:
    """A spare bit above each field catches the carry of a sum, which tests all fields for emptiness at once.

    The lowest bit is set in every box, so that one with no columns is not 0.
    """

    def __init__(
        self, features: Iterable[Feature], conditions: Iterable[Condition], made: Mapping[str, Axis] | None = None
    ) -> None:
        """A feature with an axis in `made` keeps that one."""
        sets: dict[str, list[ValueSet]] = defaultdict(list)
        for condition in dict.fromkeys(conditions):
            sets[condition.feature].append(condition.values)
        self.axes: dict[str, Axis] = {}
        self.fields: dict[str, Box] = {}
        self._offsets: dict[str, int] = {}
        self._name_at: dict[int, str] = {}
        offset = 2
        for feature in features:
            kind = OrderedAxis if feature.kind.is_ordered else NominalAxis
            axis = made[feature.name] if made and feature.name in made else kind(feature, sets[feature.name])
            self.axes[feature.name], self._offsets[feature.name] = axis, offset
            self.fields[feature.name] = ((1 << axis.width) - 1) << offset
            self._name_at[offset + axis.width] = feature.name
            offset += axis.width + 1
        self.everything: Box = 1 + sum(self.fields.values())
        self.carries = sum(1 << position for position in self._name_at)
        self._missing = sum(1 << offset for offset in self._offsets.values())
        self._others = {name: self.everything ^ field for name, field in self.fields.items()}
        self._of_conditions: dict[Condition, Box] = {}

    @classmethod
    def of(cls, rules: RuleBase) -> "Space":
        return cls(rules.tested_features, rules.conditions)

    def of_condition(self, condition: Condition) -> Box:
        if (box := self._of_conditions.get(condition)) is None:
            name = condition.feature
            box = self._others[name] | self.axes[name].mask(condition.values) << self._offsets[name]
            self._of_conditions[condition] = box
        return box

    def box(self, conditions: Iterable[Condition]) -> Box:
        boxes = list(map(self.of_condition, conditions))
        return reduce(and_, boxes) if boxes else self.everything

    def mask(self, box: Box, name: str) -> int:
        return (box & self.fields[name]) >> self._offsets[name]

    def with_mask(self, box: Box, name: str, mask: int) -> Box:
        return box & self._others[name] | mask << self._offsets[name]

    def with_value(self, box: Box, name: str, value: Value | None) -> Box:
        return self.with_mask(box, name, 1 << self.axes[name].cell(value))

    def point(self, row: Row) -> Box:
        return 1 + sum(1 << (axis.cell(row[name]) + self._offsets[name]) for name, axis in self.axes.items())

    def has_rows(self, box: Box) -> bool:
        return (box + self.everything) & self.carries == self.carries

    def lowest(self, box: Box) -> Box:
        """The first cell on each axis of a box that has rows."""
        return box ^ box & box - self._missing | 1

    def highest(self, box: Box) -> Box:
        return 1 + sum(1 << (box & field).bit_length() - 1 for field in self.fields.values())

    def most_missing(self, box: Box) -> Box:
        """The box's rows in which each value is missing that can be."""
        # To add the missing cell to a full field clears it.
        return box & (self.everything + (box & self._missing) | self._missing)

    def names_in(self, bits: int) -> list[str]:
        """The columns that have any of these bits."""
        if len(self.fields) <= _FEW_COLUMNS:
            return [name for name, field in self.fields.items() if bits & field]
        names, carried = [], (bits + self.everything) & self.carries
        while carried:  # From the top, which shortens the integer at each step.
            names.append(self._name_at[position := carried.bit_length() - 1])
            carried ^= 1 << position
        return names[::-1]

    def only_name_in(self, bits: int) -> str | None:
        """The column that has all these bits, of which there are some, if one has."""
        carried = (bits + self.everything) & self.carries
        return self._name_at[position] if carried == 1 << (position := carried.bit_length() - 1) else None

    def cells(self, point: Box) -> Iterator[tuple[str, int]]:
        """Of a box with one cell on each axis."""
        for name, field in self.fields.items():
            yield name, (point & field).bit_length() - 1 - self._offsets[name]

    def conditions(self, box: Box) -> tuple[Condition, ...]:
        names = self.names_in(self.everything & ~box)
        return tuple(Condition(name, self.axes[name].values(self.mask(box, name))) for name in names)

    def usual(self) -> Box:
        """Rows with no missing value, and no category that is unheard of."""
        return 1 + sum(axis.usual << self._offsets[name] for name, axis in self.axes.items())

    def example(self, box: Box) -> Row:
        masks = ((name, axis, self.mask(box, name)) for name, axis in self.axes.items())
        return {name: axis.example(mask & axis.usual or mask) for name, axis, mask in masks}
