"""The scorecard in the language, on engines and in the tools; boosting and naive Bayes."""

import json
import random
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.naive_bayes import CategoricalNB, GaussianNB

import rulec
from rulec.backends.registry import BACKENDS
from rulec.core.schema import plain_row
from rulec.dsl.formatter import formatted
from rulec.dsl.loader import parse_text
from rulec.solver.probes import probe_rows
from rulec.verify import runner as verifying
from tests.conftest import BUYS_COMPUTER, DATA, PENGUINS
from tests.support.generate import RandomPolicy
from tests.support.pairs import evidence_of, reopened
from tests.support.random_cards import random_card
from tests.support.report_page import form_answers, show
from tests.support.running import python_module, scores
from tests.support.stored import store
from tests.support.tables import noisy_table

SAVED = DATA / "format-1-scorecard.rules"
TEXT = SAVED.read_text()


def test_a_saved_scorecard_opens_whole():
    card = rulec.load(SAVED)
    assert formatted(parse_text(TEXT)) == TEXT and reopened(card)._model == card._model
    rows = [
        {"income": None, "housing": None, "opened": None},
        {"income": 3e4, "housing": "rent", "opened": "2025-01-01"},
    ]
    densities = norm.logpdf(3e4, [25000, 20000, 40000], np.sqrt([1e7, 1e8, 2e8]))
    assert card.predict_totals(rows) == pytest.approx(np.array([[0, 0.5, 0.5], np.add([0.5, 1, 0.5], densities)]))
    assert card.predict(rows)[0] == "safe"


@pytest.mark.parametrize("seed", range(24))
def test_every_form_agrees(seed):
    card = random_card(seed)
    assert len(scores(card, RandomPolicy(seed).rows(200))) == 200
    assert formatted(parse_text(card.to_dsl())) == card.to_dsl()


@pytest.mark.parametrize("seed", range(4))
def test_on_real_engines(engine, seed):
    runs = verifying.Cases.probes(random_card(seed)._model).run(BACKENDS["sql"], engine=engine)
    assert len(runs) == 3 and all(run.rows and not run.differences for run in runs), runs


def test_long_sums_run_with_each_total_written_once(engine):
    rng = random.Random(0)
    lists = (f"LIST {n} IF x > {n % 9} THEN ADD {rng.random()} TO {'aaaaabc'[n % 7]} OTHERWISE ADD NOTHING"
             for n in range(1500))  # fmt: skip
    card = rulec.parse("TARGET y IN (a, b, c) SCORECARD SHARE " + "\n".join(lists))
    rows = store(engine, "t", {"x": "double"}, [{"x": 0.5}, {"x": 8.5}])
    query = card.to_sql(engine.dialect.name, form="select", table="t", keep=["n"])
    assert query.count("/* 77.1 */") == 1
    assert [row[2] for row in sorted(engine.fetch(query))] == pytest.approx(card.predict_proba(rows)[:, 0], abs=1e-14)


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "sqlserver", "trino"])
def test_the_other_dialects_parse(dialect):
    import sqlglot

    card, name = rulec.load(SAVED), {"sqlserver": "tsql"}.get(dialect, dialect)
    for sql in (f"SELECT {card.to_sql(dialect)} FROM t", card.to_sql(dialect, form="select", table="t")):
        assert {each.name for each in sqlglot.parse_one(sql, name).find_all(sqlglot.exp.Column)} >= set(card.inputs)


@pytest.mark.parametrize("seed", range(4))
def test_the_report_form(page, tmp_path, seed):
    card = random_card(seed)
    rows = [plain_row(row, card._model.schema) for row in probe_rows(card._model).rows]
    show(page, tmp_path, card.report(rows, card.predict(rows).tolist()))
    found = [re.fullmatch(r"y = (.*?), by the totals.*", each)[1] for each in form_answers(page, card, rows)]
    assert [rulec.parse(f"OTHERWISE y = {each}").default for each in found] == card.predict(rows).tolist()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("0.5 TO safe", "0.5 TO save", "Did you mean 'safe'"), ("0.5 TO refer", "1 TO risky", "twice"),
     ("SOFTMAX", "SHARE", "NORMAL needs"), ("refer: 10000000", "refer: 0", "out of range"),
     ("refer: 25000, ", "", "absent"), ("LIST home", "LIST start", "taken"),
     ("NORMAL income", "NORMAL housing", "number"),
     ("TARGET decision IN (refer, risky, safe)", "", "needs its classes")],
)  # fmt: skip
def test_mistakes_are_named(old, new, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.parse(TEXT.replace(old, new))


def test_the_commands(cli, tmp_path):
    cli(
        "learn", PENGUINS, "--target", "species", "--algorithm", "bayes", "--prior", "equal", "--cv", 3, "-o", "b.rules"
    )
    assert cli("predict", "b.rules", PENGUINS, "--proba").stdout.replace('"', "").startswith("prediction,p_Adelie,")
    assert json.loads(cli("eval", "b.rules", PENGUINS, "--json").stdout)["rows_are"] == "training"
    cli("verify", "b.rules")
    assert "protected column 'year'" in cli("check", "b.rules", "--protected", "year", code=1).stdout
    found = json.loads(cli("explain", "b.rules", PENGUINS, "--row", 1, "--json").stdout)
    *_, second, best = sorted(found["totals"])
    assert sum(each["points"] for each in found["contributions"]) == pytest.approx(best - second)
    for refused in (
        ["prune", "b.rules", PENGUINS],
        ["diff", "b.rules", "b.rules"],
        ["emit", "b.rules", "--to", "markdown"],
    ):
        assert "is a scorecard" in cli(*refused, code=2).stderr
    cli("import", "b.rules", "--data", PENGUINS, "-o", "short.rules")
    assert "approximation of the naive Bayes" in (tmp_path / "short.evidence.json").read_text()
    saved = rulec.load(tmp_path / "b.rules")
    assert "edited" not in evidence_of(saved)["provenance"]["origin"]
    assert evidence_of(reopened(saved, "ADD -", "ADD ", 1))["provenance"]["origin"].endswith("rows, edited")


def test_bayes_on_the_textbook_table():
    card = rulec.learn(BUYS_COMPUTER, "buys_computer", ignore=["RID"], algorithm="bayes", smoothing=0)
    row = {"age": "youth", "income": "medium", "student": "yes", "credit_rating": "fair"}
    assert np.exp(card.predict_totals([row]))[0] == pytest.approx([0.00686, 0.0282], rel=2e-3)
    assert card.predict_proba([row | {"age": "middle_aged"}]).tolist() == [[0, 1]]
    assert (card.predict_totals([row | {"age": "infant"}]) == card.predict_totals([row | {"age": None}])).all()


@pytest.mark.parametrize(
    ("priors", "theirs"), [("data", None), ("equal", [1 / 3] * 3), ({0: 2, 1: 1, 2: 1}, [0.5, 0.25, 0.25])]
)
def test_bayes_equals_scikit_learn(priors, theirs):
    rng = np.random.default_rng(0)
    y, codes = rng.integers(3, size=200), rng.integers(4, size=(200, 3)) * [1, 1, 0]
    numbers = np.column_stack([rng.normal(y), rng.normal(size=200) * 1e4, np.ones(200), (y == 0) * rng.random(200)])
    for table, model in (
        (pd.DataFrame(codes).astype(str), CategoricalNB(class_prior=theirs).fit(codes, y)),
        (pd.DataFrame(numbers), GaussianNB(priors=theirs).fit(numbers, y)),
    ):
        card = rulec.learn(table, y, algorithm="bayes", priors=priors)
        assert card.predict_proba(table) == pytest.approx(model.predict_proba(table.to_numpy(float)), abs=1e-9)


def test_bayes_takes_dates_in_bands():
    table = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=100), "y": ["early"] * 50 + ["late"] * 50})
    assert scores(rulec.learn(table, "y", algorithm="bayes"), table.to_dict("records")) == table["y"].tolist()


def test_boosting_beats_one_list_on_a_slanted_boundary():
    x = np.random.default_rng(0).normal(size=(3300, 4))
    y = x.sum(axis=1) > 0
    card = rulec.learn(x[:300], y[:300], algorithm="boost")
    alike, taught = (rulec.learn(x[:300], y[:300], effort=each) for each in ("fast", "normal"))
    boosted, alike, taught = (each.evaluate(x[300:], y[300:]).accuracy for each in (card, alike, taught))
    assert boosted > alike + 0.02 and boosted > taught  # Its own lists have no teacher.
    assert str(card).count("LIST") == 10 and python_module(card)["predict"](dict.fromkeys(card.inputs, 1)) is True


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"trials": 3}, "algorithm boost"), ({"algorithm": "bayes", "max_rules": 3}, "prunes nothing"),
     ({"algorithm": "bayes", "priors": {"Adelie": 1}}, "every class"), ({"algorithm": "boost", "trials": 0}, "trials")],
)  # fmt: skip
def test_bad_settings_are_named(settings, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.learn(PENGUINS, "species", **settings)


def test_boosting_takes_two_classes_costs_as_their_weights():
    table = noisy_table(0, 600)
    settings = ({"costs": {("yes", "no"): 4}}, {"class_weight": {"yes": 4}}, {})
    costed, weighted, plain = (
        rulec.learn(table, "y", algorithm="boost", trials=3, max_rules=3, **each).predict(table) == "yes"
        for each in settings
    )
    assert costed.tolist() == weighted.tolist() and costed.sum() > plain.sum()
