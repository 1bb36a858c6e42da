"""scikit-learn's decision trees, forests and boosted trees, exactly."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.errors import NotExact, RulecError, counted, warn
from rulec.core.limits import FEW_ROWS
from rulec.core.model import Link, Model
from rulec.core.schema import Schema
from rulec.core.steps import FLOAT32, at_most
from rulec.core.tree import Node, Split, Tree
from rulec.core.values import NumberSet, ValueSet
from rulec.importers.derived import Derived, Sources
from rulec.importers.ensemble import GAMMA, IDENTITY, POISSON, Ensemble, Fork, Leaf, Objective, RawTree
from rulec.importers.imported import Imported, Weighting
from rulec.importers.sklearn.pipeline import Matrix, encoded, is_a

_NUMERIC, _BITSET, _HASH = range(3)  # The kinds of split, since scikit-learn 1.10.


def tree_columns(model: Any, columns: Sequence[Derived]) -> list[Derived]:
    """As a tree or a forest reads them: numbers as float32, and categories coded by an encoder of its own."""
    if getattr(model, "is_categorical_", None) is None:
        return [each.then(FLOAT32) for each in columns]
    marked = list(zip(columns, model.is_categorical_, strict=True))
    coded = encoded(model._categorical_encoder, [each for each, is_categorical in marked if is_categorical])
    return [next(coded) if is_categorical else each.then(FLOAT32) for each, is_categorical in marked]


def codes_in(bitset: Any) -> NumberSet:
    bits = np.unpackbits(np.ascontiguousarray(bitset).view(np.uint8), bitorder="little")
    return NumberSet.points(map(float, np.flatnonzero(bits)))


def forks_of(model: Any, columns: Sequence[Derived]) -> dict[int, Fork]:
    """The inner nodes. `columns` are what `tree_columns` gave."""
    tree = model.tree_
    inner = np.flatnonzero(tree.children_left != -1)
    children = np.column_stack([tree.children_left, tree.children_right])[inner]
    if (children <= inner[:, None]).any() or (children >= tree.node_count).any():
        raise RulecError("The tree's nodes do not form a tree, so its file is damaged. Save it again.")
    nodes = tree.__getstate__()["nodes"]
    return {
        index: Fork(columns[nodes[index]["feature"]], _going_left(tree, nodes[index]), left, right)
        for index, (left, right) in zip(inner.tolist(), children.tolist(), strict=True)
    }


def _going_left(tree: Any, node: Any) -> ValueSet:
    kind, missing = node["split_kind"] if "split_kind" in node.dtype.names else _NUMERIC, node["missing_go_to_left"]
    if kind == _NUMERIC:
        return at_most(float(node["threshold"]), missing=bool(missing))
    if kind == _BITSET:
        return codes_in(node["left_cat_bitset"]).with_missing(bool(missing))
    if kind != _HASH:
        raise NotExact(f"The tree has splits of kind {kind}, which rulec does not know. Give data to distil it.")
    # An extra tree sends a code left by the last bit of its seeded hash, which is Wellons's lowbias32.
    mixed = np.arange(tree._n_categories[node["feature"]], dtype=np.uint32) ^ node["left_cat_bitset"][0]
    mixed = (mixed ^ mixed >> 16) * np.uint32(0x7FEB352D)
    mixed = (mixed ^ mixed >> 15) * np.uint32(0x846CA68B)
    return NumberSet.points(map(float, np.flatnonzero((mixed ^ mixed >> 16) & 1))).with_missing(bool(missing))


def import_tree(final: Any, source: str, schema: Schema, sources: Sources, columns: Sequence[Derived]) -> Imported:
    tree = _tree(final, schema, sources, columns)
    rules, leaves = tree.to_rules(), [leaf for leaf, _ in tree.leaves()]
    unused = len(rules.with_default) - len(leaves)
    rows = dict(zip(map(id, tree.nodes), final.tree_.n_node_samples.tolist(), strict=True))
    if schema.is_numeric:
        if few := sum(rows[id(leaf)] < FEW_ROWS for leaf in leaves):
            warn(
                f"{counted(few, 'leaf', 'leaves')} of the tree came from under {FEW_ROWS} rows, so exact rules tell "
                f"those rows' values, as the tree does. Before you share them, fit with min_samples_leaf={FEW_ROWS}."
            )
        return Imported(source, Model.of(rules), (None,) * len(rules.with_default), True, rows[id(tree.nodes[0])], tree)
    weighting = None
    if not np.allclose(final.tree_.weighted_n_node_samples, final.tree_.n_node_samples):
        weighting = Weighting(final.class_weight, (*(rows[id(leaf)] for leaf in leaves), *[0] * unused))
    counts = (*(leaf.statistics for leaf in leaves), *[(0.0,) * len(schema.classes)] * unused)
    return Imported(source, Model.of(rules), counts, True, rows[id(tree.nodes[0])], tree, weighting)


def _nodes(tree: Any, schema: Schema) -> list[Node]:
    """Without their splits."""
    values, weights = tree.value[:, 0], tree.weighted_n_node_samples[:, None]
    if schema.is_numeric:  # The impurity is the variance under the usual criterion. No figure is made from it.
        statistics = weights * np.column_stack([np.ones(len(values)), values, values**2 + tree.impurity[:, None]])
        outcomes = values[:, 0].tolist()
    else:
        statistics = values / values.sum(axis=1, keepdims=True) * weights
        outcomes = [schema.classes[best] for best in values.argmax(axis=1)]
    return [Node(tuple(each), None, outcome) for each, outcome in zip(statistics.tolist(), outcomes, strict=True)]


def _tree(model: Any, schema: Schema, sources: Sources, columns: Sequence[Derived]) -> Tree:
    nodes, forks = _nodes(model.tree_, schema), forks_of(model, columns)
    conditions = sources.conditions([(fork.column, fork.values) for fork in forks.values()])
    for (index, fork), condition in zip(forks.items(), conditions, strict=True):
        split = Split(condition.feature, (condition.values, ~condition.values), (fork.left, fork.right))
        nodes[index] = replace(nodes[index], split=split)
    return Tree(schema, tuple(nodes))


def _raw_tree(member: Any, columns: Sequence[Derived], classes: Sequence[int], points: Floats) -> RawTree:
    """`points` has a row per node and a column for each of the `classes`."""
    forks = forks_of(member, columns)
    return {
        index: forks.get(index) or dict(zip(classes, row, strict=True)) for index, row in enumerate(points.tolist())
    }


class Forest(Ensemble):
    """The points are the leaves' class shares, so the totals are what the forest averages. Numbers are divided here."""

    class_link = Link.SHARE

    def columns(self, matrix: Matrix) -> Sequence[Derived]:
        return tree_columns(self.model, matrix.columns)

    def trees(self, columns: Sequence[Derived]) -> Iterator[RawTree]:
        divisor = 1 if self.classes else len(self.model.estimators_)
        for member in self.model.estimators_:
            yield _raw_tree(member, columns, range(len(self.classes) or 1), member.tree_.value[:, 0] / divisor)


class AdaBoost(Ensemble):
    """Each vote is scaled so that the softmax of the totals is the model's probability."""

    def trees(self, columns: Sequence[Derived]) -> Iterator[RawTree]:
        if getattr(self.model, "algorithm", None) == "SAMME.R":
            raise NotExact(
                f"The {self.source} uses SAMME.R, which scikit-learn dropped in 1.6, the oldest version that rulec "
                'supports. Fit it with algorithm="SAMME", or give data to distil it.'
            )
        count, weights = len(self.classes), self.model.estimator_weights_
        scale = count / max(count - 1, 1) ** 2 / weights.sum()
        for member, weight in zip(self.model.estimators_, weights, strict=False):
            if not is_a(member, "DecisionTreeClassifier"):
                raise NotExact(f"The {self.source} boosts a {type(member).__name__}. Give data to distil it.")
            if getattr(member, "is_categorical_", None) is not None:
                raise NotExact(f"The trees of the {self.source} have categorical_features. Fit it behind an encoder.")
            votes = np.eye(count)[member.tree_.value[:, 0].argmax(axis=1)]
            yield _raw_tree(member, columns, range(count), votes * (weight * scale))


class GradientBoosting(Ensemble):
    @property
    def last_wins_ties(self) -> bool:
        return len(self.classes) == 2

    @property
    def _scale(self) -> float:
        """Under the exponential loss, the log-odds are twice the score."""
        return 2.0 if self.model.loss == "exponential" else 1.0

    def base(self) -> Leaf:
        if self.model.init not in (None, "zero"):
            raise NotExact(f"The {self.source} starts from a model of its own. Give data to distil it.")
        return self.per_class(self._scale * self.model._raw_predict_init(np.zeros((1, len(self.names))))[0])

    def trees(self, columns: Sequence[Derived]) -> Iterator[RawTree]:
        for members in self.model.estimators_:
            for index, member in enumerate(members, self.lone_position if len(members) == 1 else 0):
                points = self._scale * (self.model.learning_rate * member.tree_.value[:, 0])
                yield _raw_tree(member, columns, [index], points)


class HistGradientBoosting(Ensemble):
    @property
    def objective(self) -> Objective:
        return {"poisson": POISSON, "gamma": GAMMA}.get(self.model.loss, IDENTITY)

    def columns(self, matrix: Matrix) -> Sequence[Derived]:
        """It reads doubles, and puts the categorical columns first, coded by an encoder of its own."""
        if self.model.is_categorical_ is None:
            return matrix.columns
        marked = list(zip(matrix.columns, self.model.is_categorical_, strict=True))
        encoder = self.model._preprocessor.named_transformers_["encoder"]
        coded = encoded(encoder, [each for each, is_categorical in marked if is_categorical])
        return [*coded, *(each for each, is_categorical in marked if not is_categorical)]

    def base(self) -> Leaf:
        return self.per_class(self.model._baseline_prediction.ravel())

    def trees(self, columns: Sequence[Derived]) -> Iterator[RawTree]:
        for members in self.model._predictors:
            for index, member in enumerate(members, self.lone_position if len(members) == 1 else 0):
                yield {
                    at: {index: node["value"]} if node["is_leaf"] else _fork(member, node, columns)
                    for at, node in enumerate(member.nodes)
                }


def _fork(member: Any, node: Any, columns: Sequence[Derived]) -> Fork:
    missing = bool(node["missing_go_to_left"])
    values = at_most(float(node["num_threshold"]), missing=missing)
    if node["is_categorical"]:
        values = codes_in(member.raw_left_cat_bitsets[node["bitset_idx"]]).with_missing(missing)
    return Fork(columns[node["feature_idx"]], values, int(node["left"]), int(node["right"]))
