"""Runs every form of a rule set on the same rows."""

import sqlite3
from datetime import date

import duckdb
import numpy as np
import pyarrow as pa

import rulec


def python_module(rules, **options):
    module = {"__name__": "emitted"}
    exec(compile(rules.to_python(**options), "emitted.py", "exec"), module)
    return module


def run_sqlite(rules, rows, **options):
    names = ", ".join('"' + name.replace('"', '""') + '"' for name in rows[0])
    with sqlite3.connect(":memory:") as database:
        database.execute(f"CREATE TABLE t ({names})")
        values = [[each.isoformat() if isinstance(each, date) else each for each in row.values()] for row in rows]
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(rows[0]))})", values)
        query = f"SELECT {rules.to_sql('sqlite', **options)} FROM t ORDER BY rowid"
        return [answer for (answer,) in database.execute(query)]


def run_duckdb(rules, rows):
    with duckdb.connect() as database:
        database.register("t", pa.Table.from_pylist(rows))
        return [answer for (answer,) in database.sql(f"SELECT {rules.to_sql('duckdb')} FROM t").fetchall()]


def answers(rules, rows):
    """The evaluator's answers, once every other form has been seen to give the same."""
    expected = rules.predict(rows).tolist()
    reparsed = rulec.parse(rules.to_dsl())
    module = python_module(rules)
    assert reparsed == rules
    assert reparsed.predict(rows).tolist() == expected
    assert reparsed.predict_proba(rows).tolist() == rules.predict_proba(rows).tolist()
    assert [module["predict"](row) for row in rows] == expected
    assert [module["decide"](row).rule for row in rows] == rules.predict_rule(rows).tolist()
    assert [list(module["predict_proba"](row).values()) for row in rows] == rules.predict_proba(rows).tolist()
    assert run_sqlite(rules, rows) == expected
    nested = python_module(rules, nested=True)
    assert [nested["decide"](row) for row in rows] == [module["decide"](row) for row in rows]
    assert run_sqlite(rules, rows, nested=True, returns="rule") == rules.predict_rule(rows).tolist()
    assert run_duckdb(rules, rows) == expected
    return expected


def scores(rules, rows):
    """The same for a scorecard."""
    expected, totals = rules.predict(rows).tolist(), rules.predict_totals(rows).tolist()
    assert rulec.parse(rules.to_dsl()) == rules
    for nested in (False, True):
        decisions = list(map(python_module(rules, nested=nested)["decide"], rows))
        assert [(each.label, list(each.totals)) for each in decisions] == list(zip(expected, totals, strict=True))
        assert np.allclose([each.probabilities for each in decisions], rules.predict_proba(rows), 0, 1e-12)
        assert run_sqlite(rules, rows, nested=nested) == expected
    assert np.allclose(run_sqlite(rules, rows, returns="probability"), rules.predict_proba(rows).max(axis=1), 0, 1e-12)
    assert run_duckdb(rules, rows) == expected
    return expected


# The dialects that no engine here runs, by their names in sqlglot.
NOT_RUN = {"bigquery": "bigquery", "snowflake": "snowflake", "sqlserver": "tsql", "trino": "trino"}
