"""eval, the report and the monitor, where the target or the outcome is a number."""

import json
import re

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import rulec
from rulec.engines.stored import StoredTable
from tests.support.report_page import ENTER, show, table_rows

pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")

FARES = "INPUT km NUMBER\nIF km > 10 THEN fare = 25.5\nOTHERWISE fare = 10"
METER = """TARGET fare NUMBER
SCORECARD SUM
BASE 3
LIST zone
IF zone = a THEN ADD 2
OTHERWISE ADD NOTHING
ADD 1.5 PER km FROM 0 TO 20
"""
TARIFF = """TARGET claims NUMBER PER years
SCORECARD PRODUCT
BASE 0.5
LIST km
IF km > 10 THEN MULTIPLY BY 2
OTHERWISE MULTIPLY BY 1
"""
POLICY = "IF km > 15 THEN risk = high\nIF zone = a THEN risk = high\nOTHERWISE risk = low"


def trips(rows, seed=0):
    random = np.random.default_rng(seed)
    km, zone, years = random.uniform(0, 20, rows), random.choice(list("abc"), rows), random.uniform(0.1, 1, rows)
    fare = 3 + 1.5 * km + 2 * (zone == "a") + random.normal(0, 2, rows)
    claims = random.poisson(years * np.where(km > 10, 1, 0.5))
    week = random.integers(0, 60, rows)
    return pd.DataFrame({"km": km, "zone": zone, "years": years, "week": week, "fare": fare, "claims": claims})


def test_the_figures_of_a_list():
    rows, rules = trips(500), rulec.parse(FARES)
    found, answers = rules.evaluate(rows, by=["zone"]), rules.predict(rows)
    assert found.explained == pytest.approx(metrics.r2_score(rows.fare, answers))
    assert found.mae == pytest.approx(metrics.mean_absolute_error(rows.fare, answers))
    far = rows.fare[rows.km > 10]
    assert (found.rules[0].rows, found.rules[0].total) == (len(far), pytest.approx(far.sum()))
    assert [each.actual_is for each in found.rules] == ["above", "above"]
    assert [each.mean for each in found.groups["zone"]] == pytest.approx(list(rows.groupby("zone").fare.mean()))
    assert json.loads(json.dumps(found.to_dict()))["overall"]["rows"] == 500


def test_tenths_and_the_lines_of_each_table():
    rows, rules = trips(1000), rulec.parse(METER)
    found = rules.evaluate(rows)
    tenths = rows.fare.groupby(pd.qcut(rules.predict(rows), 10), observed=True).mean()
    assert [each.mean for each in found.tenths] == pytest.approx(list(tenths))
    zones, bands = found.terms
    assert zones.lines[0].total == pytest.approx(rows.fare[rows.zone == "a"].sum())
    assert [each.rows for each in bands.lines] == np.bincount(np.searchsorted(bands.cuts, rows.km)).tolist()


def test_a_rate_counts_its_exposure():
    rows, rules = trips(800), rulec.parse(TARIFF)
    found, answers = rules.evaluate(rows), rules.predict(rows)
    deviance = metrics.mean_poisson_deviance(rows.claims / rows.years, answers, sample_weight=rows.years)
    assert (found.deviance, found.overall.total) == pytest.approx((deviance, rows.claims.sum()))
    assert found.overall.expected_total == pytest.approx(answers @ rows.years)


def test_rows_with_no_actual_number_are_counted():
    found = rulec.parse(METER).evaluate(trips(100).drop(columns="fare"))
    assert (found.outcome, found.explained, found.overall.mean) == (None, None, None)
    assert "The mean answer is" in str(found)


@pytest.mark.parametrize("policy", [POLICY, POLICY.replace("high", "1").replace("low", "0")])
@pytest.mark.parametrize(("outcome", "size"), [("fare", 300), ("fare", 1500), ("week", 300), ("claims", 300)])
def test_a_policy_against_a_number(policy, outcome, size):
    rows, rules = trips(size).assign(claims=lambda rows: rows.claims + 2), rulec.parse(policy)
    rates = rules.evaluate(rows, outcome).rates
    for parts, key in ((rates.rules, "rule"), (rates.classes, "given")):
        wanted = rows[outcome].groupby(rules.predict_rule(rows) if key == "rule" else rules.predict(rows))
        assert {getattr(each, key): each.amount.total for each in parts} == pytest.approx(wanted.sum().to_dict())
        assert {getattr(each, key): each.amount.mean for each in parts} == pytest.approx(wanted.mean().to_dict())
    assert f"mean {outcome}" in rules.report(rows, outcome)


def test_nothing_is_explained_of_a_constant():
    found = rulec.parse(FARES).evaluate(trips(30).assign(fare=0.1))
    assert found.explained is None and str(found).startswith("R² undefined")


def test_the_monitor_refuses_to_hold_classes_against_a_number():
    with pytest.raises(rulec.RulecError, match="'fare' is a number, and these rules give classes"):
        rulec.parse(POLICY).monitor(trips(100), "fare")


def leaves(found):
    if isinstance(found, dict):
        return leaves(list(found.items()))
    return [leaf for each in found for leaf in leaves(each)] if isinstance(found, list | tuple) else [found]


@pytest.mark.parametrize(("text", "target"), [(FARES, None), (METER, None), (TARIFF, None), (POLICY, "fare")])
def test_an_engine_gives_the_figures_of_memory(text, target, monkeypatch):
    rows, rules = trips(1500), rulec.parse(text)
    connection = duckdb.connect()
    connection.execute("CREATE TABLE trips AS SELECT * FROM rows")
    monkeypatch.setattr(StoredTable, "fits", lambda *_: False)
    sources = rows, rulec.Database(connection, table="trips")
    ours, theirs = (rules.evaluate(each, target, by=["zone"], time="week").to_dict() for each in sources)
    assert leaves(theirs) == pytest.approx(leaves(ours))
    if target is None:
        ours, theirs = (rules.monitor(each).to_dict() for each in sources)
        assert leaves(theirs) == pytest.approx(leaves(ours))


def test_a_report_in_place_counts_the_rows_out_of_range(tmp_path, monkeypatch):
    rows = trips(100)
    with duckdb.connect(tmp_path / "trips.duckdb") as connection:
        connection.execute("CREATE TABLE trips AS SELECT * FROM rows")
    monkeypatch.setattr(StoredTable, "fits", lambda *_: False)
    rules = rulec.parse(FARES.replace("NUMBER", "NUMBER <= 15"))
    page = rules.report(rulec.Database(f"duckdb:///{tmp_path / 'trips.duckdb'}", table="trips"))
    assert f"{(rows.km > 15).sum()} rows lie outside the range" in page


@pytest.fixture(scope="module", params=["c45", "additive"])
def learned(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("learned") / "fare.rules"
    rulec.learn(trips(2000)[["km", "zone", "fare"]], "fare", algorithm=request.param, holdout=0.2).save(path)
    return rulec.load(path)


def test_the_monitor_is_quiet_on_rows_like_the_old(learned):
    found = [learned.monitor(trips(400, seed)) for seed in range(1, 21)]
    assert sum(not each.passed for each in found) <= 2
    assert not found[0].not_compared and found[0].labelled == 400


def test_the_monitor_finds_a_rise_and_a_shift(learned):
    rows = trips(1000, 1)
    assert "bias" in {each.topic for each in learned.monitor(rows.assign(fare=rows.fare * 1.05)).alarms}
    alarms = learned.monitor(rows.drop(columns="fare").assign(km=rows.km / 2)).alarms
    assert any(each.topic in ("answers", "share") and each.causes == ("km",) for each in alarms)


def test_stated_intervals_cover_the_means_of_new_rows():
    def table(rows, seed):
        random = np.random.default_rng(seed)
        inputs = pd.DataFrame(random.random((rows, 6)), columns=list("abcdef"))
        return inputs.assign(y=random.gamma(4, 1 + 2 * inputs.a * inputs.b + inputs.c))

    fresh, covered = table(30_000, 0), []
    for seed in range(1, 13):
        found = rulec.learn(table(400, seed), "y").evaluate(fresh).rules
        covered += [e.stated_interval[0] <= e.mean <= e.stated_interval[1] for e in found if e.stated_interval]
    assert len(covered) > 30 and np.mean(covered) >= 0.9


def test_the_report_leads_with_unseen_rows(learned, page, tmp_path):
    show(page, tmp_path, learned.report(trips(2000), by=["zone"]))
    assert "On 400 held-out rows" in page.inner_text("#explained")
    assert page.locator("#calibration circle").count() == len(table_rows(page, "From the lowest")) - 1 > 3
    assert page.locator("#rules .dot").count() > 3


@pytest.mark.parametrize("text", [FARES, METER, TARIFF])
@pytest.mark.parametrize("has_actual", [True, False])
def test_the_report_answers_a_case(text, has_actual, page, tmp_path):
    rules, rows = rulec.parse(text), trips(200)
    show(page, tmp_path, rules.report(rows if has_actual else rows[["km", "zone"]]))
    (answer,) = page.evaluate(ENTER, [["12" if each == "km" else "0" for each in rules.inputs]])
    assert answer.startswith(f"{rules.target} = {rules.predict({'km': [12], 'zone': ['a']})[0]:g}, by")


def test_a_slope_among_classes_is_reported():
    card = rulec.parse("TARGET y IN (no, yes)\nSCORECARD SOFTMAX\nADD 0.3 TO yes PER km FROM 2 TO 9")
    page = re.sub("<[^>]+>", "", card.report(trips(50).assign(y=["no", "yes"] * 25)))
    assert "Add 0.3 to yes for each unit of km above 2, up to 9." in page


def test_neither_report_nor_monitor_tells_one_row():
    rows, rules = trips(200), rulec.parse("IF km > 50 THEN fare = 99.5\nIF km > 10 THEN fare = 25\nOTHERWISE fare = 10")
    rows.loc[0, ["km", "zone", "fare"]] = 60, "canary", 731.9
    told = rules.report(rows, by=["zone"]) + str(rules.monitor(rows)) + rulec.parse(POLICY).report(rows, "fare")
    assert not re.search(r"canary|731\.9", told)
    assert "731.9" in str(rules.evaluate(rows))
