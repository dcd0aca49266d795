"""Names, lists and columns as people read and write them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache


def aligned(rows: Sequence[Sequence[object]]) -> str:
    """Names to the left and numbers to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in cells)


def listed(names: Iterable[str], most: int = 5) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def case_key(case: str) -> str:
    """The same for P1 and p1, which must not pass for two patients."""
    return "".join(unicodedata.normalize("NFC", case).casefold().split())


@lru_cache(4096)
def plain(name: str) -> str:
    """A heading or class name without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold().replace("\u03bc", "u"))
