"""The index's shortcuts, against a look at every box and every point."""

import itertools
import random

import pytest

import rulec
from rulec.core.rules import Condition
from rulec.core.schema import Feature, Kind
from rulec.core.values import NumberSet
from rulec.solver.index import BoxIndex, before
from rulec.solver.search import Budget, ways_out
from rulec.solver.space import Space

CUTS = {1: 70, 2: 8, 5: 1}  # By the number of columns.


def drawn(columns, seed):
    """A space, its points, and a source of boxes with runs of cells, single ones and scattered ones."""
    chance, names = random.Random(seed), "abcde"[:columns]
    cuts = [Condition(name, NumberSet.above(float(at), closed=False)) for name in names for at in range(CUTS[columns])]
    space, width = Space([Feature(name, Kind.NUMBER) for name in names], cuts), CUTS[columns] + 2

    def box(masks):
        found = space.everything
        for name, mask in masks:
            found = space.with_mask(found, name, mask)
        return found

    def mask():
        first, last = sorted(chance.choices(range(width), k=2))
        run, ends = (2 << last) - (1 << first), 1 << first | 1 << last
        return chance.choice([run, 1 << first, 1 << last, ends, ends | 1, chance.getrandbits(width) or 1])

    def any_box():
        return box((name, mask()) for name in chance.sample(names, chance.randint((columns + 1) // 2, columns)))

    cells = itertools.product([1 << cell for cell in range(width)], repeat=columns)
    return space, [box(zip(names, each, strict=True)) for each in cells], any_box


def within(points, box, outside=()):
    return [each for each in points if each & box == each and not any(each & other == each for other in outside)]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("columns", CUTS)
def test_the_index_finds_what_a_look_at_every_box_finds(columns, seed):
    space, points, any_box = drawn(columns, seed)
    boxes, chance = [any_box() for _ in range(40)], random.Random(seed)
    index = BoxIndex(space, boxes)
    for _ in range(60):
        region, point, end, skipped = any_box(), chance.choice(points), chance.randrange(41), chance.randrange(40)
        earlier = list(enumerate(boxes[:end]))
        assert index.overlapping(region, before(end)) == [at for at, box in earlier if space.has_rows(box & region)]
        assert index.first_at(point, before(end)) == next((at for at, box in earlier if point & box == point), None)
        around = next((at for at, box in earlier if region & box == region), None)
        assert index.first_around(region, before(end)) == around
        narrowed, left = index.past(region, end, Budget(), skipped)
        reaching = within(points, region, [box for at, box in earlier if at != skipped])
        assert within(points, narrowed, [boxes[at] for at in left]) == reaching
        ways = ways_out(space, region, boxes[skipped]) if space.has_rows(region & boxes[skipped]) else [region]
        assert sorted(each for way in ways for each in within(points, way)) == sorted(
            within(points, region, [boxes[skipped]])
        )


def test_assertions_that_share_their_groundwork_are_judged_as_each_is_alone():
    lines = [f'IF x <= {at} AND z = "c{at % 3}" THEN y = {"ab"[at // 15]}' for at in range(30)]
    text = "\n".join([*lines, "OTHERWISE y = rest", ""])
    claims = ["LESS x KEEPS a", "MORE x KEEPS a", "IF x > 29.5 THEN y = rest", "IF x > 7.5 THEN y != a", "IGNORES z"]
    lines = [f"ASSERT {each}\n" for each in [*claims, "MORE x KEEPS rest"]]
    together = rulec.parse(text + "".join(lines)).check().proofs
    assert [each.verdict for each in together] == ["proved", "broken", "proved", "broken", "broken", "proved"]
    assert list(map(str, together)) == [str(rulec.parse(text + each).check().proofs[0]) for each in lines]
