"""The rules as a table for people."""

import re

from rulec.backends.render import render
from rulec.core.estimate import ESTIMATE_CAVEAT
from rulec.core.layout import percent, percent_range
from rulec.core.rules import Rule, RuleList
from rulec.core.spelling import spell_clauses, spell_name, spell_value

# What Markdown would act on. An underscore within a word, and a sign before a space or =, are safe.
_MARKUP = re.compile(r"[\\`*\[\]|&~$@]|<(?![ =])|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")


def _cells(rule: Rule, rules: RuleList) -> list[str]:
    is_stale = rule.statistics is not None and rule.support is None
    figures = ["-" if rule.support is None else f"{round(rule.support, 1):,.12g}", percent(rule.estimate)]
    if rule.stated:
        stated = [percent(rule.probability), percent_range(rule.interval)]
    else:
        stated = ["stale" if rule.statistics and rule.statistics.expected else "-"] * 2
    figures = [*stated, *(["stale"] * 2 if is_stale else figures)]
    tests = " AND ".join(spell_clauses(rule.conditions, rules.schema)) or "otherwise"
    return [rule.id, tests, spell_value(rule.outcome), *figures, rule.reason or ""]


def rule_table(rules: RuleList) -> tuple[list[str], list[list[str]], str]:
    """The header, the rows and the caption. A column with nothing to say is left out."""
    header = ["rule", "if", spell_name(rules.schema.target)]
    header += ["probability", "95% interval", "support", "estimate", "because"]
    rows = [_cells(rule, rules) for rule in rules.with_default]
    shown = [index for index in range(len(header)) if index < 3 or any(row[index] not in ("", "-") for row in rows)]
    caption = "The first rule that holds decides."
    if 3 in shown:
        caption += " The probability is the share of its class to expect among new rows that a rule decides."
    if 5 in shown:
        origin = rules.provenance.counted_rows if rules.provenance else "unknown rows"
        caption += f" Support and estimate (a pessimistic accuracy) come from {origin}."
        caption += f" {ESTIMATE_CAVEAT}"
    return [header[index] for index in shown], [[row[index] for index in shown] for row in rows], caption


def to_html_table(rules: RuleList) -> str:
    header, rows, caption = rule_table(rules)
    return render("table.html.j2", header=header, rows=rows[:200], more=max(len(rows) - 200, 0), caption=caption)


def to_markdown(rules: RuleList) -> str:
    header, rows, caption = rule_table(rules)
    escaped = [[_MARKUP.sub(r"\\\g<0>", " ".join(cell.splitlines())) for cell in row] for row in (header, *rows)]
    lines = [f"| {' | '.join(row)} |" for row in (escaped[0], ["---"] * len(header), *escaped[1:])]
    return "\n".join([*lines, "", caption, ""])
