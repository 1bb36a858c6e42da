"""Tests a file: proves its assertions, and runs example rows, each with the answer that a person expects."""

import os
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from rulec.core.errors import RulecError, counted, shown, suggest
from rulec.core.layout import Block, Grid, wrapped
from rulec.core.model import Model
from rulec.core.progress import Progress, no_progress
from rulec.core.rules import DEFAULT_ID
from rulec.core.schema import Label, Schema, folded, json_row
from rulec.data.cleaning.amounts import read_numbers
from rulec.data.cleaning.labels import read_labels
from rulec.data.derived import with_derived
from rulec.data.reader import Inputs
from rulec.data.sources.datafile import DataFile
from rulec.data.sources.memory import text_of
from rulec.data.sources.source import Batch, Source
from rulec.data.table import Table
from rulec.display.frames import Columns, columns_of
from rulec.display.result import Result
from rulec.dsl.outcome_text import outcome_text
from rulec.dsl.printer import spell_name, spell_row, spell_value
from rulec.evaluate.evaluator import answers_of, deciders_of, numbers_of, outcomes_at, plain_outcomes
from rulec.evaluate.match import deciding_rules
from rulec.solver.proofs.proof import Proof, proof_columns, proof_tally
from rulec.solver.proofs.prover import prove

_UNREACHED_SHOWN = 100
_RELATIVE_ROUNDING, _ABSOLUTE_ROUNDING = 1e-9, 1e-12  # So that 0.1 + 0.2 passes for 0.3.
_NAMES_A_CASE = re.compile(r"case|test|scenario|description|(.*[ _.-])?(id|name)")
_HOLDS_THE_ANSWER = re.compile(r"expect.*|.*expected|answer|result|outcome")
Wrong = dict[int, tuple[Label | None, Label | None]]  # By row, what it expects and what it gets.


class NothingToTest(RulecError):
    """Rules with no assertions, and no cases for them."""


@dataclass(frozen=True)
class FailedCase:
    """`number` is the line or row that `place` names. `names` are its cells in columns such as `id` and `name`.

    `expected` is None if the row has no answer to expect, and `rule` where no single rule decides.
    """

    number: int
    place: str
    names: dict[str, str]
    expected: Label | None
    given: Label | None
    rule: str | None
    row: dict[str, object]
    row_text: str
    advice: str

    def __str__(self) -> str:
        names = ", ".join(f"{spell_name(column)} {shown(cell, 120)}" for column, cell in self.names.items())
        expected = "has no expected answer" if self.expected is None else f"expects {spell_value(self.expected)}"
        unnamed = {None: "the scorecard", DEFAULT_ID: "the default"}
        decider = unnamed.get(self.rule) or f"rule {spell_name(self.rule or '')}"
        gives = f"{'and' if self.expected is None else 'but'} {decider} gives {outcome_text(self.given)}"
        opening = f"Failed: {self.place}{f' ({names})' if names else ''} {expected}, {gives}."
        return "\n  ".join(filter(None, [opening, self.row_text, self.advice]))


def run_cases(model: Model, data: Any) -> tuple[int, tuple[FailedCase, ...], tuple[str, ...]]:
    """How many rows there are, those that fail, and the ids of the rules that none reaches."""
    if isinstance(data, str | os.PathLike):
        data = DataFile(data)
    inputs = Inputs.of(model, replace(data, comments=True) if isinstance(data, DataFile) else data)
    source = inputs.source
    target = _answer_column(model, source)
    naming = [
        each
        for each in source.columns
        if _NAMES_A_CASE.fullmatch(folded(each)) and each != target and source.columns.count(each) == 1
    ]
    rows, failures, reached = 0, list[FailedCase](), set[str]()
    for batch, table in inputs.tables([target, *naming]):
        inputs.reader.refuse_strays()
        if table.rows:
            failures += _failures(model, inputs, batch, table, target, naming)
            reached.update(_reached(model, table))
            rows += table.rows
    if not rows:
        raise RulecError(f"{source.name} is empty: it has no rows.")
    return rows, tuple(failures), tuple(rule.id for rule in model.with_default if rule.id not in reached)


def _answer_column(model: Model, source: Source) -> str:
    """People often head it `expected`. It is not guessed, since a test that reads the wrong column proves nothing."""
    target = model.schema.target.name
    likely = [each for each in source.columns if _HOLDS_THE_ANSWER.fullmatch(folded(each))]
    if not source.named(target) and (likely := [each for each in likely if each not in model.schema.by_name]):
        raise RulecError(
            f"{source.name} has no column {shown(target)} (the answer that each case expects). "
            f"If {shown(likely[0])} holds it, rename that column to {shown(target)}."
        )
    return source.require(target, "the answer that each case expects")


def _wrong_classes(model: Model, inputs: Inputs, batch: Batch, table: Table, target: str) -> Wrong:
    own, given = model.schema.classes, answers_of(model, table).classes
    classes, labels = read_labels(inputs.reader, batch, target, own)
    failing = np.flatnonzero(np.take([classes.index(each) for each in own], given) != labels)
    return {at: (None if labels[at] < 0 else classes[labels[at]], own[given[at]]) for at in failing.tolist()}


def _wrong_values(model: Model, inputs: Inputs, batch: Batch, table: Table, target: str) -> Wrong:
    """Where an outcome may be missing, an empty cell expects that."""
    given = plain_outcomes(outcomes_at(model, table, deciders_of(model, table)))
    if model.schema.is_numeric:
        expected = plain_outcomes(read_numbers(inputs.reader, batch, target))
        inputs.reader.refuse_strays()
    else:
        known = tuple(each for each in dict.fromkeys([*model.schema.classes, *given]) if each is not None)
        classes, labels = read_labels(inputs.reader, batch, target, known)
        expected = [None if each < 0 else classes[each] for each in labels]
    return {at: pair for at, pair in enumerate(zip(expected, given, strict=True)) if pair[0] != pair[1]}


def _wrong_numbers(model: Model, inputs: Inputs, batch: Batch, table: Table, target: str) -> Wrong:
    expected, given = read_numbers(inputs.reader, batch, target), numbers_of(model, table).values
    inputs.reader.refuse_strays()
    rounding = (_RELATIVE_ROUNDING, _ABSOLUTE_ROUNDING) if model.is_additive else (0.0, 0.0)
    failing = np.flatnonzero(~np.isclose(expected, given, *rounding))
    return {at: (None if np.isnan(expected[at]) else float(expected[at]), float(given[at])) for at in failing.tolist()}


def _failures(
    model: Model, inputs: Inputs, batch: Batch, table: Table, target: str, naming: list[str]
) -> Iterator[FailedCase]:
    schema = model.schema
    compare = _wrong_values if not model.is_fixed else _wrong_numbers if schema.is_numeric else _wrong_classes
    wrong = compare(model, inputs, batch, table, target)
    failing, deciding = np.array(list(wrong), np.intp), deciders_of(model, table)
    values = with_derived(table.take(failing), model.derived_features).as_rows()
    for at, number, row in zip(failing.tolist(), batch.places_of(failing), values, strict=True):
        expected, given = wrong[at]
        cells = {name: batch.columns[name][at].as_py() for name in naming}
        yield FailedCase(
            number,
            inputs.source.locate([number]),
            {name: text for name, cell in cells.items() if cell is not None and (text := text_of(cell).strip())},
            expected,
            given,
            model.decision_rules[deciding[at]].id if model.decision_rules else None,
            json_row(row, schema),
            spell_row(row, schema),
            _advice(expected, schema, target) if model.is_fixed else "",
        )


def _advice(expected: Label | None, schema: Schema, target: str) -> str:
    if expected is None:
        return f"Fill in its {shown(target)}, or delete the row."
    if schema.is_numeric:
        return "A rate is for one unit of exposure." if schema.exposure else ""
    if expected in (classes := schema.classes):
        return ""
    return f"The rules have no class {shown(expected)}. {suggest(str(expected), list(map(str, classes)), 'classes')}"


def _reached(model: Model, table: Table) -> Iterator[str]:
    """A row that a knock-out decides reaches no line of points."""
    if model.decision_rules:
        deciding = deciders_of(model, table)
        yield from (model.decision_rules[at].id for at in np.unique(deciding))
        table = table.take(np.flatnonzero(deciding >= len(model.knock_outs)))
    for term in model.lists:
        yield from (term.rules[at].id for at in np.unique(deciding_rules(term.as_list(model.schema), table)))


@dataclass(frozen=True, repr=False)
class TestResult(Result):
    """`cases` counts the example rows, and `unreached` has the ids of the rules that none of them reaches."""

    __test__ = False  # Users import it in their own tests, where pytest would collect it.

    proofs: tuple[Proof, ...]
    cases: int = 0
    failures: tuple[FailedCase, ...] = ()
    unreached: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return not self.failures and all(each.is_proved for each in self.proofs)

    def __bool__(self) -> bool:
        """So that `assert rules.test()` can fail."""
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "proofs": [each.to_dict() for each in self.proofs],
            "cases": self.cases,
            "failures": list(map(asdict, self.failures)),
            "unreached": list(self.unreached),
        }

    def _gist(self) -> str:
        size = f"{counted(len(self.proofs), 'assertion')} and {counted(self.cases, 'case')}"
        return f"{'passed' if self else 'failed'}, on {size}"

    def _frames(self) -> dict[str, Columns]:
        return {"proofs": proof_columns(self.proofs), "failures": columns_of(FailedCase, self.failures)}

    def _blocks(self) -> Iterator[Block]:
        proofs = proof_columns(self.proofs)
        yield Grid(list(proofs), list(zip(*proofs.values(), strict=True)), len(proofs))
        yield self._beyond_proofs()

    def __str__(self) -> str:
        return "\n\n".join(filter(None, ["\n".join(map(str, self.proofs)), self._beyond_proofs()]))

    def _beyond_proofs(self) -> str:
        parts = ["\n".join(map(str, self.failures))]
        if self.unreached:
            names = list(map(spell_name, self.unreached[:_UNREACHED_SHOWN]))
            more = len(self.unreached) - len(names)
            names += [f"and {more:,} more, which --json lists"] if more else []
            parts.append(wrapped(names, f"No case reaches {counted(len(self.unreached), 'rule')}: ", "  ") + ".")
        proved = proof_tally(self.proofs) if self.proofs else "The file has no assertions."
        right = f"{self.cases - len(self.failures):,} of {counted(self.cases, 'case')} passed."
        parts.append(f"{'Passed' if self else 'Failed'}. {proved} {right if self.cases else 'No cases were given.'}")
        return "\n\n".join(filter(None, parts))


def run_tests(model: Model, cases: Any, progress: Progress = no_progress) -> TestResult:
    if cases is not None:
        results = run_cases(model, cases)  # First, so that a table that cannot be read is told at once.
        return TestResult(prove(model, progress=progress), *results)
    if not model.assertions:
        raise NothingToTest(
            "There is nothing to test: the rules have no assertions, and no cases were given. Write an ASSERT line "
            "below the last rule, or give a table of cases."
        )
    return TestResult(prove(model, progress=progress))
