"""A model's descriptions and tests as YAML, put beside it without harm to what the project has already."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rulec.backends.heading import heading
from rulec.backends.render import environment
from rulec.backends.sql.dialects import Dialect
from rulec.backends.sql.writer import SqlWriter, dbt_reference, for_jinja
from rulec.core.errors import RulecError, counted, note, warn
from rulec.core.reasons import PLACES, REASON_OUTPUTS
from rulec.core.schema import Label
from rulec.data.files import read_text, write_text
from rulec.dsl.printer import spell_name, spell_value
from rulec.verify.dbt.fixtures import unit_tests

_MOST_CHARACTERS = 10_000_000
# To give a model its rows, dbt parses it with sqlparse, which may stop at 10,000 tokens or 100 levels of a sum.
_TOKEN = re.compile(r"""/\*.*?\*/|'[^']*'|"[^"]*"|\d[\d.]*|\w+|[<>=]+|.""", re.DOTALL)
_MOST_TOKENS, _MOST_TERMS = 9_800, 80
_MODELS = re.compile(r"^models:.*\n((?:(?:[ #-].*)?\n)*)", re.MULTILINE)

MARK = "# Written by rulec, which replaces this file each time. Remove this line to keep your own edits."
SWITCH = "rulec_test_large_models"


def write_properties(writer: SqlWriter, sql: str, model: Path, file: str | None) -> None:
    """The model is written by now, so whatever stands in the way is only a warning."""
    path = model.with_suffix(".yml")
    if os.path.lexists(path) and _text_of(path, len(MARK)) != MARK:
        warn(f"Left {path} as it is, since rulec did not write it. Rename it to get the model's tests there.")
        return
    other = next((each for each in _yaml_files(path) if _describes(_text_of(each), model.stem)), None)
    terms = len(writer.rules.terms)
    is_large = terms > _MOST_TERMS or len(_TOKEN.findall(sql)) > _MOST_TOKENS
    try:
        write_text(path, properties(writer, model.stem, file, describes=other is None, is_large=is_large))
    except RulecError as error:
        stale = " The one that is there tests the earlier model." if os.path.lexists(path) else ""
        warn(f"Wrote the model, but not {path}. {error}{stale}")
        return
    if writer.definitions:
        held = f"nothing, as {other} describes the model" if other else "the model's descriptions and data tests"
        note(f"Wrote {path}, with {held}. There are no unit tests, since SQL defines an input.")
        return
    if other:
        note(f"Wrote {path}, with unit tests alone: {other} describes the model, and dbt lets only one file do that.")
    else:
        note(f"Wrote {path}, with the model's descriptions, data tests and unit tests.")
    if is_large:
        warn(
            "Its unit tests are switched off, since some installs of dbt cannot parse so large a model for them. "
            f"To run them, give dbt --vars '{{{SWITCH}: true}}', with sqlparse below 0.5.5 if it finds too many tokens."
        )


def _text_of(path: Path, most: int = _MOST_CHARACTERS) -> str:
    with suppress(RulecError, OSError):
        return read_text(path, most) if path.is_file() else ""
    return ""


def _yaml_files(path: Path) -> Iterator[Path]:
    """The others under the project's folder of models or, outside a project, those beside this one."""
    own = path.parent.resolve() / path.name
    top = next((each for each in own.parents if os.path.lexists(each.parent / "dbt_project.yml")), None)
    found = top.rglob("*.y*ml") if top else own.parent.glob("*.y*ml")
    return (each for each in found if each != own and each.suffix in (".yml", ".yaml"))


def _describes(text: str, model: str) -> bool:
    """Whether an entry of `models`, in YAML's block style, has this name. A column's name lies deeper."""
    for entries in _MODELS.findall(text + "\n"):
        if first := re.search(r"^ *-\s+(?=\S)", entries, re.MULTILINE):
            depth = len(first[0].rpartition("\n")[2])
            name = rf"""^[ -]{{{depth}}}name: *["']?{re.escape(model)}["']? *(#.*)?$"""
            if re.search(name, entries, re.MULTILINE):
                return True
    return False


@dataclass(frozen=True)
class Accepted:
    """`values` are YAML. dbt puts quotes round them if `is_quoted`, but escapes nothing."""

    values: list[str]
    is_quoted: bool


@dataclass(frozen=True)
class ColumnProperties:
    name: str
    description: str
    is_never_null: bool = False
    accepted: Accepted | None = None


def properties(writer: SqlWriter, model: str, file: str | None, *, describes: bool, is_large: bool) -> str:
    """Unless it `describes` the model, it has the unit tests alone. Those of a large one wait for the `SWITCH`."""
    rules = writer.rules
    kind = f"{counted(len(rules.rules), 'rule')} on {counted(len(rules.used_features), 'input')}"
    opening = f"Decides {spell_name(rules.schema.target.name)} by {kind}."
    template = environment("rulec.verify.dbt").get_template("properties.yml.j2")
    return template.render(
        mark=MARK,
        model=model,
        prefix=re.sub(r"\W", "_", model, flags=re.ASCII),
        description="\n".join([opening, *heading(rules, file, writer.definitions)]),
        columns=list(_columns(writer)) if describes else None,
        reference=dbt_reference(writer.options.table or ""),
        tests=list(unit_tests(writer)),
        switch=SWITCH if is_large else None,
        for_jinja=for_jinja,
        text=_text,
        block=_block,
    )


def _columns(writer: SqlWriter) -> Iterator[ColumnProperties]:
    rules, dialect = writer.rules, writer.dialect
    inputs = {dialect.folded(column): name for name, column in writer.columns.items()}
    for column, output in writer.outputs.items():
        name = inputs.get(dialect.folded(column))
        role = "no rule reads it" if name is None else f"the rules read it as the input {spell_name(name)}"
        yield ColumnProperties(output, f"The column {spell_name(column)}, as it is stored; {role}.")
    ranked = "" if rules.ranked is None else spell_value(rules.ranked)
    noun = "value" if rules.schema.is_numeric else "class"
    descriptions = {
        "prediction": f"The {noun} of {spell_name(rules.schema.target.name)} that the rules give.",
        "rule": "The id of the rule that decides the row.",
        "probability": "The probability of the predicted class.",
        "score": f"The probability of the ranked class, {ranked}.",
        "total": "The sum of the row's points.",
        "reason": f"Why the row gets its {noun}, where the rules say.",
        **{code: f"The code of {text}." for code, text in PLACES},
        **{text: "What pushed the row towards its class. The strongest is reason_1." for _, text in PLACES},
    }
    values: dict[str, Sequence[Label]] = {"rule": [rule.id for rule in rules.decision_rules]}
    if not (rules.schema.is_numeric or rules.given_names):
        values["prediction"] = rules.schema.classes
    has_stale = any(rule.is_withheld for rule in rules.decision_rules)
    for name in writer.answers:
        may_be_null = name in ("reason", *REASON_OUTPUTS) or (name == "probability" and has_stale)
        may_be_null = may_be_null or (name == "prediction" and not rules.is_fixed)
        accepted = _accepted(values[name], dialect) if name in values else None
        yield ColumnProperties(name, descriptions[name], not may_be_null, accepted)


def _accepted(values: Sequence[Label], dialect: Dialect) -> Accepted:
    if all(isinstance(each, str) and re.fullmatch(r"[\w .+-]*", each, re.ASCII) for each in values):
        return Accepted([_text(str(each)) for each in values], is_quoted=True)
    literals = [str(each) if type(each) is int else _text(dialect.literal(each)) for each in values]
    return Accepted(literals, is_quoted=False)


def _text(text: str) -> str:
    """A scalar that stays this text through YAML, and through the Jinja that dbt then takes it for."""
    escaped = for_jinja(text).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return '"' + "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in escaped) + '"'


def _block(text: str, indent: int) -> str:
    """The same, on lines of its own if YAML can hold them so."""
    lines = for_jinja(text).split("\n")
    return f"\n{' ' * indent}".join(["|", *lines]) if all(map(str.isprintable, lines)) else _text(text)
