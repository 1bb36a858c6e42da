"""A CASE within a whole file: Jinja, scripts, routines, joins and unions."""

import pytest

import rulec
from rulec.backends.sql.dialects import dialect_named
from rulec.backends.trial import Deployed
from rulec.verify.deployed.sql import DeployedSql

pytest.importorskip("sqlglot")

CASE = "CASE WHEN a < 1 THEN 'x' WHEN s = 'red' THEN 'y' ELSE 'z' END"
OTHER = "CASE WHEN a < 1 THEN 'low' ELSE 'high' END"
ROWS = [{"a": a, "s": s} for a in (0, 1, None) for s in ("red", "Red", None)]
ANSWERS = list("xxxyzzyzz")


def answers(sql, target="band", dialect="postgres"):
    return rulec.from_sql(sql, dialect, target=target).predict(ROWS).tolist()


@pytest.mark.parametrize(
    "sql",
    [
        f"WITH q AS (SELECT id, {CASE} AS band, {OTHER} AS b FROM t) SELECT q.band FROM p JOIN q ON p.id = q.id",
        f"WITH q AS (SELECT {CASE} AS f, {OTHER} AS b FROM t) SELECT r.f AS band FROM p LEFT JOIN q r USING (id)",
        f"WITH q AS (SELECT {CASE} AS band, {OTHER} AS b FROM t) SELECT MAX(band) AS band FROM q",
        f"SELECT MAX({CASE}) AS band, {OTHER} b FROM t GROUP BY 2",
        f"SELECT {OTHER} AS b FROM t UNION ALL SELECT {CASE} band FROM u",
        f"DROP VIEW IF EXISTS v; CREATE VIEW v AS SELECT {CASE} AS band FROM t; GRANT SELECT ON v TO me",
        f"INSERT INTO u SELECT {OTHER} AS b, {CASE} AS band FROM t",
        f"UPDATE t SET b = {OTHER}, band = {CASE} WHERE id > 3",
        f"CREATE FUNCTION f() RETURNS void AS $b$ BEGIN SELECT {CASE} AS band INTO v FROM t; END $b$ LANGUAGE plpgsql",
        f"SELECT {OTHER} AS b, {CASE} AS band FROM t WHAT EVER this is",
        f"""{{{{ config(post_hook="{{{{ m() }}}}", meta={{'a': {{'b': 1}}}}) }}}} SELECT {CASE} AS band FROM t""",
        f"SELECT CAST({CASE} AS {{{{ dbt.type_string() }}}}) AS band, {{{{ m('a') }}}} AS c FROM t",
        f"SELECT {CASE} AS band FROM t {{% if is_incremental() %}} WHERE a > 0 {{% endif %}}",
        f"SELECT {{% if x %}} {OTHER} AS b {{% else %}} {CASE} AS band {{% endif %}} FROM t",
        f"{{% set n %}} SELECT 1 {{% endset %}} {{{{ header() }}}} SELECT {CASE} AS band FROM {{{{ var('t') }}}}",
    ],
)
def test_the_target_is_found(sql):
    assert answers(sql) == ANSWERS


def test_a_procedure_without_semicolons_is_read():
    sql = f"CREATE PROC p AS BEGIN\nPRINT 'go'\nIF (1 = 1) BEGIN SET @b = {OTHER} END\nSELECT band = {CASE} FROM t\nEND"
    assert answers(sql, dialect="sqlserver") == ANSWERS
    assert set(answers(sql, "b", "sqlserver")) == {"low", "high"}


@pytest.mark.parametrize(
    "step",
    [
        "SELECT s, {{ m() }} AS a FROM t",
        "SELECT s, {% if x %} b {% else %} c {% endif %} AS a FROM t",
        "{% if x %} SELECT s, b AS a FROM t {% else %} SELECT s, c AS a FROM t {% endif %}",
        "SELECT s, b AS a FROM t {% if x %} WHERE b > 0 {% else %} UNION SELECT s, c FROM t {% endif %}",
        "SELECT s, b AS a FROM t UNION ALL SELECT s, c FROM t",
        "SELECT * REPLACE (c AS a) FROM (SELECT s, b AS a FROM t)",
        "SELECT u.* FROM (SELECT id, b AS a FROM t) AS r JOIN u USING (id)",
    ],
)
def test_a_name_is_not_followed_into_a_step_that_may_give_something_else(step):
    rules = rulec.from_sql(f"WITH q AS ({step}) SELECT {CASE} AS band FROM q", "duckdb")
    assert sorted(rules.inputs) == ["a", "s"]


@pytest.mark.parametrize(
    "branch", ["WHEN a > {{ n }} THEN 'y'", "{% if x %} WHEN a > 5 THEN 'y' {% endif %}", "WHEN s = '{{ n }}' THEN 'y'"]
)
def test_jinja_within_the_case_is_refused_at_its_line(branch):
    with pytest.raises(rulec.RulecError, match=r"(?s):2:.*dbt compile"):
        answers(f"SELECT CASE WHEN a < 1 THEN 'x'\n{branch} END AS band FROM {{{{ this }}}}")


def test_namesakes_of_two_tables_are_two_inputs():
    sql = "WITH q AS (SELECT id, a FROM t) SELECT CASE WHEN q.a > 1 AND u.a < 0 THEN 1 ELSE 0 END FROM q, u"
    assert rulec.from_sql(sql, "postgres").predict([{"a": 2, "u_a": -1}, {"a": 2, "u_a": 2}]).tolist() == [1, 0]


def test_two_cases_of_one_name_are_told_apart_by_line():
    sql = f"WITH p AS (SELECT a, s, {OTHER} AS f FROM t),\nq AS (SELECT {CASE} AS f FROM p) SELECT * FROM q"
    with pytest.raises(rulec.RulecError, match=r"f:1\s+f:2"):
        answers(sql, "f")
    assert answers(sql, "f:2") == ANSWERS


def test_a_column_that_refines_its_namesake_is_the_target():
    sql = f"SELECT COALESCE(f, 'none') AS f FROM (SELECT CASE WHEN a < 1 THEN 'x' END AS f, {OTHER} AS g FROM t) q"
    assert answers(sql, "f") == ["x"] * 3 + ["none"] * 6


def test_without_a_target_the_cases_are_listed():
    sql = f"SELECT {CASE} AS band,\n{OTHER} FROM t;\nUPDATE t SET size = {OTHER}"
    with pytest.raises(rulec.RulecError, match=r"band:1\s+result:2\s+size:3"):
        answers(sql, None)
    with pytest.raises(rulec.RulecError, match=r"band:1\s+b:1"):
        answers(f"SELECT {CASE} AS band, CASE WHEN a > {{{{ n }}}} THEN 1 END AS b FROM t", None)
    with pytest.raises(rulec.RulecError, match="Did you mean 'band'"):
        answers(sql, "bnad")


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT {CASE} AS band FROM t; UPDATE t SET a = 0",
        f"SELECT {CASE} AS band FROM t {{% if x %}} {{% else %}} WHERE a > 0 {{% endif %}}",
        f"SELECT {CASE} AS band FROM t {{{{ more() }}}}",
        f"SELECT {CASE} AS band FROM t UNION ALL SELECT 'x'",
        f"SELECT * REPLACE ('x' AS band) FROM (SELECT {CASE} AS band FROM t)",
        f"SELECT {CASE} AS band FROM (SELECT * REPLACE (0 AS a) FROM t)",
        f"SELECT MAX({CASE}) AS band FROM t",
    ],
)
def test_what_an_import_passes_over_stops_a_proof(sql):
    rules = rulec.from_sql(CASE, "snowflake", target="band")._model

    def statuses(text):
        deployed = DeployedSql(rules, Deployed("old.sql", text), dialect_named("snowflake"), {}, "prediction")
        return [each.status for each in deployed.verdicts]

    assert (statuses(f"SELECT {CASE} AS band FROM t"), statuses(sql)) == (["proved"], ["unchecked"])
