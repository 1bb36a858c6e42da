"""Answers for a table of any length, a piece at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from rulec.core.arrays import Floats, Integers
from rulec.core.errors import RulecError, note, shown
from rulec.core.model import Model
from rulec.core.schema import Kind, free_name
from rulec.data.reader import Inputs
from rulec.data.sources.memory import text_of
from rulec.data.table import Table
from rulec.evaluate.evaluator import answers_of, deciders_of, matches_of, numbers_of, outcomes_at, reasons_of


def answer_tables(
    rules: Model,
    data: Any,
    *,
    keep: Sequence[str],
    keep_all: bool,
    with_probabilities: bool,
    with_matches: bool = False,
) -> Iterator[pa.Table]:
    """The kept input columns, then the answers."""
    if with_probabilities and rules.schema.is_numeric:
        name = shown(rules.schema.target.name)
        raise RulecError(f"The target {name} is a number, so it has no probabilities. Leave out --proba.")
    if with_probabilities:
        rules.require_fixed("--proba")
    inputs = Inputs.of(rules, data)
    source = inputs.source
    carried = list(dict.fromkeys(source.require(name, "to keep") for name in (source.columns if keep_all else keep)))
    for number, (batch, table) in enumerate(inputs.tables_to_answer(rules, carried)):
        answers = dict(_answers(rules, table, with_probabilities))
        if with_matches:
            answers |= {f"matches_{name}": pa.array(holds) for name, holds in matches_of(rules, table).items()}
        if not number:
            names = [*_renamed(carried, list(answers)), *answers]
        yield pa.table([*(batch.columns[name] for name in carried), *answers.values()], names=names)


def _answers(rules: Model, table: Table, with_probabilities: bool) -> Iterator[tuple[str, pa.Array]]:
    if rules.schema.is_numeric:
        values, deciding = numbers_of(rules, table)
        yield "prediction", pa.array(values, mask=np.isnan(values))
        if deciding is not None:
            yield from _grounds(rules, table, deciding, None)
        return
    if not rules.is_fixed:
        deciding = deciders_of(rules, table)
        yield "prediction", pa.array(outcomes_at(rules, table, deciding), _class_type(rules))
        yield from _grounds(rules, table, deciding, None)
        return
    answers = answers_of(rules, table)
    yield "prediction", pa.array(rules.schema.classes).take(answers.classes)
    if rules.ranked is not None:
        yield "score", pa.array(answers.probabilities()[:, rules.schema.class_index[rules.ranked]])
    if answers.deciding is not None:
        yield from _grounds(rules, table, answers.deciding, answers.totals)
    if with_probabilities:
        for label, column in zip(rules.schema.classes, answers.probabilities().T, strict=True):
            yield f"p_{text_of(label)}", pa.array(column, mask=np.isnan(column))


def _class_type(rules: Model) -> pa.DataType:
    """It is the same for every piece, even one whose answers are all missing."""
    if rules.schema.classes:
        return pa.array(rules.schema.classes).type
    is_boolean = any(rules.schema.by_name[name].kind is Kind.BOOLEAN for name in rules.given_names)
    return pa.bool_() if is_boolean else pa.string()


def _grounds(rules: Model, table: Table, deciding: Integers, totals: Floats | None) -> Iterator[tuple[str, pa.Array]]:
    """The rule that decides each row, its reasons and any total."""
    yield "rule", pa.array([rule.id for rule in rules.decision_rules]).take(deciding)
    reasons = reasons_of(rules, table, deciding)
    joined = reasons.pop("reason")
    if totals is not None or any(rule.reason is not None for rule in rules.decision_rules):
        yield "reason", pa.array(joined, pa.string())
    if totals is not None:
        yield "total", pa.array(totals.sum(axis=1).astype(int))
    yield from ((name, pa.array(column, pa.string())) for name, column in reasons.items())


def _renamed(carried: list[str], answers: list[str]) -> Iterator[str]:
    """The answers keep their names, so that a program can rely on them."""
    for name in carried:
        free = free_name(name, "_input", {*answers, *carried}.__contains__) if name in answers else name
        if free != name:
            note(f"The input column {shown(name)} is written as {shown(free)}, because an answer has its name.")
        yield free
