"""The type of each column, from what the SQL does with it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date

from rulec.core.schema import Kind
from rulec.importers.sql.dialects import SourceDialect
from rulec.importers.sql.literals import iso_date
from rulec.importers.sql.terms import PREDICATES, SqlTerm, results

# The first sign that a column shows decides. With signs that clash it has no type, and only SQL can compare it.
_SIGNS = {"date": Kind.DATE, "text": Kind.TEXT, "boolean": Kind.BOOLEAN, "number": Kind.NUMBER, "iso": Kind.DATE}
_SIGNS["subtracted"] = Kind.NUMBER
_CLASHES = ({"text", "number"}, {"text", "date"}, {"date", "number"}, {"iso", "number"})
_OF_TYPE = {str: "text", bool: "boolean", int: "number", float: "number", date: "date"}


def column_kinds(terms: Iterable[SqlTerm], known: Mapping[str, Kind], dialect: SourceDialect) -> dict[str, Kind]:
    groups, every = _Groups(), [each for term in terms for each in term.walk()]
    signs: list[tuple[SqlTerm, str]] = []
    for term in every:
        op, args = term.op, term.args
        if op == "const" and term.value is not None:
            signs.append((term, "iso" if iso_date(term.value) else _OF_TYPE[type(term.value)]))
        elif op == "column" and str(term.value) in known:
            signs.append((term, known[str(term.value)].value))
        elif op == "+" and dialect.parser == "tsql":  # It also joins texts.
            groups.join([term, *args])
        elif op in ("compare", "in", "-"):
            groups.join(args)
            signs.append((term, "number" if op == "-" else "boolean"))
            signs += [(args[0], "subtracted")] if op == "-" else []
        elif op in ("coalesce", "nullif", "bytes"):
            groups.join([term, *args])
        elif op == "case":
            groups.join([term, *results(term)])
            signs += [(each, "boolean") for each in args[:-1:2]]
        elif op == "lookup":
            groups.join([term, *results(term)])
            groups.join([args[0], *args[1:-1:2]])
        elif op in ("+", "*", "/", "double", "finite", "days", "date"):
            signs += [(each, "date" if op in ("days", "date") else "number") for each in args]
            signs.append((term, "date" if op == "date" else "number"))
        elif op in PREDICATES:
            signs += [(each, "boolean") for each in (term, *(() if op == "missing" else args))]
    shown: dict[object, set[str]] = defaultdict(set)
    for term, sign in signs:
        shown[groups.root(term)].add(sign)
    kinds = {}
    for name, term in {str(each.value): each for each in every if each.op == "column"}.items():
        found = shown[groups.root(term)]
        found = set() if any(each <= found for each in _CLASHES) else found
        kinds[name] = known.get(name) or next((kind for sign, kind in _SIGNS.items() if sign in found), Kind.ANY)
    return kinds


class _Groups:
    """Terms that must have one type."""

    def __init__(self) -> None:
        self.parents: dict[object, object] = {}

    def root(self, term: SqlTerm) -> object:
        start = key = term.value if term.op == "column" else term
        while key in self.parents:
            key = self.parents[key]  # type: ignore[assignment]
        if key != start:
            self.parents[start] = key
        return key

    def join(self, terms: Sequence[SqlTerm]) -> None:
        first = self.root(terms[0])
        for term in terms[1:]:
            if (root := self.root(term)) != first:
                self.parents[root] = first
