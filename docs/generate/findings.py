"""Each finding's meaning and example, with what `check` says of that example today."""

import tomllib
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import rulec
from docs.generate.markdown import block
from rulec.audit.check_sql import check_sql
from rulec.backends.sql.dialects import dialect_named
from rulec.core.findings import Code
from rulec.core.progress import no_progress

_HERE = Path(__file__).parent


def text():
    entries = tomllib.loads((_HERE / "findings.toml").read_text(encoding="utf-8"))
    parts = []
    for severity in ("warning", "note"):
        parts.append(f"## {severity.title()}s")
        parts += (_entry(code, **entries[code]) for code in Code if code.severity == severity)
    return "\n\n".join(parts)


def _of_sql(text, dialect):
    with TemporaryDirectory() as folder:
        (path := Path(folder, "model.sql")).write_text(text)
        return check_sql([path], dialect_named(dialect), True, no_progress)


def _entry(code, means, rules, data=None, dialect=None, **options):
    with warnings.catch_warnings(action="ignore", category=rulec.RulecWarning):
        review = (
            _of_sql(rules, dialect)
            if dialect
            else rulec.parse(rules).check(data and _HERE.parents[1] / data, **options)
        )
    message = next(each.diagnostic.message for each in review.findings if each.code is code)
    return f"### {code}\n\n{means.strip()}\n\n" + block([rules.strip(), "", f"{code.severity}[{code}]: {message}"])
