"""Decision tables in CSV files and workbooks."""

import csv
from datetime import date

import openpyxl
import pytest

import rulec
from rulec.backends.excel.writer import rules_table
from tests.conftest import ROOT
from tests.support.generate import RandomPolicy

pytestmark = pytest.mark.filterwarnings("ignore::rulec.core.errors.RulecNote")
PRICING = ROOT / "examples" / "pricing.csv"


@pytest.fixture
def imported(tmp_path):
    def read(rows, delimiter=",", **options):
        with (tmp_path / "t.csv").open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream, delimiter=delimiter).writerows(rows)
        return rulec.from_model(tmp_path / "t.csv", **options)

    return read


def one_cell(cell):
    return [["x", "y"], [cell, "a"], ["-", "b"]]


@pytest.mark.parametrize(
    ("cell", "test"),
    [
        ("< 18", "x < 18"),
        ("≥ 1,000", "x >= 1000"),
        ("≤ −2.5", "x <= -2.5"),
        ("< 1,5", "x < 1.5"),
        ("> $1,234.50", "x > 1234.5"),
        ("[18..65]", "x >= 18 AND x <= 65"),
        ("18..65", "x >= 18 AND x <= 65"),
        ("0.5 … 7", "x >= 0.5 AND x <= 7"),
        ("between 1 and 2", "x >= 1 AND x <= 2"),
        ("(0..1]", "x > 0 AND x <= 1"),
        ("]0..1[", "x > 0 AND x < 1"),
        (">= 1 and < 2", "x >= 1 AND x < 2"),
        ("< 1, > 5, missing", "(x < 1 OR x > 5 OR MISSING)"),
        ("not([1..5))", "(x < 1 OR x >= 5)"),
        ("1,2,3", "x IN (1, 2, 3)"),
        ("a, b", "x IN (a, b)"),
        ("a; b", "x IN (a, b)"),
        ('"a, b"', 'x = "a, b"'),
        ("“-”, Trinidad and Tobago", 'x IN ("-", "Trinidad and Tobago")'),
        ("own (outright)", 'x = "own (outright)"'),
        ("not(a, b)", "x NOT IN (a, b)"),
        ("<> a or missing", "(x != a OR MISSING)"),
        ("01234, 99", 'x IN ("01234", "99")'),
        ("TRUE", "x = true"),
        ("null", "x IS MISSING"),
        ("not(missing)", "x IS NOT MISSING"),
        ("[2024-01-01..2024-03-01)", "x >= 2024-01-01 AND x < 2024-03-01"),
        ("< 31.01.2024", "x < 2024-01-31"),
    ],
)
def test_cells(imported, cell, test):
    assert str(imported(one_cell(cell))) == f"IF {test} THEN y = a\nOTHERWISE y = b"


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("< 18 years", "no number"),
        ("18 <= x < 65", "no test"),
        ("[18, 65]", "no test"),
        ("[65..18]", "lower end first"),
        (">= 18, < 65", "comma means or"),
        ("100,200", "one number or a list"),
        ("< 01/02/2024", "day or the month"),
        ("< 2024-01-02 12:30", "no date"),
        ("n/a", "any value or none"),
        ("a,", "beside a comma"),
        ("< 5%, > 7", "no % sign"),
    ],
)
def test_a_cell_in_doubt_is_named(imported, cell, cause):
    with pytest.raises(rulec.RulecError, match=f"t.csv, line 2, column 1: .*{cause}"):
        imported(one_cell(cell))


@pytest.mark.parametrize("cell", ["18-65", "65+", "under 18", "a or b", "1, two", "< 5%"])
def test_a_likely_slip_draws_a_warning(imported, cell):
    with pytest.warns(rulec.RulecWarning, match="read as|column of text"):
        imported(one_cell(cell))


def test_other_layouts_are_not_misread_silently(imported):
    with pytest.warns(rulec.RulecWarning, match="'min age' is read as an input"):
        imported([["min age", "y"], ["18", "a"], ["-", "b"]])
    with pytest.raises(rulec.RulecError, match="hit policy"):
        imported([["C+", "x", "y"], ["1", "< 5", "a"], ["2", "-", "b"]])


def test_decimal_commas(imported):
    rules = imported([["x", "y"], ["< 0,5", "a"], ["1,5", "b"], [">= 1.000", "c"], ["", "d"]], ";")
    assert rules.predict([{"x": x} for x in (0.4, 1.5, 999, 1000)]).tolist() == list("abdc")
    with pytest.raises(rulec.RulecError, match="1 or 1000"):
        imported(one_cell(">= 1.000"), ";")


@pytest.mark.filterwarnings("ignore::rulec.RulecWarning")
@pytest.mark.parametrize("seed", range(25))
def test_random_lists_as_tables(imported, seed):
    policy = RandomPolicy(seed)
    table = rules_table(rulec.parse(policy.text)._model)
    # A bare table has no declarations, so "1" and "true" need their quotes to stay text.
    kinds = [policy.kinds.get(name.strip('"').replace('\\"', '"')) for name in table.header]
    rows = [
        [quoted_words(cell) if kind == "text" else cell for cell, kind in zip(row, kinds, strict=True)]
        for row in table.rows
    ]
    cases = policy.rows(100)
    assert imported([table.header, *rows]).predict(cases).tolist() == list(map(policy.answer, cases))


def quoted_words(cell):
    for word in ("true", "1", "5%"):
        cell = cell.replace(word, f'"{word}"')
    return cell


def test_dead_rows_are_kept_for_check(imported):
    rules = imported([["x", "y"], ["< 5", "a"], ["< 5", "b"], ["-", "c"], ["> 9", "d"]])
    again = rulec.parse(rules.to_dsl())
    assert {each.rule for each in again.check().findings} >= {"r2", "r4"}
    assert "# From line 5.\nIF x > 9" in rules.to_dsl()
    assert again.predict([{"x": 10}, {"x": None}]).tolist() == ["c", "c"]


def test_the_default_and_the_target(imported):
    rows = [["No.", "x", "rate", "desk", "reason"], ["10", "< 5", "1", "A", "Small"], ["20", ">= 5", "2", "B", ""]]
    with pytest.raises(rulec.RulecError, match="--otherwise"):
        imported(rows)
    rules = imported(rows, target="rate", otherwise="0")
    assert rules.predict([{"x": 1}, {"x": 5}, {"x": None}]).tolist() == [1, 2, 0]
    assert [(each.id, each.reason) for each in rules.rules] == [("r10", "Small"), ("r20", None)]


def test_data_is_sent_to_learn():
    with pytest.raises(rulec.RulecError, match=r"looks like data.*use learn"):
        rulec.from_model(ROOT / "examples" / "penguins.csv")


def test_a_table_is_pruned_on_data(imported):
    data = [{"x": n, "y": "ab"[n >= 20]} for n in range(40)]
    rules = imported([["x", "y"], ["< 10", "a"], ["< 20", "a"], ["-", "b"]], data=data)
    assert len(rules.rules) == 1 and rules.predict(data).tolist() == [each["y"] for each in data]


def test_a_workbook_as_people_lay_it_out(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Policy")
    for row in [
        ["Discounts for 2025"],
        [],
        ["#", "Conditions", None, None, "Result"],
        [None, "kind", "size", "day", "offer"],
        ["Shops"],
        [1, "shop", 1.234, None, "low"],
        [2, None, "> 2", date(2024, 3, 1), "high"],
        [3, "otherwise", None, None, "none"],
        [],
        ["Agreed in March"],
    ]:
        sheet.append([None, *row])
    for cells in ("B1:F1", "B3:B4", "C3:E3", "B5:F5", "C6:C7", "C8:E8"):
        sheet.merge_cells(cells)
    book.save(path := tmp_path / "t.xlsx")
    rules = rulec.from_model(path)
    assert str(rules).splitlines() == [
        "IF kind = shop AND size = 1.234 THEN offer = low",
        "IF kind = shop AND size > 2 AND day = 2024-03-01 THEN offer = high",
        "OTHERWISE offer = none",
    ]
    assert "From row 7 of the sheet 'Policy'" in rules.to_dsl()
    for value, cause in (("#REF!", "holds an error"), ("=A1", "no stored value"), ("< x", "no number")):
        sheet["D7"] = value
        book.save(path)
        with pytest.raises(rulec.RulecError, match=rf"'Policy'\), cell D7: .*{cause}"):
            rulec.from_model(path)


def test_the_example():
    row = {"age": 30, "country": "US", "basket": 1000, "member": True}
    assert rulec.from_model(PRICING).predict([row, row | {"age": None, "basket": 5}]).tolist() == ["trade", "ask"]


@pytest.mark.parametrize(
    "outcome",
    ["amount + fee", "min(amount, 500)", "amount^2", "amount * 1,000", "amount * $2", "amount * (2", "amount*2) # ("],
)  # fmt: skip
def test_a_formula_that_cannot_be_read_is_refused_unless_it_is_quoted(imported, outcome):
    with pytest.raises(rulec.RulecError, match=r"line 2.*double quotes"):
        imported([["amount", "fee"], ["> 1000", outcome], ["-", "0"]])
    assert outcome in imported([["amount", "fee"], ["> 1000", f'"{outcome}"'], ["-", "0"]]).classes


def test_labels_with_signs_in_them_are_no_formulas(imported):
    labels = [
        "A-1",
        "n/a",
        "high/medium",
        "A+",
        "A*",
        "4*4",
        "5* hotel",
        "amount",
        "amount-based",
        "2.5%",
        "1-2",
        "v-1.2",
    ]
    rows = [[f"< {number}", label] for number, label in enumerate(labels)]
    assert set(imported([["amount", "fee"], *rows, ["-", "A+"]]).classes) == set(labels)
