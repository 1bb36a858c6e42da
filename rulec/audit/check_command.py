"""Checks a file, on a table if one is given. Only then does it load the readers of tables."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from rulec.audit.check import Review, Usage, check, has_logic
from rulec.core.errors import RulecError, is_typo_of, note, shown, suggest, warn
from rulec.core.model import Model
from rulec.core.progress import Progress, no_progress
from rulec.core.ranges import NOT_NEGATIVE
from rulec.core.schema import folded
from rulec.dsl.loader import Parsed

if TYPE_CHECKING:
    from rulec.data.sources.source import Source


def check_rules(
    parsed: Parsed,
    data: Any,
    protected: Collection[str],
    overlaps: bool,
    min_rows: float,
    progress: Progress = no_progress,
) -> Review:
    NOT_NEGATIVE.require("min_rows", min_rows)
    rules = parsed.rules
    if not has_logic(rules):
        note(
            "A scorecard is checked for typos, protected columns and its assertions only: no single rule of it decides."
        )
    review = partial(check, parsed, protected=protected, overlaps=overlaps, min_rows=min_rows, progress=progress)
    if data is None:
        unchecked = require_known(protected, rules, None)
        return replace(review(None), unchecked=unchecked)

    from rulec.audit.check_rows import flagging_on, strays_in
    from rulec.data.reader import Inputs

    inputs = Inputs.of(rules, data)
    require_known(protected, rules, inputs.source)
    table = inputs.table()
    if not table.rows:
        raise RulecError(f"{inputs.source.name} is empty: it has no rows.")
    usage = Usage.of(rules, table) if has_logic(rules) else None
    return review(usage, strays=list(strays_in(rules, inputs.source)), flagging=flagging_on(rules, inputs.source))


def require_known(protected: Collection[str], rules: Model, source: "Source | None") -> tuple[str, ...]:
    """A mistyped name would protect nothing. Only a table can tell it from a column that was rightly left out, so with
    none, such names are returned."""
    names = [name for each in rules.schema.features for name in each.names_read]
    absent = tuple(each for each in dict.fromkeys(protected) if folded(each) not in map(folded, names))
    for name in absent:
        if source:
            source.require_any(name, "named as protected")
        elif is_typo_of(name, names):
            raise RulecError(
                f"The protected column {shown(name)} is not an input. {suggest(name, names, 'inputs')} "
                "If the name is right, give the data too."
            )
        else:
            warn(f"The protected column {shown(name)} is not an input. {suggest(name, names, 'inputs')}")
    return () if source else absent
