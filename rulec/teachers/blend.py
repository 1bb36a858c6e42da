"""Labels synthetic rows with a forest and a network, blended as suits the real rows that each has not seen.

The network sees the slanted and smooth boundaries that trees only approach in steps.
"""

from collections.abc import Sequence

import numpy as np

from rulec.core.arrays import Floats, Integers, Mask
from rulec.core.impurity import gini
from rulec.core.threads import thread_pool
from rulec.data.bins import FineBinner, Quantiles
from rulec.data.table import Dataset
from rulec.teachers.munge import SyntheticRows

_NETWORKS = 4  # Each sees three quarters of the rows, and labels the rest.
_ENTRIES_AT_ONCE = 300_000  # Trees x rows: enough to spread numpy's cost per call, and few enough for the cache.

_IN_BAG = 0.7  # Each tree leaves the other rows out, so that it can vote on them.
# Random tests at a node, times the root of the number of columns. With fewer, the trees blur sharp rules.
_TRIES = 5
_LEAF_ROWS = 2  # Splitting a pair would only add a level.
_RETRIES = 3  # After so many draws with no test that parts them, a node's rows are taken as alike.

# The network is sized to fit in a fraction of a second; a high rate makes up for the few steps.
_HIDDEN, _BATCH, _RATE, _DECAY = 64, 128, 0.02, 1.0
_FEWEST_STEPS, _MOST_STEPS, _WARM_UP = 400, 4000, 30
_CATEGORIES_SEEN = 32  # The commonest. Rarer ones would widen the layer for few rows.

_BEYOND_CHANCE = 1.96  # Standard deviations.


def blended_shares(data: Dataset, synthetic: SyntheticRows, trees: int, rng: np.random.Generator) -> Floats:
    """A row per class and a column per row, the real ones first. No model votes on a row that it has seen."""
    real, origin, bins = data.rows, synthetic.origin, synthetic.bins
    unit = _units(data)
    at_once = int(np.clip(_ENTRIES_AT_ONCE // len(origin), 1, trees // 2))
    forest = ExtraTrees(data, bins, synthetic.ordered, origin)
    points, weights = network_inputs(synthetic.attributes, bins, real), data.row_weights
    with thread_pool() as pool:
        votes = pool.map(lambda each: forest.votes(at_once, each), rng.spawn(-(-trees // at_once)))
        by_network = network_shares(points, rng.permutation(unit.max() + 1)[unit[origin]] % _NETWORKS, data, rng)
        by_forest = sum(votes, np.full(1, 1e-9))
    by_forest /= by_forest.sum(axis=0)

    # The blend with the least squared error on the real rows.
    apart, missed = (by_network - by_forest)[:, :real], np.eye(len(by_forest))[:, data.labels] - by_forest[:, :real]
    trust = np.clip((apart * missed).sum(axis=0) @ weights / (np.square(apart).sum(axis=0) @ weights + 1e-12), 0, 1)
    return np.asarray(trust * by_network + (1 - trust) * by_forest)


def beats_chance(risks: Floats, events: Floats | Mask, weights: Floats) -> bool:
    """Whether risks that were given unseen rank the events better than chance (the Cochran-Armitage test of trend).

    Two like rows each vote on the other, so their luck counts twice, which doubles the variance.
    """
    rate, apart = np.average(events, weights=weights), risks - np.average(risks, weights=weights)
    deviation = np.sqrt(2 * rate * (1 - rate) * (weights @ apart**2))
    return bool(weights @ (apart * events) > _BEYOND_CHANCE * deviation)


def _units(data: Dataset) -> Integers:
    """A model that has seen a row's group has as good as seen the row. A lone group can only be parted by rows."""
    groups = None if data.groups is None else np.unique(data.groups, return_inverse=True)[1]
    return groups if groups is not None and groups.any() else np.arange(data.rows)


class ExtraTrees:
    """After Geurts, Ernst and Wehenkel. It keeps no trees: the rows to label ride along as they grow.

    `bins` has the real rows, then the synthetic ones. `origin` gives the real row behind each of either.
    """

    def __init__(self, data: Dataset, bins: Integers, ordered: Mask, origin: Integers) -> None:
        self._data, self._ordered, self._origin = data, ordered, origin
        self._bins, self._total = bins.ravel(), bins.shape[1]
        self._weights, self._unit = data.row_weights, _units(data)
        self._tries = max(3, round(_TRIES * len(bins) ** 0.5))

    def votes(self, trees: int, rng: np.random.Generator) -> Floats:
        """A row per class. A tree votes only on rows whose origin it has not seen, or it would repeat their noise."""
        classes = len(self._data.schema.classes)
        bag = rng.random((trees, self._unit.max() + 1)) < _IN_BAG
        bag[~bag.any(axis=1), 0] = True
        bag = bag[:, self._unit]
        (node, rows), (at, riders) = np.nonzero(bag), np.nonzero(~bag[:, self._origin])
        votes = np.zeros((self._total, classes))
        stalled = np.zeros(trees, np.int64)
        while len(rows):
            nodes = len(stalled)
            cells = self._data.labels[rows] * nodes + node
            counts = np.bincount(cells, self._weights[rows], classes * nodes).reshape(-1, nodes).astype(np.float64)
            shares, sizes = counts / counts.sum(axis=0), np.bincount(node, minlength=nodes)
            stops = (shares.max(axis=0) > 1 - 1e-9) | (sizes <= _LEAF_ROWS) | (stalled > _RETRIES)
            arrived = stops[at]
            np.add.at(votes, riders[arrived], shares.T[at[arrived]])
            number, going = np.cumsum(~stops) - 1, ~stops[node]
            rows, node, riders, at = rows[going], number[node[going]], riders[~arrived], number[at[~arrived]]
            splits, column, pivot = self._best_tests(rows, node, counts[:, ~stops], sizes[~stops], rng)
            # A node that found no test tries again at the next level.
            first = np.cumsum(1 + splits) - 1 - splits
            node = first[node] + (self._passes(rows, node, column, pivot) & splits[node])
            at = first[at] + (self._passes(riders, at, column, pivot) & splits[at])
            order = np.argsort(node, kind="stable")
            rows, node = rows[order], node[order]
            stalled = np.repeat(np.where(splits, 0, stalled[~stops] + 1), 1 + splits)
        return votes.T

    def _best_tests(
        self, rows: Integers, node: Integers, counts: Floats, sizes: Integers, rng: np.random.Generator
    ) -> tuple[Mask, Integers, Integers]:
        """For each node, whether one of a few random tests parts its rows, and the best one's column and bin."""
        nodes, starts = len(sizes), np.cumsum(sizes) - sizes
        cells, weights = self._data.labels[rows] * nodes + node, self._weights[rows]
        best, column, pivot = np.full(nodes, np.inf), np.zeros(nodes, np.int64), np.zeros(nodes, self._bins.dtype)
        for _ in range(self._tries if nodes else 0):
            tried = rng.integers(len(self._ordered), size=nodes)
            one, other = (self._bins[tried * self._total + rows[starts + rng.integers(sizes)]] for _ in range(2))
            cut = np.where(self._ordered[tried], (one.astype(np.int64) + other) // 2, one).astype(self._bins.dtype)
            passing = np.where(self._passes(rows, node, tried, cut), weights, 0.0)
            left = np.bincount(cells, passing, counts.size).reshape(-1, nodes).astype(np.float64)
            parts = (left.sum(axis=0) > 0) & (left.sum(axis=0) < counts.sum(axis=0) * (1 - 1e-9))
            cost = np.where(parts, gini(left) + gini(counts - left), np.inf)
            better = cost < best
            best[better], column[better], pivot[better] = cost[better], tried[better], cut[better]
        return np.isfinite(best), column, pivot

    def _passes(self, rows: Integers, node: Integers, column: Integers, pivot: Integers) -> Mask:
        least = np.where(self._ordered[column], 0, pivot)
        values = self._bins.take((column * self._total).take(node) + rows)
        passes: Mask = (values <= pivot.take(node)) & (values >= least.take(node))
        return passes


def network_inputs(attributes: Sequence[FineBinner], bins: Integers, real: int) -> Floats:
    """Numbers standardised on the `real` first rows, with their tails drawn in; a flag for each common category."""
    parts = []
    for attribute, column in zip(attributes, bins, strict=True):
        counts = np.bincount(column[:real], minlength=attribute.size)
        if isinstance(attribute, Quantiles) and counts[1:].any():
            values = np.clip(attribute.lows, -1e30, 1e30)
            values = values - np.average(values, weights=counts[1:])
            spread = np.average(values**2, weights=counts[1:]) ** 0.5 or 1
            parts.append(np.append(0, 2 * np.arcsinh(values / spread / 2))[column][:, None])
            parts += [(column == 0)[:, None]] if counts[0] else []
        else:
            common = np.argsort(-counts, kind="stable")[: min(_CATEGORIES_SEEN, np.count_nonzero(counts))]
            parts.append(column[:, None] == common)
    return np.hstack(parts, dtype=np.float64)


def _softmax(scores: Floats) -> Floats:
    shares: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares /= shares.sum(axis=-1, keepdims=True)
    return shares


def network_shares(points: Floats, fold: Integers, data: Dataset, rng: np.random.Generator) -> Floats:
    """Each point's class shares, a row per class, from a network that has not seen its fold of the real rows.

    The points start with those of `data`. The networks have one hidden layer, and are fitted side by side by Adam.
    """
    classes, folds = len(data.schema.classes), int(fold.max()) + 1
    hidden = _HIDDEN + 4 * classes
    shapes = ((points.shape[1], hidden), (1, hidden), (hidden, classes), (1, classes))
    drawn = (rng.normal(size=(folds, *shape)) / sum(shape) ** 0.5 for shape in shapes)
    layers = [each if each.shape[1] > 1 else np.zeros_like(each) for each in drawn]  # The biases start at 0.
    first, first_bias, second, second_bias = layers
    means, squares = ([np.zeros_like(each) for each in layers] for _ in range(2))
    seen = data.rows * (folds - 1) / folds
    steps, shrink, truth = int(np.clip(seen // 4, _FEWEST_STEPS, _MOST_STEPS)), _DECAY / seen, np.eye(classes)
    weights = (np.where(fold[: data.rows] == each, 0, data.row_weights) for each in range(folds))
    batches = np.stack([rng.choice(data.rows, (steps, _BATCH), p=each / each.sum()) for each in weights], axis=1)
    for step, rows in enumerate(batches, 1):
        inputs = points[rows]
        active = np.maximum(inputs @ first + first_bias, 0)
        error = (_softmax(active @ second + second_bias) - truth[data.labels[rows]]) / _BATCH
        inner = np.where(active > 0, error @ second.mT, 0.0)
        slopes = (
            inputs.mT @ inner + shrink * first,
            inner.sum(axis=1, keepdims=True),
            active.mT @ error + shrink * second,
            error.sum(axis=1, keepdims=True),
        )
        rate = _RATE * min(step / _WARM_UP, 1) * (1 - step / steps)
        for layer, mean, square, slope in zip(layers, means, squares, slopes, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            layer -= rate * mean / (np.sqrt(square) + 1e-7)
    shares = np.empty((len(points), classes))
    for each in range(folds):
        active = np.maximum(points[fold == each] @ first[each] + first_bias[each], 0)
        shares[fold == each] = _softmax(active @ second[each] + second_bias[each])
    # Matrix products differ in their last digits between machines. Rounding keeps that out of the rules.
    return shares.T.round(3)
