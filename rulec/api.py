"""The functions that make rule sets."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from rulec.backends.sql.dialects import dialect_named
from rulec.core import limits
from rulec.core.errors import RulecError, SourceText, shown
from rulec.core.progress import Progress, no_progress
from rulec.core.schema import Label
from rulec.data.files import PathLike, read_text
from rulec.data.sources.datafile import DataFile
from rulec.data.training_set import as_names
from rulec.engines.location import located
from rulec.fit.facts import Fit
from rulec.fit.history import history_of
from rulec.fit.request import Request
from rulec.keywords import ImportKeywords, LearnKeywords, listing_settings
from rulec.ruleset import RuleSet

if TYPE_CHECKING:
    from rulec.dsl.loader import Parsed


@listing_settings("learn")
def learn(
    data: Any,
    target: Any,
    *,
    table: str | None = None,
    query: str | None = None,
    memory: str | int | None = None,
    progress: Progress = no_progress,
    **settings: Unpack[LearnKeywords],
) -> RuleSet:
    """Grow a tree from `data` and turn it into pruned, sorted rules. docs/reference/commands.md explains the settings.

    `target` and `weights` are each a column's name or a value per row. `validation` is a share of the rows, a table
    that has the target column, or a pair of a table and its labels. With `table` or `query`, `data` is a database.
    """
    from rulec.fit.pipeline import fit

    request = Request.of("learn", _with_start(settings), learn.__kwdefaults__ or ())
    fitted = fit(located(data, table, query, memory), target, request, progress)
    return _validated(fitted)


@listing_settings("import")
def from_model(
    model: Any,
    data: Any = None,
    target: Any = None,
    *,
    feature_names: Sequence[str] | None = None,
    whole_numbers: Collection[str] = (),
    booleans: Collection[str] = (),
    dummies: Collection[str] = (),
    otherwise: Label | None = None,
    classes: Sequence[Label] | None = None,
    categories: Mapping[str, Sequence[Any]] | None = None,
    missing_value: float | None = None,
    allow_pickle: bool = False,
    progress: Progress = no_progress,
    **settings: Unpack[ImportKeywords],
) -> RuleSet:
    """Turn a fitted model, or its file, into rules: exact without `data`, and short with it.

    See docs/guides/importing.md.
    """
    from rulec.fit.conversion import convert, target_name
    from rulec.importers.derived import Declared
    from rulec.importers.models import opened

    request = Request.of("import", _with_start(settings), from_model.__kwdefaults__ or ())
    columns = (as_names(whole_numbers), as_names(booleans), as_names(dummies))
    classes = None if classes is None else list(classes)
    declared = Declared(feature_names, *columns, otherwise, classes, categories or {}, missing_value)
    if isinstance(model, str | os.PathLike) and str(model).lower().endswith(".rules"):
        model = load(model)
    model = model._model if isinstance(model, RuleSet) else opened(model, allow_pickle=allow_pickle)
    if isinstance(model, DataFile):
        from rulec.transcripts import table_rules

        model = table_rules(model, target_name(target), declared)
    fitted = convert(model, data, target, declared, request, progress)
    return _validated(fitted)


def from_sql(
    text: str | os.PathLike[str],
    dialect: str,
    *,
    target: str | None = None,
    otherwise: Label | None = None,
    whole_numbers: Collection[str] = (),
    booleans: Collection[str] = (),
    column_types: Mapping[str, str] | None = None,
    data: Any = None,
) -> RuleSet:
    """Turn a CASE, bare or within a query or a view, into rules. A `Path` is read. See docs/guides/importing.md."""
    from rulec.importers.sql.dialects import Clarifications
    from rulec.transcripts import inherit, stored_kinds

    if isinstance(text, os.PathLike):
        source = SourceText(os.fspath(text), read_text(text, limits.RULES_FILE.most))
    elif isinstance(text, str) and not re.fullmatch(r"[^\s'\"]+\.sql", text, re.IGNORECASE):
        source = SourceText("<text>", text.removeprefix("\ufeff"))
    else:
        raise RulecError(f"from_sql takes the SQL itself, or a pathlib.Path to its file, not {shown(text)}.")
    types = as_names(whole_numbers), as_names(booleans), column_types or {}, partial(stored_kinds, data)
    answers = Clarifications(target, otherwise, *types)
    parsed, history, inherited = inherit(source, dialect_named(dialect), answers)
    return RuleSet(parsed.rules, history, parsed.syntax.source, inherited)


def _with_start(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    if (start := settings.get("start")) is None:
        return settings
    if not isinstance(start, RuleSet | str | os.PathLike):
        raise RulecError(f"start is a rule set or the path of a .rules file, not {shown(start)}.")
    model = (start if isinstance(start, RuleSet) else load(start))._model
    model.require_fixed("learning from a start")
    return {**settings, "start": model}


def parse(text: str) -> RuleSet:
    """Read rules from text in the rule language."""
    from rulec.dsl.loader import parse_text

    return _warning_of(parse_text(text))


def load(path: PathLike) -> RuleSet:
    """Read rules from a .rules file, with the evidence that lies beside it."""
    from rulec.dsl.loader import parse_file

    return _warning_of(parse_file(path))


def fmt(text: str) -> str:
    """Lay rules out canonically, keeping their comments and their meaning."""
    from rulec.dsl.formatter import formatted
    from rulec.dsl.loader import parse_text

    return formatted(parse_text(text))


def _warning_of(parsed: "Parsed") -> RuleSet:
    return RuleSet(parsed.with_warnings(), None, parsed.syntax.source)


def _validated(fitted: Fit) -> RuleSet:
    return RuleSet(fitted.unseen.recorded_in(fitted.model) if fitted.unseen else fitted.model, history_of(fitted))
