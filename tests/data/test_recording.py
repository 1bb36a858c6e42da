"""Learning from a file records its cleaning, later files are read by it, and a loader's losses are named."""

import csv
import io
import warnings
from datetime import date, timedelta

import pandas as pd
import pytest

import rulec
from rulec import DataFile, RulecError, RulecWarning
from rulec.core.settings import Settings
from rulec.core.spelling import spell_reading
from rulec.data.reader import Inputs
from rulec.data.training import read_training
from tests.support.cleaned import sample_rows, values_of

NUMBERS = [str(number) for number in range(30)]


def saved(folder, cells, delimiter=",", **options):
    with (folder / "t.csv").open("w", newline="", encoding="utf-8") as stream:
        rows = [[cell, "aababbb"[at % 7]] for at, cell in enumerate(cells)]
        csv.writer(stream, delimiter=delimiter).writerows([["x", "y"], *rows])
    return DataFile(folder / "t.csv", **options)


@pytest.mark.parametrize(
    ("cells", "options", "record"),
    [
        (["1.5", "", " 2 ", " "], {}, ""),
        (["2024-01-31", "2024-02-01", ""], {}, ""),
        (["a", "b", "NA"], {}, ""),
        (["a", "b", ""], {}, 'MISSING ("")'),
        (["a ", "b", ""], {}, "TRIMMED"),
        (["Cafe\u0301", "b\xa0"], {}, 'SPELLED ("Cafe\\u0301" AS Café, "b\\u00a0" AS b)'),
        (["1", "2.5", "NaN"], {}, "MISSING (NaN)"),
        ([*NUMBERS * 5, "?", "unknown", "5-"], {}, 'MISSING ("?", unknown), SPELLED ("5-" AS -5)'),
        (["$1,234.50", "($3)", "7"], {}, 'WITHOUT ("$", ","), NEGATIVE "()"'),
        (["1.234,5 €", "2.000", "3"], {}, 'WITHOUT ("€", "."), DECIMAL ","'),
        (["1.5", "2,5", "3,25"], {}, 'DECIMAL ","'),
        (["1", "2", "7"], {"decimal": ","}, 'DECIMAL ","'),
        (["1.234", "2.345"], {"decimal": ".", "delimiter": ";"}, 'WITHOUT (",")'),
        (["1", "5", "-9.0"], {"missing": ["-9"]}, 'MISSING ("-9", "-9.0")'),
        (["true", "FALSE", "?"], {}, 'MISSING ("?")'),
        (["01/31/2024", "02/03/2024 09:30", "3-Feb-24"], {}, 'WRITTEN ("MM/DD/YYYY", "DD-MON-YY")'),
        (["01/01/2024", "02/02/2024"], {"date_order": "mdy"}, 'WRITTEN ("MM/DD/YYYY")'),
        (["2024-01-31", "2024-02-01"], {"date_order": "dmy"}, 'WRITTEN ("DD/MM/YYYY")'),
    ],
)
def test_the_least_record_gives_the_files_values_from_its_texts(tmp_path, cells, options, record):
    cells = cells * (1 if len(cells) > 100 else 20)
    with warnings.catch_warnings(action="ignore"):
        data, _ = read_training(saved(tmp_path, cells, **options), "y", Settings())
    (feature,) = data.schema.features
    assert spell_reading(feature).removeprefix("  READ ") == record
    for again in ({"x": cells}, tmp_path / "t.csv"):
        assert Inputs(again, data.schema, [feature], {}).table().as_rows() == data.table.as_rows()


def test_a_column_that_no_record_can_reproduce_is_named(tmp_path):
    cells = [f"{date(2024, 6, 1) + timedelta(day):%B %d, %Y}" for day in range(150)] * 2
    with pytest.warns(RulecWarning, match="Column 'x' has too many .* will refuse"):
        read_training(saved(tmp_path, cells), "y", Settings())


def test_a_file_is_read_by_a_written_record(tmp_path):
    raw = [row | {"plan": row["plan"].strip(), "zip": row["zip"] or "99"} for row in sample_rows(100)[0]]
    pd.DataFrame(raw).to_csv(tmp_path / "t.csv", index=False)
    assert values_of(tmp_path / "t.csv") == values_of(raw)


def test_a_later_file_in_another_convention_is_not_misread_in_silence(tmp_path):
    dates = rulec.parse('INPUT x DATE READ WRITTEN ("DD/MM/YYYY") IF x >= 2024-04-01 THEN y = a OTHERWISE y = b')
    assert dates.predict(saved(tmp_path, ["03/04/2024"])).tolist() == ["a"]
    assert dates.predict(saved(tmp_path, ["03/04/2024"], date_order="mdy")).tolist() == ["b"]
    with pytest.warns(RulecWarning, match="'01/31/2024', which are not written as the rules record"):
        assert dates.predict(saved(tmp_path, ["03/04/2024", "01/31/2024"])).tolist() == ["b", "b"]
    amounts = rulec.parse('INPUT x NUMBER READ WITHOUT ("."), DECIMAL "," IF x > 100 THEN y = a OTHERWISE y = b')
    assert amounts.predict(saved(tmp_path, ["1.234"])).tolist() == ["a"]
    with pytest.warns(RulecWarning, match="'12.5', which are not written"):
        assert amounts.predict(saved(tmp_path, ["1.234", "12.5"])).tolist() == ["b", "b"]
    (tmp_path / "t.csv").write_text("x,z\n1.234,12.5\n")
    with pytest.raises(RulecError, match="--decimal"):
        amounts.predict(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("declared", "cells", "cause"),
    [
        ("TEXT IN (EU, NA)", "EU NA", "no 'NA'.*keep_default_na"),
        ('NUMBER READ WITHOUT ("."), DECIMAL ","', "950 1.250", "1.234 as 1234"),
        ('TEXT IN ("01", "001")', "01 001", "'001', '01' cannot be told apart"),
        ("TEXT", "12345678901234567 NA", "lose digits"),
    ],
)
def test_what_pandas_has_lost_is_named_with_its_remedy(declared, cells, cause):
    rules = rulec.parse(f"INPUT x {declared}\nIF x IS MISSING THEN y = a OTHERWISE y = b")
    text = "\n".join(["x", *cells.split()])
    with pytest.warns(RulecWarning, match=cause):
        rules.predict(pd.read_csv(io.StringIO(text)))
    with warnings.catch_warnings(action="error"):
        assert set(rules.predict(pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False))) == {"b"}


def test_an_edited_record_makes_the_figures_stale(tmp_path):
    saved(tmp_path, ["$1", "$1", "$2", "$1", "$2", "$2", "$2"] * 20)
    with warnings.catch_warnings(action="ignore"):
        text = rulec.learn(tmp_path / "t.csv", "y", effort="fast").to_dsl()
    with pytest.warns(RulecWarning, match="stale"):
        edited = rulec.parse(text.replace('WITHOUT ("$")', 'MISSING ("$3"), WITHOUT ("$")'))
    assert 'READ MISSING ("$3"), WITHOUT ("$")' in edited.refresh(tmp_path / "t.csv").to_dsl()
