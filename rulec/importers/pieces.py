"""A model's column as a piecewise linear function of the user's own, and a weighted sum of such columns as terms."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.cuts import Cut, cuts_of
from rulec.core.errors import NotExact, shown
from rulec.core.rules import Condition
from rulec.core.schema import Feature, Kind, Value
from rulec.core.steps import FLOAT32, Branches, Fixed, Lookup, Monotone, Replace, Step, pull_through
from rulec.core.terms import FAR, Slope, points_of
from rulec.core.values import CategorySet, Interval, NumberSet, ValueSet, excluding
from rulec.importers.derived import Derived, Sources

_LEVER = 2.0**300  # So far out that a line's offset is lost, which leaves its slope to the last digit.
_ROUNDING = 2.0**-48


class Line(NamedTuple):
    slope: float = 1.0
    offset: float = 0.0


Piece = tuple[ValueSet, Fixed | Line]  # Some of the user's values, and what becomes of them.


def pieces_of(column: Derived, feature: Feature) -> list[Piece]:
    """Together they take every value once. A line takes no missing one."""
    missing = (CategorySet if feature.kind is Kind.TEXT else NumberSet)(missing=True)
    present: list[Piece] = [(~missing, Line())]
    if feature.kind is Kind.BOOLEAN:
        present = [(NumberSet.points([1.0]), Fixed(1.0)), (excluding(NumberSet.points([1.0])), Fixed(0.0))]
    return _through([(missing, Fixed(None)), *present], (), column.steps, column.source)


def _through(pieces: list[Piece], before: tuple[Step, ...], steps: Sequence[Step], name: str) -> list[Piece]:
    for step in steps:
        stepped = (each for piece in pieces for each in _stepped(piece, before, step, name))
        pieces, before = [each for each in stepped if not each[0].is_empty], (*before, step)
    return pieces


def _stepped(piece: Piece, before: tuple[Step, ...], step: Step, name: str) -> Iterator[Piece]:
    values, result = piece

    def where(results: ValueSet) -> ValueSet:
        """The part of the piece that reaches this step as one of these."""
        if isinstance(result, Line):
            return values & pull_through(before, [results])[0]
        return values if result.value in results else values & ~values

    def parted(results: Sequence[Value | None], sets: Sequence[ValueSet]) -> Iterator[Piece]:
        return ((values & each, Fixed(own)) for own, each in zip(results, pull_through(before, sets), strict=True))

    match step, result:
        case Branches(cases), _:
            for taken, inner in cases:
                if isinstance(inner, Fixed):
                    yield where(taken), inner
                elif not (part := where(taken)).is_empty:
                    yield from _through([(part, result)], before, inner, name)
        case Replace(replaced, _), _ if isinstance(replaced, CategorySet) and not _holds_text(piece):
            yield piece  # One filler for a mixed table put a word among numbers, which the later steps do not take.
        case Replace(replaced, by), _:
            yield from ((where(replaced), Fixed(by)), (where(~replaced), result))
        case Lookup(), Fixed(value):
            yield values, Fixed(step.results.get(value, step.other))
        case Lookup(), _:
            keys = [key for key in step.results if key is not None]
            feature = Feature(name, step.kind)
            sets = [*(feature.set_of([key]) for key in keys), excluding(feature.set_of(keys))]
            yield from parted([*map(step.results.__getitem__, keys), step.other], sets)
        case Monotone(), Fixed(value):
            is_taken = isinstance(value, float) and value >= step.least
            yield values, Fixed(float(step.function(np.array([value]))[0]) if is_taken else None)
        case Monotone(results=few), _ if few:
            yield from parted(few, step.pull([NumberSet.points([each]) for each in few]))
        case _ if step is FLOAT32:  # Within the rounding of a model that reads floats.
            yield piece
        case Monotone(is_linear=True), Line(slope, offset):
            at_zero, far, moved = step.function(np.array([0.0, _LEVER, offset])).tolist()
            yield values, Line(slope * (far - at_zero) / _LEVER, moved)
        case _:
            raise NotExact(
                f"{shown(name)} goes through a curve, such as a logarithm, so its effect is no slope. Make that a "
                "column of the table and fit on it, or give data for rules that stand in for the model."
            )


def _holds_text(piece: Piece) -> bool:
    values, result = piece
    return isinstance(values, CategorySet) or (isinstance(result, Fixed) and isinstance(result.value, str))


class Effect(NamedTuple):
    """What one of the user's columns adds to each sum: a constant, that of the band which holds, and the slopes."""

    constant: Floats
    bands: list[tuple[Condition, Floats]]
    slopes: list[Slope]
    takes_missing: bool


def effects_of(weighted: Sequence[tuple[Derived, Floats]], sources: Sources) -> dict[str, Effect]:
    """Of the sum of these columns, each times its coefficients."""
    by_source = defaultdict(list)
    for column, coefficients in weighted:
        if coefficients.any():
            by_source[column.source].append((column, coefficients))
    return {name: _effect(sources.features[name], each, sources) for name, each in by_source.items()}


def _effect(feature: Feature, weighted: Sequence[tuple[Derived, Floats]], sources: Sources) -> Effect:
    pieces = [pieces_of(column, feature) for column, _ in weighted]
    cells = _cells([values for each in pieces for values, _ in each], feature)
    coefficients = np.array([each for _, each in weighted], np.float64)
    lines = np.array([[_line_at(example, each) for each in pieces] for _, example in cells])
    rates, levels = lines[..., 0] @ coefficients, lines[..., 1] @ coefficients
    slopes, size = list(_slopes(feature.name, cells, rates)), np.abs(levels)
    for slope in slopes:  # Each cell keeps what the slopes leave of its line.
        for at, (_, example) in enumerate(cells):
            if isinstance(example, float):
                is_on = slope.low <= example <= slope.high and rates[at].any()
                units = (0.0 if is_on else min(max(example, slope.low), slope.high)) - slope.origin
                for index, points in slope.points:
                    levels[at, index] -= points * units
                    size[at, index] += abs(points * units)
    takes_missing = not any(None in values for each in pieces for values, result in each if result == Fixed(None))
    if not takes_missing:  # The model refuses them, so they need no line.
        levels[0] = levels[-1]
    extra = np.where(np.abs(levels - levels[-1]) <= _ROUNDING * (size + size[-1]), 0.0, levels - levels[-1])
    bands: dict[tuple[float, ...], ValueSet] = {}
    for (values, _), amounts in zip(cells, map(tuple, extra.tolist()), strict=True):
        if any(amounts):
            bands[amounts] = bands[amounts] | values if amounts in bands else values
    own = Derived(feature.name, parts_none_from_nan=any(column.parts_none_from_nan for column, _ in weighted))
    tests = sources.conditions([(own, values) for values in bands.values()])
    listed = [(test, np.array(each)) for test, each in zip(tests, bands, strict=True) if not test.values.is_empty]
    return Effect(levels[-1], listed, slopes, takes_missing)


Cell = tuple[ValueSet, Value | None]  # Values that no piece tells apart, and one of them.


def _cells(sets: Sequence[ValueSet], feature: Feature) -> list[Cell]:
    """Missing comes first, and the unseen or the highest values last."""
    if feature.kind is Kind.TEXT:
        listed = sorted({str(each) for values in sets if isinstance(values, CategorySet) for each in values.listed})
        unseen = excluding(feature.set_of(listed)), "?" + max(listed, key=len, default="")
        return [(CategorySet(missing=True), None), *((feature.set_of([each]), each) for each in listed), unseen]
    cuts = {cut.last_below: cut for values in sets for cut in cuts_of(values) if abs(cut.bound) < FAR}
    ends = [Cut(-math.inf, False), *map(cuts.__getitem__, sorted(cuts)), Cut(math.inf, True)]
    spans = (Interval(low.bound, high.bound, not low.is_above, high.is_above) for low, high in pairwise(ends))
    examples = ((each, max(each.first, -FAR) / 2 + min(each.last, FAR) / 2) for each in spans)
    inside = ((NumberSet((each,)), min(max(middle, each.first), each.last)) for each, middle in examples)
    return [(NumberSet(missing=True), None), *inside]


def _line_at(example: Value | None, pieces: Sequence[Piece]) -> Line:
    result = next(result for values, result in pieces if example in values)
    if isinstance(result, Fixed):
        return Line(0.0, float(result.value or 0))
    return result


def _slopes(name: str, cells: Sequence[Cell], rates: Floats) -> Iterator[Slope]:
    """One for each run of cells that have the same rate."""
    for points, run in groupby(zip(cells, rates, strict=True), lambda each: points_of(each[1])):
        spans = [values.intervals[0] for (values, _), _ in run if points and isinstance(values, NumberSet)]
        if spans:
            yield Slope(name, points, max(spans[0].low, -FAR), min(spans[-1].high, FAR))
