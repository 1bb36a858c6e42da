"""What monitoring finds, as data and as text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from rulec.core.errors import counted
from rulec.core.layout import Block, Grid, figure, percent, percent_range
from rulec.core.schema import Label
from rulec.display.frames import Columns, columns_of
from rulec.display.panels import Bars, Plot, Values
from rulec.display.result import PlottedResult
from rulec.dsl.printer import spell_name, spell_value

Topic = Literal["range", "missing", "unseen", "spread", "share", "answers", "classes", "rate", "bias"]
_MOST_OF_A_TOPIC = 8


@dataclass(frozen=True)
class Alarm:
    """`subject` is an input's name, a rule's id or the target. `causes` are the inputs that likely explain it."""

    topic: Topic
    subject: str
    message: str
    causes: tuple[str, ...] = ()


@dataclass(frozen=True)
class RuleChange:
    """`rate` is the share of its class among its `labelled` rows, and `interval` what was expected of that."""

    id: str
    outcome: Label
    rows: int
    share: float
    baseline_share: float | None
    moved: bool
    labelled: int
    rate: float | None
    interval: tuple[float, float] | None
    rate_is: Literal["below", "above"] | None


@dataclass(frozen=True)
class ClassChange:
    label: Label
    share: float
    baseline_share: float | None
    moved: bool


@dataclass(frozen=True)
class BiasChange:
    """The mean `actual` number and answer in all labelled rows, in those of a rule, or in a band of the answers.

    `baseline_bias` is by how much the first exceeded the second before. The means of few rows are withheld.
    """

    part: Literal["all", "rule", "band"]
    name: str
    rows: int
    actual: float | None
    expected: float | None
    baseline_bias: float | None
    moved: bool

    @property
    def bias(self) -> float | None:
        return None if self.actual is None or self.expected is None else self.actual - self.expected


@dataclass(frozen=True)
class InputChange:
    """`distance` is the largest gap between the two spreads: of the shares up to a cut, or of a category's shares."""

    name: str
    missing: float
    baseline_missing: float | None
    unseen: float | None
    distance: float | None
    outside: int | None
    moved: bool


@dataclass(frozen=True, repr=False)
class Monitoring(PlottedResult):
    """`answers` is the mix of classes that the rules give, and `classes` that of the true ones.

    `not_compared` says what could not be held against the baseline, and why.
    """

    rows: int
    labelled: int
    baseline_rows: int | None
    alarms: tuple[Alarm, ...]
    not_compared: tuple[str, ...]
    rules: tuple[RuleChange, ...]
    answers: tuple[ClassChange, ...]
    classes: tuple[ClassChange, ...]
    inputs: tuple[InputChange, ...]
    biases: tuple[BiasChange, ...] = ()

    @property
    def passed(self) -> bool:
        return not self.alarms

    def to_dict(self) -> dict[str, Any]:
        return {"passed": self.passed, **asdict(self)}

    @property
    def _heading(self) -> str:
        labels = f"{self.labelled:,} with a label" if 0 < self.labelled < self.rows else "with labels"
        against = f"against {self.baseline_rows:,} before" if self.baseline_rows else "with no baseline"
        found = counted(len(self.alarms), "alarm") if self.alarms else "No alarms"
        return f"{found} on {counted(self.rows, 'row')} ({labels if self.labelled else 'no labels'}), {against}."

    def _gist(self) -> str:
        return f"{counted(len(self.alarms), 'alarm')} on {counted(self.rows, 'row')}"

    def _frames(self) -> dict[str, Columns]:
        return {
            "rules": columns_of(RuleChange, self.rules),
            "inputs": columns_of(InputChange, self.inputs),
            "alarms": columns_of(Alarm, self.alarms),
            "answers": columns_of(ClassChange, self.answers),
            "classes": columns_of(ClassChange, self.classes),
            "biases": columns_of(BiasChange, self.biases),
        }

    def _plot(self) -> Plot:
        inputs = sorted(self.inputs, key=lambda each: (not each.moved, -(each.distance or 0)))
        names = [_marked(spell_name(each.name), each.moved) for each in inputs]
        gaps = Values("", [each.distance for each in inputs])
        missing = [
            Values("before", [each.baseline_missing for each in inputs]),
            Values("now", [each.missing for each in inputs]),
        ]
        panels = [
            _share_panel("Each rule's rows", [spell_name(each.id) for each in self.rules], self.rules),
            Bars("Drift of each input", "largest gap between the shares before and now", names, [gaps], True),
            _share_panel("The answers", [spell_value(each.label) for each in self.answers], self.answers),
            _share_panel("The true classes", [spell_value(each.label) for each in self.classes], self.classes),
        ]
        if any(any(each.values) for each in missing):
            panels.append(Bars("Missing values", "share of the rows", names, missing, is_share=True))
        return Plot(self._heading, panels)

    def _blocks(self) -> Iterator[Block]:
        yield "\n".join([self._heading, *self._alarm_lines()])
        if self.not_compared:
            yield "\n".join(f"Not compared: {each}" for each in self.not_compared)
        yield from (Grid(header, rows) for _, header, rows, _ in self._tables())

    def _alarm_lines(self) -> Iterator[str]:
        for topic in dict.fromkeys(each.topic for each in self.alarms):
            alarms = [each for each in self.alarms if each.topic == topic]
            yield from (f"alarm[{topic}]: {each.message}" for each in alarms[:_MOST_OF_A_TOPIC])
            if rest := alarms[_MOST_OF_A_TOPIC:]:
                yield f"alarm[{topic}]: {len(rest):,} more, which the tables mark."

    def _tables(self, name: Callable[[str], str] = spell_name) -> list[tuple[str, list[str], list[list[str]], int]]:
        """Each is a caption, a header, rows, and how many columns hold names. The report shows the same ones."""
        tables = [
            ("Each rule's share of the rows", *self._rule_table(name), 2),
            ("The classes that the rules give", *_class_table("answer", self.answers), 1),
            ("The true classes", *_class_table("true class", self.classes), 1),
            ("Actual against expected", *self._bias_table(name), 1),
            ("The inputs", *self._input_table(name), 1),
        ]
        return [each for each in tables if each[2]]

    def _rule_table(self, name: Callable[[str], str]) -> tuple[list[str], list[list[str]]]:
        header = ["rule", "outcome", "rows", "before", "now"]
        if has_labels := any(each.labelled for each in self.rules):
            header += ["labelled", "rate", "expected"]
        rows = []
        for each in self.rules:
            row = [name(each.id), spell_value(each.outcome), f"{each.rows:,}"]
            row += map(percent, (each.baseline_share, each.share))
            if has_labels:
                row += [f"{each.labelled:,}", percent(each.rate), percent_range(each.interval)]
            marks = ("moved" if each.moved else "", f"rate {each.rate_is}" if each.rate_is else "")
            rows.append([*row, ", ".join(filter(None, marks))])
        return [*header, "change"], rows

    def _bias_table(self, name: Callable[[str], str]) -> tuple[list[str], list[list[str]]]:
        title = "answers" if any(each.part == "band" for each in self.biases) else "rows of"
        rows = [
            [name(each.name) if each.part == "rule" else each.name, f"{each.rows:,}",
             *map(figure, (each.expected, each.actual, each.baseline_bias, each.bias)), "moved" if each.moved else ""]
            for each in self.biases
        ]  # fmt: skip
        return [title, "labelled", "expected", "actual", "excess before", "now", "change"], rows

    def _input_table(self, name: Callable[[str], str]) -> tuple[list[str], list[list[str]]]:
        header = ["input", "missing before", "now", "unseen", "largest gap"]
        if has_limits := any(each.outside is not None for each in self.inputs):
            header.append("out of range")
        rows = []
        for each in self.inputs:
            row = [name(each.name), *map(percent, (each.baseline_missing, each.missing, each.unseen, each.distance))]
            if has_limits:
                row.append("-" if each.outside is None else f"{each.outside:,}")
            rows.append([*row, "moved" if each.moved else ""])
        return [*header, "change"], rows


def _marked(name: str, moved: bool) -> str:
    return f"{name} (moved)" if moved else name


def _share_panel(title: str, names: Sequence[str], parts: Sequence[RuleChange | ClassChange]) -> Bars:
    labels = [_marked(name, each.moved) for name, each in zip(names, parts, strict=True)]
    before, now = [each.baseline_share for each in parts], [each.share for each in parts]
    return Bars(title, "share of the rows", labels, [Values("before", before), Values("now", now)], is_share=True)


def _class_table(title: str, classes: tuple[ClassChange, ...]) -> tuple[list[str], list[list[str]]]:
    rows = [
        [spell_value(each.label), percent(each.baseline_share), percent(each.share), "moved" if each.moved else ""]
        for each in classes
    ]
    return [title, "before", "now", "change"], rows
