"""Exact counts over all the rows of a stored table."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from rulec.backends.sql.answers import NumberWriter, PointsWriter, ScoreWriter
from rulec.backends.sql.arithmetic import derived_sql
from rulec.backends.sql.case import CaseWriter
from rulec.core import limits
from rulec.core.arrays import Floats, Integers
from rulec.core.errors import RulecError, shown
from rulec.core.model import Computed, Highest, Model, with_total
from rulec.core.rules import Condition
from rulec.core.schema import Feature, Kind, Label, Schema
from rulec.core.values import NumberSet
from rulec.data.cleaning.convert import ColumnReader
from rulec.data.reader import NO_CONTEXT, Context, Inputs, no_time, note_missing_values, read_groups
from rulec.data.samples import search_size
from rulec.data.sources.database import CELL_BYTES
from rulec.data.sources.memory import memory_source, text_of
from rulec.data.table import UNREAD, Dataset, Table, outline
from rulec.engines.residuals import band_of_answer, double, residual_amounts
from rulec.engines.scores import score_levels
from rulec.engines.stored import StoredTable, once_cleaned
from rulec.engines.survey import labelling, numbers, survey_of
from rulec.evaluate.ledger import Ledger
from rulec.evaluate.periods import periods_of, step_of
from rulec.evaluate.residuals import Key, Parting, Residuals, Time, number_of, summed
from rulec.evaluate.statistics import ScoreCounts, TotalCounts, require_few_groups

_RULES_PER_SCAN = 500
_LEAST_SAMPLE = 1000


def sample_size(table: StoredTable, columns: int, most: int) -> int:
    """The search keeps several copies of its rows. It gets more of them than in memory, as a scan dwarfs its time."""
    return max(min(2 * most, table.memory // (3 * CELL_BYTES * columns)), _LEAST_SAMPLE)


class EngineStatistics:
    """`columns` has the table's name for each input that it has. `rows_sql` gives the rows that have a class and some
    weight: the inputs c0, c1, …, those derived from them d0, d1, …, the groups g0, g1, …, the label, its stratum y
    and the weight w (for a number, `copies` is that without any exposure),
    and any group, time and value of the `context` as party, happened and worth.
    `amounts` are what a row adds to each moment of the target's statistics.
    `read_as` has the columns' features, where they know more categories
    than the schema's.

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
        self.dialect, self._double = table.engine.dialect, table.engine.dialect.rows.column_type(Kind.NUMBER)
        self.values = {name: f"c{at}" for at, name in enumerate(columns)}
        self._real = dict(self.values)
        typed = [
            f"{table.value(column, (read_as or schema.by_name)[name])} AS {self.values[name]}"
            for name, column in columns.items()
        ]
        typed += [f"{table.value(name, table.kind_of(name))} AS g{at}" for at, name in enumerate(groups)]
        typed += labelling(table, schema, target, weights)
        features = {column: (read_as or schema.by_name)[name] for name, column in columns.items()}
        if time := context.time:
            self._is_dated = (features[time].kind if time in features else table.kind_of(time)) is not Kind.NUMBER
            if table.kind_of(time) is Kind.BOOLEAN:
                raise no_time(time)
            typed.append(f"{self._ordered(time, Kind.DATE if self._is_dated else Kind.NUMBER, features)} AS happened")
        if context.group:
            typed.append(f"{table.value(context.group, table.kind_of(context.group))} AS party")
        if context.value:
            typed.append(f"{self._ordered(context.value, Kind.NUMBER, features)} AS worth")
        source = f"(SELECT {', '.join(typed)} FROM {table.source} AS source) AS typed"
        survey = survey_of(table, source, schema, target, weights)
        self.schema, self.sizes, self._totals = replace(schema, target=survey.target), survey.sizes, survey.totals
        self.rows, self._scale = int(survey.sizes.sum()), survey.scale
        self.factors = np.full(survey.target.strata, survey.scale)
        self.rows_sql = f"(SELECT typed.*, {survey.stratum} AS y FROM {source} WHERE label IS NOT NULL AND w > 0) AS r"
        self._derive(schema)
        self.cases = CaseWriter(self.dialect, schema, self.values)
        self._matched: dict[tuple[Condition, ...], Floats] = {}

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
        return f"CAST(sum({weight}) AS {self._double})"

    def sums(self, amounts: Sequence[str]) -> str:
        return ", ".join(f"{self.total(each)} AS n{at}" for at, each in enumerate(amounts))

    def places(self, strata: Integers) -> Integers:
        """Where the sums of these strata stand in the statistics, with a row for each moment."""
        return np.arange(len(self._totals)).reshape(len(self.amounts), -1)[:, strata]

    def weighed(self, statistics: Floats, factors: Floats) -> Floats:
        """The statistics, which run along the last axis here, with a factor for each stratum."""
        return statistics * np.tile(factors, len(self.amounts))

    def outside(self, times: NumberSet) -> Self:
        time = Feature("happened", Kind.DATE if self._is_dated else Kind.NUMBER)
        writer = CaseWriter(self.dialect, Schema(self.schema.target, (time,)), {time.name: time.name})
        is_within, rows = f"CASE WHEN {writer.all_of([Condition(time.name, times)])} THEN 1 ELSE 0 END", copy(self)
        rows.rows_sql, rows._matched = f"(SELECT r.* FROM {self.rows_sql} WHERE {is_within} = 0) AS r", {}
        query = f"SELECT y, {self.sums(['1', *self.amounts])} FROM {rows.rows_sql} GROUP BY y"
        found = self.table.scan(query, "Counting the rows that are like the latest")
        strata, (sizes, *sums) = self.positions(found[0]), map(numbers, found.columns[1:])
        rows.sizes, rows._totals = np.zeros_like(self.sizes), np.zeros_like(self._totals)
        rows.sizes[strata], rows._totals[self.places(strata)], rows.rows = sizes, sums, int(sizes.sum())
        return rows

    def weigh_classes(self, factors: Floats) -> None:
        """The total weight stays."""
        total = self.statistics().sum()
        self.factors, self.is_weighted = self.factors * factors, True
        self.factors *= total / self.statistics().sum()

    def statistics(self) -> Floats:
        return self.weighed(self._totals, self.factors)

    def group_sizes(self, by: str) -> dict[str | None, int]:
        group = f"g{self.groups.index(by)}"
        query = f"SELECT {group}, count(*) AS n FROM {self.rows_sql} GROUP BY {group}"
        values, sizes = (each.to_pylist() for each in self.table.scan(query, "Sizing the groups").columns)
        return {None if value is None else text_of(value): int(size) for value, size in zip(values, sizes, strict=True)}

    def fingerprint(self) -> str:
        return f"{UNREAD}-{outline(self.schema, self.sizes.astype(int).tolist(), self._real)}"

    def row_hashes(self) -> None:
        return None

    def positions(self, column: pa.ChunkedArray) -> Integers:
        """A null among the classes is a label that was not there at first."""
        if column.null_count:
            raise self.table.changed()
        return np.asarray(column.to_numpy(), np.int64)

    def require_unchanged(self, found: Floats, expected: Floats) -> None:
        """Sums of weights vary with their order, in the last digits."""
        # A sum of numbers of both signs may cancel, and keep only the rounding of its terms.
        spread = np.sqrt(self._totals[0] * self._totals[2]) * self._scale if self.schema.is_numeric else 0
        if not np.allclose(found, expected, rtol=1e-10, atol=1e-6 + 1e-12 * spread):
            raise self.table.changed()

    @property
    def fetch_limit(self) -> int:
        return sample_size(self.table, len(self.values) + 1, search_size(self.schema))

    def sample(self, seed: int) -> Dataset:
        drawn = f"(SELECT r.*, {self.table.chance(seed)} AS chance FROM {self.rows_sql}) AS drawn"
        return self.fetch(
            f"{drawn} WHERE chance < {self.fetch_limit / self.rows:.17e}", "0", self.factors, "Drawing a sample"
        )[0]

    def fetch(self, source: str, mark: str, factors: Floats, stage: str) -> tuple[Dataset, Integers]:
        """Rows of `source`, which has the columns of `rows_sql`, and a whole number for each."""
        selected = [*self._real.values(), "y", f"CAST(w AS {self._double}) AS w", f"{mark} AS m"]
        selected += ["label", f"CAST(copies AS {self._double}) AS copies"] if self.schema.is_numeric else []
        context = [name for name, column in zip(("party", "happened", "worth"), self.context, strict=True) if column]
        found = self.table.scan(f"SELECT {', '.join(selected + context)} FROM {source}", stage)
        rows, beside = (
            found.select(range(len(selected))),
            dict(zip(context, found.columns[len(selected) :], strict=True)),
        )
        self.table.rows_fetched += rows.num_rows
        inputs, (labels, weights, marks, *of_number) = rows.columns[: len(self._real)], rows.columns[len(self._real) :]
        schema = once_cleaned(self.schema)
        features = [schema.by_name[name] for name in self._real]
        columns = Inputs(dict(zip(self._real, inputs, strict=True)), schema, features, {}).table().columns
        classes = self.positions(labels)
        weighed = numbers(weights) * factors[classes]
        data = Dataset(self.schema, Table(columns, rows.num_rows), classes, None if (weighed == 1).all() else weighed)
        if of_number:
            copies = None if data.weights is None else numbers(of_number[1]) * self._scale
            data = replace(data, labels=numbers(of_number[0]), unscaled=copies)
        if "party" in beside:
            source_of = memory_source(pa.table(beside))
            data = replace(data, groups=read_groups(ColumnReader(source_of), source_of.read(["party"]), "party"))
        if "happened" in beside:
            data = replace(data, times=self._times(beside["happened"]), is_dated=self._is_dated)
        if "worth" in beside:
            data = replace(data, values=np.nan_to_num(numbers(beside["worth"])))
        kept = slice(None) if weighed.all() else np.flatnonzero(weighed)
        return data.take(kept), self.positions(marks)[kept]

    def _statistics_by(self, key: str, keys: int, stage: str, group: str = "0") -> dict[Any, Floats]:
        """For each group, a row of statistics for each value of the key."""
        keyed = f"(SELECT {group} AS g, y, {key} AS k, w, label FROM {self.rows_sql}) AS keyed"
        found = self.table.scan(f"SELECT g, y, k, {self.sums(self.amounts)} FROM {keyed} GROUP BY g, y, k", stage)
        groups: dict[Any, int] = {}
        at = np.array([groups.setdefault(each, len(groups)) for each in found[0].to_pylist()], np.int64)
        statistics, places = np.zeros((len(groups), keys, len(self._totals))), self.places(self.positions(found[1]))
        statistics[at, self.positions(found[2]), places] = list(map(numbers, found.columns[3:]))
        self.require_unchanged(statistics.sum(axis=(0, 1)), self._totals)
        return dict(zip(groups, self.weighed(statistics, self.factors), strict=True))

    def _first_match(self, rules: Model, results: Sequence[int]) -> str:
        return self.cases.case(rules.decision_list, list(map(str, results)), [""] * len(results), nest=False)

    def _totalled(self, card: Model) -> "EngineStatistics":
        """The same rows with any total as one more input, as `card.decision_list` reads them."""
        if not card.has_total:
            return self
        total, rows = PointsWriter(card, self.cases, nest=False).total(), copy(self)
        rows.rows_sql = f"(SELECT r.*, {total} AS points FROM {self.rows_sql}{self.dialect.scores.fence}) AS r"
        rows.cases = CaseWriter(self.dialect, with_total(self.schema, card.total), self.values | {card.total: "points"})
        rows._matched = {}  # What a band matches depends on the card.
        return rows

    def _winner(self, card: Model, position: Mapping[Label, int]) -> str:
        schema = card.schema.with_classes(tuple(position[label] for label in card.schema.classes))
        numbered = replace(card, schema=schema, decision=Highest(tuple(position[label] for label in card.ties)))
        return ScoreWriter(numbered, self.cases, nest=False).expression("prediction")

    def deciding_sql(self, model: Model) -> tuple[str, str]:
        """The position of a row's decider or, with no deciders, of its answer; and the rows to select it from."""
        if isinstance(model.decision, Computed):
            return "0", self.rows_sql
        if not model.decision_rules:
            return self._winner(model, model.schema.class_index), self.rows_sql
        rows = self._totalled(model)
        return rows._first_match(model, range(len(model.decision_rules))), rows.rows_sql

    def ledger(self, models: Sequence[Model]) -> Ledger:
        time, value = self.context.time, self.context.value
        rows, keys = copy(self), ["y"]
        carried = [*self.values.values(), "w", *(["happened"] if time else []), *(["worth"] if value else [])]
        for at, model in enumerate(models):
            deciding, source = rows.deciding_sql(model)
            rows.rows_sql = f"(SELECT {', '.join([*carried, *keys])}, {deciding} AS k{at} FROM {source}) AS r"
            keys.append(f"k{at}")
        tallies = [f"CASE WHEN worth {test} THEN 1 ELSE 0 END" for test in ("<> 0", "IS NULL")]
        sums = self.sums(["1", "w", *(["w * COALESCE(worth, 0)", *tallies] if value else [])])
        step, period = self._step() if time and not self._is_dated else None, "0"
        if time:
            period, sums = f"FLOOR(happened / {step:.17e})" if step else "happened", f"{sums}, min(happened) AS t"
        source = f"(SELECT r.*, {period} AS p FROM {rows.rows_sql}) AS r"
        found = self.table.scan(
            f"SELECT {', '.join(keys)}, {sums} FROM {source} GROUP BY {', '.join(keys)}, p", "Making the backtest"
        )
        labels, *decided = (self.positions(each) for each in found.columns[: len(keys)])
        strata, scale = len(self.factors), self._scale
        sizes, weights, *worth = (numbers(each) for each in found.columns[len(keys) : -1 if time else None])
        self.require_unchanged(np.bincount(labels, weights, strata).astype(np.float64), self._totals[:strata])
        ledger = Ledger(decided, labels, sizes, scale * weights, step=step)
        if value:
            if not np.isfinite(worth[0]).all():
                raise RulecError(f"{self.table.name}: a value in {shown(value)} is infinite.")
            note_missing_values(value, int(worth[2].sum()))
            ledger = replace(ledger, values=scale * worth[0], valued=worth[1])
        if time:
            times = found.columns[-1]
            if times.null_count == len(times):
                raise no_time(time)
            ledger = replace(ledger, times=self._times(times))
        return ledger

    def answered(self, model: Model) -> "EngineStatistics":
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

    def residuals(self, model: Model, by: Parting = ()) -> dict[Key, Residuals]:
        rows, step = self.answered(model), None
        source = rows.rows_sql
        match by:
            case Model():
                key, source = rows.deciding_sql(by)
            case tuple():
                key = band_of_answer(by, self.dialect)
            case str():
                key = self._group(by)
            case Time.PERIOD:
                step = None if self._is_dated else self._step()
                key = f"(FLOOR(happened / {step:.17e}) + 0.5) * {step:.17e}" if step else "happened"
        amounts = residual_amounts(number_of(model).loss, self._totals[1] / self._totals[0], self.dialect)
        keyed = f"(SELECT {key} AS k, w, label, answer FROM {source}) AS keyed"
        found = self.table.scan(f"SELECT k, {self.sums(amounts)} FROM {keyed} GROUP BY k", "Summing the errors")
        sums, keys = np.array(list(map(numbers, found.columns[1:]))), found[0].to_pylist()
        self.require_unchanged(sums[1:3].sum(axis=1), self._totals[:2])
        sums[1:] *= self._scale
        sums[-3:] *= self._scale  # Their weights are squared.
        if by is Time.PERIOD:
            periods = periods_of(self._times(found[0]), step)
            return summed(sums, periods.positions, periods.names)
        keys = [None if each is None else text_of(each) if isinstance(by, str) else int(each) for each in keys]
        parts = summed(sums, np.arange(len(keys)), keys)
        return dict(sorted(parts.items(), key=lambda each: (each[0] is None, each[0])))

    def _group(self, by: str) -> str:
        group = f"g{self.groups.index(by)}"
        distinct = (
            f"SELECT DISTINCT {group} FROM {self.rows_sql} WHERE {group} IS NOT NULL LIMIT {limits.GROUPS.most + 1}"
        )
        require_few_groups(self.table.scan(distinct, "Finding the groups").num_rows, by)
        return group

    def _times(self, column: pa.ChunkedArray) -> Floats:
        return numbers(column.cast(pa.date32()).cast(pa.int32()) if self._is_dated else column)

    def _step(self) -> float:
        ends = "min(happened) AS a, max(happened) AS b, count(DISTINCT happened) AS c"
        found = self.table.scan(f"SELECT {ends} FROM {self.rows_sql} WHERE abs(happened) < 1e300", "Spanning the time")
        first, last, distinct = (numbers(each)[0] for each in found.columns)
        return step_of(first, last, int(distinct))

    def rule_statistics(self, rules: Model) -> Iterator[tuple[Floats, Floats]]:
        return self._totalled(rules)._list_counts(Model.of(rules.decision_list)) if rules.decision_rules else iter(())

    def rule_sizes(self, rules: Model) -> Floats:
        deciding, rows = self.deciding_sql(rules)
        query = f"SELECT k, count(*) AS n FROM (SELECT {deciding} AS k FROM {rows}) AS keyed GROUP BY k"
        found = self.table.scan(query, "Sizing the bands")
        return np.bincount(self.positions(found[0]), numbers(found[1]), len(rules.decision_rules)).astype(np.float64)

    def match_sizes(self, rules: Model) -> list[int]:
        rows, sizes = self._totalled(rules), list[int]()
        ones = [
            f"CASE WHEN {rows.cases.all_of(rule.conditions)} THEN 1 ELSE 0 END" for rule in rules.decision_list.rules
        ]
        for start in range(0, len(ones), _RULES_PER_SCAN):
            query = f"SELECT {self.sums(ones[start : start + _RULES_PER_SCAN])} FROM {rows.rows_sql}"
            sizes += (int(numbers(each)[0]) for each in self.table.scan(query, "Sizing the rules alone").columns)
        return sizes

    def _list_counts(self, rules: Model) -> Iterator[tuple[Floats, Floats]]:
        wanted = [each for each in dict.fromkeys(rule.conditions for rule in rules.rules) if each not in self._matched]
        for start in range(0, len(wanted), _RULES_PER_SCAN):
            self._count_matches(wanted[start : start + _RULES_PER_SCAN])
        count = len(rules.with_default)
        deciding = self._first_match(rules, range(count))
        (decided,) = self._statistics_by(deciding, count, "Counting what each rule decides").values()
        matched = np.array(
            [*(self.weighed(self._matched[rule.conditions], self.factors) for rule in rules.rules), decided[-1]]
        )
        weights = np.s_[:, : len(self.factors)]
        self.require_unchanged(np.minimum(decided, matched)[weights], decided[weights])
        return zip(matched, decided, strict=True)

    def _count_matches(self, wanted: Sequence[tuple[Condition, ...]]) -> None:
        tests = map(self.cases.all_of, wanted)
        amounts = [
            *self.amounts,
            *(f"CASE WHEN {test} THEN {each} ELSE 0 END" for test in tests for each in self.amounts),
        ]
        query = f"SELECT y, {self.sums(amounts)} FROM {self.rows_sql} GROUP BY y"
        found = self.table.scan(query, "Counting what each rule matches")
        statistics = np.zeros((1 + len(wanted), len(self._totals)))
        sums = np.array(list(map(numbers, found.columns[1:]))).reshape(
            len(statistics), len(self.amounts), found.num_rows
        )
        statistics[:, self.places(self.positions(found[0]))] = sums
        self.require_unchanged(statistics[0], self._totals)
        self._matched.update(zip(wanted, statistics[1:], strict=True))

    def total_counts(self, card: Model) -> TotalCounts:
        rows, rules = self._totalled(card), len(card.decision_rules)
        found = rows._statistics_by(rows._first_match(card, range(rules)), rules, "Counting the totals", "points")
        totals, counts = np.array(sorted(found), float), np.vstack([found[each] for each in sorted(found)])
        has_rows = counts.any(axis=1)
        deciding = np.tile(np.arange(rules), len(totals))
        return TotalCounts(deciding[has_rows], totals.repeat(rules)[has_rows], counts[has_rows])

    def score_counts(self, card: Model, label: Label) -> ScoreCounts:
        levels = score_levels(card, label, self.cases, self.rows_sql, self.rows)
        query = f"SELECT y, k, min(p) AS p, {self.total()} AS n FROM {levels} GROUP BY y, k"
        found = self.table.scan(query, "Counting the scores")
        classes, weights = self.positions(found[0]), numbers(found[3])
        self.require_unchanged(np.bincount(classes, weights, len(self.factors)).astype(np.float64), self._totals)
        # Every class gets one score for a level, so that its rows tie.
        keys, level = np.unique(numbers(found[1]), return_inverse=True)
        scores = np.ones(len(keys))
        np.minimum.at(scores, level, numbers(found[2]))
        weighed = weights * self.factors[classes]
        events = np.where(classes == self.schema.class_index[label], weighed, 0)
        return ScoreCounts(scores[level], events, weighed - events)

    def confusions(self, model: Model, by: str | None = None) -> dict[str | None, Floats]:
        rows, position, width = self._totalled(model), self.schema.class_index, len(self.factors)
        if model.decision_rules:
            predicted = rows._first_match(model, [position[rule.label] for rule in model.decision_rules])
        else:
            predicted = self._winner(model, position)
        group = "0" if by is None else self._group(by)
        found: dict[str | None, Any] = {}
        for value, by_answer in rows._statistics_by(predicted, width, "Counting the answers", group).items():
            level = None if by is None or value is None else text_of(value)
            found[level] = np.ascontiguousarray(by_answer.T, np.float64 if self.is_weighted else np.int64)
        return dict(sorted(found.items(), key=lambda each: (each[0] is None, each[0])))
