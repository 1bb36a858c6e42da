"""What a search for money follows: each row's probability times its known value, in units of what a review costs."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.constraints import Constraints
from rulec.core.errors import RulecError, counted, shown
from rulec.core.progress import no_progress
from rulec.data.table import Dataset
from rulec.search.additive import AdditiveSearch
from rulec.search.binned_rows import FEWEST_ROWS, BinnedRows
from rulec.search.falling_list import FallingSearch
from rulec.search.histogram import Conjunction
from rulec.search.scores import shrunk

_CAPPED = 0.005  # The share of the rows whose values are drawn in.
_TYPICAL = 3.0  # A row that is worth its review holds about so many times what the last such row does.


class Risks(NamedTuple):
    """Each row's probability. Scores rest on the `fitted` ones, and the search for money on the `hedged`."""

    fitted: Floats
    hedged: Floats


class Stakes(NamedTuple):
    """`values` are in units of `price`, the money to expect of a typical row that is worth its review."""

    values: Floats
    price: float


def require_values(data: Dataset, name: str) -> None:
    if data.values is None:
        raise RulecError(f"The rules go for the money in {shown(name)}, and the table has no such column.")
    column = data.table.columns.get(name)
    if column is not None and (missing := int(column.missing.sum())):
        raise RulecError(
            f"The value, {shown(name)}, is missing in {counted(missing, 'row')}. "
            "Fill it in, with 0 if nothing is at stake."
        )
    if negative := int((data.values < 0).sum()):
        raise RulecError(
            f"The value, {shown(name)}, is negative in {counted(negative, 'row')}. It is what catching an event gains, "
            "so make it 0 or more, or leave those rows out."
        )
    if not data.values.any():
        raise RulecError(f"The value, {shown(name)}, is 0 in every row, so there is no money to catch.")


def modelled_risks(rows: BinnedRows, values: Floats) -> Risks:
    """A large value would magnify the noise of a label, or of a teacher, so the risks come from smooth models.

    A pocket among the few large `values` is easily missed, so a search weighted by them offers rules, which must then
    pay by the count. Those few rows can also lack events by luck, and to believe that would lose most of the money.
    So a risk is raised halfway to that of models whose tests beat chance (the risk inflation criterion).
    """
    shares = values / (values.mean() or 1.0)
    weighted = replace(rows, real=rows.real * shares[: rows.real.shape[1]], soft=rows.soft * shares)
    offered = FallingSearch(weighted, Constraints(), 1.0).run(no_progress).rules
    fitted, luck = _stacked(rows, offered, 1.0), math.log1p(np.count_nonzero(rows.sizes))
    sure = _stacked(rows, offered, luck / rows.penalty) if 0 < rows.penalty < luck else fitted
    return Risks(fitted, np.maximum(fitted, (fitted + sure) / 2))


def _stacked(rows: BinnedRows, offered: Sequence[Conjunction], brevity: float) -> Floats:
    """Each row's probability by a risk list and an additive model, blended as fits the labels best."""
    search = FallingSearch(rows, Constraints(), brevity)
    search.offered = list(offered)
    rules = search.run(no_progress).rules
    deciding = search.splits.deciding(rules)
    soft, (counts, hits) = rows.by_group(deciding, len(rules) + 1)
    by_list = shrunk(counts, hits, rows.loss.value(soft), rows.trust)[deciding]
    by_sum = AdditiveSearch(rows, Constraints(), brevity).run(no_progress).fit.values
    blends = [share * by_list + (1 - share) * by_sum for share in np.linspace(0, 1, 5)]
    losses = [rows.loss.of_groups(rows.real, each[: rows.real.shape[1]]).sum().round(6) for each in blends]
    return np.asarray(blends[int(np.argmin(losses))])


def winsorised(values: Floats) -> Floats:
    """The largest count as much as the next, so that a few huge cases cannot buy a rule."""
    positive = np.sort(values[values > 0])
    capped = min(max(int(_CAPPED * len(positive)), FEWEST_ROWS), len(positive) // 10)
    return np.minimum(values, positive[-1 - capped]) if len(positive) else values


def stakes_of(
    values: Floats, sources: Integers, risks: Floats, weights: Floats, budget: float | None, review_cost: float
) -> Stakes:
    """For rows that have the values of their `sources`. A budget raises the price, as fewer rows fit."""
    expected = risks * values
    last = np.quantile(expected, 1 - budget, weights=weights, method="inverted_cdf") if budget else 0.0
    price = _TYPICAL * float(max(review_cost, last) or np.average(expected, weights=weights) or 1.0)
    return Stakes(values[sources] / price, price)
