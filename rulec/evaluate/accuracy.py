"""How well a model does, in one figure that knows how its rows were weighted, so that it can say so."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.fingerprint import logic_hash
from rulec.core.layout import figure, percent
from rulec.core.limits import FEW_ROWS
from rulec.core.model import Model
from rulec.core.target import Number
from rulec.core.validation import Validation
from rulec.data.table import Dataset
from rulec.evaluate.ranking import Gain, Ranking
from rulec.evaluate.residuals import Residuals, number_of, row_residuals
from rulec.evaluate.statistics import SufficientStatistics

_ROUNDING = 1e-13


@dataclass(frozen=True)
class Accuracy:
    """`right` and `rows` are weighted counts by true class. `factors` are the class weights within them."""

    right: Floats
    rows: Floats
    factors: Floats
    has_row_weights: bool

    @classmethod
    def of(cls, model: Model, data: SufficientStatistics) -> "Accuracy":
        confusion = data.confusions(model)[None]
        return cls(confusion.diagonal(), confusion.sum(axis=1), data.factors, data.has_row_weights)

    @classmethod
    def of_answers(cls, answers: Integers, data: Dataset) -> "Accuracy":
        rows = data.class_counts()
        return cls(data.class_counts(answers == data.labels), rows, np.ones(len(rows)), data.weights is not None)

    @classmethod
    def from_figures(cls, rules: Model, data: SufficientStatistics) -> "Accuracy":
        """Of rules that were just measured on `data`, which spares a pass over it."""
        right = np.zeros(len(data.schema.classes))
        for rule in rules.decision_rules:
            assert rule.statistics
            own = data.schema.class_index[rule.label]
            right[own] += rule.statistics.decided[own]
        return cls(right, data.statistics(), data.factors, data.has_row_weights)

    @property
    def value(self) -> float:
        """With every weight."""
        return min(float(self.right.sum() / self.rows.sum()), 1.0)

    @property
    def evidence(self) -> float:
        return float(self.rows.sum())

    @property
    def has_class_weights(self) -> bool:
        return bool(np.ptp(self.factors) > 0)

    @property
    def name(self) -> str:
        """Of `value`."""
        if self.has_class_weights:
            return "class-weighted accuracy"
        return "weighted accuracy" if self.has_row_weights else "accuracy"

    @property
    def plain(self) -> "Accuracy":
        """Without the class weights."""
        factors = np.where(self.factors > 0, self.factors, 1) if self.has_class_weights else 1
        return Accuracy(self.right / factors, self.rows / factors, np.ones(len(self.rows)), self.has_row_weights)

    def line(self, rows: str) -> str:
        if not self.has_class_weights:
            return f"{self.name.capitalize()} {percent(self.value)} on {rows}."
        return f"{self.plain.line(rows)} With the class weights, the weighted accuracy is {percent(self.value)}."


@dataclass(frozen=True)
class Deviance:
    """What accuracy is to classes. Its `value` is the share of the deviance that a model of a number explains."""

    sums: Residuals
    target: Number
    has_row_weights: bool

    @classmethod
    def of(cls, model: Model, data: SufficientStatistics) -> "Deviance":
        return cls(data.residuals(model)[0], number_of(model), data.has_row_weights)

    @classmethod
    def of_answers(cls, answers: Floats, data: Dataset) -> "Deviance":
        amounts = row_residuals(number_of(data), data.labels.astype(np.float64), answers, data.row_weights)
        return cls(Residuals(*amounts.sum(axis=1).tolist()), number_of(data), data.weights is not None)

    @property
    def value(self) -> float:
        """R², or D² in general. 0 if there is no deviance to explain."""
        return 1 - self.sums.deviance / self.sums.null_deviance if self.varies else 0.0

    @property
    def varies(self) -> bool:
        """Whether the actual numbers differ by more than rounding, which each loss measures in its own units."""
        of_mean = _ROUNDING * abs(self.sums.mean)
        noise = {"squared": of_mean**2, "poisson": of_mean, "gamma": _ROUNDING}[self.target.loss]
        return self.sums.null_deviance > self.sums.weight * noise

    @property
    def evidence(self) -> float:
        return self.sums.evidence(self.target)

    @property
    def mean(self) -> float:
        return self.sums.deviance / self.sums.weight

    @property
    def rmse(self) -> float:
        return math.sqrt(self.sums.squared / self.sums.weight)

    @property
    def mae(self) -> float:
        return self.sums.absolute / self.sums.weight

    @property
    def name(self) -> str:
        """Of `value`."""
        name = {"squared": "R²", "poisson": "Poisson deviance explained", "gamma": "gamma deviance explained"}
        is_weighted = self.has_row_weights and not self.target.exposure
        return f"weighted {name[self.target.loss]}" if is_weighted else name[self.target.loss]

    @property
    def title(self) -> str:
        return self.name[0].upper() + self.name[1:]

    @property
    def errors_text(self) -> str:
        deviance = "" if self.target.loss == "squared" else f" The mean deviance is {figure(self.mean)}."
        return f"The mean absolute error is {figure(self.mae)}, and the RMSE {figure(self.rmse)}.{deviance}"

    @property
    def text(self) -> str:
        """Of `value`, which rounding does not make perfect."""
        return self.text_of(self.value) if self.varies else "undefined"

    def text_of(self, share: float) -> str:
        value = min(share, 0.999) if share < 1 else 1.0
        return f"{value:z.3f}" if self.target.loss == "squared" else f"{value:z.2%}"

    def line(self, rows: str) -> str:
        opening = f"{self.title} {self.text} on {rows}."
        if self.target.loss == "squared":
            return f"{opening} {self.errors_text}"
        actual, expected = figure(self.sums.actual), figure(self.sums.expected)
        return f"{opening} The actual total is {actual}, against {expected} expected."


Performance = Accuracy | Deviance


def performance_of(model: Model, data: SufficientStatistics, *, is_measured: bool = False) -> Performance:
    """Rules that were just measured on `data` may spare a pass over it."""
    if model.schema.is_numeric:
        return Deviance.of(model, data)
    return Accuracy.from_figures(model, data) if is_measured else Accuracy.of(model, data)


def _recalled(recorded: dict[str, Any]) -> Performance:
    if "sums" in recorded:
        return Deviance(Residuals(**recorded["sums"]), Number(**recorded["target"]), recorded["has_row_weights"])
    counts = {name: np.array(each) for name, each in recorded.items() if isinstance(each, list)}
    return Accuracy(**{**recorded, **counts})


@dataclass(frozen=True)
class UnseenAccuracy:
    """`rows` says which they were. `ranking` counts no class weights."""

    method: Literal["held-out", "cross-validated"]
    accuracy: Performance
    rows: str
    ranking: Ranking | None = None

    def recorded_in(self, model: Model) -> Model:
        if isinstance(self.accuracy, Deviance) and self.accuracy.sums.rows < FEW_ROWS:
            return model
        results = asdict(self)
        results["accuracy"] = {name: np.asarray(each).tolist() for name, each in results["accuracy"].items()}
        return replace(model, validation=Validation(logic_hash(model), results))

    @classmethod
    def of(cls, model: Model) -> "UnseenAccuracy | None":
        """What its evidence records, unless it has been changed since."""
        if model.validation is None or model.validation.logic != logic_hash(model):
            return None
        results = dict(model.validation.results)
        results["accuracy"] = _recalled(results["accuracy"])
        if ranking := results["ranking"]:
            results["ranking"] = Ranking(**{**ranking, "gains": tuple(Gain(**each) for each in ranking["gains"])})
        return cls(**results)

    def lines(self) -> list[str]:
        """For a ranked file, the ranking leads."""
        accuracy, ranking = self.accuracy, self.ranking
        if ranking is None:
            return [accuracy.line(self.rows)]
        if ranking.is_ranked:
            gains = map(str, ranking._gains_table())
            return [*ranking._ranking_lines(f"on {self.rows}"), *gains, accuracy.line("those rows")]
        return [accuracy.line(self.rows), *ranking._ranking_lines("on those rows"), *ranking._gains_line()]
