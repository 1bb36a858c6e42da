"""The view that users have of one rule."""

from dataclasses import dataclass, field

from rulec.core.model import Model
from rulec.core.outcomes import Outcome
from rulec.core.rules import Rule as RuleNode
from rulec.dsl.printer import spell_award, spell_name, spell_rule


@dataclass(frozen=True, repr=False)
class Rule:
    """A read-only view of one rule. Two are equal if they say the same, whatever their figures."""

    _node: RuleNode
    _model: Model = field(compare=False)

    @property
    def id(self) -> str:
        return self._node.id

    @property
    def outcome(self) -> Outcome:
        return self._node.outcome

    @property
    def reason(self) -> str | None:
        return self._node.reason

    @property
    def locked(self) -> bool:
        return self._node.locked

    @property
    def condition_count(self) -> int:
        return self._node.condition_count

    @property
    def probability(self) -> float | None:
        """The share of its class to expect among new rows that it decides; None for a number, or after an edit."""
        return self._node.probability

    @property
    def interval(self) -> tuple[float, float] | None:
        """A 95% interval for `probability` or the mean; None with no figures, or after an edit to it or one above."""
        return self._node.interval

    @property
    def estimate(self) -> float | None:
        """The pessimistic accuracy, which ranks rules on the rows that chose them. None if unmeasured or edited."""
        return self._node.estimate

    @property
    def support(self) -> float | None:
        """The weighted number of rows that the rule matches; None when `estimate` is."""
        return self._node.support

    def __str__(self) -> str:
        awards = (each for term in self._model.lists for each in zip(term.rules, term.points, strict=True))
        award = next((each for each in awards if each[0] is self._node), None)
        return spell_award(*award, self._model) if award else spell_rule(self._node, self._model.schema)

    def __repr__(self) -> str:
        return f"<Rule {spell_name(self.id)}: {self}>"
