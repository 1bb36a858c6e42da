"""Each rule's score: the rate of the ranked class to expect among new rows that it decides."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from rulec.core.arrays import Floats, Mask
from rulec.core.assertions import Keeps, promises
from rulec.core.estimate import ConfidenceBound
from rulec.core.model import Model
from rulec.core.numbers import round_count
from rulec.core.rules import Rule, Score
from rulec.core.schema import Label, Schema
from rulec.evaluate.evaluator import probabilities_at
from rulec.evaluate.figures import expected_at, is_belied, supported, with_statistics
from rulec.evaluate.statistics import SufficientStatistics
from rulec.search.calibration import recalibrated

_LEAST, _SMALL = 1e-6, 0.01
_TRUST_IN_OLD = 5.0  # In rows. It matters only for a rule that decides few.


def shrunk(counts: Floats, hits: Floats, priors: Floats, trust: Floats | float) -> Floats:
    """The rows that chose a rule flatter it, so its rate is drawn to a prior that is worth `trust` rows.

    One more row at the overall rate keeps it from 0 and 1.
    """
    return np.asarray((hits + trust * priors + hits.sum() / counts.sum()) / (counts + trust + 1))


def falling(rates: Floats, weights: Floats) -> Floats:
    """The nearest rates that never rise, by pooling adjacent violators."""
    pools: list[list[float]] = []
    for rate, weight in zip(rates.tolist(), (weights + 1e-6).tolist(), strict=True):
        pools.append([rate * weight, weight, 1])
        while len(pools) > 1 and pools[-1][0] / pools[-1][1] > pools[-2][0] / pools[-2][1]:
            pools[-2:] = [[one + other for one, other in zip(*pools[-2:], strict=True)]]
    return np.array([events / weight for events, weight, size in pools for _ in range(int(size))])


def rounded(score: float) -> float:
    """To three decimals, or two digits of a small one."""
    return float(f"{max(score, _LEAST):.2g}") if score < _SMALL else min(round(score, 3), 0.999)


def shortened(scores: Floats, sizes: Floats, is_fixed: Mask, threshold: float = 0.5) -> Floats:
    """Without a digit that their rows do not support, unless it tells a score from another or from the threshold."""
    scores = scores.copy()
    for score in np.unique(scores[scores >= _SMALL]).tolist():
        is_own = scores == score
        short, others = supported(score, sizes[is_own].sum()), np.append(scores[~is_own], threshold)
        if not is_fixed[is_own].any() and (np.sign(others - short) == np.sign(others - score)).all():
            scores[is_own] = short
    return scores


def belied(scores: Floats, sizes: Floats, hits: Floats) -> Mask:
    """Which scores their rules' own rows speak against."""
    return np.array([is_belied(*each) for each in zip(scores, hits, sizes, strict=True)])


def rescored(model: Model, rows: SufficientStatistics, bound: ConfidenceBound, *, keeps_stated: bool) -> Model:
    """With scores and figures from these rows. Each rule keeps its class, and perhaps a score that they agree with."""
    counts = list(rows.rule_statistics(model))
    if model.scale and not all(
        _has_counts(rule, each[1]) for rule, each in zip(model.decision_rules, counts, strict=True)
    ):
        model = recalibrated(model, rows, bound.design_effect)
    assert model.ranked is not None
    decided = np.array([each for _, each in counts])
    evidence = decided / bound.design_effect
    sizes, hits = evidence.sum(axis=1), evidence[:, rows.schema.class_index[model.ranked]]
    old = np.array([rule.score.value if rule.score else 0.0 for rule in model.decision_rules])
    is_false, is_shared = belied(old, sizes, hits), np.array([np.count_nonzero(old == each) > 1 for each in old])
    is_same = np.array([_has_counts(rule, each) for rule, each in zip(model.decision_rules, decided, strict=True)])
    # A learned score allows for the luck of the rows that chose its rule, so the same counts do not overturn it.
    is_kept = (sizes == 0) | (is_same & ~(is_false & is_shared)) | (keeps_stated & ~is_false)
    scores = np.where(is_kept, old, shrunk(sizes, hits, old, np.where(is_false, 0.0, _TRUST_IN_OLD)))
    if model.is_additive or any(isinstance(each, Keeps) for each in model.assertions):
        # These need scores in order, so rules share one where their rates differ by no more than chance.
        pooled = np.array(in_order(model, scores, sizes))
        is_pooled = pooled != [rounded(each) for each in scores.tolist()]
        is_pooled &= ~np.isin(pooled, pooled[is_pooled & belied(pooled, sizes, hits)])
        scores, is_kept = np.where(is_pooled, pooled, scores), is_kept & ~is_pooled
    scores = shortened(np.where(is_kept, old, [rounded(each) for each in scores.tolist()]), sizes, is_kept)
    restated = (
        replace(rule, score=rule.score and Score(model.ranked, score))
        for rule, score in zip(model.decision_rules, scores.tolist(), strict=True)
    )
    return measured_as_stated(model.with_decision_rules(restated), rows, bound, counts)


def mean_scores(card: Model, rows: SufficientStatistics) -> Floats:
    """For each rule of a card with a scale, that of the rows that it decides. With no rows, that of all."""
    assert card.ranked is not None
    deciding, totals, counts = rows.total_counts(card)
    scores, weights = (
        probabilities_at(card, deciding, totals)[:, card.schema.class_index[card.ranked]],
        counts.sum(axis=1),
    )
    events, sizes = (np.bincount(deciding, each, len(card.decision_rules)) for each in (weights * scores, weights))
    return np.asarray(np.divide(events, sizes, out=np.full(len(sizes), events.sum() / sizes.sum()), where=sizes > 0))


def measured_as_stated(
    model: Model, rows: SufficientStatistics, bound: ConfidenceBound, counts: Iterable[Sequence[Floats]] | None = None
) -> Model:
    """With the figures of these rows, around the scores that it states. A cut-off's are around its rows' mean."""
    assert model.ranked is not None
    rules, means = [], mean_scores(model, rows).tolist() if model.scale else []
    for at, (rule, each) in enumerate(zip(model.decision_rules, counts or rows.rule_statistics(model), strict=True)):
        found = scored(
            rule, rule.score or Score(model.ranked, rounded(means[at])), rule.label, each, rows.schema, bound
        )
        rules.append(found if rule.score else replace(found, score=None, shares=()))
    return model.with_decision_rules(rules)


def _has_counts(rule: Rule, decided: Floats) -> bool:
    return bool(
        rule.stated and rule.statistics and rule.statistics.decided == tuple(map(round_count, decided.tolist()))
    )


def needs_order(model: Model) -> bool:
    """Scores need not fall where money gives the order, unless MORE or LESS is asserted of them."""
    return not model.ranks_money or any(isinstance(each, Keeps) for each in model.assertions)


def falling_places(model: Model) -> list[int]:
    """Of the rules whose scores must fall. A locked rule or a knock-out stands where it does for other reasons."""
    exempt = len(model.knock_outs) if model.is_additive else 0
    return [
        at for at, rule in enumerate(model.decision_rules) if at >= exempt and not (rule.locked and rule.conditions)
    ]


def in_order(model: Model, rates: Floats, sizes: Floats) -> list[float]:
    """Scores that never rise, but after a locked rule or a knock-out."""
    if not needs_order(model):
        return [rounded(each) for each in rates.tolist()]
    free = falling_places(model)
    # But where a rising input can carry a row into such a rule, or out of it, its score has to lie beyond all others.
    moving = {each.name for each in promises(model.assertions) if isinstance(each, Keeps)}
    is_moved = [
        any(each.name in moving for each in model.schema.behind(test.feature for test in rule.conditions))
        for rule in model.decision_rules[: free[0]]
    ]
    bound = range(is_moved.index(True), free[0]) if any(is_moved) else range(0)
    above = [at for at in bound if model.decision_rules[at].outcome == model.ranked]
    below = [at for at in reversed(bound) if at not in above]
    if model.scale:  # It does not give way.
        least, most = sorted(map(model.scale.score, model.total_range))
        scores = np.array([rounded(each) for each in rates.tolist()])
        scores[above] = np.maximum(falling(rates[above], sizes[above]).round(3), math.ceil(most * 1000) / 1000)
        scores[below] = np.minimum(falling(rates[below], sizes[below]).round(3), math.floor(least * 1000) / 1000)
        return list(scores.tolist())
    chain, scores = [*above, *free, *below], rates.copy()
    scores[chain] = falling(rates[chain], sizes[chain])
    return [rounded(each) for each in scores.tolist()]


def scored(
    rule: Rule, score: Score, outcome: Label, counts: Sequence[Floats], schema: Schema, bound: ConfidenceBound
) -> Rule:
    """With the figures of the rows that it matches and decides. Whatever the score, the interval holds their rate."""
    matched, decided = (each.tolist() for each in counts)
    rule = with_statistics(replace(rule, outcome=outcome, score=score), matched, decided, schema, bound)
    assert rule.statistics
    expected = expected_at(rule.statistics, rule.confidence(schema), None, bound.design_effect)
    rate = decided[rule.statistics.own] / sum(decided) if any(decided) else expected.probability
    if not expected.low <= rate <= expected.high:
        own = expected_at(rule.statistics, rate, None, bound.design_effect)
        expected = expected._replace(low=min(expected.low, own.low), high=max(expected.high, own.high))
    return replace(rule, statistics=replace(rule.statistics, expected=expected))
