"""Labels made-up rows with a forest and a network, blended as suits the real rows that each has not seen."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.data.table import Dataset, Table
from rulec.learn.attributes import QUANTILE_BINS, OrderedAttribute, encode
from rulec.learn.forest import Forest
from rulec.learn.made_up import donors
from rulec.learn.network import network_inputs, network_shares

_MADE_PER_REAL, _FEWEST, _MOST = 12, 8000, 60_000
_MOST_CELLS = 6_000_000
_TREES, _NETWORKS = 100, 4
_ENTRIES_AT_ONCE = 300_000


@dataclass(frozen=True)
class Lesson:
    """`table` has the real rows, then the made-up ones. For the latter, `shares` has the teacher's class shares, a row
    per class, and `origin` the real row that each started as."""

    table: Table
    shares: Floats
    origin: Integers


def lesson(data: Dataset, seed: int) -> Lesson:
    rng, real = np.random.default_rng(seed), data.rows
    attributes, bins = encode(data, QUANTILE_BINS)
    ordered = np.array([isinstance(each, OrderedAttribute) for each in attributes], np.bool_)
    made = min(int(np.clip(_MADE_PER_REAL * real, _FEWEST, _MOST)), _MOST_CELLS // len(bins))
    origin = np.concatenate([np.arange(real), np.resize(rng.permutation(real), made)])
    sources = [np.concatenate([origin[:real], rows]) for rows in donors(bins, ordered, origin[real:], rng)]
    names = [each.feature.name for each in attributes]
    table = Table(
        {name: data.table.columns[name].take(rows) for name, rows in zip(names, sources, strict=True)}, len(origin)
    )
    bins = np.stack([column[rows] for column, rows in zip(bins, sources, strict=True)])

    at_once = int(np.clip(_ENTRIES_AT_ONCE // len(origin), 1, _TREES // 4))
    forest = Forest(data, bins, ordered, origin)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        votes = pool.map(lambda each: forest.votes(at_once, each), rng.spawn(-(-_TREES // at_once)))
        by_forest = sum(votes, np.full(1, 1e-9))
    by_forest /= by_forest.sum(axis=0)

    points, weights = network_inputs(attributes, bins, real), data.row_weights
    fold = rng.permutation(real)[origin] % _NETWORKS
    by_network = np.empty_like(by_forest)
    for each in range(min(_NETWORKS, real)):
        seen = np.flatnonzero(fold[:real] != each)
        asked = points[fold == each]
        by_network[:, fold == each] = network_shares(
            points[seen], data.labels[seen], weights[seen], len(by_forest), asked, rng
        )

    # The blend with the least squared error on the real rows.
    apart, missed = (by_network - by_forest)[:, :real], np.eye(len(by_forest))[:, data.labels] - by_forest[:, :real]
    trust = np.clip((apart * missed).sum(axis=0) @ weights / (np.square(apart).sum(axis=0) @ weights + 1e-12), 0, 1)
    return Lesson(table, (trust * by_network + (1 - trust) * by_forest)[:, real:], origin[real:])
