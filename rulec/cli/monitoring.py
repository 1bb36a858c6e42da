"""The command that watches rules in production."""

from typer import Exit

from rulec import api
from rulec.cli import options as shared
from rulec.cli.console import write_report
from rulec.cli.guard import guard_outputs


def monitor(
    rules: shared.Rules,
    data: shared.AnyData = None,
    *,
    place: shared.Place,
    target: shared.OwnTarget = None,
    as_json: shared.Json = False,
    output: shared.Output = None,
    reading: shared.Reading,
) -> None:
    """Compare new rows, with or without labels, with the baseline in the rules file."""
    guard_outputs([output], [rules, data, *place.files])
    found = api.load(rules).monitor(place.data(data, reading), target)
    write_report(found, as_json, output)
    raise Exit(0 if found.passed else 1)
