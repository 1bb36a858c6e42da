"""A model from text or from a file: parses it, and lowers the syntax tree."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path

from rulec.core import limits
from rulec.core.errors import (
    MOST_DIAGNOSTICS,
    Diagnostic,
    RulecError,
    RulesFileError,
    SourceText,
    Span,
    counted,
    shown,
    suggest,
    warn,
)
from rulec.core.findings import Code, Finding
from rulec.core.freshness import with_figures
from rulec.core.model import Authored, Computed, FirstMatch, Highest, Link, Model, with_total
from rulec.core.policy import HOW_TO_REBUILD
from rulec.core.probabilities import Stated
from rulec.core.rules import Condition, Rule, RuleList
from rulec.core.scale import MOST_DOUBLINGS, Scale
from rulec.core.schema import Feature, Label, Schema
from rulec.core.terms import MOST_POINTS
from rulec.data.files import PathLike, file_sha256, newline_of, read_standard_input, read_text
from rulec.data.sources.datafile import STANDARD_INPUT
from rulec.dsl.evidence import Evidence, UnusableEvidence, from_json
from rulec.dsl.header import lower_policy, lower_schema, lower_settings, operands
from rulec.dsl.legacy.reader import is_legacy, with_own_evidence
from rulec.dsl.literals import Mistake, number_of, text_of
from rulec.dsl.mistakes import cut_by_comment
from rulec.dsl.pair import evidence_path
from rulec.dsl.statements import Statements, lower_assertions, rule_ids
from rulec.dsl.syntax import Syntax, SyntaxNode, parse_syntax, span_of, subtree, subtrees, tokens
from rulec.dsl.terms import Terms, require_finite_product
from rulec.dsl.typos import misspellings

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")
_MOST_EVIDENCE = 10 * limits.RULES_FILE.most

_TERM_STARTS = ("base", "list_id", "slope", "normal")
_OF_TERMS = (*_TERM_STARTS, "award", "last_award")
_OF_A_NUMBER = (Link.SUM, Link.PRODUCT, Link.EXP, Link.LOGISTIC)


@dataclass(frozen=True)
class Parsed:
    """`written` has each rule's clauses as they stand in the text, before those on one column are merged."""

    rules: Model
    findings: tuple[Finding, ...]
    syntax: Syntax
    written: Mapping[str, Sequence[tuple[Condition, Span]]]

    def with_warnings(self) -> Model:
        """The rules, for a job that does not report findings itself."""
        for finding in self.findings:
            warn(str(finding.diagnostic))
        return self.rules


def parse_rules(source: SourceText) -> Parsed:
    """The text alone."""
    limits.RULES_FILE.require(len(source.text), source.name)
    syntax = parse_syntax(source, is_legacy=is_legacy(source.text))
    try:
        statements = Statements(syntax, lower_schema(syntax.root))
        lowered = lower_scorecard(statements) if subtree(syntax.root, "scorecard") else _rule_list(statements)
        statements.schema = lowered.schema  # Without the total of any points.
        known = lowered.schema.by_name if subtree(syntax.root, "input") else _inputs_in_use(lowered)
        settings, assertions = lower_settings(syntax.root), lower_assertions(statements, known)
        lowered = replace(lowered, settings=settings, ranked=statements.ranked, assertions=assertions)
        listed = frozenset(each.name for each in lowered.schema.features if each.categories)
        authored = Authored(frozenset(lowered.schema.by_name), listed, frozenset(settings))
        lowered = replace(lowered, policy=lower_policy(syntax.root), authored=authored)
        lowered = with_own_evidence(lowered, syntax.root) if syntax.is_legacy else lowered
    except Mistake as mistake:
        raise RulesFileError([mistake.diagnostic(source)]) from None
    cut_words = ((span_of(word), cut_by_comment(word, source)) for word in syntax.cut_words[:MOST_DIAGNOSTICS])
    statements.findings += _placed(Code.COMMENT_IN_WORD, cut_words, lowered)
    typos = ((each.span, each.diagnostic(source)) for each in misspellings(syntax.root, lowered.schema))
    statements.findings += islice(_placed(Code.NEAR_SPELLING, typos, lowered), MOST_DIAGNOSTICS)
    return Parsed(lowered, tuple(statements.findings), syntax, statements.written)


def _inputs_in_use(model: Model) -> set[str]:
    schema = model.schema
    return {each.name for each in schema.behind(each.name for each in (*model.tested_features, *schema.derived))}


def _rule_list(statements: Statements) -> Model:
    nodes = list(subtrees(statements.syntax.root, "rule", "default"))
    (file_comments, *comments), ids = statements.comments(nodes), rule_ids(nodes)
    rules = statements.each(len(nodes), lambda at: statements.decision_rule(nodes[at], ids[at], comments[at]))
    return Model.of(RuleList.of(statements.schema, rules), comments=file_comments)


def _placed(code: Code, found: Iterable[tuple[Span, Diagnostic]], rules: Model) -> Iterator[Finding]:
    """Each belongs to the rule that it stands in, which may silence it."""
    for span, diagnostic in found:
        owners = (rule for rule in rules.with_default if rule.span and rule.span.start <= span.start < rule.span.end)
        rule = next(owners, None)
        if not (rule and code in rule.allowed):
            yield Finding(code, rule.id if rule else "", diagnostic)


def _staleness(rules: Model, source: SourceText) -> list[Finding]:
    """One warning, at the first rule whose figures are stale."""
    stale = [
        rule
        for rule in rules.decision_rules
        if (rule.is_stale or (rule.statistics and not rule.current)) and Code.STALE_FIGURES not in rule.allowed
    ]
    if not stale or stale[0].span is None:
        return []
    later = f", and some of those of {counted(len(stale) - 1, 'rule')} below it" if len(stale) > 1 else ""
    message = f"the figures of rule {stale[0].id} are stale after an edit{later}"
    advice = "`rulec prune --refresh` measures them anew."
    return [Finding(Code.STALE_FIGURES, stale[0].id, Diagnostic(source, stale[0].span, message, advice))]


def _with_evidence(policy: Model, evidence: Evidence) -> Model:
    schema, settings = policy.schema, policy.settings
    if evidence.declarations or evidence.settings:
        text = "\n".join([*evidence.declarations, "OTHERWISE x = x SETTINGS", *evidence.settings])
        root = parse_syntax(SourceText("the evidence", text)).root
        schema = _with_background(schema, lower_schema(root).by_name, evidence)
        settings = dict(sorted({**lower_settings(root), **settings}.items()))
    model = replace(policy, schema=schema, settings=settings)
    model = replace(model, provenance=evidence.provenance, baseline=evidence.baseline, validation=evidence.validation)
    return with_figures(model, evidence.measured_for(schema))


def _with_background(schema: Schema, recorded: Mapping[str, Feature], evidence: Evidence) -> Schema:
    """With the long lists of categories, and each untested input in its place. The policy has the last word."""

    def listed(feature: Feature) -> Feature:
        known = recorded.get(feature.name, feature)
        fits = known.kind is feature.kind and not feature.categories and feature.name not in evidence.untested
        return replace(feature, categories=known.categories) if fits else feature

    untested, stated = set(evidence.untested) - schema.by_name.keys(), map(listed, schema.columns)
    kept = [name for name in evidence.inputs if name in untested or name in schema.by_name]
    columns = [recorded[name] if name in untested else next(stated, None) for name in kept]
    return replace(schema, features=(*filter(None, columns), *stated, *schema.derived))


def _checked(parsed: Parsed, evidence: Evidence | None) -> Parsed:
    rules = _with_evidence(parsed.rules, evidence) if evidence and not parsed.syntax.is_legacy else parsed.rules
    return replace(parsed, rules=rules, findings=(*parsed.findings, *_staleness(rules, parsed.syntax.source)))


def parse_source(source: SourceText, evidence: Evidence | None = None) -> Parsed:
    """`evidence` is known to be this policy's."""
    return _checked(parse_rules(source), evidence)


def parse_pair(source: SourceText, name: str, read_evidence: Callable[[], str]) -> Parsed:
    """Evidence that cannot serve is ignored, with a warning that gives its `name`."""
    parsed = parse_rules(source)
    if parsed.syntax.is_legacy:
        return _checked(parsed, None)
    try:
        evidence = from_json(read_evidence())
        if not evidence.is_of(parsed.rules):
            raise UnusableEvidence("belongs to another policy")
        if evidence.has_conflict:
            warn(f"{name} has a merge conflict, so its figures are ignored. {HOW_TO_REBUILD}")
        return _checked(parsed, evidence.without_figures() if evidence.has_conflict else evidence)
    except (UnusableEvidence, RulecError) as error:
        fault = error if isinstance(error, UnusableEvidence) else "cannot be read"
        warn(f"{name} {fault}, so it is ignored. {HOW_TO_REBUILD}")
        return _checked(parsed, None)


def parse_beside(source: SourceText, path: PathLike) -> Parsed:
    """With any evidence that lies beside `path`."""
    if not (beside := evidence_path(path)).is_file():
        return parse_source(source)
    return parse_pair(source, str(beside), lambda: read_text(beside, _MOST_EVIDENCE))


def parse_text(text: str) -> Parsed:
    return parse_source(SourceText("<text>", text.removeprefix("\ufeff")))


def parse_file(path: PathLike) -> Parsed:
    if str(path) == STANDARD_INPUT:
        return parse_source(SourceText("standard input", read_standard_input(limits.RULES_FILE.most + 1)))
    try:
        text = read_text(path, limits.RULES_FILE.most + 1)
        source = SourceText(str(path), text)
        if Path(path).is_file():
            source = replace(source, sha256=file_sha256(path), newline=newline_of(path))
        return parse_beside(source, path) if source.sha256 else parse_source(source)
    except RulecError:
        if Path(path).suffix.lower() not in _TABLES or not Path(path).is_file():
            raise
        raise RulecError(
            f"{path} is a table, where a rules file is wanted. Give the rules file first, and then the table. "
            "To read a decision table, use `rulec import`."
        ) from None


def lower_scorecard(statements: Statements) -> Model:
    root = statements.syntax.root
    (head,) = subtrees(root, "scorecard")
    word, is_numeric = tokens(head)[0], statements.schema.is_numeric
    links = [each.value for each in Link if each is not Link.NONE and (each in _OF_A_NUMBER) == is_numeric]
    if word.lower() not in links:
        message = f"SCORECARD says how {'terms become a number' if is_numeric else 'totals become probabilities'}"
        raise Mistake(word, message, suggest(word, links, "choices"))
    link, total = Link(word.lower()), subtree(root, "total")
    _require_parts(statements, head, link)
    nodes = list(subtrees(root, "rule", "default", *_OF_TERMS))
    file_comments, *comments = statements.comments(nodes)
    places = [at for at, node in enumerate(nodes) if node.data in _OF_TERMS]
    starts = [at for at in places if nodes[at].data in _TERM_STARTS]
    bounds = list(pairwise([*starts, max(places, default=0) + 1]))
    limits.TERMS.require(len(bounds), statements.syntax.source.name)
    lowering = Terms(statements, link)
    terms = statements.each(
        len(bounds), lambda at: lowering.term(nodes[slice(*bounds[at])], comments[slice(*bounds[at])])
    )
    ties = tuple(map(statements.label, operands(head)))
    card = Model(
        statements.schema, tuple(terms), link, Computed() if is_numeric else Highest(ties), comments=file_comments
    )
    if link is Link.PRODUCT:
        require_finite_product(card, head)
    deciding = [each for each in zip(nodes, comments, strict=True) if each[0].data not in _OF_TERMS]
    if scale := subtree(root, "scale"):
        card = replace(card, scale=_scale(scale, card), sharing=_sharing(scale, statements))
    return _with_first_match(card, statements, total, deciding) if total else card


def _sharing(scale: SyntaxNode, statements: Statements) -> Stated:
    parts: dict[Label, float] = {}
    for name, number in (tokens(each) for listed in subtrees(scale) for each in subtrees(listed)):
        label = statements.label(name)
        if label in (statements.ranked, *parts) or not 0 < number_of(number) <= 1:
            advice = "Name each class but the ranked one once at most, with a share above 0 and up to 1."
            raise Mistake(name, "this class cannot share so in what the score leaves", advice)
        parts[label] = number_of(number)
    return tuple(parts.items())


def _scale(node: SyntaxNode, card: Model) -> Scale:
    points, odds, one, way, step = tokens(node)
    if number_of(one) != 1 or not 1e-9 <= number_of(odds) <= 1e9:
        raise Mistake(odds, "odds are a positive number to 1", "Write them as in 50 TO 1, or 0.25 TO 1.")
    if not 0 < number_of(step) <= MOST_POINTS:
        raise Mistake(step, "this is no number of points", "Give a positive one. HALVING makes more points riskier.")
    doubling = number_of(step) if way.type == "DOUBLING" else -number_of(step)
    scale, (least, most) = Scale(number_of(points), number_of(odds), doubling), card.total_range
    if not scale.covers(least, most):
        message = f"the totals, from {least} to {most}, reach over {MOST_DOUBLINGS} doublings from even odds"
        raise Mistake(node, message, "Check the scale against the points.")
    return scale


def _require_parts(statements: Statements, head: SyntaxNode, link: Link) -> None:
    root = statements.syntax.root
    if link is not Link.POINTS:
        for node in subtrees(root, "rank", "rule", "scale", "total"):
            advice = "Write SCORECARD POINTS, or leave this out. Other scorecards hold terms only."
            advice = "Leave this out." if link in _OF_A_NUMBER else advice
            raise Mistake(node, f"this has no place in a SCORECARD {link.upper()}", advice)
        if not any(subtrees(root, *_OF_TERMS)):
            raise Mistake(head, "the scorecard has no terms", "Go on with a term, such as a LIST.")
        if link in _OF_A_NUMBER and operands(head):
            raise Mistake(head, "a number has no ties", "Leave out TIES TO.")
    elif statements.ranked is None:
        raise Mistake(head, "points need a ranked class", "Name it on a line above, as in RANK bad.")
    elif not subtree(root, "total"):
        advice = "After the lists, write TOTAL points, and rules such as IF points >= 10 THEN risk = bad SCORE 0.6."
        raise Mistake(head, "points need rules on their total", advice)
    elif operands(head):
        raise Mistake(head, "points have no ties, since the rules on the total decide", "Leave out TIES TO.")


def _with_first_match(
    card: Model, statements: Statements, total: SyntaxNode, deciding: Sequence[tuple[SyntaxNode, tuple[str, ...]]]
) -> Model:
    name, ids = text_of(tokens(total)[0]), rule_ids([node for node, _ in deciding])
    if name in card.schema.by_name:
        raise Mistake(total, f"{shown(name)} is an input", "Give the total a name of its own.")
    statements.schema, awards = with_total(card.schema, name), set(statements.written)

    def decision_rule(at: int) -> Rule:
        node, comments = deciding[at]
        if ids[at] in awards:
            raise Mistake(node, f"the id {shown(ids[at])} is taken by a line of a list", "Give the rule another id.")
        is_band = span_of(node).start > span_of(total).start
        rule = statements.decision_rule(node, ids[at], comments, is_scaled=is_band and card.scale is not None)
        if any((each.feature == name) != is_band for each in rule.conditions):
            advice = f"Rules on inputs go above SCORECARD, and rules on {shown(name)} below TOTAL."
            raise Mistake(node, "this rule is out of place", advice)
        return rule

    return replace(card, decision=FirstMatch.of(statements.each(len(deciding), decision_rule), name))
