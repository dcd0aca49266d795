"""How long work tells its caller where it stands."""

from collections.abc import Callable

# Called with the stage, the steps done and the steps in all. Raising from it cancels the work.
Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """Report to nobody."""
