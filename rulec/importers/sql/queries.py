"""Follows each name in a query through its common tables and subqueries, down to a column of a table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp

from rulec.core.errors import Span, shown
from rulec.core.schema import free_name
from rulec.importers.sql.dialects import SourceDialect
from rulec.importers.sql.jinja import first_within
from rulec.importers.sql.parser import Node, extent_of, fits, parts_of, pattern, place_of
from rulec.importers.sql.terms import Unreadable

_START = Span(0, 1)
_HARMLESS = {"expressions", "from", "from_", "with", "with_", "order"}
_CLAUSES = {"joins": "JOIN", "group": "GROUP BY", "laterals": "LATERAL", "sample": "TABLESAMPLE", "pivots": "PIVOT"}
_HARMLESS_HINTS = ("WITH (NOLOCK)", "WITH (READUNCOMMITTED)")


class QueryClause(NamedTuple):
    """A part of a query that may drop, repeat or merge rows."""

    name: str
    node: Node
    scope: "QueryScope"


class Definition(NamedTuple):
    """A column of a SELECT."""

    name: str
    node: Node
    scope: "QueryScope"


class Stored(NamedTuple):
    """A column of a table. `table` is given where the query has several, and says which. `scope` reads that
    table, and is None for a column that a step works out."""

    identifier: Node
    table: str = ""
    scope: "QueryScope | None" = None


@dataclass(eq=False)
class QueryScope:
    """A SELECT, or the table of a bare expression. Only the first source is followed: a join could blank the others."""

    select: Node = None
    alias: str = ""
    inner: "QueryScope | None" = None  # The first source, unless that is a table.
    table: Node = None
    steps: dict[str, "QueryScope"] = field(default_factory=dict)  # Every source that is a query, by its alias.
    columns: dict[str, list[Definition]] = field(default_factory=dict)
    has_star: bool = False
    hides_inner: bool = False  # A star changes columns, or is that of another source.
    is_joined: bool = False
    clauses: list[QueryClause] = field(default_factory=list)

    @property
    def chain(self) -> Iterator["QueryScope"]:
        scope: QueryScope | None = self
        while scope:
            yield scope
            scope = scope.inner

    @property
    def outputs(self) -> list[Definition]:
        own = [each for found in self.columns.values() for each in found]
        return own + (self.inner.outputs if self.has_star and self.inner and not self.hides_inner else [])


class Queries:
    """No name is followed into the `doubts`, where Jinja may make something else of the text."""

    def __init__(self, dialect: SourceDialect, fence: str, doubts: Sequence[Span] = ()) -> None:
        self.dialect, self.doubts = dialect, doubts
        self.fence = parts_of(pattern(f"SELECT 1{fence}", dialect))

    def spelled(self, identifier: Node) -> str:
        """The name that the engine looks up."""
        changes: dict[str, Callable[[str], str]] = {"lower": str.lower, "upper": str.upper}
        return changes.get("" if identifier.args.get("quoted") else self.dialect.names, str)(identifier.name)

    def folded(self, name: str) -> str:
        return name.lower() if self.dialect.names == "blind" else name

    def key(self, identifier: Node) -> str:
        return self.folded(self.spelled(identifier))

    def is_in_doubt(self, node: Node) -> bool:
        return bool(self.doubts and first_within(self.doubts, extent_of(node)))

    def scope_at(self, select: Node) -> QueryScope:
        """Of a SELECT anywhere in a statement."""
        path = [select]
        while path[-1].parent:
            path.append(path[-1].parent)
        common: dict[str, QueryScope] = {}
        for outer in path[:0:-1]:
            common = self._common(outer, common, path)
        scope = self.scope_of(select, common)
        scope.clauses += (
            QueryClause(each.key.upper(), each, scope) for each in path if isinstance(each, exp.SetOperation)
        )
        # A subquery may also read the tables of the query around it.
        scope.is_joined |= any(isinstance(each, exp.Select) for each in path[1:]) and not isinstance(path[1], exp.CTE)
        return scope

    def _common(self, query: Node, outer: Mapping[str, QueryScope], path: Sequence[Node] = ()) -> dict[str, QueryScope]:
        """The common tables, with those of this query up to the one that is on the path."""
        common, clause = dict(outer), query.args.get("with_") or query.args.get("with")
        for table in clause.expressions if clause else ():
            is_within = any(each is table for each in path)
            is_plain = not (table.alias_column_names or clause.args.get("recursive"))
            if is_within and not clause.args.get("recursive"):
                break
            common[self.key(table.args["alias"].this)] = self.scope_of(table.this if is_plain else table, common)
        return common

    def scope_of(self, select: Node, common: Mapping[str, QueryScope]) -> QueryScope:
        while isinstance(select, exp.Subquery) and parts_of(select).keys() <= {"this", "alias"}:
            select = select.this
        if not isinstance(select, exp.Select):
            return QueryScope(clauses=[QueryClause(select.key.upper(), select, QueryScope())], has_star=True)
        parts, common = parts_of(select), self._common(select, common)
        scope = QueryScope(select, is_joined="joins" in parts)
        is_fenced = all(fits(self.fence.get(each), parts.get(each), []) for each in ("limit", "offset"))
        for name in parts.keys() - _HARMLESS - ({"limit", "offset"} if is_fenced else set()):
            node = parts[name][0] if isinstance(parts[name], list) else parts[name]
            scope.clauses.append(
                QueryClause(_CLAUSES.get(name, name.upper()), node if hasattr(node, "args") else select, scope)
            )
        if source := parts.get("from_") or parts.get("from"):
            self._add_source(scope, source.this, common)
        for join in parts.get("joins", ()):
            self._add_source(joined := QueryScope(), join.this, common)
            scope.steps |= joined.steps
            scope.inner = None if join.side in ("RIGHT", "FULL") else scope.inner
        for column in select.expressions:
            self._add_column(scope, column)
        return scope

    def _add_source(self, scope: QueryScope, source: Node, common: Mapping[str, QueryScope]) -> None:
        alias, parts = source.args.get("alias"), parts_of(source)
        is_named = isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier)
        scope.alias = self.key(alias.this) if alias and alias.this else self.key(source.this) if is_named else ""
        if all(hint.sql().upper() in _HARMLESS_HINTS for hint in parts.get("hints", ())):
            parts.pop("hints", None)
        if parts.keys() - {"this", "db", "catalog", "alias"} or source.alias_column_names:
            scope.clauses.append(QueryClause("FROM", source, scope))
        elif isinstance(source, exp.Subquery):
            scope.inner = self.scope_of(source, common)
        elif is_named and "db" not in parts and self.key(source.this) in common:
            scope.inner = common[self.key(source.this)]
        elif is_named:
            scope.table = source
        else:
            scope.clauses.append(QueryClause("FROM", source, scope))
        if scope.inner:
            scope.steps[scope.alias] = scope.inner
            if any(each and self.is_in_doubt(each) for each in (source, scope.inner.select)):
                scope.inner = None
                scope.clauses.append(QueryClause("steps that have Jinja", source, scope))

    def _add_column(self, scope: QueryScope, column: Node) -> None:
        star = column.this if isinstance(column, exp.Column) else column
        if isinstance(star, exp.Star):
            table = column.args.get("table")
            scope.has_star = True
            scope.hides_inner |= bool(parts_of(star) or (table and self.key(table) != scope.alias))
            scope.clauses += [QueryClause("* that changes columns", star, scope)] if parts_of(star) else []
            return
        if self.is_in_doubt(column):
            return
        name = column.args["alias"] if isinstance(column, exp.Alias) else star if star is not column else None
        definition = Definition(name.name if name else "", column.unalias(), scope)
        scope.columns.setdefault(self.key(name) if name else "", []).append(definition)

    def resolve(self, column: Node, scope: QueryScope) -> Definition | Stored:
        at, key, table = place_of(column, _START), self.key(column.this), column.args.get("table")
        if table and scope.select and self.key(table) != scope.alias:
            if not scope.is_joined:
                raise Unreadable(
                    at, f"the query has no table {shown(table.name)}", "Work a field out as a column first."
                )
            return Stored(column.this, ".".join(map(self.key, column.parts[:-1])), scope)
        if not scope.select:
            return Stored(column.this, ".".join(map(self.key, column.parts[:-1])), scope)
        stored = Stored(column.this, scope.alias if table and scope.is_joined else "", scope)
        for inner in list(scope.chain)[1:]:
            if found := inner.columns.get(key):
                if len(found) > 1 or (inner.has_star and any(key in each.columns for each in list(inner.chain)[1:])):
                    raise Unreadable(at, f"two columns are named {shown(column.name)}", "Rename one.")
                return found[0]
            if not inner.has_star:
                if not (scope.is_joined or self.sibling(column, scope)):
                    raise Unreadable(at, f"the query has no column {shown(column.name)} here", "Check its name.")
                break
            if inner.hides_inner:
                return Stored(column.this, "", inner)
            # Without its table, the name may be that of a column which is joined on.
            if table or not stored.scope or not stored.scope.is_joined:
                stored, table = Stored(column.this, "", inner), None
        return stored

    def carried(self, column: Definition) -> list[Definition]:
        """The column, and each that it only hands on, through joins too. A join may blank it."""
        if not isinstance(column.node, exp.Column) or not isinstance(column.node.this, exp.Identifier):
            return [column]
        table, name = column.node.args.get("table"), self.key(column.node.this)
        steps = [each for alias, each in column.scope.steps.items() if not table or alias == self.key(table)]
        found = [each for step in steps for each in self._given(step, name)]
        return [column, *self.carried(found[0])] if len(found) == 1 else [column]

    def _given(self, scope: QueryScope, name: str) -> list[Definition]:
        is_open = scope.has_star and not scope.hides_inner
        return scope.columns.get(name) or [
            e for step in scope.steps.values() if is_open for e in self._given(step, name)
        ]

    def sibling(self, column: Node, scope: QueryScope) -> Definition | None:
        """Another column of the same SELECT that this name may mean."""
        if self.dialect.aliases == "unseen" or column.table:
            return None
        for found in scope.columns.get(self.key(column.this), ()):
            is_within = any(each is column for each in found.node.find_all(exp.Column))
            is_later = place_of(found.node, _START).start > place_of(column, _START).start
            is_plain = isinstance(found.node, exp.Column) and found.node.name == column.name
            if not (is_within or is_plain or (is_later and self.dialect.aliases != "first")):
                return found
        return None


class InputNames:
    """Gives each stored column an input's name. `known` has inputs by their columns, and `taken` names to avoid."""

    def __init__(self, queries: Queries, known: Mapping[str, str], taken: frozenset[str]) -> None:
        self.queries, self.known, self.taken = queries, known, {*taken}
        self.names = {queries.folded(column): name for column, name in known.items()}
        self.owners: dict[str, list[Stored]] = {}  # The columns that have one name.
        self.columns: dict[str, str] = {}  # Of the inputs that are not known.

    @staticmethod
    def _number(stored: Stored, namesakes: list[Stored]) -> int:
        """Within one SELECT, a name without a table is the same column as the name with one."""
        for number, other in enumerate(namesakes):
            is_bare = any(each.scope and not each.scope.select for each in (other, stored))
            if (is_bare or other.scope is stored.scope) and (
                other.table == stored.table or "" in (other.table, stored.table)
            ):
                namesakes[number] = other._replace(table=other.table or stored.table)
                return number
        namesakes.append(stored)
        return len(namesakes) - 1

    def of(self, stored: Stored) -> str:
        identifier, table, _ = stored
        key, name = self.queries.key(identifier), self.queries.spelled(identifier)
        if number := self._number(stored, self.owners.setdefault(key, [])):
            table = table or (stored.scope.alias if stored.scope else "")
            key, name = f"{number}.{key}", f"{table.replace('.', '_')}_{name}" if table else name
        if key not in self.names:
            # A name without quotes says nothing of its case.
            twins = [each for column, each in self.known.items() if column.lower() == name.lower()]
            if len(twins) == 1 and not identifier.args.get("quoted") and self.queries.dialect.names != "exact":
                return twins[0]
            self.names[key] = free_name(name, "_", self.taken.__contains__)
            self.columns[self.names[key]] = name
            self.taken.add(self.names[key])
        return self.names[key]
