"""What the learner does differently on many rows, and on many columns."""

import os
import pickle
import subprocess
import sys
import warnings
from dataclasses import replace
from itertools import combinations

import duckdb
import numpy as np
import pandas as pd
import pytest

import rulec
from rulec.core.rules import Condition, Provenance
from rulec.core.settings import Settings
from rulec.core.values import CategorySet
from rulec.data.samples import sampled_rows
from rulec.data.training_set import read_training
from rulec.evaluate.covers import pack, places
from rulec.evaluate.figures import measure
from rulec.evaluate.statistics import MemoryStatistics
from rulec.fit.facts import Pruned
from rulec.fit.pipeline import pruned
from rulec.fit.problem import Problem
from rulec.fit.tuning import confirmed
from rulec.search.accuracy_steps import staircase
from tests.support.pairs import saved_texts
from tests.support.tables import noisy_table, slanted_table


def with_noise(table, columns=200):
    return table.join(pd.DataFrame(np.random.default_rng(9).random((len(table), columns))).add_prefix("noise"))


@pytest.mark.parametrize("density", [0, 0.001, 0.03, 0.5])
def test_the_places_of_a_long_cover(density):
    mask = np.random.default_rng(0).random(64 * 2000) < density
    assert places(pack(mask)).tolist() == np.flatnonzero(mask).tolist()


def test_a_slanted_border_gets_finer_steps_than_the_tree_drew():
    rules = rulec.learn(slanted_table(0, 40_000), "y", min_leaf=1500)
    test = slanted_table(1, 20_000)
    assert np.mean((rules.predict(test) == "yes") == (test["a"] + test["b"] > 1)) > 0.975


@pytest.mark.parametrize("seed", range(20))
def test_no_staircase_gains_more(seed):
    gains = np.random.default_rng(seed).normal(size=(3, 4))

    def worth(corners):
        taken = np.zeros(gains.shape, bool)
        for left, bottom in corners:
            taken[left:, bottom:] = True
        return gains[taken].sum() - 0.3 * len(corners)

    every = (each for count in range(4) for each in combinations(np.ndindex(gains.shape), count))
    assert worth(staircase(gains, 0.3)) == pytest.approx(max(map(worth, every)))


@pytest.mark.parametrize(("across", "up"), [(1, 1), (1, -1), (-1, -1)])
def test_a_staircase_follows_a_border_that_faces_any_way(across, up, monkeypatch):
    monkeypatch.setattr("rulec.search.accuracy_list.steps_between", lambda *_: ())
    table, test = (
        each.assign(a=each["a"] * across, b=each["b"] * up)
        for each in (slanted_table(0, 40_000), slanted_table(1, 20_000))
    )
    table.loc[::50, "a"] = np.nan
    rules = rulec.learn(table, "y", min_leaf=1500)
    assert np.mean((rules.predict(test) == "yes") == (test["a"] * across + test["b"] * up > 1)) > 0.975
    assert len(rulec.learn(table, "y", min_leaf=1500, max_rules=6).rules) <= 6


@pytest.mark.parametrize("start", ["a > 0.5 AND b > 0.6", "a > 0.8 AND b > 0.8", "a > 0.5 AND c IN (p, q)"])
def test_a_sample_of_far_rows_moves_a_threshold_as_all_of_them_do(start):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((60_000, 2)).round(2), columns=["a", "b"]).assign(
        c=rng.choice(list("pqrs"), 60_000, p=[0.3, 0.3, 0.002, 0.398])
    )
    truth = (table["a"] > 0.3) & (table["c"] != "s" if "c" in start else table["b"] > 0.58)
    data = read_training(table.assign(y=np.where(truth, "yes", "no")), "y", Settings())[0]
    inputs = "INPUT a NUMBER INPUT b NUMBER INPUT c TEXT IN (p, q, r, s)"
    rules = rulec.parse(f"{inputs} IF {start} THEN y = yes OTHERWISE y = no")._model
    edited = pruned(rules, Problem.of(data, Settings(drop_conditions=False)), Provenance("test"), Pruned(0, 0))
    assert (edited.accuracy.value, edited.model.condition_count) == (1, 2)


def test_a_sample_has_each_class_in_proportion_and_no_row_twice():
    labels = np.random.default_rng(0).permutation(np.repeat(["a", "b", "c"], [9000, 960, 40]))
    data = read_training(pd.DataFrame({"x": np.arange(10_000) % 7, "y": labels}), "y", Settings())[0]
    rows = sampled_rows(data, 2500, 0)
    assert np.bincount(data.labels[np.unique(rows)]).tolist() == [2250, 240, 10]
    assert abs(rows.mean() - 5000) < 200 and rows.tolist() != sampled_rows(data, 2500, 1).tolist()


@pytest.mark.parametrize(("rare", "grown_on"), [(0, "2,000"), (125, "8,000")])
def test_the_tree_grows_on_a_sample_that_keeps_the_rarest_class(rare, grown_on, monkeypatch):
    monkeypatch.setattr("rulec.fit.problem._AMPLE_SAMPLE", 2000)
    monkeypatch.setattr("rulec.data.bins._EXACT_ROWS", 2000)
    table = noisy_table(0, 10_000)
    table.loc[table.index < rare, ["x", "y"]] = 30, "rare"
    rules = rulec.learn(table, "y")
    assert f"tree of {grown_on} rows" in rules._model.provenance.origin
    assert (rules.predict(table) == "rare").sum() == rare and rules.history.accuracy > 0.89


def test_a_condition_is_found_by_its_hash_in_another_process():
    condition = Condition("x", CategorySet(frozenset("ab")))
    code = "import pickle, sys; c = pickle.load(sys.stdin.buffer); assert type(c)(c.feature, c.values) in {c}"
    assert condition in {condition}
    other = {**os.environ, "PYTHONHASHSEED": "random"}
    subprocess.run([sys.executable, "-c", code], input=pickle.dumps(condition), env=other, check=True)


def test_any_number_of_cores_gives_the_same_file(monkeypatch):
    table, files = noisy_table(0, 140_000), set()
    for cores in (1, 5):
        monkeypatch.setattr(os, "cpu_count", lambda cores=cores: cores)
        files.add(tuple(saved_texts(rulec.learn(table, "y"))))
    assert len(files) == 1


def test_noise_columns_cost_no_accuracy():
    with pytest.warns(rulec.RulecWarning, match=r"left out 19\d columns with no link to the class: 'noise"):
        rules = rulec.learn(with_noise(noisy_table(0, 1000)), "y")
    assert set(rules.inputs) == {"x", "z", "c"}
    assert rules.evaluate(noisy_table(1, 5000)).accuracy > 0.885


def hidden(table, **settings):
    with warnings.catch_warnings(action="ignore"):
        return Problem.of(read_training(table, "y", Settings())[0], Settings(**settings)).screened().screened_out


def test_screening_keeps_a_column_that_matters_only_with_another():
    table = with_noise(pd.DataFrame(np.random.default_rng(0).integers(2, size=(3000, 2)), columns=["a", "b"]))
    # Alone, b says nothing: it raises the rate where a is 0 by as much as it lowers it where a is 1.
    rate = np.array([[0.05, 0.45], [0.95, 0.55]])[table["a"], table["b"]]
    found = hidden(table.assign(y=np.random.default_rng(1).random(3000) < rate))
    assert len(found) > 180 and not found & {"a", "b"}


def test_screening_spares_what_is_named_a_narrow_table_and_an_exact_tree():
    table = with_noise(noisy_table(0, 1000))
    name = min(hidden(table))
    assert name not in hidden(table, attribute_costs={name: 2})
    assert not hidden(table, prune=False) and not hidden(with_noise(noisy_table(0, 1000), 45))


def test_a_rule_that_all_rows_refute_goes():
    data, settings = read_training(noisy_table(0, 2000), "y", Settings())[0], Settings()
    rules = rulec.parse("IF z > 1 THEN y = yes IF x = 19 THEN y = yes OTHERWISE y = no")._model
    rules = measure(replace(rules, schema=data.schema), MemoryStatistics(data), settings.confidence_bound)
    kept = confirmed(rules, MemoryStatistics(data), settings, 1 - np.eye(2), settings.confidence_bound)
    assert kept.rules == rules.rules[:1]


def test_an_ample_sample_spares_the_scans_of_the_tree(monkeypatch):
    monkeypatch.setattr("rulec.fit.problem._AMPLE_SAMPLE", 2000)
    connection, table, stages = duckdb.connect(), noisy_table(0, 20_000), []
    connection.from_df(table).create("t")
    rules = rulec.learn(connection, "y", table="t", memory="1MB", progress=lambda *each: stages.append(each[0]))
    assert rules.history.scans <= 10 and not any("level" in each for each in stages)
    assert [each.statistics for each in rules._model.rules] == [
        each.statistics for each in rules.refresh(table)._model.rules
    ]
    assert rules.history.accuracy > 0.895
