"""Rows on which two outcomes part, where either is an input's value. They may be written apart, and yet be equal."""

from collections.abc import Sequence
from dataclasses import replace

from rulec.core.arithmetic import Expression, Name
from rulec.core.outcomes import Outcome, ValueOf
from rulec.core.rules import Condition
from rulec.core.schema import Feature, Kind, Label, Row, Schema, free_name
from rulec.core.values import NumberSet, excluding
from rulec.solver.real import RealRows
from rulec.solver.search import Budget, Unconfirmed
from rulec.solver.space import Box, Space

Way = tuple[Condition, ...]
_KINDS = {int: Kind.NUMBER, float: Kind.NUMBER, str: Kind.TEXT, bool: Kind.BOOLEAN}


def parting_row(
    real: RealRows, outcomes: tuple[Outcome, Outcome], inside: Box, outside: Sequence[Box], budget: Budget
) -> Row | None:
    """A row within `inside` and in none of `outside`. None proves that the two are equal there."""
    if not real.space.has_rows(inside):
        return None
    schema, ways = _ways(real.schema, *sorted(outcomes, key=lambda each: not isinstance(each, ValueOf)))
    region = real.space.conditions(inside)
    others = [real.space.conditions(each) for each in outside if real.space.has_rows(each)]
    tests = [test for each in (region, *others, *ways) for test in each]
    names = {*real.space.axes, *(each.feature for each in tests)}
    space = Space((each for each in schema.features if each.name in names), tests)
    finer, is_unconfirmed = RealRows(space, schema), False
    for way in ways:
        box = space.box((*region, *way))
        try:
            row = finer.row(box, list(map(space.box, others)), budget) if space.has_rows(box) else None
        except Unconfirmed:
            is_unconfirmed = True
            continue
        if row is not None:
            if len({value_in(real.worked_out(row), each) for each in outcomes}) > 1:
                return row
            is_unconfirmed = True
    if is_unconfirmed:
        raise Unconfirmed
    return None


def value_in(row: Row, outcome: Outcome) -> Label | None:
    """The row has its derived inputs."""
    return row[outcome.name] if isinstance(outcome, ValueOf) else outcome


def _present(feature: Feature) -> Condition:
    return Condition(feature.name, excluding(feature.set_of(())))


def _missing(feature: Feature) -> Condition:
    return Condition(feature.name, feature.set_of(()).with_missing(True))


def _ways(schema: Schema, given: Outcome, rival: Outcome) -> tuple[Schema, list[Way]]:
    """Between them they hold every row on which the two part, the plainest first."""
    assert isinstance(given, ValueOf)
    one = schema.by_name[given.name]
    if rival is None:
        return schema, [(_present(one),)]
    if not isinstance(rival, ValueOf):
        equal = one.set_of([rival] if _KINDS[type(rival)] is one.kind else [])
        return schema, [(Condition(one.name, excluding(equal)),), (_missing(one),)]
    other = schema.by_name[rival.name]
    both, either = (
        (_present(one), _present(other)),
        [(_present(one), _missing(other)), (_missing(one), _present(other))],
    )
    if one.kind is Kind.NUMBER:
        name = free_name("gap", "'", schema.by_name.__contains__)
        gap = Feature(name, Kind.NUMBER, derivation=Expression((Name(one.name), Name(other.name), "-")))
        ways: list[Way] = [(Condition(name, excluding(NumberSet.points([0.0]))),), *either, (*both, _missing(gap))]
        return replace(schema, features=(*schema.features, gap)), ways
    some = one.set_of([True] if one.kind is Kind.BOOLEAN else one.categories[:1] or ["a"])
    apart = [(Condition(a.name, some), Condition(b.name, excluding(some))) for a, b in ((one, other), (other, one))]
    return schema, [*apart, *either, *([] if one.kind is other.kind is Kind.BOOLEAN else [both])]
