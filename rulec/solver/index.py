"""Finds the boxes of a list that bear on a region, without visiting the rest."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import accumulate
from operator import or_
from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Mask
from rulec.solver.axes import set_bits, without
from rulec.solver.search import Budget, narrowed_past
from rulec.solver.space import Box, Space

Members = int  # Positions in the list, as bits.
_SHORT_LIST, _FEW_CELLS = 16, 32
_STEPS_PER_VISIT = 2
STEPS_PER_QUERY = 30  # What callers take from their budget for a look-up, besides its visits.
# Past this many boxes, a narrowing that only saves work gives up once it has met a few to no gain.
_LONG_LIST, PATIENCE = 500, 8


def members_of(mask: Mask) -> Members:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def before(end: int) -> Members:
    return (1 << end) - 1


def is_several(members: Members) -> bool:
    return bool(members) and members != 1 << members.bit_length() - 1


class _Extent(NamedTuple):
    """A mask in small numbers: its first cell and its last, or 0 if it has none but the missing one."""

    has_missing: bool
    first: int
    last: int
    has_gaps: bool


def _extent(mask: int) -> _Extent:
    has_missing, last = bool(mask & 1), mask.bit_length() - 1
    present = mask ^ 1 if has_missing else mask
    if not present or present == 1 << last:
        return _Extent(has_missing, max(last, 0), max(last, 0), False)
    first = 1 if present & 2 else (present ^ present - 1).bit_length() - 1
    return _Extent(has_missing, first, last, (present + (1 << first)).bit_length() == last + 1)


def _scattered_cells(mask: int, extent: _Extent) -> list[int]:
    """Those that are not missing, if they are few and apart, so that the first and the last say little."""
    if not extent.has_gaps or mask.bit_count() - extent.has_missing > _FEW_CELLS:
        return []
    return [cell for cell in set_bits(mask) if cell]


def _running_unions(sets: Iterable[int]) -> list[int]:
    """Equal neighbours are one object, since the whole would else be as large as the square of the list."""
    unions = [0]
    for more in sets:
        unions.append(unions[-1] | more if more else unions[-1])
    return unions[1:]


class _Column:
    """The boxes by their cells on one axis. `tests` has the mask of each box that tests it."""

    def __init__(self, width: int, tests: dict[int, tuple[int, _Extent]], everyone: Members) -> None:
        self._untested, missing = everyone, 0
        self._scattered: dict[int, Members] = defaultdict(int)
        self._any_scattered = 0
        starting, ending = [0] * width, [0] * width
        for position, (mask, extent) in tests.items():
            member = 1 << position
            self._untested ^= member
            if extent.has_missing:
                missing |= member
            if extent.last:
                starting[extent.first] |= member
                ending[extent.last] |= member
            for cell in _scattered_cells(mask, extent):
                self._scattered[cell] |= member
                self._any_scattered |= member
        self._on_missing = self._untested | missing
        self._started, self._unended = _running_unions(starting), _running_unions(ending[::-1])[::-1]

    def at(self, cell: int) -> Members:
        if not cell:
            return self._on_missing
        spanning = self._started[cell] & self._unended[cell]
        if self._any_scattered:
            spanning = spanning ^ spanning & self._any_scattered | self._scattered.get(cell, 0)
        return self._untested | spanning

    def candidates(self, mask: int) -> Members:
        has_missing, first, last, _ = extent = _extent(mask)
        found = self._on_missing if has_missing else self._untested
        if not last:
            return found
        if cells := [first] if first == last else _scattered_cells(mask, extent):
            return reduce(or_, map(self.at, cells), found)
        return found | self._started[last] & self._unended[first]


class BoxIndex:
    """Boxes that differ in one column alone, as bands and lookups do, form a family. A running union of each family
    lets a region pass all its earlier members in one step.

    Its caches are plain dictionaries, so that it is in no cycle, and its memory is free as soon as it is dropped.
    """

    def __init__(self, space: Space, boxes: Sequence[Box]) -> None:
        self.space, self.boxes, self.everyone = space, boxes, before(len(boxes))
        self._columns: dict[str, _Column] = {}
        self._families: dict[str, dict[int, tuple[int, Members]]] = {}
        self._hulls: dict[int, Box] = {}

    def candidates(self, region: Box, among: Members | None = None) -> Members:
        """All that overlap the region, and maybe some more."""
        found = self.everyone if among is None else self.everyone & among
        for name in self.space.names_in(self.space.everything ^ region) if len(self.boxes) > _SHORT_LIST else ():
            if not is_several(found):
                break
            found &= self._column(name).candidates(self.space.mask(region, name))
        return found

    def _at_point(self, point: Box, among: Members) -> Members:
        """The same, for a box with one cell on each axis."""
        for name, cell in self.space.cells(point) if len(self.boxes) > _SHORT_LIST else ():
            if not is_several(among):
                break
            among &= self._column(name).at(cell)
        return among

    def meeting(self, region: Box, among: Members | None = None) -> Iterator[int]:
        return (at for at in set_bits(self.candidates(region, among)) if self.space.has_rows(self.boxes[at] & region))

    def overlapping(self, region: Box, among: Members | None = None) -> list[int]:
        return list(self.meeting(region, among))

    def first_at(self, point: Box, among: Members) -> int | None:
        return next((at for at in set_bits(self._at_point(point, among)) if point & self.boxes[at] == point), None)

    def first_around(self, region: Box, among: Members | None = None) -> int | None:
        """The first box that holds all of the region, which has rows."""
        found = self._at_point(lowest := self.space.lowest(region), self.everyone if among is None else among)
        if lowest != region and is_several(found):
            found = self._at_point(self.space.highest(region), found)
        return next((at for at in set_bits(found) if region & self.boxes[at] == region), None)

    def past(
        self, region: Box, end: int, budget: Budget, skipped: int | None = None, patience: float = math.inf
    ) -> tuple[Box, list[int]]:
        """The region, less some boxes before `end` whose removal leaves a box, or 0; and the others that may be in
        its way. Out of patience, it leaves that list unfinished."""
        space, everything, carries = self.space, self.space.everything, self.space.carries
        if not space.has_rows(region):
            return 0, []
        left: list[int] = []
        pending = self.candidates(region, before(end) if skipped is None else without(before(end), 1 << skipped))
        steps = 0
        # The latest first, since its family's union is the largest.
        while pending and patience > 0:
            at = pending.bit_length() - 1
            pending ^= 1 << at
            steps += _STEPS_PER_VISIT
            shared = region & self.boxes[at]
            if (shared + everything) & carries != carries:
                patience -= 1
            elif shared == region:
                region = 0
                break
            elif (name := space.only_name_in(region ^ shared)) is None:
                patience -= 1
                left.append(at)
            else:
                union, family = self._family(name, at) or (space.mask(shared, name), 0)
                skips_relative = skipped is not None and skipped < at and family >> skipped & 1
                # Its cells are not known to be taken, so the relatives are still to be visited for those.
                if skips_relative and (spared := space.mask(region & self.boxes[skipped or 0], name)):
                    union, family = without(union, spared) | space.mask(shared, name), 0
                if not (mask := without(space.mask(region, name), union)):
                    region = 0
                    break
                region = space.with_mask(region, name, mask)
                if pending := without(pending, family):
                    pending &= self._column(name).candidates(mask)
        budget.spend(steps)
        return region, left[::-1] if region else []

    def hull(self, position: int) -> Box:
        """A box around all of this one that no earlier box holds; or 0."""
        if position not in self._hulls:
            patience = PATIENCE if len(self.boxes) > _LONG_LIST else math.inf
            region, left = self.past(self.boxes[position], position, Budget(), patience=patience)
            self._hulls[position] = narrowed_past(self.space, region, [self.boxes[each] for each in left])
        return self._hulls[position]

    @cached_property
    def _tests(self) -> tuple[dict[str, dict[int, tuple[int, _Extent]]], list[dict[str, int]]]:
        """For each column, the masks of the boxes that test it. For each box, a number for each of its tests."""
        space = self.space
        tests: dict[str, dict[int, tuple[int, _Extent]]] = defaultdict(dict)
        known: dict[object, tuple[int, tuple[int, _Extent]]] = {}
        numbers = []
        for position, box in enumerate(self.boxes):
            own = {}
            for name in space.names_in(space.everything ^ box):
                extent = _extent(mask := space.mask(box, name))
                key = name, key_of(mask) if extent.has_gaps else extent
                own[name], tests[name][position] = known.setdefault(key, (len(known), (mask, extent)))
            numbers.append(own)
        return tests, numbers

    def _column(self, name: str) -> _Column:
        if name not in self._columns:
            self._columns[name] = _Column(self.space.axes[name].width, self._tests[0][name], self.everyone)
        return self._columns[name]

    def _family(self, name: str, position: int) -> tuple[int, Members] | None:
        """If the box has relatives on this axis: its union there with the earlier ones, and the whole family."""
        if name not in self._families:
            self._families[name] = self._families_on(name)
        return self._families[name].get(position)

    def _families_on(self, name: str) -> dict[int, tuple[int, Members]]:
        tests, numbers = self._tests
        families: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for position in tests[name]:
            families[tuple(number for other, number in numbers[position].items() if other != name)].append(position)
        found: dict[int, tuple[int, Members]] = {}
        for positions in (each for each in families.values() if len(each) > 1):
            family = reduce(or_, (1 << each for each in positions))
            unions = accumulate((tests[name][each][0] for each in positions), or_)
            found |= {each: (union, family) for each, union in zip(positions, unions, strict=True)}
        return found


def key_of(bits: int) -> bytes:
    """For a dictionary. Python hashes integers modulo 2**61 - 1, which gives all runs of bits a few hashes."""
    return bits.to_bytes(bits.bit_length() // 8 + 1, "little")
