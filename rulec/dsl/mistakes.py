"""Turns a failed parse into a message about the mistake that people usually made there."""

import re

from lark import Token

from rulec.core.errors import Diagnostic, SourceText, Span, nearest, shown
from rulec.dsl.printer import FORMAT_VERSION, quoted

# Other keywords are also names, so they count only at the start of a line, and where no comparison follows.
_STATEMENT = re.compile(
    r"""\#.* | "(?:[^"\\\n]|\\.)*" | `[^`\n]*` | '[^'\n]*' | \b(if|otherwise|else)\b
    | ^[^\S\n]*(assert(?:\s+if)?|locked|rule|policy|target|input|let|rank|scorecard|base|list|normal|total
      |settings)\b
      (?!\s*(?:[<>=!,)]|i[ns]\b))""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_SCORECARD = re.compile(r"(^|\))[^\S\n]*scorecard\s+\w", re.IGNORECASE | re.MULTILINE)
_TOTAL = re.compile(r"^[^\S\n]*total\s+\S+\s*$", re.IGNORECASE | re.MULTILINE)
_GAP = re.compile(r"(?:\s|#[^\n]*)*+")
_CULPRIT = re.compile(r'"[^"\n]*"?|`[^`\n]*`?|[<>=!&|]+|[^\s(),<>=!\[\]]+|.')
_REST_OF_WORD = re.compile(r"[^\s(),]+")
_VERSION = re.compile(r"^\s*format\s+([0-9]{1,9})\b", re.IGNORECASE | re.MULTILINE)
_COMPARISONS = {"EQUAL", "LESSTHAN", "MORETHAN"}
_ASSERT_AT_END = re.compile(r"\bassert[ \t]+\Z", re.IGNORECASE)
_TOKEN_NAMES = {
    "LPAR": "'('",
    "RPAR": "')'",
    "LSQB": "'['",
    "RSQB": "']'",
    "COMMA": "','",
    "COLON": "':'",
    "MORE": "MORE",
    "LESS": "LESS",
    "LOWERS": "LOWERS",
    "RAISES": "RAISES",
    "SIGN": "a sign such as + or /",
    "FIRST_SIGN": "a sign such as + or /",
}
_REPLACEMENTS = {
    "==": "=", "<>": "!=", "=<": "<=", "=>": ">=", "≤": "<=", "≥": ">=", "≠": "!=",
    "&&": "AND", "&": "AND", "else": "OTHERWISE", "default": "OTHERWISE", "null": "MISSING",
}  # fmt: skip


def newer_format_help(version: str) -> str:
    return f"This rulec reads formats up to {FORMAT_VERSION}. Upgrade rulec to open format {version}."


def is_cut_by_comment(token: Token, text: str) -> bool:
    return token.type in ("WORD", "NUMBER") and text.startswith("#", token.end_pos)


def cut_by_comment(token: Token, source: SourceText) -> Diagnostic:
    start, end = token.start_pos or 0, token.end_pos or 0
    whole = token + _REST_OF_WORD.findall(source.text[end : end + 60])[0]
    advice = f"If it is one value, write {quoted(whole)}, or a name in backticks. Otherwise put a space before #."
    return Diagnostic(
        source, Span(end, start + len(whole)), f"a comment starts here, so {shown(str(token))} ends", advice
    )


def _has_default(text: str, start: int) -> bool:
    return any((each[1] or "").lower() == "otherwise" for each in _STATEMENT.finditer(text, start))


def next_statement(text: str, position: int, after: int) -> tuple[int, str] | None:
    """Where the first statement from `position` on starts, past `after`, and text that it may follow."""
    for found in _STATEMENT.finditer(text, max(position, after + 1)):
        if found.lastindex:
            keyword, start = found[found.lastindex].lower().split()[0], found.start(found.lastindex)
            if keyword == "assert" and _has_default(text, start):
                continue  # It stands among the rules, which go on below it.
            if keyword in ("assert", "settings"):
                return start, "OTHERWISE x = x "
            if keyword in ("base", "list", "normal", "total"):
                return start, "SCORECARD x "
            is_in_lists = _SCORECARD.search(text, 0, start) and not _TOTAL.search(text, 0, start)
            is_award = keyword in ("if", "otherwise") and is_in_lists
            return start, "SCORECARD x LIST x " if is_award else ""
    return None


def diagnose(source: SourceText, last_end: int, last: Token | None, expected: set[str]) -> Diagnostic:
    """The text fitted up to `last_end`, with `last` as its last token. `expected` are the kinds that could follow."""
    text = source.text
    if (version := _VERSION.search(text)) and int(version[1]) > FORMAT_VERSION:
        return Diagnostic(
            source, Span(*version.span(1)), "the file is in a newer format", newer_format_help(version[1])
        )
    last_start = last_end - len(last or "")
    if last is not None and is_cut_by_comment(last, text):
        return cut_by_comment(last, source)
    # A word after ASSERT fits as the target's name. With no comparison after it, it was likely meant for a keyword.
    if last is not None and "EQUAL" in expected and _ASSERT_AT_END.search(text, max(last_start - 80, 0), last_start):
        keyword = nearest(last, ["IF", "IGNORES", "MORE", "LESS"])
        advice = f"Did you mean {keyword}?" if keyword else "Expected IF, IGNORES, MORE, LESS or a bound, as y >= 0."
        return Diagnostic(source, Span(last_start, last_end), f"unexpected {shown(str(last))}", advice)
    gap = _GAP.match(text, last_end)
    culprit = _CULPRIT.match(text, gap.end() if gap else last_end)
    if culprit is None:
        ending = "End it with the answer for rows that no rule matches: OTHERWISE <target> = <class>."
        advice = ending if "_OTHERWISE" in expected else f"Go on with {_describe(expected)}."
        return Diagnostic(source, Span(last_start, last_end), "the file ends too soon", advice)

    found, span = culprit[0], Span(*culprit.span())
    if last is not None and span.start == last_end:
        # A token that fitted may be the first half of what was meant.
        joined = last + found
        if joined in _REPLACEMENTS or (last.type == "WORD" and found[0] not in "(),<>=![]&|≤≥≠"):
            found, span = joined, Span(last_start, span.end)
            expected = {last.type, "STRING"} if "EQUAL" not in expected else {"BACKTICKED"}
    advice = _advice(found, expected, last, text[span.end : span.end + 4])
    return Diagnostic(source, span, f"unexpected {shown(found)}", advice, _REPLACEMENTS.get(found.lower()))


def _advice(found: str, expected: set[str], last: Token | None, following: str) -> str:
    keywords = [name[1:] for name in sorted(expected) if name[0] == "_" and name[1:].isalpha()]
    if replacement := _REPLACEMENTS.get(found.lower()):
        return f"Write {replacement} instead."
    if found[0] in "'“”‘’„":
        return 'Put values in straight double quotes, as in "south east", and names in backticks.'
    if found[0] in '"`' and (len(found) == 1 or found[-1] != found[0]):
        return f"Close it with {found[0]} on the same line."
    if found.upper() == "OR":
        return "OR joins tests on one column, in brackets: (age < 18 OR MISSING). Otherwise write two rules."
    if found.upper() in ("IF", "RULE") and "$END" in expected:
        return "OTHERWISE comes last. Move this rule above it."
    if found.upper() == "READ" and "_INPUT" in expected:
        return "An INPUT line is followed by one READ, with commas between its steps."
    if found.upper() == "ASSERT" and "_OTHERWISE" in expected:
        return "Assertions come after the rules. Move this one below OTHERWISE."
    if found == "[" and "_ALLOW" in expected:
        return "A rule's figures are in the evidence file. Write its probability alone, as in PROBABILITY 0.9."
    if found.upper() == "LOCKED":
        return "LOCKED is the first word of its rule, as in LOCKED RULE r1."
    if found == "," and last and last.type == "NUMBER" and following[:1].isdigit():
        return "Write numbers with a decimal point and no thousands separator, as in 20000.5."
    if "BACKTICKED" in expected and (found[0].isalnum() or found[0] == '"'):
        return f"Put the column's name in backticks: {quoted(found.strip(chr(34)), '`')}."
    if "STRING" in expected and found[0] not in "(),<>=![]":
        return f"Put text in double quotes: {quoted(found.strip('`'))}. Numbers read 1234.5, and dates 2024-03-01."
    if expected == {"FIRST_SIGN"}:
        return "Backticks name an input. Write VALUE OF before it, or put a class in double quotes."
    if keyword := nearest(found, keywords):
        return f"Did you mean {keyword}?"
    advice = f"Expected {_describe(expected)}."
    if last and last.type == "WORD" and found[0].isalnum():
        quotes = (
            "name of several words goes in backticks" if "EQUAL" in expected else "value with spaces goes in quotes"
        )
        advice += f" A {quotes}."
    return advice


def _describe(expected: set[str]) -> str:
    names = [name[1:] for name in sorted(expected) if name[0] == "_" and name[1:].isalpha()]
    names += [label for name, label in _TOKEN_NAMES.items() if name in expected]
    names += [_TOKEN_NAMES["SIGN"]] if expected == {"FIRST_SIGN"} else []
    if expected & _COMPARISONS:
        names.insert(0, "a comparison such as = or <=" if "LESSTHAN" in expected else "'='")
    for name, label in (("BACKTICKED", "a name"), ("DATE", "a value"), ("STRING", "text in double quotes"),
                        ("NUMBER", "a number"), ("AMOUNT", "a number"), ("WORD", "a word")):  # fmt: skip
        if name in expected:
            names.insert(0, label)
            break
    if "$END" in expected:
        names.append("the end of the file")
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
