"""eval, the report and monitor, on lists that give formulas, columns and missing values."""

import pytest

import rulec
from tests.support.varying import POLICIES

pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")

FEES = "IF amount > 100 THEN fee = amount * 0.5\nIF amount < 0 THEN fee IS MISSING\nOTHERWISE fee = 2.5"
CODES = (
    "INPUT code TEXT\nIF code = a THEN label = x\nIF code = b THEN label IS MISSING\nOTHERWISE label = VALUE OF code"
)
FEE_ROWS = {"amount": [200, 400, 1, -1] * 10, "fee": [100, 203, 2.5, 9] * 10}
CODE_ROWS = {"code": ["a", "b", "01", "01", "x"] * 10, "label": ["x", "MISSING", "01", "1", "x"] * 10}


def test_a_row_is_right_if_its_own_value_is_its_label():
    found = rulec.parse(CODES).evaluate(CODE_ROWS)
    assert found.accuracy == 0.6
    assert [(each.decides, each.right) for each in found.rules] == [(10, 10), (10, 0), (30, 20)]


def test_the_error_is_of_the_rows_that_get_a_number():
    with pytest.warns(rulec.RulecWarning, match="leave out 10 labelled rows"):
        found = rulec.parse(FEES).evaluate(FEE_ROWS)
    assert (found.rows, found.mae, found.rules[0].expected) == (30, 1, 150)


@pytest.mark.parametrize(("text", "rows", "shown"), [(FEES, FEE_ROWS, "amount * 0.5"), (CODES, CODE_ROWS, "VALUE OF")])
def test_the_report_shows_each_outcome_with_labels_or_without(text, rows, shown):
    rules = rulec.parse(text)
    for data in (rows, {name: each for name, each in rows.items() if name != rules.target}):
        page = rules.report(data)
        assert shown in page.partition('<ol id="rules"')[2].partition("</ol>")[0]
        assert "decides no row" not in page.lower()


@pytest.mark.parametrize(
    ("text", "before", "after"),
    [(FEES, FEE_ROWS, {"amount": [-1] * 40}),
     (POLICIES["no class"], {"a": ["p", None] * 20, "b": ["q"] * 40}, {"a": ["p"] * 40, "b": ["q"] * 40})],
)  # fmt: skip
def test_a_saved_baseline_is_monitored(text, before, after, tmp_path):
    rulec.parse(text).refresh(before).save(tmp_path / "policy.rules")
    rules = rulec.load(tmp_path / "policy.rules")
    assert not rules.monitor(before).alarms
    assert {"share", "answers"} <= {each.topic for each in rules.monitor(after).alarms}
