"""The labelled rows of a stored table as a subquery, and what a model adds to them."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np
import pyarrow as pa

from rulec.backends.sql.answers import NumberWriter, PointsWriter, ScoreWriter
from rulec.backends.sql.arithmetic import derived_sql
from rulec.backends.sql.case import CaseWriter
from rulec.backends.sql.dialects import Dialect
from rulec.core import limits
from rulec.core.arrays import Floats, Integers
from rulec.core.model import Computed, Highest, Model, with_total
from rulec.core.rules import Condition
from rulec.core.schema import Feature, Kind, Label, Schema
from rulec.core.values import NumberSet
from rulec.data.reader import NO_CONTEXT, Context, no_time
from rulec.engines.stored import StoredTable
from rulec.engines.survey import labelling, numbers, survey_of
from rulec.evaluate.periods import step_of
from rulec.evaluate.statistics import require_few_groups


class EngineRows:
    """`columns` has the table's name for each input that it has. `rows_sql` gives the rows that have a class and some
    weight: the inputs c0, c1, …, those derived from them d0, d1, …, the groups g0, g1, …, the label, its stratum y
    and the weight w (for a number, `copies` is that without any exposure),
    and any group, time and value of the `context` as party, happened and worth.
    `amounts` are what a row adds to each moment of the target's statistics.
    `read_as` has the columns' features, where they know more categories than the schema's.

    `matched` keeps the statistics of each test that has been counted on these rows.

    `factors` weigh each class further. They are applied to the counts that come back. With no `target`, every row is
    of the first class.
    """

    def __init__(
        self,
        table: StoredTable,
        schema: Schema,
        columns: Mapping[str, str],
        target: str | None,
        weights: str | None,
        groups: Sequence[str] = (),
        read_as: Mapping[str, Feature] | None = None,
        context: Context = NO_CONTEXT,
    ) -> None:
        self.context, self.has_time_or_value = context, bool(context.time or context.value)
        self.has_times, self.repeats_groups = bool(context.time), bool(context.group)
        self.table, self.groups = table, groups
        self.is_weighted = self.has_row_weights = weights is not None or bool(target and schema.exposure)
        self.amounts = [" * ".join(["w", *["label"] * power]) for power in range(schema.target.moments)]
        self.dialect, self.double_type = table.engine.dialect, table.engine.dialect.rows.column_type(Kind.NUMBER)
        self.values = {name: f"c{at}" for at, name in enumerate(columns)}
        self.column_values = dict(self.values)
        typed = [
            f"{table.value(column, (read_as or schema.by_name)[name])} AS {self.values[name]}"
            for name, column in columns.items()
        ]
        typed += [f"{table.value(name, table.kind_of(name))} AS g{at}" for at, name in enumerate(groups)]
        typed += labelling(table, schema, target, weights)
        features = {column: (read_as or schema.by_name)[name] for name, column in columns.items()}
        if time := context.time:
            self.is_dated = (features[time].kind if time in features else table.kind_of(time)) is not Kind.NUMBER
            if table.kind_of(time) is Kind.BOOLEAN:
                raise no_time(time)
            typed.append(f"{self._ordered(time, Kind.DATE if self.is_dated else Kind.NUMBER, features)} AS happened")
        if context.group:
            typed.append(f"{table.value(context.group, table.kind_of(context.group))} AS party")
        if context.value:
            typed.append(f"{self._ordered(context.value, Kind.NUMBER, features)} AS worth")
        source = f"(SELECT {', '.join(typed)} FROM {table.source} AS source) AS typed"
        survey = survey_of(table, source, schema, target, weights)
        self.schema, self.sizes, self.totals = replace(schema, target=survey.target), survey.sizes, survey.totals
        self.rows, self.scale = int(survey.sizes.sum()), survey.scale
        self.factors = np.full(survey.target.strata, survey.scale)
        self.rows_sql = f"(SELECT typed.*, {survey.stratum} AS y FROM {source} WHERE label IS NOT NULL AND w > 0) AS r"
        self._derive(schema)
        self.cases = CaseWriter(self.dialect, schema, self.values)
        self.matched: dict[tuple[Condition, ...], Floats] = {}

    def _ordered(self, column: str, kind: Kind, inputs: Mapping[str, Feature]) -> str:
        """A column that is an input too is cleaned as that is."""
        if column in inputs and inputs[column].kind is kind:
            return self.table.value(column, inputs[column])
        is_written = kind is Kind.DATE and self.table.kinds[column] is Kind.TEXT
        return self.table.dates(column) if is_written else self.table.value(column, kind)

    def _derive(self, schema: Schema) -> None:
        """Adds each derived input whose operands are there, in as few steps as they allow."""
        while ready := {
            f"d{at}": each
            for at, each in enumerate(schema.derived)
            if each.name not in self.values and each.derivation and self.values.keys() >= set(each.derivation.names)
        }:
            worked_out = [
                f"{derived_sql(self.dialect, each, schema, self.values, advice='Part it into several.')} AS {name}"
                for name, each in ready.items()
            ]
            self.rows_sql = f"(SELECT r.*, {', '.join(worked_out)} FROM {self.rows_sql}) AS r"
            self.values |= {each.name: name for name, each in ready.items()}

    def total(self, weight: str = "w") -> str:
        return f"CAST(sum({weight}) AS {self.double_type})"

    def sums(self, amounts: Sequence[str]) -> str:
        return ", ".join(f"{self.total(each)} AS n{at}" for at, each in enumerate(amounts))

    def places(self, strata: Integers) -> Integers:
        """Where the sums of these strata stand in the statistics, with a row for each moment."""
        return np.arange(len(self.totals)).reshape(len(self.amounts), -1)[:, strata]

    def weighed(self, statistics: Floats, factors: Floats) -> Floats:
        """The statistics, which run along the last axis here, with a factor for each stratum."""
        return statistics * np.tile(factors, len(self.amounts))

    def outside(self, times: NumberSet) -> Self:
        time = Feature("happened", Kind.DATE if self.is_dated else Kind.NUMBER)
        writer = CaseWriter(self.dialect, Schema(self.schema.target, (time,)), {time.name: time.name})
        is_within, rows = f"CASE WHEN {writer.all_of([Condition(time.name, times)])} THEN 1 ELSE 0 END", copy(self)
        rows.rows_sql, rows.matched = f"(SELECT r.* FROM {self.rows_sql} WHERE {is_within} = 0) AS r", {}
        query = f"SELECT y, {self.sums(['1', *self.amounts])} FROM {rows.rows_sql} GROUP BY y"
        found = self.table.scan(query, "Counting the rows that are like the latest")
        strata, (sizes, *sums) = self.positions(found[0]), map(numbers, found.columns[1:])
        rows.sizes, rows.totals = np.zeros_like(self.sizes), np.zeros_like(self.totals)
        rows.sizes[strata], rows.totals[self.places(strata)], rows.rows = sizes, sums, int(sizes.sum())
        return rows

    def weigh_classes(self, factors: Floats) -> None:
        """The total weight stays."""
        total = self.statistics().sum()
        self.factors, self.is_weighted = self.factors * factors, True
        self.factors *= total / self.statistics().sum()

    def statistics(self) -> Floats:
        return self.weighed(self.totals, self.factors)

    def positions(self, column: pa.ChunkedArray) -> Integers:
        """A null among the classes is a label that was not there at first."""
        if column.null_count:
            raise self.table.changed()
        return np.asarray(column.to_numpy(), np.int64)

    def require_unchanged(self, found: Floats, expected: Floats) -> None:
        """Sums of weights vary with their order, in the last digits."""
        # A sum of numbers of both signs may cancel, and keep only the rounding of its terms.
        spread = np.sqrt(self.totals[0] * self.totals[2]) * self.scale if self.schema.is_numeric else 0
        if not np.allclose(found, expected, rtol=1e-10, atol=1e-6 + 1e-12 * spread):
            raise self.table.changed()

    def first_match(self, rules: Model, results: Sequence[int]) -> str:
        return self.cases.case(rules.decision_list, list(map(str, results)), [""] * len(results), nest=False)

    def totalled(self, card: Model) -> Self:
        """The same rows with any total as one more input, as `card.decision_list` reads them."""
        if not card.has_total:
            return self
        total, rows = PointsWriter(card, self.cases, nest=False).total(), copy(self)
        rows.rows_sql = f"(SELECT r.*, {total} AS points FROM {self.rows_sql}{self.dialect.scores.fence}) AS r"
        rows.cases = CaseWriter(self.dialect, with_total(self.schema, card.total), self.values | {card.total: "points"})
        rows.matched = {}  # What a band matches depends on the card.
        return rows

    def winner(self, card: Model, position: Mapping[Label, int]) -> str:
        schema = card.schema.with_classes(tuple(position[label] for label in card.schema.classes))
        numbered = replace(card, schema=schema, decision=Highest(tuple(position[label] for label in card.ties)))
        return ScoreWriter(numbered, self.cases, nest=False).expression("prediction")

    def deciding_sql(self, model: Model) -> tuple[str, str]:
        """The position of a row's decider or, with no deciders, of its answer; and the rows to select it from."""
        if isinstance(model.decision, Computed):
            return "0", self.rows_sql
        if not model.decision_rules:
            return self.winner(model, model.schema.class_index), self.rows_sql
        rows = self.totalled(model)
        return rows.first_match(model, range(len(model.decision_rules))), rows.rows_sql

    def answered(self, model: Model) -> Self:
        """The same rows, with the number that the model gives as `answer`, and as the input of the target's name."""
        if model.decision_rules:
            results = [double(float(rule.label), self.dialect) for rule in model.decision_rules]
            answer = self.cases.case(model.decision_list, results, [""] * len(results), nest=False)
        else:
            answer = NumberWriter(model, self.cases, nest=False).expression("prediction")
        rows = copy(self)
        rows.rows_sql = f"(SELECT r.*, {answer} AS answer FROM {self.rows_sql}{self.dialect.scores.fence}) AS r"
        rows.values = self.values | {model.schema.target.name: "answer"}
        return rows

    def group_sql(self, by: str) -> str:
        group = f"g{self.groups.index(by)}"
        distinct = (
            f"SELECT DISTINCT {group} FROM {self.rows_sql} WHERE {group} IS NOT NULL LIMIT {limits.GROUPS.most + 1}"
        )
        require_few_groups(self.table.scan(distinct, "Finding the groups").num_rows, by)
        return group

    def times_in(self, column: pa.ChunkedArray) -> Floats:
        return numbers(column.cast(pa.date32()).cast(pa.int32()) if self.is_dated else column)

    def time_step(self) -> float:
        ends = "min(happened) AS a, max(happened) AS b, count(DISTINCT happened) AS c"
        found = self.table.scan(f"SELECT {ends} FROM {self.rows_sql} WHERE abs(happened) < 1e300", "Spanning the time")
        first, last, distinct = (numbers(each)[0] for each in found.columns)
        return step_of(first, last, int(distinct))


def double(value: float, dialect: Dialect) -> str:
    return dialect.scores.double.format(f"{value:.17e}")
