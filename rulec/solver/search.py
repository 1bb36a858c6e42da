"""The one region search: find rows inside this box and outside those."""

import math
from collections.abc import Callable, Iterator, Sequence

from rulec.solver.space import Box, Space

# The boxes that one search may look at. The question is NP-complete, so there has to be an end.
BUDGET = 2_000_000
# A command has this many such budgets for all its searches, and some steps more for each rule.
SEARCHES, STEPS_PER_RULE = 10, 1000
_BOXES_PER_REFUTATION = 100


class OutOfBudget(Exception):
    """The answer is unknown."""

    reason = "The search ran out of budget."


class Unconfirmed(OutOfBudget):
    """The derived inputs may allow such a row, but none was found."""

    reason = "The search could neither find values that its derived inputs need, nor rule them out."


class Budget:
    """The steps that are left, each about one look at a box. They count against the `whole` too."""

    def __init__(self, left: float = math.inf, whole: "Budget | None" = None) -> None:
        self.left, self._whole = left, whole

    @classmethod
    def of(cls, budget: "int | Budget") -> "Budget":
        return budget if isinstance(budget, Budget) else cls(budget)

    def part(self, most: float) -> "Budget":
        return Budget(min(most, self.left), self)

    def grant(self, steps: int) -> None:
        """Debts lapse, so that a hard question leaves the easy ones after it their share."""
        self.left = max(self.left, 0) + steps

    def charge(self, steps: int) -> None:
        """For work that is done. The next search stops, if need be."""
        self.left -= steps
        if self._whole:
            self._whole.charge(steps)

    def spend(self, steps: int) -> None:
        self.charge(steps)
        if self.left < 0:
            raise OutOfBudget


def find(space: Space, inside: Box, outside: Sequence[Box], budget: int | Budget = BUDGET) -> Box | None:
    """A box within `inside` that meets none of `outside`, or None if they cover it. Derived inputs count as free."""
    return next(free_boxes(space, inside, outside, budget), None)


def free_boxes(
    space: Space,
    inside: Box,
    outside: Sequence[Box],
    budget: int | Budget,
    is_refuted: Callable[[Box], bool] | None = None,
) -> Iterator[Box]:
    """Disjoint boxes that make up `inside` without `outside`, but for those that are refuted."""
    budget = Budget.of(budget)
    pending = [(inside, outside)] if space.has_rows(inside) else []
    while pending:
        region, obstacles = pending.pop()
        budget.spend(len(obstacles))
        narrowed, left, tightest = _propagate(space, region, obstacles)
        if not narrowed:
            continue
        if is_refuted:
            budget.charge(_BOXES_PER_REFUTATION)
            if is_refuted(narrowed):
                continue
        if not left:
            yield narrowed
            continue
        if narrowed != region:
            pending.append((narrowed, left))
            continue
        pending += [(way, left) for way in reversed(ways_out(space, region, tightest))]


def ways_out(space: Space, region: Box, obstacle: Box) -> list[Box]:
    """Disjoint boxes that make up the region without the obstacle: one for each column by which to leave it."""
    ways, shared = [], region & obstacle
    for name in space.names_in(beyond := region ^ shared):
        ways.append(region ^ shared & space.fields[name])
        region ^= beyond & space.fields[name]
    return ways


def narrowed_past(space: Space, region: Box, obstacles: Sequence[Box]) -> Box:
    """The region, less each obstacle whose removal leaves a box."""
    while (smaller := _propagate(space, region, obstacles)[0]) != region:
        region = smaller
    return region


def _propagate(space: Space, region: Box, obstacles: Sequence[Box]) -> tuple[Box, list[Box], Box]:
    """Leaves each obstacle that has only one way out. Returns the region, 0 if it is covered; the obstacles still in
    the way; and the one with the fewest ways out."""
    everything, carries = space.everything, space.carries
    left = []
    tightest, fewest = 0, len(space.axes) + 1
    for obstacle in obstacles:
        shared = region & obstacle
        if (shared + everything) & carries != carries:
            continue
        ways = (((region ^ shared) + everything) & carries).bit_count()
        if ways == 0:
            return 0, [], 0
        if ways == 1:
            region ^= shared & space.fields[space.names_in(region ^ shared)[0]]
            continue
        left.append(obstacle)
        if ways < fewest:
            tightest, fewest = obstacle, ways
    return region, left, tightest
