"""Fills the marked part of each page, and writes the TextMate grammar."""

import json
import re
from pathlib import Path

from docs.generate import commands, findings, python
from rulec.dsl.highlighting import textmate_grammar

REFERENCE = Path(__file__).parents[1] / "reference"
_TEXTMATE = Path(__file__).parents[2] / "editors" / "vscode" / "rulec.tmLanguage.json"
_PARTS = {"commands.md": commands.text, "python.md": python.text, "findings.md": findings.text}
_MARKED = re.compile(r"(?<=<!-- `make docs` writes this part. -->\n).*(?=<!-- End of that part. -->)", re.DOTALL)


def regenerated():
    pages = {_TEXTMATE: json.dumps(textmate_grammar(), indent=2) + "\n"}
    for name, part in _PARTS.items():
        before, after = _MARKED.split((REFERENCE / name).read_text(encoding="utf-8"))
        pages[REFERENCE / name] = f"{before}\n{part()}\n\n{after}"
    return pages
