"""Gives a model the evidence in its own text, and has each rule state the probabilities that its figures gave it."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import floor

from rulec.core.estimate import around, smoothed
from rulec.core.fingerprint import TablePrint, canonical, derivations, terms_digest
from rulec.core.model import Model
from rulec.core.probabilities import to_the_bit
from rulec.core.rules import Provenance, Rule, RuleStatistics
from rulec.core.schema import Schema
from rulec.data.sketch import without_telling_sketches
from rulec.dsl.legacy.records import lower_baseline, lower_figures, lower_provenance
from rulec.dsl.literals import Mistake, text_of
from rulec.dsl.printer import quoted
from rulec.dsl.syntax import Syntax, SyntaxNode, span_of, subtree, subtrees, tokens

_DIGITS = 8
_COMMENTS_AND_QUOTES = re.compile(r"""\#.* | "(?:[^"\\\n]|\\.)*"? | `(?:[^`\\\n]|\\.)*`?""", re.VERBOSE)
_LATER_FORMAT = re.compile(r"^[^\S\n]*format\s+(?![12]\b)[0-9]", re.IGNORECASE | re.MULTILINE)
_EVIDENCE = re.compile(r"\[|\bprovenance\s+\w+\s*=|\bbaseline\s+\S+\s+rows\b", re.IGNORECASE)


def is_legacy(text: str) -> bool:
    """An old file without evidence is a policy like any other."""
    code = _COMMENTS_AND_QUOTES.sub(" ", text)
    return not _LATER_FORMAT.search(code) and _EVIDENCE.search(code) is not None


def without_sketches(syntax: Syntax) -> str:
    """The text as it stands, less any sketch from which training rows can be read back."""
    text = syntax.source.text
    entries = [tokens(each) for footer in subtrees(syntax.root, "provenance") for each in subtrees(footer)]
    for key, value in reversed(entries):
        if key.lower() == "data":
            place = span_of(value)
            text = text[: place.start] + quoted(without_telling_sketches(text_of(value))) + text[place.end :]
    return text


def with_own_evidence(model: Model, root: SyntaxNode) -> Model:
    """`model` is the policy that `root` was lowered to."""
    if model.schema.is_numeric:
        figures = (each for rule in subtrees(root) for each in subtrees(rule, "figures"))
        place = next(figures, None) or next(subtrees(root, "provenance", "baseline"), root)
        raise Mistake(place, "the target is a number, whose figures stand in the evidence file", "Delete this.")
    provenance, recorded, facts = None, list[str](), None
    if footer := subtree(root, "provenance"):
        version = max((int(tokens(each)[0]) for each in subtrees(root, "format")), default=1)
        provenance, recorded, facts = lower_provenance(footer, has_figures=bool(model.decision_rules), version=version)
    terms = terms_digest(model)[:_DIGITS]
    if model.decision_rules:
        if model.is_additive:  # Other points put other rows in every band.
            recorded = recorded[1:] if terms in recorded else recorded[1 : 1 + len(model.knock_outs)]
        if provenance and facts not in (None, _facts_print(provenance)):
            recorded = []
        model = model.with_decision_rules(_measured_rules(model, root, recorded))
    elif provenance and recorded != [terms]:
        provenance = provenance.after("edited")
    if provenance:  # rulec wrote the header, so it need not all stay in the policy.
        authored = replace(model.authored, inputs=frozenset(), settings=frozenset())
        model = replace(model, authored=authored, comments=_without_key(model.comments))
    return replace(model, provenance=provenance, baseline=lower_baseline(root))


def _without_key(comments: tuple[str, ...]) -> tuple[str, ...]:
    """rulec opened a list with a key to the figures, which the policy does not have."""
    start = next((at for at, each in enumerate(comments) if each.startswith(" The first rule that holds decides")), -1)
    ends = [at for at, each in enumerate(comments) if 0 <= start <= at < start + 3 and "PROVENANCE" in each]
    return comments[:start] + comments[ends[0] + 1 :] if ends else comments


def _measured_rules(model: Model, root: SyntaxNode, recorded: Sequence[str]) -> Iterator[Rule]:
    schema, known, in_place = model.schema, set(recorded), True
    for at, (rule, node) in enumerate(zip(model.decision_rules, subtrees(root, "rule", "default"), strict=True)):
        written = subtree(node, "figures")
        figures, mark = lower_figures(written, schema, rule.label) if written else (None, "current")
        found = _fingerprint(rule, figures, mark, schema)
        in_place = in_place and at < len(recorded) and recorded[at] == found
        if not in_place:
            mark = "moved" if found in known and rule.conditions and mark != "edited" else "edited"
        yield _stating(rule, replace(figures, is_moved=mark == "moved"), mark, schema) if figures else rule


def _stating(rule: Rule, figures: RuleStatistics, mark: str, schema: Schema) -> Rule:
    rule = replace(rule, is_stale=True) if mark == "edited" else replace(rule, statistics=figures)
    if rule.score:
        shares = around(rule.score.value, schema.class_index[rule.score.label], figures.decided)
        return replace(rule, shares=to_the_bit(shares, rule.score.label, rule.label, schema.classes)[1:])
    if rule.is_stale:
        return rule
    return replace(rule, shares=to_the_bit(_probabilities(figures), rule.label, rule.label, schema.classes))


def _probabilities(figures: RuleStatistics) -> tuple[float, ...]:
    own, matched = figures.own, figures.matched
    if figures.expected and figures.is_moved:
        of_support = floor(smoothed(matched)[own] * 1000) / 1000
        return around(min(figures.expected.probability, max(of_support, 0.001)), own, matched)
    if figures.expected:
        return around(figures.expected.probability, own, figures.decided)
    return figures.class_shares(matched if figures.is_moved or not any(figures.decided) else figures.decided)


def _facts_print(provenance: Provenance) -> str:
    bound, tables = provenance.confidence_bound, [TablePrint.read(each).exact for each in provenance.data]
    numbers = [float(each) + 0.0 for each in (provenance.rows, bound.confidence, provenance.optimism)]
    text = json.dumps([provenance.role, bound.method, bool(provenance.is_weighted), numbers, tables])
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGITS]


def _fingerprint(rule: Rule, statistics: RuleStatistics | None, mark: str, schema: Schema) -> str:
    logic = {condition.feature: canonical(condition.values) for condition in rule.conditions}
    figures: list[object] = []
    if statistics:
        figures = [float(statistics.estimate), mark]
        for counts in (statistics.matched, statistics.decided):
            figures.append(
                [[label, float(count)] for label, count in zip(schema.classes, counts, strict=True) if count]
            )
        figures += [float(each) + 0.0 for each in statistics.expected or ()]
    figures += [[rule.score.label, rule.score.value + 0.0]] if rule.score else []
    text = json.dumps([logic, schema.target.name, rule.label, figures, *derivations(logic, schema)], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGITS]
