"""What rules cannot say stays SQL, and any result imports. DuckDB runs the original beside the rules."""

from datetime import date, datetime
from itertools import product

import duckdb
import pyarrow as pa
import pytest

import rulec
from tests.support.defined_inputs import definitions

pytest.importorskip("sqlglot")

VALUES = {"a": [-3, 0, 7], "b": [2, 7], "s": ["Red", "red", "01"], "t": ["red", "1"]}
VALUES["d"] = [datetime(2024, 3, 1, 9), datetime(2024, 3, 1, 17)]
VALUES["e"] = [datetime(2024, 3, 1, 12)]
ROWS = pa.Table.from_pylist(
    [dict(zip(VALUES, row, strict=True)) for row in product(*([*e, None] for e in VALUES.values()))]
)


def run(sql):
    with duckdb.connect() as engine:
        engine.register("source", ROWS)
        return (
            engine.sql(sql if sql.startswith("WITH") else f"SELECT {sql} FROM source").to_arrow_table()[0].to_pylist()
        )


@pytest.mark.parametrize(
    "sql",
    [
        "CASE WHEN LOWER(s) = 'red' THEN 'x' WHEN lower( s ) <> '01' THEN 'y' END",
        "CASE WHEN NOT (s LIKE 'r%' OR a > 0) THEN 'x' WHEN s NOT LIKE '%d' THEN t ELSE 'z' END",
        "CASE WHEN s <> t THEN 'x' WHEN s BETWEEN 'a' AND 'z' THEN 'y' ELSE 'z' END",
        "CASE WHEN e < d THEN 'x' WHEN CAST(d AS DATE) = DATE '2024-03-01' THEN 'y' ELSE 'z' END",
        "CASE s WHEN t THEN 'x' WHEN 'Red' THEN UPPER(t) ELSE s || '!' END",
        "CASE WHEN a % 2 = 1 THEN a * 0.5 WHEN a < 0 THEN ABS(a) + b WHEN b = 2 THEN 4 END",
        "CASE WHEN ABS(a) + 1 > b THEN COALESCE(a, b) ELSE NULLIF(b, 7) END",
        "CASE WHEN a > 0 THEN s LIKE 'r%' WHEN a < 0 THEN b > 2 END",
        "CASE WHEN s IS DISTINCT FROM NULL THEN 'x' WHEN a % 2 * b < 0 THEN 'y' ELSE 'z' END",
        "CAST(CASE WHEN LENGTH(t) > 1 THEN 1 ELSE 0 END AS SMALLINT)",
        "WITH q AS (SELECT LOWER(s) AS s FROM source) SELECT CASE WHEN s = 'red' THEN 'x' ELSE 'y' END FROM q",
        "WITH q AS (SELECT COALESCE(s, t) AS u FROM source), r AS (SELECT CASE WHEN u LIKE 'r%' THEN 'x' ELSE 'y' END "
        "AS band FROM q) SELECT band FROM r",
    ],
)
def test_the_rules_and_their_sql_answer_as_the_original_does(sql):
    rules, expected = rulec.parse(rulec.from_sql(sql, "duckdb").to_dsl()), run(sql)
    assert len(set(expected)) > 1
    assert [each if each == each else None for each in rules.predict(ROWS).tolist()] == expected
    assert run(rules.to_sql("duckdb")) == expected


def test_equal_expressions_are_one_input_so_a_repeated_test_is_dead():
    sql = (
        "CASE WHEN LOWER(p.plan) = 'a' THEN 1 WHEN lower( plan ) = 'b' THEN 2 WHEN Lower(PLAN) = 'a' THEN 3 ELSE 4 END"
    )
    assert definitions(sql) == {"lower_plan": "LOWER(plan)"}
    assert "shadowed" in str(rulec.from_sql(sql, "postgres").check())


def test_texts_that_differ_only_in_case_or_signs_are_two_inputs():
    sql = "CASE WHEN s LIKE 'a%' THEN 1 WHEN s LIKE 'A%' THEN 2 WHEN s LIKE '%a' THEN 3 WHEN s_like_a > 1 THEN 4 END"
    assert list(definitions(sql)) == ["s_like_a_2", "s_like_a_3", "s_like_a_4"]


@pytest.mark.parametrize(
    ("dialect", "test", "kept"),
    [
        ("postgres", "x::real /* why */ > 0.1", "x::real"),
        ("postgres", "a > b", "a > b"),
        ("postgres", "x = ANY(codes)", "x = ANY(codes)"),
        ("postgres", "d + INTERVAL '1 day' > '2024-01-31'", "d + INTERVAL '1 day' > '2024-01-31'"),
        ("postgres", "MAX(d) <= DATE '2024-01-31'", "MAX(d) <= DATE '2024-01-31'"),
        ("postgres", "CAST(x AS int) = '01'", "CAST(x AS int) = '01'"),
        (
            "postgres",
            "SUM(x) OVER (ORDER BY y DESC ROWS 1 PRECEDING) > 1",
            "SUM(x) OVER (ORDER BY y DESC ROWS 1 PRECEDING)",
        ),
        ("sqlite", "s COLLATE NOCASE = 'a'", "s COLLATE NOCASE = 'a'"),
        ("snowflake", "m.code = 1 AND LEN(n.code) = 3", 'LEN("N_CODE")'),
        ("sqlserver", "@mode = 'a'", "@mode"),
        ("sqlserver", "LEN(ISNULL(a, b)) = 1", "LEN(ISNULL(a, b))"),
        ("sqlserver", "a + b = 'ab'", "CASE WHEN a + b = 'ab' THEN 1 WHEN NOT (a + b = 'ab') THEN 0 END"),
    ],
)
def test_the_smallest_part_that_is_safe_stays_as_it_was_written(dialect, test, kept):
    (text,) = definitions(f"CASE WHEN {test} THEN 'x' ELSE 'y' END", dialect).values()
    assert text.upper() == kept.upper()


def test_a_quotient_that_may_drop_its_remainder_stays_sql():
    sql = "CASE WHEN a > 0 THEN a / 2 ELSE a * 1.5 END"
    assert list(definitions(sql).values()) == ["a / 2"]
    assert definitions(sql, "duckdb") == {}


def test_any_number_but_zero_is_true_where_the_engine_says_so():
    rules = rulec.from_sql("CASE WHEN flags(a) THEN 'x' ELSE 'y' END", "mysql")
    assert rules.predict([{"flags_a": each} for each in (4, 0, None)]).tolist() == ["x", "y", "y"]


def test_otherwise_stands_for_a_missing_column_too():
    rules = rulec.from_sql("CASE WHEN a > 0 THEN s END", "postgres", otherwise="none")
    rows = [{"a": 1, "s": "x"}, {"a": 1, "s": None}, {"a": 0, "s": "x"}]
    assert rules.predict(rows).tolist() == ["x", "none", "none"]


def test_types_come_from_the_user_the_data_or_the_database(cli, tmp_path):
    late, changed = (f"CASE WHEN {test} THEN 'x' ELSE 'y' END" for test in ("paid > due", "old <> new"))
    rules = rulec.from_sql(late, "postgres", column_types={"paid": "date", "due": "date"})
    assert "LET paid_minus_due" in rules.to_dsl()
    assert rules.predict([{"paid": date(2024, 1, day), "due": date(2024, 1, 2)} for day in (2, 3)]).tolist() == [
        "y",
        "x",
    ]
    assert definitions(late, column_types={"paid": "timestamp", "due": "timestamp"})
    assert not definitions(changed, data=[{"old": 1, "new": 2}])
    assert definitions(changed, data=[{"old": "01", "new": "1"}])
    with pytest.raises(rulec.RulecError, match="no type"):
        definitions(late, column_types={"paid": "day"})
    (tmp_path / "c.sql").write_text(changed)
    with duckdb.connect(tmp_path / "t.duckdb") as engine:
        engine.sql('CREATE TABLE t AS SELECT 1 AS "old", 2 AS "new"')
    given = ("--dialect", "postgres", "--db", f"duckdb:///{tmp_path / 't.duckdb'}", "--table", "t")
    assert "LET old_minus_new" in cli("import", tmp_path / "c.sql", *given).stdout


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
@pytest.mark.parametrize("test", ["d > '2024-03-01'", "d <= DATE '2024-03-01'"])
def test_a_time_of_day_in_the_data_is_not_cut_off(test, dialect):
    sql = f"CASE WHEN {test} THEN 'y' ELSE 'n' END"
    expected = duckdb.from_arrow(ROWS).query("source", f"SELECT {sql} FROM source").fetchall()
    assert list(zip(rulec.from_sql(sql, dialect, data=ROWS).predict(ROWS))) == expected


def test_the_data_tells_where_a_remainder_is_dropped_and_what_is_a_date(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("a,x,day,midnight,at\n7,7.5,2024-03-01,2024-03-01 00:00:00,2024-03-01 00:00:10\n")
    kept = {"a / 2 = 3": True, "a * 2 = 4": False, "x * 3 = 0.3": True, "at > '2024-03-01'": True}
    kept |= {"day > '2024-03-01'": False, "midnight > '2024-03-01'": True, "midnight >= '2024-03-01'": False}
    kept |= {"day - day > 0": False, "midnight - midnight > 0": True}
    assert {each: bool(definitions(f"CASE WHEN {each} THEN 1 ELSE 0 END", data=path)) for each in kept} == kept


def test_a_quotient_that_stays_sql_is_a_number():
    assert rulec.from_sql("CASE WHEN f THEN cents / 100 END", "postgres")._model.schema.is_numeric
    assert rulec.from_sql("CASE WHEN a > 0 THEN d - e END", "sqlite", data=ROWS)._model.schema.is_numeric
