"""An XGBoost model, from the document that the library saves."""

import copy
import json
import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, pairwise
from typing import Any

import numpy as np

from rulec.core.errors import NotExact, RulecError, note, shown
from rulec.core.model import Link
from rulec.core.numbers import format_number
from rulec.core.steps import FLOAT32, Replace
from rulec.core.values import NumberSet, excluding
from rulec.data.sources.memory import positional_names
from rulec.importers.derived import Declared, Derived
from rulec.importers.ensemble import (
    GAMMA,
    IDENTITY,
    LOGISTIC,
    POISSON,
    BareBooster,
    BareRegressor,
    Ensemble,
    Fork,
    Leaf,
    Objective,
    RawTree,
    labelled_codes,
    truncating_to,
)
from rulec.importers.imported import warn_if_newer
from rulec.importers.sklearn.pipeline import Matrix, is_a, unwrapped

_TESTED_VERSION = (3, 4)
_OF_CLASSES = ("binary:logistic", "reg:logistic", "multi:softprob", "multi:softmax")
_ERRORS = ("squarederror", "squaredlogerror", "pseudohubererror", "absoluteerror", "quantileerror")
_OF_NUMBERS = {f"reg:{each}": IDENTITY for each in _ERRORS}
_OF_NUMBERS |= {"count:poisson": POISSON, "reg:tweedie": POISSON, "reg:gamma": GAMMA}
_OF_NUMBERS |= {"reg:logistic": LOGISTIC, "binary:logistic": LOGISTIC}


def _doubles(numbers: Any) -> Any:
    """The file has the shortest digits of float32 numbers."""
    return np.array(numbers, np.float32).astype(np.float64).tolist()


class XgBoost(Ensemble):
    rounding = 2.0**-23

    def __init__(self, document: Any, declared: Declared, live: Any = None) -> None:
        """The estimator stops at the best round, and a bare booster does not. A file says which saved it.

        Unless an estimator says which it is, a model of one probability is a classifier.
        """
        learner = document["learner"]
        self._settings, self._declared = learner["learner_model_param"], declared
        self._objective = objective = learner["objective"]["name"]
        stops_early = None if live is None else hasattr(live, "get_booster")
        saved_by = json.loads(learner["attributes"].get("scikit_learn", "{}")).get("_estimator_type")
        if stops_early:
            is_regressor = is_a(live, "XGBRegressor")
        else:
            is_regressor = objective not in _OF_CLASSES or (live is None and saved_by == "regressor")
        known = _OF_NUMBERS if is_regressor else _OF_CLASSES
        if objective not in known or int(self._settings.get("num_target", 1)) > 1:
            raise NotExact(f"Cannot import XGBoost's {objective}, or several targets. Use one of {', '.join(known)}.")
        booster = learner["gradient_booster"]
        if booster["name"] not in ("gbtree", "dart"):
            raise NotExact(f"XGBoost's {booster['name']} has no trees. Give the model itself, and data to distil it.")
        forest = booster.get("gbtree", booster)["model"]
        # DART's weights are beside the trees since version 3.3, and were around them before.
        self._weights = _doubles(forest.get("weight_drop") or booster.get("weight_drop") or [1] * len(forest["trees"]))
        self._is_binary = "logistic" in objective
        is_coded = "c" in learner.get("feature_types", ()) and not forest.get("cats", {}).get("enc")
        if is_coded and not declared.categories:
            note("The model has no labels for its categories, so the rules test codes. To name them, give categories.")
        names = learner.get("feature_names") or positional_names(int(self._settings["num_feature"]))
        classes = range(2 if self._is_binary else int(self._settings["num_class"]))
        super().__init__(forest, "XGBoost model", names, () if is_regressor else classes)
        if (best := learner["attributes"].get("best_iteration")) is not None:
            if stops_early is None:
                stops_early = "scikit_learn" in learner["attributes"]
                note(f"Took {'the best round, as the estimator' if stops_early else 'all rounds, as a booster'} would.")
            per_round = int(forest["gbtree_model_param"].get("num_parallel_tree", 1)) * max(
                int(self._settings["num_class"]), 1
            )
            ends = forest.get("iteration_indptr") or range(0, len(self._weights) + 1, per_round)
            self._weights = self._weights[: ends[int(best) + 1] if stops_early else None]
        if declared.stores_zeros and declared.missing_value != 0:
            raise RulecError(
                "The sparse matrix stores some zeros. XGBoost takes those for 0 and the others for missing, and rules "
                "cannot tell them apart. Call its eliminate_zeros(), or give an array with NaN for what it leaves out."
            )
        self._sentinel = declared.missing_value

    @property
    def objective(self) -> Objective:
        return _OF_NUMBERS[self._objective]

    @property
    def offset_note(self) -> str:
        return (
            "The rules equal XGBoost's predict without a base_margin. If the model was fitted with one, such as the "
            f"logarithm of an exposure, that replaced its base_score: for one unit's rate, change BASE "
            f"{format_number(self.base()[0])} to 0."
        )

    @classmethod
    def from_file(cls, document: Any, declared: Declared) -> "XgBoost":
        warn_if_newer("XGBoost", list(document.get("version", ())), _TESTED_VERSION)
        return cls(document, declared)

    @classmethod
    def of(cls, model: Any, declared: Declared) -> "XgBoost":
        is_estimator = hasattr(model, "get_booster")
        if is_estimator and not model.__sklearn_is_fitted__():
            raise RulecError(f"The {type(model).__name__} is not fitted. Call fit first.")
        booster = model.get_booster() if is_estimator else model
        found = cls(json.loads(booster.save_raw("json")), declared, model)
        if is_estimator and found._sentinel is None and model.missing is not None and not math.isnan(model.missing):
            found._sentinel = float(model.missing)
        return found

    def runnable(self, whole: Any) -> Any:
        if hasattr(whole, "inplace_predict"):
            return (BareBooster if self.classes else BareRegressor)(partial(self._answers, whole))
        if self._declared.missing_value is not None:
            whole = copy.deepcopy(whole)
            unwrapped(whole)[1].missing = self._declared.missing_value
        return whole

    def _answers(self, booster: Any, rows: Any) -> Any:
        from scipy.special import softmax

        missing = math.nan if self._sentinel is None else self._sentinel
        if len(self.classes) < 2 or self._is_binary:
            return booster.inplace_predict(rows, missing=missing)
        return softmax(booster.inplace_predict(rows, missing=missing, predict_type="margin"), axis=1)

    def columns(self, matrix: Matrix) -> Sequence[Derived]:
        columns = []
        for index, column in enumerate(matrix.columns):
            if labels := self._categories(index, column.source):
                stored = self.model.get("cats", {}).get("enc")
                column = labelled_codes(column, labels, is_stored=bool(stored and len(stored[index]["values"])))
            if matrix.is_sparse:  # What a sparse matrix leaves out is missing.
                column = column.then(Replace(NumberSet.points([0.0]), None))
            column = column.then(FLOAT32)
            if self._sentinel is not None:
                column = column.then(Replace(NumberSet.points(_doubles([self._sentinel])), None))
            columns.append(column)
        return columns

    def _categories(self, index: int, name: str) -> Sequence[Any]:
        """Empty where the column holds numbers, or the codes themselves."""
        stored = self.model.get("cats", {}).get("enc")
        if given := list(self._declared.categories.get(name, ())):
            if not (_could_be(given, stored[index]) if stored else len(given) > self._highest_code(index)):
                raise RulecError(
                    f"The categories given for {shown(name)} are not the model's. Give all of them, in the order "
                    "of their codes: that of the training frame's cat.categories."
                )
            return given
        if not stored:
            return ()
        values, offsets = list(stored[index]["values"]), stored[index].get("offsets")
        if offsets and any(not 0 <= each < 128 for each in values):
            raise RulecError(
                f"XGBoost does not keep the categories of {shown(name)} whole, as some are not ASCII. "
                "Give all of them, in their order, as categories (--category COL=VALUE)."
            )
        return [bytes(values[start:stop]).decode() for start, stop in pairwise(offsets)] if offsets else values

    def _highest_code(self, index: int) -> int:
        sets = ((tree, *each) for tree in self.model["trees"] for each in _category_sets(tree).items())
        return max(
            (code for tree, node, codes in sets if tree["split_indices"][node] == index for code in codes), default=0
        )

    def base(self) -> Leaf:
        scores = _doubles(self._settings["base_score"].strip("[]").split(","))
        if self._is_binary:
            return {self.lone_position: math.log(scores[0] / (1 - scores[0]))}
        if not self.classes:
            return {0: math.log(scores[0]) if self.objective.link is Link.EXP else scores[0]}
        return dict(enumerate(scores)) if len(scores) > 1 else {}

    def trees(self, columns: Sequence[Derived]) -> Iterator[RawTree]:
        for tree, group, weight in zip(self.model["trees"], self.model["tree_info"], self._weights, strict=False):
            yield dict(_nodes(tree, columns, self.lone_position if self._is_binary else group, weight))


def _could_be(given: Sequence[Any], stored: Any) -> bool:
    """Of text, XGBoost keeps the UTF-8 of all labels in a row, cut off after as many bytes as they have characters."""
    if not stored.get("offsets"):
        return len(stored["values"]) in (0, len(given))
    kept = bytes(each % 256 for each in stored["values"])
    return len(given) == len(stored["offsets"]) - 1 and "".join(map(str, given)).encode().startswith(kept)


def _category_sets(tree: Any) -> dict[int, list[int]]:
    parts = zip(*(tree.get(f"categories_{each}", ()) for each in ("nodes", "segments", "sizes")), strict=True)
    return {node: tree["categories"][start : start + size] for node, start, size in parts}


def _nodes(tree: Any, columns: Sequence[Derived], group: int, weight: float) -> Iterator[tuple[int, Fork | Leaf]]:
    """Only those that the root reaches: pruned nodes stay in the arrays."""
    numbers, width = _doubles(tree["split_conditions"]), int(tree["tree_param"].get("size_leaf_vector", 0))
    # Older versions keep a vector for every node. Newer ones keep the leaves' alone, at the place of the right child.
    is_by_leaf = "leaf_weights" in tree
    vectors = _doubles(tree["leaf_weights" if is_by_leaf else "base_weights"]) if width > 1 else []
    sets, reached = _category_sets(tree), [0]
    for index in islice(reached, len(numbers)):
        left, right = tree["left_children"][index], tree["right_children"][index]
        if left == -1:
            start = width * (right if is_by_leaf else index)
            scores = enumerate(vectors[start : start + width]) if vectors else [(group, numbers[index])]
            yield index, {label: weight * score for label, score in scores}
            continue
        values = (
            excluding(truncating_to(sets[index])) if index in sets else NumberSet.below(numbers[index], closed=False)
        )
        values = values.with_missing(bool(tree["default_left"][index]))
        yield index, Fork(columns[tree["split_indices"][index]], values, left, right)
        reached += [left, right]
