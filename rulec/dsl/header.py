"""Lowers TARGET, INPUT, READ and LET to a schema, and infers from the rules what the header leaves out.

Also lowers SETTINGS. What each one means is for the job that uses it.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

from lark import Token

from rulec.core import limits
from rulec.core.arithmetic import PRECEDENCE, Constant, Expression, Name, Sign
from rulec.core.cleaning import Cleaning
from rulec.core.date_formats import date_fields
from rulec.core.errors import RulecError, shown, suggest
from rulec.core.model import Policy
from rulec.core.schema import Feature, Kind, Schema, Value
from rulec.core.settings import DECLARED
from rulec.core.sql_definition import PARSERS, SqlDefinition
from rulec.core.values import NumberSet
from rulec.dsl.literals import Mistake, kind_of, label_of, number_of, text_of, value_of
from rulec.dsl.mistakes import newer_format_help
from rulec.dsl.printer import FORMAT_VERSION, formula_input
from rulec.dsl.syntax import SyntaxNode, formula_tokens, outcome_nodes, subtree, subtrees, tokens
from rulec.dsl.target import lower_target

TESTS = ("compare", "between", "is_in", "not_in", "is_missing", "is_present")
ASSERTIONS = ("implies", "ignores", "keeps")

_EXAMPLES = {
    "REPLACING": 'REPLACING ("−" AS "-")',
    "TRIMMED": "TRIMMED",
    "MISSING": 'MISSING ("?", NA)',
    "SPELLED": "SPELLED (yes AS true, no AS false)",
    "WITHOUT": 'WITHOUT ("$", ",")',
    "DECIMAL": 'DECIMAL ","',
    "NEGATIVE": 'NEGATIVE "()"',
    "TRAILING": 'TRAILING "-"',
    "WRITTEN": 'WRITTEN ("DD/MM/YYYY")',
    "SINCE": 'SINCE "1930"',
    "LENIENTLY": "LENIENTLY",
}
_FIELDS = {
    "REPLACING": "substitutions",
    "TRIMMED": "trims",
    "MISSING": "missing",
    "SPELLED": "spellings",
    "WITHOUT": "without",
    "DECIMAL": "has_decimal_comma",
    "NEGATIVE": "has_bracketed_negatives",
    "TRAILING": "has_trailing_minus",
    "WRITTEN": "date_formats",
    "SINCE": "first_year",
    "LENIENTLY": "is_lenient",
}
# The steps that take no list, and a pattern for what follows each.
_SWITCHES = {"TRIMMED": "", "DECIMAL": ",", "NEGATIVE": r"\(\)", "TRAILING": "-", "SINCE": "(1[89]|20)[0-9]{2}",
             "LENIENTLY": ""}  # fmt: skip
_KINDS = {
    "TRIMMED": (Kind.TEXT, Kind.ANY),
    "SPELLED": (Kind.NUMBER, Kind.DATE, Kind.TEXT, Kind.BOOLEAN),
    "LENIENTLY": (Kind.NUMBER, Kind.DATE, Kind.BOOLEAN),
    **dict.fromkeys(("WRITTEN", "SINCE"), (Kind.DATE,)),
    **dict.fromkeys(("WITHOUT", "DECIMAL", "NEGATIVE", "TRAILING"), (Kind.NUMBER,)),
}

_NAMES = ("WORD", "BACKTICKED")
_NEGATION = 3  # It binds more tightly than any sign.


def sign_of(node: SyntaxNode) -> str:
    return str(tokens(sign)[0]) if (sign := subtree(node, "operator")) else ""


def operands(test: SyntaxNode) -> list[Token]:
    listed = subtree(test, "values")
    return tokens(test)[1:] + (tokens(listed) if listed else [])


def lower_schema(root: SyntaxNode) -> Schema:
    for (version,) in map(tokens, subtrees(root, "format")):
        if version not in map(str, range(1, FORMAT_VERSION + 1)):
            raise Mistake(version, f"unknown format {version[:20]}", newer_format_help(version[:20]))
    features: dict[str, Feature] = {}
    for node in subtrees(root, "input"):
        feature = _input(node)
        if features.setdefault(feature.name, feature) is not feature:
            raise Mistake(tokens(node)[0], f"{shown(feature.name)} is declared twice", "Keep one INPUT line for it.")
    features = features or {each.name: each for each in _inferred_inputs(root)}
    for number, node in enumerate(subtrees(root, "let"), 1):
        limits.DERIVED.require(number, "The file")
        feature = lower_let(node, features)
        features[feature.name] = feature
    for node in _in_outcomes(root, "formula"):
        feature = lower_formula(node, features)
        features[feature.name] = feature
    return Schema(lower_target(root, features), tuple(features.values()))


def _in_outcomes(root: SyntaxNode, part: str) -> Iterator[SyntaxNode]:
    return (each for outcome in outcome_nodes(root) for each in subtrees(outcome, part))


def lower_policy(root: SyntaxNode) -> Policy:
    if not (nodes := list(subtrees(root, "policy"))):
        return Policy()
    if len(nodes) > 1:
        raise Mistake(nodes[1], "a file holds one policy", "Keep one POLICY line.")
    return Policy(text_of(tokens(nodes[0])[0]), given_text(nodes[0], "owner"), given_text(nodes[0], "version"))


def _input(node: SyntaxNode) -> Feature:
    name, word, *_ = tokens(node)
    kinds = [kind.upper() for kind in Kind]
    if word.upper() not in kinds:
        raise Mistake(word, f"unknown type {shown(str(word))}", suggest(word, kinds, "types"))
    kind = Kind(word.upper().lower())
    categories = {value_of(token, kind, text_of(name)) for token in operands(node)[1:]}
    order = _order(ordered, kind, text_of(name)) if (ordered := subtree(node, "order")) else ()
    cleaning = lower_reading(reading, kind, text_of(name)) if (reading := subtree(node, "reading")) else Cleaning()
    sql = _sql(defined) if (defined := subtree(node, "sql")) else None
    listed, called = tuple(sorted({*categories, *order})), given_text(node, "called")
    return Feature(text_of(name), kind, listed, order, cleaning, limits=_limits(node, kind), called=called, sql=sql)


def _sql(node: SyntaxNode) -> SqlDefinition:
    dialect, text = tokens(node)
    if dialect.lower() not in PARSERS:
        raise Mistake(dialect, f"unknown dialect {shown(str(dialect))}", suggest(dialect, list(PARSERS), "dialects"))
    try:
        return SqlDefinition.parse(text_of(text), dialect.lower())
    except RulecError as error:
        raise Mistake(text, "this cannot define an input", str(error)) from None


def _limits(node: SyntaxNode, kind: Kind) -> NumberSet | None:
    found = None
    for limit in (each for listed in subtrees(node, "limits") for each in subtrees(listed)):
        if not kind.is_ordered or (sign := sign_of(limit))[0] not in "<>":
            advice = "Give a number or a date its range, as in INPUT age NUMBER >= 18 AND <= 120."
            raise Mistake(limit, "this is not a range", advice)
        bound = float(value_of(tokens(limit)[0], kind, text_of(tokens(node)[0])))
        side = NumberSet.compared(sign, bound)
        found = side if found is None else found & side
        if found.is_empty:
            raise Mistake(limit, "no value lies within this range", "Check the bounds.")
    return found


def _order(node: SyntaxNode, kind: Kind, name: str) -> tuple[str, ...]:
    if kind is not Kind.TEXT:
        raise Mistake(node, f"{shown(name)} is of type {kind}, and only text takes an order", "Leave out ORDER.")
    order: dict[str, Token] = {}
    for token in operands(node):
        if order.setdefault(str(value_of(token, kind, name)), token) is not token:
            raise Mistake(token, f"{token[:60]} is in the order twice", "List each category once, lowest first.")
    return tuple(order)


def all_tests(root: SyntaxNode) -> Iterator[SyntaxNode]:
    for rule in subtrees(root, "rule", "award", "implies"):
        for clause in subtrees(rule, "any_of", *TESTS):
            yield from subtrees(clause, *TESTS) if clause.data == "any_of" else [clause]


def _inferred_inputs(root: SyntaxNode) -> tuple[Feature, ...]:
    kinds = {text_of(tokens(node)[0]): Kind.NUMBER for node in subtrees(root, "normal")}
    for node in subtrees(root, "slope"):
        ends = [tokens(each)[0] for each in subtrees(node, "origin", "low", "high")]
        kinds[text_of(tokens(node)[0])] = kind_of(ends[0]) if ends else Kind.NUMBER
    for test in all_tests(root):
        name, listed = text_of(tokens(test)[0]), operands(test)
        if kinds.get(name, Kind.ANY) is Kind.ANY:
            kinds[name] = kind_of(listed[0]) if listed else Kind.ANY
    ordered = [text_of(tokens(node)[1]) for node in subtrees(root, "keeps")]
    ordered += [text_of(each) for node in _in_outcomes(root, "formula") for each in tokens(node) if each.type in _NAMES]
    for name in (*(each for node in subtrees(root, "let") for each in operand_names(node)), *ordered):
        kinds[name] = Kind.NUMBER if kinds.get(name, Kind.ANY) is Kind.ANY else kinds[name]
    for name in {text_of(tokens(node)[0]): None for node in _in_outcomes(root, "value_of")}:
        kinds[name] = _kind_of_outcomes(root) if kinds.get(name, Kind.ANY) is Kind.ANY else kinds[name]
    derived = {text_of(tokens(node)[0]) for node in subtrees(root, "total", "let")}
    return tuple(Feature(name, kind) for name, kind in kinds.items() if name not in derived)


def _kind_of_outcomes(root: SyntaxNode) -> Kind:
    """As far as the text shows it."""
    if any(_in_outcomes(root, "formula")) or any(not subtree(each, "values") for each in subtrees(root, "target")):
        return Kind.NUMBER
    return next((kind_of(label) for each in outcome_nodes(root) for label in tokens(each)[1:]), Kind.TEXT)


def lower_reading(node: SyntaxNode, kind: Kind, name: str) -> Cleaning:
    fields: dict[str, Any] = {}
    is_trimmed = kind not in _KINDS["TRIMMED"] or any(tokens(each)[0].upper() == "TRIMMED" for each in subtrees(node))
    seen: set[str] = set()
    for step in subtrees(node):
        token, *given = tokens(step)
        word, marks = token.upper(), [tokens(each) for each in subtrees(step)]
        if word not in _FIELDS:
            raise Mistake(token, f"unknown step {shown(str(token))}", suggest(token, list(_FIELDS), "steps"))
        if _FIELDS[word] in fields:
            raise Mistake(token, f"{word} is given twice", "Give each step once, with all its items in one list.")
        if kind not in _KINDS.get(word, Kind):
            reason = "is always trimmed" if word == "TRIMMED" else f"does not take {word}"
            raise Mistake(token, f"{shown(name)} is of type {kind}, which {reason}", f"Leave out {word}.")
        sizes = set() if word in _SWITCHES else {2 if word in ("SPELLED", "REPLACING") else 1}
        argument = "".join(map(text_of, given))
        if set(map(len, marks)) != sizes or not re.fullmatch(_SWITCHES.get(word, ""), argument):
            raise Mistake(step, f"this is not how {word} is written", f"Write it as in {_EXAMPLES[word]}.")
        for mark, *_ in marks:
            _check(word, mark, seen, is_trimmed)
        meant = Kind.TEXT if word == "REPLACING" else kind
        items: list[str | tuple[str, Value]] = [
            (text_of(mark), value_of(value[0], meant, name)) if value else text_of(mark) for mark, *value in marks
        ]
        fields[_FIELDS[word]] = int(argument) if word == "SINCE" else tuple(items) or True
    cleaning = Cleaning(**fields)
    if cleaning.has_decimal_comma and "," in cleaning.without:
        raise Mistake(node, "the comma is both dropped and the decimal mark", 'Take "," out of WITHOUT.')
    return cleaning


def _check(word: str, mark: Token, seen: set[str], is_trimmed: bool) -> None:
    text = text_of(mark)
    if word == "WRITTEN":
        if not date_fields(text):
            advice = 'Give a day, a month and a year, as in "DD/MM/YYYY", "MONTH DD, YYYY" or "DDMONYY".'
            raise Mistake(mark, f"{shown(text)} is not a date format", advice)
    elif word == "REPLACING":
        if not text:
            raise Mistake(mark, "REPLACING needs a text to replace", f"Write it as in {_EXAMPLES[word]}.")
    elif word == "WITHOUT":
        if not text or any(char in "0123456789" for char in text):
            raise Mistake(mark, "WITHOUT drops signs, not digits or nothing", f"Write it as in {_EXAMPLES[word]}.")
    elif is_trimmed and (text != text.strip(" ") or (word == "SPELLED" and not text)):
        advice = "Leave out the spaces at its ends. An empty value is missing."
        raise Mistake(mark, f"no value is {shown(text)} once it is trimmed", advice)
    elif text in seen:
        raise Mistake(mark, f"{shown(text)} is listed twice", "Give each text one meaning.")
    else:
        seen.add(text)


def given_text(node: SyntaxNode, name: str) -> str:
    """The text after a keyword that may be left out, such as CALLED."""
    return "".join(text_of(tokens(each)[0]) for each in subtrees(node, name))


def operand_names(node: SyntaxNode) -> list[str]:
    return [text_of(token) for token in tokens(node)[1:] if token.type in _NAMES]


def lower_let(node: SyntaxNode, earlier: Mapping[str, Feature]) -> Feature:
    name, *written = tokens(node)
    if text_of(name) in earlier:
        raise Mistake(name, f"{shown(text_of(name))} is an input already", "Give the derived input a name of its own.")
    expression = _expression(node, written, earlier, shown(text_of(name)))
    return Feature(text_of(name), Kind.NUMBER, derivation=expression, called=given_text(node, "called"))


def lower_formula(node: SyntaxNode, inputs: Mapping[str, Feature]) -> Feature:
    return formula_input(_expression(node, formula_tokens(node), inputs, "this formula"), inputs)


def _expression(node: SyntaxNode, written: Sequence[Token], earlier: Mapping[str, Feature], what: str) -> Expression:
    steps: list[Name | Constant | Sign] = []
    kinds: list[Kind] = []
    for token, is_negation in _postfix(written):
        if token.type not in ("SIGN", "MINUS"):
            step, kind = _operand(token, earlier)
            steps.append(step)
            kinds.append(kind)
            continue
        if is_negation and isinstance(last := steps[-1], Constant) and not last.is_date:
            steps[-1] = Constant(-last.value + 0.0)
            continue
        steps += [Constant(-1.0), "*"] if is_negation else [cast(Sign, str(token))]
        operands = [kinds.pop(), Kind.NUMBER if is_negation else kinds.pop()]
        if Kind.DATE in operands and (token != "-" or Kind.NUMBER in operands):
            raise Mistake(token, "a date can only be subtracted from a date", "Declare both as in INPUT opened DATE.")
        kinds.append(Kind.NUMBER)
    # Steps are counted, and not words, so that what is written back is within the limit too.
    if len(steps) >= 2 * limits.EXPRESSION.most:
        limit = limits.EXPRESSION
        raise Mistake(tokens(node)[0], f"this has over {limit.most} {limit.unit}", limit.advice)
    expression = Expression(tuple(steps))
    if kinds == [Kind.DATE] or not expression.names:
        advice = "Work a number out from inputs, as in LET burden = amount / duration, or LET days = closed - opened."
        raise Mistake(node, f"{what} is {'a date' if expression.names else 'a constant'}", advice)
    return expression


def _operand(token: Token, earlier: Mapping[str, Feature]) -> tuple[Name | Constant, Kind]:
    if token.type == "DATE":
        return Constant(float(value_of(token, Kind.DATE, "")), True), Kind.DATE
    if token.type == "AMOUNT":
        return Constant(number_of(token.update(type="NUMBER"))), Kind.NUMBER
    if (name := text_of(token)) not in earlier:
        raise Mistake(token, f"{shown(name)} is not an earlier input", suggest(name, list(earlier), "inputs"))
    if not (kind := earlier[name].kind).is_ordered:
        raise Mistake(token, f"{shown(name)} is of type {kind}", "Arithmetic takes numbers, and a date minus a date.")
    return Name(name), kind


def _postfix(written: Sequence[Token]) -> Iterator[tuple[Token, bool]]:
    """By Dijkstra's shunting yard. Each token comes with whether it is a minus that negates."""
    waiting: list[tuple[Token, int]] = []
    wants_operand = True
    for token in written:
        if wants_operand and token.type in ("OPEN", "MINUS"):
            waiting.append((token, _NEGATION if token.type == "MINUS" else 0))
        elif wants_operand:
            wants_operand = False
            yield token, False
        else:
            while waiting and waiting[-1][1] >= PRECEDENCE.get(token, 1):
                sign, binds = waiting.pop()
                yield sign, binds == _NEGATION
            if token.type != "CLOSE":
                waiting.append((token, PRECEDENCE[token]))
                wants_operand = True
            elif waiting:
                waiting.pop()
            else:
                raise Mistake(token, "this bracket was never opened", "Remove it, or open it.")
    for token, binds in reversed(waiting):
        if not binds:
            raise Mistake(token, "this bracket is never closed", "Remove it, or close it.")
        yield token, binds == _NEGATION


def lower_settings(root: SyntaxNode) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for node in (each for block in subtrees(root, "settings") for each in subtrees(block)):
        name, *value = tokens(node)
        if name.lower() == "tidy":  # An older file may record it. It sets nothing.
            continue
        if name.lower() not in DECLARED:
            raise Mistake(name, f"there is no setting {shown(str(name))}", suggest(name, list(DECLARED), "settings"))
        if name.lower() in ("loss", "exposure"):
            advice = "Write it there, as in TARGET claims NUMBER PER years LOSS poisson."
            raise Mistake(name, f"the {name.lower()} belongs on the TARGET line", advice)
        if name.lower() in settings:
            raise Mistake(name, f"{shown(str(name))} is set twice", "Keep one line for it.")
        settings[name.lower()] = _single(value[0]) if value else _listed(next(subtrees(node)))
    return settings


def item_parts(item: SyntaxNode) -> tuple[list[Token], Token | None]:
    """The one or two values before the colon, and the number after it."""
    return tokens(item), next((tokens(each)[0] for each in subtrees(item)), None)


def _single(token: Token) -> object:
    is_fraction = kind_of(token) is Kind.NUMBER and not token.lstrip("+-").isdigit()
    return number_of(token) if is_fraction else label_of(token)


def _listed(node: SyntaxNode) -> object:
    items = list(map(item_parts, subtrees(node)))
    keys = [label_of(key[0]) if len(key) == 1 else tuple(map(label_of, key)) for key, _ in items]
    numbers = [number_of(number) for _, number in items if number is not None]
    if numbers and len(numbers) < len(keys):
        raise Mistake(node, "only some of these have a number", "Give each one, as in (bad: 5, good: 1).")
    return dict(zip(keys, numbers, strict=True)) if numbers else tuple(keys)
