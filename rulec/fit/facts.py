"""What fitting records. history.py puts it into words."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from rulec.core.errors import RulecWarning
from rulec.core.model import Model
from rulec.core.tree import Tree
from rulec.evaluate.accuracy import Performance, UnseenAccuracy
from rulec.evaluate.money import NetGain
from rulec.evaluate.overlap import Overlap
from rulec.passes.context import Change
from rulec.passes.sequence import Step

if TYPE_CHECKING:
    from rulec.search.refit import Edit


class Grown(NamedTuple):
    tree: str
    leaves: int
    is_pruned: bool


class Learned(NamedTuple):
    """A ranking or an additive model, from so many rows."""

    rows: int


class Tabled(NamedTuple):
    """Read from a decision table. `sheet` is None for a workbook that rulec wrote."""

    file: str
    sheet: str | None
    is_edited: bool = False


class KeptList(NamedTuple):
    source: str
    whole_numbers: Collection[str]


class KeptScorecard(NamedTuple):
    measured_rows: int = 0


class PostPruned(NamedTuple):
    """An imported list on data. The `accuracies` are its own and the result's."""

    source: str
    whole_numbers: Collection[str]
    is_pruned: bool
    rules: int
    conditions: int
    accuracies: tuple[Performance, ...] = ()


class Distilled(NamedTuple):
    """The `accuracies` on the `tested` rows are the model's and the result's, if the truth is known."""

    source: str
    tested: str
    accuracies: tuple[Performance, ...]


class DistilledRanking(NamedTuple):
    tested: UnseenAccuracy | None


class Pruned(NamedTuple):
    rules: int
    rows: int


class Refreshed(NamedTuple):
    overlap: Overlap
    restated: tuple[str, ...] = ()  # The rules whose numbers changed.


class BaselineOnly(NamedTuple):
    """A refresh on an outcome that is not the rules' own or, with None, of rules whose outcomes are not fixed."""

    outcome: str | None


class HeldBack(NamedTuple):
    """The best edit that a limit stopped, and the share of the rows that would then have moved."""

    limit: str
    rule: str
    edit: str
    moved: float


class Refitted(NamedTuple):
    """`missed_goal` is the flagged share and its precision, if they miss the budget or the floor."""

    edits: tuple["Edit", ...]
    held_back: tuple[HeldBack, ...]
    moved: float
    max_change: float
    missed_goal: tuple[float, float] | None
    rows: int
    sampled_rows: int
    overlap: Overlap
    has_costs: bool
    has_row_weights: bool


Making = (
    Grown | Learned | Tabled | KeptList | KeptScorecard | PostPruned | Distilled | DistilledRanking
    | Pruned | Refreshed | BaselineOnly | Refitted
)  # fmt: skip


@dataclass(frozen=True)
class Trace:
    """What the passes did. `sampled_rows` is 0 if they worked on all."""

    steps: tuple[Step, ...] = ()
    changes: tuple[Change, ...] = ()
    final_ids: Mapping[str, str] = field(default_factory=dict)
    sampled_rows: int = 0
    tree: Tree | None = None


class SizePoint(NamedTuple):
    """The size of the rules from all rows, and the cross-validated accuracy of the setting."""

    brevity: float
    rules: int
    conditions: int
    accuracy: float


class Sizes(NamedTuple):
    points: tuple[SizePoint, ...]
    is_weighted: bool


class AssertionCost(NamedTuple):
    """The cross-validated gain without it."""

    text: str
    accuracy: float
    auc: float | None


class EngineWork(NamedTuple):
    engine: str
    scans: int
    rows_fetched: int


@dataclass(frozen=True)
class Fit:
    """A model, how it was `made`, and what was measured. `proved` counts assertions."""

    model: Model
    made: Making
    accuracy: Performance | None = None
    proved: int = 0
    trace: Trace = field(default_factory=Trace)
    agreement: float | None = None
    unseen: UnseenAccuracy | None = None
    gain: NetGain | None = None  # On the unseen rows, if there are any.
    assertion_costs: tuple[AssertionCost, ...] = ()
    sizes: Sizes | None = None
    work: EngineWork | None = None
    remarks: tuple[RulecWarning, ...] = ()
