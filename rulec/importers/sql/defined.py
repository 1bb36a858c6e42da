"""What rules cannot say stays SQL: the smallest part of a test or a result that holds it becomes an input."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from sqlglot import exp

from rulec.core.errors import RulecError
from rulec.core.schema import Feature, Kind
from rulec.core.sql_definition import SqlDefinition
from rulec.importers.sql.dialects import SOURCE_DIALECTS, Assumptions, ColumnType
from rulec.importers.sql.lists import Lowering
from rulec.importers.sql.parser import Node, tokens_of
from rulec.importers.sql.terms import PREDICATES, SIGNS, Excerpt, SqlTerm, Unreadable, results, searched

_LONGEST_NAME = 40
_WORDS = {"<": "below", "<=": "at_most", ">": "above", ">=": "at_least", "=": "is", "<>": "is_not", "!=": "is_not"}
_WORDS |= {"+": "plus", "-": "minus", "*": "times", "/": "per", "%": "mod", "&": "bit_and", "@": "variable", "AS": ""}


class DefinedInputs:
    """`taken` has the names of the query's columns. `kinds` has None for an input whose SQL does not show its type.

    Without `is_exact`, dates are whole days and no quotient is NaN, so that tests of them can still shadow each other.
    """

    def __init__(self, dialect: str, taken: Collection[str], *, is_exact: bool = True) -> None:
        self.is_exact = is_exact
        self.dialect, self.source_dialect, self.taken = dialect, SOURCE_DIALECTS[dialect], taken
        self.definitions: dict[str, SqlDefinition] = {}
        self.kinds: dict[str, Kind | None] = {}
        self._names: dict[tuple[str, ...], str] = {}
        self._numbers: set[bytes] = set()

    def lowered(
        self, term: SqlTerm, known: Mapping[str, Feature], types: Mapping[str, ColumnType]
    ) -> tuple[SqlTerm, Lowering]:
        """What fails is set aside, and the rest is lowered afresh, since the part may have misled it about types."""
        kept: set[bytes] = set()
        while True:
            term = self._replaced(term, kept, {})
            used = {str(each.value) for each in term.columns}
            typed = {name: Feature(name, kind) for name, kind in self.kinds.items() if kind and name in used}
            lowering = Lowering(
                [term],
                {**known, **typed},
                Assumptions(self.source_dialect),
                types=types,
                defined=used & self.definitions.keys(),
                quotients=[name for name in self.definitions if self.is_exact and self._may_be_nan(name)],
                has_times=self.is_exact,
                keeps_sql=True,
            )
            try:
                lowering.try_results(term)
            except Unreadable:
                if not lowering.kept:
                    raise
            self._numbers |= lowering.numbers
            if not (kept := lowering.kept):
                for name in used & self.definitions.keys():
                    lowering.features[name] = replace(lowering.features[name], sql=self.definitions[name])
                return term, lowering

    def _may_be_nan(self, name: str) -> bool:
        divisors = (each.expression.unnest() for each in self.definitions[name].tree.find_all(exp.Div))
        may_be_number = self.kinds[name] in (Kind.NUMBER, None)
        return self.source_dialect.by_zero == "infinity" and may_be_number and any(map(_may_be_zero, divisors))

    def _kind(self, term: SqlTerm, excerpt: Excerpt) -> Kind | None:
        if term.op in PREDICATES:
            return Kind.BOOLEAN
        if term.key in self._numbers or (term.op in SIGNS and self.dialect == "sqlite"):  # There even of dates.
            return Kind.NUMBER
        given = (str(each.value) for each in results(term) or term.args if each.op == "column")
        is_of_numbers = term.op in ("coalesce", "nullif", "case", "*") and Kind.NUMBER in map(self.kinds.get, given)
        return excerpt.kind() or (Kind.NUMBER if is_of_numbers else None)

    def _replaced(self, term: SqlTerm, kept: set[bytes], done: dict[SqlTerm, SqlTerm]) -> SqlTerm:
        if term not in done:
            excerpt = term.excerpt() if term.key in kept or term.op == "opaque" else None
            if excerpt and (excerpt.is_value or term.key in kept):
                done[term] = SqlTerm("column", (), term.at, self._input(term, excerpt), source=term.source)
            else:
                whole = term
                if term.op == "lookup" and any(each.key in kept for each in searched(term).args):
                    whole = searched(term)
                args = term.args if term.op == "opaque" else tuple(self._replaced(e, kept, done) for e in whole.args)
                done[term] = whole if args == whole.args else replace(whole, args=args)
        return done[term]

    def _input(self, term: SqlTerm, excerpt: Excerpt) -> str:
        text = excerpt.text
        tokens = tokens_of(text, self.source_dialect)
        is_exact = self.source_dialect.names == "exact"
        words = [text[each.start : each.end + 1] for each in tokens]
        key = tuple(word if is_exact or not word[-1:].isalnum() else word.upper() for word in words)
        if key not in self._names:
            kind = self._kind(term, excerpt)
            if self.dialect == "sqlserver" and (term.op in PREDICATES or excerpt.is_test):  # There a test is no value.
                text = f"CASE WHEN {text} THEN 1 WHEN NOT ({text}) THEN 0 END"
            try:
                definition = SqlDefinition.parse(text, self.dialect)
            except RulecError as refusal:
                raise Unreadable(term.at, "this cannot define an input", str(refusal)) from None
            plain = (_WORDS.get(word.upper(), each.text) for word, each in zip(words, tokens, strict=True))
            name = self._names[key] = self._name(" ".join(plain))
            self.definitions[name], self.kinds[name] = definition, kind
        return self._names[key]

    def _name(self, words: str) -> str:
        stem = "_".join(re.findall(r"[^\W_]+", words.lower()))
        if len(stem) > _LONGEST_NAME:
            stem = stem[: _LONGEST_NAME + 1].rpartition("_")[0]
        # A column of the input's name would stand for it, and a table may well have one of a single word.
        stem = stem if stem[:1].isalpha() and "_" in stem else f"sql_{stem}".rstrip("_")
        taken = {each.lower() for each in (*self.taken, *self.definitions)}
        return next(name for n in range(1, len(taken) + 2) if (name := f"{stem}_{n}" if n > 1 else stem) not in taken)


def _may_be_zero(divisor: Node) -> bool:
    if isinstance(divisor, exp.Nullif):
        return not (divisor.expression.is_number and divisor.expression.to_py() == 0)
    return not (divisor.is_number and divisor.to_py())
