"""Lowers rules and assertions, and what they share: tests, classes, reasons and comments."""

import itertools
import operator
from bisect import bisect_right
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import reduce
from typing import TypeVar

from lark import Token

from rulec.core.assertions import Assertion, Ignores, Implies, Keeps, Never
from rulec.core.errors import MOST_DIAGNOSTICS, RulesFileError, Span, nearest, shown, suggest
from rulec.core.findings import Code, Finding
from rulec.core.outcomes import Outcome, ValueOf
from rulec.core.probabilities import Stated, left_by
from rulec.core.rules import DEFAULT_ID, Condition, Rule, Score, merge
from rulec.core.schema import Feature, Kind, Label, Schema
from rulec.core.terms import FAR
from rulec.core.values import NumberSet, ValueSet, excluding
from rulec.dsl.header import ASSERTIONS, TESTS, lower_formula, operands, sign_of
from rulec.dsl.literals import Mistake, label_of, number_of, text_of, value_of
from rulec.dsl.printer import spell_name, spell_value
from rulec.dsl.syntax import Syntax, SyntaxNode, span_of, subtree, subtrees, tokens
from rulec.dsl.typos import input_as_text

Lowered = TypeVar("Lowered")
_CODES = [code.value for code in Code]


class Statements:
    def __init__(self, syntax: Syntax, schema: Schema) -> None:
        self.syntax = syntax
        self.schema = schema
        self.categories = {feature.name: frozenset(feature.categories) for feature in schema.features}
        self.given_kind = _kind_of_target(schema)
        self.findings: list[Finding] = []
        self.written: dict[str, list[tuple[Condition, Span]]] = {}
        self.comments_of_assertions: list[tuple[str, ...]] = []
        ranks = list(subtrees(syntax.root, "rank"))
        if len(ranks) > 1:
            raise Mistake(ranks[1], "a file ranks one class", "Keep one RANK line.")
        if ranks and schema.is_numeric:
            raise Mistake(ranks[0], "the target is a number, so it has no class to rank", "Leave out RANK.")
        self.ranked = self.label(tokens(ranks[0])[0]) if ranks else None
        if ranks and len(self.schema.classes) < 2:
            raise Mistake(ranks[0], "ranking needs two classes", "List them, as in TARGET risk IN (bad, good).")

    def each(self, count: int, lower: Callable[[int], Lowered]) -> list[Lowered]:
        """Goes on after a mistake, so that one run reports them all."""
        lowered, errors = [], []
        for position in range(count):
            try:
                lowered.append(lower(position))
            except Mistake as mistake:
                errors.append(mistake.diagnostic(self.syntax.source))
                if len(errors) == MOST_DIAGNOSTICS:
                    break
        if errors:
            raise RulesFileError(errors)
        return lowered

    def comments(self, rules: Sequence[SyntaxNode]) -> list[tuple[str, ...]]:
        """Those of the file's head, then those of each rule: a comment belongs to the rule it is in or above."""
        first, heads = (
            span_of(rules[0]).start,
            subtrees(self.syntax.root, "format", "policy", "target", "input", "let", "rank", "scorecard", "scale"),
        )
        header = [span_of(node).end for node in heads if span_of(node).start < first]
        # With no header, the file's comments end at their last empty line, or else at the first rule.
        apart = [each.anchor + 1 for each in self.syntax.comments if each.is_apart and each.anchor < first]
        owners = [*rules, *subtrees(self.syntax.root, *ASSERTIONS)]
        ends = [max(header or apart, default=first), *(span_of(node).end for node in owners[:-1])]
        groups: list[list[str]] = [[] for _ in range(len(owners) + 1)]
        for comment in self.syntax.comments:
            groups[bisect_right(ends, comment.anchor)].append(comment.text)
        self.comments_of_assertions = list(map(tuple, groups[len(rules) + 1 :]))
        return list(map(tuple, groups[: len(rules) + 1]))

    def decision_rule(
        self, node: SyntaxNode, rule_id: str, comments: tuple[str, ...], *, is_scaled: bool = False
    ) -> Rule:
        """A rule that gives a number, or a class with its score or its probability unless a scale gives that."""
        written = next(subtrees(node, "outcome"))
        self.require_target(tokens(written)[0])
        rule = self.rule(node, rule_id, self._outcome(written), comments)
        if not rule.is_fixed:
            if self.ranked is not None:
                raise Mistake(written, "in a ranked file, every rule gives a class", "Name one, or leave out RANK.")
            for stated in subtrees(node, "score", "probability", "stale"):
                raise Mistake(stated, "only a class has a probability", "Leave this out.")
            return rule
        if self.schema.is_numeric:
            for stated in subtrees(node, "score", "probability", "stale"):
                raise Mistake(stated, "the target is a number, which has no probability", "Leave this out.")
            return rule
        if is_scaled:
            for stated in subtrees(node, "score", "probability", "stale"):
                raise Mistake(stated, "the SCALE gives the score of each total", "Leave this out, or the SCALE line.")
            return rule
        if self.ranked is None and not any(subtrees(node, "score", "probability", "stale")):
            return rule
        rule = replace(rule, score=self._score(node))
        return replace(rule, shares=self._shares(node, rule), is_stale=subtree(node, "stale") is not None)

    def _outcome(self, node: SyntaxNode) -> Outcome:
        if formula := subtree(node, "formula"):
            feature = lower_formula(formula, self.schema.by_name)
        elif given := subtree(node, "value_of"):
            feature = self.input_named(tokens(given)[0])
        elif not tokens(node)[1:]:
            return None
        elif (word := tokens(node)[1]).type == "WORD" and self.schema.is_numeric and word in self.schema.by_name:
            raise Mistake(word, "a bare word is a class", f"For the input's value, write VALUE OF {word}.")
        else:
            return self.label(word)
        if feature.kind not in (Kind.NUMBER, Kind.TEXT, Kind.BOOLEAN):
            message = f"{shown(feature.name)} is of type {feature.kind}, which no rule can give"
            raise Mistake(node, message, "An outcome is a number, text, or true or false. Declare it as one of them.")
        self.given_kind = self.given_kind or feature.kind
        if feature.kind is not self.given_kind or self.schema.is_numeric != (feature.kind is Kind.NUMBER):
            message = f"{shown(feature.name)} is of type {feature.kind}, and the target is not"
            advice = "Give all outcomes one type. Numbers need TARGET name NUMBER, and a class with signs needs quotes."
            raise Mistake(node, message, advice)
        return ValueOf(feature.name)

    def _shares(self, rule_node: SyntaxNode, rule: Rule) -> Stated:
        if (node := next(subtrees(rule_node, "score", "probability"), None)) is None:
            return ()
        given = dict([rule.score or (rule.label, _probability(tokens(node)[0]))])
        for label, number in (tokens(each) for listed in subtrees(node) for each in subtrees(listed)):
            if self.label(label) in given:
                advice = f"The number after {node.data.upper()} is that class's. Take it out of the brackets."
                raise Mistake(label, f"the class {label[:60]} has two probabilities", advice)
            given[self.label(label)] = _probability(number)
        stated = tuple(given.items())
        if (left := left_by(stated)) < 0 or (left and len(stated) == len(self.schema.classes)):
            advice = "Mend them, or delete the brackets: the classes that are not named share what is left."
            raise Mistake(node, f"these probabilities add up to {float(1 - left):.12g}, not 1", advice)
        return stated[1:] if rule.score else stated

    def require_target(self, name: Token) -> None:
        if text_of(name) != (target := self.schema.target.name):
            message = f"the target is {shown(target)}, not {shown(text_of(name))}"
            raise Mistake(name, message, f"Every rule decides the same target. Write {shown(target)}.")

    def _score(self, rule: SyntaxNode) -> Score | None:
        node = subtree(rule, "score")
        if self.ranked is None:
            if node:
                raise Mistake(node, "a score needs a ranked class", "Name it above the rules, as in RANK bad.")
            return None
        if not node:
            advice = f"After the class, give the probability of {spell_value(self.ranked)}, as in SCORE 0.25."
            raise Mistake(next(subtrees(rule, "outcome")), "in a ranked file, every rule has a score", advice)
        if not 0 <= (value := number_of(tokens(node)[0])) <= 1:
            raise Mistake(node, "a score is a probability", "Give a number from 0 to 1, such as 0.25 for 25%.")
        return Score(self.ranked, value + 0.0)

    def conditions(self, node: SyntaxNode, rule_id: str) -> tuple[Condition, ...]:
        self.rule_id, self.allowed = rule_id, _allowed(node)
        self.written[rule_id] = [(self._clause(each), span_of(each)) for each in subtrees(node, "any_of", *TESTS)]
        return merge(test for test, _ in self.written[rule_id])

    def rule(self, node: SyntaxNode, rule_id: str, outcome: Outcome, comments: tuple[str, ...]) -> Rule:
        conditions = self.conditions(node, rule_id)
        clauses, tests = subtrees(node, "any_of", *TESTS), (test for test, _ in self.written[rule_id])
        places = {test.feature: clause for clause, test in zip(clauses, tests, strict=True)}
        for condition in conditions:
            if condition.values.is_empty and self._may_warn(Code.NEVER_HOLDS):
                message = f"rule {rule_id} can never hold: no value of {shown(condition.feature)} passes its tests"
                advice = "Check the bounds, or write two rules if either may hold."
                self._warn(Code.NEVER_HOLDS, Mistake(places[condition.feature], message, advice))
        reason = subtree(node, "reason")
        return Rule(
            rule_id,
            conditions,
            outcome,
            reason=text_of(tokens(reason)[0]) if reason else None,
            comments=comments,
            span=span_of(node),
            locked=subtree(node, "locked") is not None,
            allowed=self.allowed,
        )

    def label(self, token: Token) -> Label:
        if self.schema.is_numeric:
            return amount_of(token)
        label = label_of(token)
        if label not in self.schema.class_index or type(label) is not type(self.schema.classes[0]):
            classes = [spell_value(each) for each in self.schema.classes]
            advice = f"{suggest(token, classes, 'classes')} A new one goes on the TARGET line."
            raise Mistake(token, f"{token[:60]} is not a declared class", advice, nearest(token, classes))
        return label

    def _clause(self, node: SyntaxNode) -> Condition:
        options = list(subtrees(node, *TESTS)) if node.data == "any_of" else [node]
        feature = self.feature(options[0])
        for other in options[1:]:
            if self.feature(other) is not feature:
                raise Mistake(tokens(other)[0], "OR joins tests on one column only", "Write a rule for each column.")
        values = reduce(operator.or_, [self._test(option, feature) for option in options])
        return Condition(feature.name, values.with_missing(True) if subtree(node, "or_missing") else values)

    def feature(self, test: SyntaxNode) -> Feature:
        return self.input_named(tokens(test)[0])

    def input_named(self, token: Token) -> Feature:
        name = text_of(token)
        if name not in self.schema.by_name:
            advice = f"{suggest(name, list(self.schema.by_name), 'inputs')} A new one needs an INPUT line."
            meant = nearest(name, self.schema.by_name)
            raise Mistake(token, f"{shown(name)} is not a declared input", advice, meant and spell_name(meant))
        return self.schema.by_name[name]

    def _test(self, node: SyntaxNode, feature: Feature) -> ValueSet:
        listed = operands(node)
        values = [value_of(token, feature.kind, feature.name) for token in listed]
        sign = sign_of(node)
        if node.data == "between" or sign.startswith(("<", ">")):
            if feature.order:
                return _run_of(feature, listed, sign)
            if not feature.kind.is_ordered:
                message = f"{shown(feature.name)} is of type {feature.kind}, which has no order"
                raise Mistake(node, message, "Use =, !=, IN or NOT IN; or compare with a number or a date.")
            return _range(sign, float(values[0]), float(values[-1]))

        for token, value in zip(listed, values, strict=True):
            if token.type == "WORD" and self.schema.looks_like_input(value, feature.name):
                if self._may_warn(Code.INPUT_AS_TEXT):
                    self._warn(Code.INPUT_AS_TEXT, input_as_text(token, feature.name))
            elif (
                feature.categories
                and value not in self.categories[feature.name]
                and self._may_warn(Code.UNKNOWN_CATEGORY)
            ):
                advice = suggest(text_of(token), [str(each) for each in feature.categories], "categories")
                message = f"{token[:60]} is not a known value of {shown(feature.name)}"
                meant = nearest(text_of(token), map(str, feature.categories)) if feature.kind is Kind.TEXT else None
                self._warn(Code.UNKNOWN_CATEGORY, Mistake(token, message, advice, meant and spell_value(meant)))
        accepted = feature.set_of(values)
        if node.data == "is_missing":
            return accepted.with_missing(True)
        return excluding(accepted) if node.data in ("not_in", "is_present") or sign == "!=" else accepted

    def _may_warn(self, code: Code) -> bool:
        return len(self.findings) < MOST_DIAGNOSTICS and code not in self.allowed

    def _warn(self, code: Code, mistake: Mistake) -> None:
        self.findings.append(Finding(code, self.rule_id, mistake.diagnostic(self.syntax.source)))


def _kind_of_target(schema: Schema) -> Kind | None:
    """None if it has no classes."""
    if schema.is_numeric:
        return Kind.NUMBER
    return next(({str: Kind.TEXT, bool: Kind.BOOLEAN}.get(type(each), Kind.NUMBER) for each in schema.classes), None)


def amount_of(token: Token, least: float = -FAR) -> float:
    """An outcome, or what a term awards. Within these bounds no sum overflows."""
    if not least <= (value := number_of(token)) <= FAR:
        why = " Shares cannot be negative." if least == 0 else ""
        raise Mistake(token, "the number is out of range", f"Keep it between {least:g} and {FAR:g}.{why}")
    return value + 0.0


def _probability(token: Token) -> float:
    if not 0 <= (value := number_of(token)) <= 1:
        raise Mistake(token, "a probability lies between 0 and 1", "Write 0.25 for 25%.")
    return value + 0.0


def _range(sign: str, low: float, high: float) -> NumberSet:
    """With no sign, it is BETWEEN."""
    if not sign:
        return NumberSet.above(low, closed=True) & NumberSet.below(high, closed=True)
    return NumberSet.compared(sign, low)


def _run_of(feature: Feature, bounds: Sequence[Token], sign: str) -> ValueSet:
    """The ordered categories that pass a comparison."""
    ranks = []
    for token in bounds:
        if (label := value_of(token, feature.kind, feature.name)) not in feature.ranks:
            advice = suggest(text_of(token), feature.order, "ordered categories")
            raise Mistake(token, f"{token[:60]} has no place in the order of {shown(feature.name)}", advice)
        ranks.append(feature.ranks[label])
    passing = _range(sign, ranks[0], ranks[-1])
    return feature.set_of(label for label, rank in feature.ranks.items() if rank in passing)


def _allowed(rule: SyntaxNode) -> tuple[str, ...]:
    words = [word for node in subtrees(rule, "allow") for word in tokens(node)]
    for word in words:
        if word.lower() not in _CODES:
            raise Mistake(word, f"no finding has the code {shown(str(word))}", suggest(word, _CODES, "codes"))
    return tuple(word.lower() for word in words)


def rule_ids(nodes: list[SyntaxNode]) -> list[str]:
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


def lower_assertions(statements: Statements, known: Collection[str]) -> tuple[Assertion, ...]:
    """`known` are the inputs that are there whatever the assertions say."""
    nodes = list(subtrees(statements.syntax.root, *ASSERTIONS))
    comments = statements.comments_of_assertions or [()] * len(nodes)

    def lowered(at: int) -> Assertion:
        assertion = _assertion(nodes[at], statements)
        undeclared = tuple(each for each in assertion.names if each not in known)
        return replace(assertion, undeclared=undeclared, comments=comments[at], span=span_of(nodes[at]))

    return tuple(statements.each(len(nodes), lowered))


def _assertion(node: SyntaxNode, statements: Statements) -> Assertion:
    if node.data == "ignores":
        return Ignores(text_of(tokens(node)[0]))
    *_, name, token = tokens(node)
    if node.data == "keeps":
        feature = statements.input_named(name)
        if not (feature.kind.is_ordered or feature.order):
            advice = "MORE and LESS take numbers, dates, and categories that are declared IN ORDER."
            raise Mistake(name, f"{shown(feature.name)} has no order", advice)
        direction = 1 if tokens(node)[0].type == "MORE" else -1
        return Keeps(feature.name, direction, _kept(node, statements), subtree(node, "learned") is not None)
    statements.require_target(name)
    inequality = "" if sign_of(node) in ("=", "!=") else sign_of(node)
    if inequality and not statements.schema.is_numeric:
        raise Mistake(node, "a class has no order", "After THEN, write = or !=.")
    conditions = statements.conditions(node, "")
    for condition in (each for each in conditions if each.values.is_empty):
        advice = "Check the bounds. As it stands, the assertion says nothing."
        raise Mistake(node, f"no value of {shown(condition.feature)} passes these tests", advice)
    return Implies(conditions, statements.label(token), sign_of(node) == "!=", inequality)


def _kept(node: SyntaxNode, statements: Statements) -> Label:
    last, never, target = tokens(node)[-1], subtree(node, "never"), spell_name(statements.schema.target.name)
    if never is None:
        if statements.schema.is_numeric:
            advice = f"Write NEVER LOWERS {target}, or NEVER RAISES {target}."
            raise Mistake(last, "the target is a number, so it has no class to keep", advice)
        return statements.label(last)
    if not statements.schema.is_numeric:
        raise Mistake(never, "a class has no order", f"Write KEEPS and a class, or declare TARGET {target} NUMBER.")
    statements.require_target(last)
    return Never(tokens(never)[0].lower())
