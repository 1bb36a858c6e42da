"""The one equivalence search, for `diff` and for proofs of deployed SQL: where two first-match lists differ."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple, TypeVar, cast

from rulec.core.model import FirstMatch, Link, Model
from rulec.core.outcomes import Outcome, ValueOf
from rulec.core.progress import Progress, no_progress
from rulec.core.rules import DEFAULT_ID, Condition, Rule
from rulec.core.schema import Feature, Row, Schema
from rulec.core.target import Classes
from rulec.core.terms import PointList
from rulec.core.values import Interval, NumberSet
from rulec.dsl.printer import spell_row
from rulec.solver.axes import set_bits
from rulec.solver.index import BoxIndex, is_several, key_of
from rulec.solver.partings import parting_row, value_in
from rulec.solver.real import RealRows, spell_proviso
from rulec.solver.search import BUDGET, Budget, OutOfBudget, Unconfirmed, free_boxes, narrowed_past
from rulec.solver.space import Box, Space
from rulec.solver.totals import reach

Arm = tuple[tuple[Condition, ...], object]  # The last of a list has no conditions.
Sum = Sequence[Sequence[Arm]]  # Lists of whole numbers.
Pair = tuple[int, int]  # The position of a rule in either list.
_Found = TypeVar("_Found")
_STEPS_PER_PAIR = 5
_MOST_SWEEPS = 100
_MOST_UNKNOWN = 3


class Overlay:
    """Two lists that end in a default, laid over each other. Each row falls to one pair of their rules."""

    def __init__(self, one: BoxIndex, other: BoxIndex) -> None:
        self.one, self.other = one, other

    @cached_property
    def _horizons(self) -> tuple[list[int], list[int]]:
        return horizons(self.one, self.other)

    def pairs(self, budget: Budget, progress: Progress = no_progress) -> Iterator[Pair]:
        """Those that may decide a row together. It leaves out a pair if either rule stands below the other's horizon,
        as nearly all do after most edits."""
        of_one, of_other = self._horizons
        closing = defaultdict(list)
        for rival, horizon in enumerate(of_other):
            closing[horizon + 1].append(rival)
        still_open = self.other.everyone
        for position, horizon in enumerate(of_one):
            progress("Comparing rules", position, len(of_one))
            for rival in closing[position]:
                still_open ^= 1 << rival
            rivals = still_open & (1 << horizon + 1) - 1
            if is_several(rivals):
                rivals = self.other.candidates(hull, rivals) if (hull := self.one.hull(position)) else 0
            pairs = [(position, rival) for rival in set_bits(rivals)]
            budget.spend(_STEPS_PER_PAIR * len(pairs))
            yield from pairs

    def region(self, pair: Pair, within: Box, budget: Budget) -> tuple[Box, list[Box]]:
        """The pair decides the rows that lie in the box, which may be 0, and in none of the earlier rules' boxes."""
        box, earlier = within & self.one.boxes[pair[0]] & self.other.boxes[pair[1]], []
        for index, end in zip((self.one, self.other), pair, strict=True):
            box, left = index.past(box, end, budget)
            earlier += [index.boxes[at] for at in left]
        return box, list({key_of(each): each for each in earlier}.values())


def search_pairs(
    pairs: Iterator[Pair], find: Callable[[Pair], _Found | None], most: int
) -> tuple[list[_Found], list[OutOfBudget]]:
    """Up to `most` finds, and why some pairs stay unknown. It gives up after a few of those."""
    found: list[_Found] = []
    unknown: list[OutOfBudget] = []
    while len(found) < most and len(unknown) <= _MOST_UNKNOWN:
        try:
            if (pair := next(pairs, None)) is None:
                break
            if (each := find(pair)) is not None:
                found.append(each)
        except OutOfBudget as stop:
            unknown.append(stop)
    return found, unknown


class Disagreement(NamedTuple):
    row: str
    signed: object
    deployed: object


class Equivalence:
    """`totals` has the sums that some features stand for. Each question raises OutOfBudget if its answer is unknown."""

    def __init__(self, features: Mapping[str, Feature], totals: Mapping[str, Sum], lists: Sequence[Sequence[Arm]]):
        every = [*lists, *(each for summed in totals.values() for each in summed)]
        tests = [test for arms in every for conditions, _ in arms for test in conditions]
        tested = {each.feature for each in tests} | totals.keys()
        tested |= {value.name for arms in lists for _, value in arms if isinstance(value, ValueOf)}
        self.schema, self.totals = Schema(Classes("", (0,)), tuple(features.values())), totals
        self.space = Space((each for each in features.values() if each.name in tested), tests)
        self.real = RealRows(self.space, self.schema)
        self._reached = cache(self._reach)

    def of_sums(self, signed: str, deployed: str) -> Disagreement | None:
        """The lists that both have cancel as the sweep goes, so it stays small."""
        less = [[(conditions, -_whole(value)) for conditions, value in each] for each in self.totals[deployed]]
        found = reach(self.space, [self._card([*self.totals[signed], *less])], real=self.real)
        boxes = [box for (standing,), box in found.boxes.items() if standing.total]
        for box in boxes[:_MOST_SWEEPS]:
            if row := self._row(box):
                return Disagreement(self._spelled(row), self._sum(signed, row), self._sum(deployed, row))
        if boxes or not found.is_complete:
            raise OutOfBudget
        return None

    def of_lists(self, signed: Sequence[Arm], deployed: Sequence[Arm]) -> Disagreement | None:
        space, possible = self.space, self._possible()
        overlay = Overlay(*(BoxIndex(space, [space.box(tests) for tests, _ in each]) for each in (deployed, signed)))

        def disagreement(pair: Pair) -> Disagreement | None:
            given, expected = deployed[pair[0]][1], signed[pair[1]][1]
            if given == expected:
                return None
            box, earlier = overlay.region(pair, possible, Budget())
            if box and (isinstance(expected, ValueOf) or isinstance(given, ValueOf)):
                return self._parting(cast(tuple[Outcome, Outcome], (expected, given)), box, earlier)
            row = self._row_in(box, earlier) if box else None
            return None if row is None else Disagreement(self._spelled(row), expected, given)

        found, unknown = search_pairs(overlay.pairs(Budget()), disagreement, 1)
        if unknown and not found:
            raise unknown[-1] if len(unknown) > _MOST_UNKNOWN else Unconfirmed
        return found[0] if found else None

    def _parting(self, outcomes: tuple[Outcome, Outcome], box: Box, earlier: Sequence[Box]) -> Disagreement | None:
        if (row := parting_row(self.real, outcomes, box, earlier, Budget.of(BUDGET))) is None:
            return None
        return Disagreement(self._spelled(row), *(value_in(self.real.worked_out(row), each) for each in outcomes))

    def _possible(self) -> Box:
        """A total is a whole number, from the least sum to the most."""
        box = self.space.everything
        for name, summed in self.totals.items():
            least, most = (sum(end(_whole(value) for _, value in each) for each in summed) for end in (min, max))
            axis, mask = self.space.axes[name], 0
            for cell in range(1, axis.width):
                values = NumberSet((Interval(least, most),)) & axis.values(1 << cell)
                mask |= any(math.ceil(each.first) <= each.last for each in values.intervals) << cell
            box = self.space.with_mask(box, name, mask)
        return box

    def _row_in(self, region: Box, outside: Sequence[Box]) -> Row | None:
        space = self.space
        if not self.totals:
            return self.real.row(region, outside)
        free = sum(space.fields[name] for name in self.totals)
        for count, box in enumerate(free_boxes(space, region, outside, BUDGET, self.real.is_refuted)):
            if count == _MOST_SWEEPS:
                raise OutOfBudget
            reached, is_complete = self._reached(box | free)
            for totals, inner in reached:
                if all(space.with_value(box, *each) & ~box == 0 for each in zip(self.totals, totals, strict=True)):
                    if (row := self._row(inner)) is not None:
                        return row
                    is_complete = False
            if not is_complete:
                raise OutOfBudget
        return None

    def _reach(self, within: Box) -> tuple[list[tuple[list[float], Box]], bool]:
        found = reach(self.space, list(map(self._card, self.totals.values())), within, real=self.real)
        return [([float(each.total or 0) for each in key], box) for key, box in found.boxes.items()], found.is_complete

    def _row(self, box: Box) -> Row | None:
        try:
            return self.real.example(box)
        except Unconfirmed:
            return None

    def _card(self, summed: Sum) -> Model:
        lists = (
            PointList.of("", [(tests, ((0, float(_whole(value))),)) for tests, value in each], self.schema)
            for each in summed
        )
        return Model(self.schema, tuple(lists), Link.POINTS, FirstMatch((), Rule(DEFAULT_ID, (), 0)))

    def _sum(self, name: str, row: Row) -> int:
        point = self.real.point(row)
        holding = ((value for tests, value in each if not point & ~self.space.box(tests)) for each in self.totals[name])
        return sum(_whole(next(each)) for each in holding)

    def _spelled(self, row: Row) -> str:
        given = {name: value for name, value in row.items() if name not in self.totals}
        derived = {name: value for name, value in self.real.worked_out(row).items() if name not in row}
        following = f" (so {spell_row(derived, self.schema)})" if derived else ""
        return spell_row(given, self.schema) + following + spell_proviso(given, self.schema) if given else "every row"


def _whole(value: object) -> int:
    assert isinstance(value, int)
    return value


def horizons(one: BoxIndex, other: BoxIndex) -> tuple[list[int], list[int]]:
    """For each rule of either list, a position in the other by which every row that it decides is taken; or -1 if it
    decides none. Both lists end in a default."""
    keys = [list(map(key_of, each.boxes)) for each in (one, other)]
    of_one, of_other = _first_around(one, other, *keys), _first_around(other, one, *keys[::-1])
    return _with_parts(one, other, of_one, of_other), _with_parts(other, one, of_other, of_one)


def _first_around(own: BoxIndex, other: BoxIndex, own_keys: list[bytes], other_keys: list[bytes]) -> list[int]:
    twins = {key: at for at, key in reversed(list(enumerate(other_keys)))}

    def around(position: int) -> int:
        if (found := twins.get(own_keys[position])) is None and (hull := own.hull(position)):
            found = other.first_around(hull)
        return -1 if found is None else found

    return list(map(around, range(len(own.boxes))))


def _with_parts(own: BoxIndex, other: BoxIndex, around_own: list[int], around_other: list[int]) -> list[int]:
    """A rule that the other list has cut into parts is taken by the last of them."""
    found, parts = around_own.copy(), defaultdict(list)
    for at, position in enumerate(around_other):
        parts[position].append(at)
    for position, each in parts.items():
        is_nearer = position >= 0 and each[-1] < found[position]
        if is_nearer and not narrowed_past(own.space, own.hull(position), [other.boxes[at] for at in each]):
            found[position] = each[-1]
    return found
