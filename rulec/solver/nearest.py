"""The rows nearest to a given one that get another outcome: fewest columns changed, then least distance."""

import heapq
from collections import Counter
from collections.abc import Collection
from itertools import chain, count
from typing import NamedTuple

from rulec.core.model import Model
from rulec.core.outcomes import Outcome
from rulec.core.progress import Progress, no_progress
from rulec.solver.moves import Move, Mover
from rulec.solver.regions import Regions
from rulec.solver.search import OutOfBudget, narrowed_past, ways_out
from rulec.solver.space import Box
from rulec.solver.totals import reach

_LAZY_ROUNDS = 100
_FEW_RULES = 200
_ROUGH_STEPS = 200  # For one rule.
_NEIGHBOURS = 50
_BUDGET_PER_RULE = 300


class _Lead(NamedTuple):
    """A box within the wanted rule at `position`. One with no `obstacles` is rough: they have not been listed."""

    columns: int
    distance: float
    turn: tuple[int, int]
    position: int
    box: Box
    move: Move
    obstacles: list[Box] | None


def nearest_region(
    regions: Regions, mover: Mover, within: Box, wanted: Collection[Outcome], progress: Progress = no_progress
) -> Box | None:
    """A box in which the moved row has a wanted outcome. Cheapest boxes first: narrowing a box never
    makes it cheaper, so the first whose nearest row is not taken by an unwanted rule is the best."""
    return _NearestSearch(regions, mover, within, wanted).run(progress)


class _NearestSearch:
    """To hold each wanted rule against all the unwanted ones above it is quadratic. So in a long list a rule starts
    rough, and only steps out of the rules that take its nearest row. Most get too dear to come up again."""

    def __init__(self, regions: Regions, mover: Mover, within: Box, wanted: Collection[Outcome]) -> None:
        self.space, self.mover, self.boxes, self.within = regions.space, mover, regions.boxes, within
        self.budget, self.spent = regions.budget + _BUDGET_PER_RULE * len(self.boxes), 0
        self.queue: list[_Lead] = []
        self.serial, self.steps = count(), Counter[int]()
        self.unwanted: list[Box] = []
        self.above: dict[int, int] = {}  # For each wanted rule that is still rough, how many unwanted ones.
        self.culprits: list[int] = []  # Unwanted rules that took a row from far below.
        for position, rule in enumerate(regions.rules):
            if rule.outcome in wanted:
                self.above[position] = len(self.unwanted)
            else:
                self.unwanted.append(self.boxes[position])

    def run(self, progress: Progress) -> Box | None:
        for position in list(self.above):
            if len(self.boxes) <= _FEW_RULES:
                self._open(position)
            else:
                self._offer(position, position, self.boxes[position] & self.within, None)
        while self.queue:
            lead = heapq.heappop(self.queue)
            if lead.obstacles is None and lead.position not in self.above:
                continue
            point = self.mover.real.point(self.mover.row | lead.move.values)
            if lead.obstacles is None:
                self._step_roughly(lead, point)
            elif hit := next((each for each in lead.obstacles if point & each == point), None):
                self._step(lead, hit, len(self.boxes))
            else:
                return lead.box
            if self.spent > self.budget:
                raise OutOfBudget
            progress("Looking for the smallest change", self.spent, self.budget)
        return None

    def _offer(self, position: int, rank: int, box: Box, obstacles: list[Box] | None) -> None:
        """Of leads that are as cheap, the one of least `rank` comes first, and then the oldest."""
        space = self.space
        if (
            space.has_rows(box)
            and (box := narrowed_past(space, box, obstacles or ()))
            and (move := self.mover.into(box))
        ):
            left = obstacles and [each for each in obstacles if space.has_rows(each & box)]
            turn = rank, next(self.serial)
            heapq.heappush(self.queue, _Lead(len(move.values), move.distance, turn, position, box, move, left))

    def _open(self, position: int) -> None:
        obstacles = self.unwanted[: self.above.pop(position)]
        self.spent += len(obstacles)
        self._offer(position, position, self.boxes[position] & self.within, obstacles)

    def _step(self, lead: _Lead, hit: Box, rank: int) -> None:
        for way in ways_out(self.space, lead.box, hit):
            self._offer(lead.position, rank, way, lead.obstacles)
            self.spent += len(lead.obstacles or ()) + (2000 if self.mover.real.derived else 100)

    def _step_roughly(self, lead: _Lead, point: Box) -> None:
        self.steps[lead.position] += 1
        if self.steps[lead.position] <= _ROUGH_STEPS and (hit := self._taking(point, self.above[lead.position])):
            self._step(lead, hit, lead.position)
        else:
            self._open(lead.position)

    def _taking(self, point: Box, above: int) -> Box | None:
        """One of the first unwanted rules that holds there. Among bands, the one just above takes the most."""
        far = max(0, above - _NEIGHBOURS)
        likely = chain(range(above - 1, far - 1, -1), (each for each in reversed(self.culprits) if each < above))
        for is_new, places in ((False, likely), (True, range(far - 1, -1, -1))):
            for place in places:
                self.spent += 1
                if point & self.unwanted[place] == point:
                    if is_new:
                        self.culprits.append(place)
                    return self.unwanted[place]
        return None


def nearest_by_points(card: Model, mover: Mover, within: Box, wanted: Collection[Outcome]) -> Box | None:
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
        boxes = [box for (each,), box in found.boxes.items() if card.decision_rules[each.decider].outcome in wanted]
        unsure = [each for each in guessed if any(not box & ~each for box in boxes[:1])]
        if not unsure:
            break
        for each in list(guessed) if rounds > _LAZY_ROUNDS else unsure:
            prices[each] = exact(each)
            guessed.remove(each)
    box = next((each for each in boxes if mover.into(each)), None)
    mover.has_doubts |= bool(boxes) and not box
    return box
