"""Each exported type has the public members that the reference gives it, and no others."""

import inspect
import re

import pytest

import rulec
from tests.conftest import ROOT


def documented_members(name):
    page = (ROOT / "docs" / "reference" / "python.md").read_text(encoding="utf-8")
    if name == "RuleSet":
        return set(re.findall(r"`rules\.(\w+)", page))
    if call := re.search(rf"`rulec\.{name}\((.*?)\)` \|", page):
        return {*re.findall(r"(?:^|, )(\w+)", call[1]), *re.findall(rf"`{name}\.(\w+)`", page)}
    # An entry ends at the next bullet, since those under it are about its parts.
    if entry := re.search(rf"\*\*`{name}`\*\*, from `.*?`:(.*?)\n *(- |\n)", page, re.DOTALL):
        shared = set() if name in ("Rule", "History") else {"to_dict"}
        return shared | notebook_members(name, page) | set(re.findall(r"`([a-z_]+)(?:\(\))?`", entry[1]))
    return set()


def notebook_members(name, page):
    row = re.search(rf"^\| `{name}` \|(.*)\|(.*)\|$", page, re.MULTILINE)
    cells = zip(("to_frame", "plot"), row.groups(), strict=True) if row else ()
    return {member for member, cell in cells if cell.strip()}


@pytest.mark.parametrize("name", [each for each in rulec.__all__ if each[0].isupper()])
def test_the_public_members_are_those_in_the_reference(name):
    exported = getattr(rulec, name)
    own = (each for each in exported.__mro__ if each.__module__.startswith("rulec."))
    members = {member for each in own for member in (*vars(each), *inspect.get_annotations(each))}
    assert {each for each in members if not each.startswith("_")} == documented_members(name)
