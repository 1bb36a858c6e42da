"""Rows by what decided them, their class and their time: all that a backtest needs of a table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.model import Model
from rulec.data.table import Dataset
from rulec.evaluate.evaluator import deciders_of
from rulec.evaluate.periods import step_among


@dataclass(frozen=True)
class Ledger:
    """An entry is a row, or rows that agree in `deciding`, `labels` and period.

    `deciding` has, for each of some models, the position of the deciding rule or, with no such rules, of the answer.
    `sizes` count rows whatever their weights, and `valued` those that are worth something. `values` are weighted.
    `step` is the length of a period where the times are numbers, and None where they are dates.
    """

    deciding: Sequence[Integers]
    labels: Integers
    sizes: Floats
    weights: Floats
    times: Floats | None = None
    step: float | None = None
    values: Floats | None = None
    valued: Floats | None = None

    @classmethod
    def of(cls, models: Sequence[Model], data: Dataset) -> "Ledger":
        deciding = [deciders_of(model, data.table) for model in models]
        step = values = valued = None
        if data.times is not None and not data.is_dated:
            step = step_among(data.times)
        if data.values is not None:
            values, valued = data.values * data.row_weights, np.where(data.values == 0, 0.0, 1.0)
        return cls(deciding, data.labels, np.ones(data.rows), data.row_weights, data.times, step, values, valued)
