"""The evidence's figures of each rule, in place and alone, as a table and as sentences."""

from rulec.core.coverage import IN_PLACE_AND_ALONE, Coverage, alone, in_place
from rulec.core.errors import counted
from rulec.core.layout import cell_text, figure, percent
from rulec.core.model import Model
from rulec.core.rules import Rule
from rulec.dsl.printer import spell_name, spell_value


def coverage_header(model: Model) -> list[str]:
    name = "mean" if model.schema.is_numeric else "rate"
    return ["decides", name, "matches", f"{name} alone"]


def coverage_cells(model: Model, rule: Rule) -> list[str]:
    both = (in_place(model, rule), alone(model, rule))
    return [cell for each in both for cell in ((cell_text(each.rows), level_text(each)) if each else "--")]


def level_text(found: Coverage) -> str:
    return figure(found.mean) if found.label is None else percent(found.rate)


def rate_meaning(model: Model) -> str:
    rated = "the class that a rule gives" if model.ranked is None else spell_value(model.ranked)
    return f"A rate is the share of {rated}."


def coverage_legend(model: Model) -> str:
    figures = "The figures" if model.schema.is_numeric else f"{rate_meaning(model)} The figures"
    return f"{IN_PLACE_AND_ALONE}\n{figures} are of {_counted_on(model)}."


def coverage_lines(model: Model, rule: Rule) -> list[str]:
    """Empty for a rule that has no figures."""
    own, whole = in_place(model, rule), alone(model, rule)
    if whole is None:
        return []
    lines = [f"Of {_counted_on(model)}, it decides {_rows_text(own, model)}."] if own else []
    if whole != own:
        among = "" if own else f", of {_counted_on(model)}"
        lines.append(f"Alone, with no rule above it{among}, it would take {_rows_text(whole, model)}.")
    return lines


def _counted_on(model: Model) -> str:
    if not model.provenance:
        return "unknown rows"
    exposure = model.schema.exposure
    how = f" (by {spell_name(exposure)})" if exposure else " (weighted)" if model.provenance.is_weighted else ""
    return f"the {model.provenance.counted_rows}{how}"


def _rows_text(found: Coverage, model: Model) -> str:
    is_weighted = model.schema.exposure or (model.provenance and model.provenance.is_weighted)
    size = f"a weight of {cell_text(found.rows)}" if is_weighted else counted(round(found.rows), "row")
    if found.label is not None and found.rate is not None:
        return f"{size}, {percent(found.rate)} of them {spell_value(found.label)}"
    return size if found.mean is None else f"{size}, with a mean of {figure(found.mean)}"
