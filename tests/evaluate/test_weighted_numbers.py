"""Weights and exposures that are amounts are no counts of rows: in intervals, over time, or when monitored."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import rulec
from rulec.audit.monitor.numbers import compare_biases

pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")


def sales(seed):
    rng = np.random.default_rng(seed)
    km = rng.integers(90, size=2000)
    fare = np.where(km > 36, 20, 3) + rng.normal(size=2000)
    return pd.DataFrame({"km": km, "fare": fare, "amount": rng.lognormal(3, 1, 2000)})


@pytest.mark.parametrize("unit", [1e-3, 1])
def test_an_engine_gives_the_interval_of_memory(unit):
    frame, rules = sales(0), rulec.parse("IF km > 36 THEN fare = 20.5 OTHERWISE fare = 3")
    stored = rulec.Database(duckdb.connect().from_df(frame.assign(amount=frame.amount * unit)), memory=1)
    found, expected = (rules.evaluate(each, weights="amount").overall.interval for each in (stored, frame))
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_random_dates_show_no_change(seed):
    rng = np.random.default_rng(seed + 50)
    fares, years = sales(seed).assign(day=rng.integers(0, 400, 2000)), rng.uniform(0.1, 3, 2000)
    claims = fares.drop(columns="fare").assign(years=years, claims=rng.poisson(0.2 * years))
    for frame, target, exposure in ((fares, "fare", None), (claims, "claims", "years")):
        rules = rulec.learn(frame, target, exposure=exposure, weights="amount", time="day", max_rules=3)
        assert rules._model.provenance.rows == 2000


def test_the_monitor_tells_a_rise_from_noise():
    model = rulec.learn(sales(0), "fare", weights="amount", max_rules=3)._model

    def has_moved(frame):
        return any(each.moved for each in compare_biases(model, frame, "fare")[1])

    assert not any(has_moved(sales(seed)) for seed in range(1, 6))
    assert has_moved(sales(1).assign(fare=lambda frame: frame.fare + 0.5))
