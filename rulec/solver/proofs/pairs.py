"""Pairs of rows that differ in one input, as one space (self-composition): what changes has a second axis."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import accumulate, product
from math import prod

from rulec.core.arithmetic import Expression, Name
from rulec.core.assertions import Ignores, Keeps
from rulec.core.model import Model
from rulec.core.rules import Condition
from rulec.core.schema import Feature, Kind, Row, Schema, Value, free_name
from rulec.core.terms import PointList
from rulec.core.values import NumberSet
from rulec.solver.bounds import only
from rulec.solver.directions import SIGNS, Direction, courses
from rulec.solver.moves import Mover
from rulec.solver.proofs.claims import Rows
from rulec.solver.proofs.domain import Domain, DomainPlan, scope_of
from rulec.solver.proofs.groundwork import Groundwork
from rulec.solver.real import Group
from rulec.solver.search import Budget, Unconfirmed
from rulec.solver.space import Box, Space

_MOST_SIGN_CASES, _PER_SIGN_CASE = 81, 300


def _renamed(feature: Feature, names: Mapping[str, str]) -> Feature:
    if not feature.derivation:
        return replace(feature, name=names[feature.name])
    steps = (
        Name(names.get(each.name, each.name)) if isinstance(each, Name) else each for each in feature.derivation.steps
    )
    return replace(feature, name=names[feature.name], derivation=Expression(tuple(steps)))


class Pairs(Domain):
    """Side 0 is the row before the change, and side 1 the row after it. `twins` names the second axes.

    If the input that changes is derived, it counts as a column until rows are asked for.
    """

    sides = range(2)

    def __init__(
        self, model: Model, assertion: Ignores | Keeps, budget: Budget, usual: bool, groundwork: Groundwork | None
    ) -> None:
        self.model, self.name = model, assertion.name
        self.way = assertion.direction if isinstance(assertion, Keeps) else 0
        subject = model.schema.by_name[self.name]
        one = scope_of(model, *self._conditions(subject), usual, groundwork)
        self.one_row = Domain(one, budget)
        self.behind = [
            replace(each, derivation=None) if each.name == self.name else each
            for each in model.schema.behind(one.space.axes)
        ]
        self.moving = self._moving({})
        taken = {*model.schema.by_name, model.total}
        self._copies: dict[str, str] = {}
        for name in self.moving:
            taken.add(self._copies.setdefault(name, free_name(name, "'", taken.__contains__)))
        self.twins = {name: twin for name, twin in self._copies.items() if name in one.space.axes}
        self._gap = free_name("gap", "'", taken.__contains__) if self.way and len(self.twins) > 1 else None
        super().__init__(self._doubled(one), budget)
        self.single, self.has_ties = one.space, True
        self._added = self.space.everything & ~one.space.everything
        self.within = self.lifted(one.within, 0) & self.lifted(one.within, 1)
        cells = (1 << one.space.axes[self.name].cell(each) for each in subject.order)
        self._up_to = [0, *accumulate(cells)]  # The cells of the lowest categories, ever more of them.
        self._signs_refute = cache(self._refuted_by_signs)

    def _conditions(self, subject: Feature) -> tuple[list[Condition], list[Condition]]:
        """What the input must meet, and what gives each of its ordered categories a cell."""
        nothing = subject.set_of(())
        values = subject.set_of(subject.order) if subject.order else (~nothing).with_missing(False)
        cuts = [Condition(self.name, subject.set_of([each])) for each in subject.order]
        return [Condition(self.name, values if self.way else ~nothing)], cuts

    def _moving(self, columns: Mapping[str, NumberSet]) -> dict[str, Direction]:
        """Each input that changes, with the way that it goes when the assertion's input rises."""
        found = courses((each for each in self.behind if each.kind.is_ordered), self.name, columns)
        return {self.name: 1, **{name: each.direction for name, each in found.items() if each.direction != 0}}

    def _doubled(self, one: DomainPlan) -> DomainPlan:
        """The first axes are those of one row, so its boxes keep their bits."""
        features = [*self.behind, *(_renamed(each, self._copies) for each in self.behind if each.name in self.moving)]
        made = one.space.axes | {twin: one.space.axes[name] for name, twin in self.twins.items()}
        conditions = []
        if self._gap:
            operands = (Name(self.twins[self.name]), Name(self.name))[:: self.way]
            features.append(Feature(self._gap, Kind.NUMBER, derivation=Expression((*operands, "-"))))
            conditions.append(Condition(self._gap, SIGNS[0]))
        space = Space((each for each in features if each.name in made or each.name == self._gap), conditions, made)
        return DomainPlan(space, Schema(one.schema.target, tuple(features)), space.everything, one.groundwork)

    def after(self, condition: Condition) -> Condition:
        """The same test, of the second row."""
        return Condition(self.twins.get(condition.feature, condition.feature), condition.values)

    def lifted(self, box: Box, side: int) -> Box:
        box |= self._added
        for name, twin in self.twins.items() if side else ():
            box = self.space.with_mask(box, twin, self.space.mask(box, name)) | self.space.fields[name]
        return box

    def side(self, box: Box, side: int) -> Box:
        for name, twin in self.twins.items() if side else ():
            box = self.space.with_mask(box, name, self.space.mask(box, twin))
        return box & self.single.everything

    def may_leave(self, box: Box, side: int) -> bool:
        for name in self.twins:
            if box & self.single.fields[name] == self.single.fields[name]:
                continue
            if not (way := self.way * (self.moving[name] or 0)):
                return True
            mask = self.single.mask(box, name)
            if self._onwards(mask, -way if side else way) & self.single.mask(self.single.everything ^ box, name):
                return True
        return False

    def tightened(self, box: Box) -> Box:
        return self._in_order(box & self.within, self.moving)

    def _in_order(self, box: Box, moving: Mapping[str, Direction]) -> Box:
        space = self.space
        for name, twin in self.twins.items():
            if way := self.way * (moving[name] or 0):
                before, after = space.mask(box, name), space.mask(box, twin)
                box = space.with_mask(box, name, before & self._onwards(after, -way))
                box = space.with_mask(box, twin, after & self._onwards(before, way))
        return box if space.has_rows(box) else 0

    def _onwards(self, mask: int, way: int) -> int:
        """The cells that can be reached from these by going one way. What is missing stays so."""
        if len(up_to := self._up_to) > 1:
            if way > 0:
                return ~up_to[bisect_left(up_to, True, key=lambda cells: bool(cells & mask)) - 1]
            return up_to[bisect_left(up_to, True, key=lambda cells: not mask & up_to[-1] & ~cells)]
        if not (present := mask & ~1):
            return mask
        return (-(present & -present) if way > 0 else (1 << present.bit_length()) - 2) | mask & 1

    def _columns_behind(self, group: Group) -> list[str]:
        """The input and its twin go together."""
        found, both = super()._columns_behind(group), (self.name, self.twins[self.name])
        return list(dict.fromkeys([*found, *both])) if set(found) & set(both) else found

    def is_refuted(self, box: Box) -> bool:
        if not (box := self.tightened(box)) or super().is_refuted(box):
            return True
        if self.model.schema.by_name[self.name].derivation:
            return any(self.one_row.is_refuted(self.side(box, side)) for side in self.sides)
        if not self.way or all(self.moving[name] for name in self.twins):
            return False
        (group,) = (each for each in self.groups(self.space.axes) if self.name in each)
        return self._signs_refute(group, self.part(box, group))

    def _refuted_by_signs(self, group: Group, box: Box) -> bool:
        """An expression that has no one direction may have one for each sign of the columns that stay."""
        bounds, columns = self.problem(group, box)
        twin = self.twins[self.name]
        staying = [each.name for each in self.schema.behind(self.twins) if each.name in columns.keys() - {self.name}]
        parts = [
            [part for sign in (*SIGNS, only(None)) if not (part := columns[name] & sign).is_empty] for name in staying
        ]
        for signs in product(*parts) if prod(map(len, parts)) <= _MOST_SIGN_CASES else [()]:
            self.budget.spend(_PER_SIGN_CASE * bounds.cost)
            case = columns | dict(zip(staying, signs, strict=False))
            either = case | {self.name: case[self.name] | case[twin]}
            if bounds.of(case) is not None and self._in_order(box, self._moving(either)):
                return False
        return True

    def example(self, box: Box) -> Row | None:
        if not (box := self.tightened(box)):
            return None
        if self._gap:
            return super().example(box & self.space.of_condition(Condition(self._gap, SIGNS[0])))
        if len(self.twins) > 1:
            return super().example(box)
        return super().example(self._pinned(box))

    def _pinned(self, box: Box) -> Box:
        """With one cell for the input before the change, so that any cell after it is in order."""
        return self.tightened(self.space.with_value(box, self.name, self.space.example(box)[self.name]))

    def _rows_in(self, box: Box) -> Rows | None:
        if (both := self.example(box := self.tightened(box))) is None:
            return None
        if self.model.schema.by_name[self.name].derivation:
            return self._through_columns(box, both)
        before = {each.name: both[each.name] for each in self.one_row.columns}
        values = both[self.name], both[self.twins[self.name]]
        if len(self.twins) == 1:
            values = self._closest(box, *values)
        return tuple(before | {self.name: each} for each in values)

    def _closest(self, box: Box, before: Value | None, after: Value | None) -> tuple[Value | None, Value | None]:
        """Two values beside a threshold show it best."""
        axis, mask = self.space.axes[self.name], self.space.mask(box, self.name)
        if before is None or after is None or not axis.feature.kind.is_ordered or mask >> axis.cell(after) & 1:
            return before, after
        mask &= self._onwards(1 << axis.cell(after), -self.way) if self.way else ~1
        after = axis.nearest(1 << axis.cell(after), before)[1]
        return axis.nearest(mask, after)[1], after

    def _through_columns(self, box: Box, both: Row) -> Rows | None:
        """Rows whose columns give the derived input its two values, while every other input stays in its cell."""
        one, space = self.one_row, self.single
        if self.way:
            box = self.tightened(self.space.with_value(box, self.name, both[self.name]))
        if (before := one.example(self.side(box, 0))) is None:
            raise Unconfirmed
        staying = [each.name for each in self.model.tested_features if each.name not in self.twins]
        wanted, point = self.side(box, 1), one.point(before)
        for name in staying:
            wanted = space.with_mask(wanted, name, space.mask(point, name))
        terms = self.model.terms
        curved = [each.feature for each in terms if not isinstance(each, PointList) and each.feature in staying]
        for fixed in (staying, curved):  # At best, no other input that the rules read changes at all.
            mover = Mover(one, before, one.columns_behind(tuple(fixed)))
            if (move := mover.into(wanted)) and move.values.keys().isdisjoint(mover.fixed):
                return before, before | move.values
        raise Unconfirmed
