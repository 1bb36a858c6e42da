"""Finds each CASE of a file by its tokens alone, so that the statements around it need not be understood."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from sqlglot import Token, TokenType

from rulec.core.errors import Span
from rulec.importers.sql.dialects import SourceDialect
from rulec.importers.sql.parser import commands_of, statements_in, tokens_of

_ROUTINE_BODY = re.compile(r"\b(?:AS|DO|IMMEDIATE)\s+(\$\w*\$)(.*?)\1", re.IGNORECASE | re.DOTALL)
_LISTS = {"SELECT", "SET", "RETURN"}
_FILTERS = {"WHERE", "ON", "HAVING", "QUALIFY"}
_CLAUSES = _LISTS | _FILTERS | {"FROM", "INTO", "GROUP BY", "ORDER BY", "UNION", "EXCEPT", "INTERSECT", "LIMIT"}
_CLAUSES |= {"JOIN", "VALUES", "INSERT", "UPDATE", "DELETE", "CREATE", "DECLARE", "BEGIN", "END"}
_NO_CLAUSES = {("DISTINCT", "FROM"), ("DISTINCT", "ON"), ("*", "EXCEPT"), (".*", "EXCEPT")}
_CHOICES = {"IF", "IIF", "IFF", "MULTIIF"}
_OPENING = (TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE)
_CLOSING = (TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE)


class Arm(NamedTuple):
    test: list[Token]
    result: list[Token]


@dataclass(eq=False)
class CaseSite:
    """`within` is the CASE of which this is a result, with the number of that one's WHENs that have failed."""

    tokens: list[Token]
    subject: list[Token]
    arms: list[Arm]
    has_else: bool
    is_operand: bool  # It stands within a call, a test or a clause that may well expect a NULL of it.
    filtered: set[str]  # The words of its statement's WHERE and the like.
    within: "tuple[CaseSite, int] | None" = None


class ColumnSite(NamedTuple):
    """A column or an assignment that has a CASE or an IF. A CASE that stands anywhere else is one by itself."""

    name: str
    tokens: list[Token]  # Without the name.
    cases: list[CaseSite]  # The outermost.
    statement: list[Token]


@dataclass
class _Level:
    """A statement, a bracket or a CASE that is still open. Positions count tokens."""

    opening: int
    is_case: bool = False
    is_call: bool = False
    clause: str = ""
    item: int = 0
    marks: list[int] = field(default_factory=list)  # WHEN, THEN and ELSE.
    cases: list[CaseSite] = field(default_factory=list)
    has_choice: bool = False


def extent(tokens: list[Token]) -> Span:
    return Span(tokens[0].start, tokens[-1].end + 1)


class Script:
    """`broken` has each CASE that lacks its END or a THEN, and `quoted` each text that holds one."""

    def __init__(self, text: str, dialect: SourceDialect) -> None:
        self.text, self.is_tsql = text, dialect.parser == "tsql"
        self.cases: list[CaseSite] = []
        self.columns: list[ColumnSite] = []
        self.broken: list[Token] = []
        tokens = _every_token(text, dialect)
        self.quoted = [each for each in tokens if re.search(r"(?is)\bCASE\s.{0,200}?\bWHEN\b.*\bTHEN\b", each.text)]
        self.statements = statements_in(tokens, text, dialect)
        for statement in self.statements:
            self._tokens, self._filtered = statement, set[str]()
            self._scan()
        self.columns.sort(key=lambda each: each.tokens[0].start)

    def _word(self, at: int) -> str:
        """As written, so that a text or a quoted name is no keyword. Nor is what follows a dot, an @ or AS."""
        if not 0 <= at < len(tokens := self._tokens):
            return ""
        before = tokens[at - 1].token_type if at else None
        word = " ".join(self.text[tokens[at].start : tokens[at].end + 1].upper().split())
        is_name = before in (TokenType.DOT, TokenType.PARAMETER) or (before is TokenType.ALIAS and word == "END")
        return f".{word}" if is_name else word

    def _scan(self) -> None:
        levels = [_Level(-1)]
        for at, token in enumerate(self._tokens):
            word, kind, level = self._word(at), token.token_type, levels[-1]
            if level.clause == "SELECT" and self._word(at - 2) == "AS" and (level.cases or level.has_choice):
                self._end_item(level, at)  # The next branch of an `if` in Jinja follows without a comma.
                level.item = at
            if any(each.clause in _FILTERS for each in levels):
                self._filtered.add(token.text.lower())
            if word == "CASE" and (level.clause, self._word(at - 1)) != ("END", "END"):
                levels.append(_Level(at, is_case=True))
            elif kind in _OPENING:
                before = self._word(at - 1)
                level.has_choice |= before in _CHOICES and not (before == "IF" and self.is_tsql)
                is_call = before.isidentifier() and before not in (*_CLAUSES, "THEN", "ELSE", "AS", "CAST")
                levels.append(_Level(at, is_call=is_call, item=at + 1))
            elif kind in _CLOSING:
                self._abandon(levels)
                if len(levels) > 1:
                    self._close(levels, at)
            elif level.is_case:
                if word == "END":
                    self._close_case(levels, at)
                elif word in ("WHEN", "THEN", "ELSE"):
                    level.marks.append(at)
            elif word in _CLAUSES and (word in _LISTS or self._is_query(levels)):
                if (self._word(at - 1), word) in _NO_CLAUSES:
                    continue
                self._end_item(level, at)
                level.clause = word
            elif kind is TokenType.COMMA and self._is_query(levels):
                self._end_item(level, at)
        while len(levels) > 1:
            self._abandon(levels)
            if len(levels) > 1:
                self._close(levels, len(self._tokens))
        self._end_item(levels[0], len(self._tokens))

    @staticmethod
    def _is_query(levels: list[_Level]) -> bool:
        return len(levels) == 1 or bool(levels[-1].clause)

    def _abandon(self, levels: list[_Level]) -> None:
        while levels[-1].is_case:
            self.broken.append(self._tokens[levels.pop().opening])

    def _close(self, levels: list[_Level], at: int) -> None:
        if (level := levels.pop()).clause:
            self._end_item(level, at)
        levels[-1].cases += level.cases
        levels[-1].has_choice |= level.has_choice

    def _close_case(self, levels: list[_Level], end: int) -> None:
        level, tokens = levels.pop(), self._tokens
        marks = [level.opening, *level.marks, end]
        subject, *parts = (tokens[one + 1 : other] for one, other in pairwise(marks))
        if not (re.fullmatch("(WHENTHEN)+(ELSE)?", "".join(map(self._word, level.marks))) and all(parts)):
            self.broken.append(tokens[level.opening])
            return
        query = max(at for at, each in enumerate(levels) if each.clause or not at)
        is_operand = levels[query].clause not in ("", *_LISTS) or any(
            each.is_call or (each.is_case and self._word(each.marks[-1] if each.marks else -1) not in ("THEN", "ELSE"))
            for each in levels[query + 1 :]
        )
        arms = list(map(Arm, parts[::2], parts[1::2]))
        case = CaseSite(tokens[level.opening : end + 1], subject, arms, len(parts) % 2 == 1, is_operand, self._filtered)
        for inner in level.cases:
            part = sum(tokens[each].start < inner.tokens[0].start for each in level.marks) - 1
            if part >= 0 and self._word(level.marks[part]) != "WHEN":
                # An aggregate or a window in between would give it other rows than those that the outer one tests.
                is_whole = len(parts[part]) - len(inner.tokens) == 2 * parts[part].index(inner.tokens[0])
                inner.within = (case, part // 2) if is_whole and not inner.is_operand else None
        self.cases.append(case)
        levels[-1].cases.append(case)

    def _end_item(self, level: _Level, end: int) -> None:
        if level.clause in _LISTS or not (level.clause or level.opening >= 0):
            if level.cases or level.has_choice:
                self.columns.append(ColumnSite(*self._named(level, end), level.cases, self._tokens))
        else:
            self.columns += (ColumnSite("", each.tokens, [each], self._tokens) for each in level.cases)
        level.item, level.cases, level.has_choice = end + 1, [], False

    def _named(self, level: _Level, end: int) -> tuple[str, list[Token]]:
        start, tokens = level.item, self._tokens
        while self._word(start) in ("DISTINCT", "ALL", "TOP"):
            start += 1 if self._word(start) != "TOP" else 4 if self._word(start + 1) == "(" else 2
        if self._word(end - 2) == "AS":
            return tokens[end - 1].text, tokens[start : end - 2]
        if self._word(end - 2) in ("END", ")") and re.match(r"""(?!END$)[\w"`\[]""", self._word(end - 1)):
            return tokens[end - 1].text, tokens[start : end - 1]
        sign = start + {"@": 2}.get(self._word(start), 3 if self._word(start + 1) == "." else 1)
        if self._word(sign) in ("=", ":=") and (level.clause != "SELECT" or self.is_tsql):
            return tokens[sign - 1].text, tokens[sign + 1 : end]
        return "", tokens[start:end]


def _every_token(text: str, dialect: SourceDialect) -> list[Token]:
    """Also those of a routine's body, and those after a command such as PRINT, which sqlglot takes for one text."""
    text = _ROUTINE_BODY.sub(lambda found: found[0].replace(found[1], ";".ljust(len(found[1]))), text)
    commands = commands_of(dialect)
    while True:
        tokens, letters = tokens_of(text, dialect), list(text)
        for command, rest in pairwise(tokens):
            if command.token_type in commands and rest.token_type is TokenType.STRING:
                letters[command.start : command.end + 1] = ";".ljust(command.end + 1 - command.start)
        if (opened := "".join(letters)) == text:
            return tokens
        text = opened
