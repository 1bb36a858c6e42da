"""What was changed between two scorecards of points or of numbers, in the terms in which they are written."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from rulec.audit.diff_edits import Side, rule_edits, spell_given
from rulec.audit.diff_reasons import spell_reason
from rulec.audit.edit import Edit
from rulec.audit.phrases import values_phrase
from rulec.core.model import Link, Model
from rulec.core.numbers import format_number
from rulec.core.rules import Condition, Rule
from rulec.core.schema import Schema
from rulec.core.terms import PointList, Slope
from rulec.dsl.printer import escape, spell_plain_name, spell_scale, spell_slope
from rulec.solver.extremes import line_holding, unshared
from rulec.solver.space import Space
from rulec.solver.totals import bands_holding, total_runs

Sides = tuple[list[PointList], list[PointList]]
Award = tuple[float, str | None]  # Points or an amount, and any reason.


def point_edits(old: Model, new: Model, space: Space) -> Iterator[Edit]:
    """The two share their inputs and link. Lists are matched by the inputs that they test, not by name or order."""
    by_inputs: dict[tuple[str, ...], Sides] = defaultdict(lambda: ([], []))
    for side, card in enumerate((old, new)):
        for term in card.lists:
            by_inputs[tuple(sorted(term.inputs))][side].append(term)
    for inputs, sides in by_inputs.items():
        yield from _line_edits(sides, new) if len(inputs) > 1 else _input_edits(inputs, sides, new, space)
        for before, after in zip(*sides, strict=False):
            yield from _heading_edits(before, after, new.schema)
    yield from _slope_edits(old, new)
    if old.scale != new.scale:
        yield Edit(
            "scale", *(spell_scale(each.scale).removeprefix("SCALE ") if each.scale else "none" for each in (old, new))
        )
    if old.has_total:
        yield from _band_edits(old, new)


def _slope_edits(old: Model, new: Model) -> Iterator[Edit]:
    sides = [[each for each in terms if isinstance(each, Slope)] for terms in unshared(old, new)]
    for name in dict.fromkeys(each.feature for side in sides for each in side):
        spelled = ([spell_slope(each, new) for each in side if each.feature == name] for side in sides)
        for was, now in zip_longest(*spelled):
            yield Edit("slope" if was and now else "slope added" if now else "slope removed", was, now, input=name)


def _amounts(term: PointList, card: Model) -> Sequence[float]:
    return term.amounts if card.has_total else term.numbers


def _heading_edits(old: PointList, new: PointList, schema: Schema) -> Iterator[Edit]:
    def parts(term: PointList) -> list[str]:
        average = "none" if term.average is None else format_number(term.average)
        return [average, spell_reason(term.code or None), spell_reason(term.text or None)]

    for kind, was, now in zip(("average", "reason code", "points reason"), parts(old), parts(new), strict=True):
        if was != now:
            yield Edit(kind, was, now, escape(new.plain_name(schema)), next(iter(new.inputs), None))


def spell_run(first: int, last: int) -> str:
    return str(first) if first == last else f"{first} to {last}"


def _line_edits(sides: Sides, card: Model) -> Iterator[Edit]:
    """Lists that test several inputs are compared line by line, as rules are."""
    before, after = (
        {rule: amount for term in side for rule, amount in zip(term.rules, _amounts(term, card), strict=True)}
        for side in sides
    )

    def of_points(old: Rule, new: Rule) -> list[Edit]:
        return (
            [Edit("line points" if card.has_total else "outcome", before[old], after[new])]
            if before[old] != after[new]
            else []
        )

    def listed(amounts: dict[Rule, float]) -> Side:
        verb = "multiply by" if card.link is Link.PRODUCT else "add"
        return Side(list(amounts), card.schema, lambda rule: f"{verb} {format_number(amounts[rule])}")

    return rule_edits(listed(before), listed(after), of_points)


def _input_edits(inputs: Sequence[str], sides: Sides, card: Model, space: Space) -> Iterator[Edit]:
    name, schema = next(iter(inputs), None), card.schema
    kind = "points" if card.has_total else "base" if not name else "factor" if card.link is Link.PRODUCT else "amount"
    for tests, ((before, was), (after, now)) in _bands_of_input(inputs, sides, card, space):
        about = "every row"
        for test in tests:
            about = f"{spell_plain_name(feature := schema.by_name[test.feature])} {values_phrase(feature, test.values)}"
        if before != after:
            yield Edit(kind, before, after, about, name)
        if was != now:
            yield Edit("points reason", spell_reason(was), spell_reason(now), about, name)


def _bands_of_input(
    inputs: Sequence[str], sides: Sides, card: Model, space: Space
) -> Iterator[tuple[tuple[Condition, ...], tuple[Award, ...]]]:
    """The values of one input, or of none, grouped by what each side awards them."""
    cells = [space.everything]
    for name in inputs:
        cells = [space.with_mask(space.everything, name, 1 << cell) for cell in range(space.axes[name].width)]
    boxes: dict[tuple[Award, ...], int] = defaultdict(int)
    for cell in (*cells[1:], cells[0]):  # Missing goes last.
        boxes[tuple(_awarded(side, cell, card, space) for side in sides)] |= cell
    return ((space.conditions(box), awards) for awards, box in boxes.items())


def _awarded(terms: Sequence[PointList], cell: int, card: Model, space: Space) -> Award:
    lines = [(term, line_holding(term, cell, space)) for term in terms]
    amounts = [_amounts(term, card)[at] for term, at in lines]
    reasons = (term.rules[at].reason for term, at in lines)
    return math.prod(amounts) if card.link is Link.PRODUCT else sum(amounts), ", ".join(filter(None, reasons)) or None


def _band_edits(old: Model, new: Model) -> Iterator[Edit]:
    def answers(run: tuple[int, int]) -> list[tuple[str, str]]:
        bands = (card.decision_rules[next(bands_holding(card, run[0]))] for card in (old, new))
        return [(spell_given(band), spell_reason(band.reason)) for band in bands]

    for (before, after), group in groupby(total_runs(old, new), answers):
        runs = list(group)
        for kind, was, now in zip(("band", "band reason"), before, after, strict=True):
            if was != now:
                yield Edit(kind, was, now, spell_run(runs[0][0], runs[-1][1]))
