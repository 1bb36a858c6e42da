"""The forms of SQL: a bare expression, a SELECT, a view, and a dbt model or macro."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from rulec.backends.heading import heading, supplied_inputs
from rulec.backends.links import COMPUTATIONS
from rulec.backends.render import render
from rulec.backends.sql.answers import FirstMatchWriter, NumberWriter, PointsWriter, ScoreWriter, TermWriter
from rulec.backends.sql.arithmetic import with_derived_sql
from rulec.backends.sql.case import CaseWriter
from rulec.backends.sql.dialects import Dialect
from rulec.backends.sql.guards import read_column
from rulec.backends.sql.limits import planned_expressions
from rulec.backends.sql.stages import CommonTable, deriving_stages, named_column
from rulec.backends.trial import compared_answers, shown_answers
from rulec.core.errors import RulecError, note, require_choice, shown, suggest
from rulec.core.model import Link, Model, require_first_match
from rulec.core.schema import Kind, free_name
from rulec.core.sql_definition import SqlDefinition
from rulec.dsl.printer import is_formula

FORMS = ("expression", "select", "view", "dbt-model", "dbt-macro")
ANSWERS: tuple[str, ...] = ("prediction", "rule", "probability", "score", "total", "reason")
_SMALLER = "Use --form select, which writes each guard once, or declare the columns' types, or keep fewer rules."
_FEWER = "Keep fewer rules, as with `rulec prune --max-rules`."
# No name or literal holds NUL, so it can mark a place while the text around it is escaped.
_MARK = "\0"
_WRITERS: dict[Link, type[TermWriter]] = {
    Link.NONE: FirstMatchWriter,
    Link.POINTS: PointsWriter,
    Link.SOFTMAX: ScoreWriter,
    Link.SHARE: ScoreWriter,
    **dict.fromkeys(COMPUTATIONS, NumberWriter),
}


@dataclass(frozen=True)
class SqlOptions:
    """`rename` and `column_types` go by input; `keep` names columns of the table."""

    form: str = "expression"
    table: str | None = None
    name: str | None = None
    alias: str | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    column_types: Mapping[str, str] = field(default_factory=dict)
    keep: Sequence[str] = ()
    returns: str = "prediction"
    nested: bool = False

    def __post_init__(self) -> None:
        require_choice("form", self.form, FORMS)
        require_choice("returns", self.returns, ANSWERS)
        if self.is_query and not self.table:
            raise RulecError(f"The form {self.form} reads a table. Name it with --table.")
        if not self.is_query and self.keep:
            raise RulecError("An expression has no other columns to keep. Give --form select.")
        if self.is_query and self.returns != "prediction":
            raise RulecError(f"The form {self.form} gives every answer. Leave out --returns.")

    @property
    def is_query(self) -> bool:
        return self.form in ("select", "view", "dbt-model")


def to_sql(rules: Model, dialect: Dialect, options: SqlOptions, file: str | None = None) -> str:
    writer = SqlWriter(rules, dialect, options)
    table = options.table or ""
    for sentence in supplied_inputs(rules, [*writer.definitions, *options.rename]):
        note(sentence)
    if options.form == "expression":
        return writer.expression()
    comment = "\n   ".join(heading(rules, file, writer.definitions))
    if options.form == "dbt-macro":
        name = options.name or re.sub(r"\W", "_", f"predict_{rules.schema.target.name}", flags=re.ASCII)
        if not (name.isidentifier() and name.isascii()):
            raise RulecError(f"A macro cannot be named {shown(name)}. Use letters, digits and _.")
        return f"{{# {comment} #}}\n{{% macro {name}() %}}\n{for_jinja(writer.expression())}\n{{% endmacro %}}"
    if options.form == "dbt-model":
        reference = f"{{{{ {dbt_reference(table)} }}}}"
        model = dialect.require_size(f"/* {comment} */\n{writer.select(_MARK)}", _FEWER)
        return for_jinja(model).replace(_MARK, reference)
    query = writer.select(table_name(dialect, table))
    if options.form == "view":
        advice = f"Use --form select to fill a table, or declare the columns' types. {_FEWER}"
        dialect.require_size(query, advice, dialect.view_sizes)
        query = f"CREATE VIEW {_view_name(dialect, table, options.name)} AS\n{query}"
    return dialect.require_size(f"/* {comment} */\n{query}", _FEWER)


def dbt_reference(table: str) -> str:
    parts = _parts(table)
    if len(parts) > 2 or not all(re.fullmatch(r"[\w -]+", part) for part in parts):
        raise RulecError(f"For dbt, --table is a model's name or SOURCE.TABLE, not {shown(table)}.")
    return f"{'ref' if len(parts) == 1 else 'source'}({', '.join(map(repr, parts))})"


def _view_name(dialect: Dialect, table: str, name: str | None) -> str:
    *schema, last = _parts(table)
    parts = _parts(name) if name else [*schema, f"{last}_scored"]
    most = dialect.view_name_parts or len(parts)
    if name and len(parts) > most:
        why = f"a view's name has at most {most} parts"
        raise dialect.refusal(
            f"the view {shown(name)}", why, "Leave the database out of --name, and run the SQL in it."
        )
    return ".".join(map(dialect.identifier, parts[-most:]))


def _parts(table: str) -> list[str]:
    """Points part a name, except within double quotes."""
    return next(csv.reader([table.replace("\n", " ").replace("\r", " ")], delimiter="."))


def table_name(dialect: Dialect, table: str) -> str:
    return ".".join(map(dialect.identifier, _parts(table)))


def for_jinja(sql: str) -> str:
    """A raw block would not do: users' text could end it. Jinja would turn a bare carriage return into a line feed."""
    return re.sub(r"\{(?=[{%#\r])|\r", lambda found: f"{{{{ {found[0]!r} }}}}", sql)


class SqlWriter:
    """`definitions` has the inputs whose SQL is written back, and `columns` the table's name for each of the others."""

    def __init__(self, rules: Model, dialect: Dialect, options: SqlOptions) -> None:
        self.rules, self.dialect, self.options = rules, dialect, options
        declared = list(rules.schema.by_name)
        self.definitions = {
            each.name: each.sql
            for each in rules.used_features
            if each.sql
            and each.sql.dialect == dialect.name
            and (each.name not in options.rename or each.sql.reads(each.name))
            if not (options.is_query and each.sql.needs_its_query)
        }
        behind = {name for each in self.definitions.values() for name in each.columns}
        for name in (*(each for each in options.rename if each not in behind), *options.column_types):
            if name not in rules.schema.by_name:
                raise RulecError(f"The rules have no input {shown(name)}. {suggest(name, declared, 'inputs')}")
            if rules.schema.by_name[name].derivation:
                raise RulecError(f"{shown(name)} is derived, so it has no column. Name the inputs that its LET reads.")
        self.columns = {
            each.name: options.rename.get(each.name, each.name)
            for each in rules.used_features
            if each.name not in self.definitions
        }
        spelled: dict[str, str] = {}
        for column in self.columns.values():
            if (twin := spelled.setdefault(dialect.folded(column), column)) != column:
                both = f"both {shown(twin)} and {shown(column)}"
                raise dialect.refusal(both, "it ignores the case of names", "Give --rename INPUT=COLUMN for one.")

    def stored(self, name: str, alias: str | None = None) -> str:
        """An input's value, before any guard."""
        prefix = f"{self.dialect.identifier(alias)}." if alias else ""
        if name in self.definitions:
            return self._written_back(self.definitions[name], prefix)
        return prefix + self.dialect.identifier(self.columns[name])

    def _written_back(self, definition: SqlDefinition, prefix: str) -> str:
        inputs, rename = {each.casefold() for each in self.rules.schema.by_name}, self.options.rename

        def column(name: str, spelled: str) -> str:
            # Beside an input of the same name, some engines would take a bare name for that.
            start = prefix if self.options.alias or name.casefold() in inputs else ""
            return start + (self.dialect.identifier(rename[name]) if name in rename else spelled)

        sql = f"({definition.with_columns(column)})"
        is_no_value = definition.is_test and self.dialect.name == "sqlserver"
        return f"(CASE WHEN {sql} THEN 1 WHEN NOT {sql} THEN 0 END)" if is_no_value else sql

    def _guarded(self, alias: str | None) -> dict[str, str]:
        return {
            each.name: read_column(
                self.dialect,
                self.stored(each.name, alias),
                each,
                self.rules.mentioned_categories.get(each.name, ()),
                self.options.column_types.get(each.name),
                False if each.name in self.definitions and self.definitions[each.name].is_test else None,
            )
            for each in self.rules.used_features
        }

    @property
    def _doubles(self) -> set[str]:
        """Without a declared type, a number's guard always gives a double."""
        return {*self.columns, *self.definitions} - self.options.column_types.keys()

    def _expression_alias(self) -> str | None:
        """The table's own name serves, where it would hide a column."""
        dialect, options = self.dialect, self.options
        if options.alias or not (options.table and dialect.table_hides_column):
            return options.alias
        table = _parts(options.table)[-1]
        return table if dialect.folded(table) in map(dialect.folded, self.columns.values()) else None

    def expression(self, what: str | None = None) -> str:
        rules, what, nest = self.rules, what or self.options.returns, self.options.nested
        if rules.schema.is_numeric and what in ("probability", "score", "total"):
            raise RulecError(f"These rules give a number, so they have no {what}. Leave out --returns.")
        if what == "probability":
            rules.require_fixed("--returns probability")
        if what == "score" and rules.ranked is None:
            raise RulecError(
                "These rules rank no class, so they have no score. Learn them with --rank CLASS, or give --returns "
                "probability."
            )
        if what == "total" and what not in compared_answers(rules):
            raise RulecError("Only a points scorecard has a total. Give --returns prediction or probability.")
        guarded = self._guarded(self._expression_alias())
        values = with_derived_sql(self.dialect, rules.derived_features, rules.schema, guarded, self._doubles)
        writer = CaseWriter(self.dialect, rules.schema, values)
        if what not in compared_answers(rules):
            require_first_match(rules, f"--returns {what}")
        sql = _WRITERS[rules.link](rules, writer, nest=nest).expression(what)
        if re.fullmatch(r"[-\d.e+()]+", sql) and (what in ("score", "total") or rules.schema.is_numeric):
            sql = f"CASE WHEN 1 = 1 THEN {sql} END"  # To ORDER BY, a bare number is a column's position.
        return self.dialect.require_size(sql, _SMALLER, self.dialect.expression_sizes)

    @property
    def answers(self) -> tuple[str, ...]:
        """A query's last columns."""
        return shown_answers(self.rules)

    @property
    def outputs(self) -> dict[str, str]:
        """The columns that a query carries along, each with the name that it has there."""
        keep, taken = [self.options.keep] if isinstance(self.options.keep, str) else self.options.keep, {*self.answers}
        return {column: self._free(column, taken, "_input") for column in dict.fromkeys(keep or self.columns.values())}

    def select(self, source: str) -> str:
        dialect, rules, alias = self.dialect, self.rules, self.options.alias or "source"
        quote, nest = dialect.identifier, self.options.nested
        taken: set[str] = set()
        # BigQuery allows none of a formula's signs in a column's name.
        names = {
            each.name: self._claim(
                f"formula_{at}" if is_formula(each) else self._writable(each.name, f"input_{at}"), taken
            )
            for at, each in enumerate((*rules.used_features, *rules.derived_features), 1)
        }
        inputs = []
        for name, sql in self._guarded(alias).items():
            is_text = rules.schema.by_name[name].kind is Kind.TEXT
            inputs.append(named_column(dialect.text_input.format(sql) if is_text else sql, names[name], dialect))
        answers, kept = self.answers, {}
        outputs = {column: quote(output) for column, output in self.outputs.items()}
        written = {*answers, *map(dialect.folded, self.outputs.values())}
        reserved, taken = {*taken, *answers}, taken | written
        for at, (column, output) in enumerate(outputs.items(), 1):
            # To ClickHouse, an output's name would hide another column that had it within the query.
            is_free = output == quote(column) and dialect.folded(column) not in reserved
            inner = output if is_free else self._claim(self._writable(f"{column}_raw", f"kept_{at}"), taken)
            inputs.append(f"{quote(alias)}.{quote(column)} AS {inner}")
            kept[inner] = output
        writer = CaseWriter(replace(dialect, text_input="{}"), rules.schema, names)
        claim = partial(self._claim, taken=taken)
        later, values = _WRITERS[rules.link](rules, writer, nest=nest).stages(list(kept), claim)
        stages = [CommonTable("inputs", inputs or ["1 AS one"]), *deriving_stages(rules, writer, self._doubles), *later]
        given = [*kept.items(), *zip(values, map(quote, answers), strict=True)]
        query = render(
            "select.sql.j2",
            stages=stages,
            prefix=self._stage_prefix(stages, taken),
            source=f"{source} AS {quote(alias)}",
            answers=[sql if sql == name else f"{sql} AS {name}" for sql, name in given],
        )
        if dialect.expression_sizes:
            for sql in planned_expressions([each.columns for each in stages], values):
                dialect.require_size(sql, _FEWER, dialect.expression_sizes)
        return dialect.require_size(query.rstrip(), _FEWER)

    def _stage_prefix(self, stages: Sequence[CommonTable], columns: set[str]) -> str:
        """None, unless a stage would hide the table or a column."""
        others = {each.lower() for each in (*columns, *_parts(self.options.table or ""))}
        prefix = ""
        while any(prefix + each.name in others for each in stages):
            prefix += "rulec_"
        return prefix

    def _writable(self, name: str, otherwise: str) -> str:
        """A name within the query need not be refused, since any other serves. It has room to be lengthened."""
        return (
            name
            if name and "\0" not in name and not any(map(self.dialect.name_problem, (name, name + "___")))
            else otherwise
        )

    def _claim(self, name: str, taken: set[str]) -> str:
        return self.dialect.identifier(self._free(name, taken, "_"))

    def _free(self, name: str, taken: set[str], suffix: str) -> str:
        """The name, lengthened until no other column has it."""
        name = free_name(name, suffix, lambda each: self.dialect.folded(each) in taken)
        taken.add(self.dialect.folded(name))
        return name
