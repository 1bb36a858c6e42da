"""What a committee asks of learned rules: round numbers, real support, and figures that hold on new rows."""

import re

import numpy as np
import pandas as pd
import pytest

import rulec
from tests.conftest import PENGUINS
from tests.support.tables import noisy_table, slanted_table

EFFORTS = ["fast", "normal"]


def rare_event(rows=5000):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.random(rows), "b": rng.random(rows)})
    return table.assign(y=np.where(rng.random(rows) < np.where(table["a"] > 0.9, 0.3, 0.005), "event", "none"))


@pytest.mark.parametrize("rows", [1400, 5000])
@pytest.mark.parametrize("stakes", [{"class_weight": "balanced"}, {"costs": {("event", "none"): 28}}])
def test_heavy_rows_are_no_more_evidence(rows, stakes):
    rules = rulec.learn(rare_event(rows), "y", **stakes)
    assert len(rules.rules) <= 2 and re.search(r"a (>|<=) 0.9 THEN", str(rules))


@pytest.mark.parametrize("effort", EFFORTS)
def test_only_the_ratio_of_class_weights_counts(effort):
    small, large = (
        rulec.learn(noisy_table(0), "y", effort=effort, class_weight={"yes": 3 * each, "no": each}) for each in (1, 25)
    )
    assert small == large


@pytest.mark.parametrize("effort", EFFORTS)
def test_counts_and_flags_read_as_whole_numbers(effort):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"senior": rng.integers(2, size=400), "credits": rng.integers(1, 5, size=400)})
    rules = rulec.learn(table.eval("y = senior == 1 and credits == 1"), "y", effort=effort)
    assert set(str(rules).partition(" THEN")[0][3:].split(" AND ")) == {"senior >= 1", "credits <= 1"}


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize(("rows", "noise", "found"), [(300, 0.1, "12[01]0"), (20_000, 0, "1206.5")])
def test_a_threshold_has_the_digits_that_the_rows_support(effort, rows, noise, found):
    rng = np.random.default_rng(0)
    amount = rng.uniform(1000, 1500, rows).round(1)
    rules = rulec.learn({"amount": amount, "y": (amount > 1206.5) ^ (rng.random(rows) < noise)}, "y", effort=effort)
    assert len(rules.rules) == 1 and re.search(f" {found} THEN", str(rules))


def test_a_category_is_named_only_where_rows_support_it():
    table = noisy_table(0, 3000)
    table.loc[(table["x"] < 2) & (table["z"] < 0), "c"] = "never"
    rules = rulec.learn(table, "y")
    for line in str(rules).splitlines()[:-1]:
        others = [each for each in line[3:].partition(" THEN")[0].split(" AND ") if not each.startswith("c ")]
        passing = rulec.parse(f"IF {' AND '.join(others or ['x > -1'])} THEN y = true OTHERWISE y = false").predict(
            table
        )
        assert "never" not in line or "never" in set(table["c"][passing])
    assert "c" in rules.inputs


@pytest.mark.parametrize("effort", EFFORTS)
def test_each_rule_is_true_when_read_alone(effort):
    figures = rulec.learn(PENGUINS, "species", effort=effort).evaluate(PENGUINS).rules[:-1]
    assert min(each.matched_accuracy for each in figures) > 0.75


def test_rules_are_short_and_decide_enough_rows():
    table = slanted_table(0, 4000)
    rules = rulec.learn(table, "y", brevity=0.3)
    assert len(rules.rules) > 3 and max(rule.condition_count for rule in rules.rules) <= 4
    assert min(each.decides for each in rules.evaluate(table).rules) >= 12


@pytest.mark.parametrize("effort", EFFORTS)
def test_a_rare_class_gets_its_rule_with_no_weights(effort):
    table = rare_event(1400).eval("y = a > 0.994")
    assert 5 < table["y"].sum() < 14 and rulec.learn(table, "y", effort=effort).history.accuracy == 1


def test_a_row_that_often_recurs_outweighs_the_teacher():
    table = slanted_table(0, 400)
    recurring = pd.DataFrame({"a": [0.2] * 150, "b": 0.2, "c": 0.5, "y": "yes"})
    assert set(rulec.learn(pd.concat([table, recurring]), "y").predict(recurring)) == {"yes"}


def test_a_policy_that_needs_a_long_rule_gets_it():
    flags = pd.DataFrame(np.random.default_rng(0).random((6000, 6)) < 0.8, columns=list("abcdef"))
    assert rulec.learn(flags.assign(y=flags.all(axis=1)), "y").history.accuracy == 1


@pytest.mark.parametrize("effort", EFFORTS)
def test_stated_figures_hold_on_new_rows(effort):
    def with_noise_columns(seed, rows):
        noise = pd.DataFrame(np.random.default_rng(seed).random((rows, 6)).round(2), columns=list("uvwxzq"))
        return pd.concat([slanted_table(seed + 50, rows), noise], axis=1)

    test, found = with_noise_columns(99, 10_000), []
    for seed in range(5):
        rules = rulec.learn(with_noise_columns(seed, 300), "y", effort=effort)
        found += zip(rules._model.rules, rules.evaluate(test).rules, strict=False)
        assert 0 < rules.predict_proba(test).min() < rules.predict_proba(test).max() < 1
    counted = [rule.statistics.decided[rule.statistics.own] / sum(rule.statistics.decided) for rule, _ in found]
    stated, real = np.mean([(rule.probability, new.accuracy) for rule, new in found], axis=0)
    assert np.mean(counted) - real > 0.03 and abs(stated - real) < 0.04
    assert np.mean([rule.interval[0] <= new.accuracy <= rule.interval[1] for rule, new in found]) >= 0.85


def test_the_order_of_the_rows_does_not_change_what_is_taught():
    table = noisy_table(0)
    assert rulec.learn(table, "y") == rulec.learn(table[::-1], "y")


def test_a_refresh_on_nearly_the_same_rows_keeps_the_correction():
    table = noisy_table(0)
    rules = rulec.learn(table, "y", effort="fast")
    assert rules.rules
    for before, after in zip(rules.rules, rules.refresh(table[1:]).rules, strict=True):
        assert after.probability == pytest.approx(before.probability, abs=0.02)


def test_no_rows_and_huge_weights_still_give_sound_figures():
    table, rules = noisy_table(0), rulec.parse("IF x > 99 THEN y = yes OTHERWISE y = no")
    assert rules.refresh(table).rules[0].interval == (0, 1)
    assert 0.5 < rules.refresh(table.assign(w=1e17), weights="w").predict_proba(table)[0, 0] < 1


def test_boosted_lists_spend_few_conditions_on_noise():
    rng = np.random.default_rng(0)
    inputs = rng.integers(4, size=(12_000, 10))
    truth = inputs[:, 0] + inputs[:, 1] > 3
    labels = truth ^ (rng.random(12_000) < 0.2)
    card = rulec.learn(inputs[:6000], labels[:6000], algorithm="boost", trials=3)
    assert card.condition_count < 190
    assert (card.predict(inputs[6000:]) == truth[6000:]).mean() > 0.97


def test_boosted_lists_that_agree_are_not_certain():
    assert 0.99 < rulec.learn(PENGUINS, "species", algorithm="boost").predict_proba(PENGUINS).max() < 1


def test_the_teacher_keeps_to_the_least_leaf():
    assert min(rule.support for rule in rulec.learn(PENGUINS, "species", min_leaf=100).rules) > 60


def graded(seed, rows, classes):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"a": rng.normal(size=rows).round(2), "b": rng.normal(size=rows).round(2)})
    table["c"] = rng.choice(list("pqr"), rows)
    total = table["a"] + table["b"] + (table["c"] == "p") + 0.5 * rng.normal(size=rows)
    return table.assign(y=np.take(list("ABC"), np.digitize(total, [0.6] if classes == 2 else [-0.3, 1.2])))


@pytest.mark.parametrize(("seed", "rows", "classes", "effort"), [(1, 100, 3, "normal"), (22, 300, 2, "fast")])
def test_the_default_hides_no_small_rule(seed, rows, classes, effort):
    table = graded(seed, rows, classes)
    assert rulec.learn(table, "y", effort=effort).evaluate(table).rules[-1].decides >= 5


def test_even_a_free_rule_must_decide_a_real_row():
    table = graded(1, 100, 3)
    figures = rulec.learn(table, "y", size_penalty=0).evaluate(table).rules[:-1]
    assert len(figures) > 10 and min(each.decides for each in figures) > 0


@pytest.mark.parametrize("seed", range(4))
def test_coin_flips_get_no_rules(seed):
    flips = np.random.default_rng(seed + 100).choice(["A", "B"], 150)
    assert not rulec.learn(graded(seed, 150, 2).assign(y=flips), "y").rules
