"""Users' text in GitHub's Markdown, where it has to stay text."""

import re

# What Markdown would act on. An underscore within a word, and a sign before a space or =, are safe.
_MARKUP = re.compile(r"[\\`*\[\]|&~$@]|<(?![ =])|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")
# Where a backslash keeps a line from being a heading, a quote or a list.
_BLOCK_MARK = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[-+=>#]))")


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.splitlines()))


def escaped_line(text: str) -> str:
    """For text that starts a line."""
    return _BLOCK_MARK.sub(r"\1\\", escaped(text).strip(), count=1)


def fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
