"""A SQL CASE expression."""

import re

from rulec.core.clauses import Clause
from rulec.core.errors import require_choice
from rulec.core.rules import RuleList
from rulec.core.schema import Feature, Kind, Label, Value, date_of
from rulec.emit.dialects import DIALECTS, Dialect
from rulec.emit.render import render


def to_sql(rules: RuleList, dialect: str) -> str:
    require_choice("dialect", dialect, DIALECTS)
    engine = DIALECTS[dialect]
    branches = [
        (
            re.sub(r"[^\w .-]", "_", rule.id),
            [_clause(engine, rules.schema.by_name[each.feature], c) for each in rule.conditions for c in each.clauses],
            _literal(engine, rule.outcome),
        )
        for rule in rules.rules
    ]
    return render("case.sql.j2", branches=branches, default=_literal(engine, rules.default.outcome)).rstrip()


def _literal(dialect: Dialect, value: Value | Label, kind: Kind = Kind.ANY) -> str:
    if isinstance(value, str):
        return dialect.quote_text(value)
    if isinstance(value, int):
        return str(value).upper()
    return dialect.date.format(date_of(value)) if kind is Kind.DATE else dialect.number(value)


def _clause(dialect: Dialect, feature: Feature, clause: Clause) -> str:
    column = dialect.guards[feature.kind].format(dialect.quote_name(feature.name))
    options = []
    for comparison in clause.comparisons:
        operands = [_literal(dialect, operand, feature.kind) for operand in comparison.operands]
        if comparison.operator in ("missing", "present"):
            options.append(f"{column} IS {'NOT ' * (comparison.operator == 'present')}NULL")
        elif len(operands) == 1:
            sign = {"in": "=", "not in": "<>"}.get(comparison.operator, comparison.operator)
            options.append(f"{column} {sign} {operands[0]}")
        else:
            options.append(f"{column} {comparison.operator.upper()} ({', '.join(operands)})" if operands else "1 = 0")
    options += [f"{column} IS NULL"] * clause.or_missing
    return options[0] if len(options) == 1 else f"({' OR '.join(options)})"
