"""Reshapes a risk list so that a boundary between two rules falls near the budget, or at the floor of precision."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Floats
from rulec.search.binned_rows import penalty_of
from rulec.search.falling_list import FallingList, FallingSearch, from_each_on
from rulec.search.goal import Goal, cumulative
from rulec.search.histogram import Conjunction
from rulec.search.loss import LogLoss
from rulec.search.scores import falling, shrunk
from rulec.search.shadow_price import Relaxation, Rules, richest_rules, widened

_ROUNDS, _RETRIES = 4, 12
_LEAST_GAIN = 0.02  # Of the events flagged, for each split that a new rule has.
_TRUST = 0.8  # A rule that is chosen for its rate keeps about this much of its lead on new rows.


class Caught(NamedTuple):
    """The number of rules that can safely be flagged, their events, and their share of the rows."""

    rules: int
    events: float
    share: float


def shaped(search: FallingSearch, now: FallingList, goal: Goal) -> FallingList:
    """If nothing can be flagged safely, a floor may yet be met with no margin."""
    if not now.rules and goal.min_precision is None:  # Nothing ranks the rows, and a budget is no evidence.
        return now
    now = _filled(search, _shaped(search, now, goal), goal)
    if not _caught(search, now, goal).rules:
        now = _with_best_first(search, now, goal)
    if goal.min_precision is None or _caught(search, now, goal).rules:
        return now
    goal = replace(goal, deviations=0.0)
    now = _shaped(search, now, goal)
    return now if _caught(search, now, goal).rules else _with_best_first(search, now, goal)


def _with_best_first(search: FallingSearch, now: FallingList, goal: Goal) -> FallingList:
    """Where the first rule is too wide for the goal, a later one may meet it in that place."""
    rules = now.rules
    lists = (search.costed((rules[at], *rules[:at], *rules[at + 1 :])) for at in range(1, len(rules)))
    return max([now, *filter(None, lists)], key=lambda each: round(_caught(search, each, goal).events, 6))


def for_money(search: FallingSearch, now: FallingList, goal: Goal, risks: Floats, brevity: float) -> Rules:
    """The flagged rules that catch most, and below them only what tells the real rows' `risks` apart."""
    if not (count := _caught(search, now, goal).rules):
        return now.rules
    flagged = richest_rules(search, now.rules[:count], now.rules, Relaxation(search.rows, goal, brevity))
    rules = _richest_first(search, flagged)
    count = len(rules)
    for rule in now.rules:
        if not search.constraints.is_full(len(rules)) and search.costed((*rules, rule)):
            rules = (*rules, rule)
    return _without_idle_tests(search, rules, count, risks, brevity)


def _richest_first(search: FallingSearch, rules: Rules) -> Rules:
    """Unless that leaves a rule too few rows."""

    def worth(rule: Conjunction) -> float:
        soft, _ = search.rows.by_group(search.splits.deciding((*ordered, rule)), len(ordered) + 2)
        return float(search.rows.loss.value(soft)[-2].round(7))

    ordered: list[Conjunction] = []
    while left := [each for each in rules if each not in ordered]:
        ordered.append(max(left, key=worth))
    return tuple(ordered) if search.costed(tuple(ordered)) else rules


def _without_idle_tests(search: FallingSearch, rules: Rules, flagged: int, risks: Floats, brevity: float) -> Rules:
    """A rule that is not flagged only gives a score, so its splits must pay in log loss, which the value does not."""
    loss, weights = LogLoss(), search.rows.real[0]
    statistics = loss.statistics(weights, risks)
    penalty = brevity * penalty_of(loss, statistics.sum(axis=1))

    def cost(option: Rules) -> float:
        deciding = search.splits.deciding(option)[: len(weights)]
        totals = np.array([np.bincount(deciding, each) for each in statistics], np.float64)
        return round(float(loss.least(totals).sum()) + penalty * sum(map(len, option)), 7)

    def shorter(rules: Rules) -> Iterator[Rules]:
        for at in range(flagged, len(rules)):
            yield rules[:at] + rules[at + 1 :]
            yield from ((*rules[:at], each, *rules[at + 1 :]) for each in widened([rules[at]]) if each)

    while (best := min([rules, *filter(search.costed, shorter(rules))], key=cost)) is not rules:
        rules = best
    return rules


def _shaped(search: FallingSearch, now: FallingList, goal: Goal) -> FallingList:
    """Each round puts a narrower copy of a rule, or a new rule, just below the last one that is flagged."""
    for _ in range(_ROUNDS if goal.is_bounded else 0):
        if search.constraints.is_full(len(now.rules)):
            break
        flagged, caught, _ = _caught(search, now, goal)
        bases = [(), *now.rules[flagged : flagged + 2], *widened(now.rules[: flagged + 2])]
        best, most = now, caught
        for base in dict.fromkeys(each for each in bases if len(each) < search.longest):
            above, below = now.rules[:flagged], now.rules[flagged:]
            lists = ((*above, rule, *below) for rule in _new_rules(search, now.rules, flagged, base, goal, _TRUST))
            for option in filter(None, map(search.judged, lists)):
                gained = _caught(search, option, goal).events - caught * _LEAST_GAIN * (len(base) + 1)
                best, most = (option, gained) if gained > most else (best, most)
        if best is now:
            break
        now = best
    return now


def _filled(search: FallingSearch, now: FallingList, goal: Goal) -> FallingList:
    """While a budget has room, a rule at the boundary need not be riskier than the next: the two can share a score.

    The money to expect has no noise to fit, so there any exchange is made that catches more.
    """
    for _ in range(_ROUNDS):
        caught = _caught(search, now, goal)
        if not (goal.has_room(caught.share) or (goal.is_money and goal.is_bounded)):
            break
        options = [(each, _caught(search, each, goal)) for each in _refills(search, now, caught.rules, goal)]
        better = [(each, found) for each, found in options if found.events > caught.events * (1 + _LEAST_GAIN)]
        if not better:
            break
        price = _LEAST_GAIN * max(found.events for _, found in better)
        now, _ = min(
            better,
            key=lambda each: (
                goal.has_room(each[1].share) and not goal.is_money,
                price * sum(map(len, each[0].rules)) - each[1].events,
            ),
        )
    return now


def _refills(search: FallingSearch, now: FallingList, flagged: int, goal: Goal) -> Iterator[FallingList]:
    """Lists with one more rule at the boundary, or with one in exchange for the last, the next or a flagged rule."""
    rules, is_full = now.rules, search.constraints.is_full(len(now.rules))
    usual = [(), *rules[flagged : flagged + 2], *widened(rules[: flagged + 1])]
    trials = [] if is_full else [(rules, flagged, usual)]
    for at, rule in enumerate(rules):
        others = rules[:at] + rules[at + 1 :]
        if at < flagged:
            trials.append((others, flagged - 1, [(), *widened([rule]), *rules[flagged : flagged + 1]]))
        elif is_full and at in (flagged, len(rules) - 1):
            trials.append((others, flagged, usual))
    for others, place, bases in trials:
        for base in dict.fromkeys(each for each in bases if len(each) < search.constraints.longest):
            for rule in islice(_new_rules(search, others, place, base, goal), 2):
                # Whatever their order, the flagged rules take the same rows.
                lists = (search.costed((*others[:at], rule, *others[at:])) for at in range(place + 1))
                if best := min(filter(None, lists), key=lambda each: round(each.cost, 6), default=None):
                    yield best


def _caught(search: FallingSearch, now: FallingList, goal: Goal) -> Caught:
    soft, (counts, hits) = search.rows.by_group(search.splits.deciding(now.rules), len(now.rules) + 1)
    scores = falling(shrunk(counts, hits, search.rows.loss.value(soft), search.rows.trust), counts)
    safe = np.flatnonzero(goal.admits(*cumulative(counts, scores)) & (scores > goal.threshold))
    flagged = int(safe[-1]) + 1 if safe.size else 0
    return Caught(flagged, float(counts[:flagged] @ scores[:flagged]), float(counts[:flagged].sum() / counts.sum()))


def _new_rules(
    search: FallingSearch, rules: Sequence[Conjunction], place: int, base: Conjunction, goal: Goal, trust: float = 1.0
) -> Iterator[Conjunction]:
    """Those of `base` and one more split that, at `place`, flag the most events within the goal.

    With less than full `trust` in its lead, a rule must also be riskier than the one that it displaces.
    """
    if place > len(rules):
        return
    deciding = search.splits.deciding(rules)
    (weights, events), (sizes, _) = search.rows.by_group(deciding, len(rules) + 1)
    rates = search.rows.loss.value(np.array([weights, events]))
    options = search.splits.candidates(base, deciding, rates)
    taken, found, usual = (from_each_on(each)[:, place] for each in (*options.totals, options.totals[0] * rates))
    found = usual + trust * (found - usual)
    rows, caught = weights[:place].sum() + taken, events[:place].sum() + found
    # Synthetic rows only blur the share, which is counted on the real ones.
    share = (sizes[:place].sum() + search.splits.real_rows(options, base, deciding >= place)) / sizes.sum()
    is_allowed = goal.admits(share, caught / np.maximum(rows, 1e-9)) & (taken >= search.rows.fewest)
    is_allowed &= found > taken * max(rates[place] if trust < 1 else 0.0, goal.threshold)
    merit = np.where(is_allowed, found, -np.inf)
    for at in np.argsort(-merit.round(7), kind="stable")[:_RETRIES].tolist():
        if is_allowed[at]:
            yield (*base, options.split(at))
