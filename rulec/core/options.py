"""The settings of growing and pruning, each with the values that it may take."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from rulec.core.errors import RulecError, require_choice, shown
from rulec.core.estimate import DEFAULT_CONFIDENCE, Estimator

ALGORITHMS = ("c45", "id3", "cart")
FEW_ROWS = 5
EFFORTS = ("fast", "thorough")
MISSING_METHODS = ("separate", "fractional", "common")

# Told the stage, the work done and the work in all.
Progress = Callable[[str, float, float], None]


def no_progress(stage: str, done: float, total: float) -> None:
    """The progress callback of a job that nobody watches."""


@dataclass(frozen=True)
class Range:
    description: str
    holds: Callable[[float], bool]
    whole: bool = False

    def require(self, name: str, value: object) -> None:
        """Refuse a value outside the range. None stands for "not set"."""
        is_number = isinstance(value, Integral if self.whole else Real) and not isinstance(value, bool)
        if value is not None and not (is_number and self.holds(float(value))):  # type: ignore[arg-type]
            raise RulecError(f"{name} must be {self.description}, not {shown(value)}.")


COUNT = Range("a whole number, 0 or more", lambda value: value >= 0, whole=True)
AT_LEAST_ONE = Range("a whole number, 1 or more", lambda value: value >= 1, whole=True)
FOLDS = Range("a number of folds, 2 or more", lambda value: value >= 2, whole=True)
POSITIVE = Range("a number above 0", lambda value: 0 < value < math.inf)
NOT_NEGATIVE = Range("a number, 0 or more", lambda value: 0 <= value < math.inf)
SHARE = Range("a share between 0 and 1, such as 0.25", lambda value: 0 < value < 1)
_TRIALS = Range("a whole number from 1 to 1,000", lambda value: 1 <= value <= 1000, whole=True)
_TAIL = Range(
    "above 0 and at most 0.5: it is the chance that the bound is too high, so a 95% bound is 0.05",
    lambda value: 0 < value <= 0.5,
)


@dataclass(frozen=True)
class TreeOptions:
    algorithm: str = "c45"
    missing_method: str = "separate"
    max_depth: int | None = None
    min_leaf: float | None = None
    min_gain: float = 0.0
    chi_square: float | None = None
    attribute_costs: Mapping[str, float] = field(default_factory=dict)
    reduced_error: bool = False
    cost_complexity: float | None = None

    def __post_init__(self) -> None:
        require_choice("algorithm", self.algorithm, ALGORITHMS)
        require_choice("missing_method", self.missing_method, MISSING_METHODS)
        COUNT.require("max_depth", self.max_depth)
        POSITIVE.require("min_leaf", self.min_leaf)
        NOT_NEGATIVE.require("min_gain", self.min_gain)
        SHARE.require("chi_square", self.chi_square)
        NOT_NEGATIVE.require("cost_complexity", self.cost_complexity)
        for name, cost in self.attribute_costs.items():
            POSITIVE.require(f"The cost of {shown(name)}", cost)


@dataclass(frozen=True)
class CardOptions:
    """Of the algorithms that learn a scorecard."""

    algorithm: str
    trials: int = 10
    smoothing: float = 1.0
    priors: str | Mapping[Any, float] = "data"

    def __post_init__(self) -> None:
        require_choice("algorithm", self.algorithm, (*ALGORITHMS, "boost", "bayes"))
        _TRIALS.require("trials", self.trials)
        NOT_NEGATIVE.require("smoothing", self.smoothing)
        for name, owner in (("trials", "boost"), ("smoothing", "bayes"), ("priors", "bayes")):
            if getattr(self, name) != getattr(CardOptions, name) and self.algorithm != owner:
                raise RulecError(f"{name} is a setting of the algorithm {owner}. Choose that, or leave it out.")

    @property
    def if_chosen(self) -> "CardOptions | None":
        return None if self.algorithm in ALGORITHMS else self


@dataclass(frozen=True)
class PruneOptions:
    prune: bool = True
    estimate: str = "clopper-pearson"
    confidence: float | None = None
    drop_conditions: bool = True
    tidy: bool = True
    deduplicate: bool = True
    sort: bool = True
    select: bool = True
    choose_default: bool = True
    refine: bool = False
    size_penalty: float | None = None
    brevity: float = 1.0
    max_rules: int | None = None
    max_conditions: int | None = None
    min_support: float = 0.0
    costs: Mapping[tuple[Any, Any], float] | None = None
    effort: str = "fast"

    def __post_init__(self) -> None:
        require_choice("estimate", self.estimate, DEFAULT_CONFIDENCE)
        _TAIL.require("confidence", self.confidence)
        NOT_NEGATIVE.require("size_penalty", self.size_penalty)
        COUNT.require("max_rules", self.max_rules)
        POSITIVE.require("brevity", self.brevity)
        AT_LEAST_ONE.require("max_conditions", self.max_conditions)
        NOT_NEGATIVE.require("min_support", self.min_support)
        require_choice("effort", self.effort, EFFORTS)
        for name in ("max_rules", "min_support", "brevity", "effort"):
            if getattr(self, name) != getattr(PruneOptions, name) and not self.searches:
                raise RulecError(f"{name} works by selecting rules, so it needs pruning and selection switched on.")

        if self.max_conditions and not (self.prune and self.drop_conditions):
            raise RulecError("max_conditions works by dropping conditions, so it needs that switched on.")

    @property
    def searches(self) -> bool:
        return self.prune and self.select

    @property
    def estimator(self) -> Estimator:
        return Estimator(self.estimate, float(self.confidence or DEFAULT_CONFIDENCE[self.estimate]))
