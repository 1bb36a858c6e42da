"""The rows of each rule, class and group, with the rate there of an outcome that is not the rules' own classes."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.coverage import IN_PLACE_AND_ALONE
from rulec.core.errors import counted
from rulec.core.estimate import exact_interval
from rulec.core.layout import Block, Grid, cell_text, figure, figure_range, percent, percent_range
from rulec.core.model import Model
from rulec.core.rules import DEFAULT_ID, Rule, RuleList
from rulec.core.schema import Label
from rulec.dsl.printer import escape, spell_name, spell_value
from rulec.evaluate.design_effect import design_effect_under
from rulec.evaluate.profile import outcomes_of
from rulec.evaluate.ranking import share
from rulec.evaluate.residuals import Key, Residuals
from rulec.evaluate.segments import Cells as Cells
from rulec.evaluate.segments import Interval as Interval
from rulec.evaluate.segments import Segment, Segmenter
from rulec.evaluate.statistics import SufficientStatistics

TRUTHS = dict.fromkeys(("1", "1.0", "true", "t", "yes", "y"), True) | dict.fromkeys(
    ("0", "0.0", "false", "f", "no", "n"), False
)
_MOST_SHOWN = 4


@dataclass(frozen=True)
class Rate:
    """The rows that have one value of the outcome. `matched_rate` is among all that a rule matches."""

    label: Label
    rows: float
    rate: float | None
    interval: Interval
    matched_rate: float | None = None


@dataclass(frozen=True)
class Part:
    """Some of the rows: those of a `rule`, or of a `group` of a `column`, or those that get the class `given`.
    `share` is of all rows, except that a class within a group has its share of that group.

    Where the outcome is a number, `amount` has its mean and total in those of the rows that have it.
    A rule `matches` the rows that it would take alone.
    """

    rows: float
    share: float
    rates: tuple[Rate, ...]
    given: Label | None = None
    rule: str | None = None
    column: str | None = None
    group: str | None = None
    amount: Segment | None = None
    matches: float | None = None


@dataclass(frozen=True)
class Counts:
    """What the figures are made from, as `SufficientStatistics` give them. In a database, each takes a scan."""

    confusion: Floats
    by_rule: Sequence[tuple[Floats, Floats]]
    by_group: dict[tuple[str, str | None], Floats]

    @classmethod
    def of(cls, rules: Model, data: SufficientStatistics) -> "Counts":
        confusion, by_rule = data.confusions(rules)[None], list(data.rule_statistics(rules))
        groups = {(name, level): each for name in data.groups for level, each in data.confusions(rules, name).items()}
        return cls(confusion, by_rule, {key: each for key, each in groups.items() if each.any()})


@dataclass(frozen=True)
class Rates:
    """`outcome` names the column. It is None for rows with no labels, and then no part has rates.
    Every part has a rate for each of the `labels`, of which the tables show those in `shown`."""

    outcome: str | None
    labels: tuple[Label, ...]
    shown: tuple[Label, ...]
    is_weighted: bool
    overall: Part
    classes: tuple[Part, ...]
    rules: tuple[Part, ...]
    groups: tuple[Part, ...]

    def event_text(self, label: Label) -> str:
        return f"{spell_name(self.outcome or '')} = {label if label in ('0', '1') else spell_value(label)}"

    def shown_of(self, part: Part) -> list[Rate]:
        return [each for each in part.rates if each.label in self.shown]

    def summary(self) -> list[str]:
        if self.outcome is None:
            return ["The rows have no labels, so there is no accuracy."]
        if whole := self.overall.amount:
            among = f"in the {counted(whole.rows, 'row')} that have it"
            return [
                f"{spell_name(self.outcome)} is a number, and not the rules' classes, so there is no accuracy.",
                f"Its mean is {figure(whole.mean)} (95% interval: {figure_range(whole.interval)}) and its total "
                f"{figure(whole.total)}, {among}.",
            ]
        found = [
            f"{self.event_text(each.label)} in {percent(each.rate)} of the rows "
            f"(95% interval: {percent_range(each.interval)})."
            for each in self.shown_of(self.overall)
        ]
        more = f"The tables show the {len(self.shown)} commonest of its {len(self.labels):,} values; --json has all."
        return [
            f"The values of {spell_name(self.outcome)} are not the rules' classes, so there is no accuracy.",
            *found,
            *([more] if len(self.labels) > _MOST_SHOWN else []),
        ]

    def class_cells(self) -> Cells:
        return self._cells(["class"], [([_given(each)], each) for each in self.classes])

    def rule_cells(self, name: Callable[[str], str] = spell_name) -> Cells:
        rows = [([name(each.rule or ""), _given(each)], each) for each in self.rules]
        header, cells = self._cells(["rule", "class"], rows)
        header += ["matches", *(f"{self.event_text(label)} alone" for label in self.shown)]
        header += ["mean alone"] if self.overall.amount else []
        for row, each in zip(cells, self.rules, strict=True):
            row += [cell_text(each.matches), *(percent(rate.matched_rate) for rate in self.shown_of(each))]
            row += [figure(each.amount.matched_mean if each.amount else None)] if self.overall.amount else []
        return header, cells

    def group_cells(self, name: Callable[[str], str] = spell_name) -> Iterator[Cells]:
        for column in dict.fromkeys(each.column for each in self.groups):
            parts = (each for each in self.groups if each.column == column)
            rows = [(["MISSING" if each.group is None else escape(each.group), _given(each)], each) for each in parts]
            yield self._cells([name(column or ""), "class"], rows)

    def _cells(self, titles: list[str], rows: Sequence[tuple[list[str], Part]]) -> Cells:
        def figures(part: Part) -> Iterator[str]:
            yield from (cell_text(part.rows), percent(part.share))
            for each in self.shown_of(part):
                yield from (cell_text(each.rows), percent(each.rate), percent_range(each.interval))
            if self.overall.amount:
                found = part.amount or Segment(None, 0, 0, 0)
                yield from ([cell_text(found.rows) if part.amount else "-"] if has_gaps else [])
                yield from (figure(found.mean), figure_range(found.interval), figure(found.total))

        has_gaps = any(part.amount and not math.isclose(part.amount.weight, part.rows) for _, part in rows)
        of_labels = [title for label in self.shown for title in (self.event_text(label), "rate", "95% interval")]
        if self.overall.amount:
            name = spell_name(self.outcome or "")
            of_labels += [*([f"with {name}"] if has_gaps else []), f"mean {name}", "95% interval", "total"]
        return [*titles, "rows", "share", *of_labels], [[*names, *figures(part)] for names, part in rows]

    def blocks(self, rows: int) -> list[Block]:
        how = ", by their weights" if self.is_weighted else ""
        opening = [f"Counted {counted(rows, 'row')}{how}.", *self.summary()]
        further = [self.rule_cells(), *self.group_cells()] if self.rules else list(self.group_cells())
        tables = [Grid(*self.class_cells()), *(Grid(*each, 2) for each in further)]
        return ["\n".join(opening), *tables, *([IN_PLACE_AND_ALONE] if self.rules else [])]


def _given(part: Part) -> str:
    return "(all)" if part.given is None else spell_value(part.given)


def rates_of(
    rules: Model, data: SufficientStatistics, counts: Counts, outcome: str | None, design_effect: float = 1.0
) -> Rates:
    classes, index, sizes = data.schema.classes, data.schema.class_index, counts.confusion.sum(axis=1)
    labels = () if outcome is None else tuple(classes[at] for at in np.flatnonzero(sizes))
    whole, total = float if data.is_weighted else int, float(sizes.sum())

    def part(by_label: Floats, among: float, given: Label | None = None, **names: str | None) -> Part:
        rows, found = whole(by_label.sum()), {label: whole(by_label[index[label]]) for label in labels}
        rates = tuple(
            Rate(label, each, share(each, rows), exact_interval(each, rows, design_effect))
            for label, each in found.items()
        )
        return Part(rows, rows / among, rates, given, names.get("rule"), names.get("column"), names.get("group"))

    def by_class(confusion: Floats, **names: str | None) -> Iterator[Part]:
        return (part(confusion[:, index[each]], float(confusion.sum()), each, **names) for each in rules.schema.classes)

    def of_rule(rule: Rule, matched: Floats, decided: Floats) -> Part:
        own, alone = part(decided, total, rule.label, rule=rule.id), part(matched, total)
        rates = (replace(each, matched_rate=other.rate) for each, other in zip(own.rates, alone.rates, strict=True))
        return replace(own, rates=tuple(rates), matches=alone.rows)

    groups = []
    for (column, group), confusion in counts.by_group.items():
        groups.append(part(confusion.sum(axis=1), total, column=column, group=group))
        groups += by_class(confusion, column=column, group=group)
    decided = zip(rules.decision_rules, counts.by_rule, strict=True)
    return Rates(
        outcome,
        labels,
        _shown({label: sizes[index[label]] for label in labels}),
        data.is_weighted,
        part(sizes, total),
        tuple(by_class(counts.confusion)),
        tuple(of_rule(rule, *each) for rule, each in decided),
        tuple(groups),
    )


def with_amounts(rates: Rates, rules: Model, rows: SufficientStatistics, outcome: str, is_discreet: bool) -> Rates:
    """`rates` only count the rows. The labels of `rows` are a number, whose mean and total each part gains."""
    weight, total, _ = rows.statistics().tolist()
    constant = Model.of(RuleList(rows.schema, (), Rule(DEFAULT_ID, (), float(total / weight))))
    segmenter = Segmenter(constant, rows, design_effect_under(constant, rows), is_discreet=is_discreet)
    decided, outcomes, classes = rows.residuals(constant, rules), outcomes_of(rules), rules.schema.classes

    def of_class(label: Label) -> Residuals:
        return Residuals.total(decided.get(at, Residuals()) for at, each in enumerate(outcomes) if each == label)

    def given(part: Part, found: Segment | None) -> Part:
        return replace(part, amount=found and replace(found, expected=None, expected_total=None, actual_is=None))

    by_class: dict[Key, Residuals] = {at: of_class(label) for at, label in enumerate(classes)}
    by_rule = segmenter.of(decided, [rule.id for rule in rules.decision_rules]) if rules.decision_rules else ()
    by_rule = segmenter.with_alone(by_rule, rules) if by_rule else ()
    of_classes = segmenter.of(by_class, list(map(str, classes)))
    if is_discreet:  # A class's total would give away a rule's that is withheld.
        withheld = {outcomes[at] for at, each in enumerate(by_rule) if each.rows and each.mean is None}
        of_classes = tuple(
            replace(each, mean=None, interval=None, total=None) if label in withheld else each
            for label, each in zip(classes, of_classes, strict=True)
        )
    groups = {(column, each.name): each for column, found in segmenter.groups() for each in found}
    return replace(
        rates,
        outcome=outcome,
        overall=given(rates.overall, segmenter.of({0: Residuals.total(decided.values())}, ["all"])[0]),
        classes=tuple(map(given, rates.classes, of_classes)),
        rules=tuple(map(given, rates.rules, by_rule)),
        groups=tuple(
            given(each, groups.get((each.column or "", each.group)) if each.given is None else None)
            for each in rates.groups
        ),
    )


def _shown(sizes: dict[Label, float]) -> tuple[Label, ...]:
    """Of two values one tells all: the one that means yes, or else the rarer."""
    if len(sizes) == 2:
        return (min(sizes, key=lambda label: (not TRUTHS.get(str(label).lower()), sizes[label])),)
    commonest = sorted(sizes, key=lambda label: -sizes[label])[:_MOST_SHOWN]
    return tuple(label for label in sizes if label in commonest)
