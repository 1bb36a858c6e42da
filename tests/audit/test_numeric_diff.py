"""`diff` and `test` where the target is a number."""

import re
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest

import rulec
from rulec.audit.diff_command import diff_rules
from rulec.audit.diff_inputs import on_shared_inputs
from rulec.core.errors import RulecError, RulecNote
from rulec.evaluate.changes import Moved
from rulec.evaluate.evaluator import numbers_of
from rulec.solver.extremes import as_terms
from tests.support.assertions import grid_of, model_of, number_text, table_on

SUM = """TARGET price NUMBER SCORECARD SUM BASE 100
LIST zone IF zone = A THEN ADD 20 OTHERWISE ADD NOTHING
ADD 2 PER area FROM 10 TO 50
"""
DEARER = SUM.replace("ADD 20", "ADD 15").replace("ADD 2 PER", "ADD 3 PER")
RATES = """TARGET claims NUMBER PER years SCORECARD PRODUCT BASE 0.1
LIST age IF age < 25 THEN MULTIPLY BY 2 OTHERWISE MULTIPLY BY 1
"""
FARES = "IF km > 10 THEN fare = 12.5 IF km > 5 THEN fare = 6 OTHERWISE fare = 4\n"
HOUSES = pd.DataFrame(
    {"zone": ["A", "B"] * 10, "area": [10] * 10 + [50] * 10, "price": [115, 100] * 5 + [235, 220] * 5}
)


def difference(old, new, *data):
    return rulec.parse(old).diff(rulec.parse(new), *data)


@pytest.mark.parametrize(
    "kinds",
    ["list list", "sum sum", "list sum", "product product", "exp product", "sum product", "logistic logistic"],
)
def test_the_greatest_rise_and_fall_are_those_of_brute_force(kinds):
    reached = 0
    for seed in range(6):
        texts = (number_text(seed + 50 * at, kind) for at, kind in enumerate(kinds.split()))
        old, new = (model_of(re.sub(r"(INPUT . NUMBER).*", r"\1", each)) for each in texts)
        found, shared = diff_rules(old, new, None, None, 3), on_shared_inputs(old, new)
        both = replace(as_terms(shared[0]), terms=tuple(term for each in shared for term in as_terms(each).terms))
        before, after = (numbers_of(each, table_on(both, grid_of(both))).values for each in shared)
        assert found.same is False
        for way, extreme in ((1, found.amounts.rise), (-1, found.amounts.fall)):
            is_relative = extreme and extreme.is_relative
            most = (way * (after / before - 1 if is_relative else after - before)).max()
            if extreme is None:
                assert most < 1e-9
            elif extreme.most is not None:
                assert most <= extreme.most * (1 + 1e-9) + 1e-12
                if extreme.is_reached and not is_relative:
                    assert way * (extreme.new - extreme.old) == pytest.approx(extreme.most, rel=2e-3)
                reached += extreme.is_reached
    assert reached >= 4


def test_a_sum_says_what_was_edited_by_how_much_and_where():
    found = difference(SUM, DEARER, HOUSES)
    assert found.changes == (
        "zone A: adds 15, and added 20",
        "ADD 2 PER area FROM 10 TO 50 is now ADD 3 PER area FROM 10 TO 50",
    )
    amounts = found.amounts
    assert (amounts.rise.most, amounts.fall.most) == (40, 5) and amounts.rise.example["area"] >= 50
    assert amounts.moved == Moved(rows=20, risen=10, fallen=5, old=150, new=167.5, least=-5, most=40)
    assert amounts.segments[0].where == "area >= 40" and amounts.segments[0].moved.rows == 10
    assert amounts.errors[0].mae == 20 and amounts.errors[1].mae == 0
    assert "The greatest rise is 40." in str(found)


def test_a_rate_table_changes_by_a_share():
    text = str(difference(RATES, RATES.replace("BY 2", "BY 2.5")))
    assert "age below 25: multiplies by 2.5, and multiplied by 2" in text
    assert "The greatest rise is 25%." in text and "No number falls." in text


def test_regions_of_lists_go_by_the_size_of_the_change():
    new = FARES.replace("12.5", "13.5").replace("= 4", "= 1")
    assert [(each.old, each.new) for each in difference(FARES, new).regions] == [(4, 1), (12.5, 13.5)]
    assert difference(FARES, new, pd.DataFrame({"km": [1, 11, 12, 13, 14]})).regions[0].rows == 4


def test_only_what_rounds_alike_is_the_same():
    def card(*lists):
        return "TARGET y NUMBER SCORECARD SUM " + " ".join(
            f"LIST {name} IF {name} > 0 THEN ADD {amount} OTHERWISE ADD NOTHING" for name, amount in lists
        )

    whole, tenths = [("a", 1), ("b", 2), ("c", 3)], [("a", 0.1), ("b", 0.2), ("c", 0.3)]
    assert difference(card(*whole), card(*whole[::-1])).same
    assert difference(card(("a", 1e12), ("b", 1)), card(("a", 1e12), ("b", 2))).same is False
    assert not difference(card(*tenths), card(*tenths[::-1])).same
    reworded = SUM.replace(
        "= A THEN ADD 20 OTHERWISE ADD NOTHING", "= A THEN ADD 20 IF zone = B THEN ADD 0 OTHERWISE ADD 0"
    )
    assert difference(SUM, reworded).same
    assert difference(SUM, SUM.replace("ADD 20", "ADD 20.000001")).same is False


def test_a_slope_with_no_end_has_no_limit():
    found = difference(SUM, SUM.replace(" TO 50", ""))
    assert "A number can rise without limit." in str(found) and found.amounts.rise.example["area"] <= 1e6


@pytest.mark.parametrize(
    ("old", "new", "is_weaker"),
    [
        ("IF km > 1 THEN fare >= 4", "IF km > 1 THEN fare <= 40", True),
        ("IF km > 1 THEN fare >= 4", "IF km > 1 THEN fare >= 3", True),
        ("IF km > 1 THEN fare >= 3", "IF km > 0 THEN fare >= 4", False),
        ("MORE km NEVER LOWERS fare", "LESS km NEVER RAISES fare", False),
    ],
)
def test_a_wider_bound_promises_less(old, new, is_weaker):
    assert bool(difference(f"{FARES} ASSERT {old}", f"{FARES} ASSERT {new}").weakened) == is_weaker


def test_a_number_and_a_class_are_refused():
    with pytest.raises(RulecError, match="a number and the other a class"):
        difference(FARES, FARES.replace("12.5", "12"))


def test_cases_allow_for_rounding_and_no_more():
    cases = pd.DataFrame({"age": [20, 30, 30], "claims": [0.3, 0.1001, np.nan]})
    result = rulec.parse(RATES.replace("BY 2", "BY 3")).test(cases)
    assert [(each.expected, each.given) for each in result.failures] == [(0.1001, 0.1), (None, 0.1)]
    (failure,) = rulec.parse(FARES).test(pd.DataFrame({"km": [1, 7], "fare": [4, 6.5]})).failures
    assert "expects 6.5, but rule r2 gives 6." in str(failure)


@pytest.mark.parametrize("memory", [1, 10**9])
@pytest.mark.parametrize("old", [SUM, "IF zone = A THEN price = 150.5 OTHERWISE price = 120"])
@pytest.mark.parametrize("new", [DEARER, "IF area > 20 THEN price = 220.5 OTHERWISE price = 120"])
def test_an_engine_gives_the_figures_of_memory(old, new, memory):
    stored = rulec.Database(duckdb.connect().from_df(HOUSES), memory=memory)
    found, expected = (difference(old, new, each) for each in (stored, HOUSES))
    assert (found.amounts.moved, found.amounts.segments) == (expected.amounts.moved, expected.amounts.segments)
    assert found.regions == expected.regions
    assert [each.mae for each in found.amounts.errors] == [each.mae for each in expected.amounts.errors]


def test_an_expected_number_that_is_mistyped_is_an_error(tmp_path):
    (path := tmp_path / "cases.csv").write_text("km,fare\n1,4\n7,6\n20,1Z.5\n")
    with pytest.raises(RulecError, match="1Z"):
        rulec.parse(FARES).test(path)


@pytest.mark.parametrize("memory", [None, 1, 10**9])
def test_the_means_of_rates_go_by_exposure_as_those_of_eval_do(memory):
    def moved(table):
        data = rulec.Database(duckdb.connect().from_df(table), memory=memory) if memory else table
        return difference(RATES, RATES.replace("BY 2", "BY 3"), data).amounts.moved

    table = pd.DataFrame({"age": [20, 30, 30, 20], "years": [1.0, 3.0, 0.0, None], "claims": [0, 1, 0, None]})
    found = moved(table.drop(columns="claims"))
    assert (found.rows, found.old, found.new) == (4, pytest.approx(0.125), pytest.approx(0.15))
    assert moved(table[:2]).old == pytest.approx(rulec.parse(RATES).evaluate(table[:2]).overall.expected)
    assert moved(table[["age"]]).old == moved(table[["age"]].assign(years=0.0)).old == pytest.approx(0.15)


@pytest.mark.parametrize("memory", [None, "1GB", "1KB"])
@pytest.mark.parametrize("columns", [{"claims": np.nan, "years": 1.0}, {"claims": 1.0}])
def test_labels_that_cannot_be_used_are_done_without_unless_asked_for(memory, columns):
    table = pd.DataFrame({"age": [20, 30] * 50, **columns})
    data = rulec.Database(duckdb.connect().from_df(table), memory=memory) if memory else table
    dearer = RATES.replace("BY 2", "BY 3")
    with pytest.warns(RulecNote, match="Only the answers are compared"):
        amounts = difference(RATES, dearer, data).amounts
    assert amounts.moved.risen == 50 and not amounts.errors
    with pytest.raises(RulecError):
        difference(RATES, dearer, data, "claims")
