"""The Pygments lexer, and the TextMate grammar on VS Code's own engine, against the Lark grammar."""

import json
import tomllib
from importlib.metadata import EntryPoint

import pytest
from lark import Lark
from pygments.token import Comment, Keyword, Number, String

from rulec.backends.trial import run_on_node
from rulec.dsl.highlighting import RulesLexer
from rulec.dsl.syntax import grammar_text
from tests.conftest import ROOT
from tests.support.npm import required_package

EXTENSION = ROOT / "editors" / "vscode"
_PROGRAM = """
import { createRequire } from "node:module";
import { readFileSync } from "node:fs";
const [engine, regexes, grammar, lines] = %s;
const require = createRequire(engine + "/");
const textmate = require(engine), oniguruma = require(regexes);
await oniguruma.loadWASM(readFileSync(regexes + "/release/onig.wasm"));
const registry = new textmate.Registry({ onigLib: Promise.resolve(oniguruma), loadGrammar: async () => grammar });
const loaded = await registry.loadGrammar(grammar.scopeName);
const pieces = (line) =>
  loaded.tokenizeLine(line).tokens.map((t) => [line.slice(t.startIndex, t.endIndex), t.scopes.at(-1)]);
console.log(JSON.stringify(lines.flatMap(pieces)));
"""
_KINDS = {"keyword.control": Keyword, "comment": Comment, "string": String, "constant.numeric": Number}


def by_pygments(text):
    found = RulesLexer().get_tokens(text)
    return [(piece, name) for token, piece in found for name, kind in _KINDS.items() if token in kind]


def by_textmate(text):
    manifest = json.loads((EXTENSION / "package.json").read_bytes())
    grammar = json.loads((EXTENSION / manifest["contributes"]["grammars"][0]["path"]).read_bytes())
    packages = [str(required_package(each)) for each in ("vscode-textmate", "vscode-oniguruma")]
    found = run_on_node(_PROGRAM % json.dumps([*packages, grammar, text.split("\n")]), "the grammar")
    return [(piece, name) for piece, scope in found for name in _KINDS if scope.startswith(name)]


@pytest.mark.parametrize("coloured", [by_pygments, by_textmate])
def test_every_keyword_of_the_grammar_is_coloured(coloured):
    patterns = [each.pattern for each in Lark(grammar_text(), parser="lalr").terminals if "i" in each.pattern.flags]
    words = [each.value.removesuffix(r"\b").replace(r"\s+", " ").upper() for each in patterns]
    assert len(words) > 60 and coloured("\n".join(words)) == [(each, "keyword.control") for each in words]


@pytest.mark.parametrize("coloured", [by_pygments, by_textmate])
def test_names_and_texts_are_no_keywords(coloured):
    line = 'if SCORE > 1e3 AND total IN (more, "IF #\\"") AND `OR` = été2 THEN r2 = 2024-03-01 # IF "x'
    assert [piece for piece, _ in coloured(line)] == [
        "if", "1e3", "AND", "IN", '"IF #\\""', "AND", "THEN", "2024-03-01", '# IF "x',
    ]  # fmt: skip


def test_the_entry_point_leads_to_the_lexer():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    (value,) = project["entry-points"]["pygments.lexers"].values()
    assert EntryPoint("rules", value, "pygments.lexers").load() is RulesLexer
