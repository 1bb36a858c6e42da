"""What rules cannot say stays SQL: the smallest part of a test or a result that holds it becomes an input."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from rulec.core.errors import RulecError
from rulec.core.schema import Feature, Kind
from rulec.core.sql_definition import SqlDefinition
from rulec.importers.sql.dialects import SOURCE_DIALECTS, Assumptions
from rulec.importers.sql.lists import Lowering
from rulec.importers.sql.parser import tokens_of
from rulec.importers.sql.terms import PREDICATES, Excerpt, SqlTerm, Unreadable, searched

_LONGEST_NAME = 40
_WORDS = {"<": "below", "<=": "at_most", ">": "above", ">=": "at_least", "=": "is", "<>": "is_not", "!=": "is_not"}
_WORDS |= {"+": "plus", "-": "minus", "*": "times", "/": "per", "%": "mod", "&": "bit_and", "@": "variable", "AS": ""}


class DefinedInputs:
    """`taken` has the names of the query's columns. `kinds` has None for an input whose SQL does not show its type."""

    def __init__(self, dialect: str, taken: Collection[str]) -> None:
        self.dialect, self.source_dialect, self.taken = dialect, SOURCE_DIALECTS[dialect], taken
        self.definitions: dict[str, SqlDefinition] = {}
        self.kinds: dict[str, Kind | None] = {}
        self._names: dict[tuple[str, ...], str] = {}

    def lowered(
        self, term: SqlTerm, known: Mapping[str, Feature], whole_numbers: Collection[str]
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
                whole_numbers=whole_numbers,
                defined=used & self.definitions.keys(),
                keeps_sql=True,
            )
            try:
                lowering.try_results(term)
            except Unreadable:
                if not lowering.kept:
                    raise
            if not (kept := lowering.kept):
                for name in used & self.definitions.keys():
                    lowering.features[name] = replace(lowering.features[name], sql=self.definitions[name])
                return term, lowering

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
            kind = Kind.BOOLEAN if term.op in PREDICATES else excerpt.kind()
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
