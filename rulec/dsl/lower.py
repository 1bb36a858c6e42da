"""Lowers a syntax tree to a rule list or a scorecard."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from rulec.core.errors import MOST_DIAGNOSTICS, Diagnostic, RulesFileError, SourceText, Span, counted
from rulec.core.findings import Code, Finding
from rulec.core.fingerprint import fingerprints, flag_stale
from rulec.core.rules import Condition, Freshness, RuleList
from rulec.core.scorecard import Model
from rulec.dsl.assertions import lower_assertions
from rulec.dsl.figures import lower_provenance
from rulec.dsl.header import lower_schema
from rulec.dsl.literals import Mistake
from rulec.dsl.mistakes import cut_by_comment
from rulec.dsl.scorecard import lower_scorecard
from rulec.dsl.settings import lower_settings
from rulec.dsl.statements import Statements, rule_ids
from rulec.dsl.syntax import Syntax, parse_syntax, span_of, subtree, subtrees, tokens


@dataclass(frozen=True)
class Parsed:
    """`written` has each rule's clauses as they stand in the text, before those on one column are merged."""

    rules: Model
    findings: tuple[Finding, ...]
    syntax: Syntax
    written: Mapping[str, Sequence[tuple[Condition, Span]]]


def parse_rules(source: SourceText) -> Parsed:
    syntax = parse_syntax(source)
    try:
        statements = Statements(syntax, lower_schema(syntax.root))
        lowered = lower_scorecard(statements) if subtree(syntax.root, "scorecard") else _rule_list(statements)
        statements.schema = lowered.schema  # Without the total of any points.
        settings, assertions = lower_settings(syntax.root), lower_assertions(statements)
        lowered = replace(lowered, settings=settings, ranked=statements.ranked, assertions=assertions)
        footer = subtree(syntax.root, "provenance")
        version = max((int(tokens(each)[0]) for each in subtrees(syntax.root, "format")), default=1)
        provenance, recorded = (
            lower_provenance(footer, has_figures=bool(lowered.deciders), version=version) if footer else (None, [])
        )
    except Mistake as mistake:
        raise RulesFileError([mistake.diagnostic(source)]) from None
    statements.findings += _cut_words(lowered, syntax)
    if lowered.deciders:
        lowered = flag_stale(lowered, recorded)
        statements.findings += _staleness(lowered, source)
    elif provenance and tuple(recorded) != fingerprints(lowered):
        provenance = provenance.after("edited")
    return Parsed(replace(lowered, provenance=provenance), tuple(statements.findings), syntax, statements.written)


def _rule_list(statements: Statements) -> RuleList:
    nodes = list(subtrees(statements.syntax.root, "rule", "default"))
    (file_comments, *comments), ids = statements.comments(nodes), rule_ids(nodes)
    *rules, default = statements.each(len(nodes), lambda at: statements.decider(nodes[at], ids[at], comments[at]))
    return RuleList(statements.schema, tuple(rules), default, comments=file_comments)


def _cut_words(rules: Model, syntax: Syntax) -> Iterator[Finding]:
    for word in syntax.cut_words[:MOST_DIAGNOSTICS]:
        start = span_of(word).start
        owners = (rule for rule in rules.with_default if rule.span and rule.span.start <= start < rule.span.end)
        rule = next(owners, None)
        if not (rule and Code.COMMENT_IN_WORD in rule.allowed):
            yield Finding(Code.COMMENT_IN_WORD, rule.id if rule else "", cut_by_comment(word, syntax.source))


def _staleness(rules: Model, source: SourceText) -> list[Finding]:
    """One warning, at the first rule whose figures are stale."""
    measured = [(rule, rule.statistics.freshness) for rule in rules.deciders if rule.statistics]
    stale = [
        rule
        for rule, freshness in measured
        if freshness is not Freshness.CURRENT and Code.STALE_FIGURES not in rule.allowed
    ]
    if not stale or stale[0].span is None:
        return []
    later = f", and so are some of the {counted(len(stale) - 1, 'rule')} below it" * (len(stale) > 1)
    message = f"the figures of rule {stale[0].id} are stale after an edit{later}"
    advice = "`rulec prune --refresh` measures them anew."
    return [Finding(Code.STALE_FIGURES, stale[0].id, Diagnostic(source, stale[0].span, message, advice))]
