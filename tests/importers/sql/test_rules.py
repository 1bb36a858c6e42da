"""Inherited SQL: what is read, what is refused and where, and the road from a CASE back to proved SQL."""

import re
import sqlite3

import pytest

import rulec
from tests.conftest import ROOT

pytest.importorskip("sqlglot")

INHERITED = ROOT / "examples" / "inherited.sql"
CASE = "CASE WHEN a < 1 THEN 'x' WHEN s = 'red' THEN 'y' ELSE 'z' END"
ROWS = [{"a": a, "s": s} for a in (0, 1, None) for s in ("red", "Red", None)]
ANSWERS = list("xxxyzzyzz")


def answers(sql, dialect="postgres", rows=ROWS, **given):
    return rulec.from_sql(sql, dialect, **given).predict(rows).tolist()


@pytest.mark.parametrize(
    "sql",
    [
        CASE,
        CASE.lower() + ";\r\n",
        f"{CASE} AS band",
        f"-- Bands\nSELECT id, /* by hand */ {CASE} AS band FROM t;",
        f"CREATE OR REPLACE VIEW v AS SELECT {CASE} band FROM t",
        f"WITH q AS (SELECT *, {CASE} AS band FROM t) SELECT id, band FROM q",
        f"SELECT band FROM (SELECT {CASE} AS band FROM t) AS q",
        f"{{{{ config(materialized='view') }}}}\nSELECT {CASE} AS band FROM {{{{ ref('t') }}}}",
        "CASE WHEN t.a < 1 THEN 'x' ELSE CASE t.s WHEN 'red' THEN 'y' ELSE 'z' END END",
    ],
)
def test_a_case_is_found_wherever_it_stands(sql):
    assert answers(sql) == ANSWERS


@pytest.mark.parametrize(
    ("test", "for_null"),
    [
        ("a <> 1", "no"),
        ("NOT (a = 1)", "no"),
        ("a NOT IN (1, 2)", "no"),
        ("a NOT BETWEEN 1 AND 2", "no"),
        ("COALESCE(a, 0) <> 1", "yes"),
        ("(a = 1) IS NOT TRUE", "yes"),
    ],
)
def test_a_comparison_with_null_is_neither_true_nor_false(test, for_null):
    rows = [{"a": 0}, {"a": 1}, {"a": None}]
    assert answers(f"CASE WHEN {test} THEN 'yes' ELSE 'no' END", rows=rows) == ["yes", "no", for_null]


@pytest.mark.parametrize(
    ("branch", "said"),
    [
        ("WHEN RANDOM() > 0.5 THEN 'x'", "RANDOM"),
        ("WHEN a IN (SELECT b FROM u) THEN 'x'", "query"),
        ("WHEN a > 5 THEN CAST(d AS DATE)", "of this type"),
        ("WHEN a > 5 THEN 1", "not of the same type"),
    ],
)
def test_what_rules_cannot_say_is_refused_at_its_line(tmp_path, branch, said):
    (tmp_path / "old.sql").write_text(f"CASE\n  WHEN a < 1 THEN 'w'\n  {branch}\n  ELSE 'z'\nEND")
    with pytest.raises(rulec.RulecError, match=r"old\.sql:3:") as refusal:
        rulec.from_sql(tmp_path / "old.sql", "postgres")
    assert re.search(said, re.sub(r".*\|.*", "", str(refusal.value)))


@pytest.mark.parametrize("sql", ["", "SELECT a FROM t", "CASE WHEN", "(" * 5000])
def test_text_without_one_case_is_refused(sql):
    with pytest.raises(rulec.RulecError):
        rulec.from_sql(sql, "postgres")


def test_an_absent_else_gives_a_missing_value_unless_another_is_named():
    open_ended = "CASE WHEN a < 1 THEN 'x' WHEN a >= 1 THEN 'y' END"
    assert answers(open_ended) == [*"xxxyyy", None, None, None]
    assert answers(open_ended, otherwise="z") == list("xxxyyyzzz")
    assert answers(open_ended.replace(" END", " WHEN a IS NULL THEN 'z' END")) == list("xxxyyyzzz")


def test_a_collation_that_ignores_case_is_stated():
    assert "collation" in rulec.from_sql(CASE, "mysql").to_dsl()
    assert "collation" not in rulec.from_sql(CASE, "postgres").to_dsl()


def test_the_target_chooses_among_several_cases():
    sql = f"SELECT {CASE} AS band, CASE WHEN a < 1 THEN 'low' ELSE 'high' END AS size FROM t"
    with pytest.raises(rulec.RulecError, match="--target"):
        answers(sql)
    assert (answers(sql, target="band"), answers(sql, target="size")) == (ANSWERS, ["low"] * 3 + ["high"] * 6)


def test_planted_faults_are_found_at_their_lines_of_the_sql(tmp_path):
    branches = [f"WHEN region = 'r{at // 3}' AND spend < {at % 3 + 1}00 THEN 'c{at % 3}'" for at in range(30)]
    planted = {
        4: ("WHEN region = 'r0' AND spend < 50 THEN 'c2'", "shadowed"),
        11: ("WHEN spend BETWEEN 900 AND 800 THEN 'c1'", "never_holds"),
        17: ("WHEN region = NULL THEN 'c1'", "never_holds"),
        23: ("WHEN region NOT IN ('r1', NULL) THEN 'c0'", "never_holds"),
        29: ("WHEN region IN ('r1', 'r2') AND spend <= 99 THEN 'c2'", "shadowed"),
    }
    lines = (planted.get(at, [each])[0] for at, each in enumerate(branches))
    (tmp_path / "old.sql").write_text("\n".join(["CASE", *lines, "ELSE 'rest' END"]))
    review = rulec.from_sql(tmp_path / "old.sql", "postgres").check()
    found = [each.to_dict() for each in review.findings if each.code.severity == "warning"]
    assert {each["line"]: each["code"] for each in found} == {at + 2: code for at, (_, code) in planted.items()}
    assert all(each["file"].endswith("old.sql") for each in found)


def test_an_inherited_case_is_imported_checked_emitted_and_proved(cli):
    cli("import", INHERITED, "--dialect", "postgres", "-o", "p.rules")
    found = cli("check", "p.rules", code=1).stdout
    assert re.findall(r"warning\[(\w+)\].*?(line_\d+)", found, re.DOTALL) == [
        ("shadowed", "line_15"), ("never_holds", "line_21"), ("shadowed", "line_22"),
    ]  # fmt: skip
    cli("emit", "p.rules", "--to", "sql", "--dialect", "snowflake", "--table", "applications", "-o", "new.sql")
    for sql, dialect in ((INHERITED, "postgres"), ("new.sql", "snowflake")):
        assert "Proved" in cli("verify", "p.rules", "--sql", sql, "--dialect", dialect).stdout


def test_the_emitted_sql_answers_as_the_original_does():
    original = "CASE WHEN a - b > 0 OR NULLIF(a, 2) IS NULL THEN 'x' WHEN IIF(b < 1, a, 3) = 3 THEN 'y' ELSE 'z' END"
    emitted, database = rulec.from_sql(original, "sqlite").to_sql("sqlite"), sqlite3.connect(":memory:")
    values = "WITH v(n) AS (VALUES (0), (1), (2), (3), (NULL)), t AS (SELECT p.n AS a, q.n AS b FROM v p, v q)"
    old, new = zip(*database.execute(f"{values} SELECT {original}, {emitted} FROM t"), strict=True)
    assert old == new and set(old) == set("xyz")


def test_the_command_asks_for_the_dialect(cli):
    assert "--dialect" in cli("import", INHERITED, code=2).stderr
