"""By how much two models of a number differ, and where most: on any row, and on the rows of a table."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from rulec.core.errors import counted
from rulec.core.layout import Block, Grid, figure
from rulec.core.limits import FEW_ROWS
from rulec.core.model import Computed, Link, Model
from rulec.core.numbers import format_number
from rulec.core.rules import DEFAULT_ID, Condition, Rule, RuleList
from rulec.core.schema import Kind, json_row
from rulec.core.terms import FAR, Slope
from rulec.core.values import NumberSet
from rulec.data.table import table_of
from rulec.dsl.printer import spell_clauses
from rulec.evaluate.accuracy import Deviance
from rulec.evaluate.changes import Moved
from rulec.evaluate.evaluator import numbers_of
from rulec.solver.extremes import ENDLESS, agree_term_by_term, as_terms, excess, multiplies, never_round, unshared
from rulec.solver.real import RealRows
from rulec.solver.space import Space

_SEGMENTS_SHOWN, _PARTS_OF_A_SLOPE = 5, 4
MovedBy = Callable[[Model], dict[int, Moved]]  # The rows of a table, by the rule of a list that decides them.


def signed(change: float) -> str:
    return f"+{figure(change)}" if change > 0 else figure(change)


@dataclass(frozen=True)
class Extreme:
    """No row's number moves this way by more than `most`, which is None if nothing limits it. It is a share of the old
    number if it `is_relative`. Unless it `is_reached`, it is only a bound. The `example` is invented."""

    most: float | None
    is_relative: bool
    is_reached: bool
    example: dict[str, object] | None
    example_text: str | None
    old: float | None
    new: float | None

    def _text(self, verb: str) -> str:
        if self.most is None:
            opening = f"A number can {verb} without limit" if self.is_reached else f"No limit to a {verb} is known"
        else:
            size = f"{figure(100 * self.most)}%" if self.is_relative else figure(self.most)
            opening = f"The greatest {verb} is {'' if self.is_reached else 'at most '}{size}"
        if self.old is None or self.new is None:
            return f"{opening}, and no row was found that has one."
        spell = format_number if figure(self.old) == figure(self.new) else figure
        return (
            f"{opening}.\n  It goes from {spell(self.old)} to {spell(self.new)} for {self.example_text or 'any row'}."
        )


@dataclass(frozen=True)
class Segment:
    where: str
    moved: Moved


@dataclass(frozen=True)
class Errors:
    """How well one file does on the labelled rows. `explained` is R², or the share of the deviance."""

    rows_are: str
    explained: float
    rmse: float
    mae: float
    text: str

    @classmethod
    def of(cls, found: Deviance, rows_are: str) -> "Errors":
        text = found.line(f"{counted(round(found.sums.rows), 'labelled row')} ({rows_are})")
        return cls(rows_are, found.value, found.rmse, found.mae, text)


@dataclass(frozen=True)
class Amounts:
    """`rise` and `fall` are of every possible row, and None if only rounding can make one. The rest is of data."""

    rise: Extreme | None = None
    fall: Extreme | None = None
    moved: Moved | None = None
    segments: tuple[Segment, ...] = ()
    errors: tuple[Errors, ...] = ()  # The old and the new.

    def _parts(self) -> Iterator[Block]:
        if self.rise or self.fall:
            ways = {"rise": self.rise, "fall": self.fall}
            yield "\n".join(each._text(verb) if each else f"No number {verb}s." for verb, each in ways.items())
        if each := self.moved:
            summary = f"Of {counted(each.rows, 'row')}, {each.risen:,} rise and {each.fallen:,} fall."
            means = f"The mean goes from {figure(each.old)} to {figure(each.new)}: {signed(each.new - each.old)}."
            span = f"Changes run from {signed(each.least)} to {signed(each.most)}."
            yield f"{summary} {means} {span}" if each.risen or each.fallen else summary
        if self.segments:
            lines = [
                [part.where, (m := part.moved).rows, figure(m.old), figure(m.new), signed(m.new - m.old)]
                for part in self.segments[:_SEGMENTS_SHOWN]
            ]
            yield Grid(["where most", "rows", "old mean", "new mean", "change"], lines)
        if self.errors:
            yield "\n".join(f"{side}: {each.text}" for side, each in zip(("Old", "New"), self.errors, strict=True))


def compare(old: Model, new: Model, budget: int) -> tuple[bool | None, Amounts]:
    """Whether they give every row the very same number. The two share their inputs."""
    before, after = as_terms(old), as_terms(new)
    if agree_term_by_term(before, after):
        return True, Amounts()
    amounts = Amounts(_extreme(before, after, 1, budget), _extreme(before, after, -1, budget))
    if any(each and each.example is not None for each in (amounts.rise, amounts.fall)):
        return False, amounts
    return True if amounts == Amounts() and never_round(before, after) else None, amounts


def _extreme(old: Model, new: Model, way: int, budget: int) -> Extreme | None:
    found = excess(new, old, budget) if way > 0 else excess(old, new, budget)
    is_relative = multiplies(old) and multiplies(new)
    most: float | None = None
    if found.most < (math.log(ENDLESS) if is_relative else ENDLESS):
        most = abs(math.expm1(way * max(found.most, 0))) if is_relative else found.most
    elif is_relative and way < 0:
        most = 1.0
    if found.row is not None:
        real = RealRows(Space.of(replace(old, terms=(*old.terms, *new.terms))), old.schema)
        table = table_of([found.row], real.columns)
        before, after = (float(numbers_of(each, table).values[0]) for each in (old, new))
        if way * (after - before) > 0:
            most = most if found.most > 0 else abs((after - before) / (before if is_relative else 1))
            row = json_row(found.row, old.schema)
            return Extreme(most, is_relative, found.is_reached, row, real.spelled(found.row), before, after)
    return None if found.is_reached or found.most <= 0 else Extreme(most, is_relative, False, None, None, None, None)


def on_rows(amounts: Amounts, old: Model, new: Model, moved_by: MovedBy) -> Amounts:
    """Segments are ranked by their part in the sum of squared changes. Two lists have their regions instead."""
    whole, segments = moved_by(_parting(new, [])).get(0), []
    if whole and (whole.risen or whole.fallen) and (old.is_additive or new.is_additive):
        for bands in _bands(old, new):
            for at, moved in moved_by(_parting(new, bands)).items():
                if FEW_ROWS <= moved.rows < whole.rows and moved.old != moved.new:
                    segments.append(Segment(" AND ".join(spell_clauses((bands[at],), new.schema)), moved))
    segments.sort(key=lambda each: -math.sqrt(each.moved.rows) * abs(each.moved.new - each.moved.old))
    return replace(amounts, moved=whole, segments=tuple(segments))


def _parting(model: Model, bands: list[Condition]) -> Model:
    """The last band is what the others leave."""
    rules = tuple(Rule(f"r{at}", (each,), 0.0) for at, each in enumerate(bands[:-1]))
    return Model.of(RuleList(model.schema, rules, Rule(DEFAULT_ID, (), 0.0)))


def _bands(old: Model, new: Model) -> Iterator[list[Condition]]:
    """For each input of the terms that changed, the ranges or categories that they tell apart."""
    mine, theirs = unshared(as_terms(old), as_terms(new))
    changed = Model(new.schema, (*mine, *theirs), Link.SUM, Computed())
    cuts = [cut for each in changed.slopes for cut in _cuts(each, new.schema.by_name[each.feature].kind)]
    space = Space(changed.tested_features, [*changed.conditions, *cuts])
    for name, axis in space.axes.items():
        yield [Condition(name, axis.values(1 << cell)) for cell in range(axis.width)]


def _cuts(slope: Slope, kind: Kind) -> Iterator[Condition]:
    ends = [each for each in (slope.low, slope.high) if abs(each) < FAR] or [0.0]
    for cut in np.linspace(ends[0], ends[-1], _PARTS_OF_A_SLOPE + 1)[1:-1].tolist():
        rounded = float(round(cut)) if kind is Kind.DATE or ends[-1] - ends[0] > 100 else float(f"{cut:.3g}")
        yield Condition(slope.feature, NumberSet.above(rounded, closed=True))
