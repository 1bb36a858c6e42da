"""Each rule's rows and rate of events over time, as shares of a plot's sides."""

from dataclasses import dataclass
from typing import NamedTuple

from rulec.core.estimate import exact_interval
from rulec.core.model import Model
from rulec.core.rules import Rule
from rulec.evaluate.backtest import Backtest, Period, RuleInPeriod
from rulec.evaluate.curves import scale_for

MOST_PLOTS = 12


class Mark(NamedTuple):
    """One period. `share` is of the period's rows; `rate` and `interval` are None with no rows or no labels."""

    place: float
    period: str
    share: float
    rate: float | None
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Trend:
    """`marks` lacks the periods that are withheld. `stated` is the rate that the rule's score promises."""

    rule: Rule
    marks: list[Mark]
    stated: float | None

    @property
    def scale(self) -> float:
        return scale_for(max([self.stated or 0, *(each.rate or 0 for each in self.marks)]))

    @property
    def most_share(self) -> float:
        return max(each.share for each in self.marks)


def trends(rules: Model, backtest: Backtest, design_effect: float) -> list[Trend]:
    """Of a long list, the rules that flag come first, and then those with most rows."""
    totals, found = backtest.total.rules, []
    order = sorted(
        range(len(totals)), key=lambda at: (rules.decision_rules[at].outcome != backtest.flag, -(totals[at].rows or 0))
    )
    for at in order:
        rule, count = rules.decision_rules[at], len(backtest.periods)
        marks = [
            _mark((number + 0.5) / count, period, period.rules[at], design_effect)
            for number, period in enumerate(backtest.periods)
            if period.rules[at].rows is not None
        ]
        if any(each.share for each in marks):
            stated = rule.score.value if rule.score and backtest.event == rules.ranked else None
            found.append((at, Trend(rule, marks, stated)))
    return [trend for _, trend in sorted(found[:MOST_PLOTS], key=lambda each: each[0])]


def _mark(place: float, period: Period, decided: RuleInPeriod, design_effect: float) -> Mark:
    rows, events = decided.rows or 0, decided.events
    if not rows or events is None:
        return Mark(place, period.name, rows / period.rows, None, None)
    interval = exact_interval(events, rows, design_effect)
    return Mark(place, period.name, rows / period.rows, events / rows, interval)
