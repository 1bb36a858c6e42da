"""The rules as a table for people."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rulec.backends.bands import whole_bands
from rulec.backends.heading import owner_and_version
from rulec.backends.links import COMPUTATIONS
from rulec.backends.render import render
from rulec.core.bands import bands_of
from rulec.core.coverage import alone
from rulec.core.estimate import ESTIMATE_CAVEAT
from rulec.core.layout import percent, percent_range
from rulec.core.model import Link, Model
from rulec.core.numbers import format_number
from rulec.core.rules import Condition, Rule
from rulec.core.schema import Kind
from rulec.core.target import Number
from rulec.core.terms import FAR, PointList, Slope
from rulec.display.html import MOST_ROWS, without_formulas
from rulec.dsl.printer import lets_in_use, scale_sentence, spell_clauses, spell_name, spell_outcome, spell_value
from rulec.evaluate.coverage_text import level_text, rate_meaning
from rulec.formats.markdown import escaped
from rulec.solver.proofs.prover import prove


class RuleTable(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    caption: str


def _tests(rule: Rule, rules: Model) -> str:
    return " AND ".join(spell_clauses(rule.conditions, rules.schema, plainly=True)) or "otherwise"


def _support(rule: Rule) -> str:
    return "-" if rule.support is None else f"{round(rule.support, 1):,.12g}"


def _alone(rule: Rule, rules: Model) -> str:
    found = alone(rules, rule)
    return level_text(found) if found else "-"


def _cells(rule: Rule, tests: str, rules: Model) -> list[str]:
    figures = [_support(rule), _alone(rule, rules), percent(rule.estimate)]
    if rule.stated:
        stated = [percent(rule.probability), percent_range(rule.interval)]
    else:
        stated = ["stale"] * 2 if rule.is_stale else [percent(rule.probability) if rule.shares else "-", "-"]
    figures = [*stated, *(["stale"] * 3 if rule.is_stale else figures)]
    score = format_number(rule.score.value) if rule.score else ""
    return [rule.id, tests, spell_outcome(rule.outcome, rules.schema), score, *figures, rule.reason or ""]


def _trimmed(header: list[str], rows: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    """After the first three, a column with nothing to say is left out."""
    shown = [index for index in range(len(header)) if index < 3 or any(row[index] not in ("", "-") for row in rows)]
    return [header[index] for index in shown], [[row[index] for index in shown] for row in rows]


def _deciders(rules: Model, tested: str, listed: Sequence[tuple[Rule, str]], caption: str) -> RuleTable:
    header = ["rule", tested, spell_name(rules.schema.target.name)]
    header += ["score", "probability", "95% interval", "support", "rate alone", "estimate", "because"]
    rows = [_cells(*each, rules) for each in listed]
    if tested == "total":  # Those three count every total that a band matches, not only those shown.
        rows = [[*row[:-4], "", "", "", row[-1]] for row in rows]
    header, rows = _trimmed(header, rows)
    if rules.ranked is not None:
        caption += f" The score is the probability of {spell_value(rules.ranked)}."
    if "probability" in header[3:]:
        caption += " The probability is the share of its class to expect among new rows that a rule decides."
    if "support" in header[3:]:
        origin = rules.provenance.counted_rows if rules.provenance else "unknown rows"
        caption += f" Support and estimate (a pessimistic accuracy) come from {origin}."
        caption += " They and the rate alone are of all rows that a rule matches, whichever decides them."
        caption += f" {rate_meaning(rules)} {ESTIMATE_CAVEAT}"
    return RuleTable(header, rows, caption)


def _list_table(term: PointList, card: Model) -> RuleTable:
    """The bands of one input do not overlap. A list that tests several keeps its order."""
    lines, caption = list(zip(term.rules, term.amounts, strict=True)), "Add the points of the first band that holds."
    if len(term.inputs) == 1:
        bands, caption = bands_of(term, card.schema.by_name[term.inputs[0]]), "Add the points of the band that holds."
        tested = [replace(each.rule, conditions=(Condition(term.inputs[0], each.values),)) for each in bands]
        lines = [
            (each.rule if each.values.is_everything else rule, each.points)
            for rule, each in zip(tested, bands, strict=True)
        ]
    rows = [["", _tests(rule, card), str(points), rule.reason or "", "", "", ""] for rule, points in lines]
    rows[0][0] = term.plain_name(card.schema)
    rows[0][-3:] = ["" if term.average is None else format_number(term.average), term.code, term.text]
    header = ["input", "band", "points", "because", "average", "reason code", "reason text"]
    return RuleTable(*_trimmed(header, rows), caption)


def _points_tables(card: Model) -> list[RuleTable]:
    tables = []
    if card.knock_outs:
        listed = [(rule, _tests(rule, card)) for rule in card.knock_outs]
        tables.append(
            _deciders(card, "if", listed, "The first of these rules that holds decides, whatever the points.")
        )
    tables += (_list_table(term, card) for term in card.lists)
    spans: list[list[str]] = [[] for _ in card.bands]
    for first, last, band in whole_bands(card):
        spans[band].append(str(first) if first == last else f"{first} to {last}")
    listed = [(band, ", ".join(each) or "never") for band, each in zip(card.bands, spans, strict=True)]
    scale = f" {scale_sentence(card.scale, card.ranked)}" if card.scale else ""
    return [*tables, _deciders(card, "total", listed, f"The total of the points decides.{scale}")]


def _per_unit(rules: Model) -> str:
    target = rules.schema.target
    exposure = target.exposure if isinstance(target, Number) else ""
    return f" It is {spell_name(target.name)} for one unit of {spell_name(exposure)}." if exposure else ""


def _number_cells(rule: Rule, rules: Model) -> list[str]:
    interval = " to ".join(map(format_number, rule.stated[1:])) if rule.stated else "-"
    figures = ["stale"] * 3 if rule.is_stale else [interval, _support(rule), _alone(rule, rules)]
    return [rule.id, _tests(rule, rules), spell_outcome(rule.outcome, rules.schema), *figures, rule.reason or ""]


def _regression_table(rules: Model) -> RuleTable:
    header = ["rule", "if", spell_name(rules.schema.target.name), "95% interval", "support", "mean alone", "because"]
    header, rows = _trimmed(header, [_number_cells(rule, rules) for rule in rules.decision_rules])
    caption = f"The first rule that holds gives the answer.{_per_unit(rules)}"
    if "95% interval" in header[3:]:
        caption += " The interval is for the mean of new rows that a rule decides."
    if "support" in header[3:]:
        caption += f" Support comes from {rules.provenance.counted_rows if rules.provenance else 'unknown rows'}."
        caption += " It and the mean alone are of all rows that a rule matches, whichever decides them."
    return RuleTable(header, rows, caption)


def _slope_cells(slope: Slope, card: Model) -> list[str]:
    feature = card.schema.by_name[slope.feature]
    name = (feature.called or spell_name(feature.name)) + (", in days" if feature.kind is Kind.DATE else "")
    ends = (spell_value(end, feature.kind) if abs(end) < FAR else "-" for end in (slope.low, slope.high))
    return [name, format_number(dict(slope.points).get(0, 0)), spell_value(slope.origin, feature.kind), *ends]


def _term_tables(card: Model) -> list[RuleTable]:
    rows = []
    for term in card.lists:
        for at, (rule, amount) in enumerate(zip(term.rules, term.numbers, strict=True)):
            tests = _tests(rule, card) if len(term.rules) > 1 else "always"
            rows.append(["" if at else term.plain_name(card.schema), tests, format_number(amount), rule.reason or ""])
    header = ["list", "if", "multiply by" if card.link is Link.PRODUCT else "add", "because"]
    lists = RuleTable(*_trimmed(header, rows), "In each list, the first line that holds gives a term.")
    slopes = RuleTable(
        ["input", "add per unit", "above", "from", "to"],
        [_slope_cells(each, card) for each in card.slopes],
        "Each slope gives a term. It counts the units above a value, and those below it as negative. It is flat "
        "beyond its ends, and adds nothing for a missing value.",
    )
    *others, last = [each for each in (lists, slopes) if each.rows] or [lists]
    return [*others, last._replace(caption=f"{last.caption} {COMPUTATIONS[card.link].about}{_per_unit(card)}")]


def _name_tables(rules: Model) -> list[RuleTable]:
    rows = [[each.called, each.name] for each in (*rules.used_features, *rules.derived_features) if each.called]
    return [RuleTable(["called", "input"], rows, "The input behind each plain name.")] if rows else []


def rule_tables(rules: Model) -> list[RuleTable]:
    if rules.has_total:
        return [*_points_tables(rules), *_name_tables(rules)]
    if rules.schema.is_numeric:
        return [*(_term_tables(rules) if rules.is_additive else [_regression_table(rules)]), *_name_tables(rules)]
    listed = [(rule, _tests(rule, rules)) for rule in rules.decision_rules]
    return [_deciders(rules, "if", listed, "The first rule that holds decides."), *_name_tables(rules)]


def to_html_table(rules: Model) -> str:
    return without_formulas(render("table.html.j2", lets=lets_in_use(rules), tables=rule_tables(rules), most=MOST_ROWS))


def _assertion_tables(rules: Model) -> list[RuleTable]:
    rows = [[each.statement, each.verdict, " ".join((*each.evidence, *each.notes))] for each in prove(rules)]
    caption = "An assertion that is proved holds for every possible row."
    return [RuleTable(["assertion", "result", "details"], rows, caption)] if rows else []


def to_markdown(rules: Model) -> str:
    title = escaped(rules.policy.title).replace("#", "\\#")
    paragraphs = [*owner_and_version(rules.policy), *lets_in_use(rules)]
    lines = [f"# {title}", ""] if title else []
    lines += [line for each in paragraphs for line in (escaped(each), "")]
    for header, rows, caption in (*rule_tables(rules), *_assertion_tables(rules)):
        cells = [list(map(escaped, row)) for row in (header, ["---"] * len(header), *rows)]
        lines += [*(f"| {' | '.join(row)} |" for row in cells), "", escaped(caption), ""]
    return "\n".join(lines)
