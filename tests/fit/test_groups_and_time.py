"""Customers that repeat, and rows that run along time."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import rulec
from rulec.core.errors import RulecError, RulecNote, RulecWarning
from rulec.core.settings import Settings
from rulec.data.samples import folds, rows_aside
from rulec.data.training_set import read_training
from rulec.fit.problem import Problem
from rulec.teachers.blend import blended_shares
from rulec.teachers.munge import munge
from tests.support.business import claims, customers, wave_of_fraud

pytestmark = pytest.mark.filterwarnings("ignore::rulec.core.errors.RulecNote")
FRAUD = {"rank": "yes", "budget": 0.03}


def read(table, **settings):
    return read_training(table, table.columns[-1], Settings(**settings))[0]


def panel():
    table = customers(100)
    table.insert(0, "month", np.tile(pd.date_range("2024-01-01", periods=12, freq="MS"), 100))
    return table


def stored(table, folder, memory):
    with duckdb.connect(folder / "t.duckdb") as connection:
        connection.from_df(table).create("t")
    return rulec.Database(f"duckdb:///{folder}/t.duckdb", table="t", memory=memory)


@pytest.mark.parametrize("ignore", [(), ["customerID"]])
def test_a_repeating_identifier_is_the_group_and_no_input(ignore):
    with pytest.warns(RulecNote, match="Took 'customerID' for the group"):
        data = read(customers(100), ignore=ignore)
    assert "customerID" not in data.schema.by_name
    assert set(np.bincount(data.groups)) == {12}


@pytest.mark.parametrize("name", ["state", "product_id", "store_code", "StoreID", "sku", "income", "loan"])
@pytest.mark.parametrize("kind", [int, str])
def test_a_category_or_an_amount_is_no_group(name, kind):
    rng = np.random.default_rng(0)
    values = rng.integers(0, 200, 2000).astype(kind)
    is_holding = name == "loan" and kind is str
    data = read(pd.DataFrame({name: values, "x": rng.random(2000), "y": rng.integers(0, 2, 2000)}))
    assert (data.groups is not None) == is_holding


def test_an_unnamed_identifier_is_known_by_the_columns_that_it_fixes():
    assert read(customers(150).rename(columns={"customerID": "kunde"})).context == {"group": "kunde"}


def test_the_time_is_found_and_a_birthday_stays():
    table = claims(200)
    table.insert(0, "date_of_birth", table.day - pd.Timedelta(days=9000))
    for each in (table, table.astype({"day": str})):
        data = read(each)
        assert data.context == {"time": "day"}
        assert list(data.schema.by_name) == ["date_of_birth", "size"]
    assert "day" in read(table, time=False).schema.by_name


def test_rival_dates_are_named_with_the_option():
    table = claims(200).rename(columns={"day": "ordered_at"})
    table.insert(0, "shipped_at", table.ordered_at + pd.Timedelta(days=2))
    with pytest.warns(RulecWarning, match="'shipped_at', 'ordered_at'.*--time COL"):
        assert read(table).times is None


@pytest.mark.parametrize("name", ["expiry_date", "due", "deadline", "signup_date", "cohort"])
def test_the_date_of_another_event_stays_an_input(name):
    table = claims(200)
    table.insert(0, name, table.day + pd.Timedelta(days=30))
    data = read(table)
    assert data.context["time"] == "day" and name in data.schema.by_name
    assert name in read(table.drop(columns="day")).schema.by_name


def test_a_lone_date_of_doubtful_name_is_taken_with_a_warning_unless_it_is_the_only_input():
    with pytest.warns(RulecWarning, match="Took 'filed' for the time.*--no-time"):
        assert read(claims(200).rename(columns={"day": "filed"})).times is not None
    assert "day" in read(claims(200).drop(columns="size")).schema.by_name


def monthly_customers():
    table = customers(150)
    table.insert(0, "month", np.tile([f"2024-{month:02}" for month in range(1, 13)], 150))
    return table.assign(charges=table.charges.mask(table.index < 5))


@pytest.mark.parametrize("place", ["duckdb", "postgres"])
def test_months_groups_and_missing_values_in_place(place, tmp_path, request):
    table = monthly_customers()
    if place == "duckdb":
        source = stored(table, tmp_path, 100_000)
    else:
        engine = request.getfixturevalue("engines")(place)
        kinds = {name: "float8" if table[name].dtype.kind in "if" else "text" for name in table}
        columns = ", ".join(f'"{name}" {kind}' for name, kind in kinds.items())
        engine.connection.execute(f"CREATE TABLE monthly_customers ({columns})")
        with engine.connection.cursor().copy("COPY monthly_customers FROM STDIN (FORMAT csv)") as copy:
            copy.write(table.to_csv(index=False, header=False))
        source = rulec.Database(engine.url, table="monthly_customers", memory=100_000)
    rules = rulec.learn(source, "churn", max_rules=2)
    assert (rules._model.settings["group"], rules._model.settings["time"]) == ("customerID", "month")
    assert rules._model.provenance.confidence_bound.design_effect > 5
    backtests = []
    for rows in (table, source):
        with pytest.warns(RulecNote, match="'charges', is missing in 5 rows"):
            backtests.append(rules.evaluate(rows, value="charges").backtest)
    assert len(backtests[0].periods) == 12
    assert backtests[0]._cells() == backtests[1]._cells()


def test_a_time_that_let_uses_stays_an_input_and_is_not_tested():
    table = claims(600)
    table.insert(0, "born", pd.Timestamp("1980-01-01") + pd.to_timedelta(np.arange(600) * 9, "D"))
    rules = rulec.learn(table, "refused", let={"age": "day - born"}, rank="yes")
    assert "day" in rules._model.schema.by_name
    assert "day" not in {each.feature for each in rules._model.conditions}


@pytest.mark.parametrize("settings", [{}, {"time": False}, {"group": False}])
def test_every_split_parts_groups_and_runs_forward(settings):
    data = read(panel(), **settings)
    for training, test in [*folds(data, 4, 0), map(data.take, rows_aside(data, 0.25, 0, "holdout"))]:
        assert "group" in settings or not set(training.groups) & set(test.groups)
        assert "time" in settings or training.times.max() < test.times.min()


def test_too_few_times_for_the_folds():
    with pytest.raises(RulecError, match="12 folds of 1,200 rows in 100 groups at 12 times"):
        folds(read(panel()), 12, 0)


def test_repeats_count_only_if_their_outcomes_are_independent():
    own, monthly = (Problem.of(read(customers(400, outcome=each)), Settings()) for each in ("own", "monthly"))
    assert 10 < own.design_effect <= 12
    assert monthly.design_effect < 1.3


def test_a_teacher_has_not_seen_the_group():
    data, rng = read(customers(150, outcome="random")), np.random.default_rng(0)
    shares = blended_shares(data, munge(data, 0, rng), 20, rng)[1]
    assert np.corrcoef(shares, data.labels)[0, 1] < 0.3


def test_random_customers_teach_nothing():
    table = customers(600, outcome="random")
    assert len(rulec.learn(table, "churn").rules) <= 1
    assert rulec.learn(table, "churn", rank="Yes", cv=3).history.unseen_auc < 0.57


@pytest.mark.parametrize("algorithm", [{}, {"algorithm": "points"}])
def test_a_budget_buys_no_rule_that_chance_explains(algorithm):
    table = customers(300, months=3, outcome="random")
    with pytest.warns(RulecWarning, match="better than chance"):
        rules = rulec.learn(table, "churn", rank="Yes", budget=0.15, **algorithm)
    assert set(rules.predict(table)) == {"No"}
    assert np.allclose(rules.predict_proba(table)[:, 1], (table.churn == "Yes").mean(), atol=0.02)
    assert rulec.parse(rules.to_dsl()) == rules


@pytest.mark.parametrize("route", ["learn", "refresh", "prune", "estimator", "engine"])
def test_intervals_count_customers(route, tmp_path):
    table = customers(600, outcome="random")
    if route == "estimator":
        inputs = table.drop(columns=["customerID", "churn"])
        rules = rulec.RuleClassifier().fit(inputs, table.churn, groups=table.customerID).rules_
    elif route == "engine":
        rules = rulec.learn(stored(table, tmp_path, 200_000), "churn", max_rules=0)
    else:
        rules = rulec.learn(table, "churn")
        rules = rules if route == "learn" else getattr(rules, route)(table)
    assert 9 < rules._model.provenance.confidence_bound.design_effect < 15
    rules.save(tmp_path / "p.rules")
    low, high = rulec.load(tmp_path / "p.rules")._model.decision_rules[-1].interval
    assert high - low > 0.08


def test_eval_counts_customers():
    low, high = rulec.learn(customers(100), "churn").evaluate(customers(200, seed=1)).interval
    assert high - low > 0.1


@pytest.mark.parametrize("memory", [None, 4_000_000])
def test_a_past_wave_neither_spends_the_budget_nor_enters_the_forecast(memory, tmp_path):
    table = wave_of_fraud(60_000 if memory else 15_000)  # The search of a stored table sees only a sample.
    rules = rulec.learn(stored(table, tmp_path, memory) if memory else table, "fraud", **FRAUD)
    assert bool(rules.history.scans) == bool(memory)
    later = rules.evaluate(wave_of_fraud(30_000, 1, (270, 360)))
    assert later.flagged > 0.015
    assert later.precision > 0.08
    assert rules._model.rules[0].score.value < 0.18
    assert "without the rows from 2024-04" in rules._model.provenance.origin


def test_a_steady_table_loses_no_rows():
    assert rulec.learn(wave_of_fraud(8000, wave=(0, 0)), "fraud", **FRAUD)._model.provenance.rows == 8000


@pytest.mark.parametrize("memory", [None, 200_000])
@pytest.mark.parametrize(("wave", "has_passed"), [((0, 0), False), ((120, 155), True)])
def test_amounts_as_weights_neither_feign_nor_hide_a_change(wave, has_passed, memory, tmp_path):
    table = wave_of_fraud(8000, wave=wave)
    table.insert(0, "stake", np.random.default_rng(1).lognormal(5, 1, len(table)).round())
    source = stored(table, tmp_path, memory) if memory else table
    rules = rulec.learn(source, "fraud", rank="yes", weights="stake", max_rules=2)
    assert ("without the rows" in rules._model.provenance.origin) == has_passed


def test_a_refresh_and_a_refit_follow_the_latest_rows():
    signed, table = rulec.learn(claims(600, days=(0, 45)), "refused"), claims(4000, 1)
    big = pd.DataFrame({"size": ["big"]})
    assert signed.predict(big)[0] == "yes"
    assert signed.refresh(table).predict_proba(big)[0, 1] == pytest.approx(0.35, abs=0.06)
    assert signed.refit(table, max_change=1).predict(big)[0] == "no"
    assert signed.prune(table).predict(big)[0] == "no"
