"""The parser's tables, which are kept between runs."""

import os
from pathlib import Path

import pytest

from rulec.dsl import lalr

GRAMMAR = 'start: "a"+'


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(lalr, "_BYTECODE", tmp_path / "lalr.pyc")
    return tmp_path


def test_tables_are_built_once_for_each_grammar(folder, monkeypatch):
    built = [lalr.lalr_parser(GRAMMAR).parse("aa"), lalr.lalr_parser('start: B\nB: "b"').parse("b")]
    monkeypatch.setattr(lalr.Lark, "__init__", None)
    assert [lalr.lalr_parser(GRAMMAR).parse("aa"), lalr.lalr_parser('start: B\nB: "b"').parse("b")] == built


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
