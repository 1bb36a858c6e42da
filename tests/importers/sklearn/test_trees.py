import math

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

import rulec
from tests.support.pipelines import random_table
from tests.support.running import answers


def stump(x, y, **settings):
    return DecisionTreeClassifier(**settings).fit(np.array(x, float)[:, None], y)


def score(rules, values):
    return answers(rules, [{"x0": value} for value in values])


def test_float32_routing():
    assert score(rulec.from_model(stump([0.1, 0.2], ["low", "high"])), [0.15, 0.1499999]) == ["high", "low"]


def test_the_threshold_itself_goes_to_the_lower_side():
    assert score(rulec.from_model(stump([2, 4], ["lower", "upper"])), [3.0]) == ["lower"]


def test_a_missing_only_split():
    rules = rulec.from_model(stump([1, 2, math.nan, math.nan], list("aabb")))
    assert score(rules, [1e30, None]) == ["a", "b"]
    assert "IS MISSING" in rules.to_dsl()
    assert "inf" not in rules.to_dsl() + rules.to_python() + rules.to_sql("duckdb")


def test_labels_keep_their_type():
    found = score(rulec.from_model(stump([0, 1], [7, 3])), [0.0, 1.0])
    assert (found, type(found[0])) == ([7, 3], int)


def test_a_deep_tree():
    x = [float(each) for each in range(400)]
    assert score(rulec.from_model(stump(x, np.arange(400) % 2)), x) == [0, 1] * 200


def test_a_needless_split_is_pruned():
    x, y = [1, 1, 1, 2, 2, 2], list("aaaaab")
    assert str(rulec.from_model(stump(x, y), {"x0": x}, y)) == "OTHERWISE target = a"


@pytest.mark.parametrize("seed", range(8))
def test_exact_beside_every_threshold(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(150, 3)) * [1, 1e-3, 1e6]
    x[rng.random(x.shape) < 0.1 * (seed % 2)] = np.nan
    model = DecisionTreeClassifier(random_state=0, min_samples_leaf=2).fit(x, rng.integers(3, size=150))
    rules = rulec.from_model(model)
    probes = x[rng.integers(150, size=3000)]
    for column in range(3):
        bounds = [each.values.intervals[0].high for rule in rules._model.rules for each in rule.conditions
                  if each.feature == f"x{column}" and each.values.intervals]  # fmt: skip
        bounds = [bound for bound in bounds if bound != math.inf]
        pool = [*bounds, *np.nextafter(bounds, np.inf), *np.nextafter(bounds, -np.inf), np.nan]
        probes[:, column] = np.where(rng.random(3000) < 0.6, rng.choice(pool, 3000), probes[:, column])
    assert rules.predict(probes).tolist() == model.predict(probes).tolist()
    assert rules.predict_proba(probes) == pytest.approx(model.predict_proba(probes))


@pytest.mark.skipif(not hasattr(DecisionTreeClassifier(), "categorical_features"), reason="new in scikit-learn 1.10")
@pytest.mark.parametrize(
    "kind", [DecisionTreeClassifier, ExtraTreeClassifier, RandomForestClassifier, ExtraTreesClassifier]
)
def test_native_category_splits(kind):
    table, labels = random_table(0)
    table = table.astype(dict.fromkeys(["housing", "phone", "zone"], "category"))
    few = {"n_estimators": 3} if hasattr(kind(), "n_estimators") else {}
    model = kind(categorical_features="from_dtype", max_depth=6, random_state=0, **few).fit(table, labels)
    rules = rulec.from_model(model)
    rows = pd.concat([table, table.assign(housing="boat"), table.assign(zone=3.0)])
    assert rules.predict(rows).tolist() == model.predict(rows).tolist()
    assert rules.predict_proba(rows) == pytest.approx(model.predict_proba(rows))
    assert {"housing", "phone"} & set(rules.inputs)


def test_data_shortens_the_rules():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(500, 3)), columns=["age", "debt", "noise"])
    risky = pd.Series((table["debt"] > 0.5) ^ (rng.random(500) < 0.1), name="risky")
    model = DecisionTreeClassifier(random_state=0).fit(table, risky)
    pruned = rulec.from_model(model, table, risky)
    assert pruned.condition_count < rulec.from_model(model).condition_count / 5
    assert (pruned.target, pruned.classes) == ("risky", (False, True))


@pytest.mark.parametrize("model", [DecisionTreeClassifier(), DecisionTreeRegressor()])
def test_what_is_not_fitted_is_refused(model):
    with pytest.raises(rulec.RulecError, match="not fitted"):
        rulec.from_model(model)
