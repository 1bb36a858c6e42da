"""How a long job tells where it is."""

from collections.abc import Callable

# Told the stage, the work done and the work in all.
Progress = Callable[[str, float, float], None]


def no_progress(stage: str, done: float, total: float) -> None:
    """The progress callback of a job that nobody watches."""
