"""A model's policy as the text of a rules file."""

from collections.abc import Iterator

from rulec.core import limits
from rulec.core.model import Model
from rulec.core.numbers import format_number
from rulec.core.policy import policy_of
from rulec.core.rules import Rule
from rulec.core.schema import Feature, Schema
from rulec.core.terms import BASE_ID, PointList, Points, Slope, Term
from rulec.dsl.printer import (
    FORMAT_VERSION,
    declaration,
    filled,
    lets_in_use,
    named_by_let,
    quoted,
    rule_lines,
    setting_line,
    spell_answer,
    spell_assertion,
    spell_award,
    spell_called,
    spell_clauses,
    spell_effect,
    spell_let,
    spell_limits,
    spell_name,
    spell_policy,
    spell_probabilities,
    spell_reading,
    spell_rule,
    spell_scale,
    spell_setting,
    spell_slope,
    spell_sql,
    spell_target,
    spell_value,
)

# A list has two lines for each rule and for each input that it tests, and so many more.
_SPARE_LINES = 8


def to_dsl(model: Model) -> str:
    model = policy_of(model)
    text = "\n".join(_spaced([lines for lines in _paragraphs(model) if lines], model)) + "\n"
    limits.RULES_FILE.require(len(text), "The text of these rules")
    return text


def _spaced(paragraphs: list[list[str]], model: Model) -> Iterator[str]:
    """An empty line lets git merge edits to neighbouring rules. Where a list has too few lines for them all, the
    last rules that take several lines do without theirs."""
    allowed = 2 * (len(model.rules) + len(model.used_features)) + _SPARE_LINES
    excess = 0 if model.is_additive else sum(len(each) + 1 for each in paragraphs) - 1 - allowed
    wrapped = [at for at, rule in enumerate(model.rules, 1) if excess > 0 and _is_wrapped(rule, paragraphs[at])]
    unspaced = {*wrapped[::-1][:excess], len(paragraphs) - 1}
    for at, lines in enumerate(paragraphs):
        yield from lines if at in unspaced else [*lines, ""]


def _is_wrapped(rule: Rule, lines: list[str]) -> bool:
    return len(lines) > 1 and not (rule.comments or rule.allowed) and rule.reason is None


def plain_text(model: Model) -> str:
    """A line per rule, with no figures."""
    lines = [*lets_in_use(model), *_rank(model)]
    lines += [*(spell_rule(rule, model.schema) for rule in model.knock_outs), *_scorecard(model)]
    for term in model.terms:
        lines += [_term_heading(term, model), *(spell_award(*each, model) for each in _awards(term, model))]
    lines += [*_total(model), *(spell_rule(band, model.decision_schema) for band in model.bands)]
    return "\n".join(lines)


def _paragraphs(model: Model) -> Iterator[list[str]]:
    schema = model.schema
    header = [
        *_comments(model.comments),
        f"FORMAT {FORMAT_VERSION}",
        *(spell_policy(model.policy) if model.policy else ()),
        *(filled([spell_target(schema)]) if schema.sums else ()),  # There is no class where all outcomes are inputs'.
        *_rank(model),
        *(line for each in schema.columns for line in filled(input_parts(each))),
        *(line for each in named_by_let(model) for line in filled([spell_let(each), *spell_called(each.called)])),
    ]
    decisions = [_decision(rule, at, model.decision_schema) for at, rule in enumerate(model.decision_rules, 1)]
    if model.knock_outs:
        yield header
        yield from decisions[: len(model.knock_outs)]
        yield _scorecard(model)
    else:
        yield header + _scorecard(model)
    yield from (_term(term, model) for term in model.terms)
    yield _total(model)
    yield from decisions[len(model.knock_outs) :]
    yield list(_footer(model))


def _footer(model: Model) -> Iterator[str]:
    for each in model.assertions:
        yield from (*_comments(each.comments), *filled([spell_assertion(each, model.schema)]))
    if settings := [setting_line(name, spell_setting(value)) for name, value in model.settings.items()]:
        yield from filled(["SETTINGS", *(f"{each}," for each in settings[:-1]), settings[-1]])


def _comments(comments: tuple[str, ...]) -> list[str]:
    return [f"#{each}" for each in comments]


def input_parts(feature: Feature) -> list[str]:
    opening = f"INPUT {spell_name(feature.name)} {feature.kind.upper()}"
    others = [spell_value(each, feature.kind) for each in feature.categories if each not in feature.ranks]
    opening = declaration(opening, list(map(spell_value, feature.order)) or None, others or None)
    opening += f" {spell_limits(feature)}" if feature.limits else ""
    sql = [spell_sql(feature.sql.dialect, feature.sql.text)] if feature.sql else []
    return [opening, *sql, *spell_called(feature.called), *([spell_reading(feature)] if feature.cleaning else [])]


def _rank(model: Model) -> list[str]:
    return [] if model.ranked is None else [f"RANK {spell_value(model.ranked)}"]


def _scorecard(model: Model) -> list[str]:
    ties = f" TIES TO ({', '.join(map(spell_value, model.ties))})" if model.ties else ""
    scale = [spell_scale(model.scale)] if model.scale else []
    if parts := [f"{spell_value(label)}: {format_number(share)}" for label, share in model.sharing]:
        scale.append(f"  SHARING ({', '.join(parts)})")
    return [f"SCORECARD {model.link.upper()}{ties}", *scale] if model.is_additive else []


def _total(model: Model) -> list[str]:
    return [f"TOTAL {spell_name(model.total)}"] if model.has_total else []


def _term(term: Term, model: Model) -> list[str]:
    heading = _term_heading(term, model)
    lines = [*_comments(term.comments), *(filled([heading]) if isinstance(term, Slope) else [heading])]
    for rule, points in _awards(term, model):
        lines += [*_comments(rule.comments), *_statement(rule, spell_effect(points, model), model.schema)]
    return lines


def spell_reason_code(code: str, text: str = "") -> str:
    """A code is text, so 07 keeps its zero."""
    spelled = code if code.isascii() and code.isdigit() else spell_value(code)
    return f"REASON {spelled} {quoted(text)}" if text else f"REASON {spelled}"


def _is_base(term: PointList, model: Model) -> bool:
    """Whether a BASE line says all of it."""
    only = term.rules[0]
    is_bare = not (only.conditions or only.comments or only.allowed) and only.reason is None
    return model.schema.is_numeric and term.id == BASE_ID and is_bare


def _term_heading(term: Term, model: Model) -> str:
    schema = model.schema
    if isinstance(term, Slope):
        return spell_slope(term, model)
    if isinstance(term, PointList):
        if _is_base(term, model):
            return f"BASE {format_number(term.numbers[0])}"
        average = "" if term.average is None else f" AVERAGE {format_number(term.average)}"
        reason = f" {spell_reason_code(term.code, term.text)}" if term.code or term.text else ""
        return f"LIST {spell_name(term.id)}{average}{reason}"
    means, variances = (
        ", ".join(
            f"{spell_value(label)}: {format_number(value)}" for label, value in zip(schema.classes, each, strict=True)
        )
        for each in (term.means, term.variances)
    )
    return f"NORMAL {spell_name(term.feature)}\n  MEAN ({means})\n  VARIANCE ({variances})"


def _awards(term: Term, model: Model) -> list[tuple[Rule, Points]]:
    if not isinstance(term, PointList) or _is_base(term, model):
        return []
    return list(zip(term.rules, term.points, strict=True))


def _decision(rule: Rule, position: int, schema: Schema) -> list[str]:
    opening = "LOCKED " if rule.locked else ""
    opening += f"RULE {spell_name(rule.id)}: " if rule.conditions and rule.id != f"r{position}" else ""
    answer = spell_answer(rule, schema) + spell_probabilities(rule)
    return [*_comments(rule.comments), *_statement(rule, answer, schema, opening)]


def _statement(rule: Rule, answer: str, schema: Schema, opening: str = "") -> Iterator[str]:
    if tests := spell_clauses(rule.conditions, schema):
        yield from rule_lines([f"{opening}IF {tests[0]}", *(f"AND {each}" for each in tests[1:])], f"THEN {answer}")
    else:
        yield from filled([f"{opening}OTHERWISE {answer}"])
    if rule.reason is not None:
        yield f"  BECAUSE {quoted(rule.reason)}"
    if rule.allowed:
        yield f"  ALLOW {', '.join(rule.allowed)}"
