"""Regressors and linear models, against their libraries' own predictions."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, linear_model
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

import rulec
from rulec.core.model import Link
from rulec.core.terms import FAR, Slope
from rulec.importers.sklearn import trees
from rulec.solver.probes import probe_rows
from tests.support.pipelines import random_pipeline, random_table, records, seeds
from tests.support.regressors import amounts, assert_same_numbers, probed, reopened

pytestmark = pytest.mark.filterwarnings("ignore")
SMALL = {"n_estimators": 3, "max_depth": 3, "random_state": 0}
LIGHT = SMALL | {"min_child_samples": 2, "min_data_in_bin": 1, "min_data_per_group": 2, "verbose": -1, "n_jobs": 1}
HIST = {"max_iter": 3, "max_depth": 3, "min_samples_leaf": 3}
TREES = {
    "tree": lambda: DecisionTreeRegressor(max_leaf_nodes=12, random_state=0),
    "extra tree": lambda: ExtraTreeRegressor(max_leaf_nodes=12, criterion="absolute_error", random_state=0),
    "forest": lambda: ensemble.RandomForestRegressor(**SMALL),
    "extra": lambda: ensemble.ExtraTreesRegressor(**SMALL),
    "gradient": lambda: ensemble.GradientBoostingRegressor(**SMALL, loss="huber"),
    "hist": lambda: ensemble.HistGradientBoostingRegressor(**HIST),
    "hist gamma": lambda: ensemble.HistGradientBoostingRegressor(**HIST, loss="gamma"),
    "xgboost": lambda: xgboost.XGBRegressor(**SMALL, n_jobs=1),
    "lightgbm": lambda: lightgbm.LGBMRegressor(**LIGHT),
}
LINEAR = [
    linear_model.LinearRegression,
    linear_model.Ridge,
    lambda: linear_model.Lasso(0.01),
    linear_model.PoissonRegressor,
    linear_model.GammaRegressor,
    lambda: linear_model.TweedieRegressor(power=0),
    lambda: linear_model.TweedieRegressor(power=1.5),
]


@pytest.mark.parametrize("seed", seeds(2))
@pytest.mark.parametrize("family", TREES)
def test_trees_behind_random_pipelines(family, seed):
    model, table, _ = random_pipeline(seed, TREES[family](), target=amounts)
    rules = assert_same_numbers(model, table, {"xgboost": 1e-6, "tree": 0, "extra tree": 0}.get(family, 1e-12))
    assert rules._model.is_additive != family.endswith("tree")


@pytest.mark.parametrize("seed", seeds(28))
def test_linear_models_behind_random_pipelines(seed):
    model, table, _ = random_pipeline(seed, LINEAR[seed % len(LINEAR)](), linear=True, target=amounts)
    assert_same_numbers(model, table, 1e-8)


@pytest.mark.parametrize("seed", seeds(9))
def test_logistic_models_behind_random_pipelines(seed):
    model, table, _ = random_pipeline(seed, linear_model.LogisticRegression(), linear=True)
    rules = reopened(model)
    frame = probed(rules, model, table)
    assert rules.predict(records(frame)).tolist() == model.predict(frame).tolist()
    assert rules.predict_proba(records(frame)) == pytest.approx(model.predict_proba(frame), abs=1e-9)


def test_a_linear_model_has_one_slope_or_table_for_each_column_in_its_own_units():
    table = pd.DataFrame({"area": np.arange(60.0), "base": ["a", "b", "c"] * 20})
    price = 100 + 2 * table["area"] + table["base"].map({"a": 0, "b": 5, "c": 9})
    steps = make_column_transformer((pre.StandardScaler(), ["area"]), (pre.OneHotEncoder(drop="first"), ["base"]))
    card = reopened(make_pipeline(steps, linear_model.LinearRegression()).fit(table, price))._model
    assert [each.numbers for each in card.lists] == [pytest.approx([100]), pytest.approx([5, 9, 0])]
    assert card.slopes == [Slope("area", ((0, pytest.approx(2)),), -FAR, FAR)]


@pytest.mark.parametrize(
    "step", [pre.MinMaxScaler(clip=True), SimpleImputer(missing_values=-1, add_indicator=True), pre.Binarizer()]
)
def test_clipped_and_marked_values_of_a_linear_model(step):
    table, _ = random_table(0)
    model = make_pipeline(step, pre.RobustScaler(), linear_model.Ridge()).fit(table[["score", "debt"]], amounts(table))
    odd = pd.DataFrame({"score": [-1, np.nextafter(-1, 0), -1e4, 0, 1e4], "debt": [0, -1, 1e9, 1, -5.0]})
    assert reopened(model).predict(odd) == pytest.approx(model.predict(odd), rel=1e-12)


def with_categories(seed=0):
    table, _ = random_table(seed)
    return table.astype(dict.fromkeys(["housing", "phone"], "category")), amounts(table)


def edges(rules, table):
    probes = pd.DataFrame(probe_rows(rules._model).rows)
    frame = table.iloc[np.arange(len(probes)) % len(table)].reset_index(drop=True)
    for name in set(probes) & {"age", "debt", "score", "zone"}:
        frame[name] = probes[name].astype(float).clip(-1e30, 1e30)
    return pd.concat([frame, table])


@pytest.mark.parametrize(
    ("settings", "link"),
    [({"objective": "reg:absoluteerror"}, Link.SUM), ({"objective": "reg:squaredlogerror"}, Link.SUM),
     ({"objective": "reg:pseudohubererror"}, Link.SUM), ({"booster": "dart", "rate_drop": 0.5}, Link.SUM),
     ({"objective": "reg:quantileerror", "quantile_alpha": 0.8}, Link.SUM), ({"num_parallel_tree": 2}, Link.SUM),
     ({"objective": "count:poisson"}, Link.EXP), ({"objective": "reg:gamma"}, Link.EXP),
     ({"objective": "reg:tweedie"}, Link.EXP), ({"objective": "reg:logistic"}, Link.LOGISTIC)],
)  # fmt: skip
def test_the_objectives_of_xgboost(settings, link, tmp_path):
    table, y = with_categories()
    table = table.drop(columns=["housing", "phone"]) if xgboost.__version__.startswith("2.") else table
    model = xgboost.XGBRegressor(**SMALL, **settings, n_jobs=1, enable_categorical=True)
    model.fit(table, y / y.max() if link is Link.LOGISTIC else y).save_model(tmp_path / "m.ubj")
    rules = rulec.from_model(model)
    frame = edges(rules, table)
    assert rules._model.link is link and rules == rulec.from_model(tmp_path / "m.ubj")
    assert rules.predict(frame) == pytest.approx(model.predict(frame), rel=1e-5)
    assert link is Link.LOGISTIC or rules == rulec.from_model(model.get_booster())


@pytest.mark.parametrize(
    ("settings", "link"),
    [*(({"objective": each}, Link.SUM) for each in ("l1", "huber", "fair", "quantile", "mape")),
     *(({"objective": each}, Link.EXP) for each in ("poisson", "gamma", "tweedie")),
     ({"objective": "poisson", "boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}, Link.EXP),
     ({"objective": "cross_entropy"}, Link.LOGISTIC), ({"zero_as_missing": True}, Link.SUM)],
)  # fmt: skip
def test_the_objectives_of_lightgbm(settings, link, tmp_path):
    table, y = with_categories()
    model = lightgbm.LGBMRegressor(**LIGHT, **settings).fit(table, y / y.max() if link is Link.LOGISTIC else y)
    model.booster_.save_model(tmp_path / "m.txt")
    rules = rulec.from_model(model)
    frame = edges(rules, table)
    frame["housing"] = frame["housing"].cat.rename_categories({"free": "unseen"})
    assert rules._model.link is link
    assert rules.predict(frame) == pytest.approx(model.predict(frame), rel=1e-12)
    assert link is Link.LOGISTIC or rules == rulec.from_model(tmp_path / "m.txt") == rulec.from_model(model.booster_)


def test_what_the_notes_say_of_an_offset_is_true():
    rng = np.random.default_rng(0)
    x, years = rng.normal(size=(300, 2)), rng.uniform(0.1, 2, 300)
    claims = rng.poisson(years * np.exp(x[:, 0]))
    light = lightgbm.LGBMRegressor(**LIGHT, objective="poisson").fit(x, claims, init_score=np.log(years))
    with pytest.warns(rulec.RulecWarning, match="does not save an init_score"):
        assert rulec.from_model(light).predict(x) == pytest.approx(np.exp(light.predict(x, raw_score=True)))
    model = xgboost.XGBRegressor(**SMALL, objective="count:poisson").fit(x, claims, base_margin=np.log(years))
    with pytest.warns(rulec.RulecWarning, match="without a base_margin") as caught:
        text = rulec.from_model(model).to_dsl()
    base = str(caught[0].message).removesuffix(" to 0.").rpartition(" ")[2]
    rates = rulec.parse(text.replace(f"BASE {base}\n", "BASE 0\n")).predict(x)
    assert rates * years == pytest.approx(model.predict(x, base_margin=np.log(years)), rel=1e-5)


@pytest.mark.parametrize(
    ("model", "message"),
    [(ensemble.AdaBoostRegressor(n_estimators=2), "weighted median"),
     (lightgbm.LGBMRegressor(**LIGHT, reg_sqrt=True), "reg_sqrt"),
     (xgboost.XGBRegressor(**SMALL, objective="reg:quantileerror", quantile_alpha=[0.1, 0.9]), "several targets"),
     (make_pipeline(pre.FunctionTransformer(np.log), linear_model.Ridge()), "goes through a curve"),
     (ensemble.GradientBoostingRegressor(**SMALL, init=linear_model.Ridge()), "a model of its own")],
)  # fmt: skip
def test_what_is_no_sum_is_refused_by_name(model, message):
    x = np.arange(1.0, 41).reshape(20, 2)
    with pytest.raises(rulec.RulecError, match=message):
        rulec.from_model(model.fit(x, x[:, 0]))


@pytest.mark.parametrize("model", [linear_model.Ridge(), DecisionTreeRegressor()])
def test_several_outputs_are_refused(model):
    x = np.arange(40.0).reshape(20, 2)
    with pytest.raises(rulec.RulecError, match="several outputs"):
        rulec.from_model(model.fit(x, x))


def test_a_misread_regressor_is_caught_by_running_it(monkeypatch):
    x = np.arange(40.0).reshape(20, 2)
    model = ensemble.GradientBoostingRegressor(**SMALL).fit(x, x[:, 0])
    monkeypatch.setattr(trees.GradientBoosting, "_scale", 1 + 1e-9)
    with pytest.raises(rulec.RulecError, match="differs from the rules read from it"):
        rulec.from_model(model)


def test_a_leaf_that_tells_its_rows_is_warned_of():
    x = np.arange(20.0)[:, None]
    with pytest.warns(rulec.RulecWarning, match="20 leaves of the tree came from under 5 rows"):
        rulec.from_model(DecisionTreeRegressor().fit(x, x[:, 0]))
