"""Lowers a syntax tree to a rule list, gathering every mistake on the way."""

import itertools
import operator
from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import reduce

from rulec.core.errors import Diagnostic, RulesFileError, SourceText, counted, shown, suggest
from rulec.core.fingerprint import flag_stale
from rulec.core.rules import DEFAULT_ID, Condition, Freshness, Rule, RuleList, merge
from rulec.core.schema import Feature, Label, Schema
from rulec.core.spelling import spell_value
from rulec.core.values import NumberSet, ValueSet, excluding
from rulec.dsl.figures import lower_figures, lower_provenance
from rulec.dsl.header import TESTS, lower_schema, operands
from rulec.dsl.literals import Mistake, label_of, text_of, value_of
from rulec.dsl.syntax import Syntax, SyntaxNode, parse_syntax, span_of, subtree, subtrees, tokens

# Each costs a search for the nearest spelling, and nobody reads more.
_MOST_DIAGNOSTICS = 50


@dataclass(frozen=True)
class Parsed:
    rules: RuleList
    warnings: tuple[Diagnostic, ...]


def parse_rules(source: SourceText) -> Parsed:
    syntax = parse_syntax(source)
    try:
        return _Lowering(syntax, lower_schema(syntax.root)).run()
    except Mistake as mistake:
        raise RulesFileError([mistake.diagnostic(source)]) from None


class _Lowering:
    def __init__(self, syntax: Syntax, schema: Schema) -> None:
        self.syntax = syntax
        self.schema = schema
        self.categories = {feature.name: frozenset(feature.categories) for feature in schema.features}
        self.warnings: list[Diagnostic] = []

    def run(self) -> Parsed:
        nodes = list(subtrees(self.syntax.root, "rule", "default"))
        file_comments, *rule_comments = self._comments(nodes)
        rules, errors = [], []
        for node, rule_id, comments in zip(nodes, _rule_ids(nodes), rule_comments, strict=True):
            try:
                rules.append(self._rule(node, rule_id, tuple(comments)))
            except Mistake as mistake:
                errors.append(mistake.diagnostic(self.syntax.source))
                if len(errors) == _MOST_DIAGNOSTICS:
                    break
        if errors:
            raise RulesFileError(errors)
        lowered = RuleList(self.schema, tuple(rules[:-1]), rules[-1], comments=tuple(file_comments))
        recorded: list[str] = []
        if footer := subtree(self.syntax.root, "provenance"):
            provenance, recorded = lower_provenance(footer)
            lowered = replace(lowered, provenance=provenance)
        lowered = flag_stale(lowered, recorded)
        return Parsed(lowered, (*self.warnings, *self._staleness(lowered)))

    def _staleness(self, rules: RuleList) -> list[Diagnostic]:
        """One warning, at the first rule whose figures are stale."""
        measured = [(rule, rule.statistics.freshness) for rule in rules.with_default if rule.statistics]
        stale = [rule for rule, freshness in measured if freshness is not Freshness.CURRENT]
        if not stale or stale[0].span is None:
            return []
        later = f", and so are some of the {counted(len(stale) - 1, 'rule')} below it" * (len(stale) > 1)
        message = f"the figures of rule {stale[0].id} are stale after an edit{later}"
        return [Diagnostic(self.syntax.source, stale[0].span, message, "`rulec prune` measures them anew.")]

    def _comments(self, rules: list[SyntaxNode]) -> list[list[str]]:
        """Those of the file's head, then those of each rule: a comment belongs to the rule it is in or above."""
        header = [span_of(node).end for node in subtrees(self.syntax.root, "format", "target", "input")]
        ends = [max(header, default=span_of(rules[0]).start), *(span_of(node).end for node in rules[:-1])]
        groups: list[list[str]] = [[] for _ in range(len(rules) + 1)]
        for comment in self.syntax.comments:
            groups[bisect_right(ends, comment.anchor)].append(comment.text)
        return groups

    def _rule(self, node: SyntaxNode, rule_id: str, comments: tuple[str, ...]) -> Rule:
        clauses = list(subtrees(node, "any_of", *TESTS))
        tests = [self._clause(clause) for clause in clauses]
        conditions = merge(tests)
        for condition in conditions:
            if condition.values.is_empty and self._may_warn():
                culprit = [each for each, test in zip(clauses, tests, strict=True) if test.feature == condition.feature]
                message = f"rule {rule_id} can never hold: no value of {shown(condition.feature)} passes its tests"
                self._warn(Mistake(culprit[-1], message, "Check the bounds, or write two rules if either may hold."))
        reason, figures = subtree(node, "reason"), subtree(node, "figures")
        return Rule(
            rule_id,
            conditions,
            self._outcome(next(subtrees(node, "outcome"))),
            reason=text_of(tokens(reason)[0]) if reason else None,
            statistics=lower_figures(figures, self.schema) if figures else None,
            comments=comments,
            span=span_of(node),
        )

    def _outcome(self, node: SyntaxNode) -> Label:
        name, token = tokens(node)
        if text_of(name) != self.schema.target:
            message = f"the target is {shown(self.schema.target)}, not {shown(text_of(name))}"
            raise Mistake(name, message, f"Every rule decides the same target. Write {shown(self.schema.target)}.")
        label = label_of(token)
        if label not in self.schema.class_index or type(label) is not type(self.schema.classes[0]):
            advice = suggest(token, [spell_value(each) for each in self.schema.classes], "classes")
            raise Mistake(
                token, f"{token[:60]} is not a declared class", f"{advice} A new one goes on the TARGET line."
            )
        return label

    def _clause(self, node: SyntaxNode) -> Condition:
        options = list(subtrees(node, *TESTS)) if node.data == "any_of" else [node]
        feature = self._feature(options[0])
        for other in options[1:]:
            if self._feature(other) is not feature:
                raise Mistake(tokens(other)[0], "OR joins tests on one column only", "Write a rule for each column.")
        values = reduce(operator.or_, [self._test(option, feature) for option in options])
        return Condition(feature.name, values.with_missing(True) if subtree(node, "or_missing") else values)

    def _feature(self, test: SyntaxNode) -> Feature:
        token = tokens(test)[0]
        name = text_of(token)
        if name not in self.schema.by_name:
            advice = suggest(name, list(self.schema.by_name), "inputs")
            raise Mistake(token, f"{shown(name)} is not a declared input", f"{advice} A new one needs an INPUT line.")
        return self.schema.by_name[name]

    def _test(self, node: SyntaxNode, feature: Feature) -> ValueSet:
        listed = operands(node)
        values = [value_of(token, feature.kind, feature.name) for token in listed]
        sign = "".join(token for each in subtrees(node, "operator") for token in tokens(each))
        if node.data == "between" or sign.startswith(("<", ">")):
            if not feature.kind.is_ordered:
                message = f"{shown(feature.name)} is of type {feature.kind}, which has no order"
                raise Mistake(node, message, "Use =, !=, IN or NOT IN; or compare with a number or a date.")
            low, high = float(values[0]), float(values[-1])
            if node.data == "between":
                return NumberSet.above(low, closed=True) & NumberSet.below(high, closed=True)
            return (NumberSet.below if sign[0] == "<" else NumberSet.above)(low, closed=sign.endswith("="))

        for token, value in zip(listed, values, strict=True):
            if feature.categories and value not in self.categories[feature.name] and self._may_warn():
                advice = suggest(text_of(token), [str(each) for each in feature.categories], "categories")
                self._warn(Mistake(token, f"{token[:60]} is not a known value of {shown(feature.name)}", advice))
        accepted = feature.set_of(values)
        if node.data == "is_missing":
            return accepted.with_missing(True)
        return excluding(accepted) if node.data in ("not_in", "is_present") or sign == "!=" else accepted

    def _may_warn(self) -> bool:
        return len(self.warnings) < _MOST_DIAGNOSTICS

    def _warn(self, mistake: Mistake) -> None:
        self.warnings.append(mistake.diagnostic(self.syntax.source))


def _rule_ids(nodes: list[SyntaxNode]) -> list[str]:
    """The ids as written. A rule without one is named for its position, unless that name is taken."""
    written: dict[int, str] = {len(nodes) - 1: DEFAULT_ID}
    taken = {DEFAULT_ID}
    for position, node in enumerate(nodes):
        for (token,) in map(tokens, subtrees(node, "rule_id")):
            if text_of(token) in taken:
                raise Mistake(token, f"the id {shown(text_of(token))} is taken", "Give each rule an id of its own.")
            written[position] = text_of(token)
            taken.add(text_of(token))
    spare = (name for number in itertools.count(len(nodes)) if (name := f"r{number}") not in taken)
    for position in range(len(nodes)):
        if position not in written:
            written[position] = next(spare) if f"r{position + 1}" in taken else f"r{position + 1}"
    return [written[position] for position in range(len(nodes))]
