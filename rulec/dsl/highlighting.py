"""One table of patterns, as a Pygments lexer and as a TextMate grammar.

Keywords are not reserved, and `score` or `total` is as often a name. So a keyword is coloured in capitals, as `fmt`
writes it, and in any case only if rulec never writes it bare as a name.
"""

from typing import Any, ClassVar

from pygments.lexer import RegexLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text

from rulec.core.model import Link
from rulec.core.schema import Kind
from rulec.dsl.syntax import keywords

_WORD = r"[^\W\d]\w*"
_KEYWORDS = "|".join(each.replace(" ", r"\s+") for each in sorted(keywords().values()))
_TYPES = "|".join(each.upper() for each in (*Kind, *Link) if each is not Link.NONE)
_CONNECTIVES = "and|because|between|if|in|is|missing|not|or|otherwise|then"

# Each pattern means the same to Python and to Oniguruma. The first that matches wins.
_PATTERNS = (
    (r"#.*", Comment.Single, "comment.line.number-sign"),
    (r'"(?:[^"\\\n]|\\.)*"?', String.Double, "string.quoted.double"),
    (r"`(?:[^`\\\n]|\\.)*`?", Name.Variable, "variable.other.quoted"),
    (r"\b(?i:true|false)\b", Keyword.Constant, "constant.language"),
    (rf"\b(?i:{_CONNECTIVES})\b", Keyword, "keyword.control"),
    (rf"\b(?:{_TYPES})\b", Keyword.Type, "storage.type"),
    (rf"\b{_WORD}(?=[ \t]*[<>=!])", Name.Variable, "variable.other"),
    (rf"\b(?:{_KEYWORDS})\b", Keyword, "keyword.control"),
    (rf"\b{_WORD}(?=[ \t]+(?i:in|is|not|between|{_TYPES})\b)", Name.Variable, "variable.other"),
    (_WORD, Name, "meta.word"),
    (r"[0-9]{4}-[0-9]{2}-[0-9]{2}", Number, "constant.numeric.date"),
    (r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?", Number, "constant.numeric"),
    (r"[<>!]=|[-+*/<>=]", Operator, "keyword.operator"),
    (r"[(),:\[\]]", Punctuation, "punctuation.separator"),
)


class RulesLexer(RegexLexer):  # type: ignore[misc]
    name = "rulec"
    aliases = ("rules", "rulec")
    filenames = ("*.rules",)
    tokens: ClassVar = {"root": [*((pattern, token) for pattern, token, _ in _PATTERNS), (r"\s+|.", Text)]}


def textmate_grammar() -> dict[str, Any]:
    patterns = [{"name": f"{scope}.rulec", "match": pattern} for pattern, _, scope in _PATTERNS]
    return {"name": "rulec", "scopeName": "source.rulec", "patterns": patterns}
