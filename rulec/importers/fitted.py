"""A fitted estimator and the pipeline before it, or a booster: its inputs, its target and its importer."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from rulec.core.errors import NotExact, RulecError, RulecWarning, counted, listing, note, warn
from rulec.core.model import Link
from rulec.core.rules import Provenance
from rulec.core.schema import Label, Schema
from rulec.core.target import Classes, Number
from rulec.data.sources.memory import positional_names
from rulec.importers.boosters.ebm import Ebm
from rulec.importers.boosters.lightgbm import LightGbm
from rulec.importers.boosters.xgboost import XgBoost
from rulec.importers.derived import Declared, Derived, Sources, folding_dummies
from rulec.importers.ensemble import Ensemble
from rulec.importers.imported import Imported, scope_of
from rulec.importers.self_check import ExactImport, Input, LiveModel, require_agreement
from rulec.importers.sklearn import trees
from rulec.importers.sklearn.gaussian import GaussianBayes
from rulec.importers.sklearn.linear import Linear
from rulec.importers.sklearn.pipeline import Matrix, is_a, require_fitted, through, unwrapped
from rulec.importers.sklearn.trees import import_tree, tree_columns

_ENSEMBLES: dict[str, type[Ensemble]] = {
    "BaseForest": trees.Forest,
    "BaseGradientBoosting": trees.GradientBoosting,
    "BaseHistGradientBoosting": trees.HistGradientBoosting,
    "AdaBoostClassifier": trees.AdaBoost,
    "GaussianNB": GaussianBayes,
    "LinearModel": Linear,
    "SGDRegressor": Linear,
    "_GeneralizedLinearRegressor": Linear,
    "LogisticRegression": Linear,
    "ExplainableBoostingClassifier": Ebm,
    "ExplainableBoostingRegressor": Ebm,
}


@contextmanager
def _quietly() -> Iterator[None]:
    """The steps are tried on odd values, and on arrays without names, which they would warn of."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    for each in caught:
        if isinstance(each.message, RulecWarning):
            warnings.warn(each.message, stacklevel=3)


def import_fitted(model: Any, target: str, declared: Declared) -> Imported:
    if declared.otherwise is not None:
        warn("otherwise has no effect here: it is for the rows on which a PMML model is silent.")
    try:
        return _imported(model, target, declared)
    except (AttributeError, LookupError) as error:
        if isinstance(model, Ensemble):  # Read from a file, whose reader has its own message.
            raise
        raise NotExact(
            f"The {type(model).__name__} is not built as rulec expects ({error!r:.100}), so it may be from a version "
            "of its library that rulec does not know. Give data for rules that stand in for it."
        ) from error


def _imported(model: Any, target: str, declared: Declared) -> Imported:
    steps, final = unwrapped(model)
    ensemble = _ensemble(final, declared)
    own = list(ensemble.names) if ensemble and not steps else _own_names(steps[0][1] if steps else final)
    inputs = folding_dummies(_input_names(own, declared), declared.dummies)
    source = (ensemble.source if ensemble else type(final).__name__) + (" in its pipeline" if steps else "")
    is_sparse = declared.is_sparse and all(_takes_sparse(step) for _, step in steps)
    with _quietly():
        matrix = Matrix(inputs, is_sparse)
        coded: list[Derived] = []
        for step_name, step in steps:
            matrix = through(step_name, step, matrix, coded)
        if len(matrix.columns) != (len(ensemble.names) if ensemble else final.n_features_in_):
            raise RulecError(f"The {source} was fitted on other columns than it is given. Fit the steps together.")
        columns = ensemble.columns(matrix) if ensemble else tree_columns(final, matrix.columns)
        sources = Sources((each.source for each in inputs), columns, declared)
        classes = ensemble.classes if ensemble else _own_classes(final)
        labels = _labels(classes, declared.classes)
        loss = ensemble.objective.loss if ensemble and not classes else "squared"
        predicted = Classes(target, tuple(sorted(labels))) if classes else Number(target, loss)
        schema = Schema(predicted, tuple(sources.features.values()))
        if ensemble:
            origin = Provenance(f"{source}, exact{scope_of(declared.whole_numbers)}")
            card = ensemble.scorecard(schema, labels, sources, columns, origin)
            imported = Imported(source, card, has_underscored_names=ensemble.has_underscored_names and not steps)
            if card.link is Link.EXP and ensemble.offset_note:
                note(ensemble.offset_note)
        else:
            imported = import_tree(final, source, schema, sources, columns)
        if model is not ensemble:  # Of a file, there is nothing to run.
            fed = dict(zip(own, inputs, strict=True))
            uses = _uses([*inputs, *coded, *columns])
            runnable = ensemble.runnable(model) if ensemble else model
            live = LiveModel(runnable, fed, uses, is_sparse=is_sparse, is_numeric=schema.is_numeric)
            named = dict(zip(classes, labels, strict=True))
            require_agreement(
                live, ExactImport(imported, named, declared.whole_numbers, ensemble.rounding if ensemble else 0)
            )
    return imported


def _takes_sparse(step: Any) -> bool:
    from sklearn.utils import get_tags

    return bool(get_tags(step).input_tags.sparse)


def _uses(columns: Sequence[Derived]) -> dict[str, Input]:
    by_source: dict[str, list[Derived]] = defaultdict(list)
    for column in columns:
        by_source[column.source].append(column)
    return {name: Input.of(uses) for name, uses in by_source.items()}


def _ensemble(final: Any, declared: Declared) -> Ensemble | None:
    """None for a single tree."""
    name, library = type(final).__name__, type(final).__module__.partition(".")[0]
    if isinstance(final, Ensemble):
        return final
    if is_a(final, "AdaBoostRegressor"):
        raise NotExact(
            f"The {name} takes a weighted median, which is no sum. Give data, for rules that stand in for it."
        )
    is_lightgbm = is_a(final, "LGBMClassifier", "LGBMRegressor")
    is_booster = is_lightgbm or is_a(final, "XGBClassifier", "XGBRegressor", "Booster")
    reader = next((each for kind, each in _ENSEMBLES.items() if is_a(final, kind)), None)
    is_tree = is_a(final, "DecisionTreeClassifier", "DecisionTreeRegressor")
    if not (is_booster or is_tree or (reader and hasattr(final, "predict"))):
        raise NotExact(f"Cannot import a {name} exactly. Give data, for rules that stand in for it.")
    if is_booster:
        return (LightGbm if library == "lightgbm" or is_lightgbm else XgBoost).of(final, declared)
    if declared.classes or declared.categories or declared.missing_value is not None:
        raise RulecError(f"classes, categories and missing_value are for XGBoost and LightGBM, not for a {name}.")
    require_fitted(final)
    if getattr(final, "n_outputs_", 1) != 1:
        raise RulecError(f"The {name} has several outputs. Fit one model per output.")
    return reader(final, name, _own_names(final), _own_classes(final)) if reader else None


def _own_classes(final: Any) -> list[Any]:
    return list(final.classes_.tolist()) if hasattr(final, "classes_") else []


def _own_names(first: Any) -> list[str]:
    while is_a(first, "Pipeline"):
        first = next(step for _, step in first.steps if not isinstance(step, str | None))
    if not hasattr(first, "n_features_in_"):
        require_fitted(first)
    return list(getattr(first, "feature_names_in_", positional_names(first.n_features_in_)))


def _input_names(own: Sequence[str], declared: Declared) -> list[str]:
    names = [str(name) for name in (own if declared.names is None else declared.names)]
    if len(set(names)) != len(own) or len(names) != len(own):
        raise RulecError(
            f"The model has {counted(len(own), 'input')}, so it needs as many distinct names: {listing(names)}."
        )
    return names


def _labels(own: Sequence[Any], given: Sequence[Any] | None) -> list[Label]:
    """In the model's order."""
    if given and not own:
        raise RulecError("The model predicts a number, so it has no classes to name. Leave that option out.")
    labels = [each.item() if isinstance(each, np.generic) else each for each in (own if given is None else given)]
    labels = [int(each) if isinstance(each, float) and each.is_integer() else each for each in labels]
    if not all(isinstance(each, Label) for each in labels) or len(set(map(type, labels))) > 1:
        raise RulecError(f"Classes are text, whole numbers or booleans, not {listing(labels, 3)}. Fit on them as text.")
    if not len(own) == len(labels) == len(set(labels)):
        raise RulecError(f"The model has {len(own)} classes, so it needs as many distinct names: {listing(labels)}.")
    return labels
