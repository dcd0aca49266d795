"""Count mitoses in the hotspot of an H&E whole slide.

Names are loaded on first use, so that the command line starts at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mitocount.adaptation.adapting import adapt as adapt
    from mitocount.adaptation.evidence import Review as Review
    from mitocount.api import count as count
    from mitocount.api import detect as detect
    from mitocount.api import rescore as rescore
    from mitocount.api import save as save
    from mitocount.base.errors import MitocountError as MitocountError
    from mitocount.evaluation.evaluating import compare as compare
    from mitocount.evaluation.evaluating import evaluate as evaluate
    from mitocount.models.foreign import model_from as model_from
    from mitocount.results.bounds import review_order as review_order
    from mitocount.results.cases import case_of as case_of
    from mitocount.results.drawing import figures_table as figures_table
    from mitocount.results.paging import next_page as next_page
    from mitocount.results.result import Result as Result
    from mitocount.review.verdicts import apply_verdicts as apply_verdicts
    from mitocount.review.verdicts import submit as submit
    from mitocount.scoring.hotspot import hotspot as hotspot

_HOMES = {
    "MitocountError": "base.errors",
    "Result": "results.result",
    "Review": "adaptation.evidence",
    "adapt": "adaptation.adapting",
    "apply_verdicts": "review.verdicts",
    "case_of": "results.cases",
    "compare": "evaluation.evaluating",
    "count": "api",
    "detect": "api",
    "evaluate": "evaluation.evaluating",
    "figures_table": "results.drawing",
    "hotspot": "scoring.hotspot",
    "model_from": "models.foreign",
    "next_page": "results.paging",
    "rescore": "api",
    "review_order": "results.bounds",
    "save": "api",
    "submit": "review.verdicts",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mitocount' has no attribute {name!r}")
    if name != "MitocountError":
        importlib.import_module("mitocount.base.memory").fit_address_limit()
    return getattr(importlib.import_module(f"mitocount.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
