"""Words that are valid where they stand, but were probably meant as something else."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from lark import Token

from rulec.core.errors import shown
from rulec.core.schema import Kind, Schema
from rulec.core.spelling import quoted
from rulec.dsl.header import all_tests, operands
from rulec.dsl.literals import Mistake, kind_of, text_of
from rulec.dsl.near_spellings import near_pairs
from rulec.dsl.syntax import SyntaxNode, span_of, subtree, subtrees, tokens


def input_as_text(token: Token, name: str) -> Mistake:
    message = f"{shown(name)} is compared with the text {shown(str(token))}, not with the input of that name"
    advice = (
        f"If the text is meant, quote it: {quoted(token)}. Two inputs can be compared only as numbers or dates: "
        "name their difference with LET, and test that."
    )
    return Mistake(token, message, advice)


def misspellings(root: SyntaxNode, schema: Schema) -> Iterator[Mistake]:
    """Where the header does not declare them, every new spelling makes a new input, category or class."""
    if not subtree(root, "input"):
        names = [each for node in subtrees(root, "let") for each in tokens(node) if each.type in ("WORD", "BACKTICKED")]
        categories: dict[str, list[Token]] = defaultdict(list)
        for test in all_tests(root):
            names.append(tokens(test)[0])
            categories[text_of(names[-1])] += (each for each in operands(test) if kind_of(each) is Kind.TEXT)
        yield from _near(names, "input", "INPUT lines", {each.name for each in schema.derived})
        for listed in categories.values():
            yield from _near(listed, "category", "INPUT lines")
    if not subtree(root, "target"):
        answers = (each for rule in subtrees(root, "rule", "default") for each in subtrees(rule, "outcome"))
        labels = [*(tokens(each)[0] for each in subtrees(root, "rank")), *(tokens(each)[1] for each in answers)]
        yield from _near([each for each in labels if kind_of(each) is Kind.TEXT], "class", "a TARGET line")


def _near(words: Iterable[Token], what: str, header: str, defined: Collection[str] = ()) -> Iterator[Mistake]:
    """Of two spellings, the slip is the rarer, then the padded, the shorter or the later. A `defined` one is not."""
    uses: dict[str, list[Token]] = defaultdict(list)
    for word in words:
        uses[text_of(word)].append(word)
    reported = set()

    def standing(name: str) -> tuple[bool, int, bool, int, int]:
        return name in defined, len(uses[name]), name == name.strip(), len(name), -span_of(uses[name][0]).start

    for pair in near_pairs(uses):
        slip, usual = sorted(pair, key=standing)
        if slip not in defined and slip not in reported:
            reported.add(slip)
            message = f"the {what} {shown(slip)} is spelled almost like {shown(usual)}, but counts as another"
            advice = f"Did you mean {shown(usual)}? If both are meant, declare them with {header}."
            yield Mistake(uses[slip][0], message, advice)
