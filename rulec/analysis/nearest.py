"""The rows nearest to a given one that get another outcome: fewest columns changed, then least distance."""

import heapq
from collections.abc import Collection
from itertools import count

from rulec.analysis.moving import Move, Mover
from rulec.analysis.regions import Regions
from rulec.analysis.search import OutOfBudget, narrowed_past, ways_out
from rulec.analysis.space import Box
from rulec.analysis.totals import reach
from rulec.core.schema import Label
from rulec.core.scorecard import Scorecard

_LAZY_ROUNDS = 100


def nearest_region(regions: Regions, mover: Mover, within: Box, wanted: Collection[Label]) -> Box | None:
    """A box in which the moved row has a wanted outcome. Cheapest boxes first: narrowing a box never
    makes it cheaper, so the first whose nearest row is not taken by an unwanted rule is the best."""
    space, serial, budget = regions.space, count(), regions.budget
    queue: list[tuple[int, float, int, Box, Move, list[Box]]] = []

    def offer(box: Box, obstacles: list[Box]) -> None:
        if space.has_rows(box) and (box := narrowed_past(space, box, obstacles)) and (move := mover.into(box)):
            left = [each for each in obstacles if space.has_rows(each & box)]
            heapq.heappush(queue, (len(move.values), move.distance, next(serial), box, move, left))

    unwanted: list[Box] = []
    for rule, box in zip(regions.rules, regions.boxes, strict=True):
        if rule.outcome in wanted:
            offer(box & within, unwanted)
        else:
            unwanted.append(box)
    while queue:
        *_, box, move, obstacles = heapq.heappop(queue)
        point = mover.real.point(mover.row | move.values)
        hit = next((each for each in obstacles if not point & ~each), None)
        if hit is None:
            return box
        for way in ways_out(space, box, hit):
            offer(way, obstacles)
            budget -= len(obstacles) + (2000 if mover.real.derived else 100)
        if budget < 0:
            raise OutOfBudget
    return None


def nearest_by_points(card: Scorecard, mover: Mover, within: Box, wanted: Collection[Label]) -> Box | None:
    """The same for a scorecard of points. To solve for derived inputs is dear, so a box has the least price that it
    can have until it lies on the cheapest way (lazy search), and only then its own."""
    column = len(mover.real.columns) + 1  # All distances together come to less than one more column.
    prices: dict[Box, float | None] = {}
    guessed: set[Box] = set()

    def exact(box: Box) -> float | None:
        move = mover.into(box)
        return len(move.values) * column + move.distance if move else None

    def price(box: Box) -> float | None:
        if box not in prices and mover.real.derived:
            fewest = mover.fewest(box)
            prices[box] = None if fewest is None else fewest * column
            guessed.add(box)
        return prices[box] if box in prices else exact(box)

    for rounds in count(1):
        found = reach(mover.space, [card], within, price, real=mover.real)
        if not found.is_complete:
            raise OutOfBudget
        boxes = [box for (each,), box in found.boxes.items() if card.deciders[each.decider].outcome in wanted]
        unsure = [each for each in guessed if any(not box & ~each for box in boxes[:1])]
        if not unsure:
            break
        for each in list(guessed) if rounds > _LAZY_ROUNDS else unsure:
            prices[each] = exact(each)
            guessed.remove(each)
    box = next((each for each in boxes if mover.into(each)), None)
    mover.has_doubts |= bool(boxes) and not box
    return box
