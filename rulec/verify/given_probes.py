"""Probe rows for rules that give an input's value. Rows on the edges of tests say little of a column with none."""

from collections import defaultdict
from datetime import date

from rulec.core.model import Model
from rulec.core.outcomes import ValueOf
from rulec.core.schema import Feature, Kind, Row, Value, day_number
from rulec.data.table import table_of
from rulec.evaluate.match import deciding_rules
from rulec.solver.probes import distinct_rows
from rulec.verify.derived_probes import leaves_range

_ROWS_OF_A_RULE = 3


def with_given_values(rules: Model, rows: list[Row]) -> list[Row]:
    """Adds, for each such rule, rows that it decides with other values in the columns behind what it gives."""
    if not rules.given_names:
        return rows
    schema, features = rules.schema, rules.used_features
    tested = {each.name for each in schema.behind(each.feature for each in rules.conditions)}
    values = {each.name: _values(each, at) for at, each in enumerate(features)}
    untested: Row = {name: each[0] for name, each in values.items() if name not in tested}
    decided: dict[int, list[Row]] = defaultdict(list)
    for at, row in zip(deciding_rules(rules.decision_list, table_of(rows, features)).tolist(), rows, strict=True):
        decided[at].append(row | untested)
    more = []
    for at, own in decided.items():
        if isinstance(outcome := rules.decision_rules[at].outcome, ValueOf):
            names = [each.name for each in schema.behind([outcome.name]) if not each.derivation]
            for row in own[:: len(own) // _ROWS_OF_A_RULE + 1]:
                more += [row, *(row | {name: value} for name in names for value in values[name])]
    more = [row for row, is_extreme in zip(more, leaves_range(rules, more), strict=True) if not is_extreme]
    return distinct_rows([*rows, *more])


def _values(feature: Feature, at: int) -> list[Value | None]:
    """The first differs from column to column, so that code which gives the wrong one shows."""
    if feature.kind is Kind.NUMBER:
        return [1.73 + 1.31 * at, -1234.5678 / 7, 0.0, None]
    if feature.kind is Kind.DATE:
        return [day_number(date(2024, 1, 1)) + 37 * at, None]
    return [at % 2 == 0, at % 2 == 1, None] if feature.kind is Kind.BOOLEAN else [f"Text {at}", "l'été", None]
