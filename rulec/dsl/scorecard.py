"""Lowers the terms of a scorecard."""

from collections.abc import Sequence
from itertools import pairwise
from typing import cast, get_args

from lark import Token

from rulec.core import limits
from rulec.core.errors import shown, suggest
from rulec.core.rules import Rule
from rulec.core.schema import Kind
from rulec.core.scorecard import FAR, Link, Normal, PointList, Points, Scorecard, Term, award
from rulec.dsl.header import operands
from rulec.dsl.literals import Mistake, number_of, text_of
from rulec.dsl.statements import Statements
from rulec.dsl.syntax import SyntaxNode, span_of, subtrees, tokens


def lower_scorecard(statements: Statements) -> Scorecard:
    root = statements.syntax.root
    (head,) = subtrees(root, "scorecard")
    word, links = tokens(head)[0], get_args(Link)
    if word.lower() not in links:
        raise Mistake(word, "SCORECARD says how totals become probabilities", suggest(word, links, "choices"))
    nodes = list(subtrees(root, "list_id", "award", "last_award", "normal"))
    file_comments, *comments = statements.comments(nodes)
    bounds = list(pairwise([*(at for at, node in enumerate(nodes) if node.data in ("list_id", "normal")), len(nodes)]))
    limits.TERMS.require(len(bounds), statements.syntax.source.name)
    lowering = _Terms(statements, least=0.0 if word.lower() == "share" else -FAR)
    terms = statements.each(
        len(bounds), lambda at: lowering.term(nodes[slice(*bounds[at])], comments[slice(*bounds[at])])
    )
    ties = tuple(map(statements.label, operands(head)))
    return Scorecard(statements.schema, tuple(terms), cast(Link, word.lower()), ties, comments=file_comments)


class _Terms:
    def __init__(self, statements: Statements, least: float) -> None:
        self.statements, self.schema, self.least = statements, statements.schema, least
        self.taken: set[str] = set()

    def term(self, nodes: Sequence[SyntaxNode], comments: Sequence[tuple[str, ...]]) -> Term:
        if nodes[0].data == "normal":
            return self._normal(nodes[0], comments[0])
        (token,) = tokens(nodes[0])
        name = text_of(token)
        if name in self.taken:
            raise Mistake(token, f"the id {shown(name)} is taken", "Give each list an id of its own.")
        self.taken.add(name)
        rules: list[Rule] = []
        all_points: list[Points] = []
        for number, node in enumerate(nodes[1:], 1):
            gifts = (tokens(each)[::-1] for part in subtrees(node, "points") for each in subtrees(part))
            points = tuple(each for each in sorted(self._by_class(list(gifts), self.least).items()) if each[1])
            favoured = award("", (), points, self.schema).outcome
            rules.append(self.statements.rule(node, f"{name}.{number}", favoured, comments[number]))
            all_points.append(points)
        return PointList(name, tuple(rules), tuple(all_points), comments[0])

    def _by_class(self, pairs: Sequence[list[Token]], least: float) -> dict[int, float]:
        found: dict[int, float] = {}
        for label, number in pairs:
            index = self.schema.class_index[self.statements.label(label)]
            if index in found:
                raise Mistake(label, f"the class {label[:60]} is named twice", "Give it one number.")
            found[index] = number_of(number)
            if not least <= found[index] <= FAR:
                why = " Shares cannot be negative." * (least == 0)
                raise Mistake(number, "the number is out of range", f"Keep it between {least:g} and {FAR:g}.{why}")
        return found

    def _normal(self, node: SyntaxNode, comments: tuple[str, ...]) -> Normal:
        feature, classes = self.statements.feature(node), range(len(self.schema.classes))
        if feature.kind is not Kind.NUMBER or self.least == 0:
            raise Mistake(node, "NORMAL needs a number, and SCORECARD SOFTMAX", "Use a LIST for other columns.")
        columns = []
        for listed, least in zip(subtrees(node, "counts"), (-FAR, 1 / FAR), strict=True):
            found = self._by_class(list(map(tokens, subtrees(listed))), least)
            if len(found) < len(classes):
                raise Mistake(listed, "a class is absent", "Give every class its mean and its variance.")
            columns.append(tuple(found[index] for index in classes))
        return Normal(feature.name, columns[0], columns[1], comments, span_of(node))
