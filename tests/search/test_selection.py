"""The search for a list, and the controls on it."""

import numpy as np
import pandas as pd
import pytest

import rulec
from rulec.core.rules import Provenance, Rule
from rulec.core.settings import Settings
from rulec.data.training_set import read_training
from rulec.evaluate.covers import pack, places
from rulec.fit.facts import Pruned
from rulec.fit.pipeline import pruned
from rulec.fit.problem import Problem
from rulec.search.accuracy_state import Candidate, ListState, SortKey
from tests.support.tables import noisy_table, slanted_table


@pytest.mark.parametrize("seed", range(5))
def test_the_state_equals_a_list_worked_out_afresh(seed):
    rng = np.random.default_rng(seed)
    loss = rng.random((3, 64)).round(0 if seed % 2 else 9)  # Losses of 0 and 1 are counted as bits.
    pool = [
        Candidate(Rule("r", (), 0), rng.integers(3), pack(rng.random(64) < 0.2), SortKey(rng.random(), 0, at), 1, 0, 0)
        for at in range(30)
    ]
    state = ListState(loss, 1)
    for each in (pool[at] for at in rng.integers(30, size=150)):
        if each in state.chosen:
            expected = state.cost.sum() + state.saved_by(each)
            assert state.length_with(each) == len(state.chosen)
            state.remove(each)
        else:
            expected = state.cost.sum() - state.mended(each)
            assert state.length_with(each) == len(state.chosen) + 1
            state.add(each)
        assert state.cost.sum() == pytest.approx(expected)
        ordered = sorted(state.chosen, key=lambda rule: rule.key)
        answers = [next((rule.label for rule in ordered if row in places(rule.cover)), 1) for row in range(64)]
        assert state.cost.tolist() == loss[answers, range(64)].tolist()


@pytest.mark.parametrize("effort", ["fast", "thorough"])
def test_limits_are_kept_and_figures_come_from_real_rows(effort):
    table = noisy_table(0)
    rules = rulec.learn(table, "y", effort=effort, max_rules=3, max_conditions=2, min_support=30)
    assert 0 < len(rules.rules) <= 3
    assert [rule.estimate for rule in rules.rules] == sorted((rule.estimate for rule in rules.rules), reverse=True)
    for rule, line in zip(rules.rules, str(rules).splitlines(), strict=False):
        matched = rulec.parse(f"{line} OTHERWISE y = other").predict(table) != "other"
        assert rule.condition_count <= 2 and rule.support == matched.sum() >= 30


def test_a_short_list_is_searched_for_and_not_cut_off():
    table = noisy_table(0, 2000)
    lines = str(rulec.learn(table, "y")).splitlines()
    cut_off = rulec.parse("\n".join([lines[0], lines[-1]]))
    assert rulec.learn(table, "y", max_rules=1).evaluate(table).accuracy > cut_off.evaluate(table).accuracy


def test_thorough_follows_its_seed():
    first, again, other = (rulec.learn(slanted_table(0, 150), "y", effort="thorough", seed=seed) for seed in (3, 3, 4))
    assert first.to_dsl() == again.to_dsl()
    assert first.rules != other.rules  # The files would differ by the recorded seed alone.


def test_thorough_mends_the_last_errors_of_a_table_without_noise():
    table = pd.DataFrame(np.random.default_rng(0).choice(list("abcde"), (4000, 8)), columns=list("pqrstuvw"))
    in_pocket = (table[["q", "r", "s"]] == "a").all(axis=1)
    table["y"] = np.where(table["p"].isin(["a", "b"]) | in_pocket, "yes", "no")
    rules = rulec.learn(table, "y", effort="thorough")
    assert (rules.evaluate(table).accuracy, rules.condition_count) == (1, 4)


@pytest.mark.parametrize("stakes", [{"class_weight": "balanced"}, {"costs": {("fraud", "fine"): 50}}])
def test_a_rare_class_gets_its_rules(stakes):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.random(5000), "z": rng.random(5000)})
    table["y"] = np.where((table["x"] > 0.95) & (rng.random(5000) < 0.2), "fraud", "fine")
    frauds = table[table["y"] == "fraud"]
    assert (rulec.learn(table, "y").predict(frauds) == "fraud").mean() < 0.3
    rules = rulec.learn(table, "y", **stakes)
    assert (rules.predict(frauds) == "fraud").mean() > 0.9
    assert (rules.predict(table) == "fraud").mean() < 0.06


def test_the_size_table_gives_points_that_can_be_had():
    table = noisy_table(0, 200)
    points = rulec.learn(table, "y", sizes=True, cv=2).history.sizes
    assert points[0].conditions > points[-1].conditions
    again = rulec.learn(table, "y", brevity=points[3].brevity, cv=2)
    assert (again.condition_count, again.history.unseen_accuracy) == (points[3].conditions, points[3].accuracy)


def test_after_a_search_on_a_sample_the_figures_count_all_rows(monkeypatch):
    monkeypatch.setattr("rulec.data.samples._SEARCH_ROWS", 500)
    rules = rulec.learn(noisy_table(0, 3000), "y")
    assert "sample of 500 rows" in str(rules.history)
    assert sum(sum(rule.statistics.decided) for rule in rules._model.with_default) == 3000


@pytest.mark.parametrize(
    "start",
    ["IF x > 8 THEN y = yes", "IF x > 11 AND z > 0.2 THEN y = yes IF x > 11 AND z <= 0.2 AND c = a THEN y = yes"],
)
def test_editing_moves_adds_and_drops_tests(start):
    table = noisy_table(0, 2000).eval("y = x > 11 and c != 'd'").replace({"y": {True: "yes", False: "no"}})
    rules = rulec.parse(f"INPUT x NUMBER INPUT z NUMBER INPUT c TEXT IN (a, b, c, d) {start} OTHERWISE y = no")
    data = read_training(table, "y", Settings())[0]
    problems = (Problem.of(data, Settings(refine=refine, drop_conditions=False)) for refine in (True, False))
    edited, kept = (pruned(rules._model, each, Provenance("test"), Pruned(0, 0)) for each in problems)
    assert kept.accuracy.value < 0.95 and edited.accuracy.value == 1 and edited.model.condition_count == 2


def test_selection_drops_the_rules_that_fit_noise():
    table, test = noisy_table(0, 1000), noisy_table(9, 5000)
    chosen, every = (
        rulec.learn(table, "y", algorithm="cart", effort="fast", refine=False, select=each) for each in (True, False)
    )
    assert len(chosen.rules) < len(every.rules) / 2
    assert chosen.evaluate(test).accuracy > every.evaluate(test).accuracy


@pytest.mark.parametrize("effort", ["fast", "normal"])
def test_the_rarer_class_is_the_default_where_that_makes_a_much_shorter_list(effort):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(8, size=(1400, 6)), columns=list("abcdef"))
    table["y"] = table.eval("a > 3 and b > 2 or c > 3 and d > 2 or e > 3 and f > 2") ^ (rng.random(1400) < 0.25)
    assert table["y"].mean() > 0.55
    rules = rulec.learn(table, "y", effort=effort)
    assert rules.condition_count == 6 and str(rules).endswith("OTHERWISE y = false")
