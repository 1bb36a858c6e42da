"""The rows on which each WHEN of a CASE holds. No result is read, so none is an obstacle."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import Token, TokenType

from rulec.core.errors import Span
from rulec.core.schema import Feature
from rulec.importers.sql.comparisons import Ways
from rulec.importers.sql.defined import DefinedInputs
from rulec.importers.sql.dialects import SOURCE_DIALECTS, Idioms
from rulec.importers.sql.jinja import Template, first_within, needs_dbt
from rulec.importers.sql.parser import parsed, refuse_code_in_comments
from rulec.importers.sql.queries import QueryScope
from rulec.importers.sql.scripts import Arm, CaseSite, extent
from rulec.importers.sql.statement import Statement
from rulec.importers.sql.terms import SqlTerm, Unreadable, constant, searched

_BRACKETS = Token(TokenType.L_PAREN, "("), Token(TokenType.R_PAREN, ")")


class Branch(NamedTuple):
    arm: Arm
    ways: Ways
    is_constant: bool  # As 1 = 0 is.


class Branches(NamedTuple):
    """A row comes to the CASE if it passes all of `entered` and none of `passed_over`: WHENs of those around it.

    A test that cannot be read is taken as free to hold on any row, and `obstacles` says why."""

    own: list[Branch]
    entered: list[Branch]
    passed_over: list[Branch]
    features: dict[str, Feature]
    obstacles: list[Unreadable]


def branches_of(case: CaseSite, template: Template, dialect: str, idioms: Idioms) -> Branches:
    if tag := first_within(template.controls, extent(case.tokens)):
        raise needs_dbt(tag)
    entered: list[tuple[CaseSite, Arm]] = []
    passed_over: list[tuple[CaseSite, Arm]] = []
    outer = case
    while outer.within and not first_within(template.controls, extent(outer.within[0].tokens)):
        outer, failed = outer.within
        passed_over += ((outer, arm) for arm in outer.arms[:failed])
        entered += ((outer, arm) for arm in outer.arms[failed : failed + 1])
    refuse_code_in_comments(template.sql.text, case.tokens, extent(case.tokens))
    reader = _TestReader(template, dialect, idioms, outer.tokens)
    tests = [*((case, arm) for arm in case.arms), *entered, *passed_over]
    terms = [reader.term(*each) for each in tests]
    try:
        ways, features = reader.lowered(terms)
    except Unreadable:
        terms = list(map(reader.readable, terms))
        ways, features = reader.lowered(terms)
    found = [Branch(arm, own, _is_constant(term)) for (_, arm), own, term in zip(tests, ways, terms, strict=True)]
    count, end = len(case.arms), len(case.arms) + len(entered)
    obstacles = [each for each in reader.obstacles if first_within([each.at], extent(case.tokens))]
    return Branches(found[:count], found[count:end], found[end:], features, obstacles)


def _is_constant(term: SqlTerm) -> bool:
    return not any(each.op in ("column", "opaque") for each in term.walk())


class _TestReader:
    def __init__(self, template: Template, dialect: str, idioms: Idioms, tokens: list[Token]) -> None:
        self.template, self.dialect, self.scope = template, dialect, QueryScope()
        self.statement = Statement(template.sql, SOURCE_DIALECTS[dialect], idioms, tokens=tokens)
        self.obstacles: list[Unreadable] = []

    def term(self, case: CaseSite, arm: Arm) -> SqlTerm:
        try:
            test = self._operand(arm.test)
            if not case.subject:
                return test
            null = constant(None, test.at)
            return searched(SqlTerm("lookup", (self._operand(case.subject), test, null, null), test.at)).args[0]
        except Unreadable as obstacle:
            return self._free(obstacle, extent(arm.test))

    def _operand(self, tokens: list[Token]) -> SqlTerm:
        if tag := first_within(self.template.values, extent(tokens)):
            raise needs_dbt(tag)
        try:
            node = parsed([_BRACKETS[0], *tokens, _BRACKETS[1]], self.template.sql.text, self.statement.dialect)
        except Unreadable as obstacle:
            raise Unreadable(extent(tokens), obstacle.message, obstacle.advice) from None
        self.statement.translator.at = extent(tokens[:1])
        return self.statement.translator.term(node, self.scope)

    def readable(self, term: SqlTerm) -> SqlTerm:
        try:
            self.lowered([term])
        except Unreadable as obstacle:
            return self._free(obstacle, term.at)
        return term

    def _free(self, obstacle: Unreadable, at: Span) -> SqlTerm:
        self.obstacles.append(obstacle)
        return SqlTerm("column", (), at, f"\0{len(self.obstacles)}")

    def lowered(self, tests: Sequence[SqlTerm]) -> tuple[list[Ways], dict[str, Feature]]:
        """All at once, so that they agree on each input's name and type."""
        parts = (part for each in tests for part in (each, constant(1, each.at)))
        whole = SqlTerm("case", (*parts, constant(0, tests[0].at)), tests[0].at)
        whole, lowering = DefinedInputs(self.dialect, self.statement.names.taken, is_exact=False).lowered(whole, {}, {})
        return [lowering.truth(each, True) for each in whole.args[:-1:2]], lowering.features
