"""The additive search's sums and exact gains, against plain least squares on the rows."""

import numpy as np
import pytest

from rulec.core.constraints import Constraints
from rulec.core.schema import Feature, Kind
from rulec.data.table import OrderedColumn, Table
from rulec.search.additive_number import NumberSearch
from rulec.search.binned_rows import BinnedRows
from rulec.search.histogram import BinSplit
from rulec.search.least_squares import Pieces, Ramp
from rulec.search.loss import SquaredLoss
from rulec.search.slopes import slope_swaps

PAIRS = [(BinSplit(0, tuple(range(1, stop)), 1.0), BinSplit(1, tuple(range(9, 20)), 1.0)) for stop in (8, 15)]
RAMPS = [Ramp(0, 2, 9), Ramp(0, 9, 20), Ramp(1, 0, 12)]


@pytest.fixture(params=range(3))
def search(request):
    random = np.random.default_rng(request.param)
    one, noise, other = random.normal(size=(3, 3000))
    columns = {"a": np.where(random.random(3000) < 0.1, np.nan, one), "b": np.exp(one + other)}
    table, loss = Table({name: OrderedColumn(each) for name, each in columns.items()}, 3000), SquaredLoss()
    statistics = loss.statistics(random.uniform(0.5, 1.5, 3000), np.sin(2 * one) + noise)
    rows = BinnedRows.of([Feature(name, Kind.NUMBER) for name in columns], table, loss, statistics, 0.0)
    return NumberSearch(Pieces.of(rows, table, has_slopes=True), Constraints(), 1.0, 1.0)


def test_the_normal_equations_are_those_of_the_rows(search):
    design = [(), PAIRS[0], (BinSplit(0, (0, 3, 4), 1.0),), *RAMPS, PAIRS[1]]
    columns, (weights, totals, _) = np.array([search.pieces.column(each) for each in design]), search.rows.soft
    products, targets = search.squares.normal_equations(design)
    assert products == pytest.approx((columns * weights) @ columns.T)
    assert targets == pytest.approx(columns @ totals)


def test_a_swap_of_slopes_saves_what_it_promises(search):
    search.dispersion = 1e-6  # So that the ridge does not count.
    now = search._solved({}, (*RAMPS, PAIRS[0]))
    swaps = list(slope_swaps(search.squares, search.possible, now.design, now.fit, search.dispersion))
    assert {len(each.added) - len(each.removed) for each in swaps} == {-1, 0, 1}
    for saving, removed, added in swaps:
        after = search._solved({}, (*(each for each in now.others if each not in removed), *added))
        assert now.fit.loss - after.fit.loss == pytest.approx(saving, rel=1e-3, abs=10)
