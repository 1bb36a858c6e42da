"""Decision tables whose outcomes are formulas, columns or blanks."""

import openpyxl
import pytest

import rulec
from tests.support.varying import POLICIES


def imported(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    return rulec.parse(rulec.from_model(tmp_path / "t.csv").to_dsl())


def answers(rules, rows):
    return [None if each != each else each for each in rules.predict(rows).tolist()]


@pytest.mark.parametrize(
    ("outcome", "fee"),
    [("amount*0.02", 40), ("0.02 * amount", 40), ("Amount × 2%", 40), ("amount/8", 250), ("2% of amount", 40),
     ("(amount - 100) * base", 5700), ("0.5*base", 1.5), ("=amount*2", 4000), ("amount", 2000), ("amount x 2", 4000),
     ("VALUE OF base", 3), ("amount-1", 1999), ("-amount * 2", -4000)],
)  # fmt: skip
def test_a_formula_or_a_column_is_worked_out(outcome, fee, tmp_path):
    rules = imported(tmp_path, f"amount,fee\n> 1000,{outcome}\n< 0,missing\n-,1\n")
    assert answers(rules, [{"amount": each, "base": 3} for each in (2000, -1, 5)]) == [fee, None, 1]


def test_a_decimal_comma_and_a_name_with_spaces(tmp_path):
    rules = imported(tmp_path, "net pay;tier;fee\nmissing;-;0\n-;gold;net pay * 0,5\n-;-;1,5\n")
    rows = [{"net pay": pay, "tier": tier} for pay, tier in ((None, "gold"), (8, "gold"), (8, "tin"))]
    assert answers(rules, rows) == [0, 4, 1.5]


def test_among_classes_a_bare_word_stays_a_class(tmp_path):
    with pytest.warns(rulec.RulecWarning, match="line 5.*blank"):
        rules = imported(tmp_path, "n,code,to\n1,-,code\n2,-,VALUE OF code\n3,-,missing\n-,-,\n")
    assert answers(rules, [{"n": n, "code": "Z"} for n in (1, 2, 3, 4)]) == ["code", "Z", "missing", None]


@pytest.mark.parametrize(
    ("table", "cause"),
    [("a,y\n> 1,a*2\n-,free", "line 3.*VALUE OF free"), ("a,y\n> 1,VALUE OF a\n-,low risk", "line 3.*neither"),
     ("a,t,y\n> 1,x,a*t\n-,-,0", "line 2.*'t'"), ("a,y\n> 1,\n-,", "no rule has an outcome")],
)  # fmt: skip
def test_outcomes_of_two_types_are_refused(table, cause, tmp_path):
    with pytest.raises(rulec.RulecError, match=cause):
        imported(tmp_path, table)


@pytest.mark.parametrize("name", POLICIES)
def test_a_workbook_comes_back_as_it_was_written(name, tmp_path):
    rules = rulec.parse(POLICIES[name])
    rules.to_excel(tmp_path / "m.xlsx")
    assert rulec.from_model(tmp_path / "m.xlsx") == rules


def test_an_edited_formula_is_read(tmp_path):
    rulec.parse("IF km > 10 THEN fare = km * 2\nOTHERWISE fare = 4").to_excel(tmp_path / "m.xlsx")
    book = openpyxl.load_workbook(tmp_path / "m.xlsx")
    (cell,) = (each for row in book.worksheets[0] for each in row if each.value == "km * 2")
    cell.value = "km * 3 + toll"
    book.save(tmp_path / "m.xlsx")
    edited = rulec.from_model(tmp_path / "m.xlsx")
    assert answers(edited, [{"km": 11, "toll": 1}, {"km": 1, "toll": 1}]) == [34, 4]
    assert "km * 2" not in edited.to_dsl()
