"""A fitted scikit-learn decision tree, exactly."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rulec.core.errors import RulecError
from rulec.core.schema import Schema
from rulec.core.tree import Node, Split, Tree
from rulec.importers.derived import Derived, Sources
from rulec.importers.ensemble import Fork
from rulec.importers.imported import Imported, Weighting
from rulec.importers.steps import at_most

_NODE_FIELDS = {"left_child", "right_child", "feature", "threshold", "impurity", "n_node_samples",
                "weighted_n_node_samples", "missing_go_to_left"}  # fmt: skip


def forks_of(model: Any, rounded: Sequence[Derived]) -> dict[int, Fork]:
    """The inner nodes. `rounded` are the columns as float32."""
    tree = model.tree_
    has_categories = getattr(model, "categorical_features", None) is not None
    if has_categories or set(tree.__getstate__()["nodes"].dtype.names) != _NODE_FIELDS:
        raise RulecError("The tree has categorical splits, or nodes of an unknown layout. Fit it behind an encoder.")
    inner = np.flatnonzero(tree.children_left != -1)
    children = np.column_stack([tree.children_left, tree.children_right])[inner]
    if (children <= inner[:, None]).any() or (children >= tree.node_count).any():
        raise RulecError("The tree's nodes do not form a tree, so its file is damaged. Save it again.")
    tests = zip(tree.feature[inner], tree.threshold[inner].tolist(), tree.missing_go_to_left[inner], strict=True)
    return {
        index: Fork(rounded[column], at_most(cut, missing=bool(goes_left)), left, right)
        for index, (left, right), (column, cut, goes_left) in zip(inner.tolist(), children.tolist(), tests, strict=True)
    }


def import_tree(final: Any, source: str, schema: Schema, sources: Sources, rounded: Sequence[Derived]) -> Imported:
    tree = _tree(final, schema, sources, rounded)
    rules, leaves = tree.to_rules(), [leaf for leaf, _ in tree.leaves()]
    unused = len(rules.with_default) - len(leaves)
    rows = dict(zip(map(id, tree.nodes), final.tree_.n_node_samples.tolist(), strict=True))
    weighting = None
    if not np.allclose(final.tree_.weighted_n_node_samples, final.tree_.n_node_samples):
        weighting = Weighting(final.class_weight, (*(rows[id(leaf)] for leaf in leaves), *[0] * unused))
    counts = (*(leaf.counts for leaf in leaves), *[(0.0,) * len(schema.classes)] * unused)
    return Imported(source, rules, counts, True, rows[id(tree.nodes[0])], tree, weighting)


def _tree(model: Any, schema: Schema, sources: Sources, rounded: Sequence[Derived]) -> Tree:
    tree, forks = model.tree_, forks_of(model, rounded)
    conditions = sources.conditions([(fork.column, fork.values) for fork in forks.values()])
    values = tree.value[:, 0]
    counts = values / values.sum(axis=1, keepdims=True) * tree.weighted_n_node_samples[:, None]
    nodes = [
        Node(tuple(each), None, best)
        for each, best in zip(counts.tolist(), values.argmax(axis=1).tolist(), strict=True)
    ]
    for (index, fork), condition in zip(forks.items(), conditions, strict=True):
        split = Split(condition.feature, (condition.values, ~condition.values), (fork.left, fork.right))
        nodes[index] = replace(nodes[index], split=split)
    return Tree(schema, tuple(nodes))
