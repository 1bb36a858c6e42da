"""A regressor with data: post-pruned, measured, or distilled into a list or an additive model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import rulec
from rulec.core.model import Link


def houses(seed, rows=600):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"area": rng.uniform(20, 200, rows), "floor": rng.integers(0, 9, rows).astype(float)})
    return table, (100 + 2 * table["area"] + 80 * (table["floor"] > 4) + rng.normal(0, 10, rows)).rename("price")


@pytest.mark.parametrize("has_truth", [True, False])
@pytest.mark.parametrize(("algorithm", "link"), [("c45", Link.NONE), ("additive", Link.SUM)])
@pytest.mark.parametrize("teacher", [HistGradientBoostingRegressor(max_iter=30, max_depth=3), KNeighborsRegressor()])
def test_any_regressor_distils(teacher, algorithm, link, has_truth):
    (table, price), (fresh, _) = houses(0), houses(1)
    rules = rulec.from_model(teacher.fit(table, price), table, price if has_truth else None, algorithm=algorithm)
    fidelity = r2_score(teacher.predict(fresh), rulec.parse(rules.to_dsl()).predict(fresh))
    assert rules._model.link is link and fidelity > 0.9
    assert rules.history.agreement == pytest.approx(fidelity, abs=0.04)
    assert (rules.history.unseen_accuracy is not None) == has_truth


def test_the_rules_follow_the_model_and_their_figures_the_truth():
    table, price = houses(0)
    with pytest.warns(rulec.RulecWarning, match="answers add up to"):
        rules = rulec.from_model(LinearRegression().fit(table, 10 * price), table, price, holdout=0)
    assert rules.predict(table).mean() == pytest.approx(10 * price.mean(), rel=0.01)
    total = sum(rule.statistics.decided[1] for rule in rules._model.decision_rules)
    assert total == pytest.approx(price.sum(), rel=0.02)


def test_a_model_of_rates_becomes_a_rate_table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.integers(18, 80, 4000), "years": rng.uniform(0.2, 1, 4000)})
    table["claims"] = rng.poisson(table["years"] * np.where(table["age"] < 30, 0.9, 0.3))
    teacher = HistGradientBoostingRegressor(loss="poisson", max_iter=40, max_depth=2)
    teacher.fit(table[["age"]], table["claims"] / table["years"], sample_weight=table["years"])
    rules = rulec.from_model(teacher, table, "claims", exposure="years", algorithm="additive")
    assert (rules._model.link, rules._model.schema.exposure) == (Link.PRODUCT, "years")
    assert rules.predict([{"age": 22}, {"age": 55}]) == pytest.approx([0.9, 0.3], rel=0.2)


@pytest.mark.parametrize("model", [DecisionTreeRegressor(max_depth=4), LinearRegression()])
def test_unpruned_it_stays_exact_on_other_rows(model):
    (table, price), (other, other_price) = houses(0), houses(1)
    rules = rulec.from_model(model.fit(table, price), other, other_price + 30, prune=False)
    assert rules.predict(table) == pytest.approx(model.predict(table), rel=1e-14)
    assert rules.history.accuracy == pytest.approx(r2_score(other_price + 30, model.predict(other)))


def test_a_tree_is_post_pruned():
    (table, price), (fresh, fresh_price) = houses(0), houses(1)
    tree = DecisionTreeRegressor(min_samples_leaf=5).fit(table, price)
    rules = rulec.from_model(tree, table, price)
    assert len(rules.rules) < tree.get_n_leaves() / 3 and r2_score(fresh_price, rules.predict(fresh)) > 0.9
    assert "Post-pruned" in rules.history.summary()


def test_a_classifier_of_many_whole_numbers_keeps_its_classes():
    table, _ = houses(0)
    labels = np.arange(len(table)) % 25
    assert rulec.from_model(DummyClassifier().fit(table, labels), table, labels).classes == tuple(range(25))


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [(LinearRegression(), {"rank": 1}, "predicts a number, and rank"),
     (KNeighborsRegressor(), {"class_weight": "balanced"}, "predicts a number, and class_weight"),
     (LogisticRegression(), {"algorithm": "additive"}, "predicts classes, and the algorithm additive")],
)  # fmt: skip
def test_settings_of_the_other_kind_of_target_are_refused(model, settings, message):
    table, price = houses(0)
    labels = (price > 350).astype(int)
    with pytest.raises(rulec.RulecError, match=message):
        rulec.from_model(model.fit(table, labels), table, labels, **settings)
