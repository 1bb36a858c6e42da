"""The report's plots of a number: each line's effect, and its actual mean beside the expected one."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from markupsafe import Markup

from rulec.audit.report.sentences import values_text
from rulec.audit.report.tables import Exhibit
from rulec.core.model import Link, Model
from rulec.core.terms import FAR, PointList, Slope
from rulec.evaluate.number_evaluation import NumberEvaluation, TermFigures, bands_at
from rulec.evaluate.segments import Segment

_STEPS = 4
_NARROWEST = 0.01  # Of the numbers on an axis, so that its labels differ.


@dataclass(frozen=True)
class Axis:
    """Its ticks are round numbers."""

    low: float
    high: float

    @classmethod
    def over(cls, values: Iterable[float | None]) -> "Axis":
        known = [each for each in values if each is not None] or [0.0]
        low, high = min(known), max(known)
        least = max(high - low, _NARROWEST * abs(high)) / _STEPS or 1
        steps = (each * 10.0 ** math.floor(math.log10(least)) for each in (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 15, 20))
        step = next(each for each in steps if (math.floor(low / each) + _STEPS) * each >= high and each >= least)
        first = math.floor(low / step)
        return cls(first * step, (first + _STEPS) * step)

    @classmethod
    def of_means(cls, segments: Sequence[Segment]) -> "Axis":
        """An interval of few rows may be cut off, so that it does not crowd the others together."""
        means = cls.over(each for segment in segments for each in (segment.mean, segment.expected))
        span = means.high - means.low
        ends = (end for each in segments for end in each.interval or () if means.low - span <= end <= means.high + span)
        return cls.over([*ends, *(each for segment in segments for each in (segment.mean, segment.expected))])

    def share(self, value: float) -> float:
        return min(max((value - self.low) / (self.high - self.low), 0), 1)

    def place(self, value: float) -> str:
        return f"{100 * self.share(value):.2f}%"

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [(at / _STEPS, _short(self.low + at / _STEPS * (self.high - self.low))) for at in range(_STEPS + 1)]


def _short(value: float) -> str:
    size, mark = next((each for each in ((1e9, "bn"), (1e6, "m"), (1e3, "k")) if abs(value) >= each[0]), (1, ""))
    return f"{round(value / size, 12):z.4g}{mark}"


@dataclass(frozen=True)
class Line:
    """Its effect runs between the two `ends`. `text` names a band of a slope's input."""

    ends: tuple[float, float]
    figures: Segment | None
    text: Markup | None = None


@dataclass(frozen=True)
class Plot:
    term: PointList | Slope
    lines: Sequence[Line]

    @property
    def means(self) -> Axis:
        return Axis.of_means([each.figures for each in self.lines if each.figures])


def plots_of(model: Model, evaluation: NumberEvaluation) -> list[Plot]:
    measured, neutral, plots = {each.term: each for each in evaluation.terms}, neutral_of(model), []
    for at, term in enumerate(model.terms):
        found = measured.get(at)
        if isinstance(term, Slope):
            plots.append(Plot(term, list(_bands(term, found, model)) if found else []))
        elif isinstance(term, PointList):
            figures = found.lines if found else [None] * len(term.rules)
            lines = [Line((neutral, amount), each) for amount, each in zip(term.numbers, figures, strict=True)]
            plots.append(Plot(term, lines))
    return plots


def neutral_of(model: Model) -> float:
    return 1.0 if model.link is Link.PRODUCT else 0.0


def effects_axis(plots: Sequence[Plot]) -> Axis:
    """One for all tables, so that their sizes compare. The base is no effect."""
    tables = (each for each in plots if isinstance(each.term, Slope) or each.term.inputs)
    return Axis.over(end for each in tables for line in each.lines for end in line.ends)


def _bands(slope: Slope, found: TermFigures, model: Model) -> Iterator[Line]:
    """An outer band with no end of the slope's in it shows the effect at its cut."""
    cuts, feature = found.cuts or (slope.origin,), model.schema.by_name[slope.feature]
    first, last = min(slope.low, cuts[0]) if slope.low > -FAR else cuts[0], slope.high if slope.high < FAR else cuts[-1]
    per_unit = dict(slope.points).get(0, 0.0)
    effects = [per_unit * (min(max(each, slope.low), slope.high) - slope.origin) for each in (first, *found.cuts, last)]
    for rule, ends, each in zip(
        bands_at(slope.feature, found.cuts), [*pairwise(effects), (0, 0)], found.lines, strict=False
    ):
        yield Line(
            ends, each, values_text(feature, rule.conditions[0].values) if rule.conditions else Markup("missing")
        )


def tenth_grids(evaluation: NumberEvaluation, counted_on: str) -> Iterator[Exhibit]:
    return (Exhibit(f"From the lowest answers to the highest, on {counted_on}", *e) for e in evaluation._tenth_cells())


def part_grids(evaluation: NumberEvaluation, counted_on: str) -> Iterator[Exhibit]:
    for cells in (*evaluation._group_cells(str), *evaluation._period_cells()):
        yield Exhibit(f"Actual against expected, on {counted_on}", *cells)
