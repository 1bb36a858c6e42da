"""What the search may not do, whatever it would gain. Locked rules are exempt."""

from collections.abc import Callable
from dataclasses import dataclass

from rulec.core.rules import Rule
from rulec.core.schema import Schema
from rulec.core.settings import Settings
from rulec.optimize.state import Candidate, ListState

# What each rule has to meet by itself.
ON_EACH_RULE: tuple[Callable[[Candidate, Settings], bool], ...] = (
    lambda each, _: each.support > 0,
    lambda each, settings: each.support >= settings.min_support,
    lambda each, settings: not settings.max_conditions or each.rule.condition_count <= settings.max_conditions,
)


@dataclass(frozen=True)
class Constraints:
    settings: Settings

    def admit(self, candidate: Candidate) -> bool:
        return candidate.rule.locked or all(holds(candidate, self.settings) for holds in ON_EACH_RULE)

    def conformed(self, rule: Rule, schema: Schema) -> Rule:
        return rule if rule.locked else self.settings.obligations.conformed(rule, schema)

    def may_lengthen(self, candidate: Candidate) -> bool:
        return candidate.rule.condition_count != self.settings.max_conditions

    def is_full(self, state: ListState) -> bool:
        return self.settings.max_rules is not None and len(state.chosen) >= self.settings.max_rules
