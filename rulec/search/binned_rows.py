"""The rows that the falling list and the additive model are searched on, and what a condition must gain on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.schema import Feature
from rulec.data.bins import bins_of, coarse_binner
from rulec.data.table import Table
from rulec.search.histogram import CoarseBins
from rulec.search.loss import SmoothLoss

BINS = 32
# A condition must save this share of the loss, and this many times the share that one row of evidence is.
_LEAST_SAVING, _ROWS_SAVED = 0.0015, 0.12
DIGIT_LENGTH = 0.1  # Of a condition, for each digit of a threshold after the first.
FEWEST_ROWS = 8  # In a rule or a band, unless the table is tiny.


def penalty_of(loss: SmoothLoss, totals: Floats) -> float:
    """The loss that a condition must save on rows with these totals."""
    return float(loss.least(totals)) * (_LEAST_SAVING + _ROWS_SAVED / max(loss.evidence(totals), 1.0))


@dataclass(frozen=True)
class BinnedRows(CoarseBins):
    """The real rows, then any synthetic ones.

    The search follows the `soft` statistics, in which a teacher may have a say. `real` are the real rows' own.
    A rule or a band has at least `fewest` of those rows. The teacher's value for a group is worth `trust` of them.
    """

    loss: SmoothLoss
    real: Floats
    soft: Floats
    fewest: float
    trust: float = 0.0
    directions: Sequence[int] = ()  # For each input: 1 if the value may only rise with it, -1 only fall, else 0.

    @classmethod
    def of(
        cls,
        features: Sequence[Feature],
        table: Table,
        loss: SmoothLoss,
        real: Floats,
        min_support: float,
        stakes: Floats | None = None,
        bins: int = BINS,
    ) -> "BinnedRows":
        """With no teacher. The bins are made from the real rows, with which the table starts.

        Half of them follow any `stakes`.
        """

        def values(group: Integers, groups: int) -> Floats:
            return np.asarray(loss.value(_totals(real, group, groups)))

        mass, first = loss.mass(real), slice(real.shape[1])
        if stakes is not None and stakes.any():
            mass = mass / mass.sum() + stakes / stakes.sum()
        inputs = [coarse_binner(each, table.columns[each.name].take(first), bins, mass, values) for each in features]
        fewest = max(min(FEWEST_ROWS, real[0].sum() / 10), min_support)
        return cls(inputs, bins_of(inputs, table), loss, real, real, fewest)

    def direction(self, at: int) -> int:
        return self.directions[at] if self.directions else 0

    @property
    def penalty(self) -> float:
        return penalty_of(self.loss, self.real.sum(axis=1))

    @cached_property
    def sizes(self) -> Floats:
        """The real rows of each input in each bin."""
        return np.asarray(self.histogram(slice(self.real.shape[1]), self.real[:1])[0])

    def by_group(self, group: Integers, groups: int) -> tuple[Floats, Floats]:
        """The soft totals of each group, and the real ones."""
        real = _totals(self.real, group, groups)
        return real if self.soft is self.real else _totals(self.soft, group, groups), real


def _totals(statistics: Floats, group: Integers, groups: int) -> Floats:
    return np.array([np.bincount(group[: len(each)], each, groups) for each in statistics], np.float64)
