"""Count mitoses in the hotspot of an H&E whole slide.

Names are loaded on first use, so that the command line starts at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mitocount.api import count, detect, hotspot, rescore, save
    from mitocount.base.errors import MitocountError
    from mitocount.results.bounds import review_order
    from mitocount.results.cases import case_of
    from mitocount.results.result import Result
    from mitocount.review.verdicts import apply_verdicts, submit

__all__ = [
    "MitocountError",
    "Result",
    "apply_verdicts",
    "case_of",
    "count",
    "detect",
    "hotspot",
    "rescore",
    "review_order",
    "save",
    "submit",
]
_HOMES = {
    "MitocountError": "base.errors",
    "Result": "results.result",
    "apply_verdicts": "review.verdicts",
    "case_of": "results.cases",
    "review_order": "results.bounds",
    "submit": "review.verdicts",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'mitocount' has no attribute {name!r}")
    if name != "MitocountError":
        importlib.import_module("mitocount.base.memory").fit_address_limit()
    return getattr(importlib.import_module(f"mitocount.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
