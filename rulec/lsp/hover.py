"""What the evidence says of the rule under the cursor."""

from rulec.core.errors import Span
from rulec.core.layout import cell_text, figure_range, percent, percent_range
from rulec.core.model import Model
from rulec.core.numbers import format_number
from rulec.core.rules import Rule
from rulec.core.terms import PointList
from rulec.dsl.printer import spell_name, spell_value
from rulec.evaluate.coverage_text import coverage_lines
from rulec.evaluate.tallies import alone, logic_of

_REFRESH = "`rulec prune --refresh` measures"


def hover(model: Model, offset: int) -> tuple[str, Span] | None:
    for rule in model.with_default:
        if rule.span and rule.span.start <= offset < rule.span.end:
            term = next((each for each in model.lists if rule in each.rules), None)
            return "\n".join(_of_award(model, term, rule) if term else _of_rule(model, rule)), rule.span
    return None


def _of_rule(model: Model, rule: Rule) -> list[str]:
    lines = [f"Rule {spell_name(rule.id)}", *coverage_lines(model, rule)]
    if rule.is_stale or (rule.statistics and not rule.current):
        edited = "It" if rule.is_stale else "What stands above it"
        return [*lines, f"{edited} was edited, so its figures are stale. {_REFRESH} them anew."]
    if not rule.statistics:
        return [*lines, f"It has no figures. {_REFRESH} them." if model.is_fixed else "It has no figures."]
    if rule.stated and rule.gives_number:
        lines.append(f"New rows that it decides should average {figure_range(rule.interval)} (95% interval).")
    elif rule.stated:
        lines.append(f"Of new rows that it decides, expect {_expected_share(model, rule)}.")
    return lines


def _expected_share(model: Model, rule: Rule) -> str:
    """Of the ranked class if it can be, as the rates beside it are."""
    label, share, ends = rule.label, rule.probability, rule.interval
    if model.ranked is not None and (score := model.mean_score(rule)) is not None and model.score_interval(rule):
        label, share, ends = model.ranked, score, model.score_interval(rule)
    return f"{percent(share)} to be {spell_value(label)} (95% interval: {percent_range(ends)})"


def _of_award(model: Model, term: PointList, rule: Rule) -> list[str]:
    position = term.rules.index(rule)
    lines = [f"Line {position + 1} of {len(term.rules)} in the list {spell_name(term.plain_name(model.schema))}"]
    if term.average is not None:
        lines.append(f"The list's average is {format_number(term.average)} points.")
    development = model.baseline.development if model.baseline else None
    if development is None or model.ranked is None:
        return [*lines, "The evidence has no counts for it. `rulec eval` counts a table's rows."]
    logic = logic_of(alone(term, model))
    tally = next((each for each in development.lists if each.logic == logic), None)
    if tally is None:
        return [*lines, f"The evidence has no counts for the list as it stands. {_REFRESH} them."]
    if (band := tally.bands[position]) is None:
        return [*lines, "Its counts are withheld, so that no small group of rows shows."]
    events, rows = band[0], sum(band)
    rate = f", {percent(events / rows)} of them {spell_value(model.ranked)}" if rows else ""
    return [*lines, f"Of the {development.rows}, it takes {cell_text(rows) if rows else 'none'}{rate}."]
