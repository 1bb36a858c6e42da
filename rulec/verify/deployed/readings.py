"""What rulec writes for these rules' inputs and constants, so that deployed SQL can be searched for it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from rulec.backends.sql.guards import read_column
from rulec.backends.sql.writer import SqlWriter
from rulec.core.arithmetic import Constant as Amount
from rulec.core.errors import RulecError, shown
from rulec.core.schema import Feature, Kind
from rulec.importers.sql.dialects import Assumptions
from rulec.importers.sql.phrases import Phrase
from rulec.importers.sql.terms import SqlTerm, Unreadable

# One type for each guard that a declared type can give, in any dialect.
_TEXTS = ("text", "varchar", "string", "char(1)", "enum")
_NUMBERS = ("integer", "int64", "bigint", "real", "float", "float64", "double", "double precision", "decimal")
_TYPES = {
    Kind.NUMBER: _NUMBERS,
    Kind.DATE: ("date", "date32", "timestamp"),
    Kind.BOOLEAN: ("boolean", "bool", "bit", "integer", "real"),
    Kind.TEXT: ("boolean",),
    Kind.ANY: ("integer",),
}


class Readings:
    """`phrases` are found by their tokens. Those of inputs that SQL defines are `definitions`, and found as terms."""

    def __init__(self, writer: SqlWriter) -> None:
        self.rules, self.dialect = writer.rules, writer.dialect
        self.may_be_bare: set[str] = set()
        self.phrases: list[Phrase] = []
        self.definitions: list[Phrase] = []
        for feature in self.rules.used_features:
            name, stored = feature.name, writer.stored(feature.name)
            if name in writer.definitions:
                is_text = False if writer.definitions[name].is_test else None
                self.definitions += (Phrase(stored, name, "raw"), *self._of(feature, stored, is_text))
            else:
                self.phrases += self._of(feature, stored)
        self.phrases += self._constants()

    def _of(self, feature: Feature, column: str, is_text: bool | None = None) -> Iterator[Phrase]:
        dialect, tested = self.dialect, self.rules.mentioned_categories.get(feature.name, ())
        is_bytes = feature.kind is Kind.TEXT and dialect.text_operand != "{}" and dialect.text_input == "{}"
        types = (None, *_TYPES[feature.kind], *_TEXTS)
        guarded = (read_column(dialect, column, feature, tested, each, is_text) for each in types)
        for at, sql in enumerate(dict.fromkeys(guarded)):
            if sql == column:
                self.may_be_bare.add(feature.name)
            else:
                yield Phrase(sql, feature.name, "typed" if at else "guarded", is_bytes, feature.kind is Kind.TEXT)

    def _constants(self) -> Iterator[Phrase]:
        """Those that take an escape or a function to write."""
        rules = self.rules
        values: list[object] = [each.outcome for each in rules.decision_rules]
        values += () if rules.schema.is_numeric else rules.schema.classes
        values += (
            part for rule in rules.decision_rules for part in (rule.id, rule.reason, rule.score and rule.score.value)
        )
        tests = (each for test in rules.conditions for clause in test.clauses for each in clause.comparisons)
        values += (value for each in tests for value in each.operands)
        steps = (step for each in rules.derived_features if each.derivation for step in each.derivation.steps)
        values += (step.value for step in steps if isinstance(step, Amount))
        for value in dict.fromkeys(values):
            with suppress(RulecError):
                if isinstance(value, str | float) and ((sql := self.dialect.literal(value))[-1] == ")" or "\\" in sql):
                    yield Phrase(sql, value)

    def require(self, terms: Iterable[SqlTerm], features: Mapping[str, Feature], assumed: Assumptions) -> None:
        """A column that is not read in full takes an assumption. One that skips its READ line cannot be proved."""
        for column in (each for term in terms for each in term.columns if each.reading != "guarded"):
            name = str(column.value)
            if name not in self.rules.schema.by_name:
                continue
            feature = features[name]
            if column.reading == "typed":
                assumed.add("typed", name)
            elif feature.cleaning and name not in self.may_be_bare:
                raise Unreadable(
                    column.at, f"{shown(name)} is not cleaned as its READ line says", "Emit the SQL again."
                )
            elif feature.kind is not Kind.ANY or self.dialect.guards[Kind.ANY] != "{0}":
                assumed.add(feature.kind.value, name)
