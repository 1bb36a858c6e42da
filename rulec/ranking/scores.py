"""Each rule's score: the rate of the ranked class to expect among new rows that it decides."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.assertions import Keeps
from rulec.core.estimate import Estimator
from rulec.core.numbers import round_count
from rulec.core.rules import Rule, Score
from rulec.core.schema import Label, Schema
from rulec.core.scorecard import Model, Scorecard
from rulec.evaluate.expectation import expected_at
from rulec.evaluate.statistics import with_statistics
from rulec.evaluate.tally import Tally

_LEAST = 1e-6
_TRUST_IN_OLD = 5.0  # In rows. It matters only for a rule that decides few.


def shrunk(counts: Floats, hits: Floats, priors: Floats, trust: float) -> Floats:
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
    return float(f"{max(score, _LEAST):.2g}") if score < 0.01 else min(round(score, 3), 0.999)


def rescored(model: Model, rows: Tally, estimator: Estimator) -> Model:
    """With scores and figures from these rows. Each rule keeps its class, and its score if its counts are the same."""
    assert model.ranked is not None
    counts, own = list(rows.rule_counts(model)), rows.schema.class_index[model.ranked]
    decided = np.array([each for _, each in counts])
    sizes, old = decided.sum(axis=1), np.array([rule.score.value if rule.score else 0.0 for rule in model.deciders])
    is_same = [
        rule.stated and rule.statistics and rule.statistics.decided == tuple(map(round_count, each.tolist()))
        for rule, each in zip(model.deciders, decided, strict=True)
    ]
    rates = np.where(list(map(bool, is_same)), old, shrunk(sizes, decided[:, own], old, _TRUST_IN_OLD))
    return model.with_deciders(
        scored(rule, Score(model.ranked, score), rule.outcome, each, rows.schema, estimator)
        for rule, score, each in zip(model.deciders, in_order(model, rates, sizes), counts, strict=True)
    )


def in_order(model: Model, rates: Floats, sizes: Floats) -> list[float]:
    """Scores that never rise, but after a locked rule or a knock-out, which stands where it does for other reasons."""
    exempt = len(model.knock_outs) if isinstance(model, Scorecard) else 0
    free = [at for at, rule in enumerate(model.deciders) if at >= exempt and not (rule.locked and rule.conditions)]
    # But where a rising input can carry a row into such a rule, or out of it, its score has to lie beyond all others.
    moving = {each.name for each in model.assertions if isinstance(each, Keeps)}
    is_moved = [
        any(each.name in moving for each in model.schema.behind(test.feature for test in rule.conditions))
        for rule in model.deciders[: free[0]]
    ]
    bound = range(is_moved.index(True), free[0]) if any(is_moved) else range(0)
    above = [at for at in bound if model.deciders[at].outcome == model.ranked]
    chain, scores = [*above, *free, *(at for at in reversed(bound) if at not in above)], rates.copy()
    scores[chain] = falling(rates[chain], sizes[chain])
    return [rounded(each) for each in scores.tolist()]


def scored(
    rule: Rule, score: Score, outcome: Label, counts: Sequence[Floats], schema: Schema, estimator: Estimator
) -> Rule:
    """With the figures of the rows that it matches and decides."""
    matched, decided = (each.tolist() for each in counts)
    rule = with_statistics(replace(rule, outcome=outcome, score=score), matched, decided, schema, estimator)
    assert rule.statistics
    expected = expected_at(rule.statistics, rule.confidence(schema))
    return replace(rule, statistics=replace(rule.statistics, expected=expected))
