"""Rules that give a formula, an input's value or a missing value, through each tool."""

import itertools
import random

import numpy as np
import pandas as pd
import pytest

import rulec

FEE = """\
IF tier = gold THEN fee = amount * 0.02
IF tier = old THEN fee = VALUE OF last_fee
IF tier = flat THEN fee = 2
OTHERWISE fee IS MISSING
"""
CODE = "IF n > 1 THEN code = value\nIF n < 0 THEN code IS MISSING\nOTHERWISE code = VALUE OF raw\n"
FEES = pd.DataFrame({"tier": ["gold", "old", "flat", "x", "gold"], "amount": [300, 1, 1, 1, None], "last_fee": 7})
CODES = pd.DataFrame({"n": [2, -1, 0, 0], "raw": ["a", "b", "c", None]})


def test_each_row_gets_its_own_value():
    np.testing.assert_array_equal(rulec.parse(FEE).predict(FEES), [6, 7, 2, np.nan, np.nan])
    assert rulec.parse(CODE).predict(CODES).tolist() == ["value", None, "c", None]


@pytest.mark.parametrize(
    "text",
    [
        FEE,
        CODE,
        "IF a > 1 THEN y = -(a - 2) / b\nOTHERWISE y = -2 - `b c`",
        "IF a > 1 THEN y = VALUE OF b\nOTHERWISE y = VALUE OF c",
        "INPUT `a + b` TEXT\nINPUT a NUMBER\nINPUT b NUMBER\nIF `a + b` = x THEN y = a + b\nOTHERWISE y = 1",
        "LET d = a - b\nIF d > 1 THEN y = VALUE OF d\nOTHERWISE y = d * 2",
    ],
)
def test_the_text_reads_back(text):
    rules = rulec.parse(text)
    assert rulec.parse(rules.to_dsl()) == rules


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("IF a > 1 THEN y = high\nOTHERWISE y = a * 2", "of type number, and the target is not"),
        ("TARGET y NUMBER\nIF a > 1 THEN y = a\nOTHERWISE y = 1", "VALUE OF a"),
        ("INPUT d DATE\nOTHERWISE y = VALUE OF d", "no rule can give"),
        ("RANK b\nIF a > 1 THEN y = g SCORE 0.5\nOTHERWISE y IS MISSING", "every rule gives a class"),
        ("OTHERWISE y = VALUE OF a PROBABILITY 0.5", "only a class"),
        ("OTHERWISE y = `a b` BECAUSE x", "VALUE OF"),
        ("OTHERWISE y = `a b`", "a sign such as"),
        ("OTHERWISE y = very-high", "quot"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(rulec.RulecError, match=f"(?i){message}"):
        rulec.parse(text)


def test_diff_agrees_with_a_grid_of_rows():
    grid = pd.DataFrame(itertools.product([None, -1, 0, 1, 2, 3], repeat=2), columns=["a", "b"], dtype=float)
    outcomes = ["= 1", "= 2", "IS MISSING", "= VALUE OF a", "= VALUE OF b", "= a * 2"]
    tests, pick = ["a = 1", "a > 1", "b IS MISSING", "a = 1 AND b = 1"], random.Random(0).choice
    for _ in range(60):
        test, last = pick(tests), pick(outcomes)
        head = "TARGET y NUMBER\nINPUT a NUMBER\nINPUT b NUMBER\n"
        old, new = (rulec.parse(f"{head}IF {test} THEN y {pick(outcomes)}\nOTHERWISE y {last}") for _ in range(2))
        changed = (~np.isclose(old.predict(grid), new.predict(grid), equal_nan=True)).sum()
        assert old.diff(new).same is (not changed), (str(old), str(new))
        if not (found := old.diff(new, grid)).amounts:
            assert sum(each.rows for each in found.moves) == changed


def test_diff_of_text_needs_a_row_that_parts():
    old = rulec.parse("IF raw = a THEN code = a\nOTHERWISE code = VALUE OF raw")
    assert old.diff(rulec.parse("OTHERWISE code = VALUE OF raw")).same
    (region, *_) = old.diff(rulec.parse("OTHERWISE code = VALUE OF other")).regions
    assert region.example["raw"] != region.example["other"]


@pytest.mark.parametrize(
    ("text", "assertion", "verdict"),
    [
        (FEE, "IF tier = gold AND amount >= 0 AND amount <= 100 THEN fee <= 2", "proved"),
        (FEE, "IF tier = gold AND amount >= 0 AND amount <= 101 THEN fee <= 2", "broken"),
        (FEE, "IF tier = gold AND amount IS MISSING THEN fee >= 0", "broken"),
        (FEE, "MORE amount NEVER LOWERS fee", "proved"),
        (FEE, "MORE amount NEVER RAISES fee", "broken"),
        (FEE, "IGNORES last_fee", "broken"),
        (FEE, "IGNORES tier", "broken"),
        (CODE, "IF n > 1 THEN code = value", "proved"),
        (CODE, "IF n = 0 AND raw IS NOT MISSING THEN code != value", "broken"),
        (CODE, "LESS n KEEPS value", "broken"),
    ],
)
def test_assertions(text, assertion, verdict):
    (proof,) = rulec.parse(f"{text}ASSERT {assertion}").test().proofs
    assert proof.verdict == verdict, str(proof)


def test_an_empty_cell_expects_a_missing_outcome():
    assert rulec.parse(FEE).test(FEES.assign(fee=[6, 7, 2, None, None]))
    failures = rulec.parse(CODE).test(CODES.assign(code=["value", "b", None, None])).failures
    assert [(each.expected, each.given) for each in failures] == [("b", None), (None, "c")]


def test_check_sees_what_an_outcome_reads():
    rules = rulec.parse("IF tier = a THEN fee = age * 2\nOTHERWISE fee = age * 2")
    codes = {(each.code.value, each.rule) for each in rules.check(protected=["age"]).findings}
    assert codes == {("protected_column", "r1"), ("protected_column", "default"), ("redundant_rule", "r1")}


def test_explain_gives_the_value():
    rules = rulec.parse(FEE)
    assert rules.explain({"tier": "gold", "amount": 300, "last_fee": 7}).outcome == 6
    missing = rules.explain({"tier": "x", "amount": 300, "last_fee": 7})
    assert missing.outcome is None
    assert missing.change.outcome == {"gold": 6, "old": 7, "flat": 2}[missing.change.values["tier"]]


def test_eval_counts_the_rows_of_each_rule():
    assert [each.rows for each in rulec.parse(FEE).evaluate(FEES).rates.rules] == [2, 1, 1, 1]


def test_learning_cannot_start_from_them():
    with pytest.raises(rulec.RulecError, match="Rule r1 gives the value of"):
        rulec.learn(FEES.assign(fee=1.5), "fee", start=rulec.parse(FEE))


@pytest.mark.parametrize("job", ["prune", "refit"])
def test_a_job_that_needs_fixed_outcomes_names_the_rule(job):
    with pytest.raises(rulec.RulecError, match="Rule r1 gives the value of"):
        getattr(rulec.parse(FEE), job)(FEES.assign(fee=1.0))


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("", "", "proved"), ("0.02", "0.03", "differs"), ("NULL\n", "0\n", "differs"), ("last_fee", "amount", "differs")],
)
def test_deployed_sql_is_proved(old, new, status, tmp_path):
    rules, path = rulec.parse(FEE), tmp_path / "fee.sql"
    path.write_text(rules.to_sql("postgres").replace(old, new))
    found = rules.verify(sql=path, dialect="postgres")
    assert bool(found) is (status == "proved")
    assert status in str(found)
