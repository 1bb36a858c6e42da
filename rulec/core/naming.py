"""Names for generated columns."""

from collections.abc import Callable


def free_name(name: str, suffix: str, is_taken: Callable[[str], bool]) -> str:
    while is_taken(name):
        name += suffix
    return name
