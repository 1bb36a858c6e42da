"""Lowers a syntax tree to a rule list, gathering every mistake on the way."""

import itertools
import operator
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from rulec.core.errors import Diagnostic, RulesFileError, SourceText, Span, counted, shown, suggest
from rulec.core.findings import Code, Finding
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
    """`written` has each rule's clauses as they stand in the text, before those on one column are merged."""

    rules: RuleList
    findings: tuple[Finding, ...]
    syntax: Syntax
    written: Mapping[str, Sequence[tuple[Condition, Span]]]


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
        self.findings: list[Finding] = []
        self.written: dict[str, list[tuple[Condition, Span]]] = {}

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
        return Parsed(lowered, (*self.findings, *self._staleness(lowered)), self.syntax, self.written)

    def _staleness(self, rules: RuleList) -> list[Finding]:
        """One warning, at the first rule whose figures are stale."""
        measured = [(rule, rule.statistics.freshness) for rule in rules.with_default if rule.statistics]
        stale = [
            rule
            for rule, freshness in measured
            if freshness is not Freshness.CURRENT and Code.STALE_FIGURES not in rule.allowed
        ]
        if not stale or stale[0].span is None:
            return []
        later = f", and so are some of the {counted(len(stale) - 1, 'rule')} below it" * (len(stale) > 1)
        message = f"the figures of rule {stale[0].id} are stale after an edit{later}"
        advice = "`rulec prune --refresh` measures them anew."
        return [
            Finding(Code.STALE_FIGURES, stale[0].id, Diagnostic(self.syntax.source, stale[0].span, message, advice))
        ]

    def _comments(self, rules: list[SyntaxNode]) -> list[list[str]]:
        """Those of the file's head, then those of each rule: a comment belongs to the rule it is in or above."""
        header = [span_of(node).end for node in subtrees(self.syntax.root, "format", "target", "input")]
        # With no header, the file's comments end at their last empty line, or else at the first rule.
        first = span_of(rules[0]).start
        apart = [each.anchor + 1 for each in self.syntax.comments if each.is_apart and each.anchor < first]
        ends = [max(header or apart, default=first), *(span_of(node).end for node in rules[:-1])]
        groups: list[list[str]] = [[] for _ in range(len(rules) + 1)]
        for comment in self.syntax.comments:
            groups[bisect_right(ends, comment.anchor)].append(comment.text)
        return groups

    def _rule(self, node: SyntaxNode, rule_id: str, comments: tuple[str, ...]) -> Rule:
        clauses = list(subtrees(node, "any_of", *TESTS))
        self.rule_id, self.allowed = rule_id, _allowed(node)
        tests = [self._clause(clause) for clause in clauses]
        self.written[rule_id] = list(zip(tests, map(span_of, clauses), strict=True))
        conditions = merge(tests)
        for condition in conditions:
            if condition.values.is_empty and self._may_warn(Code.NEVER_HOLDS):
                culprit = [each for each, test in zip(clauses, tests, strict=True) if test.feature == condition.feature]
                message = f"rule {rule_id} can never hold: no value of {shown(condition.feature)} passes its tests"
                advice = "Check the bounds, or write two rules if either may hold."
                self._warn(Code.NEVER_HOLDS, Mistake(culprit[-1], message, advice))
        reason, figures = subtree(node, "reason"), subtree(node, "figures")
        return Rule(
            rule_id,
            conditions,
            self._outcome(next(subtrees(node, "outcome"))),
            reason=text_of(tokens(reason)[0]) if reason else None,
            statistics=lower_figures(figures, self.schema) if figures else None,
            comments=comments,
            span=span_of(node),
            locked=subtree(node, "locked") is not None,
            allowed=self.allowed,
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
            if (
                feature.categories
                and value not in self.categories[feature.name]
                and self._may_warn(Code.UNKNOWN_CATEGORY)
            ):
                advice = suggest(text_of(token), [str(each) for each in feature.categories], "categories")
                message = f"{token[:60]} is not a known value of {shown(feature.name)}"
                self._warn(Code.UNKNOWN_CATEGORY, Mistake(token, message, advice))
        accepted = feature.set_of(values)
        if node.data == "is_missing":
            return accepted.with_missing(True)
        return excluding(accepted) if node.data in ("not_in", "is_present") or sign == "!=" else accepted

    def _may_warn(self, code: Code) -> bool:
        return len(self.findings) < _MOST_DIAGNOSTICS and code not in self.allowed

    def _warn(self, code: Code, mistake: Mistake) -> None:
        self.findings.append(Finding(code, self.rule_id, mistake.diagnostic(self.syntax.source)))


def _allowed(rule: SyntaxNode) -> tuple[str, ...]:
    words, codes = [word for node in subtrees(rule, "allow") for word in tokens(node)], [code.value for code in Code]
    for word in words:
        if word.lower() not in codes:
            raise Mistake(word, f"no finding has the code {shown(str(word))}", suggest(word, codes, "codes"))
    return tuple(word.lower() for word in words)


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
