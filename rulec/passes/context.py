"""What every pass is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

from rulec.core.constraints import Constraints
from rulec.core.progress import Progress
from rulec.core.rules import Condition, Rule
from rulec.core.settings import Settings
from rulec.dsl.printer import spell_clauses
from rulec.evaluate.covers import Covers
from rulec.search.accuracy_rows import SearchData


@dataclass(frozen=True)
class Change:
    """A line of the trace: what a pass did to a rule, and its estimate before and after.

    `tests` are the conditions that `detail` spells.
    """

    rule: str
    action: str
    detail: str
    before: float | None = None
    after: float | None = None
    tests: tuple[Condition, ...] = ()


@dataclass(frozen=True)
class Context:
    covers: Covers
    data: SearchData
    settings: Settings
    constraints: Constraints
    record: Callable[[Change], None]
    progress: Progress

    @cached_property
    def spelled(self) -> Callable[[Condition], str]:
        """The paths of a tree share most of their tests."""
        schema = self.covers.data.schema
        return cache(lambda condition: " AND ".join(spell_clauses((condition,), schema)))

    def estimate(self, rule: Rule) -> float:
        statistics = self.covers.statistics(self.covers.of(rule.conditions))
        return float(self.covers.data.schema.target.estimate(statistics, rule.label, self.settings.confidence_bound))
