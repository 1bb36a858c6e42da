"""What a scorecard's terms give a row: points as a person would add them up, or those that count most."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from rulec.core.layout import Block, Grid, as_text, percent
from rulec.core.model import Link, Model
from rulec.core.numbers import format_number
from rulec.core.reasons import MOST_REASONS, Reason, ReasonTable
from rulec.core.schema import Label, Row, json_row
from rulec.core.terms import BASE_ID, PointList, Slope, Term
from rulec.data.derived import with_derived
from rulec.data.table import Table, table_of
from rulec.display.frames import Columns, columns_of
from rulec.display.panels import Bars, Plot, Values
from rulec.display.result import PlottedResult
from rulec.dsl.printer import escape, spell_clauses, spell_name, spell_row, spell_slope, spell_value
from rulec.evaluate.evaluator import computed, shares, term_points, totals
from rulec.evaluate.match import deciding_rules

_SHOWN = 10
_OF_TERMS = {
    Link.SUM: "the sum of these terms",
    Link.PRODUCT: "the product of these factors",
    Link.EXP: "exp of the sum of these terms",
    Link.LOGISTIC: "the logistic function of the sum of these terms",
}


def per_unit(exposure: str | None) -> str:
    return f" per unit of {spell_name(exposure)}" if exposure else ""


@dataclass(frozen=True)
class Award:
    """`cost` is how far the list pushes the row towards its class, and `called` any plain name of its input."""

    list: str
    values: str
    band: str
    points: int
    cost: float
    reason: str | None
    called: str = ""

    @property
    def _name(self) -> str:
        return escape(self.called) or spell_name(self.list)


@dataclass(frozen=True)
class PointTotal:
    """`costliest` are the lists that give the `reasons`, in order. A knock-out decides whatever the total."""

    awards: tuple[Award, ...]
    total: int
    costliest: tuple[str, ...]
    is_knocked_out: bool
    reasons: tuple[Reason, ...] = ()

    def __str__(self) -> str:
        return as_text(self._blocks())

    def _blocks(self) -> Iterator[Block]:
        rows = [[each._name, each.values, each.band, each.points] for each in self.awards]
        yield Grid(["list", "value", "band", "points"], [*rows, ["total", "", "", self.total]], 3)
        if self.is_knocked_out:
            yield "A knock-out decides this row, so its total does not count."
        elif self.costliest:
            lines = ["The reasons, with the points by which each pushed the row towards this answer:"]
            by_id = {each.list: each for each in self.awards}
            for name, (code, text) in zip(self.costliest, self.reasons, strict=True):
                coded = "" if code == text else f" ({escape(code)})"
                lines.append(f"  {escape(text)}{coded}: {format_number(by_id[name].cost)}")
            yield "\n".join(lines)


def added_up(card: Model, row: Row, position: int) -> PointTotal:
    """The row has its derived inputs, and the rule at `position` decides it."""
    table, awards = table_of([row], card.used_features), []
    reasons, ranks = ReasonTable.of(card), {}
    way = reasons.directions[position]
    for number, term in enumerate(card.lists):
        listed = term.as_list(card.schema)
        at = int(deciding_rules(listed, table)[0])
        values = spell_row({each.name: row[each.name] for each in listed.tested_features}, card.schema)
        band = " AND ".join(spell_clauses(term.rules[at].conditions, card.schema)) or ("otherwise" if at else "any")
        cost, name = float(reasons.pushes[way][number][at].points) if way else 0.0, term.plain_name(card.schema)
        if cost:
            ranks[reasons.ranks[way][number][at]] = term.id
        called = "" if name == term.id else name
        awards.append(Award(term.id, values, band, term.amounts[at], cost, term.rules[at].reason, called))
    highest = sorted(ranks, reverse=True)[:MOST_REASONS]
    given = tuple(reasons.reasons[rank] for rank in (highest if way else [reasons.own[position]]))
    total = sum(each.points for each in awards)
    return PointTotal(tuple(awards), total, tuple(ranks[each] for each in highest), not way, given)


@dataclass(frozen=True)
class Contribution:
    """`points` are what the term gives the outcome beyond what it gives the rival. Of a number, they are what it adds
    or multiplies by."""

    term: str
    points: float
    because: str


@dataclass(frozen=True, repr=False)
class Contributions(PlottedResult):
    """`totals` are in the order of the classes, and `contributions` has the largest first.

    A number has one total, no `probability` and no `rival`, and its base comes first.
    """

    row: dict[str, object]
    target: str
    outcome: Label
    probability: float | None
    rival: Label | None
    totals: tuple[float, ...]
    contributions: tuple[Contribution, ...]
    link: Link
    exposure: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def _gist(self) -> str:
        given = _amount(float(self.outcome)) if self.rival is None else spell_value(self.outcome)
        return f"{spell_name(self.target)} = {given}{per_unit(self.exposure)}"

    def _frames(self) -> dict[str, Columns]:
        return {"contributions": columns_of(Contribution, self.contributions)}

    def _plot(self) -> Plot:
        is_product = self.link is Link.PRODUCT
        axis = "factor" if is_product else "adds"
        axis = axis if self.rival is None else f"lead over {spell_value(self.rival)}"
        labels = [f"{spell_name(each.term)}: {each.because}" for each in self.contributions]
        points = Values("", [each.points for each in self.contributions])
        return Plot(self._gist(), [Bars("Each term", axis, labels, [points], base=1.0 if is_product else 0.0)])

    def _blocks(self) -> Iterator[Block]:
        return self._of_number() if self.rival is None else self._against(self.rival)

    def _of_number(self) -> Iterator[Block]:
        is_product, first = self.link is Link.PRODUCT, self.contributions[: 2 * _SHOWN]
        rows = [[spell_name(each.term), each.because, _amount(each.points)] for each in first]
        if rest := [each.points for each in self.contributions[len(first) :]]:
            rows.append([f"{len(rest):,} more", "", _amount(math.prod(rest) if is_product else sum(rest))])
        rows.append(["product" if is_product else "sum", "", _amount(self.totals[0])])
        answer = f"{spell_name(self.target)} = {_amount(float(self.outcome))}{per_unit(self.exposure)}"
        yield f"{answer}, {_OF_TERMS[self.link]}:"
        yield Grid(["term", "on", "factor" if is_product else "adds"], rows, 2)

    def _against(self, rival: Label) -> Iterator[Block]:
        outcome, rest = spell_value(self.outcome), [each.points for each in self.contributions[_SHOWN:]]
        rows = [[spell_name(each.term), each.because, f"{each.points:+.4g}"] for each in self.contributions[:_SHOWN]]
        rows += [[f"{len(rest):,} more", "", f"{sum(rest):+.4g}"]] if rest else []
        lead = sum(each.points for each in self.contributions)
        yield (
            f"{spell_name(self.target)} = {outcome}, with a probability of {percent(self.probability)}. "
            f"It leads {spell_value(rival)} by {lead:.4g} points:"
        )
        yield Grid(["term", "on", "points"], rows, 2)
        yield "The smallest change that gives another outcome is not searched for in a scorecard."


def contributions(card: Model, row: Row, rival: Label | None) -> Contributions:
    """By default, the rival is the class that comes second."""
    schema, table = card.schema, table_of([row], card.used_features)
    table = with_derived(table, card.derived_features)
    scored = totals(card, table)
    best, *others = sorted(card.precedence, key=lambda index: -scored[0, index])
    second = next(iter(others), best) if rival is None or rival == schema.classes[best] else schema.class_index[rival]
    found = []
    for term in card.terms:
        points = {index: float(each[0]) for index, each in term_points(term, schema, table).items()}
        found.append(_contribution(term, points.get(best, 0.0) - points.get(second, 0.0), card, table))
    return Contributions(
        json_row(row, schema), schema.target.name, schema.classes[best], float(shares(card, scored)[0, best]),
        schema.classes[second], tuple(scored[0].tolist()), tuple(sorted(found, key=lambda each: -abs(each.points))),
        card.link,
    )  # fmt: skip


def terms_of_number(card: Model, row: Row) -> Contributions:
    schema, table = card.schema, with_derived(table_of([row], card.used_features), card.derived_features)
    amounts = (term_points(term, schema, table).get(0, [0.0])[0] for term in card.terms)
    found = [_contribution(term, float(each), card, table) for term, each in zip(card.terms, amounts, strict=True)]

    def effect(each: Contribution) -> float:
        if card.link is not Link.PRODUCT:
            return abs(each.points)
        return abs(math.log(abs(each.points))) if each.points else math.inf

    number = float(computed(card, table)[0])
    total = number if card.link is Link.PRODUCT else float(totals(card, table)[0, 0])
    found.sort(key=lambda each: (each.term != BASE_ID, -effect(each)))
    return Contributions(
        json_row(row, schema), schema.target.name, number, None, None, (total,), tuple(found), card.link,
        schema.exposure,
    )  # fmt: skip


def _amount(value: float) -> str:
    """With enough digits to check the arithmetic by hand, and none of its noise."""
    return f"{value + 0.0:,.10g}"


def _contribution(term: Term, points: float, card: Model, table: Table) -> Contribution:
    return Contribution(term.id if isinstance(term, PointList) else term.feature, points, _why(term, card, table))


def _why(term: Term, card: Model, table: Table) -> str:
    if not isinstance(term, PointList):
        value = spell_row({term.feature: table.as_rows()[0][term.feature]}, card.schema, plainly=True)
        return f"{value}, in {spell_slope(term, card)}" if isinstance(term, Slope) else value
    rule = term.rules[deciding_rules(term.as_list(card.schema), table)[0]]
    unmatched = "no rule holds" if len(term.rules) > 1 else "every row"
    return rule.reason or " AND ".join(spell_clauses(rule.conditions, card.schema, plainly=True)) or unmatched
