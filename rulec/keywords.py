"""The settings and options as keywords of the public functions, for type checkers and for `help`.

A test holds those of the settings to core/settings.py.
"""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypedDict, TypeVar

from rulec.core.settings import (
    TYPES,
    Algorithm,
    ClassWeights,
    Costs,
    Effort,
    Estimate,
    Job,
    MissingMethod,
    Priors,
    defaults_of,
    offered_by,
)
from rulec.core.target import LossName
from rulec.data.files import PathLike

Function = TypeVar("Function", bound=Callable[..., Any])


class _OfEveryJob(TypedDict, total=False):
    group: Any
    time: Any
    weights: Any
    costs: Costs
    max_rules: int | None
    max_conditions: int | None
    min_support: float
    brevity: float
    size_penalty: float | None
    estimate: Estimate
    confidence: float | None
    drop_conditions: bool
    deduplicate: bool
    sort: bool
    select: bool
    choose_default: bool


class PruneKeywords(_OfEveryJob, total=False):
    class_weight: ClassWeights


class ImportKeywords(_OfEveryJob, total=False):
    asserts: Collection[str]
    start: Any
    loss: LossName | None
    exposure: Any
    rank: Any
    budget: float | None
    min_precision: float | None
    scale: Sequence[float] | None
    value: Any
    review_cost: float
    algorithm: Algorithm
    prune: bool
    holdout: float | None
    seed: int


class LearnKeywords(PruneKeywords, ImportKeywords, total=False):
    ignore: Collection[str]
    categorical: Collection[str]
    numeric: Collection[str]
    ordered: Mapping[str, Sequence[str]] | None
    let: Mapping[str, str] | None
    effort: Effort
    missing_method: MissingMethod
    attribute_costs: Mapping[str, float] | None
    max_depth: int | None
    min_leaf: float | None
    min_gain: float
    chi_square: float | None
    reduced_error: bool
    cost_complexity: float | None
    validation: Any
    refine: bool
    cv: int | None
    sizes: bool
    trials: int
    smoothing: float
    priors: Priors


class SqlArguments(TypedDict, total=False):
    """The options of `to_sql`; docs/guides/deploying.md explains each."""

    form: str
    table: str | None
    name: str | None
    alias: str | None
    rename: Mapping[str, str]
    column_types: Mapping[str, str]
    keep: Sequence[str]
    returns: str
    nested: bool


class VerifyArguments(TypedDict, total=False):
    """The options of `verify`; docs/guides/verifying.md explains each."""

    dialect: str | None
    db: str | None
    table: str | None
    rename: Mapping[str, str]
    sql: PathLike | None
    python: PathLike | None
    returns: str
    column_types: Mapping[str, str]
    sample: bool


def listing_settings(job: Job) -> Callable[[Function], Function]:
    """Puts each setting of the job, with its type and default, in the place of a function's `**settings`."""

    def decorate(function: Function) -> Function:
        signature, defaults = inspect.signature(function), defaults_of(job)
        *own, _ = signature.parameters.values()
        settings = (
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=defaults[name], annotation=TYPES[name])
            for name in offered_by(job)
        )
        function.__signature__ = signature.replace(parameters=[*own, *settings])  # type: ignore[attr-defined]
        return function

    return decorate
