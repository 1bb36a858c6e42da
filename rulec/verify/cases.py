"""Rows to try emitted code on, with the evaluator's answers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from rulec.backends.bands import FROM_SCALE, deciding_bands
from rulec.backends.links import EXP_TOLERANCE, takes_exp
from rulec.backends.registry import Backend
from rulec.backends.trial import Answer, Deployed, Trial, compared_answers
from rulec.core.arrays import Integers
from rulec.core.errors import RulecError, listing, warn
from rulec.core.model import Highest, Model
from rulec.core.rules import Rule, RuleList
from rulec.core.schema import Kind, Row, plain_row
from rulec.data.defined import as_supplied
from rulec.data.derived import with_derived
from rulec.data.reader import Inputs
from rulec.data.sources.delimited import DelimitedSource
from rulec.data.table import OrderedColumn, Table, table_of
from rulec.dsl.printer import spell_row
from rulec.engines.base import Engine
from rulec.evaluate.evaluator import Answers, answers_of, deciders_of, numbers_of, outcomes_at, reasons_of
from rulec.solver.probes import LONG_LIST, Probes, distinct_rows, probe_rows
from rulec.solver.search import ways_out
from rulec.solver.space import Box, Space
from rulec.verify.derived_probes import as_columns, real_rows
from rulec.verify.given_probes import with_given_values
from rulec.verify.own_rows import own_rows
from rulec.verify.raw_probes import raw_rows

AS_WRITTEN = ", as written"
_SHOWN = 5
_FEWEST_ROWS = 5
_GOLDEN = (math.sqrt(5) - 1) / 2

# For the probes of a points scorecard.
_MOST_STEPS = 2_000_000  # Pairs of a partial total and an award, over all the lists.
_MOST_PIECES = 2000


@dataclass(frozen=True)
class Mismatch:
    """`place` says where to find a row of the user's."""

    row: str
    expected: Answer
    found: Answer
    place: str | None = None


@dataclass(frozen=True)
class Run:
    code: str
    rows_of: str
    rows: int
    differences: int
    examples: tuple[Mismatch, ...]
    left_out: int = 0  # The rows that the budget of a long file did not pay for.


@dataclass(frozen=True)
class Cases:
    """Rows to try, with what the evaluator says of each. The columns `as_text` hold raw text. `read` has the rows
    as `predict` read them, if it was from a file. `answers` are what is compared, if not the usual. `places` are the
    numbers of the user's rows, each of which is a `place`, such as a line."""

    rules: Model
    name: str
    rows: Sequence[Row]
    are_probes: bool = field(default=False, kw_only=True)  # Not the user's own rows.
    as_text: frozenset[str] = frozenset()
    read: Sequence[Row] | None = None
    answers: tuple[str, ...] = ()
    places: Sequence[int] = field(default=(), kw_only=True)
    place: str = field(default="row", kw_only=True)

    @classmethod
    def probes(cls, rules: Model) -> "Cases":
        rules = as_supplied(rules)
        free = as_columns(rules) if rules.schema.derived else rules
        probes = point_probes(free) if free.has_total else probe_rows(free, own_rows)
        if probes.unknown:
            warn(f"The search for a row that it decides ran out of budget for the rules {listing(probes.unknown)}.")
        rows = real_rows(rules, probes.rows) if rules.derived_features else probes.rows
        return cls(rules, "probe rows", with_given_values(rules, rows), are_probes=True)

    @classmethod
    def of_data(cls, rules: Model, data: Any) -> "Cases":
        return cls.of_data_and_cells(rules, data)[0]

    @classmethod
    def of_data_and_cells(cls, rules: Model, data: Any) -> list["Cases"]:
        """The values that `predict` reads and, of a CSV file, the cells as they are written."""
        inputs, rows, cells = Inputs.of(rules, data), list[Row](), list[Row]()
        places: list[int] = []
        for batch, table in inputs.tables():
            places += batch.places_of(range(table.rows))
            rows += Table({each.name: table.columns[each.name] for each in rules.used_features}, table.rows).as_rows()
            if isinstance(inputs.source, DelimitedSource):
                columns = (batch.columns[each].to_pylist() for each in inputs.columns.values())
                cells += (dict(zip(inputs.columns, each, strict=True)) for each in zip(*columns, strict=True))
        name = inputs.source.name
        if rules.used_features and not rows:
            raise RulecError(f"{name} is empty: it has no rows.")
        read = cls(as_supplied(rules), name, rows, places=places, place=inputs.source.place)
        if not cells:
            return [read]
        cells = [row | written for row, written in zip(rows, cells, strict=True)]
        return [read, replace(read, name=name + AS_WRITTEN, rows=cells, as_text=frozenset(inputs.columns), read=rows)]

    def spelled(self) -> list["Cases"]:
        """These rows with raw text for each input that records its cleaning, if any does."""
        if not (recorded := [each for each in self.rules.used_features if each.cleaning]):
            return []
        as_text = frozenset(each.name for each in recorded)
        return [Cases(self.rules, "raw spellings", raw_rows(recorded, self.rows), as_text, are_probes=True)]

    @cached_property
    def table(self) -> Table:
        rules = self.rules
        if self.read is None:
            return Inputs.of(rules, [plain_row(row, rules.schema) for row in self.rows]).table()
        return with_derived(table_of(self.read, rules.used_features), rules.derived_features)

    @cached_property
    def _evaluated(self) -> tuple[dict[str, list[Any]], Integers | None]:
        """The answers that do not follow from the deciding rule alone, and that rule's position."""
        rules, table = self.rules, self.table
        if rules.schema.is_numeric:
            values, deciding = numbers_of(rules, table)
            return {"prediction": OrderedColumn(values).as_list()}, deciding
        if not rules.is_fixed:
            deciding = deciders_of(rules, table)
            return {"prediction": outcomes_at(rules, table, deciding).tolist()}, deciding
        answers = answers_of(rules, table)
        return self._of_classes(answers), answers.deciding

    @cached_property
    def expected(self) -> list[Answer]:
        rules, table, (columns, deciding) = self.rules, self.table, self._evaluated
        if deciding is not None:
            ids = [rule.id for rule in rules.decision_rules]
            columns = columns | {"rule": [ids[each] for each in deciding]}
            columns |= {name: each.tolist() for name, each in reasons_of(rules, table, deciding).items()}
        return list(zip(*(columns[name] for name in self.answers or compared_answers(rules)), strict=True))

    def _of_classes(self, answers: Answers) -> dict[str, list[Any]]:
        rules, schema, shares = self.rules, self.rules.schema, answers.probabilities()
        columns: dict[str, list[Any]] = {
            "prediction": [schema.classes[each] for each in answers.classes],
            "probability": OrderedColumn(shares[range(len(shares)), answers.classes]).as_list(),
        }
        if rules.ranked is not None:
            columns["score"] = shares[:, schema.class_index[rules.ranked]].tolist()
        if rules.has_total and answers.totals is not None:
            columns["total"] = answers.totals.sum(axis=1).astype(int).tolist()
        return columns

    def _agrees(self, found: Answer, expected: Answer) -> bool:
        """A scorecard's probability is worked out with exp, whose last digits differ between libraries."""
        if takes_exp(self.rules.link):
            return _is_close(found[0], expected[0], EXP_TOLERANCE * expected[0])
        if isinstance(self.rules.decision, Highest) and len(found) == len(expected) and isinstance(expected[-1], float):
            return found[:-1] == expected[:-1] and _is_close(found[-1], expected[-1])
        if self.rules.scale and len(found) <= len(expected):
            names = self.answers or compared_answers(self.rules)
            return all(
                _is_close(one, other) if name in FROM_SCALE else one == other
                for name, one, other in zip(names, found, expected, strict=False)
            )
        # PostgreSQL gives a probability as the decimal that was written, and JSON a large double as an integer.
        pairs = zip(found, expected, strict=False)
        return all(
            (float(one) if isinstance(one, Decimal | int) and isinstance(other, float) else one) == other
            for one, other in pairs
        )

    def compare(self, code: str, found: dict[int, Answer]) -> Run:
        """`found` has the answers by row number."""
        wrong = [index for index, answer in sorted(found.items()) if not self._agrees(answer, self.expected[index])]
        features = (
            replace(each, kind=Kind.TEXT) if each.name in self.as_text else each for each in self.rules.schema.features
        )
        schema = replace(self.rules.schema, features=tuple(features))
        examples = tuple(
            Mismatch(
                spell_row(self.rows[each], schema),
                self.expected[each][: len(found[each])],
                found[each],
                f"{self.place} {self.places[each]}" if self.places else None,
            )
            for each in wrong[:_SHOWN]
        )
        return Run(code, self.name, len(found), len(wrong), examples)

    def _chosen(self, backend: Backend) -> tuple[Sequence[int], frozenset[int]]:
        """The numbers of the rows to run, and the places among them of those that are for a fast form only."""
        every = range(len(self.rows))
        if not (is_long(self.rules) and (self.are_probes or backend.is_slow)):
            return every, frozenset()
        ends = None if self.rules.is_additive else self._evaluated[1]  # Every row meets every term.
        paid = set(even_sample(tests_met(self.rules, ends, len(self.rows)), backend.budget))
        chosen = set(paid)
        if backend.runs_every_rule:
            chosen.update(every if ends is None else np.unique(ends, return_index=True)[1].tolist())
        numbers = sorted(chosen)
        return numbers, frozenset(at for at, number in enumerate(numbers) if number not in paid)

    def run(self, backend: Backend, own: Deployed | None = None, engine: Engine | None = None) -> list[Run]:
        numbers, unpaid = (range(len(self.rows)), frozenset[int]()) if own else self._chosen(backend)
        trial = Trial(self.rules, [self.rows[each] for each in numbers], own, engine, self.as_text, unpaid)
        try:
            return [
                replace(
                    self.compare(code, {numbers[at]: answer for at, answer in found.items()}),
                    left_out=len(self.rows) - len(numbers) + len(unpaid - found.keys()),
                )
                for code, found in backend.run(trial)
            ]
        except RulecError as error:
            if not (engine and self.as_text):
                raise
            return [self.failed(engine.dialect.name, error)]

    def failed(self, code: str, error: RulecError) -> Run:
        """The same query ran on typed values, so the engine could not read a text. It then answers no row."""
        failure = Mismatch(f"the whole query. {error}", ("an answer",), ("an error",))
        return Run(code, self.name, len(self.rows), len(self.rows), (failure,))


def is_long(rules: Model) -> bool:
    """The last default does not count."""
    return len(rules.with_default) - 1 > LONG_LIST


def tests_met(rules: Model, ends: Integers | None, rows: int) -> Integers:
    """For each row, the most tests that flat code makes. `ends` has the rule at which it stops, if it stops early."""
    if ends is None:
        return np.full(rows, rules.condition_count)
    return np.cumsum([len(rule.conditions) for rule in rules.with_default])[ends]


def even_sample(costs: Integers, budget: int) -> list[int]:
    """The numbers of as many rows as the budget pays for. A fixed stride would pick the same kind of probe from
    every rule, and steps of the golden ratio do not."""
    order = np.argsort(np.arange(len(costs)) * _GOLDEN % 1)
    paid = int(np.searchsorted(np.cumsum(costs[order]), budget, side="right"))
    return sorted(order[: max(paid, _FEWEST_ROWS)].tolist())


def point_probes(card: Model) -> Probes:
    """On the edges of a points scorecard's knock-outs and awards, and of its bands."""
    totals = _Totals(card)
    examples = totals.examples()
    ordered = sorted(examples)
    bands = dict(zip(ordered, deciding_bands(card, ordered), strict=True))
    runs = [list(run) for _, run in groupby(ordered, bands.__getitem__)]
    ends = [totals.space.example(examples[total]) for run in runs for total in (run[0], run[-1])]
    rows = [dict.fromkeys(totals.space.axes), *ends]
    backgrounds = list(rows)
    unknown = [band.id for at, band in enumerate(card.bands) if totals.is_thinned and at not in bands.values()]
    # The total is compared too, so a wrong award shows whatever the other lists add.
    for number, (*awards, last) in enumerate([each.rules for each in card.lists] or [card.bands[-1:]]):
        probes = probe_rows(Model.of(RuleList(card.schema, (*card.knock_outs, *awards), last)), own_rows)
        rows += [backgrounds[(number + at) % len(backgrounds)] | row for at, row in enumerate(probes.rows)]
        unknown += probes.unknown
    return Probes(distinct_rows(rows), tuple(dict.fromkeys(unknown)))


class _Totals:
    """Dynamic programming over the lists. Two partial rows are alike if they have the same total so far, and allow
    the same values in the columns that later lists test. It is exact unless `is_thinned`."""

    def __init__(self, card: Model) -> None:
        self.card, self.space, self.is_thinned = card, Space(card.used_features, card.conditions), False

    def examples(self) -> dict[int, Box]:
        """Rows that pass the knock-outs, for each total that some have."""
        space, lists = self.space, self.card.lists
        later = [0]
        for term in reversed(lists):
            tested = {each.feature for rule in term.rules for each in rule.conditions}
            later.append(later[-1] | sum(space.fields[name] for name in tested))
        later.pop()
        *_, passing = self._decided([*self.card.knock_outs, Rule("", (), self.card.bands[-1].outcome)])
        reached = [(0, box) for box in passing]
        for term in lists:
            decided = zip(term.amounts, self._decided(term.rules), strict=True)
            awards, columns = [(amount, box) for amount, boxes in decided for box in boxes], later.pop()
            states: dict[tuple[int, Box], Box] = {}
            for total, region in reached[:: self._stride(len(reached) * len(awards) * len(lists), _MOST_STEPS)]:
                for amount, box in awards:
                    if space.has_rows(shared := region & box):
                        states.setdefault((total + amount, shared & columns), shared)
            reached = sorted((total, box) for (total, _), box in states.items())
        return dict(reached)

    def _decided(self, rules: Sequence[Rule]) -> Iterator[list[Box]]:
        """For each rule, disjoint boxes that make up the rows that it decides."""
        space, left = self.space, [self.space.everything]
        for rule in rules:
            box = space.box(rule.conditions)
            yield [each & box for each in left if space.has_rows(each & box)]
            left = [
                way for each in left for way in (ways_out(space, each, box) if space.has_rows(each & box) else [each])
            ]
            left = left[:: self._stride(len(left), _MOST_PIECES)]

    def _stride(self, size: int, most: int) -> int:
        self.is_thinned |= size >= most
        return size // most + 1


def _is_close(found: object, expected: float, tolerance: float = EXP_TOLERANCE) -> bool:
    return isinstance(found, int | float | Decimal) and abs(float(found) - expected) < tolerance
