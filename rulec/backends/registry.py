"""Every back end, a row each. `emit`, `verify` and a rule set's `to_*` methods follow from this table."""

from collections.abc import Iterator
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from rulec.backends.heading import heading
from rulec.backends.trial import Found, Trial
from rulec.core.scorecard import Model, with_deciders


@dataclass(frozen=True)
class Backend:
    """Its functions are named as `module:function` within this package, so that each loads on first use."""

    name: str
    title: str
    renderer: str
    runner: str | None = None
    program: str | None = None  # What has to be installed for the runner.
    can_nest: bool = False
    is_for_database: bool = False  # It is rendered in a dialect, and run on an engine.
    needs_deciders: bool = False  # Of scorecards, it takes only those of points.
    comment: str | None = None  # What starts each line of its heading. SQL writes its own, which differs by form.

    def render(self, rules: Model, file: str | None = None, **options: Any) -> str:
        """`file` is where the rules were read from."""
        options |= {"file": file} if self.is_for_database else {}
        accepted = with_deciders(rules, self.title) if self.needs_deciders else rules
        text: str = resolve_name(f"{__package__}.{self.renderer}")(accepted, **options)
        return "".join(f"{self.comment} {line}\n" for line in heading(rules, file)) + text if self.comment else text

    def run(self, trial: Trial) -> Iterator[Found]:
        yield from resolve_name(f"{__package__}.{self.runner}")(trial)


BACKENDS = {
    each.name: each
    for each in (
        Backend("dsl", "the rule language", "dsl:to_dsl"),
        Backend("python", "Python", "python:to_python", "python:run", can_nest=True, comment="#"),
        Backend("javascript", "JavaScript", "javascript:to_javascript", "javascript:run", program="node", comment="//"),
        Backend("sql", "SQL", "sql.writer:to_sql", "sql.running:run", can_nest=True, is_for_database=True),
        Backend("markdown", "a table of rules", "tables:to_markdown", needs_deciders=True),
    )
}
