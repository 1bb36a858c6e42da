"""Where the rows of a TreeModel's node go, and such a model or a RuleSetModel as a rule list."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from xml.etree.ElementTree import Element

from rulec.core import limits
from rulec.core.errors import note, shown
from rulec.core.model import Model
from rulec.core.rules import DEFAULT_ID, Rule, RuleList, Score
from rulec.core.schema import Label
from rulec.formats.pmml import extended
from rulec.importers.imported import Imported
from rulec.importers.pmml.context import ModelContext
from rulec.importers.pmml.predicates import Predicates, Region, intersections, joined, predicate_of
from rulec.importers.pmml.values import unsupported
from rulec.solver.regions import Regions
from rulec.solver.search import OutOfBudget
from rulec.solver.space import Space

# The regions that go on to each child, that stop at the node itself, and that get no prediction, which is None.
Exits = dict[Element | None, list[Region]]


@dataclass
class Walk:
    """`silent` collects the regions that get no answer, and `is_null_on_missing` says if nullPrediction made any."""

    model: Element
    predicates: Predicates
    is_null_on_missing: bool = False
    silent: list[Region] = field(default_factory=list)

    @property
    def root(self) -> Element:
        return next(self.model.iterfind("Node"))

    def _entry(self) -> Exits:
        parts = self.predicates.parts(predicate_of(self.root), ())
        return {self.root: [each for each, truth in parts if truth], None: [each for each, truth in parts if not truth]}

    def _exits(self, node: Element, left: list[Region]) -> tuple[Exits, list[Region]]:
        """Also gives those of the silent regions that are so by nullPrediction."""
        strategy = self.model.get("missingValueStrategy", "none")
        entered: Exits = {child: [] for child in node.iterfind("Node")}
        stopped: list[Region] = []
        null: list[Region] = []
        for child in node.iterfind("Node"):
            parts = [part for region in left for part in self.predicates.parts(predicate_of(child), region)]
            limits.IMPORTED_RULES.require(len(parts), "The model")
            entered[child] += [region for region, truth in parts if truth]
            left = [region for region, truth in parts if truth is False]
            unknown = [region for region, truth in parts if truth is None]
            if strategy == "none" or not unknown:
                left = joined(left + unknown)
            elif strategy == "lastPrediction":
                stopped += unknown
            elif strategy == "defaultChild":
                entered[next(each for each in node if each.get("id") == node.attrib["defaultChild"])] += unknown
            elif strategy == "nullPrediction":
                null += unknown
            else:
                raise unsupported(
                    f"the missingValueStrategy {strategy}, which blends branches,", "Export with defaultChild."
                )
        keeps = not entered or self.model.get("noTrueChildStrategy") == "returnLastPrediction"
        kept, lost = (left, []) if keeps else ([], left)
        exits: Exits = {node: stopped + kept, **entered, None: null + lost}
        return {way: joined(regions) for way, regions in exits.items() if regions}, null

    def disjoint(self) -> Iterator[tuple[Region, Element]]:
        """Regions that do not overlap, each with the node that answers it."""
        pending = [(self.root, self._entry()[self.root])]
        while pending:
            node, regions = pending.pop()
            exits, null = self._exits(node, regions)
            self.is_null_on_missing |= bool(null)
            yield from ((region, node) for region in exits.pop(node, ()))
            pending += [(child, each) for child, each in reversed(exits.items()) if child is not None]

    @property
    def is_flat(self) -> bool:
        """Whether it is a list already: one level of leaves, of which the first that holds is taken."""
        leaves = self.root.findall("Node")
        is_plain = self.model.get("missingValueStrategy", "none") == "none" and self.root.find("Node/Node") is None
        return is_plain and all(predicate_of(each).tag == "True" for each in (self.root, *leaves[-1:]))

    def as_written(self) -> Iterator[tuple[Region, Element]]:
        """For a flat tree, whose regions may overlap."""
        for leaf in self.root.findall("Node") or [self.root]:
            regions = joined([each for each, truth in self.predicates.parts(predicate_of(leaf), ()) if truth])
            yield from ((tuple(each for each in region if not each.values.is_everything), leaf) for region in regions)

    def listed(self) -> list[tuple[Region, Element | None]]:
        """The lines of a scorecard's list, down to the first that takes every row."""
        found: list[tuple[Region, Element | None]] = []
        has_scores = all("score" in each.attrib for each in self.root.iterfind("Node"))
        for region, node in self.as_written() if self.is_flat and has_scores else self._in_order():
            found.append((region, node))
            limits.IMPORTED_RULES.require(len(found), "A tree")
            if not region:
                break
        return found

    def _in_order(self) -> Iterator[tuple[Region, Element | None]]:
        """Regions for a list in which the first match decides. It takes every row, and None stands for no answer.

        The largest way out of a node comes last, where it needs no test.
        """
        sizes: dict[Element | None, int] = {None: 0}
        for node in reversed(list(self.root.iter("Node"))):
            sizes[node] = 1 + sum(sizes[child] for child in node.iterfind("Node"))
        pending: list[tuple[Element | None, bool, Region, list[Region]]] = []

        def branch(node: Element | None, exits: Exits, path: Region, reaching: list[Region]) -> None:
            reached = {way: found for way, each in exits.items() if (found := intersections(reaching, each))}
            for at, way in enumerate(sorted(reached, key=lambda way: 1 if way is node else sizes[way])[::-1]):
                for tested in intersections([path], exits[way]) if at else [path]:
                    if inner := intersections(reached[way], [tested]) if at and len(exits[way]) > 1 else reached[way]:
                        pending.append((way, way is node, tested, inner))

        branch(None, self._entry(), (), [()])
        while pending:
            way, has_stopped, path, reaching = pending.pop()
            if way is None or has_stopped or way.find("Node") is None:
                if way is None:
                    self.silent += reaching
                yield tuple(each for each in path if not each.values.is_everything), way
                continue
            exits, null = self._exits(way, [()])
            self.is_null_on_missing = self.is_null_on_missing or bool(intersections(reaching, null))
            branch(way, exits, path, reaching)


def rule_answers(rule_set: Element, predicates: Predicates) -> Iterator[tuple[Region, Element]]:
    if (criterion := next(rule_set.iterfind("RuleSelectionMethod")).attrib["criterion"]) != "firstHit":
        raise unsupported(f"the rule selection {criterion}", "Export with firstHit.")
    pending: list[tuple[Element, list[Region]]] = [(rule_set, [()])]
    while pending:
        holder, regions = pending.pop()
        if holder is not rule_set:
            parts = (part for region in regions for part in predicates.parts(predicate_of(holder), region))
            regions = joined([region for region, truth in parts if truth])
        if holder.tag == "SimpleRule":
            yield from ((region, holder) for region in regions)
        pending += [(each, regions) for each in reversed(holder) if each.tag in ("SimpleRule", "CompoundRule")]


def rules_of(answers: Iterable[tuple[Region, Element]], reading: ModelContext) -> list[tuple[Rule, Element]]:
    """Each with the node or rule that gives it. One that takes every row is the last."""
    rules: list[tuple[Rule, Element]] = []
    for region, holder in answers:
        conditions = tuple(each for each in region if not each.values.is_everything)
        if (outcome := reading.score(holder)) is not None:
            rules.append((Rule(holder.get("id", ""), conditions, outcome, extended(holder, "reason")), holder))
            limits.IMPORTED_RULES.require(len(rules), "The model")
            if not conditions:
                break
    return rules


def ranking(model: Element, reading: ModelContext) -> tuple[Label | None, dict[str, float]]:
    """In a file that rulec wrote: the ranked class, and by rule the score that the model gives as an output."""
    for output in model.iterfind("Output/OutputField"):
        if (ranked := extended(output, "ranked")) is not None and reading.label(ranked) in reading.classes:
            rows = output.iterfind(".//MapValues/InlineTable/row")
            scores = {row.findtext("key", ""): float(row.findtext("value", "")) for row in rows}
            return reading.label(ranked), {name: each for name, each in scores.items() if 0 <= each <= 1}
    return None, {}


def scored(rule: Rule, ranked: Label | None, scores: dict[str, float]) -> Rule:
    """One that has no score is certain of its class, as a rule with no figures is."""
    if ranked is None:
        return rule
    return replace(rule, score=Score(ranked, scores.get(rule.id, float(rule.outcome == ranked))))


def import_list(model: Element, reading: ModelContext) -> Imported:
    is_tree, walk = model.tag == "TreeModel", Walk(model, reading.predicates)
    top = next(model.iterfind("Node" if is_tree else "RuleSet"))
    if is_tree and reading.schema.is_numeric and walk.is_flat:
        is_tree, found = False, rules_of(walk.as_written(), reading)
    else:
        found = rules_of(walk.disjoint() if is_tree else rule_answers(top, reading.predicates), reading)
    default = None if "defaultScore" not in top.attrib else Rule("", (), reading.label(top.attrib["defaultScore"]))
    if found and not found[-1][0].conditions:
        default = found.pop()[0]
    rules, uses = [rule for rule, _ in found], Counter(holder for _, holder in found)
    # Counts shared by several rules, or taken over a node's children too, are not a rule's own.
    counts = [
        _counts(holder, reading) if is_tree and uses[holder] == 1 and holder.find("Node") is None else None
        for _, holder in found
    ]
    if None in counts and any(_counts(each, reading) for each in uses):
        note("The file's class counts do not fit every rule, so some have no figures. Give data to measure them.")
    fallback = reading.score(top) if reading.otherwise is None else reading.otherwise
    first = (rules[0].outcome if rules else 0.0) if reading.schema.is_numeric else reading.schema.classes[0]
    last = default or Rule("", (), first if fallback is None else fallback)
    if reading.refused:
        instead = last.outcome if fallback is None else fallback
        reading.warn_of_refused(f"give {shown(instead)}")
        rules[:0] = [Rule("", (each,), instead) for each in reading.refused]
        counts[:0], is_tree = [None] * len(reading.refused), False
    ranked, scores = ranking(model, reading)
    numbered = tuple(replace(scored(each, ranked, scores), id=f"leaf{at}") for at, each in enumerate(rules, 1))
    listed = RuleList(reading.schema, numbered, replace(scored(last, ranked, scores), id=DEFAULT_ID))
    if default is None and reading.otherwise is None:
        _require_answers(listed, reading, "nullPrediction" if walk.is_null_on_missing else "")
    rows = round(float(top.get("recordCount", 0)) or sum(sum(each) for each in counts if each))
    return Imported(f"PMML {model.tag}", Model.of(listed, ranked=ranked), (*counts, None), is_tree, rows)


def _counts(holder: Element, reading: ModelContext) -> tuple[float, ...] | None:
    if reading.schema.is_numeric:
        return None
    found = {
        reading.label(each.attrib["value"]): float(each.attrib["recordCount"])
        for each in holder.iterfind("ScoreDistribution")
    }
    return tuple(found.get(label, 0.0) for label in reading.schema.classes) if found else None


def _require_answers(rules: RuleList, reading: ModelContext, cause: str) -> None:
    usual, last = reading.usual(rules), len(rules.rules)
    regions = Regions(rules, Space(rules.schema.features, [*rules.conditions, *usual]))
    try:
        odd = regions.decided(last)
        refused = odd if cause else regions.reaching(last, regions.space.box(usual))
    except OutOfBudget:
        odd = refused = regions.space.everything
    reading.require_answers(regions.space, odd, refused, cause, f"give {shown(rules.default.outcome)}")
