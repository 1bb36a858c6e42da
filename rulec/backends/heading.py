"""What the comment at the top of an emitted file says."""

import re
from collections.abc import Collection
from pathlib import PurePath

from rulec.core.fingerprint import logic_hash
from rulec.core.model import Model, Policy


def inert(text: str) -> str:
    """Without whatever could end a comment, or mean something inside one to Jinja, HTML or a database's client."""
    return re.sub(r"[^\w .,:=()+-]", "_", text)


def owner_and_version(policy: Policy) -> list[str]:
    return [f"{word}: {text}" for word, text in (("Owner", policy.owner), ("Version", policy.version)) if text]


def supplied_inputs(rules: Model, written_back: Collection[str] = ()) -> list[str]:
    """A sentence for each input that SQL defines, and that the code does not work out."""
    return [
        f"The caller supplies {each.name} as a column. The rules define it in the SQL of {each.sql.dialect}."
        for each in rules.used_features
        if each.sql and each.name not in written_back
    ]


def heading(rules: Model, file: str | None, written_back: Collection[str] = ()) -> list[str]:
    """Users' text starts on the third line, since Python takes `coding=` on the first two for an encoding."""
    lines = [
        "Compiled by rulec. To change it, edit the .rules file and compile that again.",
        f"Logic, SHA-256: {logic_hash(rules)}",
    ]
    named = [f"Policy: {rules.policy.title}"] if rules.policy.title else []
    lines += [inert(each).rstrip() for each in (*named, *owner_and_version(rules.policy))]
    lines += map(inert, supplied_inputs(rules, written_back))
    return lines + ([f"Source: {inert(PurePath(file).name)}"] if file else [])
