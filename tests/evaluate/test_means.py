import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from rulec.core.estimate import ConfidenceBound, mean_interval
from rulec.core.model import Model
from rulec.core.rules import Condition, Provenance, Rule, RuleList
from rulec.core.schema import Feature, Kind, Schema
from rulec.core.target import Number
from rulec.core.values import NumberSet
from rulec.data.table import Dataset, OrderedColumn, Table
from rulec.evaluate.accuracy import UnseenAccuracy, performance_of
from rulec.evaluate.figures import measure, with_expectations
from rulec.evaluate.statistics import MemoryStatistics


def steps(target, x, y, weights=None, cut=0.5):
    schema = Schema(target, (Feature("x", Kind.NUMBER),))
    low = Rule("low", (Condition("x", NumberSet.below(cut, closed=False)),), 1.0)
    data = Dataset(schema, Table({"x": OrderedColumn(x)}, len(x)), y, weights)
    return Model.of(RuleList(schema, (low,), Rule("default", (), 3.0))), MemoryStatistics(data)


@pytest.mark.parametrize(("loss", "power"), [("squared", 0), ("poisson", 1), ("gamma", 2)])
def test_the_deviance_is_that_of_scikit_learn(loss, power):
    random = np.random.default_rng(0)
    x, weights = random.random(300), random.integers(1, 4, 300).astype(float)
    expected = np.where(x < 0.5, 1.0, 3.0)
    y = random.poisson(expected).astype(float) if loss == "poisson" else random.gamma(2, expected / 2)
    model, rows = steps(Number("y", loss), x, y, weights)
    found = performance_of(model, rows)
    assert found.value == pytest.approx(metrics.d2_tweedie_score(y, expected, sample_weight=weights, power=power))
    assert found.mae == pytest.approx(metrics.mean_absolute_error(y, expected, sample_weight=weights))
    assert found.rmse**2 == pytest.approx(metrics.mean_squared_error(y, expected, sample_weight=weights))
    unseen = UnseenAccuracy("held-out", found, "300 rows")
    assert UnseenAccuracy.of(unseen.recorded_in(model)) == unseen


def test_the_interval_of_a_mean_is_students():
    y = np.random.default_rng(1).normal(5, 2, 12)
    wanted = stats.ttest_1samp(y, 0).confidence_interval()
    assert mean_interval(y.mean(), y.var() * 12, 12, 12, "squared") == pytest.approx(tuple(wanted))


def test_intervals_cover_a_rare_rate_over_uneven_exposures():
    random, covered = np.random.default_rng(2), []
    for _ in range(200):
        x, years = random.random(200), random.uniform(0.02, 1, 200)
        model, rows = steps(Number("n", "poisson", "years"), x, random.poisson(0.1 * years) / years, years)
        covered += [
            each.interval[0] <= 0.1 <= each.interval[1] for each in measure(model, rows, ConfidenceBound()).with_default
        ]
    assert 0.94 <= np.mean(covered) < 1


def test_no_figure_tells_one_row():
    random = np.random.default_rng(3)
    x, y = np.arange(100.0), random.normal(1000, 100, 100)
    model, rows = steps(Number("y"), x, y, cut=1)
    alone, rest = with_expectations(measure(model, rows, ConfidenceBound()), Provenance("", optimism=1)).with_default
    assert (alone.statistics.decided, alone.interval, alone.support) == ((1, 1, 1), None, 1)
    assert abs(y.sum() - rest.statistics.decided[1] - y[0]) > 5
    assert rest.interval[0] < y[1:].mean() < rest.interval[1]


@pytest.mark.parametrize("target", [Number("y"), Number("y", "gamma"), Number("y", "gamma", "insured")])
def test_intervals_cover_a_mean_whose_weights_are_amounts(target):
    random, of_rules, of_segments = np.random.default_rng(4), [], []
    for _ in range(150):
        model, rows = steps(target, random.random(400), random.gamma(8, 0.25, 400), random.lognormal(6, 1, 400))
        of_rules += [each.interval for each in measure(model, rows, ConfidenceBound()).with_default]
        of_segments += [each.interval(target) for each in rows.residuals(model, model).values()]
    for intervals in (of_rules, of_segments):
        assert 0.91 <= np.mean([low <= 2 <= high for low, high in intervals]) < 1


@pytest.mark.parametrize("weight", [1.0, 1000.0])
def test_a_count_that_is_always_0_is_bounded_by_its_rows(weight):
    model, rows = steps(Number("y", "poisson"), np.zeros(50), np.zeros(50), np.full(50, weight))
    assert rows.residuals(model)[0].interval(model.schema.target) == (0, pytest.approx(-np.log(0.025) / 50))


@pytest.mark.parametrize("loss", ["squared", "poisson", "gamma"])
def test_equal_numbers_have_no_deviance_to_explain(loss):
    random = np.random.default_rng(0)
    for number in 10 ** random.uniform(-6, 15, 200):
        x, weights, equal = random.random(7), random.random(7), np.full(7, number)
        found = performance_of(*steps(Number("y", loss), x, equal, weights))
        assert (found.value, found.text) == (0, "undefined")
        assert performance_of(*steps(Number("y", loss), x, equal * (1 + x / 1000), weights)).varies
