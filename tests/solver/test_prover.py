"""The prover against brute force, and what its verdicts say."""

from collections import Counter

import pytest

from rulec.solver.bounds import Bounds
from rulec.solver.directions import direction
from rulec.solver.proofs.prover import prove
from tests.support.assertions import (
    KINDS,
    NUMBER_KINDS,
    asserting_number_text,
    asserting_text,
    grid_of,
    holds_on,
    is_counterexample,
    model_of,
)


def verdicts_checked(kind, seeds, is_derived, text_of=asserting_text):
    """A grid has a row in every cell unless inputs are derived or curved. Then it can only refute."""
    verdicts = Counter()
    for seed in range(seeds):
        model = model_of(text := text_of(seed, kind, is_derived))
        grid = grid_of(model)
        for proof in prove(model, budget=300_000):
            verdicts[proof.verdict] += 1
            if proof.verdict == "broken":
                assert is_counterexample(model, proof), f"{text}\n{proof}"
            elif proof.is_proved:
                assert holds_on(model, proof._assertion, grid), f"{text}\n{proof}"
    return verdicts


@pytest.mark.parametrize("kind", [each for each in KINDS if each != "normal"])
def test_every_verdict_is_that_of_brute_force(kind):
    verdicts = verdicts_checked(kind, 12, is_derived=False)
    assert min(verdicts["proved"], verdicts["broken"]) >= 8 and not verdicts["unknown"]


@pytest.mark.parametrize(("kind", "is_derived"), [("list", True), ("points", True), ("normal", False)])
def test_no_verdict_is_wrong_where_cells_are_not_enough(kind, is_derived):
    verdicts = verdicts_checked(kind, 3 if kind == "points" else 6, is_derived)
    assert verdicts["proved"] and verdicts["broken"] and verdicts["unknown"] < verdicts.total() / 2


@pytest.mark.parametrize("kind", NUMBER_KINDS)
def test_verdicts_on_numbers_and_slopes_are_those_of_brute_force(kind):
    verdicts = verdicts_checked(kind, 12, False, asserting_number_text)
    assert min(verdicts["proved"], verdicts["broken"]) >= 8
    assert verdicts["unknown"] <= (0 if kind in ("list", "product") else verdicts.total() / 10)


def test_no_verdict_is_wrong_on_slopes_of_derived_inputs():
    verdicts = verdicts_checked("sum", 4, True, asserting_number_text)
    assert verdicts["proved"] and verdicts["broken"] and verdicts["unknown"] < verdicts.total() / 2


BURDEN = "LET burden = amount / months IF burden > 400 THEN y = no OTHERWISE y = yes ASSERT LESS amount KEEPS yes"


def test_a_range_makes_a_ratio_monotone_and_is_named():
    (broken,) = prove(model_of(BURDEN))
    assert broken.changed == ("amount",) and broken.witnesses[0].row["months"] < 0
    assert "declare INPUT months NUMBER > 0" in str(broken)
    (proved,) = prove(model_of(f"INPUT months NUMBER > 0 INPUT amount NUMBER < 1e6 {BURDEN}"))
    assert proved.is_proved and proved.ranges == ("months",)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [("x / p", 1), ("p / x", None), ("x * n", -1), ("p - x", -1), ("x * any", None), ("p * n", 0), ("x - x * p", None)],
)
def test_directions(expression, expected):
    declared = "INPUT x NUMBER INPUT any NUMBER INPUT p NUMBER > 0 INPUT n NUMBER < 0"
    model = model_of(f"{declared} LET r = {expression} IF r > 1 THEN y = a OTHERWISE y = b")
    assert direction(model.schema, "r", "x") == expected


def test_a_spent_budget_is_unknown_and_never_a_proof():
    model = model_of(
        "IF x > 1 AND z > 1 THEN y = a IF x > 1 AND z <= 1 THEN y = a IF x <= 1 AND z > 1 THEN y = a "
        "IF x <= 1 AND z <= 1 THEN y = a OTHERWISE y = b ASSERT IF x IS NOT MISSING AND z IS NOT MISSING THEN y = a"
    )
    assert [prove(model, budget)[0].verdict for budget in (0, 10**6)] == ["unknown", "proved"]


def test_long_arithmetic_is_unknown_after_no_more_work_than_short(monkeypatch):
    def steps_worked_out(length):
        lets = "".join(f"LET v{at + 1} = v{at} - v{at} / 3 " for at in range(length))
        model, steps = model_of(f"{lets} IF v{length} > 5 THEN y = a OTHERWISE y = b ASSERT MORE v0 KEEPS a"), []
        monkeypatch.setattr(Bounds, "of", lambda self, columns: steps.append(len(self.steps)) or of(self, columns))
        assert prove(model)[0].verdict == "unknown"
        return sum(steps)

    of = Bounds.of
    assert steps_worked_out(199) < 2 * steps_worked_out(24)


def test_a_promise_about_nothing_says_so():
    text = "INPUT age NUMBER >= 0 INPUT gender TEXT IF age < 18 AND gender = m THEN y = a OTHERWISE y = b"
    unread, vacuous = prove(model_of(f"{text} ASSERT IGNORES gendre ASSERT IF age < 0 THEN y = a"))
    assert unread.verdict == vacuous.verdict == "vacuous"
    assert "Did you mean 'gender'?" in str(unread) and "No row can meet" in str(vacuous)


def test_a_name_in_another_letter_case_is_not_proved_to_be_ignored():
    (proof,) = prove(model_of("IF sex = m THEN y = a OTHERWISE y = b ASSERT IGNORES Sex"))
    assert proof.verdict == "vacuous" and "Did you mean 'sex'?" in str(proof)


def verdict_of(text):
    (proof,) = prove(model_of(f"TARGET y NUMBER SCORECARD {text}"))
    return proof.verdict


def step(name, amount, effect="ADD", otherwise=0):
    return f"LIST {name} IF x > 0 THEN {effect} {amount!r} OTHERWISE {effect} {otherwise} "


def test_a_proof_holds_in_doubles_and_not_only_on_paper():
    rises = "ASSERT MORE x NEVER LOWERS y"
    assert verdict_of(f"SUM BASE 1 {step('a', 3)} {step('b', -3)} {rises}") == "proved"
    tests = " AND ".join(f"z{at} > 0" for at in range(20))
    rare = f"LIST rare IF {tests} THEN ADD 0.3 OTHERWISE ADD 0"  # No sample finds it, so the bounds must.
    assert 0.3 + 4 - 4 < 0.3 and verdict_of(f"SUM {rare} {step('a', 4)} {step('b', -4)} {rises}") == "broken"
    assert verdict_of(f"SUM BASE 0.3 {step('a', 4)} {step('b', -3.9)} ADD 2 PER z FROM 0 TO 9 {rises}") == "proved"
    assert verdict_of(f"SUM BASE 0.1 {step('a', 0.2)} ASSERT IF x > 0 THEN y <= 0.3") == "broken"
    assert verdict_of(f"SUM BASE 0.1 {step('a', 0.2)} ASSERT IF x > 0 THEN y <= {0.1 + 0.2!r}") == "proved"
    assert verdict_of(f"PRODUCT {step('a', 1e10 - 2**-19, 'MULTIPLY BY', 1e10)} {rises}") == "broken"


def test_slopes_that_oppose_are_bounded_together():
    hat = "SUM ADD 3 PER x FROM 0 TO 20 ADD -4 PER x FROM 10 TO 20 ASSERT IF x > 0 THEN y <= "
    assert [verdict_of(f"{hat} {bound}") for bound in (30.001, 29.999)] == ["proved", "broken"]


def test_a_logistic_model_keeps_its_class_the_way_that_its_slopes_go():
    text = "TARGET y IN (no, yes) SCORECARD SOFTMAX ADD 0.001 TO yes PER x FROM 0 TO 1 ADD -7.3 TO yes PER z"
    claims = "ASSERT MORE x KEEPS yes ASSERT LESS x KEEPS yes ASSERT IF z < -1 THEN y = yes"
    assert [each.verdict for each in prove(model_of(f"{text} {claims}"))] == ["proved", "broken", "proved"]
