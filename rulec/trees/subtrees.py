"""Pruning of whole subtrees, before any rule is made."""

from collections.abc import Sequence

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.tree import Tree
from rulec.data.table import Dataset
from rulec.evaluate.match import matches


def _best_stops(tree: Tree, cost_as_leaf: Sequence[float]) -> tuple[set[int], int]:
    """The nodes to make leaves for the smallest subtree whose leaves cost least in all, and how many it has."""
    cost, leaves = list(cost_as_leaf), [1] * len(tree.nodes)
    collapsed = set()
    for index in reversed(range(len(tree.nodes))):
        if split := tree.nodes[index].split:
            below = sum(cost[child] for child in split.children)
            if cost[index] <= below + 1e-9:
                collapsed.add(index)
            else:
                cost[index], leaves[index] = below, sum(leaves[child] for child in split.children)
    return collapsed, leaves[0]


def _cheapest(tree: Tree, cost_as_leaf: Sequence[float]) -> Tree:
    return tree.collapse(_best_stops(tree, cost_as_leaf)[0])


def _errors_as_leaves(tree: Tree) -> Floats:
    return tree.schema.target.least_error(np.array([node.statistics for node in tree.nodes]).T.copy())


def _weight(tree: Tree) -> float:
    return float(tree.schema.target.weight(np.array(tree.nodes[0].statistics)))


def prune_cost_complexity(tree: Tree, alpha: float) -> Tree:
    """Minimises the training error rate + alpha x leaves."""
    return _cheapest(tree, (_errors_as_leaves(tree) + alpha * _weight(tree)).tolist())


def prune_to_size(tree: Tree, most_leaves: int) -> Tree:
    """Raises the cost of a leaf until few enough are left."""
    if sum(node.split is None for node in tree.nodes) <= most_leaves:
        return tree
    errors, cost = _errors_as_leaves(tree), 0.0
    while (found := _best_stops(tree, (errors + cost).tolist()))[1] > most_leaves:
        cost = 1.3 * cost + 0.1
    return tree.collapse(found[0])


def prune_reduced_error(tree: Tree, validation: Dataset) -> Tree:
    """Minimises the errors on rows that the tree was not grown from."""
    reaching: dict[int, Integers] = {0: np.arange(validation.rows)}
    errors = []
    for index, node in enumerate(tree.nodes):
        rows = reaching.pop(index)
        errors.append(float(validation.schema.target.error(validation.statistics(rows), tree.label(node))))
        if node.split:
            column = validation.table.columns[node.split.feature].take(rows)
            for values, child in zip(node.split.branches, node.split.children, strict=True):
                reaching[child] = rows[matches(values, column)]
    return _cheapest(tree, errors)
