"""Chooses the CASE of a file that is to be imported, and reads as much of its statement as can be trusted."""

import re
from collections.abc import Sequence
from contextlib import suppress

from sqlglot import Token, exp

from rulec.core.errors import Diagnostic, Span, nearest, shown
from rulec.importers.sql.dialects import Idioms, SourceDialect
from rulec.importers.sql.jinja import Template, first_within, needs_dbt, without_jinja
from rulec.importers.sql.parser import Node, extent_of, parsed, refuse_code_in_comments
from rulec.importers.sql.queries import Definition, QueryScope
from rulec.importers.sql.scripts import ColumnSite, Script, extent
from rulec.importers.sql.statement import Statement
from rulec.importers.sql.terms import Unreadable

_MOST_LISTED = 200
_CHOICES = (exp.Case, exp.If, exp.Coalesce, exp.Nullif)


class TargetFinder:
    def __init__(self, template: Template, dialect: SourceDialect, idioms: Idioms) -> None:
        self.template, self.dialect, self.idioms = template, dialect, idioms
        self.script = Script(template.sql.text, dialect)

    def find(self, target: str | None) -> tuple[Statement, Definition]:
        """`target` is a name, or NAME:LINE. The column that is given has that name."""
        sites = self.script.columns
        if placed := re.fullmatch(r"(.*):(\d+)", target or "", re.ASCII):
            there = [each for each in sites if str(self._line(each)) == placed[2]]
            named = [each for each in there if each.name.lower() == placed[1].lower()] or there
            return self._read(self._only(named, f"on line {placed[2]}"), placed[1])
        named = [each for each in sites if target and each.name.lower() == target.lower()]
        with suppress(Unreadable):
            if found := self._returned(target, named):
                return found
        if not sites and not self.script.broken:  # COALESCE and a test also choose.
            statement = Statement(without_jinja(self.template), self.dialect, self.idioms)
            column = statement.deciding(target)
            return statement, column._replace(name=target or column.name)
        if self.script.broken and not named:
            at = extent(self.script.broken[:1])
            raise Unreadable(at, "this CASE cannot be read as SQL", "Check that it has its WHEN, THEN and END.")
        if named or (target and len(sites) > 1):
            return self._read(self._only(named, f"named {shown(target)}", target), target)
        return self._read(self._only(sites, "in this file"), target)

    def _returned(self, target: str | None, named: Sequence[ColumnSite]) -> tuple[Statement, Definition] | None:
        """The column of that name that the file's query gives, or without a name its only CASE."""
        statements = list({id(each.statement): each.statement for each in self.script.columns}.values())
        if len(statements) != 1 or (statement := self._statement(statements[0])).scope.select is None:
            return None
        outputs = [each for each in statement.scope.outputs if not target or each.name.lower() == target.lower()]
        paths = [path for path in map(statement.queries.carried, outputs) if self._chooses(statement, path[-1], target)]
        if len(paths) != 1 or (not target and statement.queries.doubts and len(self.script.columns) > 1):
            return None
        column, reached = paths[0][-1], [extent_of(each.node) for each in _reached(statement, paths[0][-1])]
        if not all(first_within(reached, extent(each.tokens)) for each in named):
            return None
        for clause in (clause for each in paths[0] for clause in each.scope.clauses):
            statement.assumed.add("clause", clause.name)
        return statement, _within_aggregate(statement, column._replace(name=target or paths[0][0].name))

    @staticmethod
    def _chooses(statement: Statement, column: Definition, target: str | None) -> bool:
        if column.node.find(exp.Case, exp.If):
            return not column.node.find(exp.Query)
        is_plain = isinstance(column.node, _CHOICES) or not isinstance(column.node, exp.Func | exp.Window | exp.Column)
        return bool(target) and is_plain and any(each.node.find(*_CHOICES) for each in _reached(statement, column))

    def _only(self, sites: Sequence[ColumnSite], where: str, target: str | None = None) -> ColumnSite:
        """Those that are the same word for word count as one."""
        if len({tuple((each.token_type, each.text) for each in site.tokens) for site in sites}) == 1:
            return sites[0]
        listed = sites or self.script.columns
        close = None if sites or not target else nearest(target, (each.name for each in listed))
        advice = [f"Did you mean {shown(close)}?" if close else "Choose one with --target NAME, or --target NAME:LINE."]
        advice += (f"      {shown(each.name or 'result')[1:-1]}:{self._line(each)}" for each in listed[:_MOST_LISTED])
        advice += [f"      and {len(listed) - _MOST_LISTED:,} more"] if len(listed) > _MOST_LISTED else []
        message = f"{len(sites)} columns {where} are a CASE" if sites else f"there is no CASE {where}"
        raise Unreadable(extent(listed[0].tokens[:1]) if listed else Span(0, 0), message, "\n".join(advice))

    def _line(self, site: ColumnSite) -> int:
        return Diagnostic(self.template.sql, extent(site.cases[0].tokens if site.cases else site.tokens), "", "").line

    def _statement(self, tokens: list[Token], at: Span | None = None) -> Statement:
        source, doubts = self.template.around(at or Span(-1, -1))
        kept = [each for each in tokens if not source.text[each.start].isspace()]
        if not kept:
            raise needs_dbt(extent(tokens))
        refuse_code_in_comments(source.text, kept, extent(kept))
        return Statement(source, self.dialect, self.idioms, tokens=kept, doubts=doubts)

    def _read(self, site: ColumnSite, target: str | None) -> tuple[Statement, Definition]:
        name, tokens = target or site.name, site.tokens
        tags = [*self.template.values, *self.template.controls]
        if first_within(tags, extent(tokens)) and len(site.cases) == 1:
            tokens = site.cases[0].tokens
        if tag := first_within(tags, extent(tokens)):
            raise needs_dbt(tag)
        statement, column = self._in_statement(site, tokens) or self._alone(site, tokens)
        if any(tags[0].start < tokens[0].start < tags[-1].start for _, tags in self.template.blocks):
            statement.assumed.add("branch", self._line(site))
        if tokens is not site.tokens:
            statement.assumed.add("wrapped", "Jinja")
        return statement, _within_aggregate(statement, column._replace(name=name))

    def _in_statement(self, site: ColumnSite, tokens: list[Token]) -> tuple[Statement, Definition] | None:
        at = extent(tokens)
        with suppress(Unreadable):
            statement, own = self._statement(site.statement, at), self._parsed(tokens)
            for node in statement.tree.find_all(type(own)):
                if node == own and first_within([extent_of(node)], at) and (select := node.find_ancestor(exp.Select)):
                    column = Definition("", node, statement.queries.scope_at(select))
                    _reached(statement, column)
                    return statement, column
        return None

    def _alone(self, site: ColumnSite, tokens: list[Token]) -> tuple[Statement, Definition]:
        source = self.template.sql
        refuse_code_in_comments(source.text, tokens, extent(tokens))
        try:
            node, is_whole = self._parsed(tokens), True
        except Unreadable:
            if len(site.cases) != 1:
                raise
            node, is_whole = self._parsed(tokens := site.cases[0].tokens), False
        statement = Statement(source, self.dialect, self.idioms, tokens=tokens)
        if not is_whole:
            statement.assumed.add("wrapped", "SQL that cannot be read")
        if len(site.statement) > len(site.tokens) + 2:
            statement.assumed.add("clause", "other parts")
        return statement, Definition("", node.unalias(), QueryScope())

    def _parsed(self, tokens: list[Token]) -> Node:
        return parsed(tokens, self.template.sql.text, self.dialect)


def _reached(statement: Statement, column: Definition) -> list[Definition]:
    """The column, and each that it is worked out from."""
    found = {id(column.node): column}
    pending = [column]
    while pending:
        _, node, scope = pending.pop()
        for each in node.walk(prune=lambda inner: isinstance(inner, exp.Query)):
            if isinstance(each, exp.Column) and isinstance(each.this, exp.Identifier):
                used = statement.queries.resolve(each, scope)
                if isinstance(used, Definition) and id(used.node) not in found:
                    pending.append(found.setdefault(id(used.node), used))
    return list(found.values())


def _within_aggregate(statement: Statement, column: Definition) -> Definition:
    """Rules answer one row, so of MAX(CASE … END) they take the CASE."""
    cases = [each for each in column.node.walk(prune=_is_case) if _is_case(each)]
    if len(cases) == 1 and cases[0] is not column.node:
        for outer in column.node.walk(prune=_is_case):
            if isinstance(outer, exp.AggFunc | exp.Window) and outer.find(exp.Case, exp.If):
                statement.assumed.add("wrapped", "an aggregate" if isinstance(outer, exp.AggFunc) else "a window")
                return column._replace(node=cases[0])
    return column


def _is_case(node: Node) -> bool:
    return isinstance(node, exp.Case | exp.If)
