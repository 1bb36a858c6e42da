"""The rows nearest to a given one that get another outcome: fewest columns changed, then least distance."""

import heapq
from collections.abc import Collection
from itertools import count

from rulec.analysis.regions import Regions
from rulec.analysis.search import OutOfBudget, narrowed_past, ways_out
from rulec.analysis.space import Box, Space
from rulec.analysis.totals import reach
from rulec.core.schema import Label, Row
from rulec.core.scorecard import Scorecard


def nearest_region(regions: Regions, row: Row, within: Box, wanted: Collection[Label]) -> Box | None:
    """A box within which `moved(space, row, box)` has a wanted outcome. Cheapest boxes first: narrowing a box never
    makes it cheaper, so the first whose nearest row is not taken by an unwanted rule is the best."""
    space, serial, budget = regions.space, count(), regions.budget
    queue: list[tuple[int, float, int, Box, list[Box]]] = []

    def offer(box: Box, obstacles: list[Box]) -> None:
        if space.has_rows(box) and (box := narrowed_past(space, box, obstacles)):
            steps = [space.axes[name].nearest(space.mask(box, name), row[name])[0] for name in changed(space, row, box)]
            left = [each for each in obstacles if space.has_rows(each & box)]
            heapq.heappush(queue, (len(steps), sum(steps), next(serial), box, left))

    unwanted: list[Box] = []
    for rule, box in zip(regions.rules, regions.boxes, strict=True):
        if rule.outcome in wanted:
            offer(box & within, unwanted)
        else:
            unwanted.append(box)
    while queue:
        *_, box, obstacles = heapq.heappop(queue)
        point = space.point(moved(space, row, box))
        hit = next((each for each in obstacles if not point & ~each), None)
        if hit is None:
            return box
        for way in ways_out(space, box, hit):
            offer(way, obstacles)
            budget -= len(obstacles) + 100
        if budget < 0:
            raise OutOfBudget
    return None


def nearest_by_points(card: Scorecard, space: Space, row: Row, within: Box, wanted: Collection[Label]) -> Box | None:
    """The same for a scorecard of points."""

    def price(name: str, mask: int) -> float:
        axis = space.axes[name]
        # All distances together come to less than one more column.
        return 0 if mask >> axis.cell(row[name]) & 1 else len(space.axes) + 1 + axis.nearest(mask, row[name])[0]

    found = reach(space, [card], within, price)
    if not found.is_complete:
        raise OutOfBudget
    return next((box for (each,), box in found.boxes.items() if card.deciders[each.decider].outcome in wanted), None)


def changed(space: Space, row: Row, box: Box) -> list[str]:
    """The columns in which the row lies outside the box."""
    return space.names_in(space.point(row) & ~box)


def moved(space: Space, row: Row, box: Box) -> Row:
    names = changed(space, row, box)
    return row | {name: space.axes[name].nearest(space.mask(box, name), row[name])[1] for name in names}
