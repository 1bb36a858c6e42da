"""rulec as a scikit-learn classifier and regressor."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.metrics import r2_score
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from rulec import api
from rulec.core.arrays import Floats
from rulec.core.errors import RulecError, RulecNote
from rulec.core.settings import DECLARED, Algorithm, ClassWeights, Costs, Effort, Settings, offered_by
from rulec.core.target import LossName
from rulec.data.sources.memory import collected, positional_names
from rulec.ruleset import RuleSet


class _RuleEstimator(BaseEstimator):  # type: ignore[misc]
    """What the two share. Each lists its settings in its own signature, where scikit-learn looks for them."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _table(self, X: Any, *, reset: bool) -> Any:
        """A frame stays as it is, with its text and its missing values."""
        X = collected(X)
        if not hasattr(X, "columns"):
            has_text = any(isinstance(each, str) for each in np.asarray(X, object).flat) if _may_hold_text(X) else False
            X = check_array(X, dtype=object if has_text else "numeric", accept_sparse="csr", ensure_all_finite=False)
        validate_data(self, X, reset=reset, skip_check_array=True)
        if hasattr(X, "columns") and not hasattr(self, "feature_names_in_"):
            return X.set_axis(range(X.shape[1]), axis=1) if hasattr(X, "set_axis") else X.to_numpy()
        return X

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """`groups` say whose each row is, in place of the column `group`."""
        X = self._table(X, reset=True)
        if y is None:
            raise RulecError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        name = getattr(y, "name", None)
        labels = self._labels(column_or_1d(y, warn=True))
        check_consistent_length(X, labels)
        weights = None if sample_weight is None else _check_sample_weight(sample_weight, labels)
        if weights is not None and not weights.any():
            raise RulecError("Every sample weight is zero. Give some row a weight above zero.")
        target = labels.view(_Named)
        target.name = name
        own = {name: getattr(self, name) for name in self._get_param_names() if name in DECLARED}
        if groups is not None:
            own["group"] = column_or_1d(groups)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RulecNote)  # A search would repeat them for every fit.
            fit = self._learn if self.estimator is None else self._convert
            self.rules_ = fit(X, target, own | {"weights": weights, "seed": self.random_state or 0})
        return self

    def _learn(self, X: Any, target: Any, settings: dict[str, Any]) -> RuleSet:
        is_numbers = not hasattr(X, "columns") and X.dtype != object
        numeric = [each for each in positional_names(X.shape[1]) if is_numbers and each not in self.categorical]
        return api.learn(X, target, numeric=numeric, **settings)

    def _convert(self, X: Any, target: Any, settings: dict[str, Any]) -> RuleSet:
        labels, offered = np.asarray(target), offered_by("import")
        if settings.get("rank") is None and self.algorithm != "additive":
            offered = [each for each in offered if each != "algorithm"]
        for name in (each for each in settings if each not in (*offered, "class_weight")):
            if settings[name] not in (getattr(Settings, name), "fast"):
                raise RulecError(f"{name} is for rulec's own tree. With an estimator, set that up instead.")
        settings["weights"] = _with_class_weights(labels, settings["weights"], settings.get("class_weight"))
        self.estimator_ = self._fit_wrapped(X, labels, settings["weights"])
        given = {name: value for name, value in settings.items() if name in offered}
        return api.from_model(self.estimator_, X, target, holdout=None, **given)

    def _fit_wrapped(self, X: Any, labels: Any, weights: Floats | None) -> Any:
        model = last = clone(self.estimator)
        route = ""
        unseeded = [
            name for name, value in model.get_params().items() if name.endswith("random_state") and value is None
        ]
        model.set_params(**dict.fromkeys(unseeded, self.random_state))
        while hasattr(last, "steps") or hasattr(last, "refit"):
            name, last = last.steps[-1] if hasattr(last, "steps") else ("", last.estimator)
            route += name and f"{name}__"
        return model.fit(X, labels, **({} if weights is None else {f"{route}sample_weight": weights}))


class RuleClassifier(ClassifierMixin, _RuleEstimator):  # type: ignore[misc]
    """Learns a short list of rules, which is `rules_` once fitted. The settings are those of `rulec.learn`.

    Given `estimator`, it fits a clone of that, and post-prunes or distils it.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        algorithm: Algorithm = Settings.algorithm,
        effort: Effort = Settings.effort,
        prune: bool = Settings.prune,
        max_rules: int | None = None,
        max_depth: int | None = None,
        min_leaf: float | None = None,
        confidence: float | None = None,
        brevity: float = Settings.brevity,
        max_conditions: int | None = None,
        min_support: float = Settings.min_support,
        costs: Costs = None,
        class_weight: ClassWeights = None,
        categorical: Collection[str] = (),
        group: Any = None,
        time: Any = None,
        let: Mapping[str, str] | None = None,
        asserts: Collection[str] = (),
        start: Any = None,
        rank: Any = None,
        budget: float | None = None,
        min_precision: float | None = None,
        scale: Sequence[float] | None = None,
        value: str | None = None,
        review_cost: float = Settings.review_cost,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.algorithm = algorithm
        self.effort = effort
        self.prune = prune
        self.max_rules = max_rules
        self.max_depth = max_depth
        self.min_leaf = min_leaf
        self.confidence = confidence
        self.brevity = brevity
        self.max_conditions = max_conditions
        self.min_support = min_support
        self.costs = costs
        self.class_weight = class_weight
        self.categorical = categorical
        self.group = group
        self.time = time
        self.let = let
        self.asserts = asserts
        self.start = start
        self.rank = rank
        self.budget = budget
        self.min_precision = min_precision
        self.scale = scale
        self.value = value
        self.review_cost = review_cost
        self.random_state = random_state

    def _labels(self, y: Any) -> Any:
        labels = check_array(y, ensure_2d=False, dtype=None)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise RulecError("The target has one class only. Rules tell classes apart, so give rows of at least two.")
        return labels

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        found = self.rules_.predict(self._table(X, reset=False))
        labels: NDArray[Any] = self.classes_[np.searchsorted(np.array(self.rules_.classes, found.dtype), found)]
        return labels

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.rules_.predict_proba(self._table(X, reset=False))


class RuleRegressor(RegressorMixin, _RuleEstimator):  # type: ignore[misc]
    """Learns rules or an additive model for a number, which is `rules_` once fitted, or distils `estimator`.

    `exposure` names a column of X. Then y is the count or amount over it, and `predict` gives the rate for one unit.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        algorithm: Algorithm = Settings.algorithm,
        loss: LossName | None = None,
        exposure: str | None = None,
        effort: Effort = Settings.effort,
        prune: bool = Settings.prune,
        max_rules: int | None = None,
        max_depth: int | None = None,
        min_leaf: float | None = None,
        confidence: float | None = None,
        brevity: float = Settings.brevity,
        max_conditions: int | None = None,
        min_support: float = Settings.min_support,
        categorical: Collection[str] = (),
        group: Any = None,
        time: Any = None,
        let: Mapping[str, str] | None = None,
        asserts: Collection[str] = (),
        start: Any = None,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.algorithm = algorithm
        self.loss = loss
        self.exposure = exposure
        self.effort = effort
        self.prune = prune
        self.max_rules = max_rules
        self.max_depth = max_depth
        self.min_leaf = min_leaf
        self.confidence = confidence
        self.brevity = brevity
        self.max_conditions = max_conditions
        self.min_support = min_support
        self.categorical = categorical
        self.group = group
        self.time = time
        self.let = let
        self.asserts = asserts
        self.start = start
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss in ("poisson", "gamma")
        return tags

    def _labels(self, y: Any) -> Any:
        return check_array(y, ensure_2d=False, dtype=np.float64, ensure_min_samples=2, input_name="y")

    def _learn(self, X: Any, target: Any, settings: dict[str, Any]) -> RuleSet:
        """A loss makes a number of any target, and so does an exposure, or a file to start from that has one."""
        if all(settings[name] is None for name in ("loss", "exposure", "start")):
            settings["loss"] = "squared"
        return super()._learn(X, target, settings)

    def _convert(self, X: Any, target: Any, settings: dict[str, Any]) -> RuleSet:
        if self.exposure is not None:
            raise RulecError("The estimator would not know the exposure. Give y as a rate, and that as sample_weight.")
        return super()._convert(X, target, settings)

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.rules_.predict(self._table(X, reset=False))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of what is expected over each row's exposure."""
        units = 1 if self.exposure is None else np.asarray(X[self.exposure], np.float64)
        return float(r2_score(y, self.predict(X) * units, sample_weight=sample_weight))


class _Named(np.ndarray[Any, Any]):
    """Labels that remember their column's name, which the rules then use."""

    name: object = None


def _with_class_weights(labels: Any, weights: Floats | None, class_weight: ClassWeights) -> Any:
    if class_weight is None:
        return weights
    return compute_sample_weight(class_weight, labels) * (1 if weights is None else weights)


def _may_hold_text(X: Any) -> bool:
    return isinstance(X, list | tuple) or getattr(getattr(X, "dtype", None), "kind", "") in ("O", "U")
