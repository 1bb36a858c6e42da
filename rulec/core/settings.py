"""Each setting's one declaration. The signatures, the command line and a file's SETTINGS follow from it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import Enum
from typing import Any, Literal, NamedTuple

from rulec.core.constraints import Constraints
from rulec.core.estimate import DEFAULT_CONFIDENCE, ConfidenceBound
from rulec.core.ranges import AT_LEAST_ONE, COUNT, FOLDS, NOT_NEGATIVE, POSITIVE, SHARE, TAIL, TRIALS, Range
from rulec.core.schema import Feature
from rulec.core.target import LossName

Algorithm = Literal["c45", "id3", "cart", "boost", "bayes", "points", "additive"]
Effort = Literal["fast", "normal", "thorough"]
Estimate = Literal["clopper-pearson", "wilson", "normal"]
MissingMethod = Literal["separate", "fractional", "common"]
ClassWeights = Mapping[Any, float] | Literal["balanced"] | None
Costs = Mapping[tuple[Any, Any], float] | None
Priors = Mapping[Any, float] | Literal["data", "equal"]

Job = Literal["learn", "import", "prune"]
LEARN: tuple[Job, ...] = ("learn",)
MAKE: tuple[Job, ...] = ("learn", "import")
EVERY_JOB: tuple[Job, ...] = ("learn", "import", "prune")
# Rules that come from elsewhere keep their cuts, and a distilled list is always measured on rows set aside.
JOB_DEFAULTS: dict[Job, dict[str, Any]] = {
    "learn": {},
    "import": {"refine": False, "holdout": 0.2},
    "prune": {"refine": False},
}


class _Stage(NamedTuple):
    group: str
    purpose: str
    is_on: Callable[["Settings"], bool] = lambda _: True


class Stage(_Stage, Enum):
    """A part of the work that reads settings. A job may lack it, or other settings may switch it off."""

    ANY = _Stage("Pruning", "any job")
    COLUMNS = _Stage("Columns", "reading a table to learn from")
    ORDER = _Stage("Columns", "the categories of a table to learn from")
    DERIVE = _Stage("Derived inputs", "a table to learn from")
    NUMBER = _Stage("Numbers", "learning a number from data")
    OBEY = _Stage("Constraints", "making a list or points from data")
    ROW_WEIGHTS = _Stage("Weights and costs", "rows of data")
    CLASS_WEIGHTS = _Stage("Weights and costs", "learning and pruning")
    GROW = _Stage("Growing", "growing a tree from a table")
    ESTIMATE = _Stage("Pruning", "a rule list's estimates")
    SORT = _Stage("Pruning", "a rule list that is measured on data")
    PRUNE = _Stage("Pruning", "pruning on data", lambda given: given.prune)
    DROP = _Stage("Size", "dropping conditions on data", lambda given: given.prune and given.drop_conditions)
    SEARCH = _Stage("Size", "selecting rules on data", lambda given: given.searches)
    EDIT = _Stage("Pruning", "selecting and sorting new rules on data", lambda given: given.searches and given.sort)
    TEACH = _Stage("Growing", "selecting the rules of a tree that rulec grows", lambda given: given.searches)
    SIZES = _Stage("Measuring", "learning with rules selected", lambda given: given.searches)
    HOLD_OUT = _Stage("Measuring", "learning and distilling")
    CROSS_VALIDATE = _Stage("Measuring", "learning")
    RANDOM = _Stage("Measuring", "making rules from data")
    RANK = _Stage("Ranking", "ranking a class (rank) on data", lambda given: given.rank is not None)
    POINTS = _Stage("Ranking", "the algorithm points", lambda given: given.algorithm == "points")
    ADDITIVE = _Stage("Numbers", "the algorithm additive", lambda given: given.algorithm == "additive")
    BOOST = _Stage("Scorecards", "the algorithm boost", lambda given: given.algorithm == "boost")
    BAYES = _Stage("Scorecards", "the algorithm bayes", lambda given: given.algorithm == "bayes")


@dataclass(frozen=True)
class Declaration:
    """It applies if any of `stages` runs. `jobs` offer it. `within` bounds its number, or those of its mapping."""

    help: str
    stages: tuple[Stage, ...]
    jobs: tuple[Job, ...] = LEARN
    metavar: str | None = None
    within: Range | None = None
    is_recorded: bool = True
    is_policy: bool = False  # It promises something, or a refresh needs it. The evidence records the others.
    listed_with: Stage | None = None

    @property
    def group(self) -> str:
        return (self.listed_with or self.stages[0]).group


def _setting(default: Any, help: str, *stages: Stage, **more: Any) -> Any:
    return field(default=default, metadata={"declared": Declaration(help, stages, **more)})


def _number(default: Any, metavar: str, within: Range, help: str, *stages: Stage, **more: Any) -> Any:
    return _setting(default, help, *stages, metavar=metavar, within=within, **more)


@dataclass(frozen=True, kw_only=True, eq=False)
class Settings:
    """docs/reference/commands.md explains each."""

    ignore: Collection[str] = _setting((), "Leave a column out.", Stage.COLUMNS, metavar="COL", is_policy=True)
    categorical: Collection[str] = _setting((), "Read a column as categories.", Stage.COLUMNS, metavar="COL")
    numeric: Collection[str] = _setting((), "Read a column as numbers.", Stage.COLUMNS, metavar="COL")
    ordered: Mapping[str, Sequence[str]] | None = _setting(
        None, "A column's categories, lowest first.", Stage.ORDER, metavar="COL=A,B,C", is_recorded=False
    )
    let: Mapping[str, str] | None = _setting(
        None, "Derive an input to learn from.", Stage.DERIVE, metavar='"NAME = A / B"', is_recorded=False
    )
    asserts: Collection[str] = _setting(
        (), 'What the rules must obey, such as "MORE income KEEPS good".', Stage.OBEY, jobs=MAKE, metavar="TEXT",
        is_recorded=False,
    )  # fmt: skip
    start: Any = _setting(
        None, "A file whose locked rules, derived inputs and assertions are kept.", Stage.OBEY, jobs=MAKE,
        metavar="RULES", is_recorded=False,
    )  # fmt: skip

    group: Any = _setting(
        None, "A column, such as the customer, whose rows stay on one side of every split. By default it is found.",
        Stage.ROW_WEIGHTS, jobs=EVERY_JOB, metavar="COL", listed_with=Stage.COLUMNS, is_policy=True,
    )  # fmt: skip
    time: Any = _setting(
        None, "When each row happened. It is no input, and validation runs forward. By default it is found.",
        Stage.ROW_WEIGHTS, jobs=EVERY_JOB, metavar="COL", listed_with=Stage.COLUMNS, is_policy=True,
    )  # fmt: skip

    loss: LossName | None = _setting(
        None, "The target is a number: squared, poisson (counts, and the default with exposure) or gamma (amounts).",
        Stage.NUMBER, jobs=MAKE, is_recorded=False,
    )  # fmt: skip
    exposure: Any = _setting(
        None, "The target is a count or an amount over this column, such as years. The rules give the rate for one.",
        Stage.NUMBER, jobs=MAKE, metavar="COL", is_recorded=False,
    )  # fmt: skip

    weights: Any = _setting(
        None, "A column that says how many rows each row stands for.", Stage.ROW_WEIGHTS, jobs=EVERY_JOB, metavar="COL",
        is_policy=True,
    )  # fmt: skip
    class_weight: ClassWeights = _setting(
        None, "Count a class's rows X times.", Stage.CLASS_WEIGHTS, jobs=("learn", "prune"),
        metavar="CLASS=X|balanced|none", is_policy=True,
    )  # fmt: skip
    costs: Costs = _setting(
        None, "What this mistake costs, if not 1.", Stage.PRUNE, Stage.GROW, Stage.RANK, jobs=EVERY_JOB,
        metavar="TRUE:ANSWER=X|none", listed_with=Stage.CLASS_WEIGHTS, is_policy=True,
    )  # fmt: skip

    rank: Any = _setting(
        None, "Order the rows by the probability of this class.", Stage.RANK, jobs=MAKE, metavar="CLASS",
        is_recorded=False,
    )  # fmt: skip
    budget: float | None = _number(
        None, "SHARE", SHARE, "Give the ranked class to at most this share of new rows.", Stage.RANK, jobs=MAKE,
        is_policy=True,
    )  # fmt: skip
    min_precision: float | None = _number(
        None, "SHARE", SHARE, "Give the ranked class only as far as it is right this often.", Stage.RANK, jobs=MAKE,
        is_policy=True,
    )  # fmt: skip

    scale: Sequence[float] | None = _setting(
        None, "So many points at these odds against the ranked class, and so many more double them, as in 600,50,20.",
        Stage.POINTS, jobs=MAKE, metavar="POINTS,ODDS,DOUBLING", is_recorded=False,
    )  # fmt: skip

    value: Any = _setting(
        None, "A column that says what catching a row's event gains.", Stage.RANK, jobs=MAKE, metavar="COL",
        is_policy=True,
    )  # fmt: skip
    review_cost: float = _number(
        0.0, "X", NOT_NEGATIVE, "What flagging any row costs, in the units of value.", Stage.RANK, jobs=MAKE,
        is_policy=True,
    )  # fmt: skip

    algorithm: Algorithm = _setting(
        "c45",
        "c45, id3 or cart; boost or bayes for a scorecard; points with --rank; additive for a number.",
        Stage.GROW,
        Stage.RANK,
        Stage.ADDITIVE,
        jobs=MAKE,
    )
    effort: Effort = _setting("normal", "fast, normal or thorough. More effort gives better rules.", Stage.TEACH)
    missing_method: MissingMethod = _setting("separate", "separate, fractional or common.", Stage.GROW)
    attribute_costs: Mapping[str, float] | None = _number(
        None, "COL=COST", POSITIVE, "What a test costs, if not 1.", Stage.GROW
    )
    max_depth: int | None = _number(None, "N", COUNT, "The most tests on a path.", Stage.GROW)
    min_leaf: float | None = _number(None, "N", POSITIVE, "The fewest rows in a leaf.", Stage.GROW)
    min_gain: float = _number(0.0, "X", NOT_NEGATIVE, "The least gain of a split.", Stage.GROW)
    chi_square: float | None = _number(None, "P", SHARE, "Split only if significant at this level.", Stage.GROW)
    reduced_error: bool = _setting(False, "Prune the tree on the validation rows.", Stage.GROW)
    cost_complexity: float | None = _number(
        None, "ALPHA", NOT_NEGATIVE, "Prune the tree on error rate + ALPHA x leaves.", Stage.GROW
    )
    validation: Any = _setting(None, "Prune on these rows, not on the training rows.", Stage.GROW, metavar="SHARE|DATA")

    max_rules: int | None = _number(
        None, "N", COUNT, "Keep at most this many, besides the default.", Stage.SEARCH, Stage.RANK, Stage.ADDITIVE,
        jobs=EVERY_JOB, is_policy=True,
    )  # fmt: skip
    max_conditions: int | None = _number(
        None, "N", AT_LEAST_ONE, "The most conditions in one rule.", Stage.DROP, Stage.RANK, Stage.ADDITIVE,
        jobs=EVERY_JOB, is_policy=True,
    )  # fmt: skip
    min_support: float = _number(
        0.0, "N", NOT_NEGATIVE, "The fewest rows that a rule must match.", Stage.SEARCH, Stage.RANK, Stage.ADDITIVE,
        jobs=EVERY_JOB, is_policy=True,
    )  # fmt: skip
    brevity: float = _number(
        1.0, "X", POSITIVE, "Higher gives fewer rules.", Stage.SEARCH, Stage.RANK, Stage.ADDITIVE, jobs=EVERY_JOB
    )
    size_penalty: float | None = _number(
        None, "X", NOT_NEGATIVE, "The errors that a rule or a condition must mend. By default it adapts.",
        Stage.SEARCH, jobs=EVERY_JOB,
    )  # fmt: skip

    prune: bool = _setting(True, "Post-prune. Without it, the rules equal the tree on every row.", Stage.ANY, jobs=MAKE)
    estimate: Estimate = _setting(
        "clopper-pearson", "The pessimistic bound: clopper-pearson, wilson or normal.", Stage.ESTIMATE, jobs=EVERY_JOB
    )
    confidence: float | None = _number(
        None, "P", TAIL, "Lower is more pessimistic. By default 0.25; for normal, 0.025.", Stage.ESTIMATE,
        jobs=EVERY_JOB,
    )  # fmt: skip
    drop_conditions: bool = _setting(
        True, "Drop the conditions that the estimate does not support.", Stage.PRUNE, jobs=EVERY_JOB
    )
    deduplicate: bool = _setting(True, "Remove duplicate rules.", Stage.PRUNE, jobs=EVERY_JOB)
    sort: bool = _setting(True, "Sort the rules by their estimate.", Stage.SORT, jobs=EVERY_JOB)
    select: bool = _setting(True, "Keep only the rules that earn their place.", Stage.PRUNE, jobs=EVERY_JOB)
    refine: bool = _setting(True, "Refit each rule's tests in the context of the whole list.", Stage.EDIT)
    choose_default: bool = _setting(
        True, "Choose the default from the rows that no rule covers.", Stage.PRUNE, jobs=EVERY_JOB
    )

    holdout: float | None = _number(
        None, "SHARE", SHARE, "Keep these rows aside and measure on them.", Stage.HOLD_OUT, jobs=MAKE
    )
    cv: int | None = _number(
        None, "FOLDS", FOLDS, "Measure by cross-validation.", Stage.CROSS_VALIDATE, is_recorded=False
    )
    sizes: bool = _setting(False, "Show cross-validated accuracy for each brevity.", Stage.SIZES, is_recorded=False)
    seed: int = _number(0, "N", COUNT, "Seeds every random choice.", Stage.RANDOM, jobs=MAKE)

    trials: int = _number(10, "N", TRIALS, "For boost: how many lists vote.", Stage.BOOST)
    smoothing: float = _number(1.0, "X", NOT_NEGATIVE, "For bayes: added to every category's count.", Stage.BAYES)
    priors: Priors = _setting("data", "For bayes, if not from the data.", Stage.BAYES, metavar="CLASS=X|equal")

    @property
    def limits(self) -> Constraints:
        """Those on size."""
        return Constraints(max_rules=self.max_rules, max_conditions=self.max_conditions, min_support=self.min_support)

    @property
    def cleaned(self) -> dict[str, Feature]:
        """The columns that `start` has a READ line for."""
        return {each.name: each for each in self.start.schema.columns if each.cleaning} if self.start else {}

    @property
    def of_numbers(self) -> list[str]:
        """Those given that only a number can have."""
        named = [name for name in ("loss", "exposure") if getattr(self, name) is not None]
        return [*named, "the algorithm additive"] if self.algorithm == "additive" else named

    @property
    def of_classes(self) -> list[str]:
        """Those given that only classes can have."""
        named = [name for name in ("rank", "costs", "class_weight") if getattr(self, name) is not None]
        return [*named, f"the algorithm {self.algorithm}"] if self.algorithm in ("id3", "boost", "bayes") else named

    @property
    def searches(self) -> bool:
        return self.prune and self.select

    @property
    def confidence_bound(self) -> ConfidenceBound:
        return ConfidenceBound(self.estimate, float(self.confidence or DEFAULT_CONFIDENCE[self.estimate]))


DECLARED: dict[str, Declaration] = {each.name: each.metadata["declared"] for each in fields(Settings)}
TYPES: dict[str, Any] = {each.name: each.type for each in fields(Settings)}


def defaults_of(job: Job) -> dict[str, Any]:
    return vars(Settings(**JOB_DEFAULTS[job]))


def offered_by(job: Job) -> list[str]:
    return [name for name, declared in DECLARED.items() if job in declared.jobs]
