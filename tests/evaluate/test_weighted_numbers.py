"""Weights and exposures that are amounts are no counts of rows: in intervals, over time, or when monitored."""

import duckdb
import numpy as np
import pytest

import rulec
from rulec.audit.monitor.numbers import compare_biases
from rulec.core.estimate import ConfidenceBound
from rulec.core.target import Number
from rulec.evaluate.figures import measure
from tests.evaluate.test_means import steps
from tests.fit.test_regression_list import claims, trips

pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")


def sales(seed):
    return trips(seed).assign(amount=np.random.default_rng(seed + 50).lognormal(3, 1, 2000))


@pytest.mark.parametrize("target", [Number("y"), Number("y", "gamma"), Number("y", "gamma", "insured")])
def test_intervals_cover_the_mean(target):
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


@pytest.mark.parametrize("unit", [1e-3, 1])
def test_an_engine_gives_the_interval_of_memory(unit):
    frame, rules = sales(0), rulec.parse("IF km > 36 THEN fare = 20.5 OTHERWISE fare = 3")
    stored = rulec.Database(duckdb.connect().from_df(frame.assign(amount=frame.amount * unit)), memory=1)
    found, expected = (rules.evaluate(each, weights="amount").overall.interval for each in (stored, frame))
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_random_dates_show_no_change(seed):
    rng = np.random.default_rng(seed)
    for frame, target, exposure in ((trips(), "fare", None), (claims(rows=2000), "claims", "years")):
        dated = frame.assign(day=rng.integers(0, 400, 2000), amount=rng.lognormal(3, 1, 2000))
        rules = rulec.learn(dated, target, exposure=exposure, weights="amount", time="day", max_rules=3)
        assert rules._model.provenance.rows == 2000


def test_the_monitor_tells_a_rise_from_noise():
    model = rulec.learn(sales(0), "fare", weights="amount", max_rules=3)._model

    def has_moved(frame):
        return any(each.moved for each in compare_biases(model, frame, "fare")[1])

    assert not any(has_moved(sales(seed)) for seed in range(1, 6))
    assert has_moved(sales(1).assign(fare=lambda frame: frame.fare + 0.5))
