"""The rule language."""

from dataclasses import dataclass

from rulec.core.fingerprint import fingerprints
from rulec.core.layout import LINE_WIDTH, wrapped
from rulec.core.numbers import format_number
from rulec.core.rules import Freshness, Rule, RuleList
from rulec.core.schema import Feature, Schema
from rulec.core.spelling import FORMAT_VERSION, quoted, spell_clauses, spell_counts, spell_name, spell_value
from rulec.emit.render import render

_STALE_MARKS = {Freshness.CURRENT: [], Freshness.MOVED: ["MOVED"], Freshness.EDITED: ["STALE"]}


@dataclass(frozen=True)
class _RuleText:
    comments: tuple[str, ...]
    id: str
    tests: list[str]
    outcome: str
    reason: str | None
    figures: str | None
    locked: bool
    allowed: tuple[str, ...]

    @property
    def fits_one_line(self) -> bool:
        return len(f"IF {' AND '.join(self.tests)} THEN {self.outcome}") <= LINE_WIDTH


def to_dsl(rules: RuleList) -> str:
    schema = rules.schema
    classes = [spell_value(label) for label in schema.classes]
    return render(
        "rules.j2",
        comments=rules.comments,
        version=FORMAT_VERSION,
        target=wrapped(classes, f"TARGET {spell_name(schema.target)} IN (") + ")",
        inputs=[_input(feature) for feature in schema.features],
        rules=[_rule(rule, schema) for rule in rules.with_default],
        provenance=_provenance(rules),
    )


def _input(feature: Feature) -> str:
    line = f"INPUT {spell_name(feature.name)} {feature.kind.upper()}"
    categories = [spell_value(each, feature.kind) for each in feature.categories]
    return wrapped(categories, f"{line} IN (") + ")" if categories else line


def _rule(rule: Rule, schema: Schema) -> _RuleText:
    figures = None
    if statistics := rule.statistics:
        parts = [*_STALE_MARKS[statistics.freshness], f"estimate {format_number(statistics.estimate)}"]
        for name, counts in (("support", statistics.matched), ("decides", statistics.decided)):
            if name == "support" or counts != statistics.matched:
                by_class = f" ({spell_counts(counts, schema.classes)})" if any(counts) else ""
                parts.append(f"{name} {sum(counts):.12g}{by_class}")
        figures = wrapped(parts, "  [", "   ") + "]"
    return _RuleText(
        rule.comments,
        spell_name(rule.id),
        spell_clauses(rule.conditions, schema),
        f"{spell_name(schema.target)} = {spell_value(rule.outcome)}",
        None if rule.reason is None else quoted(rule.reason),
        figures,
        rule.locked,
        rule.allowed,
    )


def _provenance(rules: RuleList) -> dict[str, str]:
    origin = rules.provenance
    if origin is None:
        return {}
    return {
        "origin": quoted(origin.origin),
        "figures_from": origin.role,
        "rows": str(origin.rows),
        "estimate": quoted(origin.estimator.method),
        "confidence": format_number(origin.estimator.confidence),
        "data": quoted(" ".join(origin.data)),
        "logic": quoted(" ".join(fingerprints(rules))),
    }
