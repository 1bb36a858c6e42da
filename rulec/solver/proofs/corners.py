"""Within a box in which every list is settled, the rows at which the slopes come to the most and the least."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations, product

import numpy as np

from rulec.core.model import Model
from rulec.core.numbers import shortest_near
from rulec.core.schema import Kind, Row
from rulec.core.terms import FAR
from rulec.core.values import NumberSet
from rulec.data.table import table_of
from rulec.evaluate.evaluator import totals
from rulec.solver.proofs.awards import Part, Sloped, width
from rulec.solver.proofs.claims import Rows
from rulec.solver.proofs.domain import Domain
from rulec.solver.proofs.pairs import Pairs
from rulec.solver.space import Box

Grain = tuple[float, float]  # How far from 0 to go, and what share of a range to give up for a value that reads well.
GRAINS = ((1e3, 1e-2), (1e6, 1e-4), (1e12, 1e-9), (FAR, 0.0))


def corner_cases(card: Model, parts: Sequence[Part], cases: Domain, box: Box, rows: Rows) -> Iterator[list[Rows]]:
    """From one case of the box, others that may break an assertion: a batch at a time, the plainest first."""
    subject = cases.name if isinstance(cases, Pairs) else None
    if subject and subject not in rows[0]:
        return  # It is derived, and to move a column could change more than it.
    staying = [each for each in sloped_columns(parts) if each.name != subject]
    turns = [turn for each in sloped_columns(parts) if each.name == subject for turn in each.turns]
    for grain in GRAINS:
        ends = [rows]
        if isinstance(cases, Pairs) and cases.single.axes[cases.name].feature.kind.is_ordered:
            ends += _changes(cases, box, rows[0], turns, grain)
        leads = permutations(range(width(card.schema)), 2)
        corners = [list(corner(staying, cases.side(box, 0), grain, lead).items()) for lead in leads]
        moved = [dict(each[:count]) for count in range(len(staying) + 1) for each in corners]
        yield [tuple(row | values for row in case) for values in moved for case in ends]
        if subject and staying and not card.schema.is_numeric:
            yield _at_ties(card, staying, cases.side(box, 0), grain, ends)


def sloped_columns(parts: Sequence[Part]) -> list[Sloped]:
    return [each for each in parts if isinstance(each, Sloped) and not each.is_derived]


def corner(parts: Sequence[Sloped], row: Box, grain: Grain, lead: tuple[int, ...]) -> Row:
    """The values that add most to the lead of one class over another."""
    found = Row()
    for part in parts:
        values = marked_values(part.values(row), part.turns, grain, part.schema.by_name[part.name].kind)
        values.sort(key=lambda each: math.inf if each is None else abs(each))  # Where it is flat, the plainest wins.
        leads = part.leads_at([math.nan if each is None else each for each in values])
        found[part.name] = values[leads[:, lead[0], lead[1]].argmax()]
    return found


def _at_ties(card: Model, parts: Sequence[Sloped], row: Box, grain: Grain, pairs: Sequence[Rows]) -> list[Rows]:
    """Each pair, with one more input moved to where two classes are level halfway between its rows."""
    features = [card.schema.by_name[name] for name in pairs[0][0]]
    halfway = sum(totals(card, table_of(side, features)) for side in zip(*pairs, strict=True)) / 2
    found = list(pairs)
    for part in (each for each in parts if card.schema.by_name[each.name].kind is Kind.NUMBER):
        allowed = part.values(row)
        values = [each for each in marked_values(allowed, part.turns, grain, Kind.NUMBER) if each is not None]
        now = pairs[0][0][part.name]
        leads = part.leads_at(values) - part.leads_at([math.nan if now is None else float(now)])
        for one, other in combinations(range(card.schema.sums), 2) if values else ():
            order = leads[:, one, other].argsort()
            wanted = np.subtract(*np.asarray(halfway)[:, [other, one]].T)
            level = np.interp(wanted, leads[order, one, other], np.take(values, order)).tolist()
            for pair, value in zip(pairs, level, strict=True):
                tried = (each for each in (float(f"{value:.3g}"), value) if each in allowed)
                found += [tuple(each | {part.name: value} for each in pair) for value in tried]
    return found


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
