"""Answers for a table of any length, a piece at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from rulec.core.errors import note, shown
from rulec.core.naming import free_name
from rulec.core.scorecard import Model, Scorecard
from rulec.data.reader import Inputs
from rulec.data.sources.memory import text_of
from rulec.data.table import Table
from rulec.evaluate.match import deciding_rules, probabilities
from rulec.evaluate.scoring import shares, totals, winners


def answer_tables(
    rules: Model, data: Any, *, keep: Sequence[str], keep_all: bool, with_probabilities: bool
) -> Iterator[pa.Table]:
    """The kept input columns, then the answers."""
    inputs = Inputs.of(rules, data)
    source = inputs.source
    carried = list(dict.fromkeys(source.require(name, "to keep") for name in (source.columns if keep_all else keep)))
    for number, (batch, table) in enumerate(inputs.tables(carried)):
        answers = dict(_answers(rules, table, with_probabilities))
        if not number:
            names = [*_renamed(carried, list(answers)), *answers]
        yield pa.table([*(batch.columns[name] for name in carried), *answers.values()], names=names)


def _answers(rules: Model, table: Table, with_probabilities: bool) -> Iterator[tuple[str, pa.Array]]:
    if isinstance(rules, Scorecard):
        scored = totals(rules, table)
        yield "prediction", pa.array(rules.schema.classes).take(winners(rules, scored))
        chances = shares(rules, scored) if with_probabilities else None
    else:
        deciding = deciding_rules(rules, table)
        for name, part in (("prediction", "outcome"), ("rule", "id"), ("reason", "reason")):
            values = [getattr(rule, part) for rule in rules.with_default]
            if any(each is not None for each in values):
                yield name, pa.array(values).take(deciding)
        chances = probabilities(rules)[deciding] if with_probabilities else None
    for label, column in zip(rules.schema.classes, () if chances is None else chances.T, strict=False):
        yield f"p_{text_of(label)}", pa.array(column)


def _renamed(carried: list[str], answers: list[str]) -> Iterator[str]:
    """The answers keep their names, so that a program can rely on them."""
    for name in carried:
        free = free_name(name, "_input", {*answers, *carried}.__contains__) if name in answers else name
        if free != name:
            note(f"The input column {shown(name)} is written as {shown(free)}, because an answer has its name.")
        yield free
