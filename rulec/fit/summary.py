"""The one place where the facts of a fit are put into words."""

from collections.abc import Iterator

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.errors import counted, shown
from rulec.core.layout import figure_range, percent, text_table
from rulec.core.model import Computed, Model
from rulec.core.rules import Provenance
from rulec.dsl.printer import spell_name, spell_rule, spell_value
from rulec.evaluate.accuracy import Accuracy, Deviance, Performance, UnseenAccuracy
from rulec.evaluate.backtest import amount_text
from rulec.evaluate.coverage_text import coverage_cells, coverage_header
from rulec.evaluate.money import NetGain
from rulec.fit.facts import (
    BaselineOnly,
    Distilled,
    DistilledRanking,
    Fit,
    Grown,
    KeptList,
    KeptScorecard,
    Learned,
    PostPruned,
    Pruned,
    Refitted,
    Refreshed,
    Tabled,
)
from rulec.importers.imported import scope_of


def summary_lines(fit: Fit) -> Iterator[str]:
    if isinstance(fit.made, Grown | Learned):
        yield from _measured(fit.model, fit.unseen) if fit.unseen else _forecast(fit.model)
    opening, *findings = _account(fit)
    if rows := fit.trace.sampled_rows:
        opening += f" The search took a sample of {counted(rows, 'row')}; the figures count all."
    yield opening
    yield from findings
    if fit.gain:
        yield _gain(fit.gain, fit.unseen)
    if fit.proved:
        yield f"Proved {counted(fit.proved, 'assertion')} for every possible row."
    if isinstance(fit.made, DistilledRanking) and fit.made.tested:
        yield from fit.made.tested.lines()
    if costs := fit.assertion_costs:
        yield "What each assertion costs, as the cross-validated gain without it. A small figure either way is noise."
        if isinstance(fit.accuracy, Deviance):
            yield text_table(["", fit.accuracy.name], [[f"  {each.text}", f"{each.accuracy:+.4f}"] for each in costs])
        else:
            lines = [[f"  {each.text}", f"{100 * each.accuracy:+.1f} points", f"{each.auc:+.3f}"] for each in costs]
            yield text_table(["", "accuracy", "AUC"], lines)
    if work := fit.work:
        yield f"{work.engine} made {counted(work.scans, 'scan')}, and gave {counted(work.rows_fetched, 'row')}."
    if sizes := fit.sizes:
        name = fit.accuracy.name if isinstance(fit.accuracy, Deviance) else _accuracy_name(sizes.is_weighted)
        text = fit.accuracy.text_of if isinstance(fit.accuracy, Deviance) else percent
        header = ["brevity", "rules", "conditions", f"cross-validated {name}"]
        yield ""
        yield text_table(header, [[*point[:3], text(point.accuracy)] for point in sizes.points], 0)


def _account(fit: Fit) -> Iterator[str]:
    """An opening line, and then what was found."""
    model, provenance = fit.model, fit.model.provenance or Provenance("scorecard")
    rules, terms = counted(len(model.rules), "rule"), counted(len(model.terms), "term")
    conditions = counted(model.condition_count, "condition")

    def measured_on(rows: str) -> str:
        assert fit.accuracy
        return fit.accuracy.line(f"the {rows}")

    def flattered(rows: int) -> str:
        return measured_on(f"{counted(rows, f'{provenance.role} row')}; expect less on new ones")

    match fit.made:
        case Grown(tree, leaves, is_pruned):
            done = "post-pruned" if is_pruned else "left unpruned, so that they equal the tree on every row"
            yield f"The {tree} has {counted(leaves, 'leaf', 'leaves')}. Its rules were {done}."
            yield flattered(provenance.rows or 0)
        case Learned(rows) if model.schema.is_numeric:
            tables, slopes = counted(len(model.lists) - 1, "table"), counted(len(model.slopes), "slope")
            yield f"The {provenance.origin} has {tables}{f' and {slopes}' if model.slopes else ''}, with {conditions}."
            yield flattered(rows)
        case Learned(rows) if model.ranked is None:
            yield f"A scorecard of {terms}, with {rules} and {conditions}: {provenance.origin}."
            yield flattered(rows)
        case Learned() | DistilledRanking():
            yield f"A {provenance.origin}, with {conditions}."
            yield _expectation(model)
        case Tabled(file, None, is_edited):
            state = "with the edits to its tables" if is_edited else "as rulec wrote them"
            yield f"Exact: {rules} from {file}, {state}."
        case Tabled(_, sheet):
            inputs = ", ".join(f"{each.name} ({each.kind})" for each in model.used_features) or "no input"
            target = model.schema.target.name
            yield f"Exact: {rules} from {sheet}. The first that holds decides {target}, from {inputs}."
        case KeptList(source, whole_numbers):
            scope = f"every row that it accepts{scope_of(whole_numbers)}"
            yield f"Exact: {rules} of {conditions}, equal to the {source} on {scope}. Give data for shorter ones."
        case KeptScorecard(rows):
            opening = f"A scorecard of {terms} and {conditions}: {provenance.origin}."
            if not model.decision_rules:
                where = "by" if model.schema.is_numeric else "where the two best totals are within"
                opening += f" It can differ only {where} rounding."
            if rows:
                yield opening
                yield measured_on(f"{counted(rows, 'row')} given; expect less if they shaped the model")
            else:
                yield f"{opening} Give data for a short list that stands in for it."
        case PostPruned() as made:
            yield from _post_pruning(made, fit, provenance)
        case Distilled(source, tested, accuracies):
            yield f"An approximation: these rules stand in for the {source}, and differ from it on some rows."
            yield _agreement(fit, tested)
            if accuracies:
                yield "On those rows, which flatter the model if it was fitted to them:"
                lines = list(zip(("  the model", "  the rules"), map(_figure_of, accuracies), strict=True))
                yield text_table(["", accuracies[0].name], lines)
        case Pruned(before, rows):
            yield f"Pruned {counted(before, 'rule')} on {counted(rows, 'row')}."
            yield flattered(rows) if model.ranked is None else _expectation(model)
        case Refreshed(overlap, restated):
            number = "probability" if model.ranked is None else "score"
            changed = f"only the {number} of {', '.join(map(spell_name, restated))}" if restated else "none"
            known = "" if overlap.share is None else f" The table is {overlap.measured_on}."
            what = counted(len(model.decision_rules) - 1, "rule") if model.decision_rules else terms
            yield f"Measured {what} anew, and changed {changed}.{known}"
            yield measured_on(provenance.counted_rows) if model.ranked is None else _expectation(model)
        case BaselineOnly(None):
            yield "Recorded the baseline alone, since not every outcome is fixed. For figures, use eval."
        case BaselineOnly(outcome):
            yield (
                f"Recorded the baseline alone: the values of {shown(outcome)} are not the rules' classes, so they give "
                "no figures. For that outcome's rate under each rule, use eval."
            )
        case Refitted() as made:
            yield from _refit(made, model)


def _accuracy_name(is_weighted: bool) -> str:
    return "weighted accuracy" if is_weighted else "accuracy"


def _post_pruning(made: PostPruned, fit: Fit, provenance: Provenance) -> Iterator[str]:
    if made.is_pruned:
        yield f"Post-pruned: these rules stand in for the {made.source}, and can differ from it."
    else:
        yield f"Exact: these rules equal the {made.source} on every row that it accepts{scope_of(made.whole_numbers)}."
    yield f"On the {counted(provenance.rows or 0, 'row')} given; expect less on new ones if they shaped either:"
    theirs, ours = map(_figure_of, made.accuracies)
    yield text_table(
        ["", "rules", "conditions", made.accuracies[0].name],
        [
            ["  the model", made.rules, made.conditions, theirs],
            ["  the rules", len(fit.model.rules), fit.model.condition_count, ours],
        ],
    )
    yield _agreement(fit, "these rows")


def _figure_of(performance: Performance) -> str:
    return performance.text if isinstance(performance, Deviance) else percent(performance.value)


def _agreement(fit: Fit, rows: str) -> str:
    share = percent(max(fit.agreement or 0, 0))
    if fit.model.schema.is_numeric:
        return f"The rules explain {share} of the variance of the model's answers on {rows}."
    return f"The rules agree with the model on {share} of {rows}."


def _refit(made: Refitted, model: Model) -> Iterator[str]:
    drawn, known = counted(made.rows, "row"), ""
    if made.sampled_rows < made.rows:
        drawn = f"a sample of {made.sampled_rows:,} of {drawn}"
    if made.overlap.rows_are == "training":
        known = f" They are {made.overlap.whose}, which can show little that is new."
    if made.edits:
        yield f"Made {counted(len(made.edits), 'edit')} on {drawn}.{known}"
        lines = [[f"  {spell_name(e.rule)}", e.change, f"{e.rows:,}", f"{100 * e.gain:.1f}"] for e in made.edits]
        yield text_table(["", "edit", "rows moved", "expected gain"], lines, 2)
        loss = "log loss" if model.ranked is not None else "cost" if made.has_costs else "errors"
        loss = "money (or, by a new score, the log loss)" if model.ranks_money else loss
        if isinstance(model.decision, Computed):
            yield "A gain is in points of the deviance explained, on these rows."
        else:
            loss = "loss, in standard units," if model.schema.is_numeric else loss
            yield f"A gain is the {loss} saved on 100 new rows like these, less an allowance for luck."
        answer, unit = (
            "class" if model.ranked is None else "class or score",
            "weight" if made.has_row_weights else "rows",
        )
        answer = "number" if model.schema.is_numeric else answer
        yield (
            f"The {answer} changes for {percent(made.moved)} of the {unit}, of "
            f"{percent(made.max_change)} allowed. The figures and the baseline now count the new rows."
        )
    else:
        verb = "allow" if made.held_back else "support"
        yield f"The rules are unchanged: {drawn} {verb}{'s' if made.rows == 1 else ''} no edit.{known}"
    for each in made.held_back:
        needed = f" It would take {percent(each.moved)}." if each.limit == "max_change" else ""
        yield f"Held back by {each.limit}: {spell_name(each.rule)} {each.edit}.{needed}"
    if made.missed_goal:
        share, precision = map(percent, made.missed_goal)
        yield (
            f"On these rows {share} get the ranked class, at a precision of {precision}, which "
            "misses the recorded goal. To meet it again, learn with this file as start."
        )


def _gain(gain: NetGain, unseen: UnseenAccuracy | None) -> str:
    money = gain.money
    net, low, high, caught, missed, spent = (
        amount_text(each, money) for each in (money.net, gain.low, gain.high, money.caught, money.missed, money.spent)
    )
    rows = unseen.rows if unseen else "training rows, which flatter it. To measure it, give --holdout 0.25"
    return (
        f"Net gain {net} for each 1,000 rows (95% interval {low} to {high}): {caught} caught, {spent} spent on "
        f"reviews, and {missed} missed.\nThat is on {rows}."
    )


def _expectation(model: Model) -> str:
    """What the scores and the counts of a ranked file promise."""
    assert model.ranked is not None
    sizes = np.array([sum(rule.statistics.decided) if rule.statistics else 0.0 for rule in model.decision_rules])
    events = sizes * [model.mean_score(rule) or 0.0 for rule in model.decision_rules]
    is_flagged, label = [rule.outcome == model.ranked for rule in model.decision_rules], spell_value(model.ranked)
    if not (rows := sizes[is_flagged].sum()):
        if model.ranks_money:
            return f"No row gets {label}, as no rule's rows are worth the cost of their review."
        return f"No row gets {label}, as no score is high enough. To flag the riskiest, give --budget or --cost."
    found = events[is_flagged].sum()
    return (
        f"On new rows, expect the rules to flag {percent(rows / sizes.sum())} as {label}.\n"
        f"About {percent(found / rows)} of those are {label}, against {percent(events.sum() / sizes.sum())} of all "
        f"rows. That finds {percent(found / events.sum())} of the {label} rows."
    )


def expected_accuracy(rules: Model) -> float | None:
    """The mean of the rules' stated probabilities, by the rows that each decides. None unless all state one."""
    figures = [rule.statistics for rule in rules.decision_rules]
    stated = [(each.expected.probability, sum(each.decided)) for each in figures if each and each.expected]
    if not stated or len(stated) < len(figures):
        return None
    return sum(probability * rows for probability, rows in stated) / sum(rows for _, rows in stated)


def _measured(rules: Model, unseen: UnseenAccuracy) -> list[str]:
    lines = unseen.lines()
    if rules.ranked is None and isinstance(unseen.accuracy, Accuracy):
        lines.insert(1, f"The baseline is {_baseline(rules, unseen.accuracy.plain.rows)}.")
    return lines


def _forecast(rules: Model) -> list[str]:
    """A ranked file says what it expects in its own terms."""
    if rules.ranked is not None:
        return []
    if rules.schema.is_numeric:
        return ["To measure the error on new rows, give --cv 5."]
    if (accuracy := expected_accuracy(rules)) is None:
        return ["To measure the accuracy on new rows, give --cv 5."]
    counts = np.sum([rule.statistics.decided for rule in rules.decision_rules if rule.statistics], axis=0)
    name = "a weighted accuracy" if rules.provenance and rules.provenance.is_weighted else "an accuracy"
    return [
        f"On new rows, expect {name} of about {accuracy:.0%}. The baseline is {_baseline(rules, counts)}.",
        "That is forecast from the training rows, allowing for overfitting. To measure it, give --cv 5.",
    ]


def _baseline(rules: Model, counts: Floats) -> str:
    commonest = rules.schema.classes[int(counts.argmax())]
    return f"{percent(counts.max() / counts.sum())}, for always answering {spell_value(commonest)}"


def figures_table(model: Model) -> str:
    """Each rule that decides, after its figures in place and alone. Empty unless all were measured."""
    own, alone = coverage_header(model)[:2], coverage_header(model)[2:]
    header = [*own, "95% interval", *alone] if model.schema.is_numeric else [*own, *alone, "estimate"]
    rows: list[list[object]] = []
    for rule in model.decision_rules:
        if not (figures := rule.statistics):
            return ""
        cells = coverage_cells(model, rule)
        if rule.gives_number:
            cells.insert(2, figure_range(rule.interval))
        else:
            cells.append(f"{figures.estimate:.3f}")
        rows.append([spell_name(rule.id), *cells])
    lines = text_table(["rule", *header], rows).splitlines() if rows else []
    texts = ["", *(spell_rule(rule, model.decision_schema) for rule in model.decision_rules)]
    return "\n".join(f"{line}  {text}".rstrip() for line, text in zip(lines, texts, strict=False))
