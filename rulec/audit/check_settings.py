"""Holds a file to those of its recorded settings that promise something: a budget, a floor, and limits on the rules."""

from collections.abc import Iterator
from typing import NamedTuple

from rulec.core.errors import Diagnostic, counted, listing
from rulec.core.estimate import ConfidenceBound
from rulec.core.findings import Code, Finding
from rulec.core.layout import percent
from rulec.core.model import Model
from rulec.core.schema import folded
from rulec.dsl.loader import Parsed
from rulec.dsl.printer import spell_value
from rulec.dsl.syntax import span_of, subtrees, tokens

_LEAST_RATE = ConfidenceBound("clopper-pearson", 0.05).of
_ROUNDING = 1e-6  # A file rounds its weighted counts.
_ADVICE = "Mend the rules, learn again with this file as start, or change the setting."


class Proportion(NamedTuple):
    part: float
    whole: float


class Flagging(NamedTuple):
    """The rows that get the ranked class, of all rows; and the events, of those among them that have a label."""

    flagged: Proportion
    events: Proportion | None = None


class _Miss(NamedTuple):
    setting: str
    text: str
    code: Code = Code.MISSED_SETTING


def setting_findings(parsed: Parsed, given: Flagging | None) -> Iterator[Finding]:
    rules = parsed.rules
    lines = {
        tokens(node)[0].lower(): node for block in subtrees(parsed.syntax.root, "settings") for node in subtrees(block)
    }
    misses = [*_past_limits(rules), *_in_figures(rules), *(_on_rows(rules, given, "the rows given") if given else ())]
    for setting, text, code in misses:
        advice = _ADVICE if code is Code.MISSED_SETTING else "That can be chance. Check it on more rows."
        yield Finding(code, "", Diagnostic(parsed.syntax.source, span_of(lines[setting]), text, advice))


def _number(rules: Model, setting: str) -> float | None:
    value = rules.settings.get(setting)
    return value if isinstance(value, int | float) else None


def _past_limits(rules: Model) -> Iterator[_Miss]:
    """Locked rules are the author's own, and exempt."""
    if not rules.decision_rules:
        return
    free = [rule for rule in rules.in_cuts.rules if rule.conditions and not rule.locked]
    if (most := _number(rules, "max_rules")) is not None and len(free) > most:
        yield _Miss("max_rules", f"the file has {counted(len(free), 'unlocked rule')}, more than max_rules allows")
    longest = _number(rules, "max_conditions")
    if longest and (long := [rule.id for rule in free if rule.condition_count > longest]):
        yield _Miss("max_conditions", f"the rules {listing(long)} have more conditions than max_conditions allows")
    # A count of rows says nothing of another table than the one that shaped the rules.
    least = _number(rules, "min_support")
    is_own_table = rules.provenance and rules.provenance.role not in ("reference", "mixed")
    if least and is_own_table and (small := [e.id for e in free if e.support is not None and e.support < least]):
        yield _Miss("min_support", f"the rules {listing(small)} match fewer rows than min_support asks for")
    ignored = rules.settings.get("ignore")
    barred = {folded(str(each)) for each in ignored} if isinstance(ignored, tuple) else set()
    if tested := {test.feature for rule in free for test in rule.conditions if folded(test.feature) in barred}:
        yield _Miss("ignore", f"the rules test {listing(sorted(tested))}, which the file says to ignore")


def _in_figures(rules: Model) -> Iterator[_Miss]:
    """The goal is cut by the counts and the scores, so what they foretell has to meet it with no allowance."""
    if rules.ranked is None:
        return
    own = rules.schema.class_index[rules.ranked]
    rows = flagged = events = foretold = 0.0
    for rule in rules.decision_rules:
        if (score := rules.mean_score(rule)) is None or not rule.current:
            return
        rows += (size := sum(rule.current.decided))
        if rule.outcome == rules.ranked:
            flagged += size
            events += rule.current.decided[own]
            foretold += size * score
    floor = _number(rules, "min_precision") or 0
    is_foretold = foretold < (floor - _ROUNDING) * flagged
    for miss in _on_rows(
        rules, Flagging(Proportion(flagged, rows), Proportion(events, flagged)), "the rows behind the figures"
    ):
        if miss.setting == "budget" or is_foretold or miss.code is Code.MISSED_SETTING:
            yield miss._replace(code=Code.MISSED_SETTING)


def _on_rows(rules: Model, found: Flagging, rows: str) -> Iterator[_Miss]:
    assert rules.ranked is not None
    label, budget, floor = spell_value(rules.ranked), _number(rules, "budget"), _number(rules, "min_precision")
    if budget is not None and (code := _excess(*found.flagged, budget)):
        share = percent(found.flagged.part / found.flagged.whole)
        yield _Miss("budget", f"{share} of {rows} get {label}, more than the budget of {percent(budget)}", code)
    if floor is not None and found.events:
        events, flagged = found.events
        if code := _excess(flagged - events, flagged, 1 - floor):
            text = f"{label} has a precision of {percent(events / flagged)} on {rows}, less than {percent(floor)}"
            yield _Miss("min_precision", text, code)


def _excess(part: float, whole: float, most: float) -> Code | None:
    if part <= (most + _ROUNDING) * whole:
        return None
    return Code.MISSED_SETTING if _LEAST_RATE(part, whole) > most else Code.NARROW_MISS
