"""Every back end, a row each. `emit`, `verify` and a rule set's `to_*` methods follow from this table."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

from rulec.backends.heading import heading, supplied_inputs
from rulec.backends.trial import Found, Trial, node_package
from rulec.core.errors import NotCompilable, note
from rulec.core.model import Computed, Highest, Model


@dataclass(frozen=True, eq=False)
class Backend:
    """Its functions are named as `module:function` within this package, so that each loads on first use."""

    name: str
    title: str
    renderer: str
    runner: str | None = None
    programs: tuple[str, ...] = ()  # What the runner needs on the PATH.
    modules: tuple[str, ...] = ()  # And what it needs in Python.
    node_packages: tuple[str, ...] = ()  # And from npm.
    budget: int = 10_000_000  # The tests that the runner is given to make, over all the rows of a long file.
    is_slow: bool = False  # Its budget then holds for the user's own rows too.
    runs_every_rule: bool = False  # In a fast form, whatever the budget.
    can_nest: bool = False
    is_for_database: bool = False  # It is rendered in a dialect, and run on an engine.
    refuses: Mapping[type, str] = field(default_factory=dict)  # Decisions that it cannot compile, each with why.
    needs_fixed: bool = False  # It refuses a rule that gives an input's value or a missing one.
    comment: str | None = None  # What starts each line of its heading.
    writes_heading: bool = False  # The renderer does, so it is given the file's name.
    suffix: str | None = None  # It is no text, but the bytes of such a file.
    types: str | None = None  # What renders the declarations that go beside it.

    def render(self, rules: Model, file: str | None = None, **options: Any) -> str:
        """`file` is where the rules were read from."""
        text: str = self._rendered(rules, file, options)
        return self._heading(rules, file) + text

    def _heading(self, rules: Model, file: str | None) -> str:
        return "".join(f"{self.comment} {line}\n" for line in heading(rules, file)) if self.comment else ""

    def render_bytes(self, rules: Model, file: str | None = None) -> bytes:
        content: bytes = self._rendered(rules, file, {})
        return content

    def _rendered(self, rules: Model, file: str | None, options: dict[str, Any]) -> Any:
        self._require_compilable(rules)
        for sentence in supplied_inputs(rules) if self.runner and not self.is_for_database else ():
            note(sentence)
        return _function(self.renderer)(rules, **options, **{"file": file} if self.writes_heading else {})

    def _require_compilable(self, rules: Model) -> None:
        if why := self.refuses.get(type(rules.decision)):
            raise NotCompilable(why)
        for rule in rules.decision_rules if self.needs_fixed else ():
            if not rule.is_fixed:
                raise NotCompilable(f"{rule.refusal(self.title)} Compile it to another language.")

    def render_types(self, rules: Model, file: str | None = None) -> str | None:
        return self._heading(rules, file) + _function(self.types)(rules) if self.types else None

    def lacking(self) -> list[str]:
        """What the runner needs, and is not installed."""
        absent = [each for each in self.programs if not shutil.which(each)]
        absent += [each for each in self.node_packages if not node_package(each)]
        return absent + [each for each in self.modules if not find_spec(each)]

    def run(self, trial: Trial) -> Iterator[Found]:
        assert self.runner
        self._require_compilable(trial.rules)
        yield from _function(self.runner)(trial)


def _function(name: str) -> Any:
    return resolve_name(name if name.startswith("rulec.") else f"{__package__}.{name}")


_PMML_SUMS = (
    "PMML engines add up and break ties in their own ways, so a SOFTMAX or SHARE scorecard would not keep "
    "its answers. Compile it to another language, or run `rulec import` on it with --data for a rule list."
)
_DMN_SUMS = (
    "DMN cannot hold this scorecard exactly: it adds in decimals, which round otherwise than doubles do. To "
    "get a rule list that stands in for it, run `rulec import` on it with --data."
)
_DMN_NUMBERS = (
    "DMN cannot hold an additive model or a rate table exactly: it adds and multiplies in decimals, which round "
    "otherwise than doubles do. Compile it to another language, or run `rulec import` on it with --data for a list."
)
_NO_DECIDING_RULE = (
    "This is a scorecard, in which no single rule decides, so a table of rules cannot apply. To get a rule list that "
    "stands in for it, run `rulec import` on it with --data."
)
BACKENDS = {
    each.name: each
    for each in (
        Backend("dsl", "the rule language", "rulec.dsl.file_printer:to_dsl"),
        Backend(
            "python",
            "Python",
            "python:to_python",
            "python:run",
            budget=20_000_000,
            runs_every_rule=True,
            can_nest=True,
            comment="#",
        ),
        Backend(
            "javascript",
            "JavaScript",
            "javascript:to_javascript",
            "javascript:run",
            programs=("node",),
            comment="//",
            types="javascript:to_declarations",
        ),
        Backend(
            "sql",
            "SQL",
            "sql.writer:to_sql",
            "sql.runner:run",
            can_nest=True,
            is_for_database=True,
            writes_heading=True,
        ),
        Backend(
            "excel",
            "Excel",
            "excel.writer:to_excel",
            "excel.runner:run",
            programs=("soffice",),
            modules=("xlsxwriter",),
            budget=100_000,
            is_slow=True,
            writes_heading=True,
            suffix=".xlsx",
        ),
        Backend(
            "pmml",
            "PMML",
            "pmml.writer:to_pmml",
            "pmml.runner:run",
            programs=("java",),
            modules=("jpmml_evaluator",),
            budget=3_000_000,
            refuses={Highest: _PMML_SUMS},
            needs_fixed=True,
            is_slow=True,
            writes_heading=True,
        ),
        Backend(
            "dmn",
            "DMN",
            "dmn.writer:to_dmn",
            "dmn.runner:run",
            programs=("node",),
            node_packages=("feelin",),
            budget=50_000,
            refuses={Highest: _DMN_SUMS, Computed: _DMN_NUMBERS},
            is_slow=True,
            writes_heading=True,
        ),
        Backend("markdown", "a table of rules", "tables:to_markdown", refuses={Highest: _NO_DECIDING_RULE}),
    )
}
