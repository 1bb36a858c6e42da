"""Sums and rate tables: what is learned from planted effects, under limits, and refitted."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import rulec
from rulec.core.cuts import cuts_of
from rulec.core.limits import FEW_ROWS
from rulec.data.reader import Inputs
from rulec.evaluate.match import deciding_rules

pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")


def homes(rows=2000, seed=0, premium=12_000):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "area": random.uniform(40, 300, rows),
            "zone": random.choice(list("ABCD"), rows, p=[0.1, 0.2, 0.3, 0.4]),
            "age": random.integers(0, 60, rows),
            "noise": random.normal(size=rows),
        }
    )
    truth = 50_000 + 300 * table["area"] + premium * (table["zone"] == "A") - 8000 * (table["age"] >= 30)
    return table.assign(price=truth + random.normal(0, 3000, rows)), truth


def policies(rows=20_000, seed=0, level=1.0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": random.integers(18, 48, rows),
            "fuel": random.choice(["diesel", "petrol"], rows, p=[0.3, 0.7]),
            "noise": random.normal(size=rows),
            "years": random.uniform(0.1, 1, rows),
        }
    )
    rate = level * 0.3 * np.where(table["age"] < 25, 2, 1) * np.where(table["fuel"] == "diesel", 1.5, 1)
    return table.assign(claims=random.poisson(rate * table["years"])), rate


def additive(table, target="price", **settings):
    return rulec.learn(table, target, algorithm="additive", **settings)


def amounts(rules):
    return {each.id: each.numbers for each in rules._model.lists}


@pytest.mark.parametrize("seed", range(3))
def test_a_sum_finds_the_planted_slope_and_steps_and_leaves_out_noise(seed):
    rules, (fresh, truth) = additive(homes(seed=seed)[0]), homes(seed=9)
    assert np.sqrt(np.mean((rules.predict(fresh) - truth) ** 2)) < 800
    assert rules.condition_count <= 5 and "noise" not in {each.name for each in rules._model.used_features}
    assert amounts(rules)["zone"] == [pytest.approx(12_000, abs=700), 0]
    assert all(each % 100 == 0 for each in amounts(rules)["zone"])


def test_a_slope_is_flat_beyond_ends_that_tell_no_row():
    table, _ = homes(300)
    table.loc[0, ["area", "price"]] = 987.654, 350_000
    rules = additive(table)
    for slope in rules._model.slopes:
        column = table[slope.feature]
        assert min((column <= slope.low).sum(), (column >= slope.high).sum()) >= FEW_ROWS
    assert len(set(rules.predict(table.iloc[[1, 1]].assign(area=[400, 1e9])))) == 1


def test_no_step_cuts_against_a_slope():
    table, _ = homes()
    table["price"] -= 6000 * (table["area"] > 200)
    model = additive(table)._model
    cuts = [cut.bound for each in model.conditions if each.feature == "area" for cut in cuts_of(each.values)]
    rising = [each for each in model.slopes if each.feature == "area" and each.points[0][1] > 0]
    assert rising and not any(each.low < cut < each.high for cut in cuts for each in rising)


def test_a_heavy_row_gets_no_line_of_its_own():
    table, _ = homes(500)
    table = table.assign(count=1.0)
    table.loc[0, ["zone", "price", "count"]] = "E", 900_000, 50
    rules = additive(table, weights="count")
    for term in rules._model.lists:
        sizes = pd.Series(term.numbers).iloc[_deciding(rules, term, table)].value_counts()
        assert sizes.min() >= FEW_ROWS


def _deciding(rules, term, table):
    ((_, read),) = Inputs.of(rules._model, table).tables_to_answer(rules._model)
    return deciding_rules(term.as_list(rules._model.schema), read)


@pytest.mark.parametrize("seed", range(3))
def test_a_two_input_term_is_found_unless_rules_may_have_one_condition(seed):
    table, _ = homes(seed=seed)
    table["age"] //= 2  # Few enough values for each to have a bin.
    table["price"] += 20_000 * ((table["zone"] == "D") & (table["age"] < 10))
    assert amounts(additive(table))["zone_and_age"] == [pytest.approx(20_000, abs=1500), 0]
    assert all(len(each.conditions) == 1 for each in additive(table, max_conditions=1)._model.rules)


def test_missing_values_get_their_own_amount():
    table, truth = homes()
    rules = additive(table := table.assign(area=table["area"].mask(table.index % 5 == 0)))
    errors = (rules.predict(table) - truth).groupby(table["area"].isna())
    assert errors.mean().abs().max() < 1500 and errors.std()[False] < 2500


@pytest.mark.parametrize("missing", [0, 3])
def test_a_missing_value_that_training_hardly_saw_gets_the_typical_amount(missing):
    table, _ = homes()
    rules = additive(table.assign(area=table["area"].mask(table.index < missing)))
    unknown, typical = rules.predict(table.iloc[[0, 0]].assign(area=[np.nan, table["area"].median()]))
    assert unknown == pytest.approx(typical, abs=300 * 15) and rules.condition_count <= 5


def test_an_unseen_category_goes_with_the_largest_band():
    table, _ = homes()
    assert len(set(additive(table).predict(table.iloc[[0, 0]].assign(zone=["D", "new"])))) == 1


@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e12)])
def test_the_units_of_the_target_change_nothing(factor, shift):
    table, truth = homes()
    rules = additive(table.assign(price=table["price"] * factor + shift))
    assert np.sqrt(np.mean(((rules.predict(table) - shift) / factor - truth) ** 2)) < 800


def test_a_rate_table_finds_the_planted_factors_and_balances():
    table, _ = policies()
    rules = additive(table, "claims", exposure="years")
    expected = {"base": [0.3], "age": [2, 1], "fuel": [1.5, 1]}
    assert amounts(rules) == {name: pytest.approx(each, rel=0.08) for name, each in expected.items()}
    assert rules.predict(table) @ table["years"] == pytest.approx(table["claims"].sum(), rel=1e-4)


def test_gamma_loss_finds_factors_far_from_one():
    table, _ = policies(4000)
    mean = 500 * np.where(table["age"] < 25, 30, 1) * np.where(table["fuel"] == "diesel", 0.05, 1)
    table = table[["age", "fuel"]].assign(cost=np.random.default_rng(1).gamma(4, mean / 4))
    rules = additive(table, "cost", loss="gamma")
    assert np.abs(rules.predict(table) / mean - 1).max() < 0.12
    assert rules.predict(table).sum() == pytest.approx(table["cost"].sum(), rel=1e-4)


@pytest.mark.parametrize("loss", ["squared", "poisson", "gamma"])
def test_noise_and_a_constant_give_a_base_alone(loss):
    table, _ = homes(500)
    assert additive(table.assign(price=np.random.default_rng(5).gamma(9, 1, 500)), loss=loss).condition_count == 0
    assert set(additive(table.assign(price=2.5), loss=loss).predict(table)) == {2.5}


@pytest.mark.parametrize("loss", ["squared", "gamma"])
def test_assertions_hold_against_the_rows(loss):
    table, _ = homes()
    table["price"] += 15_000 * np.sin(table["area"] / 15)
    asserts = ["MORE area NEVER LOWERS price", "MORE age NEVER LOWERS price", "IGNORES zone"]
    rules = additive(table, loss=loss, asserts=asserts)
    sweep = rules.predict(table.iloc[[0] * 300].assign(area=np.arange(20, 320)))
    assert np.diff(sweep).min() >= 0 and np.ptp(sweep) > 50_000
    assert not {"zone", "age"} & {each.name for each in rules._model.used_features}


def test_what_an_additive_model_cannot_keep_is_refused():
    table, _ = homes()
    assert additive(table, asserts=["IF zone = A THEN price >= 40000"]).condition_count
    with pytest.raises(rulec.RulecError, match="no floor or cap"):
        additive(table, asserts=["IF zone = A THEN price >= 100000"])
    with pytest.raises(rulec.RulecError, match="locked"):
        additive(table, start=rulec.parse("LOCKED IF zone = A THEN price = 1.5\nOTHERWISE price = 2"))
    with pytest.raises(rulec.RulecError, match="give them away"):
        additive(table[:3])


@pytest.mark.parametrize("most", range(4))
def test_max_rules_counts_lines_and_slopes(most):
    model = additive(homes()[0], max_rules=most)._model
    assert len(model.rules) + len(model.slopes) == most


def test_in_place_it_balances_on_all_rows(tmp_path):
    table, _ = policies()
    with duckdb.connect(tmp_path / "book.duckdb") as connection:
        connection.from_df(table).create("book")
    rules = rulec.learn(
        f"duckdb:///{tmp_path}/book.duckdb",
        "claims",
        table="book",
        memory="100KB",
        exposure="years",
        algorithm="additive",
    )
    assert "duckdb made" in str(rules.history).lower()
    assert rules.predict(table) @ table["years"] == pytest.approx(table["claims"].sum(), rel=1e-4)


def test_a_refit_changes_only_what_the_rows_speak_against():
    rules = rulec.parse(
        "TARGET price NUMBER\nSCORECARD SUM\nBASE 62000\nADD 300 PER area FROM 40 TO 300\n"
        "LIST zone\nIF zone = A THEN ADD 12000  # Agreed in May.\nOTHERWISE ADD NOTHING\n"
        "LIST age\nIF age >= 30 THEN ADD -8000\nOTHERWISE ADD NOTHING\n"
    )
    assert amounts(rules.refit(homes(seed=1)[0], max_change=1)) == amounts(rules)
    dearer, _ = homes(seed=1, premium=20_000)
    assert "Held back by max_change" in str(rules.refit(dearer).history)
    refitted = rules.refit(dearer, max_change=0.2)
    assert amounts(refitted) == {**amounts(rules), "zone": [pytest.approx(20_000, abs=600), 0]}
    assert refitted._model.slopes == rules._model.slopes
    steeper = rules.refit(dearer.assign(price=dearer["price"] + 100 * (dearer["area"] - 40)), max_change=1)
    assert steeper._model.slopes[0].points[0][1] == pytest.approx(400, abs=5)


def test_a_refit_moves_the_base_of_a_rate_table_and_a_refresh_nothing():
    rules = rulec.parse(
        "TARGET claims NUMBER PER years\nSCORECARD PRODUCT\nBASE 0.3\n"
        "LIST age\nIF age < 25 THEN MULTIPLY BY 2\nOTHERWISE MULTIPLY BY 1\n"
        "LIST fuel\nIF fuel = diesel THEN MULTIPLY BY 1.5\nOTHERWISE MULTIPLY BY 1\n"
    )
    table, _ = policies(seed=1, level=1.4)
    assert amounts(rules.refit(table, max_change=1)) == {**amounts(rules), "base": [pytest.approx(0.42, rel=0.04)]}
    table["claims"] *= np.where(table["fuel"] == "diesel", 1, 2)
    assert amounts(rules.refit(table, max_change=1))["fuel"] == [pytest.approx(0.75, rel=0.06), 1]
    refreshed = rules.refresh(table)
    assert amounts(refreshed) == amounts(rules) and refreshed._model.provenance.rows == len(table)


def test_a_refit_keeps_an_assertion():
    text = "TARGET price NUMBER\nSCORECARD SUM\nBASE 62000\nADD 300 PER area FROM 40 TO 300\n"
    lists = "LIST zone\nIF zone = A THEN ADD 12000\nOTHERWISE ADD NOTHING\n"
    rules = rulec.parse(
        f"{text}{lists}LIST age\nIF age >= 30 THEN ADD 1\nOTHERWISE ADD NOTHING\nASSERT MORE age NEVER LOWERS price"
    )
    refitted = rules.refit(homes()[0], max_change=1)
    assert "Held back by an assertion" in str(refitted.history) and amounts(refitted) == amounts(rules)


@pytest.mark.parametrize("seed", range(6))
def test_terms_do_not_combine_to_tell_one_far_row(seed):
    table = homes(200, seed)[0]
    table.loc[0, "price"] = 1e9
    with pytest.warns(rulec.RulecWarning, match="One row holds"):
        answers = additive(table).predict(table)
    assert np.ptp(answers) < 200_000


def test_rows_with_no_event_have_no_deviance_to_explain():
    table = policies(3000)[0]
    assert additive(table, "claims", exposure="years").evaluate(table[table["claims"] == 0]).explained is None


def test_check_gathers_the_many_lines_of_a_sum_that_few_rows_reach():
    lists = "".join(f"LIST t{at}\nIF area > {1000 + at} THEN ADD 1.5\nOTHERWISE ADD 2\n" for at in range(30))
    rules = rulec.parse(f"TARGET price NUMBER\nINPUT area NUMBER\nSCORECARD SUM\n{lists}")
    (finding,) = rules.check(homes(50)[0]).findings
    assert (finding.code, finding.rule, len(finding.others)) == ("never_fires", "t0.1", 29)


def test_a_slope_counts_as_a_condition():
    assert rulec.parse("TARGET price NUMBER SCORECARD SUM BASE 100\nADD 2 PER area").condition_count == 1
