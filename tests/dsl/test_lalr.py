"""The parser's tables, which are kept between runs."""

import os
from pathlib import Path

import pytest
from lark import Lark, Token

from rulec.dsl import lalr
from rulec.dsl.syntax import grammar_text
from tests.conftest import ROOT

GRAMMAR = 'start: "a"+'


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(lalr, "_BYTECODE", tmp_path / "lalr.pyc")
    return tmp_path


def test_tables_are_built_once_for_each_grammar(folder, monkeypatch):
    lalr.lalr_parser(GRAMMAR)
    lalr.lalr_parser('start: "b"')
    monkeypatch.setattr(lalr.Lark, "__init__", None)
    assert lalr.lalr_parser(GRAMMAR).parse("aa").tokens == ["a", "a"]
    assert lalr.lalr_parser('start: "b"').parse("b").tokens == ["b"]


def test_tables_are_no_more_open_than_the_code(folder):
    usual = os.umask(0)
    try:
        lalr.lalr_parser(GRAMMAR)
    finally:
        os.umask(usual)
    assert [each.stat().st_mode for each in folder.iterdir()] == [Path(lalr.__file__).stat().st_mode]


def test_damaged_tables_are_built_again(folder):
    lalr.lalr_parser(GRAMMAR)
    (kept,) = folder.iterdir()
    kept.write_bytes(kept.read_bytes()[:100])
    assert lalr.lalr_parser(GRAMMAR).parse("a").data == "start"
    assert kept.stat().st_size > 100


def test_a_parser_needs_no_place_for_its_tables(folder):
    folder.rmdir()
    assert lalr.lalr_parser(GRAMMAR).parse("a").data == "start"


def as_ours(tree):
    tokens = [(each.type, str(each)) for each in tree.children if isinstance(each, Token)]
    nodes = [as_ours(each) for each in tree.children if not isinstance(each, Token)]
    return tree.data, tree.meta.start_pos, tree.meta.end_pos, tokens, nodes


def as_is(node):
    tokens = [(each.type, str(each)) for each in node.tokens]
    return node.data, node.start_pos, node.end_pos, tokens, list(map(as_is, node.nodes))


@pytest.mark.parametrize(
    ("addition", "files"), [("", "examples/*.rules"), ("legacy.lark", "tests/data/format-[12]*.rules")]
)
def test_nodes_hold_what_larks_own_do(addition, files):
    grammar = grammar_text() + (addition and grammar_text(addition))
    ours, theirs = lalr.lalr_parser(grammar), Lark(grammar, parser="lalr", propagate_positions=True)
    texts = [each.read_text(encoding="utf-8") for each in ROOT.glob(files)]
    assert texts
    for text in texts:
        assert as_is(ours.parse(text)) == as_ours(theirs.parse(text))
