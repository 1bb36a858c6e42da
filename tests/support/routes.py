"""Saves a table with people's habits, and takes the file to the rules by each default route."""

import csv
import random
import sqlite3
import unicodedata
from contextlib import closing

import duckdb
import pandas as pd

from tests.support.running import python_module

POINT_HABITS = {
    "plain": lambda number: f"{number}",
    "dollars": lambda number: f"${number:,}",
    "brackets": lambda number: f"({-number:,})" if number < 0 else f"{number:,}",
    "padded": lambda number: f" {number} ",
}
COMMA_HABITS = {
    "plain": lambda number: f"{number}".replace(".", ","),
    "euros": lambda number: f"{number:,} €".translate(str.maketrans(",.", ".,")),
}
MARKS = ("", "?", " ", "NA")


def _spelling(values, number_habits, rng):
    """How one column's values are written, and its mark for missing."""
    present = [each for each in values if each is not None]
    if all(isinstance(each, int | float) and not isinstance(each, bool) for each in present):
        return rng.choice(list(number_habits.values())), rng.choice(MARKS)
    levels = sorted(set(present))
    habits = [str, lambda text: rng.choice(("", " ")) + unicodedata.normalize("NFD", str(text)) + rng.choice(("", " "))]
    habits += [lambda text: f"{levels.index(text):05}"]
    if len(levels) == 2:
        habits += [dict(zip(levels, pair, strict=True)).get for pair in (("No", "Yes"), "ft", ("09:00", "17:30"))]
    return rng.choice(habits), ""


def save_with_habits(columns, target, path, seed):
    """`columns` hold None for missing. Each gets a habit of its own, and a few more gaps. Returns the decimal mark."""
    rng, written = random.Random(seed), {}
    number_habits = rng.choice((POINT_HABITS, POINT_HABITS, COMMA_HABITS))
    for name, values in columns.items():
        spell, mark = _spelling(values, number_habits, rng)
        has_gaps = rng.random() < 0.5
        cells = [mark if each is None or (has_gaps and rng.random() < 0.03) else spell(each) for each in values]
        written[name] = values if name == target else cells
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([written, *zip(*written.values(), strict=True)])
    return "," if number_habits is COMMA_HABITS else "."


def answers_by_route(rules, path, postgres=None):
    """The deciding rule for each row. `postgres` is a psycopg connection that may write."""
    with path.open(newline="", encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))
    decide = python_module(rules)["decide"]
    routes = {
        "DictReader": [decide(row).rule for row in rows],
        "pandas": rules.predict_rule(pd.read_csv(path)).tolist(),
    }
    with duckdb.connect() as database:
        found = database.sql(f"SELECT {rules.to_sql('duckdb', returns='rule')} FROM '{path}'")
        routes["DuckDB"] = [rule for (rule,) in found.fetchall()]
    columns = ", ".join(f'"{name}" text' for name in rows[0])
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE t ({columns})")
        database.executemany(
            f"INSERT INTO t VALUES ({','.join('?' * len(rows[0]))})", [[*row.values()] for row in rows]
        )
        found = database.execute(f"SELECT {rules.to_sql('sqlite', returns='rule')} FROM t ORDER BY rowid")
        routes["SQLite"] = [rule for (rule,) in found]
    if postgres:
        with postgres.transaction(force_rollback=True), postgres.cursor() as cursor:
            cursor.execute(f"CREATE TEMP TABLE imported ({columns})")
            with cursor.copy("COPY imported FROM STDIN (FORMAT csv, HEADER)") as copy:
                copy.write(path.read_bytes())
            cursor.execute(f"SELECT {rules.to_sql('postgres', returns='rule')} FROM imported ORDER BY ctid")
            routes["PostgreSQL"] = [rule for (rule,) in cursor.fetchall()]
    return routes
