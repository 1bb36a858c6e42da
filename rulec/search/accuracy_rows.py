"""The rows that the search for a list works on, and what each answer would cost on each."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rulec.core.arrays import Bits, Floats, Integers
from rulec.core.constraints import Constraints
from rulec.core.errors import RulecError
from rulec.core.rules import Rule
from rulec.core.settings import Costs
from rulec.data.bins import QUANTILE_BINS, Binned, fine_bins
from rulec.data.table import Dataset
from rulec.data.units import Units
from rulec.data.weights import reweighted
from rulec.evaluate.covers import Covers, pack, places
from rulec.evaluate.match import holding
from rulec.search.loss import CostLoss, cost_matrix, stakes_of


@dataclass(frozen=True)
class SearchData:
    """`rows` has the `real` rows, then any synthetic ones. `loss` has a row per class and a column per row."""

    real: Dataset
    costs: Floats
    rows: Dataset
    loss: Floats
    class_weights: Floats
    more_candidates: tuple[Rule, ...] = ()
    is_for_reading: bool = True
    teachers_error: float = 0.0
    rows_taken: int = 0  # By the leading rules, from those that were drawn.
    share_drawn: float = 1.0  # Of the rows in memory.
    units: Units | None = None  # Of a number, whose rows are in standard units, and have no costs.

    @classmethod
    def of(cls, data: Dataset, given_costs: Costs, class_weights: Floats | None = None) -> "SearchData":
        """`class_weights` are already within the rows' weights."""
        if data.schema.is_numeric:
            data = (units := Units.of(data)).standard_rows(data)
            return cls(data, np.zeros((1, 1)), data, np.zeros((1, data.rows)), np.ones(1), units=units)
        costs, counts = cost_matrix(data, given_costs), data.class_counts()
        factors = np.ones(len(counts)) if class_weights is None else np.where(class_weights > 0, class_weights, 1)
        factors = factors * (counts / factors).sum() / counts.sum()
        loss = CostLoss(costs).of_rows(data.labels[:, None], np.arange(len(costs))).T
        return cls(data, costs, data, loss * data.row_weights, factors)

    @property
    def row_stake(self) -> float:
        """What one row weighs in the loss, on average over the loss. The loss is noisier by this factor (Kish)."""
        stakes = stakes_of(self.costs)
        return round(float(np.average(stakes * self.class_weights, weights=self.real.class_counts() * stakes)), 9)

    def judged_by(self, real: Dataset) -> "SearchData":
        """The same search, with supports and estimates that count these labels of the real rows."""
        if not self.is_augmented:
            return replace(self, real=real, rows=real)
        labels = np.concatenate([real.labels, self.rows.labels[real.rows :]])
        return replace(self, real=real, rows=replace(self.rows, labels=labels))

    @property
    def rows_drawn(self) -> int:
        return self.real.rows + self.rows_taken

    @property
    def is_augmented(self) -> bool:
        return self.rows is not self.real

    @cached_property
    def evidence(self) -> Floats:
        """Each bit's weight in a rule's support and estimate, which is 0 for a synthetic row."""
        return self.covers.laid_out(np.concatenate([self.real.row_weights, np.zeros(self.rows.rows - self.real.rows)]))

    def weigh(self, cover: Bits, label: int) -> tuple[float, float]:
        """The evidence of the covered rows that have this class, and of them all."""
        if self.real.weights is None:
            return self.covers.sizes(cover & self.real_rows if self.is_augmented else cover, label)
        rows = places(cover & self.real_rows)
        evidence = self.evidence.take(rows)
        return float(np.where(self.labels.take(rows) == label, evidence, 0).sum()), float(evidence.sum())

    @cached_property
    def real_rows(self) -> Bits:
        return pack(self.evidence > 0)

    @cached_property
    def labels(self) -> Integers:
        """Each bit's class."""
        return self.covers.laid_out(self.rows.labels.astype(np.min_scalar_type(len(self.loss))))

    @cached_property
    def guide(self) -> Dataset:
        """The real rows, each class weighted by what its mistakes cost, for the steps that count rows."""
        return self.real if self.stakes is None else reweighted(self.real, self.stakes[self.real.labels])

    @property
    def stakes(self) -> Floats | None:
        """None if all classes' mistakes cost the same."""
        stakes = stakes_of(self.costs)
        return None if np.ptp(stakes) < 1e-12 else np.maximum(stakes, 1e-6)

    @cached_property
    def binned(self) -> Binned:
        return fine_bins(self.rows, QUANTILE_BINS)

    @cached_property
    def covers(self) -> Covers:
        return Covers(self.rows)

    @cached_property
    def real_covers(self) -> Covers:
        return self.covers if not self.is_augmented else Covers(self.real)

    @cached_property
    def guide_covers(self) -> Covers:
        return self.real_covers if self.guide is self.real else Covers(self.guide)


def open_rows(data: Dataset, constraints: Constraints) -> tuple[Integers, Dataset]:
    """The rows that the leading rules leave to the search, without the inputs that it may not test."""
    is_open = np.ones(data.rows, np.bool_)
    for rule in constraints.leading:
        is_open &= ~holding(rule.conditions, data.table)
    if not is_open.any():
        raise RulecError("The locked rules and the assertions decide every row, so there is nothing left to learn.")
    rows, data = np.flatnonzero(is_open), data.without(constraints.hidden) if constraints.hidden else data
    return rows, data if len(rows) == data.rows else data.take(rows)
