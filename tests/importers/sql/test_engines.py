"""Random SQL, run by the engines, against the rules that it is imported as."""

import random
import re

import duckdb
import pyarrow as pa
import pytest

import rulec
from rulec.core.schema import Feature, Kind

pytest.importorskip("sqlglot")

NUMBERS = [-2.0, -0.5, 0.0, 1.0, 2.0, 3.0, 4.5]  # Exact as doubles and as decimals.
TEXTS = ["red", "green", "dark blue"]
VALUES = {"a": NUMBERS, "b": NUMBERS, "c": NUMBERS, "s": [*TEXTS, "unseen"], "t": TEXTS, "f": [True, False]}
KINDS = {"s": Kind.TEXT, "t": Kind.TEXT, "f": Kind.BOOLEAN}
SIGNS = ["=", "<>", "!=", "<", "<=", ">", ">="]


class Writer:
    """Each method writes an expression of one type, nested to at most the given depth."""

    def __init__(self, seed, dialect):
        self.random, self.dialect = random.Random(seed), dialect
        self.pick = self.random.choice

    def either(self, depth, leaves, branches):
        return self.pick(leaves if depth <= 0 or self.random.random() < 0.4 else branches)()

    def constant(self):
        return f"{self.pick(NUMBERS):g}"

    def word(self):
        return f"'{self.pick(TEXTS)}'"

    def items(self, item):
        has_null = self.dialect != "clickhouse" and self.random.random() < 0.15
        return ", ".join([item() for _ in range(self.random.randint(1, 3))] + ["NULL"] * has_null)

    def number(self, depth):
        def inner():
            return self.number(depth - 1)

        return self.either(depth, [lambda: self.pick("abc")], [
            lambda: f"({inner()} {self.pick('+-*')} {self.pick([inner, self.constant])()})",
            lambda: f"({self.pick('abc')} / NULLIF({inner()}, 0))",
            lambda: f"(-{inner()})",
            lambda: f"COALESCE({inner()}, {self.pick([inner, self.constant])()})",
            lambda: f"NULLIF({inner()}, {self.pick([inner, self.constant])()})",
            lambda: self.choice(depth - 1, self.pick([inner, self.constant])),
        ])  # fmt: skip

    def text(self, depth):
        return self.either(depth, [lambda: self.pick("st")], [
            lambda: f"COALESCE({self.text(depth - 1)}, {self.pick([self.word(), 't'])})",
            lambda: f"NULLIF({self.text(depth - 1)}, {self.word()})",
            lambda: self.choice(depth - 1, self.word),
        ])  # fmt: skip

    def test(self, depth):
        def inner():
            return self.test(depth - 1)

        negated, below = self.pick(["", "NOT "]), depth - 1
        return self.either(depth, [
            lambda: f"{self.number(depth)} {self.pick(SIGNS)} {self.constant()}",
            lambda: f"{self.constant()} {self.pick(SIGNS)} {self.number(depth)}",
            lambda: f"{self.number(below)} {self.pick(SIGNS)} {self.number(below)}",
            lambda: f"{self.number(below)} {negated}BETWEEN {self.constant()} AND {self.pick([self.constant(), 'b'])}",
            lambda: f"{self.number(below)} {negated}IN ({self.items(self.constant)})",
            lambda: f"{self.text(depth)} {self.pick(SIGNS[:3])} {self.word()}",
            lambda: f"{self.text(below)} {negated}IN ({self.items(self.word)})",
            lambda: f"{self.pick([self.number, self.text])(depth)} IS {negated}NULL",
            lambda: self.pick(["f", "f = FALSE", "COALESCE(f, TRUE)", "a = NULL"]),
        ], [
            lambda: f"{inner()} AND {inner()}",
            lambda: f"{inner()} OR {inner()}",
            lambda: f"({inner()} OR {inner()})",
            lambda: f"NOT ({inner()})",
            lambda: f"({inner()}) IS {negated}{self.pick(['NULL', 'TRUE', 'FALSE'])}",
        ])  # fmt: skip

    def choice(self, depth, result):
        count, form = self.random.randint(1, 3), self.random.random()
        if form < 0.15 and self.dialect != "postgres":
            return f"{'IIF' if self.dialect == 'sqlite' else 'IF'}({self.test(depth)}, {result()}, {result()})"
        subject, key = "", lambda: self.test(depth)
        if form > 0.75:
            subject, key = self.pick([(self.number(depth), self.constant), (self.text(depth), self.word)])
        arms = " ".join(f"WHEN {key()} THEN {result()}" for _ in range(count))
        return f"CASE {subject} {arms} {self.pick(['', *[f'ELSE {result()}'] * 3])} END"

    def decision(self, depth=2):
        def result():
            return self.decision(depth - 1) if depth and self.random.random() < 0.2 else f"'{self.pick('wxyz')}'"

        return self.choice(depth, result)


class Unmodelled(Writer):
    """Also writes what has to stay SQL."""

    def number(self, depth):
        return self.pick(["{}", "{}", "ABS({})"]).format(super().number(depth))

    def text(self, depth):
        return self.pick(["{}", "{}", "LOWER({})"]).format(super().text(depth))

    def test(self, depth):
        return self.pick([super().test(depth)] * 3 + [f"{self.text(0)} {self.pick(['LIKE', '<>', '<'])} t"])


def imported(seeds, dialect):
    for seed in seeds:
        sql = Writer(seed, dialect).decision()
        try:
            numbers = dict.fromkeys(re.findall(r"\b[abc]\b", sql), "double")
            yield sql, rulec.from_sql(sql, dialect, otherwise="none", column_types=numbers)
        except rulec.RulecError as refusal:
            assert re.search("past the limit|no CASE that tests a column|every result", str(refusal)), sql


def require_agreement(engine, seeds):
    pick = random.Random(0).choice
    rows = [{"n": float(n)} | {name: pick([*each, None]) for name, each in VALUES.items()} for n in range(150)]
    found = list(imported(seeds, engine.dialect.name))
    assert len(found) > 0.8 * len(seeds)
    features = [Feature(name, KINDS.get(name, Kind.NUMBER)) for name in rows[0]]
    answers = {}
    for source in engine.staged(features, rows):
        for start in range(0, len(found), 20):
            columns = ", ".join(f"{sql} AS r{at}" for at, (sql, _) in enumerate(found[start : start + 20]))
            for n, *labels in engine.fetch(f"SELECT n, {columns} FROM {source} AS probes"):
                answers |= {(at, int(n)): label or "none" for at, label in enumerate(labels, start)}
    for at, (sql, rules) in enumerate(found):
        assert rules.predict(rows).tolist() == [answers[at, n] for n in range(len(rows))], sql


def test_random_sql_gives_the_engines_answers(engine):
    name = engine.dialect.name
    require_agreement(engine, {"sqlite": range(200), "duckdb": range(200, 300)}.get(name, range(300, 310)))


@pytest.mark.parametrize("seed", range(20))
def test_random_sql_with_parts_that_stay_sql_gives_duckdbs_answers(seed):
    writer, pick = Unmodelled(seed, "duckdb"), random.Random(0).choice
    rows = pa.table({name: [pick([*each, None]) for _ in range(150)] for name, each in VALUES.items()})
    sql = f"CASE WHEN f THEN NULL ELSE {writer.choice(2, lambda: (writer.text if seed % 2 else writer.number)(1))} END"
    expected = duckdb.from_arrow(rows).query("probes", f"SELECT {sql} FROM probes").to_arrow_table()[0].to_pylist()
    found = rulec.from_sql(sql, "duckdb", data=rows).predict(rows).tolist()
    assert [each if each == each else None for each in found] == expected, sql
