"""SQL whose meaning turns on its columns' types, beside the engine that holds columns of each type."""

from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

import rulec
from tests.support.defined_inputs import definitions

pytest.importorskip("sqlglot")

COLUMNS = {
    "n": ("INTEGER", [0, 1, 2, 3, 4]),
    "i": ("INTEGER", [7, 6, -7, 0, None]),
    "j": ("INTEGER", [2, 0, 2, 0, 3]),
    "x": ("DOUBLE PRECISION", [7.0, 0.1, -7.0, 0.0, None]),
    "m": ("DECIMAL(6, 2)", [*map(Decimal, ("0.10", "0.70", "7.00", "0.00")), None]),
    "d": ("DATE", [*(date(2024, 3, day) for day in (1, 2, 3, 1)), None]),
    "p": ("TIMESTAMP", [*(datetime(2024, 3, day, hour) for day, hour in ((1, 9), (1, 0), (2, 0), (2, 9))), None]),
}
ROWS = pa.table({name: values for name, (_, values) in COLUMNS.items()})
TESTS = [
    *(
        "i / 2 = 3",
        "i / 2 = -3",
        "x / 2 = 3.5",
        "i / NULLIF(j, 0) > 3",
        "COALESCE(i / 2, 3) IN (3, 4)",
        "i * 0.1 = 0.7",
    ),
    *("m * 3 = 0.3", "m + 0.2 > 0.3", "x * 3 = 0.3", "-m < -0.1", "d > '2024-03-01'", "p > '2024-03-01'"),
    *("p >= '2024-03-02'", "p BETWEEN '2024-02-01' AND '2024-03-01'", "p IN ('2024-03-01', '2024-03-05')"),
]
PARTICULAR = {
    "duckdb": ["i / j > 3", "x / j < 0", "COALESCE(i / j, 0) = 0", "ABS(i / j) > 3", "i / j IS NULL"],
    "sqlite": ["i / j > 2", "i IN ()", "i NOT IN ()", "i IN () OR j = 2", "ABS(j) = 2 AND i NOT IN ()"],
}


def source(dialect):
    def cell(value, kind):
        written = "NULL" if value is None else f"'{value}'" if isinstance(value, date) else str(value)
        if dialect == "sqlite" and isinstance(value, date):
            return written
        if dialect == "mysql":
            kind = kind.replace("TIMESTAMP", "DATETIME").removesuffix(" PRECISION")
        return f"CAST({written} AS {kind})"

    rows = (
        ", ".join(f"{cell(values[n], kind)} AS {name}" for name, (kind, values) in COLUMNS.items()) for n in range(5)
    )
    return " UNION ALL ".join(f"SELECT {each}" for each in rows)


@pytest.mark.parametrize("data", [None, ROWS], ids=["untyped", "typed"])
@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres", "mysql"])
def test_the_rules_answer_as_the_engine_does_whatever_the_type(engines, dialect, data):
    def run(sql):
        found = engines(dialect).fetch(f"SELECT {sql} FROM ({source(dialect)}) AS t ORDER BY n")
        return [each.decode() if isinstance(each, bytes) else each for (each,) in found]

    unpredicted = set()
    for test in [*TESTS, *PARTICULAR.get(dialect, ())]:
        sql = f"CASE WHEN {test} THEN 'y' WHEN NOT ({test}) THEN 'n' ELSE 'unknown' END"
        rules = rulec.from_sql(sql, dialect, data=data)
        assert run(rules.to_sql(dialect)) == run(sql), test
        unpredicted.add(test)
        with suppress(rulec.RulecError):
            assert rules.predict(ROWS).tolist() == run(sql), test
            unpredicted.remove(test)
    # MySQL rounds a quotient of integers, and SQLite compares times as text.
    assert unpredicted <= {each for each in TESTS if {"mysql": "i / ", "sqlite": "p "}.get(dialect, "?") in each}


@pytest.mark.parametrize(
    ("dialect", "test", "types", "kept"),
    [
        ("postgres", "a / 2 = 3", {}, ["a / 2"]),
        ("postgres", "a / 2 = 3", {"a": "integer"}, ["a / 2"]),
        ("postgres", "a / 2 = 3", {"a": "double precision"}, []),
        ("postgres", "CAST(a AS double precision) / NULLIF(b, 0) > 3", {}, []),
        ("postgres", "a * 0.1 = 0.7", {"a": "integer"}, ["a * 0.1"]),
        ("postgres", "a + b > 1", {}, ["a + b"]),
        ("postgres", "a + b > 1", {"a": "integer", "b": "bigint"}, []),
        ("postgres", "d >= '2024-03-01' AND d < '2024-04-01' AND CAST(d AS date) <> '2024-03-05'", {}, []),
        ("postgres", "d > '2024-03-01'", {}, ["d > '2024-03-01'"]),
        ("postgres", "d > '2024-03-01'", {"d": "date"}, []),
        ("sqlite", "a * 0.1 = 0.7", {}, []),
        ("sqlite", "julianday(a) - julianday(b) > 1", {}, ["julianday(a) - julianday(b)"]),
        ("duckdb", "a / NULLIF(b, 0) > 1", {}, []),
        ("duckdb", "a / b > 1", {"a": "double", "b": "double"}, ["a / b > 1"]),
        ("clickhouse", "a IN ()", {}, ["a IN ()"]),
    ],
)
def test_only_what_the_types_leave_open_stays_sql(dialect, test, types, kept):
    sql = f"CASE WHEN {test} THEN 'x' ELSE 'y' END"
    assert list(definitions(sql, dialect, column_types=types).values()) == kept


def test_a_database_tells_its_doubles_from_its_decimals(engines):
    engines("postgres").connection.execute(f"CREATE TABLE of_each_type AS {source('postgres')}")
    data = rulec.Database(engines("postgres").url, table="of_each_type")
    sql = "CASE WHEN x * 3 = 0.3 THEN 1 WHEN m * 3 = 0.3 THEN 2 WHEN i * 3 = 0 THEN 3 WHEN d > '2024-03-01' THEN 4 END"
    assert list(definitions(sql, data=data).values()) == ["m * 3"]


def test_what_stays_sql_is_still_checked_and_proved(tmp_path):
    path = tmp_path / "old.sql"
    path.write_text("CASE WHEN a / b > 1 THEN 'x' WHEN a / b > 2 THEN 'y' WHEN d > '2024-03-01' THEN 'y' ELSE 'z' END")
    rules = rulec.from_sql(path, "postgres")
    assert "shadowed" in str(rules.check())
    assert rules.verify(sql=path, dialect="postgres").proved


def test_a_column_that_only_sql_tests_keeps_its_type_as_a_result():
    assert rulec.from_sql("CASE WHEN m * 3 = 0.3 THEN m END", "postgres").predict(ROWS)[0] == 0.1


def test_a_file_settles_a_division_only_if_it_shows_integers_or_fractions(tmp_path):
    rules, path = rulec.from_sql("CASE WHEN a / 2 = 3 THEN 'y' ELSE 'n' END", "postgres"), tmp_path / "rows.csv"
    for cells, answers in (("7\n5", "yn"), ("7\n5.5", "nn")):
        path.write_text(f"a\n{cells}\n")
        assert rules.predict(path).tolist() == list(answers)
    with pytest.raises(rulec.RulecError, match="may mean something else"):
        rules.predict(pa.table({"a": [7.0, None]}))  # As pandas holds integers of which one is missing.


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres", "mysql", "clickhouse", "spark", "snowflake"])
@pytest.mark.parametrize(
    ("sql", "data", "named"),
    [
        ("CASE WHEN i > 0 THEN d END", ROWS, "d"),
        ("CASE WHEN i > 0 THEN p END", ROWS, "p"),
        ("CASE WHEN d > '2024-03-01' THEN d END", None, "d"),
        ("CASE WHEN i > 0 THEN DATE '2024-01-01' END", None, "DATE '2024-01-01'"),
        ("CASE WHEN i > 0 THEN CAST('2024-01-01' AS DATE) ELSE d END", None, "CAST"),
    ],
)
def test_a_date_as_a_result_is_refused_by_name(dialect, sql, data, named):
    with pytest.raises(rulec.RulecError, match=f"(?i)no rule can give .?{named}"):
        rulec.from_sql(sql, dialect, data=data)


@pytest.mark.parametrize("tests", [("d > '2024-01-01'", "d > '2024-06-01'"), ("a / b > 1", "a / b > 2")])
def test_a_check_of_the_sql_itself_needs_no_types(cli, tmp_path, tests):
    (tmp_path / "old.sql").write_text("SELECT CASE WHEN {} THEN 1 WHEN {} THEN 2 ELSE 3 END FROM t".format(*tests))
    assert "shadowed" in cli("check", tmp_path / "old.sql", "--dialect", "duckdb", code=1).stdout
