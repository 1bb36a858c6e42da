"""A LightGBM model, from the text that the library saves."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rulec.core.errors import NotExact, RulecError, counted, listing, note
from rulec.core.steps import at_most
from rulec.core.values import Interval, NumberSet, ValueSet
from rulec.data.sources.memory import positional_names
from rulec.importers.derived import Declared, Derived
from rulec.importers.ensemble import (
    GAMMA,
    IDENTITY,
    LOGISTIC,
    POISSON,
    BareBooster,
    Ensemble,
    Fork,
    Leaf,
    Objective,
    RawTree,
    labelled_codes,
    truncating_to,
)
from rulec.importers.imported import warn_if_newer
from rulec.importers.sklearn.pipeline import Matrix, is_a

_ZEROS = NumberSet((Interval(-1.0000000180025095e-35, 1.0000000180025095e-35),))  # All count as 0.
_TESTED_FORMAT = (4,)
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NOTHING_IS_MISSING, _ZERO_IS_MISSING = 0, 1
_OF_CLASSES = ("binary", "multiclass", "cross_entropy")
_OF_NUMBERS = dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile", "mape"), IDENTITY)
_OF_NUMBERS |= {"poisson": POISSON, "tweedie": POISSON, "gamma": GAMMA, "binary": LOGISTIC, "cross_entropy": LOGISTIC}

Places = tuple[int, ...]
_ADVICE = "give the training frame as data, or the labels of each such column as categories (--category COL=VALUE)"


@dataclass(frozen=True)
class Seen:
    """What the model says of a column: `info` is its categories' codes, its range as [least:most], or none."""

    name: str
    info: str
    is_marked: bool  # It is split by sets of codes, which a column of integers can be too.

    def could_hold(self, labels: Sequence[Any]) -> bool:
        numbers = [] if self.info == "none" else map(float, self.info.strip("[]").split(":"))
        least = 0 if self.info.startswith("[") else -1
        return all(each.is_integer() and least <= each < max(len(labels), 1) for each in numbers)


def _entries(block: str) -> dict[str, list[str]]:
    return {key: values.split(" ") for key, _, values in (line.partition("=") for line in block.splitlines())}


class LightGbm(Ensemble):
    has_underscored_names = True

    def __init__(self, text: str, declared: Declared, *, is_regressor: bool | None = None) -> None:
        """Unless an estimator says which it is, a model of one probability is a classifier."""
        forest, self._rest = text.replace("\r\n", "\n").split("\nend of trees\n")
        self._head, *trees = map(_entries, re.split(r"\nTree=\d+\n", forest))
        objective, *settings = self._head.get("objective", ["custom objective"])
        is_regressor = objective not in _OF_CLASSES if is_regressor is None else is_regressor
        if objective not in (known := _OF_NUMBERS if is_regressor else _OF_CLASSES):
            raise NotExact(f"Cannot import LightGBM's {objective}. Use one of {', '.join(known)}.")
        if "sqrt" in settings:
            raise NotExact("With reg_sqrt, LightGBM squares its sum. Give the model itself, and data to distil it.")
        self._objective = objective
        if any(tree.get("is_linear") == ["1"] for tree in trees):
            raise NotExact(
                "The leaves of this LightGBM model are linear. Give the model itself, and data to distil it."
            )
        if declared.missing_value is not None:
            raise RulecError("A LightGBM model says itself which values are missing. Leave out missing_value.")
        self._declared, self._per_round = declared, int(self._head["num_tree_per_iteration"][0])
        self._scale = float(dict(each.split(":") for each in settings if ":" in each).get("sigmoid", 1))
        self._scale /= len(trees) / self._per_round if "average_output" in self._head else 1
        names = self._head["feature_names"]
        names = positional_names(len(names)) if names == [f"Column_{at}" for at in range(len(names))] else names
        super().__init__(trees, "LightGBM model", names, () if is_regressor else range(max(self._per_round, 2)))

    @property
    def objective(self) -> Objective:
        return _OF_NUMBERS[self._objective]

    @property
    def offset_note(self) -> str:
        return (
            "LightGBM does not save an init_score, so the rules leave it out, as predict does. If it was the logarithm "
            "of an exposure, they give the rate for one unit."
        )

    @classmethod
    def from_file(cls, text: str, declared: Declared) -> "LightGbm":
        if version := re.search(r"^version=v(\d+)", text, re.MULTILINE):
            warn_if_newer("LightGBM", [int(version[1])], _TESTED_FORMAT)
        return cls(text, declared)

    @classmethod
    def of(cls, model: Any, declared: Declared) -> "LightGbm":
        if hasattr(model, "model_to_string"):
            return cls(model.model_to_string(), declared)
        if not model.__sklearn_is_fitted__():
            raise RulecError(f"The {type(model).__name__} is not fitted. Call fit first.")
        found = cls(model.booster_.model_to_string(), declared, is_regressor=is_a(model, "LGBMRegressor"))
        if not found.classes:
            return found
        if len(model.classes_) != len(found.classes):
            raise RulecError("The LGBMClassifier was fitted on a single class. Fit it on at least two.")
        found.classes = model.classes_.tolist()
        return found

    def runnable(self, whole: Any) -> Any:
        return BareBooster(whole.predict) if self.classes and hasattr(whole, "model_to_string") else whole

    def columns(self, matrix: Matrix) -> Sequence[Derived]:
        listed = re.search(r"^pandas_categorical:(.*)", self._rest, re.MULTILINE)
        stored, given = (listed and json.loads(listed[1])) or [], self._declared.categories
        labels = {at: list(given[each.source]) for at, each in enumerate(matrix.columns) if each.source in given}
        if stored:
            in_data = {each.replace(" ", "_") for each in self._declared.category_columns}
            hinted = tuple(at for at, each in enumerate(matrix.columns) if each.source.replace(" ", "_") in in_data)
            labels = dict(zip(category_places(self._seen(matrix), stored, labels, hinted), stored, strict=True))
        return [
            labelled_codes(each, labels[at], is_stored=bool(stored)) if labels.get(at) else each
            for at, each in enumerate(matrix.columns)
        ]

    def _seen(self, matrix: Matrix) -> list[Seen]:
        chosen = re.search(r"^\[categorical_feature: (.*)\]", self._rest, re.MULTILINE)
        marked = chosen[1].split(",") if chosen else []
        return [
            Seen(column.source, info, str(at) in marked or info[0] not in "[n")
            for at, (column, info) in enumerate(zip(matrix.columns, self._head["feature_infos"], strict=True))
        ]

    def trees(self, columns: Sequence[Derived]) -> Iterator[RawTree]:
        for number, tree in enumerate(self.model):
            label = number % self._per_round if self._per_round > 1 else self.lone_position
            inner = len(tree["leaf_value"]) - 1
            nodes: dict[int, Fork | Leaf] = {
                inner + leaf: {label: self._scale * float(value)} for leaf, value in enumerate(tree["leaf_value"])
            }
            for at in range(inner):
                children = (int(tree[side][at]) for side in ("left_child", "right_child"))
                left, right = (child if child >= 0 else inner + ~child for child in children)
                nodes[at] = Fork(columns[int(tree["split_feature"][at])], _going_left(tree, at), left, right)
            yield nodes


def _going_left(tree: dict[str, list[str]], at: int) -> ValueSet:
    decision, threshold = int(tree["decision_type"][at]), float(tree["threshold"][at])
    if decision & _CATEGORICAL:
        start, stop = map(int, tree["cat_boundaries"][int(threshold) : int(threshold) + 2])
        words = enumerate(map(int, tree["cat_threshold"][start:stop]))
        codes = [32 * place + bit for place, word in words for bit in range(32) if word >> bit & 1]
        return truncating_to(codes, above_minus_one=True)
    by_default, missing_type = bool(decision & _DEFAULT_LEFT), decision >> 2 & 3
    takes_zero = by_default if missing_type == _ZERO_IS_MISSING else threshold >= 0
    values = at_most(threshold, missing=takes_zero if missing_type == _NOTHING_IS_MISSING else by_default)
    return values | _ZEROS if takes_zero else values & ~_ZEROS


def category_places(
    columns: Sequence[Seen], stored: Sequence[Sequence[Any]], given: Collection[int], in_data: Places
) -> Places:
    """The column of each `stored` list. The user has `given` some, and `in_data` are those of the user's frame."""

    def fits(at: int, labels: Sequence[Any]) -> bool:
        return columns[at].could_hold(labels)

    def fits_well(at: int, labels: Sequence[Any]) -> bool:
        # A range of 0 to 1 is no evidence, since every flag has it.
        spans_all = len(labels) > 2 and columns[at].info == f"[0:{len(labels) - 1}]"
        return fits(at, labels) and (spans_all or at in usual)

    def is_possible(places: Places) -> bool:
        return len(places) == len(stored) and set(given) <= set(places) and all(map(fits, places, stored))

    usual = tuple(at for at, each in enumerate(columns) if each.is_marked or at in given)
    if is_possible(in_data):
        return in_data
    if len(possible := _placements(len(columns), stored, given, fits)) == 1:
        return possible[0]
    if is_possible(usual) and _placements(len(columns), stored, given, fits_well) == [usual]:
        note(
            f"Took {listing((columns[at].name for at in usual), 30)} for the frame's category columns, as they are "
            f"unless categorical_feature named others. If it did, {_ADVICE}."
        )
        return usual
    raise NotExact(
        f"The LightGBM model lists the labels of {counted(len(stored), 'category column')}, such as "
        f"{listing(stored[0], 3)}, and does not say which they are. To settle it, {_ADVICE}."
    )


def _placements(
    count: int, stored: Sequence[Sequence[Any]], given: Collection[int], fits: Callable[[int, Sequence[Any]], bool]
) -> list[Places]:
    """Up to two ways to give the lists, in order, to columns that include the `given` ones."""
    by_length: list[list[Places]] = [[()], *([] for _ in stored)]
    for at in range(count):
        taking = [
            [(*places, at) for places in shorter] if shorter and fits(at, labels) else []
            for shorter, labels in zip(by_length, stored, strict=False)
        ]
        by_length = [
            (taken if at in given else taken + passed)[:2]
            for taken, passed in zip([[], *taking], by_length, strict=True)
        ]
    return by_length[-1]
