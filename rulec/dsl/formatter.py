"""Lays a file out as rulec writes it. It works on the syntax tree, so nothing is added, merged or reordered."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from lark import Token

from rulec.core.errors import RulecError, SourceText, note, warn
from rulec.core.findings import Code
from rulec.core.schema import Kind, Schema
from rulec.dsl.file_printer import spell_reason_code
from rulec.dsl.header import ASSERTIONS, TESTS, given_text, item_parts, lower_policy, operands, sign_of
from rulec.dsl.legacy.reader import without_sketches
from rulec.dsl.literals import kind_of, text_of
from rulec.dsl.loader import Parsed, parse_rules
from rulec.dsl.printer import (
    declaration,
    filled,
    quoted,
    reading_line,
    rule_lines,
    setting_line,
    slope_line,
    spell_called,
    spell_mark,
    spell_name,
    spell_policy,
    spell_premise,
    spell_sql,
    spell_value,
)
from rulec.dsl.syntax import Comment, Syntax, SyntaxNode, formula_tokens, span_of, subtree, subtrees, tokens

_TESTS = {
    "between": "{0} BETWEEN {1} AND {2}",
    "is_in": "{0} IN ({listed})",
    "not_in": "{0} NOT IN ({listed})",
    "is_missing": "{0} IS MISSING",
    "is_present": "{0} IS NOT MISSING",
    "compare": "{0} {sign} {1}",
}


@dataclass
class _Line:
    """`end` is where its last token ends in the source. A line that `joins` may follow the one before it.

    One that `may_touch` stood right below the last in the source. It stays so if that rule takes several lines.
    """

    text: str
    end: int
    joins: bool = False
    after_gap: bool = False
    may_touch: bool = False
    is_answer: bool = False
    above: list[Comment] = field(default_factory=list)
    beside: Comment | None = None


def formatted(parsed: Parsed) -> str:
    """Refuses a result that reads back otherwise."""
    syntax = parsed.syntax
    if syntax.is_legacy:
        note(f"{syntax.source.name} is in an older format, and keeps its layout. `rulec emit --to dsl` upgrades it.")
        return without_sketches(syntax)
    for finding in parsed.findings:
        if finding.code is Code.COMMENT_IN_WORD:  # The layout would hide it from now on.
            warn(str(finding.diagnostic))
    lines = [line for node in subtrees(syntax.root) for line in _statement(node, syntax, parsed.rules.schema)]
    lines.append(_Line("", len(syntax.source.text) + 1, after_gap=True))
    ends = [line.end for line in lines]
    for comment in syntax.comments:
        line = lines[bisect_right(ends, comment.anchor)]
        line.above += filter(None, [line.beside])
        line.beside = comment if comment.is_trailing else None
        line.above += [] if comment.is_trailing else [comment]
    text = "\n".join(each for line in _joined(lines) for each in _printed(line)).strip() + "\n"
    try:
        again = parsed if text == syntax.source.text else parse_rules(SourceText(syntax.source.name, text))
        # `parsed` may carry its evidence, which the new text is read without.
        is_same = _essence(again) == _essence(parsed) or _essence(again) == _essence(parse_rules(syntax.source))
    except RulecError:
        is_same = False
    if not is_same:
        raise RulecError(f"Formatting would change {syntax.source.name}, so it is left alone. Please report this.")
    return text


def _essence(parsed: Parsed) -> object:
    rules = parsed.rules
    stated = [(rule.shares, rule.is_withheld) for rule in rules.decision_rules]
    return rules, stated, rules.settings, rules.policy, [comment.text for comment in parsed.syntax.comments]


def _joined(lines: Sequence[_Line]) -> Iterator[_Line]:
    """A statement takes as few lines as fit, unless a comment stands within it."""
    starts = [index for index, line in enumerate(lines) if not line.joins]
    follows_wrapped = False
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
        first, *rest = group = lines[start:stop]
        if any(line.above for line in rest) or any(line.beside for line in group[:-1]):
            yield from (first, *(replace(line, text=f"  {line.text}") for line in rest))
            follows_wrapped = False
            continue
        texts = [line.text for line in group]
        if not (first.text.startswith(" ") or "\n" in first.text):  # Those are laid out already.
            texts = rule_lines(texts[:-1], texts[-1]) if group[-1].is_answer else filled(texts)
        after_gap = first.after_gap and not (first.may_touch and follows_wrapped)
        yield _Line("\n".join(texts), 0, after_gap=after_gap, above=first.above, beside=group[-1].beside)
        follows_wrapped = len(texts) > 1 and group[-1].is_answer


def _printed(line: _Line) -> Iterator[str]:
    if line.after_gap:
        yield ""
    indent = " " * (len(line.text) - len(line.text.lstrip()))
    for comment in line.above:
        yield f"{indent}#{comment.text}"
        if comment.is_apart and not indent:
            yield ""
    yield line.text + (f"  #{line.beside.text}" if line.beside else "")


def _name(token: Token) -> str:
    return spell_name(text_of(token))


def _value(token: Token) -> str:
    return spell_value(text_of(token)) if kind_of(token) is Kind.TEXT else token.lower()


def _statement(node: SyntaxNode, syntax: Syntax, schema: Schema) -> Iterator[_Line]:
    root, words, end = syntax.root, tokens(node), span_of(node).end
    if node.data == "format":
        yield _Line(f"FORMAT {words[0]}", end)
    elif node.data == "policy":
        yield _Line("\n".join(spell_policy(lower_policy(root))), end)
    elif node.data == "target" and not subtree(node, "values"):
        exposure = (f" PER {_name(tokens(each)[0])}" for each in subtrees(node, "exposure"))
        loss = (f" LOSS {tokens(each)[0].lower()}" for each in subtrees(node, "loss"))
        yield _Line("".join([f"TARGET {_name(words[0])} NUMBER", *exposure, *loss]), end)
    elif node.data in ("target", "input"):
        text = " ".join([node.data.upper(), _name(words[0]), *(word.upper() for word in words[1:])])
        order, others = subtree(node, "order"), subtree(node, "values")
        ordered = None if order is None else list(map(_value, operands(order)))
        text = declaration(text, ordered, None if others is None else list(map(_value, tokens(others))))
        reading, limits = subtree(node, "reading"), subtree(node, "limits")
        if limits:
            text += " " + " AND ".join(f"{sign_of(each)} {_value(tokens(each)[0])}" for each in subtrees(limits))
        yield _Line(text, span_of(limits or others or order or words[-1]).end)
        for dialect, sql in map(tokens, subtrees(node, "sql")):
            yield _Line(spell_sql(dialect.lower(), text_of(sql)), span_of(sql).end, joins=True)
        yield from _called(node)
        if reading:
            yield _Line(reading_line(list(map(_step, subtrees(reading)))), end, joins=True)
    elif node.data == "let":
        yield _Line(f"LET {_name(words[0])} = {_arithmetic(words[1:])}", span_of(words[-1]).end)
        yield from _called(node)
    elif node.data in ASSERTIONS:
        yield _Line(f"ASSERT {_assertion(node, schema)}", end, after_gap=node is next(subtrees(root, *ASSERTIONS)))
    elif node.data == "rank":
        yield _Line(f"RANK {_value(words[0])}", end)
    elif node.data == "settings":
        settings = list(subtrees(node))
        yield _Line("SETTINGS", span_of(node).start + len("SETTINGS"), after_gap=not any(subtrees(root, *ASSERTIONS)))
        for each in settings:
            yield _Line(_setting(each) + ("" if each is settings[-1] else ","), span_of(each).end, joins=True)
    elif node.data == "scorecard":
        ties = "".join(f" TIES TO ({', '.join(map(_value, tokens(each)))})" for each in subtrees(node))
        has_knock_outs = any(span_of(rule).end < end for rule in subtrees(root, "rule"))
        yield _Line(f"SCORECARD {words[0].upper()}{ties}", end, after_gap=has_knock_outs)
    elif node.data == "total":
        yield _Line(f"TOTAL {_name(words[0])}", end, after_gap=True)
    elif node.data == "base":
        yield _Line(f"BASE {words[0]}", end, after_gap=True)
    elif node.data == "slope":
        values = ("".join(tokens(each)[0] for each in subtrees(node, part)) for part in ("origin", "low", "high"))
        yield _Line(slope_line(_effect(next(subtrees(node))), _name(words[0]), *values), end, after_gap=True)
    elif node.data == "list_id":
        heading = ["LIST", _name(words[0]), *(f"AVERAGE {tokens(each)[0]}" for each in subtrees(node, "average"))]
        for each in subtrees(node, "reason_code"):
            heading.append(spell_reason_code(*map(text_of, tokens(each))))
        yield _Line(" ".join(heading), end, after_gap=True)
    elif node.data == "scale":
        points, odds, one, way, step = words
        yield _Line(f"SCALE {points} AT {odds} TO {one}, {way.upper()} EVERY {step}", span_of(step).end)
        yield from (_Line(f"  SHARING {_counts(each)}", end) for each in subtrees(node))
    elif node.data == "normal":
        yield _Line(f"NORMAL {_name(words[0])}", span_of(words[0]).end, after_gap=True)
        for word, listed in zip(("MEAN", "VARIANCE"), subtrees(node), strict=True):
            yield _Line(f"  {word} {_counts(listed)}", span_of(listed).end)
    elif node.data in ("award", "last_award"):
        yield from _rule(node, schema)
    else:
        first, *rest = _rule(node, schema)
        first.after_gap, first.may_touch = True, _touches(syntax.source.text, span_of(node).start)
        yield from (first, *rest)


def _touches(text: str, start: int) -> bool:
    """Whether this place begins a line, and the line above is not empty."""
    return text[start - 1 : start] == "\n" and bool(text[text.rfind("\n", 0, start - 1) + 1 : start].strip())


def _called(node: SyntaxNode) -> Iterator[_Line]:
    for text in spell_called(given_text(node, "called")):
        yield _Line(text, span_of(next(subtrees(node, "called"))).end, joins=True)


def _step(node: SyntaxNode) -> tuple[str, list[str] | str]:
    word, *given = tokens(node)
    marks = [" AS ".join([spell_mark(text_of(mark)), *map(_value, to)]) for mark, *to in map(tokens, subtrees(node))]
    return word.upper(), marks or "".join(map(_value, given))


def _assertion(node: SyntaxNode, schema: Schema) -> str:
    words = tokens(node)
    if node.data == "ignores":
        return f"IGNORES {_name(words[0])}"
    if node.data == "keeps":
        learned = " AS LEARNED" if any(subtrees(node, "learned")) else ""
        never = subtree(node, "never")
        kept = f"NEVER {tokens(never)[0].upper()} {_name(words[2])}" if never else f"KEEPS {_value(words[2])}"
        return f"{words[0].upper()} {_name(words[1])} {kept}{learned}"
    tests = " AND ".join(_clause(each, schema) for each in subtrees(node, "any_of", *TESTS))
    return f"{spell_premise(tests, _name(words[0]))} {sign_of(node)} {_value(words[1])}"


def _arithmetic(written: Sequence[Token]) -> str:
    text, wants_operand = "", True
    for token in written:
        is_between = token.type in ("SIGN", "MINUS") and not wants_operand
        text += f" {token} " if is_between else _name(token) if token.type in ("WORD", "BACKTICKED") else token
        wants_operand = token.type in ("SIGN", "MINUS", "OPEN")
    return text


def _rule(node: SyntaxNode, schema: Schema) -> Iterator[_Line]:
    opening, has_tests = "", False
    for part in subtrees(node):
        words, end = tokens(part), span_of(part).end
        keyword = "THEN" if has_tests else f"{opening}OTHERWISE"
        if part.data == "locked":
            opening = "LOCKED "
        elif part.data == "rule_id":
            opening += f"RULE {_name(words[0])}: "
        elif part.data in ("any_of", *TESTS):
            yield _Line(f"{'AND' if has_tests else f'{opening}IF'} {_clause(part, schema)}", end, has_tests)
            has_tests = True
        elif part.data == "outcome":
            answer = [f"{keyword} {_name(words[0])} {_outcome(part)}"]
            for stated in subtrees(node, "score", "probability", "stale"):
                answer += [stated.data.upper(), *tokens(stated), *map(_counts, subtrees(stated))]
                end = span_of(stated).end
            yield _Line(" ".join(answer), end, has_tests, is_answer=has_tests)
        elif part.data in ("points", "factor"):
            yield _Line(f"{keyword} {_effect(part)}", end, has_tests, is_answer=has_tests)
        elif part.data == "reason":
            yield _Line(f"  BECAUSE {quoted(text_of(words[0]))}", end)
        elif part.data == "allow":
            yield _Line(f"  ALLOW {', '.join(words).lower()}", end)


def _outcome(node: SyntaxNode) -> str:
    if formula := subtree(node, "formula"):
        return f"= {_arithmetic(formula_tokens(formula))}"
    if given := subtree(node, "value_of"):
        return f"= VALUE OF {_name(tokens(given)[0])}"
    return f"= {_value(tokens(node)[1])}" if tokens(node)[1:] else "IS MISSING"


def _effect(node: SyntaxNode) -> str:
    if node.data == "factor":
        return f"MULTIPLY BY {tokens(node)[0]}"
    gifts = ", ".join(" TO ".join([each[0], *map(_value, each[1:])]) for each in map(tokens, subtrees(node)))
    return f"ADD {gifts or 'NOTHING'}"


def _clause(node: SyntaxNode, schema: Schema) -> str:
    if node.data == "any_of":
        options = [_clause(each, schema) for each in subtrees(node)]
        return options[0] if len(options) == 1 else f"({' OR '.join(options)})"
    if node.data == "or_missing":
        return "MISSING"
    name = text_of(tokens(node)[0])
    values = [
        quoted(text_of(each))
        if each.type == "STRING" and schema.looks_like_input(text_of(each), name)
        else _value(each)
        for each in operands(node)
    ]
    return _TESTS[node.data].format(_name(tokens(node)[0]), *values, listed=", ".join(values), sign=sign_of(node))


def _setting(node: SyntaxNode) -> str:
    name, *value = tokens(node)
    items = [item_parts(item) for listed in subtrees(node) for item in subtrees(listed)]
    spelled = [" AS ".join(map(_value, key)) + (f": {number}" if number else "") for key, number in items]
    return setting_line(name.lower(), spelled or _value(value[0]))


def _counts(node: SyntaxNode) -> str:
    return f"({', '.join(f'{_value(label)}: {number}' for label, number in map(tokens, subtrees(node)))})"
