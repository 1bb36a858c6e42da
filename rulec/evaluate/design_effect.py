"""How many rows are worth one independent row, where groups repeat: the design effect (Kish, 1965).

It is the variance of the groups' summed residuals over what independent rows would give, which comes to
1 + (group size - 1) x the residuals' correlation within a group. So repeats with independent outcomes count in full.
"""

from dataclasses import replace

import numpy as np

from rulec.core.arrays import Integers
from rulec.core.estimate import ConfidenceBound
from rulec.core.model import Model
from rulec.data.samples import periods_of
from rulec.data.table import Dataset
from rulec.evaluate.evaluator import answers_of, numbers_of, predicted_labels
from rulec.evaluate.statistics import MemoryStatistics, SufficientStatistics

_BANDS = 20  # Of the answers of a sum.


def design_effect(data: Dataset, cells: Integers) -> float:
    """A row's residual is from the class shares of its cell, or from its mean."""
    if data.groups is None:
        return 1.0
    counts = data.schema.target.summed(data.labels, data.weights, cells, int(cells.max()) + 1)
    together = apart = 0.0
    means = counts / np.maximum(data.schema.target.weight(counts), 1e-300)
    for label in range(data.schema.sums):
        seen, expected = (data.labels, means[1]) if data.schema.is_numeric else (data.labels == label, means[label])
        residuals = (seen - expected[cells]) * data.row_weights
        together += float(np.square(np.bincount(data.groups, residuals)).sum())
        apart += float(residuals @ residuals)
    return round(max(together / apart, 1.0), 2) if apart else 1.0


def beyond_sample(effect: float, share: float) -> float:
    """Drawing a share of the rows at random thins out each row's fellows by that share."""
    return round(1 + (effect - 1) / min(share, 1), 2)


def cells_of(model: Model, data: Dataset) -> Integers:
    """Each row's deciding rule or, with no such rules, its answer."""
    if model.schema.is_numeric:
        values, deciding = numbers_of(model, data.table)
        return np.asarray(periods_of(values, _BANDS) if deciding is None else deciding, np.int64)
    found = answers_of(model, data.table).deciding if model.decision_rules else predicted_labels(model, data)
    return np.asarray(found, np.int64)


def design_effect_under(model: Model, rows: SufficientStatistics) -> float:
    if not rows.repeats_groups:
        return 1.0
    data = rows.data if isinstance(rows, MemoryStatistics) else rows.sample(0)
    return beyond_sample(design_effect(data, cells_of(model, data)), data.rows / rows.rows)


def as_evidence(data: Dataset, effect: float) -> Dataset:
    """Weighted so that whatever counts rows, such as an estimate or the price of a condition, counts evidence."""
    return data if effect == 1 else replace(data, weights=data.row_weights / effect, unscaled=data.given_weights)


def counting_groups(bound: ConfidenceBound, model: Model, rows: SufficientStatistics) -> ConfidenceBound:
    return replace(bound, design_effect=design_effect_under(model, rows))
