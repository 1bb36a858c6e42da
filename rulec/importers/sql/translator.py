"""One SQL statement to a term for each column that it gives. What is not understood becomes an opaque term."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from sqlglot import Token, exp

from rulec.core.errors import Span, shown
from rulec.importers.sql.dialects import Assumptions, Idioms, SourceDialect
from rulec.importers.sql.excerpts import Excerpts, kind_of
from rulec.importers.sql.literals import Keywords, is_number, iso_date, literal
from rulec.importers.sql.parser import Node, fits, parts_of, pattern, place_of
from rulec.importers.sql.phrases import MARK, Phrase
from rulec.importers.sql.queries import Definition, InputNames, Queries, QueryScope, Stored
from rulec.importers.sql.terms import Excerpt, SqlTerm, constant, opaque, results

_COMPARISONS = {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_OPERATORS = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.SafeDivide: "/", exp.Nullif: "nullif"}
# The parts that are read, or that change nothing. A node that has any other is opaque.
_PARTS = {"this", "expression", "expressions", "ifs", "default", "true", "false", "low", "high", "to", "negate"}
_PARTS |= {"typed", "safe", "is_nvl", "is_null", "is_string", "table", "db", "catalog"}
_NAMES = {"dpipe": "||", "mod": "%", "intdiv": "whole division", "select": "a subquery", "subquery": "a subquery"}
_NO_VALUES = (exp.Any, exp.All, exp.Interval, exp.Tuple, exp.Star, exp.Literal, exp.National, exp.HexString, exp.Var)
_WHOLE_BITS = {"TINYINT": 7, "UTINYINT": 7, "SMALLINT": 15, "INT": 31, "BIGINT": 53}


class Translator:
    """With `keeps_steps`, a column that an inner query works out in a way that rules cannot is taken for an input."""

    def __init__(
        self,
        text: str,
        tokens: Sequence[Token],
        idioms: Idioms,
        phrases: Sequence[Phrase],
        names: InputNames,
        assumed: Assumptions,
        keeps_steps: bool,
    ) -> None:
        self.text, self.idioms, self.phrases, self.names = text, idioms, phrases, names
        self.keywords, self.assumed, self.keeps_steps = Keywords(tokens), assumed, keeps_steps
        self.queries: Queries = names.queries
        self.dialect: SourceDialect = names.queries.dialect
        self.excerpts = Excerpts(text, tokens, self.dialect)
        self.defined: dict[int, SqlTerm] = {}
        self.bound: list[tuple[Node, SqlTerm]] = []
        self.at = Span(0, 1)  # The last place that was passed, for a node that has none.
        shapes = {"finite": idioms.finite, "days": idioms.days, "date": idioms.date, "bytes": idioms.as_bytes}
        shapes |= {"text": idioms.as_text, "binding": idioms.binding}
        # Brackets, a minus and a plain text are not idioms: they mean the same as anywhere.
        found = ((op, pattern(each, self.dialect)) for op, each in shapes.items() if each and each != "{0} - {1}")
        self.shapes = [(op, shape) for op, shape in found if not isinstance(shape, exp.Paren | exp.Column)]

    def definition(self, found: Definition) -> SqlTerm:
        if id(found.node) not in self.defined:
            self.at = place_of(found.node, self.at)
            self.defined[id(found.node)] = opaque("this column is worked out from itself", self.at)
            self.defined[id(found.node)] = self.term(found.node, found.scope)
        return self.defined[id(found.node)]

    def term(self, node: Node, scope: QueryScope) -> SqlTerm:
        if "start" in node.meta:
            self.at = place_of(node, self.at)
        for reference, total in self.bound[-1:]:
            if fits(reference, node, []):
                return total
        is_plain = parts_of(node).keys() <= _PARTS
        found = self._idiom(node, scope) or (is_plain and self._known(node, scope)) or self._opaque(node, scope)
        if isinstance(node, exp.Paren | exp.Column) and found.source:
            return found
        return replace(found, source=cache(partial(self._excerpt, node, scope)))

    def _excerpt(self, node: Node, scope: QueryScope) -> Excerpt | None:
        text = self.excerpts.of(node, partial(self._column_text, scope))
        is_value, is_test = not isinstance(node, _NO_VALUES), isinstance(node, exp.Predicate | exp.Escape)
        return Excerpt(text, partial(kind_of, node, self.dialect), is_value, is_test) if text else None

    def _column_text(self, scope: QueryScope, column: Node) -> str | None:
        """The input's name, or what an earlier step works out."""
        if (term := self._column(column, scope)).op != "column":
            excerpt = term.excerpt()
            return excerpt and f"({excerpt.text})"
        if term.value == self.queries.spelled(column.this):
            at = place_of(column.this, self.at)
            return self.text[at.start : at.end]
        return str(exp.to_identifier(str(term.value), quoted=True).sql(self.dialect.parser))

    def _made(self, op: str, nodes: Sequence[Node], scope: QueryScope, value: str | bool | None = None) -> SqlTerm:
        args = tuple(constant(None, self.at) if each is None else self.term(each, scope) for each in nodes)
        return SqlTerm(op, args, args[0].at, value)

    def _idiom(self, node: Node, scope: QueryScope) -> SqlTerm | None:
        for op, shape in self.shapes:
            holes: list[tuple[int, Node]] = []
            if not fits(shape, node, holes):
                continue
            filled = dict(holes)
            if op == "binding":
                return self._binding(filled[0], filled[1], shape, scope)
            made = self._made(op, [filled[each] for each in sorted(filled)], scope)
            if op == "text":
                return self._as_text(made.args[0])
            if all(each is filled[at] or self.term(each, scope).key == made.args[at].key for at, each in holes):
                return self._converted(made)
        return None

    def _as_text(self, term: SqlTerm) -> SqlTerm | None:
        """Only of what is known to hold a text's bytes."""
        if term.op == "bytes":
            return term.args[0]
        is_read = term.op == "column" and term.reading != "raw"
        return term if is_read and any(each.is_text and each.value == term.value for each in self.phrases) else None

    def _binding(self, total: Node, body: Node, shape: Node, scope: QueryScope) -> SqlTerm:
        assert self.idioms.binding
        holes: list[tuple[int, Node]] = []
        fits(shape, pattern(self.idioms.binding.replace("{1}", self.idioms.reference), self.dialect), holes)
        self.bound.append((dict(holes)[1], self.term(total, scope)))
        found = self.term(body, scope)
        self.bound.pop()
        return found

    def _known(self, node: Node, scope: QueryScope) -> SqlTerm | None:
        kind, operands = type(node), [node.this, node.args.get("expression")]
        if kind is exp.Paren:
            return self.term(node.this, scope)
        if kind in (exp.Literal, exp.National):
            return literal(node, self.text[self.at.start : self.at.end], self.at, self.dialect)
        if kind in (exp.Null, exp.Boolean):
            self.at = self.keywords.after(self.at, node.this)
            return constant(node.this, self.at)
        if kind is exp.Column and isinstance(node.this, exp.Identifier):
            return self._column(node, scope)
        if kind is exp.Anonymous and node.name.startswith(MARK):
            return self._phrase(self.phrases[int(node.name[1:])], node.expressions, scope)
        if kind in (exp.And, exp.Or):
            return self._made(node.key, list(node.flatten(unnest=False)), scope)
        if kind is exp.Not:
            return self._made("not", [node.this], scope)
        if kind in _OPERATORS:
            if kind not in (exp.SafeDivide, exp.Nullif) and any(map(_is_other_operator, operands)):
                return None  # Engines differ on how tightly those bind.
            return self._made(_OPERATORS[kind], operands, scope, kind is exp.SafeDivide or None)
        if kind is exp.Neg:
            inner = self.term(node.this, scope)
            if type(inner.value) in (int, float) and isinstance(inner.value, int | float):
                return constant(0 - inner.value, inner.at, f"-{inner.spelling}")
            return SqlTerm("*", (inner, constant(-1, inner.at)), inner.at)
        if kind is exp.Coalesce:
            return self._made("coalesce", [node.this, *node.expressions], scope)
        if kind is exp.If:
            return self._made("case", [node.this, node.args["true"], node.args.get("false")], scope)
        if kind is exp.Anonymous and node.name == "multiIf" and len(node.expressions) % 2:
            return self._made("case", node.expressions, scope)
        if kind is exp.Case:
            arms = [part for each in node.args["ifs"] for part in (each.this, each.args["true"])]
            subject = [node.this] if node.this else []
            return self._made("lookup" if subject else "case", [*subject, *arms, node.args.get("default")], scope)
        if kind is exp.Cast:
            return self._cast(node, scope)
        if any(isinstance(each, exp.Predicate | exp.Not) for each in operands):
            return None  # Engines differ on how a test of a test groups, unless it has brackets.
        found = self._test(node, operands, scope)
        return SqlTerm("not", (found,), found.at) if found and node.args.get("negate") else found

    def _test(self, node: Node, operands: list[Node], scope: QueryScope) -> SqlTerm | None:
        kind = type(node)
        if kind in _COMPARISONS:
            return self._made("compare", operands, scope, _COMPARISONS[kind])
        if kind is exp.In and (node.expressions or self.dialect.parser == "sqlite"):  # There nothing is IN ().
            return self._made("in", [node.this, *node.expressions], scope)
        if kind is exp.Between:
            subject, *ends = self._made("and", [node.this, node.args["low"], node.args["high"]], scope).args
            sides = zip(ends, (">=", "<="), strict=True)
            return SqlTerm(
                "and", tuple(SqlTerm("compare", (subject, end), subject.at, sign) for end, sign in sides), subject.at
            )
        if kind is exp.Is and isinstance(node.expression, exp.Null):
            return self._made("missing", [node.this], scope)
        if kind is exp.Is and isinstance(node.expression, exp.Boolean):
            subject = self.term(node.this, scope)
            return SqlTerm(
                "true", (subject if node.expression.this else SqlTerm("not", (subject,), subject.at),), subject.at
            )
        if kind in (exp.NullSafeEQ, exp.NullSafeNEQ):
            equal = self._made("compare", operands, scope, "=")
            absent = SqlTerm("and", tuple(SqlTerm("missing", (each,), each.at) for each in equal.args), equal.at)
            same = SqlTerm("or", (SqlTerm("true", (equal,), equal.at), absent), equal.at)
            return same if kind is exp.NullSafeEQ else SqlTerm("not", (same,), same.at)
        return None

    def _cast(self, node: Node, scope: QueryScope) -> SqlTerm | None:
        inner, to = self.term(node.this, scope), node.args["to"]
        name = "" if to.expressions else to.this.name
        if inner.is_null:
            return inner
        if name == "BIT" and self.dialect.parser == "tsql" and inner.op == "const" and inner.value in (0, 1):
            return constant(bool(inner.value), inner.at)
        if results(inner) and _keeps_values(inner, to, self.dialect):
            return inner
        if inner.op != "opaque" and (name == "DOUBLE" or (name == "DATE" and self.dialect.parser != "sqlite")):
            return self._converted(SqlTerm(name.lower(), (inner,), inner.at))
        return self._opaque(node, scope, [inner, self.term(to, scope)])

    def _converted(self, term: SqlTerm) -> SqlTerm:
        inner = term.args[0]
        if term.op == "double" and inner.op == "const" and is_number(inner.value):
            return SqlTerm("double", (constant(float(str(inner.value)), inner.at),), inner.at)
        if term.op == "date" and inner.op == "const":
            day = iso_date(inner.value)
            return (
                constant(day, inner.at)
                if day
                else opaque("only a date such as '2024-01-31' is read", inner.at, (inner,))
            )
        if term.op == "bytes" and self.dialect.parser == "tsql" and inner.spelling != "N":
            return opaque("the bytes of this depend on its type", inner.at, (inner,))
        return term

    def _column(self, node: Node, scope: QueryScope) -> SqlTerm:
        at = self.at = place_of(node.this, self.at)
        sibling = self.queries.sibling(node, scope)
        found = sibling if sibling and self.dialect.aliases == "first" else self.queries.resolve(node, scope)
        if sibling and isinstance(found, Stored):
            self.assumed.add("alias", node.name)
            found = sibling
        if isinstance(found, Definition):
            term = self.definition(found)
            self.at = at
            if not (self.keeps_steps and self._is_input(found, term)):
                # A test stands where the column is used, and not where it is worked out.
                return term if term.op == "opaque" else replace(term, at=at, name=term.name or found.name)
            found = Stored(node.this)
            self.assumed.add("step", self.names.of(found))
        return SqlTerm("column", (), at, self.names.of(found))

    def _is_input(self, step: Definition, term: SqlTerm) -> bool:
        """`LOWER(plan) AS plan` is none, since the table's own column would be taken for it."""
        if not any(each.op == "opaque" for each in term.walk()):
            return False
        is_namesake = any(str(each.value).lower() == step.name.lower() for each in term.columns)
        return not (is_namesake and not step.node.find(exp.AggFunc, exp.Window) and term.excerpt())

    def _phrase(self, phrase: Phrase, columns: list[Node], scope: QueryScope) -> SqlTerm:
        at = self.at
        if phrase.reading is None:
            term = constant(phrase.value, at, "N" if self.dialect.parser == "tsql" else "")
        else:
            term = self.term(columns[0], scope)
            if (term.op, term.value, term.reading) != ("column", phrase.value, "raw"):
                return opaque(f"this does not read {shown(phrase.value)} from the table", at, (term,), phrase.sql)
            term = replace(term, at=at, reading=phrase.reading)
        return SqlTerm("bytes", (term,), at) if phrase.is_bytes else term

    def _opaque(self, node: Node, scope: QueryScope, args: Sequence[SqlTerm] | None = None) -> SqlTerm:
        at, parts = place_of(node, self.at), sorted(parts_of(node).items())
        name = node.name if isinstance(node, exp.Anonymous) else node.sql_name() if isinstance(node, exp.Func) else ""
        if "start" in node.meta and isinstance(node, exp.Func):
            name = self.text[at.start : at.end]
        name = "this CAST" if isinstance(node, exp.Cast) else name.upper() or _NAMES.get(node.key, node.key.upper())
        if isinstance(node, exp.Predicate) and isinstance(node, (*_COMPARISONS, exp.Is, exp.In, exp.Between)):
            name = "this form of test"
        inner = QueryScope() if isinstance(node, exp.Select) else scope  # The names within a subquery are its own.
        args = [self.term(each, inner) for each in _nodes(parts)] if args is None else args
        shape = [
            (key, len(part) if isinstance(part, list) else hasattr(part, "args") or str(part)) for key, part in parts
        ]
        return opaque(f"{name} cannot be imported", at, tuple(args), ascii((node.key, shape)))


def _is_other_operator(node: Node) -> bool:
    is_operator = isinstance(node, exp.Binary | exp.Unary | exp.AtTimeZone) and not isinstance(node, exp.Dot)
    return is_operator and type(node) not in (*_OPERATORS, exp.Paren, exp.Neg)


def _keeps_values(term: SqlTerm, to: Node, dialect: SourceDialect) -> bool:
    """Whether a cast to this type changes none of the constants between which the term chooses."""
    if term.op != "const":
        return bool(results(term)) and all(_keeps_values(each, to, dialect) for each in results(term))
    if type(term.value) is int:
        return 0 <= term.value < 2 ** _WHOLE_BITS.get(to.this.name, 0) and to.this.name in _WHOLE_BITS
    if isinstance(term.value, str) and term.value.isascii() and to.is_type("text", "varchar", "nvarchar"):
        length = to.expressions[0].name if to.expressions else "30" if dialect.parser == "tsql" else "MAX"
        return length.upper() == "MAX" or (length.isdigit() and len(term.value) <= int(length))
    return term.is_null


def _nodes(parts: Sequence[tuple[str, object]]) -> Iterator[Node]:
    for _, part in parts:
        yield from (each for each in (part if isinstance(part, list) else [part]) if hasattr(each, "args"))
