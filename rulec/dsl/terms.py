"""Lowers the terms of a scorecard: BASE, LIST, slopes and NORMAL."""

import math
from collections.abc import Sequence
from dataclasses import replace

from lark import Token

from rulec.core.errors import shown
from rulec.core.model import Link, Model
from rulec.core.rules import Rule
from rulec.core.schema import Kind
from rulec.core.terms import BASE_ID, FAR, MOST_POINTS, Normal, PointList, Points, Slope, Term, award
from rulec.dsl.literals import Mistake, number_of, text_of, value_of
from rulec.dsl.statements import Statements, amount_of
from rulec.dsl.syntax import SyntaxNode, span_of, subtrees, tokens

_MOST_POWER = 300


def require_finite_product(card: Model, head: SyntaxNode) -> None:
    """Some engines fail where a product overflows or underflows, however early in it that happens."""
    powers = [[0.0, *(math.log10(abs(each)) for each in term.numbers if each)] for term in card.lists]
    if sum(map(max, powers)) > _MOST_POWER or sum(map(min, powers)) < -_MOST_POWER:
        message = f"the factors can multiply to over 1e{_MOST_POWER}, or under 1e-{_MOST_POWER}"
        raise Mistake(head, message, "Bring them nearer to 1, or add their logarithms in a SCORECARD EXP.")


class Terms:
    def __init__(self, statements: Statements, link: Link) -> None:
        self.statements, self.schema, self.link = statements, statements.schema, link
        self.taken: set[str] = set()

    def term(self, nodes: Sequence[SyntaxNode], comments: Sequence[tuple[str, ...]]) -> Term:
        if nodes[0].data == "normal":
            return self._normal(nodes[0], comments[0])
        if nodes[0].data == "slope":
            return self._slope(nodes[0], comments[0])
        if nodes[0].data == "base":
            return self._base(nodes[0], comments[0])
        (token,) = tokens(nodes[0])
        self._take(name := text_of(token), token)
        rules: list[Rule] = []
        all_points: list[Points] = []
        for number, node in enumerate(nodes[1:], 1):
            points = self._points(next(subtrees(node, "points", "factor")))
            favoured = award("", (), points, self.schema).outcome
            rules.append(self.statements.rule(node, f"{name}.{number}", favoured, comments[number]))
            all_points.append(points)
        return self._with_reason(PointList(name, tuple(rules), tuple(all_points), comments[0]), nodes[0])

    def _take(self, name: str, place: SyntaxNode | Token) -> None:
        if name in self.taken:
            advice = "Keep one BASE." if name == BASE_ID else "Give each list an id of its own."
            raise Mistake(place, f"the id {shown(name)} is taken", advice)
        self.taken.add(name)

    def _base(self, node: SyntaxNode, comments: tuple[str, ...]) -> PointList:
        if not self.schema.is_numeric:
            raise Mistake(node, "only a number has a BASE", "Write a LIST that has only its OTHERWISE line.")
        self._take(BASE_ID, node)
        base = PointList.base(amount_of(tokens(node)[0]), self.schema)
        self.statements.written[base.rules[0].id] = []
        return replace(base, rules=(replace(base.rules[0], span=span_of(node)),), comments=comments)

    def _slope(self, node: SyntaxNode, comments: tuple[str, ...]) -> Slope:
        if self.link in (Link.PRODUCT, Link.POINTS, Link.SHARE):
            raise Mistake(node, f"a SCORECARD {self.link.upper()} has no slopes", "Use a LIST of steps.")
        feature = self.statements.feature(node)
        if not feature.kind.is_ordered:
            raise Mistake(node, f"{shown(feature.name)} is of type {feature.kind}, which has no units", "Use a LIST.")
        ends = {"low": -FAR, "high": FAR}
        for end in subtrees(node, *ends):
            ends[end.data] = float(value_of(tokens(end)[0], feature.kind, feature.name))
        if not -FAR <= ends["low"] < ends["high"] <= FAR:
            advice = f"Give the lower end first, and keep both between {-FAR:g} and {FAR:g}."
            raise Mistake(node, "this is no range for a slope", advice)
        points = self._points(next(subtrees(node, "points")))
        slope = Slope(feature.name, points, ends["low"], ends["high"], comments=comments, span=span_of(node))
        for each in subtrees(node, "origin"):
            origin = float(value_of(tokens(each)[0], feature.kind, feature.name))
            if not slope.low <= origin <= slope.high:
                raise Mistake(each, "a slope counts from a value within its range", "Give one between its ends.")
            slope = slope.counted_from(origin)
        return slope

    def _points(self, node: SyntaxNode) -> Points:
        if (node.data == "factor") != (self.link is Link.PRODUCT):
            wanted = "MULTIPLY BY and a factor" if self.link is Link.PRODUCT else "ADD"
            raise Mistake(node, f"this has no place in a SCORECARD {self.link.upper()}", f"Write {wanted}.")
        gifts = [node] if node.data == "factor" else list(subtrees(node))
        read = self._amount if self.schema.is_numeric else self._whole if self.link is Link.POINTS else self._gifts
        return tuple(each for each in sorted(read(gifts).items()) if each[1])

    def _amount(self, gifts: Sequence[SyntaxNode]) -> dict[int, float]:
        if sum(len(tokens(each)) for each in gifts) > 1:
            raise Mistake(gifts[-1], "the target is a number, so it has no classes", "Give one number, as in ADD 3.5.")
        return {0: amount_of(tokens(gifts[0])[0])} if gifts else {}

    def _with_reason(self, term: PointList, heading: SyntaxNode) -> PointList:
        for part in subtrees(heading):
            first, *text = tokens(part)
            if self.link is not Link.POINTS:
                raise Mistake(part, "only SCORECARD POINTS gives reasons", "Leave out AVERAGE and REASON.")
            if part.data == "reason_code":
                term = replace(term, code=text_of(first), text="".join(map(text_of, text)))
            elif abs(number_of(first)) <= MOST_POINTS:
                term = replace(term, average=number_of(first))
            else:
                raise Mistake(first, "the average is out of range", "Give the points that the average row gets here.")
        return term

    def _gifts(self, gifts: Sequence[SyntaxNode]) -> dict[int, float]:
        for gift in (each for each in gifts if len(tokens(each)) < 2):
            raise Mistake(gift, "these points go to no class", f"Name it, as in ADD {tokens(gift)[0][:20]} TO high.")
        return self._by_class([tokens(each)[::-1] for each in gifts], 0.0 if self.link is Link.SHARE else -FAR)

    def _whole(self, gifts: Sequence[SyntaxNode]) -> dict[int, float]:
        ranked = self.statements.ranked
        assert ranked is not None
        if not gifts:
            return {}
        number, *named = tokens(gifts[-1])
        if len(gifts) > 1 or (named and self.statements.label(named[0]) != ranked):
            raise Mistake(gifts[-1], "all points go to the ranked class", "Give one number, as in ADD 3 or ADD -2.")
        if not (number_of(number).is_integer() and abs(number_of(number)) <= MOST_POINTS):
            raise Mistake(number, "points are whole numbers", f"Give one between -{MOST_POINTS} and {MOST_POINTS}.")
        return {self.schema.class_index[ranked]: number_of(number)}

    def _by_class(self, pairs: Sequence[list[Token]], least: float) -> dict[int, float]:
        found: dict[int, float] = {}
        for label, number in pairs:
            index = self.schema.class_index[self.statements.label(label)]
            if index in found:
                raise Mistake(label, f"the class {label[:60]} is named twice", "Give it one number.")
            found[index] = amount_of(number, least)
        return found

    def _normal(self, node: SyntaxNode, comments: tuple[str, ...]) -> Normal:
        feature = self.statements.feature(node)
        if feature.kind is not Kind.NUMBER or self.link is not Link.SOFTMAX:
            raise Mistake(node, "NORMAL needs a number, and SCORECARD SOFTMAX", "Use a LIST for other columns.")
        columns, classes = [], range(len(self.schema.classes))
        for listed, least in zip(subtrees(node, "counts"), (-FAR, 1 / FAR), strict=True):
            found = self._by_class(list(map(tokens, subtrees(listed))), least)
            if len(found) < len(classes):
                raise Mistake(listed, "a class is absent", "Give every class its mean and its variance.")
            columns.append(tuple(found[index] for index in classes))
        return Normal(feature.name, columns[0], columns[1], comments, span_of(node))
