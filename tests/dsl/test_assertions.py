"""ASSERT and an input's range, as text."""

import pytest

import rulec
from rulec.core.assertions import Ignores, Keeps

SAMPLE = """\
LET burden = amount / duration

IF age < 18 THEN decision = decline
IF burden > 400 AND savings < 1000 THEN decision = decline
OTHERWISE decision = approve

ASSERT IF age < 18 THEN decision != approve
ASSERT IF age >= 18 AND savings >= 1000 THEN decision = approve
ASSERT IGNORES sex
ASSERT MORE savings KEEPS approve
ASSERT LESS age KEEPS decline
"""
DECLARED = """\
TARGET y IN (no, "yes please")
INPUT age NUMBER >= 18 AND <= 120
  READ MISSING ("?")
INPUT `opened on` DATE < 2030-01-01
INPUT size TEXT IN ORDER (S, M, L)
INPUT debt NUMBER > -0.5

IF age < 30 AND size >= M THEN y = no
OTHERWISE y = "yes please"

# The law.
ASSERT IF (age < 20 OR MISSING) AND size IN (M, L) THEN y != "yes please"
# Two lines
# of comment.
ASSERT LESS size KEEPS "yes please"
ASSERT MORE `opened on` KEEPS no
ASSERT IGNORES `post code`

SETTINGS
  max_rules = 3
"""
POINTS = """\
RANK bad

SCORECARD POINTS

LIST debt
IF debt > 5000 THEN ADD 5
OTHERWISE ADD 0

TOTAL points
IF points >= 3 THEN risk = bad SCORE 0.7
OTHERWISE risk = good SCORE 0.05

# More debt never helps.
ASSERT MORE debt KEEPS bad
"""
SOFTMAX = """\
TARGET y IN (a, b)
SCORECARD SOFTMAX

LIST one
IF x > 1 THEN ADD 1 TO b
OTHERWISE ADD NOTHING

# Once b, always b.
ASSERT MORE x KEEPS b
"""
RULES = "IF x < 1 THEN y = a\nOTHERWISE y = b\n"


def test_the_sample_has_five_assertions_that_change_no_answer():
    rules, bare = rulec.parse(SAMPLE), rulec.parse(SAMPLE.partition("ASSERT")[0])
    kept = (Ignores("sex"), Keeps("savings", 1, "approve"), Keeps("age", -1, "decline"))
    assert rules._model.assertions[2:] == kept
    assert [each.is_negated for each in rules._model.assertions[:2]] == [True, False]
    assert rules.diff(bare).same
    assert rules.inputs == bare.inputs
    assert rulec.fmt(SAMPLE).endswith(SAMPLE[SAMPLE.index("\n\nASSERT") :])


@pytest.mark.parametrize("text", [SAMPLE, DECLARED, POINTS, SOFTMAX])
def test_saving_and_formatting_keep_assertions_comments_and_ranges(text):
    rules = rulec.parse(text)
    for written in (rules.to_dsl(), rulec.fmt(text)):
        again = rulec.parse(written)
        assert again == rules
        assert [each.comments for each in again._model.assertions] == [
            each.comments for each in rules._model.assertions
        ]
        assert all(line in written for line in text.splitlines() if line.startswith(("#", "INPUT age", "INPUT debt")))
        assert rulec.fmt(written) == written


def test_fmt_lays_out_assertions_and_ranges():
    text = "input x number>0 and<=9 if x<1 then y=a otherwise y=b assert if x<1 then y!=b # why\nassert less x keeps a"
    assert rulec.fmt(text) == (
        "INPUT x NUMBER > 0 AND <= 9\n\nIF x < 1 THEN y = a\n\nOTHERWISE y = b\n\n"
        "ASSERT IF x < 1 THEN y != b  # why\nASSERT LESS x KEEPS a\n"
    )


def test_a_range_changes_no_answer():
    rows = [{"x": each} for each in (-5, 0.5, 50, None)]
    assert rulec.parse(f"INPUT x NUMBER > 0 AND < 9\n{RULES}").predict(rows).tolist() == ["a", "a", "b", "b"]


@pytest.mark.parametrize("word", ["more", "less", "assert", "keeps", "ignores", "MORE", "Assert"])
def test_the_new_keywords_are_still_names_and_categories(word):
    for text, row in (
        (f"IF {word} = {word} THEN y = {word}\nOTHERWISE y = other\nASSERT IGNORES {word}", {word: word}),
        (f"IF x IN ({word}, b) THEN {word} = {word}\nOTHERWISE {word} = other", {"x": word}),
        (f"IF x = b AND\n{word} > 1 THEN y = other\nOTHERWISE y = {word}", {"x": "a", word: 0}),
        (f"IF {word} > 1 THEN y = other\nOTHERWISE y = {word}\nASSERT LESS {word} KEEPS {word}", {word: 0}),
        (f"INPUT {word} TEXT IN ({word})\nIF {word} IS MISSING THEN y = a\nOTHERWISE y = {word}", {word: word}),
    ):
        rules = rulec.parse(text)
        assert rules.predict([row]).tolist() == [word]
        assert rulec.parse(rules.to_dsl()) == rulec.parse(rulec.fmt(text)) == rules


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (f"ASSERT IGNORES x\n{RULES}", 1, "Assertions come after the rules"),
        ("IF x < 1 THEN y = a\nASSERT IF x < 1 THEN y != b\nOTHERWISE y = b", 2, "Assertions come after the rules"),
        (f"{RULES}ASSERT IF x < 1 THEN z = a", 3, "the target is 'y'"),
        (f"{RULES}ASSERT IF x < 1 THEN y != c", 3, "'c'|class"),
        (f"{RULES}ASSERT IF x < 1 THEN y > a", 3, "a class has no order"),
        (f"{RULES}ASSERT IF x < 1 AND x > 2 THEN y = a", 3, "says nothing"),
        (f"{RULES}ASSERT MORE x KEEPS c", 3, "'c'|class"),
        (f"{RULES}ASSERT MORE x a", 3, "KEEPS"),
        (f"{RULES}ASSERT x", 3, "IGNORES"),
        (f"INPUT x NUMBER\n{RULES}ASSERT MORE xx KEEPS a", 4, "Did you mean 'x'"),
        ("IF x = u THEN y = a\nOTHERWISE y = b\nASSERT MORE x KEEPS a", 3, "has no order"),
        (f"{POINTS}ASSERT MORE points KEEPS bad", 15, "points"),
        (f"INPUT x NUMBER > 5 AND < 1\n{RULES}", 1, "no value lies within"),
        (f"INPUT x NUMBER = 5\n{RULES}", 1, "not a range"),
        (f"INPUT x NUMBER\nINPUT t TEXT > a\n{RULES}", 2, "not a range"),
        (f"INPUT x NUMBER > 2024-01-01\n{RULES}", 1, "number"),
    ],
)
def test_a_mistake_is_named_at_its_line(text, line, message):
    with pytest.raises(rulec.RulecError, match=message) as caught:
        rulec.parse(text)
    assert [each.line for each in caught.value.diagnostics] == [line]


def test_every_mistaken_assertion_is_reported_in_one_run():
    with pytest.raises(rulec.RulecError) as caught:
        rulec.parse(f"{RULES}ASSERT MORE x\nASSERT IGNORES x\nASSERT IF x THEN y = a\nASSERT IF x < 1 THEN y = a\n")
    assert len(caught.value.diagnostics) == 2
