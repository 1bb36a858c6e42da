"""A new kind of target takes only a new loss: those of a number, through the searches as they are."""

import numpy as np
import pytest
from sklearn.metrics import mean_tweedie_deviance

from rulec.core.constraints import Constraints
from rulec.core.progress import no_progress
from rulec.core.settings import Settings
from rulec.data.training_set import read_training
from rulec.evaluate.match import holding
from rulec.search.additive import AdditiveSearch
from rulec.search.binned_rows import BinnedRows
from rulec.search.falling_list import FallingSearch
from rulec.search.histogram import histogram
from rulec.search.loss import NUMBER_LOSSES, LogLoss, PoissonLoss, SquaredLoss


def inputs(rng, count):
    return {"age": rng.integers(18, 80, count), "zone": rng.choice([*"abcde"], count), "noise": rng.normal(size=count)}


def binned(table, loss, outcomes, exposures=1):
    count = len(table["age"])
    data, _ = read_training(table, np.arange(count) % 2, Settings())
    return data.table, BinnedRows.of(
        data.schema.features, data.table, loss, loss.statistics(exposures * np.ones(count), outcomes), 0
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("unit", [0.001, 1, 1000])
def test_the_falling_list_recovers_planted_amounts_by_squared_loss(seed, unit):
    rng = np.random.default_rng(seed)
    table = inputs(rng, 4000)
    is_young, is_dear = table["age"] < 30, np.isin(table["zone"], ["b", "d"])
    planted = [is_young & is_dear, table["age"] >= 60]
    columns, rows = binned(table, SquaredLoss(), unit * (np.select(planted, [50, 20], -5) + rng.normal(0, 4, 4000)))

    search = FallingSearch(rows, Constraints(), 1.0)
    rules = search.run(no_progress).rules

    assert np.array_equal([holding(search.splits.conditions(rule), columns) for rule in rules], planted)
    totals, _ = rows.by_group(search.splits.deciding(rules), 3)
    assert rows.loss.value(totals) / unit == pytest.approx([50, 20, -5], abs=0.7)


@pytest.mark.parametrize("seed", range(3))
def test_the_additive_model_recovers_planted_rates_by_poisson_loss(seed):
    rng = np.random.default_rng(seed)
    table = inputs(rng, 20_000)
    rates = 0.4 * np.where(table["age"] < 30, 2, 1) * np.where(np.isin(table["zone"], ["b", "d"]), 0.5, 1)
    # Exposure follows the input that has no effect, so a search that ignored it would use that input.
    years = rng.uniform(0.2, 1, 20_000) * np.where(table["noise"] > 0, 4, 1)
    _, rows = binned(table, PoissonLoss(), rng.poisson(rates * years) / years, years)

    model = AdditiveSearch(rows, Constraints(), 1.0).run(no_progress)

    assert {rows.inputs[at].feature.name: bands.max() for at, bands in model.bands.items()} == {"age": 1, "zone": 1}
    assert model.fit.values == pytest.approx(rates, rel=0.06)


@pytest.mark.parametrize(("name", "power"), [("squared", 0), ("poisson", 1), ("gamma", 2)])
def test_the_loss_of_a_number_is_half_the_deviance_of_scikit_learn(name, power):
    loss, (weights, outcomes, values) = NUMBER_LOSSES[name], np.random.default_rng(0).gamma(2, size=(3, 50))
    found = 2 * loss.of_groups(loss.statistics(weights, outcomes), values).sum() / weights.sum()
    assert found == pytest.approx(mean_tweedie_deviance(outcomes, values, sample_weight=weights, power=power))


@pytest.mark.parametrize("loss", [LogLoss(), *NUMBER_LOSSES.values()])
def test_the_derivatives_are_those_of_the_loss(loss):
    margins, step = np.array([-3, 0.2, 2]), 1e-4
    totals = loss.statistics(np.array([2, 5, 0.5]), np.array([1, 0.3, 0.1]))
    below, at, above = (loss.of_groups(totals, loss.inverse_link(margins + each)) for each in (-step, 0, step))
    gradients, hessians = loss.derivatives(totals, loss.inverse_link(margins))
    assert gradients == pytest.approx((above - below) / (2 * step))
    assert hessians == pytest.approx((above - 2 * at + below) / step**2, rel=1e-4)


@pytest.mark.parametrize("count", [0, 50, 100_000])
def test_a_histogram_sums_each_input_alone(count):
    rng, widths = np.random.default_rng(0), np.array([3, 256, 1, 40, 7])
    bins, statistics = rng.integers(widths, size=(count, 5)).astype(np.uint8), rng.normal(size=(2, count))
    alone = [[np.bincount(bins[:, at], each, width) for at, width in enumerate(widths)] for each in statistics]
    assert np.array_equal(histogram(bins, widths, statistics), [np.concatenate(each) for each in alone])
