"""Finds the stretches of time in which a rule's rate was unlike its rate since, so that they shape nothing.

This is a scan statistic (Kulldorff, 1997): every run of periods is held against all later ones by a likelihood ratio,
for each rule and class. Whole periods are left out, so each rule's share of the rows stays true.
"""

from dataclasses import replace

import numpy as np

from rulec.core.arrays import Floats, Mask
from rulec.core.errors import counted, note
from rulec.core.model import Model
from rulec.core.schema import Kind
from rulec.core.values import Interval, NumberSet
from rulec.data.samples import periods_of
from rulec.data.table import Dataset
from rulec.dsl.printer import spell_value
from rulec.evaluate.design_effect import cells_of, design_effect_under
from rulec.evaluate.evaluator import numbers_of
from rulec.evaluate.ledger import Ledger
from rulec.evaluate.residuals import number_of
from rulec.evaluate.statistics import AnyStatistics, SufficientStatistics
from rulec.search.loss import LogLoss

_PERIODS = 40
_FALSE_ALARMS = 0.01  # Of tables in which nothing changes, at most (Bonferroni).
_LEAST_ODDS_RATIO = 1.5  # On many rows, any drift is significant.
_LEAST_KEPT, _FEWEST_OF_A_CLASS = 0.2, 10
_CHANCES = 100


def passed_spans(model: Model, rows: SufficientStatistics) -> tuple[Interval, ...]:
    if not rows.has_times:
        return ()
    ledger = _as_classes(model, rows.sample(0)) if rows.schema.is_numeric else rows.ledger([model])
    assert ledger.times is not None
    if not (is_dated := np.isfinite(ledger.times)).any():
        return ()
    # Each row counts once, whatever its weight: a heavy one is still a single draw.
    times, cells, sizes = ledger.times[is_dated], ledger.deciding[0][is_dated], ledger.sizes[is_dated]
    period = periods_of(times, _PERIODS, sizes)
    classes = ledger.labels.max() + 1 if rows.schema.is_numeric else len(rows.schema.classes)
    counts = np.zeros((classes, cells.max() + 1, period.max() + 1))
    np.add.at(counts, (ledger.labels[is_dated], cells, period), sizes)
    fewest = 0 if rows.schema.is_numeric else _FEWEST_OF_A_CLASS
    is_passed = _passed_periods(counts / design_effect_under(model, rows), fewest)
    edges = np.flatnonzero(np.diff(is_passed, prepend=False, append=False)).reshape(-1, 2)
    return tuple(
        Interval(float(times[period == start].min()), float(times[period == stop].min()), True, False)
        for start, stop in edges
    )


def _as_classes(model: Model, data: Dataset) -> Ledger:
    """A number is below, at or above the median of its rule's residuals, as in Mood's test, which no tail can sway.

    Whether a count is 0 depends on its exposure, so there the events stand against many chances for each expected one.
    """
    assert data.times is not None
    cells, expected, target = cells_of(model, data), numbers_of(model, data.table).values, number_of(data)
    residuals, ones = data.labels - expected, np.ones(data.rows)
    exposures = data.row_weights / data.given_weights
    if target.loss == "poisson" and (mean := np.average(data.labels, weights=exposures)):
        dispersion = max(np.square(exposures * residuals).sum() / (exposures @ data.labels), 1)
        amounts = np.concatenate([data.labels, ones * mean * _CHANCES]) * np.tile(exposures, 2) / dispersion
        return Ledger([np.tile(cells, 2)], np.repeat([0, 1], data.rows), amounts, amounts, np.tile(data.times, 2))
    for cell in np.unique(cells):
        residuals[cells == cell] -= np.quantile(residuals[cells == cell], 0.5, method="lower")
    return Ledger([cells], np.sign(residuals).astype(np.int64) + 1, ones, ones, data.times)


def _passed_periods(counts: Floats, fewest_of_a_class: int) -> Mask:
    """`counts` are by class, rule and period."""
    by_class, is_passed = counts.sum(axis=1), np.zeros(counts.shape[2], np.bool_)
    while run := _most_unlike_later(counts[:, :, (kept := np.flatnonzero(~is_passed))]):
        # A change seldom falls on a period's edge, so the neighbours go too.
        is_passed[kept[max(run.start - 1, 0) : min(run.stop + 1, len(kept) - 1)]] = True
    fewest = np.minimum(by_class.sum(axis=1) * _LEAST_KEPT, fewest_of_a_class)
    for period in np.flatnonzero(is_passed)[::-1]:
        left = by_class[:, ~is_passed].sum(axis=1)
        is_passed[period] = left.sum() >= _LEAST_KEPT * by_class.sum() and (left >= fewest).all()
    return is_passed


def _most_unlike_later(counts: Floats) -> range | None:
    from scipy.special import chdtri

    starts, stops = np.triu_indices(counts.shape[2], 1)
    if not len(starts):
        return None
    events = counts[:1] if len(counts) == 2 else counts
    totals = np.array([np.broadcast_to(counts.sum(axis=0), events.shape), events]).reshape(2, -1, counts.shape[2])
    before = totals.cumsum(axis=2) - totals
    within, later = before[..., stops] - before[..., starts], totals.sum(axis=2, keepdims=True) - before[..., stops]
    loss = LogLoss().least
    ratios = 2 * (loss(within + later) - loss(within) - loss(later))
    then, since = (np.log((hits + 0.5) / (rows - hits + 0.5)) for rows, hits in (within, later))
    ratios = np.where(abs(then - since) >= np.log(_LEAST_ODDS_RATIO), ratios, 0)
    best = int(ratios.max(axis=0).round(6).argmax())
    return range(starts[best], stops[best]) if ratios.max() > chdtri(1, _FALSE_ALARMS / ratios.size) else None


def like_the_latest(model: Model, rows: AnyStatistics) -> tuple[AnyStatistics, str]:
    """Also says which rows they lack, if any."""
    if not (spans := passed_spans(model, rows)):
        return rows, ""
    kept = rows.outside(NumberSet(spans))
    return kept, tell_of(spans, rows.rows - kept.rows, rows.sample(0))


def tell_of(spans: tuple[Interval, ...], rows: int, data: Dataset) -> str:
    kind = Kind.DATE if data.is_dated else Kind.NUMBER
    stretches = " and ".join(
        f"from {spell_value(each.low, kind)} to before {spell_value(each.high, kind)}" for each in spans
    )
    note(
        f"Left out {counted(rows, 'row')} {stretches}, when the rules' rates were unlike those since. If the latest "
        "outcomes are not all known yet, leave those rows out. To count every row, give --no-time and ignore the date."
    )
    return f"without the rows {stretches}"


def noting(model: Model, lacking: str) -> Model:
    """The evidence says which rows its figures leave out."""
    origin = model.provenance
    if not (origin and lacking):
        return model
    return replace(model, provenance=replace(origin, origin=f"{origin.origin}, {lacking}"))
