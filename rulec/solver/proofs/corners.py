"""Within a box in which every list is settled, the rows at which the slopes come to the most and the least."""

from collections.abc import Iterator, Sequence
from itertools import product

from rulec.core.numbers import shortest_near
from rulec.core.schema import Kind, Row
from rulec.core.terms import FAR
from rulec.core.values import NumberSet
from rulec.solver.proofs.awards import Part, Sloped
from rulec.solver.proofs.claims import Rows
from rulec.solver.proofs.domain import Domain
from rulec.solver.proofs.pairs import Pairs
from rulec.solver.space import Box

Grain = tuple[float, float]  # How far from 0 to go, and what share of a range to give up for a value that reads well.
GRAINS = ((1e3, 1e-2), (1e6, 1e-4), (1e12, 1e-9), (FAR, 0.0))


def corner_cases(parts: Sequence[Part], cases: Domain, box: Box, rows: Rows) -> Iterator[list[Rows]]:
    """From one case of the box, others that may break an assertion: a batch at a time, the plainest first."""
    subject = cases.name if isinstance(cases, Pairs) else None
    if subject and subject not in rows[0]:
        return  # It is derived, and to move a column could change more than it.
    sloped = {each.name: each for each in parts if isinstance(each, Sloped) and not each.is_derived}
    staying = [each for name, each in sloped.items() if name != subject]
    for grain in GRAINS:
        moved = [{}, *corners(staying, cases.side(box, 0), grain)]
        ends = [rows]
        if isinstance(cases, Pairs) and cases.single.axes[cases.name].feature.kind.is_ordered:
            ends += _changes(cases, box, rows[0], sloped[cases.name].turns if cases.name in sloped else (), grain)
        yield [tuple(row | values for row in case) for values in moved for case in ends]


def corners(parts: Sequence[Sloped], row: Box, grain: Grain) -> Iterator[Row]:
    """For the lead of each class over each other, values that add most to it: for one input, for two, and so on."""
    choices = [
        marked_values(each.values(row), each.turns, grain, each.schema.by_name[each.name].kind) for each in parts
    ]
    leads = [
        each.leads_at([float("nan") if v is None else v for v in own]) for each, own in zip(parts, choices, strict=True)
    ]
    for one, other in product(range(leads[0].shape[1]), repeat=2) if parts else ():
        values = Row()
        for part, own, lead in zip(parts, choices, leads, strict=True) if one != other else ():
            values = values | {part.name: own[lead[:, one, other].argmax()]}
            yield values


def _changes(pairs: Pairs, box: Box, row: Row, turns: Sequence[float], grain: Grain) -> list[Rows]:
    """The row with the input at two values, the nearest to each other first."""
    kind = pairs.single.axes[pairs.name].feature.kind
    before, after = (
        marked_values(pairs.values(box, each), turns, grain, kind) for each in (pairs.name, pairs.twins[pairs.name])
    )
    present = [(one, other) for one in before for other in after if one is not None and other is not None]
    changes: list[tuple[float | None, float | None]] = [
        (one, other)
        for one, other in sorted(present, key=lambda each: abs(each[1] - each[0]))
        if one != other and pairs.way * (other - one) >= 0
    ]
    changes += [each for each in product(before, after) if each.count(None) == 1]
    return [tuple(row | {pairs.name: each} for each in change) for change in changes]


def marked_values(values: NumberSet, turns: Sequence[float], grain: Grain, kind: Kind) -> list[float | None]:
    """Where a slope turns, values at or near the ends of each range, and missing."""
    reach, share = grain
    found: list[float | None] = [each for each in turns if each in values and (abs(each) < FAR or reach == FAR)]
    for each in values.intervals:
        first, last = each.first, each.last
        if kind is Kind.DATE:
            found += [first, last]
            continue
        if first < -reach * max(1, -last):
            first = -reach * max(1, -last)
        if last > reach * max(1, first):
            last = reach * max(1, first)
        if first < last and abs(first) + abs(last) < FAR:
            room = share * min(last - first, max(abs(first), 1)), share * min(last - first, max(abs(last), 1))
            first, last = _readable(first, room[0]), _readable(last, -room[1])
        found += [first, last]
    return [*dict.fromkeys(found), *([None] if values.missing or not found else [])]


def _readable(end: float, room: float) -> float:
    start = end + room / 10 if 0 < abs(end) < 1 / FAR else end  # The neighbours of 0 have one digit, but read badly.
    return end if float(f"{end:.6g}") == end == start else shortest_near(start, *sorted((start, end + room)))
