"""A number in standard units, in which no tolerance or sum of squares depends on how it was measured."""

from dataclasses import dataclass, replace

import numpy as np

from rulec.core.limits import FEW_ROWS
from rulec.core.rules import RuleList
from rulec.core.target import Number
from rulec.core.tree import Tree
from rulec.data.table import Dataset

OUTWEIGHS_FEW = FEW_ROWS - 0.5  # x the heaviest row. Too few rows cannot weigh that much, and enough can.
_HEAVIEST = 4  # x the mean weight.


@dataclass(frozen=True)
class Units:
    """A number is `offset` + `scale` x its standard value."""

    offset: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, data: Dataset) -> "Units":
        """The mean and the standard deviation or, where the loss is about ratios, the mean alone."""
        assert isinstance(data.schema.target, Number)
        mean = float(np.average(data.labels, weights=data.weights))
        if data.schema.target.loss != "squared":
            return cls(0.0, mean or 1.0)
        spread = float(np.sqrt(np.average(np.square(data.labels - mean), weights=data.weights)))
        return cls(mean, spread if np.ptp(data.labels) and spread else 1.0)

    def standard_rows(self, data: Dataset) -> Dataset:
        return replace(data, labels=(data.labels - self.offset) / self.scale)

    def standard_rules(self, rules: RuleList) -> RuleList:
        outcomes = (
            replace(each, outcome=(float(each.label) - self.offset) / self.scale) for each in rules.with_default
        )
        return RuleList.of(rules.schema, outcomes)

    def own_tree(self, tree: Tree) -> Tree:
        """From one that grew on standard rows."""

        def own(weight: float, total: float, squares: float) -> tuple[float, ...]:
            offset, total, squares = self.offset, self.scale * total, self.scale**2 * squares
            return weight, total + offset * weight, squares + offset * (2 * total + offset * weight)

        return replace(tree, nodes=tuple(replace(each, statistics=own(*each.statistics)) for each in tree.nodes))


def counting_rows(data: Dataset) -> Dataset:
    """With any exposure scaled to average 1, so that a weight says how much evidence there is."""
    if not data.schema.exposure:
        return data
    return replace(data, weights=data.row_weights * (data.given_weights.sum() / data.row_weights.sum()))


def without_heavy_rows(data: Dataset) -> Dataset:
    """For a tree, which knows only weights. A leaf must outweigh the few heaviest rows, and should still be small."""
    if data.weights is None or not data.rows:
        return data
    return replace(data, weights=data.weights.clip(max=_HEAVIEST * data.weights.mean()))
