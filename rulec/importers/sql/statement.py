"""A parsed statement: its queries, and the column that decides."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from sqlglot import Token, exp

from rulec.core.errors import SourceText, Span, listing, shown
from rulec.importers.sql.dialects import Assumptions, Idioms, SourceDialect
from rulec.importers.sql.parser import Node, parsed, place_of, span_of, statement_of
from rulec.importers.sql.phrases import Phrase, marked
from rulec.importers.sql.queries import Definition, InputNames, Queries, QueryClause, QueryScope
from rulec.importers.sql.terms import SqlTerm, Unreadable
from rulec.importers.sql.translator import Translator

_WANTED = "Give a CASE, or a SELECT or a view that has one."


class Statement:
    """`source` has no Jinja. `inputs` has the names of known inputs by their columns, and `taken` other names.

    `tokens` are those of a part of the source, and `doubts` say where it had Jinja.
    """

    def __init__(
        self,
        source: SourceText,
        dialect: SourceDialect,
        idioms: Idioms,
        *,
        phrases: Sequence[Phrase] = (),
        inputs: Mapping[str, str] | None = None,
        taken: frozenset[str] = frozenset(),
        tokens: list[Token] | None = None,
        doubts: Sequence[Span] = (),
    ) -> None:
        self.source, self.dialect, self.assumed = source, dialect, Assumptions(dialect)
        self.tokens = tokens or statement_of(source.text, dialect)
        self.start = span_of(self.tokens[0])
        self.queries = Queries(dialect, idioms.fence, doubts)
        self.names = InputNames(self.queries, inputs or {}, taken)
        self.translator = Translator(
            source.text, self.tokens, idioms, phrases, self.names, self.assumed, inputs is None
        )

    @cached_property
    def tree(self) -> Node:
        text = self.source.text
        return parsed(marked(self.tokens, text, self.translator.phrases, self.dialect), text, self.dialect)

    @cached_property
    def scope(self) -> QueryScope:
        """Of the query, or of the bare expression."""
        tree = self.tree
        if isinstance(tree, exp.Create) and isinstance(tree.expression, exp.Query):
            if isinstance(tree.this, exp.Schema):
                at = place_of(tree.this, self.start)
                raise Unreadable(at, "this list renames the query's columns", "Give the SELECT alone.")
            tree = tree.expression
        elif isinstance(tree, exp.Subquery) and tree.find(exp.Table) is None:
            tree = exp.Paren(this=tree)  # A subquery that reads no table is an expression.
        if isinstance(tree, exp.SetOperation):
            at = place_of(tree.expression, self.start)
            raise Unreadable(at, f"{tree.key.upper()} joins two queries here", "Give each SELECT on its own.")
        if isinstance(tree, exp.Query):
            scope = self.queries.scope_of(tree, {})
            if self.names.known and (starred := next((each for each in scope.chain if each.hides_inner), None)):
                at = place_of(starred.select, self.start)
                raise Unreadable(at, "a * here changes the columns", "Name each column instead.")
            return scope
        if not isinstance(tree, exp.Condition | exp.Alias):
            raise Unreadable(self.start, "this kind of statement cannot be imported", _WANTED)
        scope = QueryScope()
        scope.columns[""] = [Definition(tree.alias, tree.unalias(), scope)]
        return scope

    @property
    def is_query(self) -> bool:
        return bool(self.scope.select or self.scope.clauses)

    def term(self, column: Definition) -> SqlTerm:
        return self.translator.definition(column)

    def named(self, name: str) -> Definition | None:
        found = [each for each in self.scope.outputs if each.name.lower() == name.lower()]
        if len(found) > 1:
            raise Unreadable(place_of(found[1].node, self.start), f"two columns are named {shown(name)}", "Rename one.")
        return found[0] if found else None

    @staticmethod
    def clauses(scope: QueryScope) -> list[QueryClause]:
        return sorted((each for inner in scope.chain for each in inner.clauses), key=lambda each: each.name)

    def deciding(self, name: str | None) -> Definition:
        """The column of that name, or else the only one that is a CASE."""
        if not self.is_query:
            return self.scope.outputs[0]
        if name and (found := self.named(name)):
            return found
        cases = [each for each in self.scope.outputs if self._is_case(each)]
        if len(cases) == 1:
            return cases[0]
        if not cases:
            raise Unreadable(self.start, "no column of this query is a CASE", _WANTED)
        names = [each.name for each in cases if each.name]
        at = place_of(cases[1].node, self.start)
        advice = f"Name the one to verify {shown(name)}."
        advice += " Give a name, with AS, to one that has none." if len(names) < len(cases) else ""
        raise Unreadable(at, f"{len(cases)} columns are a CASE: {listing(names, 30) or 'none has a name'}", advice)

    @property
    def worked_out(self) -> list[Definition]:
        """The columns that are not just carried along from a table."""
        return [each for each in self.scope.outputs if not isinstance(self.origin(each).node, exp.Column)]

    def _is_case(self, column: Definition) -> bool:
        return self.origin(column).node.find(exp.Case, exp.If) is not None

    def origin(self, column: Definition) -> Definition:
        while isinstance(column.node, exp.Column):
            if not isinstance(found := self.queries.resolve(column.node, column.scope), Definition):
                break
            column = found
        return column
