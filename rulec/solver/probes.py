"""Rows on the edges of the rules, where emitted code would go wrong if it goes wrong anywhere."""

import math
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from rulec.core.model import Model
from rulec.core.rules import Condition, RuleList
from rulec.core.schema import Kind, Row, Value, day_number
from rulec.core.terms import FAR, Normal, Slope
from rulec.core.values import CategorySet, NumberSet
from rulec.solver.axes import Axis, OrderedAxis
from rulec.solver.regions import Regions
from rulec.solver.search import OutOfBudget
from rulec.solver.space import Box, Space

# In a larger list, an edge that several rules share is probed in the first of them only, and with no search.
_THOROUGH_CONDITIONS = 1500
LONG_LIST = 500  # Rules, past which a list counts as larger too.
_EDGE_BUDGET = 50_000
_SCORECARD_CONDITIONS, _SCORECARD_ROWS = 2000, 3000
# Gives a row for each rule, which it decides if it can, and the positions of those for which that is unknown.
OwnRows = Callable[[RuleList, Space], tuple[list[Row], list[int]]]


@dataclass(frozen=True)
class Probes:
    """`unknown` are the ids of rules for which the search found neither a row nor that there is none."""

    rows: list[Row]
    unknown: tuple[str, ...]


def probe_rows(rules: Model, if_long: OwnRows | None = None) -> Probes:
    """`if_long` stands in for a search for each rule of a long list."""
    return _scorecard_probes(rules) if rules.is_additive else _list_probes(rules.decision_list, if_long)


def distinct_rows(rows: list[Row]) -> list[Row]:
    return list({tuple(row.values()): row for row in rows}.values())


def _scorecard_probes(card: Model) -> Probes:
    """Each term's edges, in a row that the terms before it have filled. Of too many, an even choice."""
    filled: Row = dict.fromkeys(each.name for each in card.used_features)
    rows = [filled]
    terms = card.terms[:: card.condition_count // _SCORECARD_CONDITIONS + 1]
    for term in terms:
        if isinstance(term, Normal):
            edges: list[Row] = [{term.feature: each} for each in (None, math.inf, -1e300, 1e-300, *term.means)]
        elif isinstance(term, Slope):
            edges = [{term.feature: each} for each in _slope_values(term, card.schema.by_name[term.feature].kind)]
        else:
            edges = _list_probes(term.as_list(card.schema)).rows
        rows += [filled | each for each in edges]
        filled = filled | {name: value for name, value in edges[-1].items() if _is_ordinary(value)}
    rows = distinct_rows(rows)
    return Probes(rows[:: len(rows) // _SCORECARD_ROWS + 1], ())


def _slope_values(term: Slope, kind: Kind) -> list[float | None]:
    """Its ends, and then values between them whose products have to be rounded."""
    if kind is Kind.DATE:
        first, last = max(term.low, day_number(date.min) + 1), min(term.high, day_number(date.max) - 1)
        return [None, *(float(end + step) for end in (first, last) for step in (-1, 0, 1)), (first + last) / 2 // 1]
    stated = (each for each in (term.low, term.high, term.above) if each is not None)
    ends = (math.nextafter(end, way) for end in stated for way in (-math.inf, end, math.inf))
    start = min(term.origin, term.high - 1) if term.low == -FAR else term.low
    span = min(term.high - start, max(abs(start), 1000))
    return [None, math.inf, -math.inf, 0.0, 1e-300, *ends, *(start + span / part for part in (1.1, 7, 3))]


def _is_ordinary(value: Value | None) -> bool:
    return value is not None and not (isinstance(value, float) and not math.isfinite(value))


def _list_probes(rules: RuleList, if_long: OwnRows | None = None) -> Probes:
    space = Space.of(rules)
    is_long = len(rules.rules) > LONG_LIST
    bases, unknown = (if_long if is_long and if_long else _searched_rows)(rules, space)
    is_thorough = not is_long and rules.condition_count <= _THOROUGH_CONDITIONS
    rows = [dict.fromkeys(space.axes), *(_telling_edges if is_thorough else _distinct_edges)(rules, space, bases)]
    deciders = rules.with_default
    return Probes(distinct_rows(rows), tuple(deciders[at].id for at in unknown))


def _searched_rows(rules: RuleList, space: Space) -> tuple[list[Row], list[int]]:
    regions, rows, unknown = Regions(rules, space), [], []
    for position, whole in enumerate(regions.boxes):
        try:
            box = regions.decided(position)
        except OutOfBudget:
            box = None
            unknown.append(position)
        rows.append(space.example(box or whole))
    return rows, unknown


def _telling_edges(rules: RuleList, space: Space, bases: list[Row]) -> Iterator[Row]:
    hasty = Regions(rules, space, _EDGE_BUDGET)
    for position, (rule, base) in enumerate(zip(hasty.rules, bases, strict=True)):
        yield base
        for condition in rule.conditions:
            name = condition.feature
            examples: dict[Box, Row] = {}
            for value in edge_values(space.axes[name], condition):
                region = space.with_value(hasty.boxes[position], name, value)
                if region not in examples:
                    telling = _telling(hasty, position, region)
                    examples[region] = space.example(telling) if telling else base
                yield examples[region] | {name: value}


def _distinct_edges(rules: RuleList, space: Space, bases: list[Row]) -> Iterator[Row]:
    seen: set[tuple[str, Value | None]] = set()
    for rule, base in zip(rules.with_default, bases, strict=True):
        yield base
        for condition in rule.conditions:
            name = condition.feature
            for value in edge_values(space.axes[name], condition):
                if (name, value) not in seen:
                    seen.add((name, value))
                    yield base | {name: value}


def _telling(regions: Regions, position: int, region: Box) -> Box | None:
    """Rows whose class turns on whether this rule holds; failing those, rows that at least reach it."""
    with suppress(OutOfBudget):
        reaching = regions.reaching(position, region)
        return reaching and next((box for _, box in regions.depending_on(position, region)), reaching)
    return None


def edge_values(axis: Axis, condition: Condition) -> Iterator[Value | None]:
    yield None
    kind, values = axis.feature.kind, condition.values
    if isinstance(axis, OrderedAxis):
        assert isinstance(values, NumberSet)
        bounds = dict.fromkeys(end for each in values.intervals for end in (each.low, each.high) if math.isfinite(end))
        for bound in bounds:
            for value in (bound, axis.step(bound, -1), axis.step(bound, 1)):
                if kind is Kind.NUMBER or day_number(date.min) <= value <= day_number(date.max):
                    yield value
        yield from (math.nan, math.inf, -math.inf) if kind is Kind.NUMBER else ()
    elif kind is Kind.BOOLEAN:
        yield from (False, True)
    else:
        assert isinstance(values, CategorySet)
        for text in sorted(map(str, values.listed)):
            decomposed = unicodedata.normalize("NFD", text)
            plain = "".join(char for char in decomposed if not unicodedata.combining(char))
            yield from dict.fromkeys((text, text.upper(), text.lower(), text + " ", " " + text, decomposed, plain))
        yield from (axis.unseen, "", *axis.feature.categories[:20])
