"""Explainable boosting machines, against InterpretML's own predictions."""

import pandas as pd
import pytest
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

import rulec
from tests.support.pipelines import random_pipeline, random_table, records, seeds
from tests.support.regressors import amounts, assert_same_numbers, probed, reopened

pytestmark = pytest.mark.filterwarnings("ignore")
EBM = {"outer_bags": 1, "max_rounds": 15, "max_bins": 12, "max_interaction_bins": 6, "n_jobs": 1, "smoothing_rounds": 3}


@pytest.mark.parametrize("objective", ["rmse", "poisson_deviance", "gamma_deviance"])
def test_explainable_boosting_of_a_number(objective):
    table, _ = random_table(1)
    table = table.assign(flag=table["insured"].astype(int), zone=table["zone"].astype(int))
    pairs = [("age", "housing"), ("score", "debt"), ("housing", "flag"), ("phone", "age", "score")]
    types = ["nominal" if name == "zone" else "auto" for name in table]
    model = ExplainableBoostingRegressor(**EBM, objective=objective, interactions=pairs, feature_types=types)
    model.fit(table, amounts(table))
    rules = reopened(model, booleans=["insured"])
    frame = probed(rules, model, table)
    assert rules.predict(records(frame)) == pytest.approx(model.predict(frame), rel=1e-12)
    assert {"age", "housing", "age_by_housing"} <= {each.id for each in rules._model.lists}


@pytest.mark.parametrize("seed", [0, 1])
def test_explainable_boosting_of_classes(seed):
    table, labels = random_table(seed)
    model = ExplainableBoostingClassifier(**EBM, interactions=[("age", "housing")]).fit(table, labels)
    rules = reopened(model, booleans=["insured"])
    frame = probed(rules, model, table)
    assert rules.predict(records(frame)).tolist() == model.predict(frame).tolist()
    assert rules.predict_proba(records(frame)) == pytest.approx(model.predict_proba(frame), abs=1e-12)


@pytest.mark.parametrize("seed", seeds(3))
def test_explainable_boosting_behind_random_pipelines(seed):
    model, table, _ = random_pipeline(seed, ExplainableBoostingRegressor(**EBM, interactions=2), target=amounts)
    assert_same_numbers(model, table)


@pytest.mark.parametrize("stored", [float, "category", "Int64", object, "float32"])
def test_explainable_boosting_of_codes_however_they_were_stored(stored):
    table = pd.DataFrame({"code": pd.Series([1.0, 2.0, 30.0, None] * 30).astype(stored)})
    model = ExplainableBoostingRegressor(**EBM, feature_types=["nominal"]).fit(table, [1, 5, 9, 20] * 30)
    assert rulec.from_model(model).predict(table) == pytest.approx(model.predict(table), rel=1e-12)
