"""A fitted scikit-learn decision tree, and the pipeline before it, exactly."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from rulec.core.errors import RulecError, RulecWarning, counted, listing
from rulec.core.schema import Label, Schema
from rulec.core.tree import Node, Split, Tree
from rulec.data.memory import positional_names
from rulec.importers.derived import Declared, Derived, Sources, folding_dummies
from rulec.importers.imported import Imported, Weighting
from rulec.importers.sklearn_pipeline import Matrix, is_a, require_fitted, through, unwrapped
from rulec.importers.steps import FLOAT32, at_most

_NODE_FIELDS = {"left_child", "right_child", "feature", "threshold", "impurity", "n_node_samples",
                "weighted_n_node_samples", "missing_go_to_left"}  # fmt: skip


@contextmanager
def _quietly() -> Iterator[None]:
    """The steps are tried on odd values, and on arrays without names, which they would warn of."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    for each in caught:
        if isinstance(each.message, RulecWarning):
            warnings.warn(each.message, stacklevel=3)


def import_sklearn(model: Any, target: str, declared: Declared) -> Imported:
    steps, final = unwrapped(model)
    name = type(final).__name__
    if is_a(final, "RegressorMixin"):
        raise RulecError(
            f"The {name} predicts numbers, and rules predict classes. Group the target, and fit a classifier."
        )
    if not is_a(final, "DecisionTreeClassifier"):
        raise RulecError(
            f"Cannot import a {name} exactly. Give a DecisionTreeClassifier or an ExtraTreeClassifier, alone or at "
            "the end of a Pipeline; or learn rules from the data, with this model's predictions as the target."
        )
    require_fitted(final)
    if final.n_outputs_ != 1:
        raise RulecError("The tree has several outputs. Fit one tree per output.")
    inputs = folding_dummies(_input_names(steps[0][1] if steps else final, declared), declared.dummies)
    with _quietly():
        matrix = Matrix(inputs)
        for step_name, step in steps:
            matrix = through(step_name, step, matrix)
        if len(matrix.columns) != final.n_features_in_:
            raise RulecError(f"The {name} was fitted on other columns than its pipeline gives. Fit them together.")
        sources = Sources((each.source for each in inputs), matrix.columns, declared)
        schema = Schema(target, _classes(final), tuple(sources.features.values()))
        tree = _tree(final, schema, sources, matrix.columns)
    rules, leaves = tree.to_rules(), [leaf for leaf, _ in tree.leaves()]
    unused = len(rules.with_default) - len(leaves)
    rows = dict(zip(map(id, tree.nodes), final.tree_.n_node_samples.tolist(), strict=True))
    weighting = None
    if not np.allclose(final.tree_.weighted_n_node_samples, final.tree_.n_node_samples):
        weighting = Weighting(final.class_weight, (*(rows[id(leaf)] for leaf in leaves), *[0] * unused))
    counts = (*(leaf.counts for leaf in leaves), *[(0.0,) * len(schema.classes)] * unused)
    source = f"{name} in its pipeline" if steps else name
    return Imported(source, rules, counts, True, rows[id(tree.nodes[0])], tree, weighting)


def _input_names(first: Any, declared: Declared) -> list[str]:
    while is_a(first, "Pipeline"):
        first = next(step for _, step in first.steps if not isinstance(step, str | None))
    if not hasattr(first, "n_features_in_"):
        require_fitted(first)
    own = getattr(first, "feature_names_in_", positional_names(first.n_features_in_))
    names = [str(name) for name in (own if declared.names is None else declared.names)]
    if len(set(names)) != len(own) or len(names) != len(own):
        raise RulecError(
            f"The model has {counted(len(own), 'input')}, so it needs as many distinct names: {listing(names)}."
        )
    return names


def _classes(model: Any) -> tuple[Label, ...]:
    labels = [each.item() if isinstance(each, np.generic) else each for each in model.classes_.tolist()]
    labels = [int(each) if isinstance(each, float) and each.is_integer() else each for each in labels]
    if not all(isinstance(each, Label) for each in labels):
        raise RulecError(f"Classes are text, whole numbers or booleans, not {listing(labels, 3)}. Fit on them as text.")
    return tuple(labels)


def _tree(model: Any, schema: Schema, sources: Sources, columns: Sequence[Derived]) -> Tree:
    tree = model.tree_
    has_categories = getattr(model, "categorical_features", None) is not None
    if has_categories or set(tree.__getstate__()["nodes"].dtype.names) != _NODE_FIELDS:
        raise RulecError("The tree has categorical splits, or nodes of an unknown layout. Fit it behind an encoder.")
    inner = np.flatnonzero(tree.children_left != -1)
    children = np.column_stack([tree.children_left, tree.children_right])[inner]
    if (children <= inner[:, None]).any() or (children >= tree.node_count).any():
        raise RulecError("The tree's nodes do not form a tree, so its file is damaged. Save it again.")
    rounded = [column.then(FLOAT32) for column in columns]
    tests = zip(tree.feature[inner], tree.threshold[inner].tolist(), tree.missing_go_to_left[inner], strict=True)
    conditions = sources.conditions([(rounded[j], at_most(cut, missing=bool(left))) for j, cut, left in tests])
    values = tree.value[:, 0]
    counts = values / values.sum(axis=1, keepdims=True) * tree.weighted_n_node_samples[:, None]
    nodes = [
        Node(tuple(each), None, best)
        for each, best in zip(counts.tolist(), values.argmax(axis=1).tolist(), strict=True)
    ]
    for index, pair, condition in zip(inner.tolist(), children.tolist(), conditions, strict=True):
        split = Split(condition.feature, (condition.values, ~condition.values), tuple(pair))
        nodes[index] = replace(nodes[index], split=split)
    return Tree(schema, tuple(nodes))
