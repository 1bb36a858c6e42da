"""AUC, average precision, log loss and gains against scikit-learn, in memory and in an engine."""

import json
import math
import warnings

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import rulec
from rulec.core.rules import Rule
from rulec.core.settings import Settings
from rulec.data.samples import folds
from rulec.data.training_set import read_training
from rulec.engines import scores as engine_scores
from tests.support.loans import loans
from tests.support.ranked import POINTS, RISK_LIST

FAST = {"algorithm": "cart", "max_depth": 2, "prune": False}


def model(kind, table):
    if kind in ("risk list", "points"):
        return rulec.parse(RISK_LIST if kind == "risk list" else POINTS)
    settings = {"list": FAST, "bayes": {"algorithm": "bayes"}, "boost": {"algorithm": "boost", "trials": 3}}
    return rulec.learn(table[:150], "risk", **settings[kind])


def figures(evaluation):
    return [evaluation.auc, evaluation.average_precision, evaluation.log_loss, evaluation.precision, evaluation.recall]


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("kind", ["risk list", "points", "list", "bayes", "boost"])
def test_two_classes_match_scikit_learn(kind, is_weighted):
    table = loans()
    rules, weights = model(kind, table), 1 + np.arange(len(table)) % 5 / 2 if is_weighted else np.ones(len(table))
    found = rules.evaluate(table, weights=weights if is_weighted else None)
    is_bad, scores = table["risk"] == "bad", np.asarray(rules.predict_proba(table))[:, list(rules.classes).index("bad")]
    flagged = np.asarray(rules.predict(table)) == "bad"
    expected = [
        *(each(is_bad, scores, sample_weight=weights)
          for each in (metrics.roc_auc_score, metrics.average_precision_score, metrics.log_loss)),
        *(each(is_bad, flagged, sample_weight=weights) for each in (metrics.precision_score, metrics.recall_score)),
    ]  # fmt: skip
    assert found.event == "bad" and figures(found) == pytest.approx(expected)
    order = np.argsort(-scores, kind="stable")
    rows, events = (each[order].cumsum() / each.sum() for each in (weights, weights * is_bad.to_numpy()))
    for gain in found.gains:
        assert gain.share_of_events == pytest.approx(np.interp(gain.share_of_rows, rows, events))
        assert gain.lift == pytest.approx(gain.share_of_events / gain.share_of_rows)
    assert found.gains[-1].share_of_rows == 1 and json.loads(json.dumps(found.to_dict()))["auc"] == found.auc
    assert str(found).startswith("AUC" if kind in ("risk list", "points") else "Accuracy")
    assert [each.id for each in found.rules] == [rule.id for rule in rules._model.decision_rules]


@pytest.mark.parametrize("kind", ["list", "bayes"])
def test_more_classes_are_each_set_against_the_rest(kind):
    table = loans()
    table.loc[(table["age"] > 55) & (table.index % 2 == 0), "risk"] = "old"
    rules = model(kind, table)
    found, chances = rules.evaluate(table), np.asarray(rules.predict_proba(table))
    truth = pd.get_dummies(table["risk"])[list(rules.classes)].to_numpy()
    expected = [
        each(truth, chances) for each in (metrics.roc_auc_score, metrics.average_precision_score, metrics.log_loss)
    ]
    assert figures(found)[:3] == pytest.approx(expected) and found.event == table["risk"].value_counts().idxmin()


@pytest.mark.parametrize("kind", ["bayes", "boost"])
def test_an_engine_gives_a_scorecard_the_same_figures(monkeypatch, kind):
    table = loans()
    connection = duckdb.connect()
    connection.from_df(table).create("t")
    rules, stored = model(kind, table), rulec.Database(connection, table="t", memory=1000)
    expected = figures(rules.evaluate(table, weights="age"))
    assert figures(rules.evaluate(stored, weights="age")) == pytest.approx(expected)
    monkeypatch.setattr(engine_scores, "_MOST_EXACT_ROWS", 0)
    assert figures(rules.evaluate(stored, weights="age")) == pytest.approx(expected, abs=0.001)


def test_figures_that_cannot_be_given_say_why(monkeypatch):
    table, rules = loans(), rulec.parse(RISK_LIST)
    one_class = rules.evaluate(table[table["risk"] == "good"])
    assert one_class.auc is None and one_class.log_loss > 0 and "rows both of the class" in str(one_class)
    monkeypatch.setattr(Rule, "probabilities", lambda rule, _: (math.nan,) * 2 if rule.id == "r2" else (0.5, 0.5))
    stale = rules.evaluate(table)
    assert (stale.auc, stale.log_loss, stale.gains) == (None, None, ()) and stale.recall and "stale" in str(stale)


def test_cross_validation_averages_the_auc_and_pools_the_rest():
    table = loans()
    history = rulec.learn(table, "risk", cv=3, **FAST).history
    data = read_training(table.assign(n=table.index), "risk", Settings())[0]
    tests = [test.table.columns["n"].values.astype(int) for _, test in folds(data, 3, Settings().seed)]
    each = [rulec.learn(table.drop(at), "risk", **FAST).evaluate(table.loc[at]) for at in tests]
    (right, missed), (wrong, _) = np.sum([fold.confusion for fold in each], axis=0)
    pooled = history._unseen.ranking
    assert history.unseen_auc == pytest.approx(np.mean([fold.auc for fold in each]))
    assert (pooled.precision, pooled.recall) == pytest.approx((right / (right + wrong), right / (right + missed)))
    assert pooled.flagged == pytest.approx((right + wrong) / len(table))
    assert f"AUC {history.unseen_auc:.3f}" in str(history)


@pytest.mark.parametrize(
    ("rate", "settings", "is_hinted"),
    [
        (0.3, {}, True),
        (0.95, {}, False),
        (0.3, {"class_weight": "balanced"}, False),
        (0.3, {"costs": {(1, 0): 2}}, False),
    ],
)
def test_learn_names_rank_when_it_misses_a_rare_class(rate, settings, is_hinted):
    rng = np.random.default_rng(0)
    a = rng.random(1000)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rulec.learn({"a": a, "y": (rng.random(1000) < np.where(a > 0.9, rate, 0.005)) * 1}, "y", **FAST | settings)
    assert any("--rank 1" in str(each.message) for each in caught) == is_hinted
