"""A rule list as one CASE expression."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

from rulec.backends.heading import inert
from rulec.backends.render import render
from rulec.backends.sql.dialects import Dialect
from rulec.core.clauses import Clause
from rulec.core.layout import LINE_WIDTH
from rulec.core.outcomes import ValueOf
from rulec.core.rules import Condition, Rule, RuleList
from rulec.core.schema import Kind, Schema
from rulec.solver.nesting import Block, flat, nested


@dataclass(frozen=True)
class CaseWriter:
    """`values` has, for each input, the SQL of its value once guarded."""

    dialect: Dialect
    schema: Schema
    values: Mapping[str, str]

    def case(
        self,
        rules: RuleList,
        results: Sequence[str],
        notes: Sequence[str],
        *,
        nest: bool,
        pad: str = "",
        spare_depth: int = 0,
    ) -> str:
        """`results` and `notes` have an entry per rule, the default last."""
        block: Block = (
            nested(rules, max(1, self.dialect.depth - spare_depth - self._guard_depth())) if nest else flat(rules)
        )
        tests = cache(self._tests)

        def when(conditions: Sequence[Condition], result: str | None, pad: str) -> str:
            """On one line if that fits, and otherwise a line for each test."""
            parts = [test for each in conditions for test in tests(each)]
            line = f"WHEN {' AND '.join(parts)} THEN"
            if result is not None and "\n" not in result and len(f"{pad}{line} {result}") <= LINE_WIDTH:
                return line
            return "WHEN " + f"\n{pad} AND ".join(parts) + f"\n{pad}THEN"

        comments = [inert(note) for note in notes]
        return render("case.sql.j2", root=block, when=when, results=results, comments=comments, start=pad).rstrip()

    def _guard_depth(self) -> int:
        """The levels that long guards take from the engine's limit. The dialect's own leaves room for two."""
        steps = {"(": 1, "CASE": 1, ")": -1, "END": -1}
        marks = (re.findall(r"[()]|\bCASE\b|\bEND\b", sql) for sql in self.values.values())
        return max([2, *(depth for each in marks for depth in accumulate(map(steps.__getitem__, each)))]) - 2

    def given(self, outcome: ValueOf) -> str:
        value, kind = self.values[outcome.name], self.schema.by_name[outcome.name].kind
        return self.dialect.text_output.format(value) if kind is Kind.TEXT else value

    def all_of(self, conditions: Sequence[Condition]) -> str:
        return " AND ".join(test for each in conditions for test in self._tests(each))

    def _tests(self, condition: Condition) -> list[str]:
        return [self._clause(condition.feature, clause) for clause in condition.clauses]

    def _clause(self, name: str, clause: Clause) -> str:
        value, kind = self.values[name], self.schema.by_name[name].kind
        compared = self.dialect.text_input.format(value) if kind is Kind.TEXT else value
        options = []
        for comparison in clause.comparisons:
            operator = comparison.operator
            operands = [self.dialect.operand(operand, kind) for operand in comparison.operands]
            if operator in ("missing", "present"):
                options.append(f"{value} IS NOT NULL" if operator == "present" else f"{value} IS NULL")
            elif len(operands) == 1:
                options.append(f"{compared} { {'in': '=', 'not in': '<>'}.get(operator, operator) } {operands[0]}")
            elif operands:
                present = f"{value} IS NOT NULL AND " if operator == "not in" and self.dialect.lists_pass_null else ""
                options.append(f"{present}{compared} {operator.upper()} ({', '.join(operands)})")
            else:
                options.append("1 = 0")
        if clause.or_missing:
            options.append(f"{value} IS NULL")
        return options[0] if len(options) == 1 else f"({' OR '.join(options)})"


def answer_of(rule: Rule, what: str, schema: Schema, dialect: Dialect) -> str:
    """One of the things that a rule answers, as a literal."""
    if schema.is_numeric and what == "prediction":
        return dialect.double(float(rule.label))
    if what not in ("probability", "score"):
        return dialect.literal(rule.label if what == "prediction" else {"rule": rule.id, "reason": rule.reason}[what])
    probability = rule.confidence(schema)
    value = rule.score.value if what == "score" and rule.score else probability
    if math.isnan(probability):
        return dialect.scores.double.format(dialect.literal(None, Kind.NUMBER))
    number = dialect.literal(value, Kind.NUMBER)
    return dialect.scores.double.format(number) if rule.score else number


def noted(note: str, rule: Rule) -> str:
    if rule.is_withheld:
        return f"{note}, stale figures"
    return f"{note}, probability {rule.probability}" if rule.shares and not rule.score else note
