"""The nested figures of an evaluation as flat tables."""

from rulec.display.frames import Columns, columns_of, stacked
from rulec.evaluate.model_validation import BandFigures, CutOff, ModelValidation
from rulec.evaluate.rates import Part, Rate, Rates


def card_tables(validation: ModelValidation | None) -> dict[str, Columns]:
    if validation is None:
        return {}
    return {
        "bands": stacked("list", BandFigures, [(each.id, each.bands) for each in validation.inputs]),
        "cut_offs": columns_of(CutOff, validation.cut_offs),
    }


def rate_tables(rates: Rates) -> dict[str, Columns]:
    def columns(parts: tuple[Part, ...], *without: str) -> Columns:
        found = columns_of(Part, parts)
        kept = {name: each for name, each in found.items() if name not in without}
        if not rates.overall.amount:
            kept = {name: each for name, each in kept.items() if not name.startswith("amount_")}
        for at, label in enumerate(rates.labels):
            of_label = columns_of(Rate, [each.rates[at] for each in parts])
            kept |= {f"{label}: {name}": each for name, each in of_label.items() if name != "label"}
        return kept

    return {
        "rules": columns(rates.rules, "column", "group"),
        "classes": columns(rates.classes, "rule", "column", "group"),
        "groups": columns(rates.groups, "rule"),
    }
