"""Rows and rates where the labels are another outcome, or absent."""

import json
import warnings

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import rulec
from tests.support.ranked import POINTS

BANDS = """\
IF debt > 6000 THEN band = F
IF age < 25 THEN band = C
IF age < 10 THEN band = C
IF home = rent THEN band = B
OTHERWISE band = A
"""
GRADES = BANDS.replace("= F", "= 4").replace("= C", "= 3").replace("= B", "= 2").replace("= A", "= 1")
_rng = np.random.default_rng(0)
LOANS = pd.DataFrame(
    {
        "age": _rng.integers(16, 70, 400),
        "debt": _rng.integers(0, 9000, 400),
        "home": _rng.choice(["free", "own", "rent"], 400),
        "w": _rng.integers(1, 4, 400),
    }
).assign(defaulted=lambda rows: (_rng.random(400) < rows.debt / 7000).astype(int))


@pytest.fixture(params=["frame", "file", "fetched", "in place"])
def stored(request, tmp_path):
    with duckdb.connect() as connection:

        def store(frame):
            if request.param == "frame":
                return frame
            if request.param == "file":
                frame.to_csv(tmp_path / "t.csv", index=False)
                return tmp_path / "t.csv"
            connection.register("t", frame)
            return rulec.Database(connection, table="t", memory="1GB" if request.param == "fetched" else 1000)

        yield store


@pytest.mark.parametrize(
    ("text", "weights"), [(BANDS, None), (GRADES, "w"), (POINTS, "w")], ids=["bands", "1-4", "card"]
)
def test_rates_are_those_of_a_group_by(stored, text, weights):
    rules = rulec.parse(text)
    rows = LOANS.assign(given=rules.predict(LOANS), rule=rules.predict_rule(LOANS), w=LOANS.w if weights else 1)
    found = rules.evaluate(stored(LOANS), "defaulted", weights=weights, by=["home"])
    assert found.accuracy is None and "Accuracy" not in str(found) and "defaulted = 1" in str(found)
    assert [each.decides for each in found.rules] == [each.rows for each in found.rates.rules]
    assert len(found.rates.groups) == 3 * (1 + len(rules.classes))
    for part in (found.rates.overall, *found.rates.classes, *found.rates.rules, *found.rates.groups):
        own = rows
        for column, value in (("given", part.given), ("rule", part.rule), ("home", part.group)):
            own = own if value is None else own[own[column] == value]
        size, events = own.w.sum(), own.w @ own.defaulted
        (rate,) = found.rates.shown_of(part)
        assert (part.rows, rate.rows) == (size, events)
        if size:
            assert rate.rate == events / size
            assert rate.interval == pytest.approx(binomtest(events, size).proportion_ci())
        else:
            assert rate.rate is rate.interval is None
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["rates"]["outcome"] == "defaulted"


@pytest.mark.parametrize("rows", [LOANS, LOANS.assign(risk=np.nan)], ids=["no column", "an empty column"])
def test_rows_without_labels_are_counted(stored, rows):
    rules = rulec.parse(POINTS)
    with pytest.warns(rulec.RulecWarning, match="only counted"):
        found = rules.evaluate(stored(rows), weights="w", by=["home"])
    assert {each.rule: each.rows for each in found.rates.rules} == dict(
        LOANS.w.groupby(rules.predict_rule(LOANS)).sum()
    )
    assert {each.given: each.rows for each in found.rates.classes} == dict(LOANS.w.groupby(rules.predict(LOANS)).sum())
    assert found.accuracy is None and not found.rates.labels and not np.any(found.confusion)
    with pytest.raises(rulec.RulecError, match="'risk'"):
        rules.evaluate(stored(rows), "risk")


def test_a_misspelt_target_is_pointed_out():
    with pytest.warns(rulec.RulecWarning, match="Did you mean 'bands'"):
        rulec.parse(BANDS).evaluate(LOANS.assign(bands="A"))


def test_whole_number_bands_take_an_outcome_in_words():
    words = LOANS.defaulted.map({0: "paid", 1: "lost"})
    in_words, in_numbers = (rulec.parse(GRADES).evaluate(LOANS, each).rates for each in (words, "defaulted"))
    assert [each.rates[0].rows for each in in_words.rules] == [each.rates[1].rows for each in in_numbers.rules]


def test_another_spelling_of_the_classes_is_not_another_outcome():
    words = rulec.parse("IF debt > 6000 THEN y = yes OTHERWISE y = no")
    for labels in (LOANS.defaulted, LOANS.defaulted.map({0: "No", 1: "Yes"})):
        with pytest.warns(rulec.RulecWarning, match="Label them alike"):
            assert words.evaluate(LOANS, labels).rates is None
    numbers = rulec.parse("IF debt > 6000 THEN y = 1 OTHERWISE y = 0")
    with warnings.catch_warnings(action="error"):
        assert numbers.evaluate(LOANS, "defaulted").accuracy == np.mean(numbers.predict(LOANS) == LOANS.defaulted)
    with pytest.raises(rulec.RulecError, match="Write the labels the same way"):
        numbers.evaluate(LOANS, "home")


@pytest.mark.parametrize("text", [BANDS, POINTS], ids=["bands", "card"])
def test_report_and_diff_give_rates_and_no_accuracy(text):
    rules, changed = rulec.parse(text), rulec.parse(text.replace("000", "500"))
    rates = rules.evaluate(LOANS, "defaulted").rates
    page = rules.report(LOANS, "defaulted", by=["home"])
    assert "Accuracy" not in page and f"{rates.classes[0].rates[1].rate:.1%}" in page
    assert "no labels" in rules.report(LOANS)
    difference = rules.diff(changed, LOANS, "defaulted")
    assert difference.accuracy is None and "By the new rules" in str(difference)
    assert difference.rates == (rates, changed.evaluate(LOANS, "defaulted").rates)
