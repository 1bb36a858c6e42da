"""RainForest: the engine sums each node's statistics by attribute and bin, a level at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from rulec.core import limits
from rulec.core.arrays import Floats, Integers
from rulec.core.errors import shown
from rulec.core.rules import Condition
from rulec.core.schema import Kind
from rulec.core.values import NumberSet, ValueSet, excluding
from rulec.data.bins import QUANTILE_BINS, Binned, FineBinner, Levels, Quantiles, bins_of, fine_bins
from rulec.data.table import Dataset
from rulec.engines.rows import EngineRows
from rulec.engines.samples import fetch
from rulec.engines.survey import numbers
from rulec.trees.counts import Cells, Route
from rulec.trees.memory import MemoryCounts

# For a count: in the engine's table, on its way, and while the splits are scored.
_COUNT_BYTES = 250
_SETS_PER_SCAN = 30


def attributes_of(rows: EngineRows, sample: Dataset) -> list[FineBinner]:
    """Numbers are binned by the sample's quantiles. Categories come from all rows."""
    attributes = {each.feature.name: each for each in fine_bins(sample, QUANTILE_BINS)[0]}
    nominal = [name for name, each in attributes.items() if isinstance(each, Levels)]
    for start in range(0, len(nominal), _SETS_PER_SCAN):
        names = nominal[start : start + _SETS_PER_SCAN]
        columns, most = [rows.values[name] for name in names], len(names) * (limits.LEVELS.most + 1) + 1
        sets = ", ".join(f"({each})" for each in columns)
        query = f"SELECT {', '.join(columns)} FROM {rows.rows_sql} GROUP BY GROUPING SETS ({sets}) LIMIT {most}"
        for name, column in zip(names, rows.table.scan(query, "Listing the categories").columns, strict=True):
            levels = tuple(sorted(column.drop_null().to_pylist()))
            limits.LEVELS.require(len(levels), f"The column {shown(name)}")
            feature = attributes[name].feature
            known = tuple(sorted({*levels, *feature.order}))
            feature = feature if feature.kind is Kind.BOOLEAN else replace(feature, categories=known)
            attributes[name] = Levels(feature, levels)
    return list(attributes.values())


class EngineCounts:
    """Nothing is written, so each scan sends the rows down the tree so far. Once the rows of a level weigh no more
    than `fetch_limit` average ones, they are fetched and counted in memory."""

    def __init__(self, rows: EngineRows, attributes: Sequence[FineBinner], factors: Floats, fetch_limit: int) -> None:
        self.attributes, self._rows, self._factors = attributes, rows, rows.factors * factors
        self._levels: list[Sequence[Route | None]] = []
        self._expected = rows.weighed(rows.statistics(), factors)[None, :]  # For each node of this level.
        self._root: Floats = self._expected[0]
        self._target = rows.schema.target
        weights = self._root[: self._target.strata]
        self._most_weight = fetch_limit * float(np.min(weights[weights > 0] / rows.sizes[weights > 0]))
        self._offsets = np.cumsum([0, *(each.size for each in attributes)])
        self._in_memory: MemoryCounts | None = None

    def statistics(self) -> Floats:
        return self._root

    def descend(self, routes: Sequence[Route | None]) -> None:
        if self._in_memory:
            self._in_memory.descend(routes)
            return
        self._levels.append(routes)
        self._expected = np.array(
            [
                statistics
                for route in routes
                if route
                for child, statistics in zip(route.children, route.statistics.T, strict=True)
                if child >= 0
            ]
        )
        if self._target.weight(self._expected.T).sum() <= self._most_weight:
            source = self._routed(range(len(self._expected)))
            data, node = fetch(self._rows, source, "node", self._factors, f"Fetching level {len(self._levels) + 1}")
            found = self._target.summed(data.labels, data.weights, node, len(self._expected))
            self._rows.require_unchanged(found.T, self._expected)
            try:
                bins = bins_of(self.attributes, data.table)
            except KeyError:
                raise self._rows.table.changed() from None
            self._in_memory = MemoryCounts(data, Binned(list(self.attributes), bins), node)

    def cells(self) -> Iterator[Cells]:
        if self._in_memory:
            yield from self._in_memory.cells()
            return
        per_node = int(self._offsets[-1]) * len(self._root) * _COUNT_BYTES
        step = max(1, self._rows.table.memory // max(per_node, 1))
        for start in range(0, len(self._expected) if self.attributes else 0, step):
            yield from self._scan(range(start, min(start + step, len(self._expected))))

    def _scan(self, nodes: range) -> Iterator[Cells]:
        rows, strata = self._rows, self._target.strata
        query = counting_query(rows, self.attributes, f"node * {strata} + y", self._routed(nodes))
        found = rows.table.scan(query, f"Counting level {len(self._levels) + 1}")
        (node, stratum), slot = np.divmod(rows.positions(found[0]), strata), rows.positions(found[1])
        places, sums = rows.places(stratum), np.array(list(map(numbers, found.columns[2:]))) * self._factors[stratum]
        attribute = np.searchsorted(self._offsets, slot, side="right") - 1
        self._check(node[attribute == 0], places[:, attribute == 0], sums[:, attribute == 0], nodes)
        order = np.flatnonzero(sums[0])
        order = order[np.argsort(attribute[order], kind="stable")]
        for index, taken in enumerate(
            np.split(order, np.searchsorted(attribute[order], range(1, len(self.attributes))))
        ):
            width = self.attributes[index].size
            occupied, cell = np.unique(node[taken] * width + slot[taken] - self._offsets[index], return_inverse=True)
            statistics = np.zeros((len(self._root), len(occupied)))
            statistics[places[:, taken], cell] = sums[:, taken]
            starts = np.flatnonzero(np.diff(occupied // width, prepend=-1))
            yield Cells(np.full(len(starts), index), occupied[starts] // width, starts, occupied % width, statistics)

    def _check(self, node: Integers, places: Integers, sums: Floats, nodes: range) -> None:
        """Each node must hold what the scan before said that it would."""
        found = np.zeros_like(self._expected)
        np.add.at(found, (node, places), sums)
        self._rows.require_unchanged(found[nodes], self._expected[nodes])

    def _routed(self, nodes: range) -> str:
        """The rows at these nodes of the level, each with its `node`."""
        below = {node: str(node) for node in nodes}
        for routes in reversed(self._levels):
            whens = {
                node: [
                    f"WHEN {self._rows.cases.all_of([self._test(route, branch)])} THEN {below[child]}"
                    for branch, child in enumerate(route.children)
                    if child in below
                ]
                for node, route in enumerate(routes)
                if route
            }
            below = {node: f"CASE {' '.join(each)} END" for node, each in whens.items() if each}
        fence = self._rows.dialect.scores.fence
        return f"(SELECT r.*, {below[0]} AS node FROM {self._rows.rows_sql}{fence}) AS routed WHERE node IS NOT NULL"

    def _test(self, route: Route, branch: int) -> Condition:
        attribute, bins = self.attributes[route.attribute], route.bins[route.branches == branch]
        values: ValueSet = NumberSet()
        if isinstance(attribute, Levels):
            values = attribute.feature.set_of(attribute.levels[each - 1] for each in bins.tolist() if each)
        elif bins[-1]:
            first, last, values = int(bins[bins > 0][0]), int(bins[-1]), excluding(NumberSet())
            if branch == 0 and last < attribute.size - 1:
                values = attribute.up_to(last, last + 1)
            elif branch == 1 and first > 1:
                values = excluding(attribute.up_to(first - 1, first))
        return Condition(attribute.feature.name, values.with_missing(not bins[0]))


def counting_query(rows: EngineRows, attributes: Sequence[FineBinner], place: str, source: str) -> str:
    """Its columns are the place, the bin and a sum for each moment."""
    *offsets, bins = accumulate((each.size for each in attributes), initial=0)
    if rows.dialect.name == "duckdb" and not rows.has_row_weights and len(rows.amounts) == 1:
        # Its binned histogram takes no weights, but is several times as fast as a search in CASE.
        lists = ",\n".join(_histogram(rows, each) for each in attributes)
        counted = f"SELECT {place} AS place, flatten([{lists}]) AS counts FROM {source} GROUP BY place"
        return f"FROM (SELECT place, unnest(range({bins})) AS bin, unnest(counts) AS n FROM ({counted})) WHERE n > 0"
    searches = ",\n".join(_bin(rows, *each) for each in zip(attributes, offsets, strict=True))
    cells = f"SELECT {place} AS place, w, label, {rows.table.engine.unnest.format(searches)} AS bin FROM {source}"
    return f"SELECT place, bin, {rows.sums(rows.amounts)} FROM ({cells}) AS cells GROUP BY place, bin"


def _edges(rows: EngineRows, attribute: FineBinner) -> list[str]:
    edges: Sequence[Any] = attribute.edges if isinstance(attribute, Quantiles) else attribute.levels[:-1]
    return [rows.dialect.literal(each, attribute.feature.kind) for each in edges]


def _histogram(rows: EngineRows, attribute: FineBinner) -> str:
    """A list with a count for each bin. DuckDB leaves out an empty last bin, and gives NULL for no values."""
    if not (isinstance(attribute, Quantiles) and attribute.edges):
        return _counts(f"CAST({_bin(rows, attribute, 0)} AS BIGINT)", f"range({attribute.size})")
    value = rows.values[attribute.feature.name]
    present = _counts(value, f"[{', '.join(_edges(rows, attribute))}]")
    return f"list_resize(list_prepend(count(*) - count({value}), coalesce({present}, [])), {attribute.size}, 0)"


def _counts(value: str, edges: str) -> str:
    return f"CAST(map_values(histogram({value}, {edges})) AS BIGINT[])"


def _bin(rows: EngineRows, attribute: FineBinner, offset: int) -> str:
    """A binary search. Text compares by its bytes, which is the order of its levels."""
    value, edges = rows.values[attribute.feature.name], _edges(rows, attribute)

    def search(low: int, high: int) -> str:
        if low == high:
            return str(offset + 1 + low)
        middle = (low + high) // 2
        return f"CASE WHEN {value} <= {edges[middle]} THEN {search(low, middle)} ELSE {search(middle + 1, high)} END"

    return f"CASE WHEN {value} IS NULL THEN {offset} ELSE {search(0, len(edges))} END"
