"""Inputs that SQL defines: read, worked out, guarded, written back and compared."""

import sqlite3
from datetime import date

import duckdb
import pyarrow as pa
import pytest

import rulec
from rulec.core.errors import RulecError, RulecNote
from rulec.core.fingerprint import logic_hash
from rulec.core.sql_definition import PARSERS, SqlDefinition
from rulec.data.reader import Inputs
from rulec.dsl.printer import quoted

PLANS = ["Gold", "GOLD", " gold", "tin", None]
TIERS = ["high", "high", "low", "low", "low"]


def policy(sql="LOWER(plan)", dialect="duckdb", kind="TEXT", test="= gold", name="v"):
    return rulec.parse(
        f"INPUT {name} {kind} SQL {dialect} {quoted(sql)}\nIF {name} {test} THEN tier = high\nOTHERWISE tier = low\n"
    )


def values(data, sql, dialect="duckdb", kind="TEXT"):
    return Inputs.of(policy(sql, dialect, kind, "IS MISSING")._model, data).table().columns["v"].as_list()


@pytest.fixture
def database(tmp_path):
    with duckdb.connect(tmp_path / "shop.db") as connection:
        connection.from_arrow(pa.table({"plan": PLANS, "tier": TIERS})).create("t")
    return f"duckdb:///{tmp_path / 'shop.db'}"


def test_a_definition_survives_saving_and_is_part_of_the_logic():
    rules = policy("""REPLACE("my plan", '  ', '') -- why\n || x""")
    again = rulec.parse(rules.to_dsl())._model
    assert again.schema.by_name["v"].sql == SqlDefinition(
        """REPLACE("my plan", '  ', '') || x""", "duckdb", ("my plan", "x")
    )
    assert logic_hash(again) == logic_hash(rules._model) != logic_hash(policy()._model)


@pytest.mark.parametrize(
    "sql", ["", "a; b", "a, b", "a) OR (b", "a AS b", "a FROM t", "SELECT 1", "DROP TABLE t", "'a", "*"]
)
def test_the_text_is_one_expression(sql):
    with pytest.raises(RulecError, match="not one expression"):
        policy(sql)


@pytest.mark.parametrize(
    "sql",
    ["(SELECT max(plan) FROM t)", "plan IN (SELECT plan FROM t)", "getenv('X')", "nextval('s')", "random()",
     "lag(plan) OVER ()", "own_macro(plan)", "plan.lower()", "main.lower(plan)", "t.plan", "current_date", "$$a$$", "?",
     "max(plan)", "CAST(plan AS own_type)", "COLUMNS(*)"],
)  # fmt: skip
def test_only_a_pure_function_of_the_row_is_run(sql, database):
    rules = policy(sql)
    with pytest.raises(RulecError, match="cannot work that out"):
        rules.predict({"plan": PLANS})
    with pytest.raises(RulecError, match="cannot work that out"):
        rules.evaluate(rulec.Database(database, table="t"))
    with pytest.raises(RulecError, match="does not run the SQL"):
        rules.verify(db=database, table="t")
    assert list(rules.predict({"v": ["gold", "tin"]})) == ["high", "low"]


def test_duckdb_reads_no_file_even_without_the_allow_list(tmp_path, monkeypatch):
    (tmp_path / "own.txt").write_text("gold")
    monkeypatch.setattr(SqlDefinition, "why_not_run", lambda _: None)
    with pytest.raises(RulecError, match="disabled"):
        values({"plan": PLANS}, f"(SELECT count(*) FROM read_text('{tmp_path / 'own.txt'}'))")


def test_cells_get_the_types_that_the_sql_needs(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text(
        "zip,old,new,n,a,b,pad\n10115,01,1,7,2024-03-01 10:00:00,2024-03-01 09:00:00, x \n20095,2,2,8,,,y\n"
    )
    assert values(path, "zip LIKE '1%'", kind="BOOLEAN") == [True, False]
    assert values(path, "old <> new", kind="BOOLEAN") == [True, False]
    assert values(path, "b < a", kind="BOOLEAN") == [True, None]
    assert values(path, "CAST(n AS TEXT)") == ["7", "8"]
    assert values(path, "LENGTH(pad)", kind="NUMBER") == [3, 1]


def test_a_column_that_the_sql_reads_does_not_stand_for_its_namesake(database):
    rules = policy(name="plan")
    assert list(rules.predict({"plan": PLANS})) == TIERS
    for memory in ("1GB", "100B"):  # The second leaves the rows in the engine.
        assert rules.evaluate(rulec.Database(database, table="t", memory=memory)).accuracy == 1


@pytest.mark.parametrize(
    ("dialect", "sql", "kind", "expected"),
    [
        ("snowflake", "UPPER(TRIM(s))", "TEXT", ["AB", None]),
        ("postgres", "s ILIKE '%A%' AND n > 1", "BOOLEAN", [True, None]),
        ("bigquery", "DATE_DIFF(d, DATE '2024-01-01', DAY)", "NUMBER", [60, None]),
        ("snowflake", "DATEDIFF(day, d, d) + YEAR(d)", "NUMBER", [2024, None]),
        ("trino", "COALESCE(SUBSTR(s, 2, 1), 'none')", "TEXT", ["a", "none"]),
        ("postgres", "EXTRACT(MONTH FROM d)", "NUMBER", [3, None]),
        ("sqlite", "ABS(n * 0.1) > 0.7", "BOOLEAN", [True, None]),
        ("postgres", "ABS(n * 0.1) > 0.7", "BOOLEAN", [False, None]),
        ("postgres", "n / 2", "NUMBER", [3, None]),
    ],
)
def test_another_dialect_is_worked_out_where_it_means_the_same(dialect, sql, kind, expected):
    assert values({"s": [" aB", None], "n": [7, None], "d": [date(2024, 3, 1), None]}, sql, dialect, kind) == expected


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [("mysql", "n / 2"), ("mysql", "s LIKE 'a%'"), ("sqlite", "LOWER(s)"), ("snowflake", "UPPER(s)"),
     ("postgres", "s < 'b'"), ("mysql", "LENGTH(s)"), ("postgres", "SUBSTR(s, 0, 2)"), ("snowflake", "s RLIKE 'a'"),
     ("mysql", "s = 'a'"), ("sqlite", "s = n"), ("snowflake", "GREATEST(n, 1)"),
     ("clickhouse", "n NOT IN (1, NULL)"), ("postgres", "FLOOR(n * 1e-1 * 30)")],
)  # fmt: skip
def test_nothing_is_translated_on_a_guess(dialect, sql):
    with pytest.raises(RulecError, match="may mean something else"):
        values({"s": ["Éß"], "n": [7]}, sql, dialect)


@pytest.mark.parametrize("options", [{}, {"alias": "t"}, {"form": "select", "table": "t"}])
def test_its_own_dialect_writes_it_back(options):
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE t (kind)")
    connection.executemany("INSERT INTO t VALUES (?)", zip(PLANS))
    sql = policy(dialect="sqlite").to_sql("sqlite", rename={"plan": "kind"}, **options)
    assert [row[0] for row in connection.execute(sql if "form" in options else f"SELECT {sql} FROM t")] == TIERS


def test_other_code_takes_a_column_and_says_so():
    for emit in (policy().to_python, lambda: policy().to_sql("sqlite", form="select", table="t")):
        with pytest.warns(RulecNote, match="The caller supplies v"):
            code = emit()
        assert "The caller supplies v" in code
        assert "LOWER" not in code


def test_verify_runs_it_on_a_table(database):
    found = policy().verify({"plan": PLANS}, db=database, table="t")
    assert found.passed
    assert [run.rows for run in found.runs if run.rows_of == "t"] == [len(PLANS)]


@pytest.mark.parametrize("dialect", PARSERS)
@pytest.mark.parametrize("options", [{}, {"form": "select", "table": "t"}])
def test_emitted_sql_is_proved_until_a_definition_is_edited(dialect, options, tmp_path):
    rules = rulec.parse(
        f"""INPUT v TEXT SQL {dialect} "LOWER(plan)"
        INPUT w BOOLEAN SQL {dialect} "plan LIKE 'G%'"
        INPUT plan TEXT
        IF v = gold AND w = true AND plan != x THEN tier = high
        OTHERWISE tier = low"""
    )
    path, sql = tmp_path / "deployed.sql", rules.to_sql(dialect, **options)
    path.write_text(sql)
    assert {each.status for each in rules.verify(sql=path, dialect=dialect).verdicts} == {"proved"}
    path.write_text(sql.replace("'G%'", "'H%'"))
    with pytest.raises(RulecError, match="neither proved nor tried"):
        rules.verify(sql=path, dialect=dialect)


def test_sql_written_by_hand_is_proved_or_has_a_witness_with_a_proviso(tmp_path):
    path, rules = tmp_path / "deployed.sql", policy(name="plan")
    path.write_text("SELECT CASE WHEN lower(t.plan) = 'gold' THEN 'high' ELSE 'low' END AS tier FROM t")
    assert rules.verify({"plan": PLANS}, sql=path, dialect="duckdb").passed
    path.write_text("CASE WHEN plan = 'gold' THEN 'high' ELSE 'low' END")
    assert "if the SQL of plan can give that" in str(rules.verify(sql=path, dialect="duckdb"))


def test_diff_knows_an_input_by_its_expression():
    assert policy().diff(policy(name="w")).same
    changed = policy().diff(policy("TRIM(LOWER(plan))"), {"plan": PLANS})
    assert changed.same is False
    assert "if the SQL of" in str(changed)
    plain = rulec.parse("IF plan = gold THEN tier = high\nOTHERWISE tier = low")
    assert plain.diff(policy(name="plan")).same is False
    assert policy(name="plan").diff(plain).same is False


def test_a_column_is_not_hidden_by_the_sql_that_reads_it():
    rules = rulec.parse(policy("LOWER(sex)").to_dsl() + "ASSERT IGNORES sex\nASSERT IGNORES age\n")
    assert [each.verdict for each in rules.test().proofs] == ["unknown", "proved"]
    assert "the protected column 'sex' through 'v'" in str(rules.check(protected=["sex"]))


def test_explain_takes_the_columns_behind_it(cli, tmp_path):
    policy().save(path := tmp_path / "p.rules")
    assert cli("explain", path, "plan=GOLD").stdout.startswith("tier = high")


def test_a_dbt_model_gets_its_descriptions(cli, tmp_path):
    policy().save(path := tmp_path / "p.rules")
    given = ("--to", "sql", "--dialect", "duckdb", "--form", "dbt-model", "--table", "t", "-o", tmp_path / "m.sql")
    cli("emit", path, *given)
    described = (tmp_path / "m.yml").read_text()
    assert "accepted_values" in described
    assert "unit_tests" not in described
    assert "caller supplies" not in described


def test_predict_has_the_database_work_it_out(cli, database, tmp_path):
    policy().save(path := tmp_path / "p.rules")
    lines = cli("predict", path, "--db", database, "--table", "t", "--keep", "tier", "--keep", "plan").stdout.split(
        "\n"
    )
    assert [each.split(",")[:3] for each in lines[1:3]] == [["high", "Gold", "high"], ["high", "GOLD", "high"]]
