"""What a ranking search follows: each row's label, tempered by a teacher's probability, and synthetic rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.settings import Settings
from rulec.data.table import Dataset, Table
from rulec.search.binned_rows import BinnedRows
from rulec.search.loss import LogLoss, MoneyLoss
from rulec.search.money import modelled_risks, stakes_of, winsorised
from rulec.teachers.blend import beats_chance, blended_shares
from rulec.teachers.munge import SyntheticRows, munge

# With fewer rows a teacher knows nothing. With more of the rarer class, the labels say enough.
_DISTIL_FROM, _DISTIL_UP_TO = 50, 2000
_MOST_ROWS, _MOST_TEACHER_ROWS = 50_000, 10_000
_SYNTHETIC_UP_TO, _SYNTHETIC_ROWS, _TREES = 2000, 4000, 100
_SAY, _SYNTHETIC_SAY = 0.7, 0.5  # The teacher's part of a real row's target, and the synthetic rows' part of all.
# In rows of a rule's own. A model that was fitted to those rows adds little to them.
_TRUST, _TRUST_IN_FITTED = 100.0, 20.0

# The probability of the event for each of the rows given, and then for the synthetic rows made from them.
Teacher = Callable[[Integers, SyntheticRows], Floats]


class RiskRows(NamedTuple):
    """`table` has the real rows that were kept, and `risks` their probabilities. Money is in units of `price`."""

    binned: BinnedRows
    table: Table
    risks: Floats
    price: float = 1.0


def risk_rows(data: Dataset, ranked: int, settings: Settings, min_support: float, model: Teacher | None) -> RiskRows:
    """Without a `model` to ask, a teacher is fitted, which judges each row without having seen it."""
    rng, labels = np.random.default_rng(settings.seed), (data.labels == ranked).astype(np.intp)
    real = replace(data, schema=data.schema.with_classes((False, True)), labels=labels)
    distils = bool(model) or (data.rows >= _DISTIL_FROM and real.class_counts().min() <= _DISTIL_UP_TO)
    kept, real = _case_control(real, _MOST_TEACHER_ROWS if distils and not model else _MOST_ROWS, rng)
    weights, features, events = real.row_weights, real.schema.features, real.labels.astype(np.float64)
    table, risks, trust = real.table, events, 0.0
    sources: Integers = np.arange(real.rows)
    if distils and features and real.rows > 1:
        synthetic = munge(real, _SYNTHETIC_ROWS if real.rows <= _SYNTHETIC_UP_TO else 0, rng)
        risks = model(kept, synthetic) if model else blended_shares(real, synthetic, _TREES, rng)[1]
        risks = _at_base_rate(risks, weights, real.class_counts()[1])
        table, sources = synthetic.table, synthetic.sources.get(settings.value, synthetic.origin)
        trust = _TRUST_IN_FITTED if model else _TRUST
        if len(made := weights[synthetic.origin[real.rows :]]):
            weights = np.append(weights * (1 - _SYNTHETIC_SAY), made * (_SYNTHETIC_SAY * weights.sum() / made.sum()))
    loss = LogLoss()
    at_stake = None if settings.value is None or real.values is None else winsorised(real.values)
    stakes = None if at_stake is None else at_stake * real.row_weights
    rows = BinnedRows.of(features, table, loss, loss.statistics(real.row_weights, events), min_support, stakes)
    if trust:
        # Both make noise look like a rule: a budget asks for rules, and a group repeats its luck.
        is_doubted = not model and (settings.budget is not None or real.groups is not None)
        if is_doubted and not beats_chance(risks[: real.rows], events, real.row_weights):
            risks = np.full(len(risks), np.average(events, weights=real.row_weights))
        else:
            if not model and real.groups is not None:
                risks = _recalibrated(risks, events, real.row_weights)
            risks[: real.rows] = _SAY * risks[: real.rows] + (1 - _SAY) * events
        rows = replace(rows, soft=loss.statistics(weights, risks), trust=trust)
    if at_stake is None:
        return RiskRows(rows, real.table, risks[: real.rows])
    (risks, hedged), goal = modelled_risks(rows, at_stake[sources]), (settings.budget, settings.review_cost)
    values, price = stakes_of(at_stake, sources, hedged[: real.rows], real.row_weights, *goal)
    own, soft = (MoneyLoss().statistics(each, (hedged * values)[: len(each)]) for each in (real.row_weights, weights))
    rows = replace(BinnedRows.of(features, table, MoneyLoss(), own, min_support), soft=soft, trust=trust)
    return RiskRows(rows, real.table, risks[: real.rows], price)


def _recalibrated(risks: Floats, events: Floats, weights: Floats) -> Floats:
    """A teacher takes repeats for evidence, and is too sure. Its calibration slope on the real rows draws it in."""
    rate = np.average(events, weights=weights)
    apart = risks[: len(events)] - rate
    slope = float(weights @ (apart * (events - rate)) / (weights @ apart**2))
    return np.asarray(rate + min(slope, 1.0) * (risks - rate)).round(6)


def _case_control(data: Dataset, most: int, rng: np.random.Generator) -> tuple[Integers, Dataset]:
    """At most so many rows. The rarer class keeps up to half of them, and weights make up for those left out.

    The largest values are strata of their own, since the rows to flag are among them.
    """
    if data.rows <= most:
        return np.arange(data.rows), data
    strata = data.labels
    if data.values is not None:
        strata = np.where(data.values > np.quantile(data.values, 1 - most / 2 / data.rows), strata + 2, strata)
    sizes = np.bincount(strata)
    cap = np.count_nonzero(np.minimum(sizes, np.arange(1, most + 1)[:, None]).sum(axis=1) <= most)
    wanted = np.minimum(sizes, cap)
    drawn = [rng.choice(np.flatnonzero(strata == at), each, replace=False) for at, each in enumerate(wanted)]
    sample = data.take(kept := np.sort(np.concatenate(drawn)))
    return kept, replace(sample, weights=sample.row_weights * (sizes / np.maximum(wanted, 1))[strata[kept]])


def _at_base_rate(probabilities: Floats, weights: Floats, events: float) -> Floats:
    """With their odds scaled until the real rows' add up to their events, since a model may have weighted classes."""
    odds = probabilities.clip(1e-6, 1 - 1e-6) / (1 - probabilities.clip(1e-6, 1 - 1e-6))
    for _ in range(20):
        found = weights @ (odds / (1 + odds))[: len(weights)]
        odds *= events / found * (weights.sum() - found) / max(weights.sum() - events, 1e-9)
    return np.asarray(odds / (1 + odds)).round(6)
