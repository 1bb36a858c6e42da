"""What rules would have flagged, caught and cost, in all and by period."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Floats, Integers, Mask
from rulec.core.errors import RulecError, note
from rulec.core.layout import Grid, cell_text, percent
from rulec.core.limits import FEW_ROWS
from rulec.core.model import Model
from rulec.core.ranges import NOT_NEGATIVE
from rulec.core.schema import Label
from rulec.dsl.printer import spell_value
from rulec.evaluate.ledger import Ledger
from rulec.evaluate.money import Money, money_of
from rulec.evaluate.periods import Periods, periods_of
from rulec.evaluate.ranking import event_of, share
from rulec.evaluate.rates import Cells, Rates
from rulec.evaluate.statistics import SufficientStatistics


@dataclass(frozen=True)
class RuleInPeriod:
    """The rows that a rule decides, and the events among them. Both are None where they are withheld."""

    rule: str
    rows: float | None
    events: float | None


@dataclass(frozen=True)
class Period:
    """Counts are weighted. `caught` are the `events` among the rows `flagged`; with no labels, both are None."""

    name: str
    rows: float
    flagged: float
    events: float | None
    caught: float | None
    money: Money | None
    rules: tuple[RuleInPeriod, ...] = ()

    def _figures(self) -> dict[str, str]:
        return self._counts() | self._amounts()

    def _counts(self) -> dict[str, str]:
        figures = {"rows": cell_text(self.rows), "flagged": cell_text(self.flagged)}
        figures["share"] = percent(self.flagged / self.rows)
        if self.events is not None and self.caught is not None:
            figures |= {"events": cell_text(self.events), "caught": cell_text(self.caught)}
            figures["precision"] = percent(share(self.caught, self.flagged))
        return figures

    def _amounts(self) -> dict[str, str]:
        if not (money := self.money):
            return {}
        amounts = {"money caught": money.caught, "missed": money.missed, "spent": money.spent, "net": money.net}
        return {title: amount_text(each, money) for title, each in amounts.items()}


@dataclass(frozen=True)
class Backtest:
    """A row is flagged if it gets the class `flag`, and is an event if its label is `event`."""

    flag: Label
    event: Label | None
    review_cost: float
    total: Period
    unit: str | None
    periods: tuple[Period, ...]
    is_money_withheld: bool = False

    def _money_line(self) -> str:
        money = self.total.money
        assert money
        caught, missed, spent, net = (amount_text(each, money) for each in vars(money).values())
        return (
            f"The rules catch {caught} in money ({percent(share(money.caught, money.caught + money.missed))}) and miss "
            f"{missed}. Reviews at {cell_text(self.review_cost)} each cost {spent}, for a net gain of {net}."
        )

    def _meaning(self) -> str:
        event = "" if self.event is None else f", and an event is a row labelled {spell_value(self.event)}"
        return f"A flagged row gets {spell_value(self.flag)}{event}"

    def _cells(self, figures: Callable[[Period], dict[str, str]] = Period._figures) -> Cells:
        rows = [[each.name, *figures(each).values()] for each in (*self.periods, self.total)]
        return [self.unit or "period", *figures(self.total)], rows

    def _money_lines(self) -> list[str]:
        return [self._money_line()] if self.total.money else []

    def _tables(self) -> Iterator[Grid]:
        if self.periods:
            yield Grid(*self._cells(), above=f"By {self.unit}. {self._meaning()}:")


def amount_text(amount: float, among: Money, sign: str = "") -> str:
    """Cents are shown only where the sums are small."""
    places = 0 if max(map(abs, vars(among).values())) >= 100 else 2
    return f"{amount:{sign}z,.{places}f}"


class Aim(NamedTuple):
    """The class that flags a row, and the label that it is meant to catch, with its position among the labels."""

    flag: Label
    event: Label | None
    position: int | None

    @classmethod
    def of(cls, model: Model, rows: SufficientStatistics, rates: Rates | None) -> "Aim":
        """`rates` are given if the labels are another outcome, or absent."""
        event: Label | None
        if rates is None:
            flag = event = event_of(model, rows)
            return cls(flag, event, rows.schema.class_index.get(event))
        event = rates.shown[0] if len(rates.labels) == 2 else None
        given = [each for each in rates.classes if each.rows]
        # Unless a class is ranked, that with the highest rate of events flags or, with no events, the rarest.
        likeliest = max(given, key=lambda each: -each.rows if event is None else rates.shown_of(each)[0].rate or 0)
        assert likeliest.given is not None
        flag = likeliest.given if model.ranked is None else model.ranked
        return cls(flag, event, None if event is None else rows.schema.class_index[event])


def review_cost_of(given: float | None, models: Sequence[Model], ledger: Ledger | None) -> float:
    """Unless it is given, the first that is recorded."""
    NOT_NEGATIVE.require("review_cost", given)
    if given is not None and (ledger is None or ledger.values is None):
        raise RulecError("A review cost is set against what the events are worth. Name that column with --value.")
    recorded = (each.settings.get("review_cost") for each in models)
    return float(next((each for each in (given, *recorded) if each is not None), 0))


class Entries:
    """A ledger as one of its models answers it."""

    def __init__(self, model: Model, deciding: Integers, ledger: Ledger, aim: Aim) -> None:
        self.ledger, self.aim, self.deciding = ledger, aim, deciding
        self.rules = [rule.id for rule in model.decision_rules]
        outcomes = [rule.outcome for rule in model.decision_rules] or model.schema.classes
        self.flags: Mask = np.array([each == aim.flag for each in outcomes])
        self.flagged: Mask = self.flags[deciding]
        self.is_event: Mask = ledger.labels == (-1 if aim.position is None else aim.position)
        self.events: Floats = np.where(self.is_event, ledger.weights, 0)
        self.at_stake: Floats | None = None
        if ledger.values is not None and aim.event is None:
            note("No money is counted: that takes labels which say whether each row is an event.")
        elif ledger.values is not None:
            self.at_stake = np.where(self.is_event, ledger.values, 0)

    def period(self, name: str, rows: Mask | slice, review_cost: float) -> Period:
        flagged, weights, events = self.flagged[rows], self.ledger.weights[rows], self.events[rows]

        def if_labelled(count: float) -> float | None:
            return None if self.aim.event is None else float(count)

        counts = (np.bincount(self.deciding[rows], each, len(self.rules)).tolist() for each in (weights, events))
        decided = zip(self.rules, *counts, strict=False)
        return Period(
            name, float(weights.sum()), float(weights[flagged].sum()),
            if_labelled(events.sum()), if_labelled(events[flagged].sum()),
            None if self.at_stake is None else money_of(flagged, self.at_stake[rows], weights, review_cost),
            tuple(RuleInPeriod(rule, size, if_labelled(found)) for rule, size, found in decided),
        )  # fmt: skip


def backtest(entries: Entries, review_cost: float, *, is_discreet: bool = False) -> Backtest:
    """If it `is_discreet`, no figure rests on under five rows, and neither does a total less its other parts."""
    ledger, (flag, event, _) = entries.ledger, entries.aim
    hides_money = is_discreet and entries.at_stake is not None and bool(_is_telling(_valued(entries).sum(axis=1)).any())
    if hides_money:
        entries = copy(entries)
        entries.at_stake = None
    whole = Backtest(flag, event, review_cost, entries.period("all", slice(None), review_cost), None, (), hides_money)
    if ledger.times is None:
        return whole
    periods = periods_of(ledger.times, ledger.step)
    if is_discreet:
        periods = periods.joined(_ample_runs(entries, periods))
        if len(periods.names) == 1:
            return replace(whole, unit=periods.unit)
    found = [entries.period(name, periods.positions == at, review_cost) for at, name in enumerate(periods.names)]
    if is_discreet and entries.rules:
        found = list(map(_without, found, _withheld(entries, periods)))
    return replace(whole, unit=periods.unit, periods=tuple(found))


def _is_telling(sizes: Floats) -> Mask:
    return (sizes > 0) & (sizes < FEW_ROWS)


def _by_flag(entries: Entries, sizes: Floats) -> Floats:
    return np.array([np.where(side, sizes, 0) for side in (entries.flagged, ~entries.flagged)])


def _valued(entries: Entries) -> Floats:
    """The rows behind the money caught, and behind the money missed."""
    assert entries.ledger.valued is not None
    return _by_flag(entries, np.where(entries.is_event, entries.ledger.valued, 0))


def _ample_runs(entries: Entries, periods: Periods) -> list[int]:
    """Where each run of periods starts. In a run, each kind of rows that is summed has none or enough."""
    kinds = [*_by_flag(entries, entries.ledger.sizes), *(() if entries.at_stake is None else _valued(entries))]
    sizes = np.array([np.bincount(periods.positions, each, len(periods.names)) for each in kinds], np.float64)
    starts = [0]
    for end in range(1, len(periods.names)):
        if not any(_is_telling(each.sum(axis=1)).any() for each in (sizes[:, starts[-1] : end], sizes[:, end:])):
            starts.append(end)
    return starts


def _withheld(entries: Entries, periods: Periods) -> Mask:
    """For each period and rule. By complementary cell suppression, what is withheld of any total is enough rows."""
    sizes = np.zeros((len(periods.names), len(entries.rules)))
    np.add.at(sizes, (periods.positions, entries.deciding), entries.ledger.sizes)
    withheld, cells = _is_telling(sizes), np.arange(sizes.size).reshape(sizes.shape)
    totals = [*cells.T, *cells[:, entries.flags], *cells[:, ~entries.flags]]
    count = -1
    while count < (count := withheld.sum()):
        for total in totals:
            hidden, shown = total[withheld.flat[total]], total[~withheld.flat[total] & (sizes.flat[total] > 0)]
            if 0 < sizes.flat[hidden].sum() < FEW_ROWS and len(shown):
                withheld.flat[shown[sizes.flat[shown].argmin()]] = True
    return withheld


def _without(period: Period, withheld: Mask) -> Period:
    pairs = zip(period.rules, withheld, strict=True)
    return replace(period, rules=tuple(RuleInPeriod(each.rule, None, None) if out else each for each, out in pairs))
