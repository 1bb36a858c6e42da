"""From the keywords that a user gave to the settings that apply."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, get_args, get_origin

from rulec.core.errors import RulecError, nearest, require_choice, shown, warn
from rulec.core.scale import Scale
from rulec.core.settings import DECLARED, TYPES, Job, Settings, Stage, defaults_of, offered_by
from rulec.core.target import LossName
from rulec.data.training_set import as_names

LEARNING = frozenset(Stage)
RANKING = frozenset(
    {Stage.ANY, Stage.ROW_WEIGHTS, Stage.ESTIMATE, Stage.RANK, Stage.POINTS, Stage.OBEY, Stage.HOLD_OUT, Stage.RANDOM}
)
LEARNING_TO_RANK = RANKING | {Stage.COLUMNS, Stage.ORDER, Stage.DERIVE, Stage.CROSS_VALIDATE}
LEARNING_A_SUM = LEARNING_TO_RANK - {Stage.ANY, Stage.ESTIMATE, Stage.RANK, Stage.POINTS} | {
    Stage.NUMBER,
    Stage.ADDITIVE,
}
ON_DATA = frozenset({Stage.ANY, Stage.ROW_WEIGHTS, Stage.ESTIMATE, Stage.SORT, Stage.PRUNE, Stage.DROP, Stage.SEARCH})
# Going on without these would give rules that look as if they had been obeyed.
_INSISTING = (
    "max_rules",
    "max_conditions",
    "min_support",
    "brevity",
    "effort",
    "trials",
    "smoothing",
    "priors",
    "budget",
    "min_precision",
    "scale",
    "value",
    "review_cost",
)
_OF_LISTS = {
    Stage.GROW,
    Stage.ESTIMATE,
    Stage.SORT,
    Stage.PRUNE,
    Stage.DROP,
    Stage.SEARCH,
    Stage.SIZES,
    Stage.TEACH,
    Stage.EDIT,
    Stage.ANY,
}


class UnknownSetting(RulecError, TypeError):
    """It is a TypeError too, as any unknown keyword is."""


@dataclass(frozen=True)
class Request:
    """The settings that differ from the job's defaults: those `told` by the user, and those `inherited` from a file."""

    job: Job
    told: Mapping[str, Any]
    inherited: Mapping[str, Any]

    @classmethod
    def of(
        cls,
        job: Job,
        given: Mapping[str, Any],
        arguments: Iterable[str] = (),
        recorded: Mapping[str, Any] | None = None,
    ) -> "Request":
        """`arguments` are the function's other keywords. `recorded` settings give way to any that they contradict."""
        for name in (each for each in given if each not in DECLARED):
            close = nearest(name, [*offered_by(job), *arguments])
            advice = f"Did you mean {shown(close)}?" if close else "docs/reference/commands.md lists the settings."
            raise UnknownSetting(f"There is no setting {shown(name)}. {advice}")
        told, inherited = _differing(given, job), dict[str, Any]()
        if "scale" in told:  # Only points have one.
            told.setdefault("algorithm", "points")
        _refuse_contradictions(told)
        for name, value in _differing(recorded or {}, job).items():
            if name in offered_by(job) and name not in given:
                with suppress(RulecError):
                    _refuse_contradictions({**told, **inherited, name: value})
                    inherited[name] = value
        return cls(job, told, inherited)

    @property
    def as_given(self) -> Settings:
        """Unchecked, and only for choosing the route."""
        return Settings(**{**defaults_of(self.job), **self.inherited, **self.told})

    def applied(self, route: Collection[Stage]) -> Settings:
        """Checked, and without those that no stage on the route will read."""
        given, kept = self.as_given, {}
        running = {stage for stage in route if stage.is_on(given)}
        for name, value in {**self.inherited, **self.told}.items():
            stages = DECLARED[name].stages
            if running.intersection(stages):
                _require_range(name, None if name == "holdout" and value == 0 else value)
                kept[name] = value
            elif name in self.told and not _asks_nothing(name, value):
                warn(f"{name} has no effect here: it is for {' or '.join(each.purpose for each in stages)}.")
        return Settings(**{**defaults_of(self.job), **kept})


def _differing(given: Mapping[str, Any], job: Job) -> dict[str, Any]:
    defaults, found = defaults_of(job), {}
    for name, value in given.items():
        kind = LossName if name == "loss" else TYPES[name]
        if get_origin(kind) is Literal and value is not defaults[name]:
            require_choice(name, value, get_args(kind))
        if name == "scale" and value is not None:
            value = Scale.asked(value)
        value = tuple(as_names(value)) if defaults[name] == () else value
        is_plain = value is None or isinstance(value, str | Real) or defaults[name] == ()
        if not (is_plain and value == defaults[name]) and not (isinstance(value, Mapping) and not value):
            found[name] = value
    return found


def _require_range(name: str, value: Any) -> None:
    within = DECLARED[name].within
    if name == "validation" and isinstance(value, Real):
        within = DECLARED["holdout"].within
    if within and isinstance(value, Mapping):
        for key, number in value.items():
            within.require(f"{name} of {shown(key)}", number)
    elif within:
        within.require(name, value)


def _asks_nothing(name: str, value: Any) -> bool:
    """These only switch a stage off, so they are met where it does not run."""
    return value is None or (name == "effort" and value == "fast")


def _refuse_contradictions(every: Mapping[str, Any]) -> None:
    told = {name: value for name, value in every.items() if not _asks_nothing(name, value)}
    given = Settings(**told)
    for name in (each for each in _INSISTING if each in told):
        if not (stage := DECLARED[name].stages[0]).is_on(given):
            raise RulecError(f"{name} is for {stage.purpose}, which the other settings leave out. Change one of them.")
    if given.of_numbers and given.of_classes:
        raise RulecError(
            f"{given.of_numbers[0]} is for a number, and {given.of_classes[0]} for classes. Leave one out."
        )
    if given.algorithm == "bayes":
        for name in (each for each in told if each != "algorithm" and _OF_LISTS.intersection(DECLARED[each].stages)):
            raise RulecError(f"Naive Bayes grows no tree and prunes nothing. Leave out {name}.")
    if given.asserts or given.start is not None:
        if given.algorithm in ("boost", "bayes"):
            raise RulecError(
                f"{given.algorithm} cannot be held to asserts or start. Learn a list, or points with rank."
            )
        if not given.prune:
            raise RulecError("Rules that equal a tree cannot be held to asserts or start. Let them be pruned.")
    if given.algorithm == "points" and given.rank is None:
        raise RulecError("Points rank one class against the rest. Name it with rank (--rank CLASS).")
    if given.rank is not None:
        if given.algorithm not in (Settings.algorithm, "points"):
            raise RulecError(f"rank makes a risk list, or points. Leave out the algorithm {given.algorithm}.")
        if given.class_weight is not None:
            raise RulecError("class_weight would falsify the scores of rank. Give costs or a budget instead.")
        if not given.prune:
            raise RulecError("rank makes new rules, so they cannot equal a tree. Leave out rank, or no-prune.")
    if given.scale is not None and given.value is not None:
        raise RulecError("scale makes the points measure risk, and value makes them measure money. Leave one out.")
    _refuse_unclear_money(given)
    if given.holdout and given.cv:
        raise RulecError("Give holdout or cv, not both.")
    if given.reduced_error and given.validation is None:
        raise RulecError("Reduced-error pruning needs a validation set: give a table, or a share such as 0.3.")


def _refuse_unclear_money(given: Settings) -> None:
    if given.value is None:
        if given.review_cost:
            raise RulecError(
                "review_cost is set against what a catch gains. Name that column with value (--value COL)."
            )
        return
    if not isinstance(given.value, str):
        raise RulecError("value is the name of a column, which the file records. Put the values in the table.")
    if given.budget is None and not given.review_cost:
        raise RulecError("If reviews are free and unlimited, it pays to flag every row. Give budget or review_cost.")
    for name in (each for each in ("costs", "min_precision") if getattr(given, each) is not None):
        raise RulecError(f"value and {name} each say which rows are worth flagging. Leave one out.")
