"""Which figures still belong to their rules, after any edit."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rulec.core.fingerprint import RulePrint, rule_prints, term_prints, terms_digest
from rulec.core.model import Model
from rulec.core.rules import RuleStatistics


@dataclass(frozen=True)
class Measured:
    """The logic as it was when it was measured, and each rule's figures. Rules that were stale already are absent."""

    rules: Sequence[tuple[RulePrint, RuleStatistics | None]]
    has_figures: bool
    terms: Sequence[str]
    terms_digest: str

    @classmethod
    def of(cls, model: Model) -> "Measured":
        rules = model.decision_rules
        pairs = zip(rule_prints(model), rules, strict=True)
        return cls(
            [(found, rule.statistics) for found, rule in pairs if not rule.is_stale],
            any(rule.statistics or rule.is_stale for rule in rules),
            term_prints(model),
            terms_digest(model),
        )

    def is_of(self, model: Model) -> bool:
        """Whether it is this model, if edited: half of it is known again. A rule is known by the numbers that it
        states, which an edit to its tests leaves, together with its id or its tests. A price list may be
        repriced throughout, so there the id and the tests together will do."""
        marks = {(each.stated, mark) for each, _ in self.rules for mark in (each.id, each.tests)}
        marks |= {(each.id, each.tests) for each, _ in self.rules if model.schema.is_numeric}
        now = ({(new.stated, new.id), (new.stated, new.tests), (new.id, new.tests)} for new in rule_prints(model))
        known = sum(not marks.isdisjoint(each) for each in now)
        known += sum(map(set(self.terms).__contains__, term_prints(model)))
        return 2 * known >= min(len(self.rules) + len(self.terms), len(model.decision_rules) + len(model.terms))


def with_figures(model: Model, measured: Measured) -> Model:
    """A rule that states a number, and is not as it was measured, is stale. One below other rules has moved."""
    if model.provenance and measured.terms_digest != terms_digest(model):
        model = replace(model, provenance=model.provenance.after("edited"))
    if not (model.decision_rules and measured.has_figures):
        return model
    twins = defaultdict(list)
    for then, figures in measured.rules:
        twins[then.logic].append((then, figures))
    rules = []
    for rule, now in zip(model.decision_rules, rule_prints(model), strict=True):
        if rule.is_stale or not twins[now.logic]:
            states_number = rule.gives_number or bool(rule.stated_probabilities)
            rules.append(replace(rule, statistics=None, is_stale=rule.is_stale or states_number))
            continue
        then, figures = twins[now.logic].pop(0)
        if figures and then.above != now.above:
            figures = replace(figures, is_moved=True)
        rules.append(replace(rule, statistics=figures))
    return model.with_decision_rules(rules)
