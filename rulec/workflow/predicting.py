"""Answers for a table of any length, a piece at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from rulec.core.errors import note, shown
from rulec.core.naming import free_name
from rulec.core.rules import RuleList
from rulec.data.memory import text_of
from rulec.data.reader import Inputs
from rulec.evaluate.match import deciding_rules, probabilities


def answer_tables(
    rules: RuleList, data: Any, *, keep: Sequence[str], keep_all: bool, with_probabilities: bool
) -> Iterator[pa.Table]:
    """The kept input columns, then the answers."""
    inputs = Inputs.of(rules, data)
    source = inputs.source
    carried = list(dict.fromkeys(source.require(name, "to keep") for name in (source.columns if keep_all else keep)))
    per_rule = {
        "prediction": pa.array([rule.outcome for rule in rules.with_default]),
        "rule": pa.array([rule.id for rule in rules.with_default]),
    }
    if any(rule.reason is not None for rule in rules.with_default):
        per_rule["reason"] = pa.array([rule.reason for rule in rules.with_default])
    if with_probabilities:
        shares = zip(rules.schema.classes, probabilities(rules).T, strict=True)
        per_rule |= {f"p_{text_of(label)}": pa.array(column) for label, column in shares}
    names = [*_renamed(carried, list(per_rule)), *per_rule]
    for batch, table in inputs.tables(carried):
        deciding = pa.array(deciding_rules(rules, table))
        answers = [values.take(deciding) for values in per_rule.values()]
        yield pa.table([*(batch.columns[name] for name in carried), *answers], names=names)


def _renamed(carried: list[str], answers: list[str]) -> Iterator[str]:
    """The answers keep their names, so that a program can rely on them."""
    for name in carried:
        free = free_name(name, "_input", {*answers, *carried}.__contains__) if name in answers else name
        if free != name:
            note(f"The input column {shown(name)} is written as {shown(free)}, because an answer has its name.")
        yield free
