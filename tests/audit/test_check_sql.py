"""`check` on a folder of SQL."""

import json
import random
import sqlite3
from itertools import product

import pytest

from rulec.backends.sql.dialects import dialect_named
from rulec.core.progress import no_progress

pytest.importorskip("sqlglot")

from rulec.audit.check_sql import check_sql


@pytest.fixture
def checked(tmp_path):
    def run(sql, dialect="postgres", wants_else=False):
        (tmp_path / "model.sql").write_text(sql)
        return check_sql([tmp_path / "model.sql"], dialect_named(dialect), wants_else, no_progress)

    return run


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("CASE WHEN a > 1 THEN f(b)\nWHEN a > 2 THEN {{ m() }} END", "shadowed"),
        ("CASE WHEN lower(s) LIKE 'a%' THEN 1\nWHEN LOWER(s) LIKE 'a%' AND a = 1 THEN 2 END", "shadowed"),
        ("MAX(CASE s WHEN 'a' THEN 1\nWHEN 'a' THEN 2 END)", "shadowed"),
        ("CASE WHEN a > 1 THEN 1 WHEN {{ m() }} THEN 2\nWHEN a > 2 THEN 3 END", "shadowed"),
        ("CASE WHEN a > 1 THEN 1\nWHEN a > 2 THEN 1 END", "redundant_rule"),
        ("CASE WHEN a > 1 THEN 1\nWHEN s = NULL THEN 2 END", "never_holds"),
        ("CASE WHEN a > 5 THEN CASE\nWHEN a < 3 THEN 1 ELSE 2 END END", "never_holds"),
        ("\nCASE WHEN a < 10 THEN 1 WHEN a > 10 THEN 2 END", "gap_in_bands"),
        ("\nCASE WHEN a BETWEEN 0 AND 1.4 THEN 1 WHEN a BETWEEN 1.6 AND 2 THEN 2 END", "gap_in_bands"),
    ],
)
def test_a_fault_is_found_at_its_line(checked, sql, code):
    found = checked(f"SELECT {sql} AS x FROM {{{{ ref('t') }}}}").findings
    assert [(each.code, each.diagnostic.line) for each in found] == [(code, 2)]


@pytest.mark.parametrize(
    "sql",
    [
        "SUM(CASE WHEN a < 1 THEN 1 WHEN a > 1 THEN 2 END)",
        "COALESCE(CASE WHEN a < 1 THEN 1 WHEN a > 1 THEN 2 END, 0)",
        "CASE WHEN a < 1 THEN 1 WHEN a > 1 THEN 2 ELSE NULL END",
        "CASE WHEN a < 1 THEN 1 WHEN a >= 1 THEN 2 END",
        "CASE WHEN a < 1 THEN 1 WHEN a > 1 THEN 2 END FROM t WHERE a <> 1",
        "CASE WHEN a = 1 THEN 0 ELSE CASE WHEN a < 1 THEN 1 WHEN a > 1 THEN 2 END END",
        "CASE WHEN a <= 9 THEN 1 WHEN a >= 10 THEN 2 END",
        "CASE WHEN a <= 7.59 THEN 1 WHEN a >= 7.60 THEN 2 END",
        "CASE WHEN a < 1 THEN 'odd' WHEN a > 5 THEN 'odd' END",
        "CASE a WHEN 1 THEN 1 WHEN 3 THEN 2 END",
        "CASE WHEN 1 = 0 THEN 1 WHEN TRUE THEN 2 WHEN a = 1 THEN 3 END",
        "CASE WHEN random() < 0.5 THEN 1 WHEN random() < 0.3 THEN 2 END",
        "CASE WHEN p.a > 1 THEN 1 WHEN q.a > 2 THEN 2 WHEN p.r.b > 1 THEN 3 WHEN q.r.b > 2 THEN 4 END",
        "CASE WHEN a > {{ m }} THEN 1 WHEN a > {{ n }} THEN 2 END",
        "CASE {% if x %} WHEN a > 1 THEN 1 {% else %} WHEN a > 1 THEN 2 {% endif %} END",
        "CASE WHEN a > 5 THEN SUM(CASE WHEN a < 3 THEN 1 END) OVER () END",
        "CASE WHEN d <= '2024-01-01' THEN 1 WHEN d >= '2024-01-02' THEN 2 WHEN d IS NOT NULL THEN 3 END",
    ],
)
def test_what_is_meant_is_no_finding(checked, sql):
    assert not checked(f"{{{{ config() }}}} SELECT {sql}").findings


def test_a_variable_in_a_procedure_is_checked_as_a_column_is(checked):
    sql = "CREATE PROC p AS BEGIN EXEC q\nSELECT CASE WHEN @a > 1 THEN 1\nWHEN @a > 2 THEN 2 END; END"
    assert [(each.code, each.diagnostic.line) for each in checked(sql, "sqlserver").findings] == [("shadowed", 3)]


def test_a_missing_else_is_noted_on_request(checked):
    sql = "SELECT CASE s WHEN 'a' THEN 1 WHEN 'b' THEN 2 END, CASE WHEN a <= 1 THEN 1 WHEN a >= 2 THEN 2 END"
    assert [each.code for each in checked(sql, wants_else=True).findings] == ["no_else"]


def test_the_dead_branches_are_those_that_no_row_takes_on_an_engine(checked):
    draw, database = random.Random(0), sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t (a, b)")
    database.executemany("INSERT INTO t VALUES (?, ?)", product([None, -1, 0, 0.5, 1, 2], repeat=2))

    def test(depth):
        if depth and draw.random() < 0.6:
            return f"{draw.choice(['', 'NOT '])}({test(depth - 1)} {draw.choice(['AND', 'OR'])} {test(depth - 1)})"
        return f"{draw.choice('ab')} {draw.choice(['< 1', '> 0', '= 0', '<> 1', 'IS NULL', 'IN (0, 1)'])}"

    for _ in range(60):
        sql = "CASE " + "\n".join(f"WHEN {test(2)} THEN {line}" for line in range(1, 6)) + " ELSE 0 END"
        taken = {line for (line,) in database.execute(f"SELECT {sql} FROM t")}
        assert {each.diagnostic.line for each in checked(sql, "sqlite").findings} == {1, 2, 3, 4, 5} - taken, sql


def test_a_project_says_what_it_could_not_read(cli, tmp_path):
    dead = "SELECT CASE WHEN a > 1 THEN 1\nWHEN a > 2 THEN 2 END"
    files = {
        "dbt_project.yml": "",
        "models/a/dead.sql": dead,
        "models/loop.sql": "SELECT CASE {% for x in y %} WHEN a = {{ x }} THEN 1 {% endfor %} END",
        "models/open.sql": "SELECT 'never closed",
        "target/compiled/dead.sql": dead,
    }
    for name, text in files.items():
        (tmp_path / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "shop" / name).write_text(text)
    found = json.loads(cli("check", tmp_path / "shop", "--dialect", "snowflake", "--json", code=1).stdout)
    places = [
        [(each["file"].rpartition("/")[2], each["line"]) for each in found[part]]
        for part in ("findings", "unread_cases", "unread_files")
    ]
    assert (found["files"], found["cases"]) == (3, 2)
    assert places == [[("dead.sql", 2)], [("loop.sql", 1)], [("open.sql", 1)]]
    assert "--dialect" in cli("check", tmp_path / "shop", code=2).stderr
    assert (
        "also an input"
        in cli("check", tmp_path / "shop", "--dialect", "mysql", "-o", tmp_path / "shop/models/loop.sql", code=2).stderr
    )
