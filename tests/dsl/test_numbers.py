"""A number as the target: lists, sums, products and slopes, from text to answers and back."""

import math

import pytest

import rulec
from rulec.core.assertions import Implies, Keeps, Never
from rulec.core.fingerprint import logic_hash
from rulec.core.target import Number
from rulec.dsl.formatter import formatted
from rulec.dsl.loader import parse_text
from tests.support.number_policies import ALL, CHANCE, CLAIMS, COST, FARE, LOGISTIC, PRICE


@pytest.mark.parametrize(
    ("text", "columns", "expected"),
    [
        (FARE, {"km": [11, 10, None]}, [12.5, 4, 4]),
        (PRICE, {"zone": ["A", "B", "B"], "area": [500, 9000, None], "age": [1, 70, None]}, [135100, 198200, 120000]),
        (CLAIMS, {"age": [17, 20, 30]}, [0, 0.1875, 0.125]),
        (COST, {"day": ["2023-01-01", "2024-01-03"]}, [math.e, math.exp(2)]),
        (CHANCE, {"x": [0, 1]}, [0.5, 1 / (1 + math.exp(-2))]),
    ],
)
def test_the_text_gives_the_numbers(text, columns, expected):
    assert rulec.parse(text).predict(columns).tolist() == pytest.approx(expected, rel=1e-15)


def test_a_slope_counts_from_a_stated_value_which_a_missing_one_is_taken_for():
    text = "TARGET y NUMBER SCORECARD SUM BASE 100 add 2 per x above 15 from 10 to 30"
    rules = rulec.parse(text)
    assert rules.predict({"x": [0, 12, 15, None, 99]}).tolist() == [90, 94, 100, 100, 130]
    assert all("ADD 2 PER x ABOVE 15 FROM 10 TO 30" in each for each in (rules.to_dsl(), formatted(parse_text(text))))
    assert logic_hash(rules._model) != logic_hash(rulec.parse(text.replace("15", "16"))._model)
    assert rulec.parse(text.replace("15", "10")) == rulec.parse(text.replace("above 15", ""))
    with pytest.raises(rulec.RulecError, match="within its range"):
        rulec.parse(text.replace("15", "31"))


def test_a_slope_among_classes_is_a_logistic_model():
    assert rulec.parse(LOGISTIC).predict_proba({"x": [3]})[0, 1] == pytest.approx(1 / (1 + math.exp(-1)))


@pytest.mark.parametrize("text", ALL)
def test_saving_and_formatting_keep_the_model(text, tmp_path):
    rules = rulec.parse(text)
    rules.save(tmp_path / "a.rules")
    again = rulec.load(tmp_path / "a.rules")
    assert again == rules == rulec.parse(formatted(parse_text(text.replace("ADD", "add"))))
    assert logic_hash(again._model) == logic_hash(rules._model)
    assert formatted(parse_text(rules.to_dsl())) == rules.to_dsl() == again.to_dsl()


def test_the_header_and_the_assertions():
    fare = rulec.parse(FARE)._model
    trend, bound = fare.assertions
    assert fare.schema.target == Number("fare")
    assert (trend, trend.trend) == (Keeps("km", 1, Never.LOWERS), 1)
    assert rulec.parse(PRICE)._model.assertions[0].trend == 1
    assert bound == Implies(bound.conditions, 5.0, inequality="<=")
    assert (5.0 in bound.allowed, 5.1 in bound.allowed) == (True, False)
    assert rulec.parse(CLAIMS)._model.schema.target == Number("claims", "poisson", "years")
    assert rulec.parse(COST)._model.schema.target == Number("cost", "gamma")


def test_whole_numbers_are_classes_unless_the_header_says_otherwise():
    text = "IF km > 10 THEN fare = 12 OTHERWISE fare = 4"
    assert rulec.parse(text).classes == (4, 12)
    assert rulec.parse(f"TARGET fare NUMBER {text}").predict({"km": [1]}).dtype == float


@pytest.mark.parametrize(
    "word", ["above", "base", "by", "from", "loss", "lowers", "multiply", "never", "number", "per", "raises", "up"]
)
def test_the_words_of_numbers_are_not_reserved(word):
    for text in (
        "TARGET w IN (w, z) INPUT w TEXT IN (w) INPUT n NUMBER IF w = w THEN w = w OTHERWISE w = z",
        "TARGET w NUMBER PER w SCORECARD SUM LIST w OTHERWISE ADD 1 ADD 1 PER w ASSERT MORE w NEVER LOWERS w",
    ):
        rules = rulec.parse(" ".join(word if each == "w" else each for each in text.split()).replace("(w", f"({word}"))
        assert rulec.parse(rules.to_dsl()) == rules
        assert rules.inputs == (word,)


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [(FARE, "12.5", "12.6"), (PRICE, "32", "33"), (PRICE, "3000", "3001"), (CLAIMS, "years", "days"),
     (CHANCE, "LOGISTIC", "EXP")],
)  # fmt: skip
def test_the_fingerprint_covers_all_that_an_answer_means(text, old, new):
    assert logic_hash(rulec.parse(text)._model) != logic_hash(rulec.parse(text.replace(old, new))._model)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FARE.replace("= 4", "= 4 PROBABILITY 0.5"), "has no probability"),
        ("TARGET fare NUMBER OTHERWISE fare = low", "is not a number"),
        ("RANK 4 " + FARE, "no class to rank"),
        (FARE.replace("NEVER LOWERS fare", "KEEPS 4"), "no class to keep"),
        (FARE.replace("LOWERS fare", "LOWERS tip"), "the target is"),
        (FARE.replace("12.5", "12"), "TARGET fare NUMBER"),
        (PRICE.replace("price NUMBER", "price TEXT"), "a target cannot be"),
        (COST.replace("gamma", "gama"), "unknown loss"),
        (FARE + "SETTINGS loss = gamma", "belongs on the TARGET line"),
        (PRICE.replace("SUM", "SOFTMAX"), "how terms become a number"),
        (LOGISTIC.replace("SOFTMAX", "SUM"), "how totals become probabilities"),
        (LOGISTIC + " BASE 1", "only a number has a BASE"),
        (COST + " BASE 1", "Keep one BASE"),
        (PRICE.replace("ADD 12000", "MULTIPLY BY 2"), "Write ADD"),
        (PRICE.replace("ADD 12000", "ADD 1 TO high"), "has no classes"),
        (CLAIMS.replace("MULTIPLY BY 0", "ADD 1"), "Write MULTIPLY BY"),
        (CLAIMS + "ADD 1 PER age", "has no slopes"),
        (PRICE.replace("400 TO 3000", "400 TO 400"), "no range for a slope"),
        ("INPUT x TEXT " + CHANCE, "has no units"),
        (CHANCE.replace("LOGISTIC", "SUM TIES TO (1)"), "no ties"),
        (CHANCE + " NORMAL x MEAN (a: 1) VARIANCE (a: 1)", "NORMAL needs"),
        (CLAIMS + " ".join(f"LIST {each} OTHERWISE MULTIPLY BY 1e100" for each in "abc"), "over 1e300"),
        (CLAIMS + " ".join(f"LIST {each} OTHERWISE MULTIPLY BY 1e-100" for each in "abc"), "under 1e-300"),
        (FARE.replace("= 4", "= 4 [support 3 (4: 3)]"), "stand in the evidence file"),
        (CHANCE.replace("ADD 2", "ADD 1e200"), "out of range"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.parse(text)


def test_a_number_has_a_deciding_rule_and_no_probabilities():
    rules = rulec.parse(FARE)
    assert rules.predict_rule({"km": [11, 1]}).tolist() == ["r1", "default"]
    with pytest.raises(rulec.RulecError, match="is a number"):
        rules.predict_proba({"km": [1]})


@pytest.mark.parametrize("target", ["fare", "`more`", "`ignores`"])
def test_an_assertion_with_no_if_is_about_every_row(target):
    text = f"IF km > 10 THEN {target} = 12.5\nOTHERWISE {target} = -1\nASSERT {target} >= 0\nASSERT {target} < 13\n"
    for each in (text, rulec.fmt(text), rulec.parse(text).to_dsl()):
        assert [proof.verdict for proof in rulec.parse(each).test().proofs] == ["broken", "proved"]


def test_a_misspelt_keyword_after_assert_is_not_taken_for_the_target():
    with pytest.raises(rulec.RulecError, match="Did you mean IGNORES"):
        rulec.parse("OTHERWISE fare = 4.5\nASSERT IGNORE km")


@pytest.mark.parametrize(("threshold", "start", "nearest"), [(6, 8, 5), (6, 8.5, 5.97), (5.5, 8, 5.47)])
def test_explain_keeps_a_count_whole(threshold, start, nearest):
    rules = rulec.parse(f"IF rooms >= {threshold} THEN rent = 12.5\nOTHERWISE rent = 4")
    assert rules.explain({"rooms": start}).change.values == {"rooms": pytest.approx(nearest, abs=0.025)}
