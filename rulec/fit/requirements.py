"""What `start`, `let` and `asserts` ask of a table: the columns that it must keep, and the inputs to add to it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from rulec.core import limits
from rulec.core.assertions import Assertion, Ignores, Implies, promises
from rulec.core.constraints import Constraints
from rulec.core.errors import Diagnostic, RulecError, RulesFileError, SourceText, Span, shown, suggest, warn
from rulec.core.model import Model
from rulec.core.rules import Condition
from rulec.core.schema import Feature, Kind, Schema
from rulec.core.settings import Settings
from rulec.core.values import CategorySet, Interval, NumberSet
from rulec.data.derived import with_derived
from rulec.data.table import Dataset
from rulec.dsl.header import ASSERTIONS, lower_let, operand_names
from rulec.dsl.literals import Mistake
from rulec.dsl.printer import spell_assertion, spell_expression, spell_name
from rulec.dsl.statements import Statements, lower_assertions
from rulec.dsl.syntax import SyntaxNode, parse_syntax, subtrees
from rulec.fit.constraints import constraints_of, with_signs

_ABOVE = "OTHERWISE x = x\n"  # The grammar has assertions only below a list.


class Requirements:
    def __init__(self, settings: Settings) -> None:
        self.settings, start = settings, settings.start
        self.start = replace(start, assertions=promises(start.assertions)) if start else None
        derived = self.start.schema.derived if self.start else ()
        self._lets = _Lets({each.name: spell_expression(each.derivation) for each in derived}, settings.let)
        self._needed = (
            [each for each in self.start.schema.behind(_needed_by(self.start)) if not each.derivation]
            if self.start
            else []
        )
        self.assertions: tuple[Assertion, ...] = self.start.assertions if self.start else ()

    @property
    def needed(self) -> set[str]:
        return {*self._lets.operands, *(each.name for each in self._needed)}

    @property
    def reading(self) -> Settings:
        """The settings by which to read the table. A column that is needed is read even if it is ignored."""
        given, needed = self.settings, self.needed
        texts, numbers = (
            [each.name for each in self._needed if each.kind is kind] for kind in (Kind.TEXT, Kind.NUMBER)
        )
        orders = {each.name: each.order for each in self._needed if each.order}
        return replace(
            given,
            ignore=[name for name in given.ignore if name not in needed],
            categorical=[*given.categorical, *texts],
            numeric=[*given.numeric, *(name for name in numbers if name not in given.categorical)],
            ordered={**orders, **(given.ordered or {})} or None,
        )

    def completed(self, data: Dataset) -> Dataset:
        """With the derived inputs, the declared ranges and the classes that the rules may need."""
        if self.start:
            data = _with_classes_of(self.start, replace(data, schema=self._as_declared(data.schema)))
            self.start = _with_kinds_of(data.schema, self.start)
            self.assertions = self.start.assertions
        data, self._context = self._lets.added_to(data), data.context.values()
        asked = (each for text in self.settings.asserts for each in self._parsed(text, data.schema))
        # An ignored column is the table's own, so its name is no typo of an input's.
        self.assertions = tuple(
            replace(each, undeclared=())
            if isinstance(each, Ignores) and each.name in (*self.settings.ignore, *self._context)
            else each
            for each in dict.fromkeys((*self.assertions, *asked))
        )
        self._data = with_signs(data, self.assertions)
        return self._data

    def constraints(self, untested: Iterable[str] = (), without: Assertion | None = None) -> Constraints:
        """For the data that was completed. The `untested` columns are as good as ignored."""
        settings = replace(self.settings, ignore=(*self.settings.ignore, *untested))
        return constraints_of(
            self._data, [each for each in self.assertions if each is not without], self.start, settings
        )

    def without_each(self, untested: Iterable[str]) -> dict[str, Constraints]:
        """By each assertion's text, the constraints that the others make."""
        return {spell_assertion(one, self._data.schema): self.constraints(untested, one) for one in self.assertions}

    def _as_declared(self, schema: Schema) -> Schema:
        for each in self._needed:
            if (found := schema.by_name.get(each.name)) is None:
                advice = suggest(each.name, list(schema.by_name), "inputs")
                raise RulecError(f"start needs the input {shown(each.name)}, which is not among the table's. {advice}")
            if each.kind not in (found.kind, Kind.ANY):
                raise RulecError(f"start takes {shown(each.name)} for a {each.kind}, but the table has a {found.kind}.")
            if set(each.cleaning.missing) - {"", *found.cleaning.missing} or not set(each.cleaning.spellings) <= set(
                found.cleaning.spellings
            ):
                raise RulecError(
                    f"start has a READ line for {shown(each.name)} that cannot apply to these rows. Clean the column "
                    "first, and leave the line out."
                )
        assert self.start
        mentioned, stated = self.start.mentioned_categories, self.start.schema.by_name

        def declared(feature: Feature) -> Feature:
            own = stated.get(feature.name)
            if not own or own.kind is not feature.kind:
                return feature
            known = {*feature.categories, *mentioned.get(own.name, ())} if feature.categories else ()
            return replace(feature, limits=own.limits, categories=tuple(sorted(known)))

        return replace(schema, features=tuple(map(declared, schema.features)))

    def _parsed(self, text: str, schema: Schema) -> tuple[Assertion, ...]:
        keyword = "" if text.upper().split()[:1] == ["ASSERT"] else "ASSERT "
        try:
            syntax = parse_syntax(SourceText("asserts", f"{_ABOVE}{keyword}{text}"))
        except RulesFileError as error:
            raise RulesFileError(list(map(_as_given, error.diagnostics))) from None
        if len(list(subtrees(syntax.root))) != 1 + len(list(subtrees(syntax.root, *ASSERTIONS))):
            raise RulecError(f'Each of asserts is an assertion, such as "MORE income KEEPS good", not {shown(text)}.')
        try:
            found = lower_assertions(statements := Statements(syntax, schema), schema.by_name)
        except RulesFileError as error:
            raise RulesFileError(list(map(_as_given, error.diagnostics))) from None
        for finding in statements.findings:
            warn(str(_as_given(finding.diagnostic)))
        columns = [*schema.by_name, *self.settings.ignore, *self._context]
        for name in (each.name for each in found if isinstance(each, Ignores) and each.name not in columns):
            # A misspelt name would be proved to be ignored, while the rules went on testing the real one.
            raise RulecError(f"IGNORES names {shown(name)}, which is not an input. {suggest(name, columns, 'inputs')}")
        return found


def _as_given(found: Diagnostic) -> Diagnostic:
    """The user wrote no file, so there is no line above, and no header in which to declare a new name."""
    source = SourceText(found.source.name, found.source.text.removeprefix(_ABOVE))
    span = Span(*(max(each - len(_ABOVE), 0) for each in (found.span.start, found.span.end)))
    return Diagnostic(source, span, found.message, found.help.partition(" A new one ")[0])


def _needed_by(start: Model) -> Iterator[str]:
    yield from (each.feature for rule in start.decision_rules if rule.locked for each in rule.conditions)
    yield from (each.name for each in start.schema.derived)
    for assertion in start.assertions:
        if isinstance(assertion, Implies):
            yield from (each.feature for each in assertion.conditions)
        elif not isinstance(assertion, Ignores):
            yield assertion.name


def _with_kinds_of(table: Schema, start: Model) -> Model:
    """An input that `start` only asks to be missing or not may turn out to hold numbers or dates."""
    found = {
        each.name: table.by_name[each.name].kind
        for each in start.schema.features
        if each.kind is Kind.ANY and each.name in table.by_name
    }

    def typed(conditions: tuple[Condition, ...]) -> tuple[Condition, ...]:
        return tuple(
            Condition(each.feature, NumberSet((Interval(),) if each.values.negated else (), each.values.missing))
            if found.get(each.feature, Kind.ANY).is_ordered and isinstance(each.values, CategorySet)
            else each
            for each in conditions
        )

    features = tuple(replace(each, kind=found.get(each.name, each.kind)) for each in start.schema.features)
    assertions = tuple(
        replace(each, conditions=typed(each.conditions)) if isinstance(each, Implies) else each
        for each in start.assertions
    )
    if start.decision_rules:
        start = start.with_decision_rules(
            replace(rule, conditions=typed(rule.conditions)) for rule in start.decision_rules
        )
    return replace(start, schema=replace(start.schema, features=features), assertions=assertions)


def _with_classes_of(start: Model, data: Dataset) -> Dataset:
    """A knock-out may give a class that no row has, such as "refer"."""
    if data.schema.is_numeric:
        return data
    given = {rule.label for rule in start.decision_rules if rule.locked}
    given |= {each.label for each in start.assertions if not isinstance(each, Ignores)}
    known = data.schema.classes
    if not set(start.schema.classes) & set(known) or type(start.schema.classes[0]) is not type(known[0]):
        theirs, ours = (", ".join(map(shown, each)) for each in (start.schema.classes, known))
        raise RulecError(f"start gives {theirs}, and the data has {ours}. Label them alike.")
    return data.with_classes(tuple(sorted({*known, *given})))


class _Lets:
    """Derived inputs are parsed before the table is read, so that even operands that are ignored can be read."""

    def __init__(self, kept: Mapping[str, str], given: Any) -> None:
        given = given or {}
        if not isinstance(given, Mapping) or not all(isinstance(each, str) for pair in given.items() for each in pair):
            raise RulecError('let maps a name to an expression, as in {"burden": "amount / duration"}.')
        for name in (
            each for each in kept if given.get(each, kept[each]).replace(" ", "") != kept[each].replace(" ", "")
        ):
            raise RulecError(f"start derives {shown(name)} as {kept[name]}. Give the other in let a name of its own.")
        given = {**kept, **given}
        limits.DERIVED.require(len(given), "let")
        self._parsed = [_parsed_let(name, text) for name, text in given.items()]
        self.operands = {name for _, node in self._parsed for name in operand_names(node)}

    def added_to(self, data: Dataset) -> Dataset:
        features = dict(data.schema.by_name)
        for source, node in self._parsed:
            try:
                feature = lower_let(node, features)
            except Mistake as mistake:
                raise RulesFileError([mistake.diagnostic(source)]) from None
            if feature.name == data.schema.target.name:
                raise RulecError(f"{shown(feature.name)} is the target. Give the derived input a name of its own.")
            features[feature.name] = feature
        schema = replace(data.schema, features=tuple(features.values()))
        return replace(data, schema=schema, table=with_derived(data.table, schema.derived))


def _parsed_let(name: str, text: str) -> tuple[SourceText, SyntaxNode]:
    source = SourceText("let", f"LET {spell_name(name)} = {text}\nOTHERWISE x = x")
    is_unfinished = text.rstrip()[-1:] in "+-*/("
    if is_unfinished or len(nodes := list(subtrees(parse_syntax(source).root))) > 2:
        raise RulecError(f"let {shown(name)} must be one expression, such as amount / duration, not {shown(text)}.")
    return source, nodes[0]
