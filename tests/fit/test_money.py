"""Going for money, and meeting a budget, on tables whose true risks are known."""

import re
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import pytest

import rulec
from tests.support.business import BUDGET, REVIEW_COST, payments

KINDS = pytest.mark.parametrize("algorithm", ["c45", "points"])
GOAL = {"rank": "yes", "budget": BUDGET, "value": "amount", "review_cost": REVIEW_COST}
ROWS = 6000


@cache
def learned(shape, algorithm="c45", **settings):
    return rulec.learn(payments(shape, ROWS, 0)[0], "fraud", algorithm=algorithm, **(GOAL | settings))


def share_of_planted(rules, shape):
    later, risk, planted = payments(shape, 50_000, 1)
    expected, flagged = risk * later.amount, rules.predict(later) == "yes"
    assert flagged.mean() < 1.1 * BUDGET
    return expected[flagged].sum() / expected[planted].sum()


@pytest.mark.parametrize(("shape", "algorithm"), [("two pockets", "c45"), ("night", "c45"), ("night", "points")])
def test_the_planted_money_is_caught_and_the_scores_stay_probabilities(shape, algorithm):
    rules, (later, risk, _) = learned(shape, algorithm), payments(shape, 50_000, 1)
    assert share_of_planted(rules, shape) > 0.9
    flagged, scores = rules.predict(later) == "yes", rules.predict_proba(later)[:, rules.classes.index("yes")]
    assert scores[flagged].mean() == pytest.approx(risk[flagged].mean(), abs=0.06)
    assert not [each for each in rulec.parse(rules.to_dsl()).check().findings if each.code.severity == "warning"]


@pytest.mark.parametrize(("shape", "algorithm", "least"), [("smooth", "c45", 0.9), ("tiers", "points", 0.8)])
def test_the_boundary_goes_for_money_where_the_form_does_not_suit_the_risks(shape, algorithm, least):
    """The best card there is catches 91% on tiers."""
    rules = rulec.learn(payments(shape, 20_000, 72)[0], "fraud", algorithm=algorithm, **GOAL)
    assert share_of_planted(rules, shape) > least


def test_rules_that_flag_nothing_do_not_split_by_an_amount_that_tells_no_risk():
    unflagged = [line for line in learned("night").to_dsl().splitlines() if "THEN fraud = no" in line]
    assert unflagged
    assert not [line for line in unflagged if "amount" in line]


def test_the_gains_of_a_money_list_are_in_its_order():
    text = """FORMAT 3
RANK yes
IF amount > 250 THEN fraud = yes SCORE 0.1
IF amount < 10 THEN fraud = no SCORE 0.4
OTHERWISE fraud = no SCORE 0.1
SETTINGS review_cost = 5, value = amount
"""
    found = rulec.parse(text).evaluate(payments("two pockets", ROWS, 0)[0])
    assert [each.score for each in found.gains] == [0.1, 0.4, 0.1]
    assert "most money to expect first" in str(found)


def test_only_a_file_with_a_value_may_have_rising_scores():
    text = """FORMAT 3
RANK yes
IF amount > 250 THEN fraud = yes SCORE 0.1
IF amount < 10 THEN fraud = no SCORE 0.4
OTHERWISE fraud = no SCORE 0.01
"""
    plain, for_money = rulec.parse(text), rulec.parse(f"{text}SETTINGS review_cost = 5, value = amount")
    assert {"score_order", "class_order"} <= {each.code for each in plain.check().findings}
    assert not {"score_order", "class_order"} & {each.code for each in for_money.check().findings}


def test_one_huge_case_buys_no_rule():
    table, risk, _ = payments("night", ROWS, 0)
    table.loc[np.flatnonzero(risk < 0.01)[0], ["amount", "fraud"]] = 1e9, "yes"
    assert share_of_planted(rulec.learn(table, "fraud", **GOAL), "night") > 0.9


def share_of_best_gain(rules, review_cost):
    later, risk, _ = payments("night", 50_000, 1)
    gains = risk * later.amount - review_cost
    return gains[rules.predict(later) == "yes"].sum() / gains.clip(0).sum()


def test_without_a_budget_a_row_is_flagged_if_it_is_worth_its_review():
    assert share_of_best_gain(learned("night", budget=None, review_cost=40), 40) > 0.9


@KINDS
@pytest.mark.parametrize(("rows", "draw", "seed"), [(ROWS, 0, 7), (2000, 200, 0)])
def test_a_few_large_payments_that_were_honest_by_luck_leave_no_gap(algorithm, rows, draw, seed):
    """In the first draw, none of the 16 largest in the pocket is a fraud. Such payments hold over half of the gain."""
    table = payments("night", rows, draw)[0]
    rules = rulec.learn(table, "fraud", algorithm=algorithm, rank="yes", value="amount", review_cost=40, seed=seed)
    assert share_of_best_gain(rules, 40) > 0.9


def test_the_stated_interval_holds_the_true_gain():
    rules, (later, risk, _) = learned("two pockets", holdout=0.3), payments("two pockets", 50_000, 1)
    found = re.search(r"interval (\S+) to (\S+)\).*\nThat is on 1,800 held-out rows", rules.history.summary())
    low, high = (float(each.replace(",", "")) for each in found.groups())
    assert (
        high / 10 < low < 1000 * ((risk * later.amount - REVIEW_COST) * (rules.predict(later) == "yes")).mean() < high
    )


def test_pruning_and_refitting_on_like_rows_keep_the_money():
    rules, table = learned("two pockets"), payments("two pockets", ROWS, 2)[0]
    assert (rules.prune(table).predict(table) == rules.predict(table)).all()
    assert share_of_planted(rules.refit(table, max_change=0.5), "two pockets") > 0.9


def test_a_refit_follows_the_money_and_not_the_count():
    rules, (table, _, _) = learned("night", budget=None, review_cost=40), payments("night", 20_000, 2)
    costly, petty = (table.amount > 300) & (table.channel == "shop"), table.amount < 10
    table.loc[(costly & (table.noise < 0.5)) | petty, "fraud"] = "yes"
    flagged = rules.refit(table.drop(columns="noise"), max_change=0.5).predict(table) == "yes"
    assert flagged[costly].mean() > 0.8
    assert not flagged[petty].any()


def test_in_a_database_and_as_an_estimator():
    table, connection = payments("night", 30_000, 0)[0], duckdb.connect()
    connection.from_df(table).create("payments")
    rules = rulec.learn(connection, "fraud", table="payments", memory="1MB", algorithm="points", **GOAL)
    assert rules.history.scans
    assert share_of_planted(rules, "night") > 0.9
    fitted = rulec.RuleClassifier(algorithm="points", **GOAL).fit(
        table[:ROWS].drop(columns="fraud"), table.fraud[:ROWS]
    )
    assert share_of_planted(fitted.rules_, "night") > 0.9


@pytest.mark.parametrize(
    ("settings", "amount", "message"),
    [
        ({"rank": None, "budget": None}, 1, "value is for ranking"),
        ({"budget": None, "review_cost": 0}, 1, "Give budget or review_cost"),
        ({"value": None}, 1, "Name that column"),
        ({"min_precision": 0.5}, 1, "Leave one out"),
        ({"value": "amont"}, 1, "amount"),
        ({}, -1, "negative in 1 row"),
        ({}, None, "missing in 1 row"),
        ({}, "lots", "lots"),
    ],
)
def test_unclear_money_is_refused(settings, amount, message):
    table = {"amount": [amount, 2, 3, 4], "fraud": ["yes", "no"] * 2}
    with pytest.raises(rulec.RulecError, match=message):
        rulec.learn(table, "fraud", **(GOAL | settings))


@KINDS
@pytest.mark.parametrize("max_rules", [None, 4])
@pytest.mark.parametrize("budget", [0.03, 0.1])
def test_a_budget_is_met_where_the_riskiest_rule_is_too_wide(algorithm, max_rules, budget):
    def rows(seed):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"plan": rng.choice(list("abc"), 20_000), "months": rng.integers(0, 72, 20_000)})
        return table.assign(left=rng.random(20_000) < np.where(table.plan == "a", 0.5, 0.05))

    rules = rulec.learn(rows(0), "left", rank=True, algorithm=algorithm, budget=budget, max_rules=max_rules)
    later = rows(1)
    flagged = rules.predict(later).astype(bool)
    assert 0.7 * budget < flagged.mean() < 1.1 * budget
    assert later.left[flagged].mean() > 0.45
