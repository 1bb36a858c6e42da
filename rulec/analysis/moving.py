"""The least change to a row's real columns that takes it into a box."""

from collections.abc import Collection, Iterator
from functools import cache
from itertools import chain, combinations, islice
from typing import NamedTuple

from rulec.analysis.bounds import MOST, only
from rulec.analysis.real import Group, RealRows
from rulec.analysis.search import OutOfBudget, Unconfirmed
from rulec.analysis.solving import Solver
from rulec.analysis.space import Box
from rulec.core.schema import Kind, Row, Value

_MOST_SOLVING = 100_000  # The times that bounds may be worked out for one row.
_MOST_CHOICES = 40  # Of the columns to change, among those behind one group of derived inputs.


class Move(NamedTuple):
    """The new values, and how far they are in sum: each from 0 to 1."""

    values: Row
    distance: float


class Mover:
    """`has_doubts` says that a box was given up without a proof that the row cannot get there."""

    def __init__(self, real: RealRows, row: Row, fixed: Collection[str]) -> None:
        self.real, self.space, self.row, self.fixed = real, real.space, row, fixed
        self.point, self.has_doubts = real.point(row), False
        self._spent = 0
        self._tied = cache(self._move_tied)

    def into(self, box: Box) -> Move | None:
        space, real = self.space, self.real
        values, distance = Row(), 0.0
        outside = space.names_in(self.point & ~box)
        for group in filter(real.is_tied, real.groups(space.names_in(space.everything & ~box)) if real.derived else ()):
            if set(group) & set(outside):
                if (move := self._tied(group, real.part(box, group))) is None:
                    return None
                values, distance = values | move.values, distance + move.distance
                outside = [name for name in outside if name not in group]
        for name in outside:
            step, values[name] = space.axes[name].nearest(space.mask(box, name), self.row[name])
            distance += step
        return Move(values, distance)

    def _move_tied(self, group: Group, box: Box) -> Move | None:
        bounds, columns = self.real.problem(group, box)
        kept = {name: values & only(self.row[name]) for name, values in columns.items()}
        forced = [name for name in columns if kept[name].is_empty]
        free = [name for name in columns if name not in forced and name not in self.fixed]
        widest = kept | {name: columns[name] for name in (*forced, *free)}
        if set(forced) & set(self.fixed) or bounds.of(widest) is None:
            return None
        solver, moves, size = Solver(bounds, self.real.schema.by_name, self.row), list[Move](), 0
        for chosen in _choices(free):
            if moves and len(chosen) > size:
                break
            if self._spent + solver.spent > _MOST_SOLVING:
                raise OutOfBudget
            size = len(chosen)
            try:
                found = solver.solve(kept | {name: columns[name] for name in (*forced, *chosen)})
            except Unconfirmed:
                found, self.has_doubts = None, self.has_doubts or size == len(free)
            if found:
                values = {name: value for name, value in found.items() if value != self.row[name]}
                moves.append(Move(values, sum(self._distance(name, value) for name, value in values.items())))
        self._spent += solver.spent
        return min(moves, key=lambda each: (len(each.values), each.distance), default=None)

    def _distance(self, name: str, after: Value | None) -> float:
        """By ratio, and for a date against a year, since such a column need have no thresholds to measure against."""
        before = self.row[name]
        if not (isinstance(before, float) and isinstance(after, float)):
            return 1.0
        if self.real.schema.by_name[name].kind is Kind.DATE:
            return 1 - 1 / (1 + abs(after - before) / 365)
        return 1 - min(before / after, after / before) if 0 < before * after <= MOST else 1.0


def _choices(names: list[str]) -> Iterator[tuple[str, ...]]:
    """The fewest first, and at last all."""
    some = chain.from_iterable(combinations(names, size) for size in range(len(names)))
    return chain(islice(some, _MOST_CHOICES), [tuple(names)])
