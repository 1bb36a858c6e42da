import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import rulec
from tests.conftest import PENGUINS


def checks_that_do_not_apply(estimator):
    checks = [f"check_sample_weight_equivalence_on_{each}_data" for each in ("dense", "sparse")]
    why = "A number rests on five rows or more, so that none shows one heavy row. Repeats are rows, and weight is not."
    return dict.fromkeys(checks if isinstance(estimator, rulec.RuleRegressor) else (), why)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [rulec.RuleClassifier(), rulec.RuleRegressor(), rulec.RuleRegressor(algorithm="additive")],
    expected_failed_checks=checks_that_do_not_apply,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_search_over_a_frame_with_text_and_missing_values():
    table = pd.read_csv(PENGUINS)
    labels = table.pop("species")
    search = GridSearchCV(rulec.RuleClassifier(), {"max_rules": [1, 3]}, cv=3).fit(table, labels)
    model = pickle.loads(pickle.dumps(search.best_estimator_))
    assert model.max_rules == 3 and model.rules_.target == "species"
    assert model.score(table, labels) > 0.95


@pytest.mark.parametrize("wrapped", [None, make_pipeline(OrdinalEncoder(), DecisionTreeClassifier())])
def test_class_weights(wrapped):
    x, y = pd.DataFrame({"c": ["u"] * 4}), ["no", "no", "no", "yes"]
    model = rulec.RuleClassifier(wrapped, class_weight={"yes": 5}).fit(x, y)
    assert model.predict(x).tolist() == ["yes"] * 4
    no, yes = model.predict_proba(x)[0]
    assert 0.5 <= yes <= 0.625 and no + yes == pytest.approx(1)


def test_weights_that_sum_to_one_do_not_prune_everything():
    x, y = np.arange(40.0)[:, None], np.arange(40) > 20
    assert rulec.RuleClassifier().fit(x, y, np.full(40, 1 / 40)).score(x, y) == 1


def test_the_notebook_table_keeps_markup_as_text():
    page = rulec.parse('IF `<b>` = "<script>" THEN y = a OTHERWISE y = b')._repr_html_()
    assert "&lt;script&gt;" in page and "<script>" not in page and "<b>" not in page


def test_columns_without_names_go_by_position():
    x, y = pd.DataFrame({10: range(40), 20: 0}), np.arange(40) > 20
    model = rulec.RuleClassifier().fit(x, y)
    assert model.score(x, y) == model.score(x.to_numpy(), y) == model.score(x.add_prefix("c"), y) == 1


def test_weights_reach_the_tree_inside_a_search():
    search = GridSearchCV(make_pipeline(OrdinalEncoder(), DecisionTreeClassifier()), {}, cv=2)
    x, y = pd.DataFrame({"c": ["u"] * 8}), ["no", "no", "no", "yes"] * 2
    assert set(rulec.RuleClassifier(search, class_weight={"yes": 5}).fit(x, y).estimator_.predict(x)) == {"yes"}
    with pytest.raises(rulec.RulecError, match="max_depth is for"):
        rulec.RuleClassifier(search, max_depth=2).fit(x, y)


def test_the_regressor_takes_few_whole_values_as_a_number():
    x, y = np.arange(80.0)[:, None] // 40, np.arange(80) % 2 + 10 * (np.arange(80) // 40)
    assert rulec.RuleRegressor().fit(x, y).predict([[0], [1]]) == pytest.approx([0.5, 10.5], abs=0.1)


def test_the_regressor_takes_weights_as_repeats_where_each_rule_has_rows_enough():
    rng = np.random.default_rng(0)
    x, weights = rng.integers(10, size=(200, 2)), rng.integers(5, size=200)
    y = np.where(x[:, 0] > 4, 7.5, 2.5) + rng.normal(size=200)
    weighted = rulec.RuleRegressor().fit(x, y, weights)
    repeated = rulec.RuleRegressor().fit(x.repeat(weights, axis=0), y.repeat(weights))
    assert weighted.rules_.rules and list(weighted.predict(x)) == list(repeated.predict(x))


def test_the_regressor_gives_rates_and_scores_counts():
    x = pd.DataFrame({"young": [True, False] * 100, "years": np.repeat([1.0, 3.0], 100)})
    claims = x.years * np.where(x.young, 4, 1)
    model = rulec.RuleRegressor(exposure="years").fit(x, claims)
    assert model.predict(x.tail(2)) == pytest.approx([4, 1], rel=0.05)
    assert model.score(x, claims) > 0.99


def test_the_regressor_distils_an_estimator():
    x = np.arange(200.0)[:, None]
    y = np.where(x[:, 0] > 80, 7.5, 2.5)
    assert rulec.RuleRegressor(DecisionTreeRegressor()).fit(x, y).score(x, y) > 0.95
