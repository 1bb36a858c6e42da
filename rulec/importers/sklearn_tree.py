"""A fitted scikit-learn decision tree, exactly."""

import math
from collections.abc import Sequence
from typing import Any

from rulec.core.errors import RulecError
from rulec.core.schema import Feature, Kind, Label, Schema
from rulec.core.tree import Node, Split, Tree
from rulec.core.values import NumberSet
from rulec.data.memory import positional_names
from rulec.importers.float32 import last_double_at_most


def import_tree(model: Any, target: str, feature_names: Sequence[str] | None) -> Tree:
    if not any(base.__name__ == "DecisionTreeClassifier" for base in type(model).__mro__):
        raise RulecError(f"Cannot import a {type(model).__name__}. Give a fitted DecisionTreeClassifier.")
    if not hasattr(model, "tree_"):
        raise RulecError(f"The {type(model).__name__} is not fitted. Call its fit method first.")
    if model.n_outputs_ != 1:
        raise RulecError("The tree has several outputs. Fit one tree per output.")
    names = list(getattr(model, "feature_names_in_", feature_names or positional_names(model.n_features_in_)))
    classes: list[Label] = [int(each) if isinstance(each, float) else each for each in model.classes_.tolist()]
    schema = Schema(target, tuple(classes), tuple(Feature(name, Kind.NUMBER) for name in names))

    tree = model.tree_
    shares = tree.value[:, 0] / tree.value[:, 0].sum(axis=1, keepdims=True)
    nodes = []
    for counts, left, right, feature, threshold, missing_left in zip(
        (shares * tree.weighted_n_node_samples[:, None]).tolist(),
        tree.children_left.tolist(),
        tree.children_right.tolist(),
        tree.feature.tolist(),
        tree.threshold.tolist(),
        tree.missing_go_to_left.tolist(),
        strict=True,
    ):
        split = None
        if left != -1:
            bound = math.inf if threshold == math.inf else last_double_at_most(threshold)
            lower = NumberSet.below(bound, closed=True).with_missing(bool(missing_left))
            split = Split(names[feature], (lower, ~lower), (left, right))
        nodes.append(Node(tuple(counts), split))
    return Tree(schema, tuple(nodes))
