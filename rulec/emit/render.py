"""The Jinja2 environment of the back ends. Users' text only ever enters as data, already quoted."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

LINE_WIDTH = 100


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("rulec.emit"),
        autoescape=select_autoescape(["html.j2"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def wrapped(items: list[str], start: str, indent: str = "    ") -> str:
    """A comma-separated list after `start`, broken between items where a line would grow too long."""
    lines = [start]
    for index, item in enumerate(items):
        text = item + "," * (index < len(items) - 1)
        if index and len(lines[-1]) + len(text) >= LINE_WIDTH:
            lines.append(indent + text)
        else:
            lines[-1] += " " * (index > 0) + text
    return "\n".join(lines)
