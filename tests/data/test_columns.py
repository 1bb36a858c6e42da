"""How columns are typed, screened and reported."""

import math
import warnings
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import rulec
from rulec import DataFile, RulecError
from rulec.core.settings import Settings
from rulec.data.cleaning.notation import read_date, read_number
from rulec.data.training_set import read_training
from tests.support.running import answers

NAN = math.nan


def table(folder, **columns):
    """A CSV file whose columns repeat to one length, with labels `y` unless given."""
    rows = max(300, *map(len, columns.values()))
    columns.setdefault("y", list("aababbb"))
    frame = pd.DataFrame({name: [cells[row % len(cells)] for row in range(rows)] for name, cells in columns.items()})
    frame.to_csv(folder / "t.csv", index=False)
    return folder / "t.csv"


def told(action):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = action()
    return result, "\n".join(str(each.message) for each in caught)


def read(data, **choices):
    return told(lambda: read_training(data, "y", Settings(**choices))[0])


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [
        ("1,234", 1234, 1.234), ("0,234", NAN, 0.234), ("1,234,567", 1234567, NAN), ("1.234,5", NAN, 1234.5),
        ("1 234", 1234, 1234), ("1'234.5", 1234.5, NAN), ("12,34,567", 1234567, NAN), ("$1,234", 1234, NAN),
        ("-$5", -5, -5), ("($5)", -5, -5), ("5-", -5, -5), ("12 %", 12, 12), ("１２", 12, 12), ("1,5e3", NAN, 1500),
        ("5more", NAN, NAN), ("1-5", NAN, NAN), ("--5", NAN, NAN), ("1.2.3", NAN, NAN), ("10²", NAN, NAN),
        ("1_000", NAN, NAN), ("(5", NAN, NAN), ("555 12 12", NAN, NAN),
    ],
)  # fmt: skip
def test_number_spellings(text, point, comma):
    np.testing.assert_equal(read_number(text), (point, comma))


@pytest.mark.parametrize("text", ["2024-02-30", "1.2.10", "12-34-56", "5 foo 2024", "13/13/2024", "2024-01"])
def test_what_is_no_date(text):
    assert np.isnan(read_date(text)).all()


@pytest.mark.parametrize(
    "cells",
    [
        ["Yes", "No"],
        ["01234", "20095"],
        ["None", "some"],
        ["NA", "DE", "?"],
        ["12345678901234567890", "12345678901234567891"],
        ["9007199254740992", "9007199254740993"],
        ["2", "3", "4", "5more"],
        ["2", "3", "4"] * 99 + ["5more"],
        ["'80s", "'90s", "now"],
    ],
)
def test_text_stays_text(tmp_path, cells):
    (feature,) = read(table(tmp_path, x=cells))[0].schema.features
    assert (feature.kind, feature.categories) == ("text", tuple(sorted(set(cells))))


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["yes", "no", "NA"], ("NA", "no", "yes")),
        (["TRUE", "false"], (False, True)),
        (["7", "3.0", "NA"], (3, 7)),
        (["01", "02"], ("01", "02")),
        (["1", "2", "other"], ("1", "2", "other")),
    ],
)
def test_labels_keep_their_type(tmp_path, cells, classes):
    found = rulec.learn(table(tmp_path, x=[1, 2, 3, 4, 5], y=cells), "y").classes
    assert list(map(repr, found)) == list(map(repr, classes))


def test_a_few_stray_words_are_missing_and_located(tmp_path):
    cells = [str(row / 4) for row in range(400)]
    cells[10], cells[200] = "unknown", "see note"
    data, notes = read(table(tmp_path, x=cells))
    assert np.flatnonzero(data.table.columns["x"].missing).tolist() == [10, 200]
    assert "'unknown', 'see note' on lines 12, 202" in notes


def test_many_stray_words_need_a_decision(tmp_path):
    path = table(tmp_path, x=[str(row / 4) if row % 9 else "unknown" for row in range(400)])
    with pytest.raises(RulecError, match=r"'x'.*--missing 'unknown'.*--numeric.*--categorical"):
        read(path)
    for data in (read(DataFile(path, missing="unknown")), read(path, numeric=["x"])):
        assert data[0].table.columns["x"].missing.sum() == 45
    assert read(path, categorical=["x"])[0].schema.features[0].kind == "text"


def test_cleaned_columns_are_named(tmp_path):
    notes = read(table(tmp_path, cost=["$5", "$1,200.50"], city=[" Oslo", "Rome"], age=[3, "?", 5], fine=[1, 2, None]))[
        1
    ]
    assert "Recorded how to read 'cost', 'city', 'age'." in notes
    assert "fine" not in notes


def test_frames_are_not_cleaned():
    data, notes = read({"x": [" a", "a", "A", "", "NA", "1,5"] * 9, "y": [0, 1] * 27})
    assert data.schema.features[0].categories == ("", " a", "1,5", "A", "NA", "a")
    assert "differ only in letter case" in notes


def test_columns_that_say_nothing_are_left_out(tmp_path):
    shuffled = np.random.default_rng(0).permutation(300)
    path = table(
        tmp_path,
        applicant=range(1, 301),
        CustomerId=shuffled + 5000,
        name=[f"person {number}" for number in shuffled],
        remark=[f"the customer called us about bill {number}" for number in range(60)],
        same=["x"],
        empty=[None],
        amount=shuffled,
        flag=["x", None],
    )
    data, notes = read(path)
    assert list(data.schema.by_name) == ["amount", "flag"]
    assert all(f"Left out the column '{name}'" in notes for name in ("applicant", "CustomerId", "name", "same"))
    kept = read(path, numeric=["applicant"], categorical=["name"], ignore=["AMOUNT"])[0]
    assert list(kept.schema.by_name) == ["applicant", "name", "flag"]


@pytest.mark.parametrize("rows", [300, 3000], ids=["left out", "kept as categories"])
def test_padded_amounts_are_pointed_to_numeric(tmp_path, rows):
    path = table(tmp_path, paid=[f"{row * 7 % 290:05}" for row in range(rows)])
    assert "--numeric 'paid'" in read(path)[1]
    assert read(path, numeric=["paid"])[0].table.columns["paid"].values[:3].tolist() == [0, 7, 14]


@pytest.mark.parametrize("mark", ["?", "NA", "null"])
def test_a_missing_mark_among_text_labels_is_noted(tmp_path, mark):
    path = table(tmp_path, x=[1, 2, 3, 4], y=["a", "b", mark])
    assert f"--missing '{mark}'" in read(path)[1]
    assert f"--missing '{mark}'" in told(lambda: rulec.learn(tmp_path / "t*.csv", "y"))[1]
    assert read(DataFile(path, missing=mark))[0].schema.classes == ("a", "b")


@pytest.mark.parametrize("labels", [["+", "-"], ["none", "soft", "hard"]])
def test_ordinary_classes_are_not_noted(tmp_path, labels):
    assert "--missing" not in read(table(tmp_path, x=[1, 2, 3, 4, 5], y=labels))[1]


def test_types_that_rules_cannot_test_are_left_out():
    data, notes = read({"list": [[1], [2]], "span": [timedelta(1), timedelta(2)], "x": [1, 2], "y": [0, 1]})
    assert list(data.schema.by_name) == ["x"]
    assert "'list'" in notes and "'span'" in notes


def test_a_column_that_gives_the_target_away():
    rng = np.random.default_rng(0)
    y = rng.random(500) < 0.3
    columns = {"code": np.where(y, "p", "q"), "refund": np.where(y, rng.random(500), NAN), "score": y + rng.random(500)}
    notes = read({**columns, "fair": y + rng.normal(size=500), "y": y})[1]
    assert all(f"'{name}' alone gives" in notes for name in columns)
    assert "fair" not in notes


def test_rows_with_no_label_are_counted(tmp_path):
    data, notes = read(table(tmp_path, x=[1, 2, 3], y=["a", "b"] * 149 + [None, " "]))
    assert data.rows == 298
    assert "2 rows with no 'y': lines 300, 301" in notes


@pytest.mark.parametrize("labels", [[0.5, 1.25, 7.0], list(range(100, 400)), [f"${n},000.50" for n in range(1, 300)]])
def test_a_continuous_target_is_a_number_unless_classes_are_asked_for(tmp_path, labels):
    path = table(tmp_path, x=[1, 2], y=labels)
    with pytest.raises(RulecError, match=r"'y' is continuous.*Group"):
        rulec.learn(path, "y", algorithm="boost")
    assert read(path)[0].schema.is_numeric and len(set(read(path)[0].labels)) == len(labels)
    assert len(read(path, categorical=["y"])[0].schema.classes) == len(labels)


def test_stored_numbers_can_be_categories():
    frame = pd.DataFrame({"code": [1, 2, 3, 4] * 10, "y": list("abab") * 10})
    rules = rulec.learn(frame, "y", categorical="code", algorithm="cart")
    assert " IN (" in str(rules)
    assert rules.predict(frame).tolist() == frame.y.tolist()


def test_dates_in_every_back_end(tmp_path):
    days = pd.date_range("2024-02-01", periods=60)
    rules = rulec.learn(table(tmp_path, opened=list(days.strftime("%d %b %Y")), y=list(days.month)), "y")
    assert "opened < 2024-03-01" in str(rules) or "opened >= 2024-03-01" in str(rules)
    assert answers(rules, [{"opened": day.date()} for day in days]) == list(days.month)


POLICY = 'IF zip = "01234" AND (age > 30 OR MISSING) THEN y = a IF zip = "20095" THEN y = b OTHERWISE y = c'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("zip,age\n20095,1\n", ["b"]),
        ("zip,age\n01234,\n20095,\n", ["a", "b"]),
        ("zip,age\n,5\n,50\n", ["c", "c"]),
        ("extra,AGE,extra,zip\n03/04/2024,31,x,01234\n", ["a"]),
        ("zip,age\n", []),
    ],
)
def test_predicting_takes_types_from_the_rules(tmp_path, text, expected):
    (tmp_path / "t.csv").write_text(text)
    assert rulec.parse(POLICY).predict(tmp_path / "t.csv").tolist() == expected


def test_predicting_refuses_a_column_of_the_wrong_kind(tmp_path):
    with pytest.raises(RulecError, match="line 2: column 'age' must hold numbers"):
        rulec.parse(POLICY).predict(table(tmp_path, zip=["1"], age=["young", "old"]))


def test_a_category_that_the_rules_know_is_not_cleaned(tmp_path):
    rules = rulec.parse('IF x = "a " THEN y = spaced IF x = a THEN y = plain OTHERWISE y = other')
    assert rules.predict(table(tmp_path, x=["a ", "a", " a"]))[:3].tolist() == ["spaced", "plain", "plain"]
