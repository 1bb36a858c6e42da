"""The region search for files with derived inputs, in which not every box holds a row."""

from collections.abc import Iterable, Sequence
from functools import cache

from rulec.core.schema import Feature, Kind, Row, Schema
from rulec.core.values import NumberSet
from rulec.data.derived import with_derived
from rulec.data.table import table_of
from rulec.dsl.printer import is_formula, spell_name, spell_row
from rulec.solver.axes import OrderedAxis
from rulec.solver.bounds import Bounds, only
from rulec.solver.preimages import Solver
from rulec.solver.search import BUDGET, Budget, Unconfirmed, free_boxes
from rulec.solver.space import Box, Space

Group = tuple[str, ...]  # Axes that depend on each other through the columns behind them.
_MOST_UNCONFIRMED = 2
_BOXES_PER_SOLUTION = 2000  # What to solve for one box takes from the budget.


def spell_proviso(names: Iterable[str], schema: Schema) -> str:
    """Follows a row that the solver found, since it takes an input that SQL defines to be free."""
    defined = [spell_name(name) for name in names if name in schema.by_name and schema.by_name[name].sql]
    return f" (if the SQL of {' and '.join(defined)} can give that)" if defined else ""


class RealRows:
    """Rows of real columns. None is a proof that there is no such row, and the reference for derived inputs has
    confirmed any row that is given. Otherwise a question raises OutOfBudget, of which Unconfirmed is a kind."""

    def __init__(self, space: Space, schema: Schema) -> None:
        self.space, self.schema = space, schema
        behind = schema.behind(space.axes)
        self.columns = tuple(each for each in behind if not each.derivation)
        self.derived = tuple(each for each in behind if each.derivation)
        self.has_ties = bool(self.derived)  # Whether some boxes hold no row.
        self.columns_behind = cache(self._columns_behind)
        self._is_ruled_out = cache(self._rules_out)
        self._solutions: dict[Box, Row | Unconfirmed | None] = {}
        self.spent = 0  # The times that solving has worked out bounds.

    def row(self, inside: Box, outside: Sequence[Box] = (), budget: int | Budget = BUDGET) -> Row | None:
        """A row within `inside` and in none of `outside`, with plain values."""
        box = self.find(inside, outside, budget)
        return self.example(box) if box else None

    @property
    def told(self) -> list[Feature]:
        """The derived inputs to show beside a row. A formula that no test cuts is only an outcome."""
        uncut = {name for name, axis in self.space.axes.items() if axis.width <= 2}
        return [each for each in self.derived if not (is_formula(each) and each.name in uncut)]

    def spelled(self, row: Row) -> str:
        """Its real columns, and then what follows from them."""
        full = self.worked_out(row)
        derived = {each.name: full[each.name] for each in self.told if each.name not in row}
        following = f" (so {spell_row(derived, self.schema)})" if derived else ""
        return spell_row(row, self.schema) + following + spell_proviso(row, self.schema)

    def find(self, inside: Box, outside: Sequence[Box] = (), budget: int | Budget = BUDGET) -> Box | None:
        """A box within `inside` that meets none of `outside`, and has an `example`."""
        unconfirmed, budget = 0, Budget.of(budget)
        for box in free_boxes(self.space, inside, outside, budget, self.is_refuted if self.derived else None):
            try:
                if not self.derived or self.example(box) is not None:
                    return box
            except Unconfirmed:
                unconfirmed += 1
            budget.charge(_BOXES_PER_SOLUTION)
            if unconfirmed > _MOST_UNCONFIRMED or budget.left < 0:
                raise Unconfirmed
        if unconfirmed:
            raise Unconfirmed
        return None

    def example(self, box: Box) -> Row | None:
        """A row of a box that has cells on every axis."""
        row = self.space.example(box)
        if not self.derived:
            return row
        for feature in self.columns:
            if feature.name not in row:
                row[feature.name] = OrderedAxis(feature, ()).example(2) if feature.kind is Kind.DATE else 1.0
        for group in self._tied_in(box):
            if (values := self._solution(group, self.part(box, group))) is None:
                return None
            row |= values
        row = {each.name: row[each.name] for each in self.columns}
        if self.point(row) & ~box:
            raise Unconfirmed
        return row

    def is_refuted(self, box: Box) -> bool:
        """By the bounds alone, which is quick. False proves nothing."""
        return any(self._is_ruled_out(group, self.part(box, group)) for group in self._tied_in(box))

    def worked_out(self, row: Row) -> Row:
        """The row with its derived inputs."""
        if not self.derived:
            return row
        return with_derived(table_of([row], self.columns), self.derived).as_rows()[0]

    def point(self, row: Row) -> Box:
        return self.space.point(self.worked_out(row))

    def image(self, row: Row, name: str, values: NumberSet) -> Box:
        """A box that holds the row, whichever of these values one of its columns takes."""
        box, bounds = self.point(row), Bounds(self.schema.behind([name, *(each.name for each in self.derived)]), {})
        columns = {each.name: only(row[each.name]) for each in self.columns if each.name in bounds.named}
        found = bounds.of(columns | {name: values})
        assert found
        for each in bounds.named.keys() & self.space.axes.keys():
            box = self.space.with_mask(box, each, self.space.axes[each].mask(found[bounds.named[each]]))
        return box

    def groups(self, names: Iterable[str]) -> list[Group]:
        """These axes, with those that share a column together."""
        found: dict[Group, set[str]] = {}
        for name in names:
            own = set(self.columns_behind((name,)))
            joined = [group for group, columns in found.items() if columns & own]
            found[(*(each for group in joined for each in group), name)] = own.union(*map(found.pop, joined))
        return list(found)

    def is_tied(self, group: Group) -> bool:
        return any(self.schema.by_name[name].derivation for name in group)

    def part(self, box: Box, group: Group) -> Box:
        """The box, with no bounds on any other axis."""
        return box | self.space.everything & ~sum(self.space.fields[name] for name in group)

    def problem(self, group: Group, box: Box) -> tuple[Bounds, dict[str, NumberSet]]:
        """What the box needs of the group's derived inputs, and what it leaves to the columns behind them."""
        needed = {name: self.values(box, name) for name in group if self.schema.by_name[name].derivation}
        # The last to be given a value is solved for, and a dividend reads better for that than a divisor.
        names = sorted(self.columns_behind(group), key=lambda name: name in group)[::-1]
        return Bounds(self.schema.behind(group), needed), {name: self.values(box, name) for name in names}

    def values(self, box: Box, name: str) -> NumberSet:
        is_tested = name in self.space.axes
        axis = self.space.axes[name] if is_tested else OrderedAxis(self.schema.by_name[name], ())
        assert isinstance(axis, OrderedAxis)
        mask = self.space.mask(box, name) if is_tested else (1 << axis.width) - 1
        return axis.present(mask).with_missing(bool(mask & 1))

    def _columns_behind(self, group: Group) -> list[str]:
        return [each.name for each in self.schema.behind(group) if not each.derivation]

    def _tied_in(self, box: Box) -> list[Group]:
        return list(filter(self.is_tied, self.groups(self.space.names_in(self.space.everything & ~box))))

    def _rules_out(self, group: Group, box: Box) -> bool:
        bounds, columns = self.problem(group, box)
        return bounds.of(columns) is None

    def _solution(self, group: Group, box: Box) -> Row | None:
        if box not in self._solutions:
            bounds, columns = self.problem(group, box)
            solver = Solver(bounds, self.schema.by_name)
            try:
                self._solutions[box] = solver.solve(columns)
            except Unconfirmed:
                self._solutions[box] = Unconfirmed()
            self.spent += solver.spent
        if isinstance(found := self._solutions[box], Unconfirmed):
            raise Unconfirmed
        return found
