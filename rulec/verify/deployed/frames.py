"""Points a deployed query at probe rows. Its own text is run, with the table replaced and a row's number carried."""

from collections.abc import Sequence

from sqlglot import TokenType, exp

from rulec.backends.sql.dialects import Dialect
from rulec.importers.sql.parser import place_of
from rulec.importers.sql.queries import Definition
from rulec.importers.sql.statement import Statement

ROWS = "\0"


def framed(statement: Statement, returned: Sequence[Definition], dialect: Dialect, number: str) -> str | None:
    """A query that gives `number` and the answers, with ROWS for a subquery. None unless it starts from a table."""
    scopes, text, tokens = list(statement.scope.chain), statement.source.text, statement.tokens
    if (table := scopes[-1].table) is None or not all(each.name for each in returned):
        return None
    places = [place_of(each, statement.start) for each in table.parts]
    alias = "" if table.alias else f" AS {text[places[-1].start : places[-1].end]}"
    edits = [(min(each.start for each in places), max(each.end for each in places), ROWS + alias)]
    openings = [each for each in tokens if each.token_type in (TokenType.SELECT, TokenType.DISTINCT)]
    for scope in scopes:
        first = place_of(scope.select.expressions[0], statement.start).start
        if not scope.has_star and (earlier := [each.end + 1 for each in openings if each.end < first]):
            edits.append((earlier[-1], earlier[-1], f" {dialect.identifier(number)},"))
    starts = (TokenType.WITH, TokenType.SELECT, TokenType.L_PAREN)
    done, parts = next(each.start for each in tokens if each.token_type in starts), []
    for start, end, written in sorted(edits):
        parts += [text[done:start], written]
        done = end
    names = [number, *(statement.queries.spelled(_identifier(each)) for each in returned)]
    query = "".join([*parts, text[done : tokens[-1].end + 1]])
    return f"SELECT {', '.join(map(dialect.identifier, names))} FROM (\n{query}\n) AS deployed"


def _identifier(column: Definition) -> exp.Identifier:
    parent = column.node.parent
    found: exp.Identifier = parent.args["alias"] if isinstance(parent, exp.Alias) else column.node.this
    return found


def columns_read(statement: Statement) -> list[str]:
    """Every name in the query that may be a column of its table."""
    top = statement.scope.select
    made = {each.alias.lower() for each in top.find_all(exp.Alias) if each.this.name.lower() != each.alias.lower()}
    found = (each for each in top.find_all(exp.Column) if isinstance(each.this, exp.Identifier))
    return [statement.queries.spelled(each.this) for each in found if each.table or each.name.lower() not in made]
