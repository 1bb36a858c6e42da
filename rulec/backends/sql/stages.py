"""For each kind of model, a query's common tables after that of the inputs, and its answers."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from rulec.backends.sql.case import CaseWriter, answer_of, noted
from rulec.backends.sql.points import PointsWriter
from rulec.backends.sql.scores import ScoreWriter
from rulec.backends.trial import compared_answers
from rulec.core.rules import RuleList
from rulec.core.scorecard import NAMED_INPUTS

Stage = tuple[str, list[str], str, str]  # A common table's name, columns, source and ending.
Plan = tuple[list[Stage], list[str]]
Claim = Callable[[str], str]  # Gives a column a quoted name that no other has.

_CAUSES = tuple(f"rulec_cause_{place}" for place in range(1, NAMED_INPUTS + 1))
STAGES = ("rulec_inputs", "rulec_decided", "rulec_lists", "rulec_scores", *_CAUSES)
_MOST_NUMBERED = 800  # Engines cap the columns of a query at 1,024 or more.


def deciding_stages(
    rules: RuleList, writer: CaseWriter, kept: list[str], number: str, answers: Sequence[str], nest: bool
) -> Plan:
    """The CASE gives the deciding rule's number, so that it is written once however many answers there are."""
    numbers = [str(each) for each in range(1, len(rules.with_default) + 1)]
    notes = [noted(f"{rule.id}: {rule.outcome}", rule) for rule in rules.with_default]
    case = writer.case(rules, numbers, notes, nest=nest, pad="    ")
    results = ([answer_of(rule, what, rules.schema, writer.dialect) for rule in rules.deciders] for what in answers)
    whens = (map("\n    WHEN {} THEN {}".format, numbers, each) for each in results)
    values = [f"CASE {number}{''.join(each)}\n  END" for each in whens]
    return [("rulec_decided", [*kept, f"{case} AS {number}"], "rulec_inputs", "")], values


def scoring_stages(scores: ScoreWriter, kept: list[str], claim: Claim) -> Plan:
    """A list that awards points to several classes is gone through once, for its rule's number."""
    card = scores.card
    shared = [each for each in card.lists if len(each.by_class) > 1 and len(each.rules) > 1][:_MOST_NUMBERED]
    numbered = {each.id: claim(f"rule_{at}") for at, each in enumerate(shared, 1)}
    numbers = [f"{scores.rule_number(each)} AS {numbered[each.id]}" for each in shared]
    names = [claim(f"total_{at}") for at in range(1, len(card.schema.classes) + 1)]
    totals = list(map(" AS ".join, zip(scores.totals(numbered), names, strict=True)))
    stages = [("rulec_lists", ["rulec_inputs.*", *numbers], "rulec_inputs", scores.syntax.fence)] * bool(shared)
    stages.append(("rulec_scores", kept + totals, "rulec_lists" if shared else "rulec_inputs", scores.syntax.fence))
    return stages, [scores.answer(what, names) for what in compared_answers(card)]


def points_stages(points: PointsWriter, kept: list[str], claim: Claim) -> Plan:
    """The total, then a table for each list that the reason names, then the deciding rule."""
    card, fence, total, number = points.card, points.syntax.fence, claim("points"), claim("rule_number")
    awards = points.award_ranks() if points.names_lists else []
    if len(awards) > _MOST_NUMBERED:
        why = f"it takes a column for each list, and {_MOST_NUMBERED} at most"
        raise points.dialect.refusal("the reason of these rules", why, "Give --form expression, or keep fewer lists.")
    ranks = [claim(f"rank_{at}") for at in range(1, len(awards) + 1)]
    columns = [f"{points.total()} AS {total}", *map(" AS ".join, zip(awards, ranks, strict=True))]
    stages: list[Stage] = [("rulec_scores", ["rulec_inputs.*", *columns], "rulec_inputs", fence)]
    tops: list[str] = []
    for name in _CAUSES[: len(ranks)]:
        source, highest = stages[-1][0], points.highest(ranks, tops[-1] if tops else None)
        tops.append(claim(name.removeprefix("rulec_")))
        stages.append((name, [f"{source}.*", f"{highest} AS {tops[-1]}"], source, fence))

    assert card.decisions is not None
    writer = replace(points.cases, schema=card.decisions.schema, values={**points.cases.values, card.total: total})
    of_rule = [each for each in compared_answers(card) if each != "total"]
    ((name, columns, _, _),), (*values, reason) = deciding_stages(
        card.decisions, writer, [*kept, total, *tops], number, of_rule, points.nest
    )
    if tops:
        unexplained = [at for at, rule in enumerate(card.bands, len(card.knock_outs) + 1) if rule.reason is None]
        named = f"{number} IN ({', '.join(map(str, unexplained))}) AND {tops[0]} > 0"
        reason = f"CASE WHEN {named} THEN {points.joined_names(tops)}\n  ELSE {reason} END"
    return [*stages, (name, columns, stages[-1][0], "")], [*values, total, reason]
