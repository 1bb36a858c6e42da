"""How many inherited CASEs import, alone and from their files, and whether the rules answer as the SQL does.

python -m benchmarks.inherited CASES.jsonl

A line has `dialect` and `sql`, and may have the whole `file` and the `target` in it. sqlglot translates the CASE, and
each input that SQL defines, for DuckDB. The rows hold the CASE's own constants, their neighbours and NULL.
"""

import contextlib
import io
import json
import math
import random
import re
import sys
from collections import Counter, defaultdict
from datetime import date, timedelta
from pathlib import Path

import duckdb
import pyarrow as pa
import sqlglot
from sqlglot import exp

import rulec
from rulec.core.schema import Kind
from rulec.core.sql_definition import PARSERS

ROWS = 500
TYPES = {Kind.TEXT: pa.string(), Kind.NUMBER: pa.float64(), Kind.DATE: pa.date32(), Kind.BOOLEAN: pa.bool_()}


def imported(sql, dialect, target=None):
    with contextlib.suppress(rulec.RulecError):
        return rulec.from_sql(sql, dialect, target=target)


def flattened(sql, dialect, read):
    """Over one table, with a column for each variable."""

    def flat(node):
        if isinstance(node, exp.Parameter):
            return exp.column(f"at_{node.name.lower()}", quoted=True)
        if not isinstance(node, exp.Column):
            return node
        qualified = f"{node.table}_{node.name}".lower()
        return exp.column(qualified if qualified in read else node.name.lower(), quoted=True)

    return sqlglot.parse_one(f"({sql}\n)", read=PARSERS[dialect]).transform(flat)


def values_near(literals, kind):
    texts = [each.name for each in literals if each.is_string]
    if kind is Kind.TEXT:
        bare = [each.replace("%", "") for each in texts] + [each.name for each in literals]
        return [spelled for each in (*bare, "7") for spelled in (each, each, each.upper(), f"{each}0")]
    if kind is Kind.DATE:
        days = [date.fromisoformat(each) for each in (*texts, "2020-02-29") if re.fullmatch(r"\d{4}-\d\d-\d\d", each)]
        return [day + timedelta(step) for day in days for step in (-1, 0, 1) if day.year < 9999]
    numbers = [1.0, 40.0, *(float(each.name) for each in literals if not each.is_string)]
    return [True, False] if kind is Kind.BOOLEAN else [each + step for each in numbers for step in (-1, -0.25, 0, 0, 1)]


def rows_for(tree, kinds, otherwise):
    near, pick = defaultdict(list), random.Random(0)
    for column in tree.find_all(exp.Column):
        near[column.name] += column.find_ancestor(exp.Predicate, exp.Case, exp.Paren).find_all(exp.Literal)
    columns = {"rulec_row": pa.array(range(ROWS))}
    for name, literals in near.items():
        values = values_near(literals, kind := kinds.get(name, otherwise))
        columns[name] = pa.array(
            [pick.choice(values) if pick.random() > 0.2 else None for _ in range(ROWS)], TYPES[kind]
        )
    return pa.table(columns)


def agrees(theirs, ours):
    if theirs is None or ours is None or ours != ours:
        return theirs is None and (ours is None or ours != ours)
    if isinstance(theirs, str) or isinstance(ours, str):
        return theirs == ours
    return math.isclose(theirs, ours, rel_tol=1e-12)  # DuckDB works constants out in decimals.


def differing_rows(sql, dialect, rules):
    """None if DuckDB cannot run the CASE."""
    inputs = rules._model.schema.columns
    defined = [each for each in inputs if each.sql]
    read = {name.lower() for each in inputs for name in (each.sql.columns if each.sql else [each.name])}
    kinds = {each.name.lower(): each.kind for each in inputs if each.kind in TYPES and not each.sql}
    trees = [flattened(each, dialect, read) for each in (sql, *(each.sql.text for each in defined))]
    for otherwise in (Kind.TEXT, Kind.NUMBER, Kind.DATE):
        rows = rows_for(trees[0], kinds, otherwise)
        listed, names = ", ".join(each.sql("duckdb") for each in trees), ", ".join(f'"{e}"' for e in rows.column_names)
        with duckdb.connect(config={"enable_external_access": False, "threads": 1}) as engine:
            engine.register("cases", rows)
            try:
                found = engine.sql(f"SELECT {listed} FROM cases GROUP BY {names} ORDER BY rulec_row").to_arrow_table()
            except duckdb.Error:
                continue
        data = {each.name: rows[each.name.lower()] for each in inputs if not each.sql}
        data |= {each.name: column for each, column in zip(defined, found.columns[1:], strict=True)}
        pairs = zip(found[0].to_pylist(), rules.predict(pa.table(data)).tolist(), rows.to_pylist(), strict=True)
        return [each for each in pairs if not agrees(*each[:2])]
    return None


if __name__ == "__main__":
    cases, counts = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()], Counter()
    for line, case in enumerate(cases, 1):
        with contextlib.redirect_stderr(io.StringIO()):
            alone = imported(case["sql"], case["dialect"])
            whole = "file" in case and imported(case["file"], case["dialect"], case["target"])
            differing = differing_rows(case["sql"], case["dialect"], alone) if alone else None
        facts = {"alone": alone, "file": "file" in case, "whole": whole, "run": differing is not None}
        counts.update(name for name, holds in (facts | {"wrong": differing}).items() if holds)
        if differing:
            print(f"line {line}: {len(differing)} rows differ; SQL, rules and row: {differing[0]}")
    print(f"imported alone: {counts['alone']} of {len(cases)}; from their files: {counts['whole']} of {counts['file']}")
    print(f"run side by side on {ROWS} rows: {counts['run']}, of which {counts['wrong']} differ")
