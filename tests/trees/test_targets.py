"""The road from rows to pruned rules knows the target only through `Target`. A number takes it too."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from rulec.core.constraints import Constraints
from rulec.core.model import Model
from rulec.core.progress import no_progress
from rulec.core.schema import Feature, Kind, Schema
from rulec.core.settings import Settings
from rulec.core.target import Number
from rulec.data.table import Dataset, OrderedColumn, Table, categories
from rulec.engines.avc import EngineCounts, attributes_of
from rulec.engines.statistics import EngineStatistics
from rulec.engines.stored import StoredTable
from rulec.evaluate.figures import measure
from rulec.evaluate.match import holding
from rulec.evaluate.statistics import MemoryStatistics
from rulec.passes.conditions import drop_conditions
from rulec.passes.context import Context
from rulec.passes.order import sort_by_estimate
from rulec.passes.redundancy import deduplicate
from rulec.search.accuracy_rows import SearchData
from rulec.trees.grower import grow
from rulec.trees.memory import MemoryCounts
from rulec.trees.subtrees import prune_cost_complexity, prune_reduced_error
from tests.support.stored import store

ZONES = ("a", "b", "c", "d")
CART = Settings(algorithm="cart", min_leaf=10)


def fares(seed=0, rows=800, *, weighted=False):
    """A long trip pays 20, a short one in the zones a and c 8, and any other -2."""
    rng = np.random.default_rng(seed)
    km, hour, zone = rng.integers(20, size=rows), rng.integers(24, size=rows), rng.integers(4, size=rows)
    fare = np.select([km > 9, zone % 2 == 0], [20, 8], -2) + rng.integers(-2, 3, size=rows) / 2
    features = (Feature("km", Kind.NUMBER), Feature("hour", Kind.NUMBER), Feature("zone", Kind.TEXT, ZONES))
    columns = {"km": OrderedColumn(km * 1.0), "hour": OrderedColumn(hour * 1.0), "zone": categories(zone, ZONES)}
    weights = rng.integers(1, 4, size=rows) * 1.0 if weighted else None
    return Dataset(Schema(Number("fare"), features), Table(columns, rows), fare, weights)


def tree_of(data, settings=CART):
    return grow(MemoryCounts(data), data.schema, settings)


def predictions(rules, data):
    return np.select([holding(each.conditions, data.table) for each in rules.rules], [r.outcome for r in rules.rules])


@pytest.mark.parametrize("weighted", [False, True])
def test_the_grower_makes_the_regression_tree_that_scikit_learn_does(weighted):
    data = fares(weighted=weighted).without({"zone"})
    inputs = np.column_stack([each.values for each in data.table.columns.values()])
    theirs = DecisionTreeRegressor(max_depth=4, random_state=0).fit(inputs, data.labels, data.weights)
    rules = tree_of(data, Settings(algorithm="cart", max_depth=4)).to_rules()
    assert len(rules.rules) > 10 and predictions(rules, data) == pytest.approx(theirs.predict(inputs))


def test_each_way_to_stop_or_trim_leaves_the_planted_fares():
    data = fares()
    full = tree_of(data)
    assert len(full.to_rules().rules) > 30
    assert len(prune_reduced_error(full, fares(seed=1)).nodes) < len(full.nodes) / 2
    for tree in (prune_cost_complexity(full, 0.05), tree_of(data, replace(CART, chi_square=1e-4))):
        outcomes = sorted(rule.outcome for rule in tree.to_rules().rules)
        assert outcomes == pytest.approx([-2, 8, 20], abs=0.15)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_passes_drop_the_conditions_that_only_fit_noise(weighted):
    data = fares(weighted=weighted)
    paths = tree_of(data, replace(CART, min_leaf=25)).to_rules()
    searched = SearchData(data, np.zeros((1, 1)), data, np.zeros((1, data.rows)), np.ones(1))
    context = Context(searched.covers, searched, CART, Constraints(), [].append, no_progress)
    rules = sort_by_estimate(deduplicate(drop_conditions(paths, context), context), context)
    assert rules.condition_count < paths.condition_count
    for rule in rules.rules:
        assert {each.feature for each in rule.conditions} >= ({"km"} if rule.outcome > 15 else {"km", "zone"})

    measured = measure(Model.of(rules), MemoryStatistics(data), CART.confidence_bound).rules
    estimates = list(map(context.estimate, measured))
    assert estimates == sorted(estimates, reverse=True) and estimates[0] < 0
    for rule in measured:
        rows = holding(rule.conditions, data.table)
        sums = [data.row_weights[rows] @ data.labels[rows] ** power for power in range(3)]
        assert rule.statistics.matched == pytest.approx(sums, rel=0.06)


@pytest.mark.parametrize("weighted", [False, True])
def test_an_engine_gives_the_tree_and_the_statistics_that_memory_does(engines, weighted):
    data, engine, name = fares(weighted=weighted), engines("duckdb"), f"fares_{weighted:d}"
    given = zip(data.table.as_rows(), data.labels.tolist(), data.row_weights.tolist(), strict=True)
    storages = {"km": "double", "hour": "double", "zone": "text", "fare": "double", "trips": "double"}
    store(engine, name, storages, [row | {"fare": fare, "trips": trips} for row, fare, trips in given])
    table, columns = StoredTable(engine, name, name, 10**7, no_progress), {each: each for each in data.table.columns}
    stored = EngineStatistics(table, data.schema, columns, "fare", "trips" if weighted else None)

    settings = replace(CART, max_depth=4)
    tree = grow(EngineCounts(stored, attributes_of(stored, data), np.ones(1), 0), data.schema, settings)
    assert len(tree.nodes) > 15 and tree == tree_of(data, settings)
    rules = Model.of(tree.to_rules())
    found, expected = (np.array(list(each.rule_statistics(rules))) for each in (stored, MemoryStatistics(data)))
    assert found == pytest.approx(expected)
