"""check and explain, where the target is a number."""

import json
import math

import pytest

import rulec
from tests.support.number_policies import ALL, CLAIMS, COST, FARE, LOGISTIC, PRICE

STEPS = "IF km > 50 THEN fare = 40 IF km > 10 THEN fare = 12.5 IF km > 2 THEN fare = 4 OTHERWISE fare = 2"
RIDES = {"km": [each % 20 for each in range(200)], "fare": [3 + 9 * (each % 20 > 10) + each % 3 for each in range(200)]}


def found(text, data=None, **options):
    return [(each.code, each.rule) for each in rulec.parse(text).check(data, **options).findings]


@pytest.mark.filterwarnings("ignore::rulec.RulecWarning")
@pytest.mark.parametrize("text", ALL)
def test_a_sound_file_has_no_findings(text):
    assert found(text) == []


def test_dead_and_needless_rules_of_a_list():
    text = "IF km > 10 THEN fare = 12.5 IF km > 20 THEN fare = 30 IF km < 1 THEN fare = 4 OTHERWISE fare = 4"
    assert found(text) == [("shadowed", "r2"), ("redundant_rule", "r3")]


def test_the_lines_of_a_table_are_checked_alone_and_on_data():
    assert found(CLAIMS.replace("age < 18", "age < 30")) == [("shadowed", "age.2")]
    assert found(CLAIMS, {"age": [20, 40, 40]}) == [("never_fires", "age.1"), ("few_rows", "age.2")]


def test_a_slope_on_a_protected_column():
    assert found(PRICE, protected=["area"]) == [("protected_column", "area")]


@pytest.mark.parametrize(
    ("outcome", "reached"), [(None, 12.5), (13, 40), ("12.5", 12.5), (3, 2), (41, None), (1, None)]
)
def test_the_smallest_change_reaches_the_number_or_passes_it(outcome, reached):
    rules = rulec.parse(STEPS)
    change = rules.explain({"km": 9}, outcome=outcome).change
    assert (change and change.outcome) == reached
    assert change is None or rules.predict([change.values]) == [reached]


@pytest.mark.parametrize(
    ("text", "row", "options", "message"),
    [
        (STEPS, {"km": 9}, {"outcome": "high"}, "Give the number to reach"),
        (STEPS, {"km": 9}, {"outcome": "nan"}, "Give the number to reach"),
        (STEPS, {"km": 9}, {"outcome": 4}, "has the number 4 already"),
        (CLAIMS, {"age": 9}, {"outcome": 1}, "No change is searched for"),
    ],
)
def test_a_change_that_cannot_be_sought(text, row, options, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.parse(text).explain(row, **options)


@pytest.mark.parametrize(
    ("text", "row", "terms", "link"),
    [
        (PRICE, {"zone": "B", "area": 1000, "age": None}, {"base": 120000, "area": 19200, "zone": 0, "age": 0}, sum),
        (CLAIMS, {"age": 20}, {"base": 0.125, "age": 1.5}, math.prod),
        (CLAIMS, {"age": 1}, {"base": 0.125, "age": 0}, math.prod),
        (COST, {"day": "2024-01-03"}, {"base": 1, "day": 1}, lambda terms: math.exp(sum(terms))),
    ],
)  # fmt: skip
def test_the_terms_shown_make_up_the_number(text, row, terms, link):
    rules = rulec.parse(text)
    explanation = rules.explain(row)
    assert [(each.term, each.points) for each in explanation.contributions] == list(terms.items())
    assert explanation.outcome == rules.predict([row])[0] == pytest.approx(link(terms.values()))
    assert json.loads(json.dumps(explanation.to_dict()))["rival"] is None
    assert ("per unit of years" in str(explanation)) == (text is CLAIMS)


def test_a_slope_among_classes_is_explained():
    (slope,) = rulec.parse(LOGISTIC).explain({"x": 3}).contributions
    assert (slope.term, slope.points) == ("x", 1)


@pytest.mark.filterwarnings("ignore::rulec.RulecWarning")
def test_figures_are_saved_and_go_stale_with_an_edit(tmp_path):
    path = tmp_path / "fare.rules"
    measured = rulec.parse(FARE).refresh(RIDES)
    measured.save(path)
    loaded = rulec.load(path)
    low, high = loaded.explain({"km": 11}).interval
    assert low < 13 < high
    assert (loaded.rules[0].interval, loaded.rules[0].support) == (measured.rules[0].interval, 90)

    path.write_text(rulec.parse("IF km > 10 THEN fare = 20.5 OTHERWISE fare = 6").to_dsl())
    repriced = rulec.load(path)
    assert [each.code for each in repriced.check().findings] == ["stale_figures"]
    assert repriced.rules[0].interval is None
    assert rulec.parse(repriced.to_dsl()).predict({"km": [11]}) == [20.5]
