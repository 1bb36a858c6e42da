"""Each rule's figures: its statistics on the rows that may have chosen it, and what to expect of it on new ones.

Choosing a test picks up about a standard deviation of luck, so a rule's count of right answers is taken to be too high
by `optimism` x the root of (conditions x the count's variance).
benchmarks/quality.py holds the result against new rows.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import ROUND_DOWN, Decimal

import numpy as np

from rulec.core.estimate import ConfidenceBound, around, exact_interval
from rulec.core.model import Model
from rulec.core.numbers import round_count
from rulec.core.probabilities import Stated, to_the_bit
from rulec.core.rules import Expected, Provenance, Rule, RuleStatistics
from rulec.core.schema import Label, Schema
from rulec.evaluate.means import widened, with_means
from rulec.evaluate.residuals import number_of
from rulec.evaluate.statistics import SufficientStatistics

# Of a row, for the class and against it. It keeps a rule that was never wrong below 1.
_PRIOR = 0.25
# The correction is itself uncertain, so the interval is that of this many times fewer rows.
WIDENING = 2.0
# The default holds the rows that the rules left, so it has this part of the luck of all their conditions.
DEFAULTS_PART = 0.25
# Which way luck has moved a mean is not known, so each test adds this x the optimism squared to that widening.
_LUCK_OF_MEANS = 0.4
_STEP, _COARSE_STEP = 0.001, 0.01
# A rule names other classes until the rest would spare its rows less log loss than this, on average.
_LEAST_GAIN = 0.02
_ESTIMATE_DECIMALS = 6
_TINY = 1e-12
_AMPLE_ROWS = 1e9  # More would not narrow the interval by a step, and the quantile fails on far more.


def optimism_of(freedom: float, error_rate: float, conditions: int, rows: float) -> float:
    """`freedom` is how hard the rows were searched. A noisy table offers more luck, and a long list has taken more."""
    return round(freedom * math.sqrt(error_rate + conditions / rows), 3)


def expected(figures: RuleStatistics, conditions: float, optimism: float, design_effect: float = 1.0) -> Expected:
    counts = figures.decided if any(figures.decided) else figures.matched
    right, rows = counts[figures.own] / design_effect, sum(counts) / design_effect
    smoothed = (right + 0.5) / (rows + 1)
    lucky = optimism * math.sqrt(conditions * rows * smoothed * (1 - smoothed))
    rate = min(max((right - lucky + _PRIOR) / (rows + 2 * _PRIOR), _STEP), 1 - _STEP)
    least = _least_to_lead(counts, figures.own)
    short = supported(max(rate, least), rows)
    return expected_at(figures, short if short >= least else math.ceil(least * 100) / 100, rate, design_effect)


def supported(probability: float, rows: float) -> float:
    """To two decimals, or three if the rows can tell those apart, or two would make it all but 0 or 1."""
    is_sure = 2 * math.sqrt(probability * (1 - probability) / (rows + 1) * WIDENING) < _COARSE_STEP
    return round(probability, 3 if is_sure or min(probability, 1 - probability) < _COARSE_STEP else 2)


def expected_at(
    figures: RuleStatistics, probability: float, centre: float | None = None, design_effect: float = 1.0
) -> Expected:
    """The probability with its interval, which lies around `centre` if that is given."""
    from scipy.special import betaincinv

    counts, rate = figures.decided if any(figures.decided) else figures.matched, centre or probability
    right, rows = counts[figures.own], sum(counts)
    evidence = min(sum(figures.decided) / design_effect + 1, _AMPLE_ROWS) / WIDENING
    low, high = betaincinv(rate * evidence + 0.5, (1 - rate) * evidence + 0.5, [0.025, 0.975]).tolist()
    high = 1.0 if right == rows else max(high, probability)
    low = min(low, probability) if right else 0.0
    return Expected(probability, math.floor(low * 1000) / 1000, math.ceil(high * 1000) / 1000)


def _least_to_lead(counts: tuple[float, ...], own: int) -> float:
    """The commonest class among a rule's rows stays its likeliest, so that the probabilities agree with the answer."""
    others = counts[:own] + counts[own + 1 :]
    if not others or max(others) > counts[own]:
        return 0.0
    rival = (max(others) + 1 / len(others)) / (sum(others) + 1)
    return rival / (1 + rival) + 2 * _STEP


def _runners_up(rule: Rule, first: tuple[Label, float], figures: RuleStatistics, schema: Schema) -> Stated:
    """The likeliest classes after `first`, as far as they stand out from the rest."""
    label, probability = first
    shares = around(probability, schema.class_index[label], figures.decided)
    rest = sorted(zip(schema.classes, shares, strict=True), key=lambda pair: (pair[0] != rule.label, -pair[1]))
    rest = [each for each in rest if each[0] != label]
    named: list[tuple[Label, float]] = []
    while len(rest) > 1:
        # Unless a scored rule names its own class, that takes all that is left.
        if rest[0][0] != rule.label and _loss_of_sharing([share for _, share in rest]) < _LEAST_GAIN:
            break
        other, share = rest.pop(0)
        step = Decimal(1).scaleb(min(Decimal(str(share)).adjusted(), -2))
        # Rounded down, it leaves something for the others, and overtakes no class.
        named.append((other, float(Decimal(str(share)).quantize(step, ROUND_DOWN))))
    return tuple(named)


def _loss_of_sharing(shares: list[float]) -> float:
    """The Kullback-Leibler divergence from giving them all their mean."""
    mean = sum(shares) / len(shares)
    return sum(each * math.log(each / mean) for each in shares if each)


def with_statistics(
    rule: Rule, matched: Iterable[float], decided: Iterable[float], schema: Schema, bound: ConfidenceBound
) -> Rule:
    """It keeps any score, and states no other probability until it is given one."""
    rounded, target = tuple(map(round_count, matched)), schema.target
    estimate = round(float(target.estimate(np.array(rounded), rule.label, bound)), _ESTIMATE_DECIMALS)
    own = target.stratum(rule.label)
    figures = RuleStatistics(rounded, tuple(map(round_count, decided)), estimate, own=own)
    shares = _runners_up(rule, rule.score, figures, schema) if rule.score else ()
    return replace(rule, statistics=figures, shares=shares, is_stale=False)


def with_exact_shares(rule: Rule, counts: Sequence[float], schema: Schema, bound: ConfidenceBound) -> Rule:
    """A leaf of an imported model states the shares of its counts, with every digit."""
    rule = with_statistics(rule, counts, counts, schema, bound)
    assert rule.statistics
    shares = rule.statistics.class_shares(rule.statistics.decided)
    return replace(rule, shares=to_the_bit(shares, rule.label, rule.label, schema.classes))


def measure(rules: Model, data: SufficientStatistics, bound: ConfidenceBound) -> Model:
    if not rules.decision_rules:
        return rules
    if rules.schema.is_numeric:
        return with_means(rules, data, bound)
    return rules.with_decision_rules(
        with_statistics(rule, matched.tolist(), decided.tolist(), rules.schema, bound)
        for rule, (matched, decided) in zip(rules.decision_rules, data.rule_statistics(rules), strict=True)
    )


def is_belied(probability: float, hits: float, rows: float) -> bool:
    """Whether the rows speak against it: it lies outside the exact interval of half as many."""
    low, high = exact_interval(hits / WIDENING, rows / WIDENING) or (0, 1)
    return not low - _STEP <= probability <= high + _STEP


def as_stated(measured: Model, earlier: Model) -> Model:
    """Each rule with the same tests states what it did in `earlier`, as far as its new figures agree with that."""
    if measured.schema.is_numeric:
        return measured
    before = {rule.id: rule for rule in earlier.decision_rules}
    effect = measured.provenance.confidence_bound.design_effect if measured.provenance else 1.0
    return measured.with_decision_rules(
        _as_stated(rule, before[rule.id], measured.schema, effect) if rule.id in before else rule
        for rule in measured.decision_rules
    )


def _as_stated(rule: Rule, old: Rule, schema: Schema, design_effect: float) -> Rule:
    figures, stated = rule.statistics, old.stated_probabilities
    assert figures and figures.expected
    is_edited = (old.conditions, old.answer) != (rule.conditions, rule.answer)
    if not stated or is_edited or stated[0][0] != rule.stated_probabilities[0][0]:
        return rule
    evidence = tuple(each / design_effect for each in figures.decided)
    if not rule.score:
        probability = stated[0][1]
        # The expected interval allows for the luck of the rows that chose the rule, and their own does not.
        is_expected = figures.expected.low <= probability <= figures.expected.high
        if not is_expected and is_belied(probability, evidence[figures.own], sum(evidence)):
            return rule
        low, high = min(figures.expected.low, probability), max(figures.expected.high, probability)
        figures = replace(figures, expected=Expected(probability, low, high))
        rule = replace(rule, statistics=figures, shares=(stated[0], *_runners_up(rule, stated[0], figures, schema)))
    kept = replace(rule, shares=old.shares)
    return rule if _fits_better(rule, kept, evidence, schema) else kept


def _fits_better(rule: Rule, other: Rule, counts: tuple[float, ...], schema: Schema) -> bool:
    """Whether its runners-up spare these rows enough log loss to matter, and more than chance would (a G-test)."""
    from scipy.special import chdtri

    ours, theirs = (np.maximum(each.probabilities(schema.classes), _TINY) for each in (rule, other))
    gain = float(np.log(ours / theirs) @ counts)
    chance = WIDENING * chdtri(max(len(counts) - 2, 1), 0.05) / 2
    return gain > max(_LEAST_GAIN * sum(counts), float(chance))


def with_expectations(rules: Model, provenance: Provenance) -> Model:
    """Measured rules, with what to expect of each on new rows."""

    def stated(rule: Rule) -> Rule:
        assert rule.statistics
        conditions = rule.condition_count or DEFAULTS_PART * rules.condition_count
        if rule.gives_number:
            return widened(rule, WIDENING + _LUCK_OF_MEANS * provenance.optimism**2 * conditions, number_of(rules))
        luck = provenance.optimism, provenance.confidence_bound.design_effect
        figures = replace(rule.statistics, expected=expected(rule.statistics, conditions, *luck))
        assert figures.expected
        own = (rule.label, figures.expected.probability if len(rules.schema.classes) > 1 else 1.0)
        return replace(rule, statistics=figures, shares=(own, *_runners_up(rule, own, figures, rules.schema)))

    if rules.decision_rules:
        rules = rules.with_decision_rules(map(stated, rules.decision_rules))
    return replace(rules, provenance=provenance)
