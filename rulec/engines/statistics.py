"""Exact counts over all the rows of a stored table."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.model import Model
from rulec.core.rules import Condition
from rulec.core.schema import Label
from rulec.data.samples import search_size
from rulec.data.sources.memory import text_of
from rulec.data.table import UNREAD, Dataset, outline
from rulec.engines.ledger import ledger_of
from rulec.engines.residuals import residuals_of
from rulec.engines.rows import EngineRows
from rulec.engines.samples import fetch, sample_size
from rulec.engines.scores import score_levels
from rulec.engines.survey import numbers
from rulec.evaluate.ledger import Ledger
from rulec.evaluate.residuals import Key, Parting, Residuals
from rulec.evaluate.statistics import ScoreCounts, TotalCounts

_RULES_PER_SCAN = 500


class EngineStatistics(EngineRows):
    """The `SufficientStatistics` of rows that stay in their engine."""

    def group_sizes(self, by: str) -> dict[str | None, int]:
        group = f"g{self.groups.index(by)}"
        query = f"SELECT {group}, count(*) AS n FROM {self.rows_sql} GROUP BY {group}"
        values, sizes = (each.to_pylist() for each in self.table.scan(query, "Sizing the groups").columns)
        return {None if value is None else text_of(value): int(size) for value, size in zip(values, sizes, strict=True)}

    def fingerprint(self) -> str:
        return f"{UNREAD}-{outline(self.schema, self.sizes.astype(int).tolist(), self.column_values)}"

    def row_hashes(self) -> None:
        return None

    @property
    def fetch_limit(self) -> int:
        return sample_size(self.table, len(self.values) + 1, search_size(self.schema))

    def sample(self, seed: int) -> Dataset:
        drawn = f"(SELECT r.*, {self.table.chance(seed)} AS chance FROM {self.rows_sql}) AS drawn"
        return fetch(
            self, f"{drawn} WHERE chance < {self.fetch_limit / self.rows:.17e}", "0", self.factors, "Drawing a sample"
        )[0]

    def ledger(self, models: Sequence[Model]) -> Ledger:
        return ledger_of(self, models)

    def residuals(self, model: Model, by: Parting = ()) -> dict[Key, Residuals]:
        return residuals_of(self, model, by)

    def _statistics_by(self, key: str, keys: int, stage: str, group: str = "0") -> dict[Any, Floats]:
        """For each group, a row of statistics for each value of the key."""
        keyed = f"(SELECT {group} AS g, y, {key} AS k, w, label FROM {self.rows_sql}) AS keyed"
        found = self.table.scan(f"SELECT g, y, k, {self.sums(self.amounts)} FROM {keyed} GROUP BY g, y, k", stage)
        groups: dict[Any, int] = {}
        at = np.array([groups.setdefault(each, len(groups)) for each in found[0].to_pylist()], np.int64)
        statistics, places = np.zeros((len(groups), keys, len(self.totals))), self.places(self.positions(found[1]))
        statistics[at, self.positions(found[2]), places] = list(map(numbers, found.columns[3:]))
        self.require_unchanged(statistics.sum(axis=(0, 1)), self.totals)
        return dict(zip(groups, self.weighed(statistics, self.factors), strict=True))

    def rule_statistics(self, rules: Model) -> Iterator[tuple[Floats, Floats]]:
        return self.totalled(rules)._list_counts(Model.of(rules.decision_list)) if rules.decision_rules else iter(())

    def rule_sizes(self, rules: Model) -> Floats:
        deciding, rows = self.deciding_sql(rules)
        query = f"SELECT k, count(*) AS n FROM (SELECT {deciding} AS k FROM {rows}) AS keyed GROUP BY k"
        found = self.table.scan(query, "Sizing the bands")
        return np.bincount(self.positions(found[0]), numbers(found[1]), len(rules.decision_rules)).astype(np.float64)

    def match_sizes(self, rules: Model) -> list[int]:
        rows, sizes = self.totalled(rules), list[int]()
        ones = [
            f"CASE WHEN {rows.cases.all_of(rule.conditions)} THEN 1 ELSE 0 END" for rule in rules.decision_list.rules
        ]
        for start in range(0, len(ones), _RULES_PER_SCAN):
            query = f"SELECT {self.sums(ones[start : start + _RULES_PER_SCAN])} FROM {rows.rows_sql}"
            sizes += (int(numbers(each)[0]) for each in self.table.scan(query, "Sizing the rules alone").columns)
        return sizes

    def _list_counts(self, rules: Model) -> Iterator[tuple[Floats, Floats]]:
        wanted = [each for each in dict.fromkeys(rule.conditions for rule in rules.rules) if each not in self.matched]
        for start in range(0, len(wanted), _RULES_PER_SCAN):
            self._count_matches(wanted[start : start + _RULES_PER_SCAN])
        count = len(rules.with_default)
        deciding = self.first_match(rules, range(count))
        (decided,) = self._statistics_by(deciding, count, "Counting what each rule decides").values()
        matched = np.array(
            [*(self.weighed(self.matched[rule.conditions], self.factors) for rule in rules.rules), decided[-1]]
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
        statistics = np.zeros((1 + len(wanted), len(self.totals)))
        sums = np.array(list(map(numbers, found.columns[1:]))).reshape(
            len(statistics), len(self.amounts), found.num_rows
        )
        statistics[:, self.places(self.positions(found[0]))] = sums
        self.require_unchanged(statistics[0], self.totals)
        self.matched.update(zip(wanted, statistics[1:], strict=True))

    def total_counts(self, card: Model) -> TotalCounts:
        rows, rules = self.totalled(card), len(card.decision_rules)
        found = rows._statistics_by(rows.first_match(card, range(rules)), rules, "Counting the totals", "points")
        totals, counts = np.array(sorted(found), float), np.vstack([found[each] for each in sorted(found)])
        has_rows = counts.any(axis=1)
        deciding = np.tile(np.arange(rules), len(totals))
        return TotalCounts(deciding[has_rows], totals.repeat(rules)[has_rows], counts[has_rows])

    def score_counts(self, card: Model, label: Label) -> ScoreCounts:
        levels = score_levels(card, label, self.cases, self.rows_sql, self.rows)
        query = f"SELECT y, k, min(p) AS p, {self.total()} AS n FROM {levels} GROUP BY y, k"
        found = self.table.scan(query, "Counting the scores")
        classes, weights = self.positions(found[0]), numbers(found[3])
        self.require_unchanged(np.bincount(classes, weights, len(self.factors)).astype(np.float64), self.totals)
        # Every class gets one score for a level, so that its rows tie.
        keys, level = np.unique(numbers(found[1]), return_inverse=True)
        scores = np.ones(len(keys))
        np.minimum.at(scores, level, numbers(found[2]))
        weighed = weights * self.factors[classes]
        events = np.where(classes == self.schema.class_index[label], weighed, 0)
        return ScoreCounts(scores[level], events, weighed - events)

    def confusions(self, model: Model, by: str | None = None) -> dict[str | None, Floats]:
        rows, position, width = self.totalled(model), self.schema.class_index, len(self.factors)
        if model.decision_rules:
            predicted = rows.first_match(model, [position[rule.label] for rule in model.decision_rules])
        else:
            predicted = self.winner(model, position)
        group = "0" if by is None else self.group_sql(by)
        found: dict[str | None, Any] = {}
        for value, by_answer in rows._statistics_by(predicted, width, "Counting the answers", group).items():
            level = None if by is None or value is None else text_of(value)
            found[level] = np.ascontiguousarray(by_answer.T, np.float64 if self.is_weighted else np.int64)
        return dict(sorted(found.items(), key=lambda each: (each[0] is None, each[0])))
