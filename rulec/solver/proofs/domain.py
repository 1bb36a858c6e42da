"""The rows that an assertion speaks of, as a space to search."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rulec.core.model import Model
from rulec.core.rules import Condition
from rulec.core.schema import Row, Schema
from rulec.core.terms import FAR
from rulec.core.values import NumberSet
from rulec.solver.bounds import Bounds, possible
from rulec.solver.proofs.claims import Rows
from rulec.solver.proofs.groundwork import Groundwork
from rulec.solver.real import Group, RealRows
from rulec.solver.search import BUDGET, Budget, Unconfirmed, free_boxes
from rulec.solver.space import Box, Space

# In boxes of the region search.
_PER_NODE, _PER_BOUNDS, _PER_DOUBT = 50, 300, 200_000


class DomainPlan(NamedTuple):
    """A space that tells apart all that a file and an assertion test, and the box of the rows that count."""

    space: Space
    schema: Schema
    within: Box
    groundwork: Groundwork


def scope_of(
    model: Model,
    given: Sequence[Condition],
    cuts: Iterable[Condition] = (),
    usual: bool = False,
    groundwork: Groundwork | None = None,
) -> DomainPlan:
    """The rows that meet `given`, within the declared ranges. `usual` leaves out missing and unheard-of values of
    each input that can do without them."""
    schema, groundwork, added = model.schema, groundwork or Groundwork(), [*given, *cuts, *_slope_cuts(model)]
    names = {each.feature for each in added} | {each.name for each in model.tested_features}
    ranges = [Condition(each.name, possible(each)) for each in schema.behind(names) if each.kind.is_ordered]
    ranges = [each for each in ranges if not each.values.is_everything]
    names |= {each.feature for each in ranges}
    # A test that every value passes cuts nothing, so assertions that differ only in those share a space.
    cutting = (each for each in added if not each.values.with_missing(True).is_everything)
    conditions = [*model.conditions, *cutting, *ranges]
    space = groundwork.space([each for each in schema.features if each.name in names], conditions)
    within = space.box([*given, *ranges])
    for name, axis in space.axes.items() if usual else ():
        within = space.with_mask(within, name, space.mask(within, name) & axis.usual or space.mask(within, name))
    return DomainPlan(space, schema, within, groundwork)


def _slope_cuts(model: Model) -> Iterator[Condition]:
    """Rows are solved for cell by cell, so a derived input needs cells along its slope."""
    for slope in (each for each in model.slopes if model.schema.by_name[each.feature].derivation):
        ends = [each for each in (slope.low, slope.high) if abs(each) < FAR]
        for cut in ends if len(ends) > 1 else [sum(ends) + each for each in (-1e6, -1, 0, 1, 1e6)]:
            yield Condition(slope.feature, NumberSet.above(cut, closed=cut == slope.high))


class Domain(RealRows):
    """A case is one row. `single` is the space of one row, and `lifted` and `side` lead from it to this one and back.

    `has_doubts` says that a box was passed over, in which no case could be found or ruled out.
    """

    sides = range(1)

    def __init__(self, scope: DomainPlan, budget: Budget) -> None:
        super().__init__(scope.space, scope.schema)
        self.single, self.within, self.budget = scope.space, scope.within, budget
        self.groundwork, self.has_doubts = scope.groundwork, False

    def lifted(self, box: Box, side: int) -> Box:
        """The cases whose row on this side lies in the box."""
        return box

    def side(self, box: Box, side: int) -> Box:
        return box

    def may_leave(self, box: Box, side: int) -> bool:
        """False if no case has its row on this side in the box, and its other row outside."""
        return False

    def tightened(self, box: Box) -> Box:
        """The box without some cells that hold no case, or 0."""
        return box if self.space.has_rows(box := box & self.within) else 0

    def reachable(self, name: str) -> NumberSet:
        """At least the values that an input takes. Its cells alone do not tell those of a derived one."""
        bounds, columns = super().problem((name,), self.within)
        found = bounds.of(columns)
        return found[bounds.named[name]] if found else NumberSet()

    def is_refuted(self, box: Box) -> bool:
        return not (box := self.tightened(box)) or (bool(self.derived) and super().is_refuted(box))

    def problem(self, group: Group, box: Box) -> tuple[Bounds, dict[str, NumberSet]]:
        """The price of a node covers short arithmetic only."""
        bounds, columns = super().problem(group, box)
        self.budget.charge(_PER_BOUNDS * (bounds.cost - 1))
        return bounds, columns

    def example(self, box: Box) -> Row | None:
        if not (box := self.tightened(box)):
            return None
        self.budget.spend(_PER_NODE)
        spent = self.spent
        try:
            return super().example(box)
        finally:
            self.budget.charge((self.spent - spent) * _PER_BOUNDS)

    def _rows_in(self, box: Box) -> Rows | None:
        return None if (row := self.example(box)) is None else (row,)

    def rows_in(self, box: Box) -> Rows | None:
        try:
            return self._rows_in(box)
        except Unconfirmed:
            self.doubt()
            return None

    def doubt(self) -> None:
        self.has_doubts = True
        self.budget.spend(_PER_DOUBT)

    def boxes(self, inside: Box, outside: Sequence[Box]) -> Iterable[Box]:
        """Between them they hold every case within `inside` and in none of `outside`."""

        def is_refuted(box: Box) -> bool:
            self.budget.spend(_PER_NODE + len(outside) // 4)
            return self.is_refuted(box)

        self.budget.spend(len(outside))
        return free_boxes(self.space, inside, outside, BUDGET, is_refuted)

    def first_in(self, boxes: Iterable[Box]) -> Rows | None:
        return next(filter(None, map(self.rows_in, boxes)), None)
