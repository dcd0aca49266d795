"""How much a dataset holds."""

from collections.abc import Sequence

import numpy as np

from mitocount.base.text import aligned
from mitocount.datasets.dataset import Sample

_HEADINGS = {
    "cases": "Cases",
    "images": "Images",
    "complete_mm2": "Complete mm²",
    "mitoses": "Mitoses",
    "lookalikes": "Look-alikes",
    "unsure": "Unsure",
}

Census = dict[str, dict[str, float]]


def census(samples: Sequence[Sample]) -> Census:
    """For each fold or split, and for all."""
    parts = [f"fold {sample.fold}" if sample.fold else sample.split for sample in samples]
    chosen = {
        name: [s for s, part in zip(samples, parts, strict=True) if part == name] for name in sorted({*parts})
    }
    return {name: _counted(each) for name, each in (chosen | {"all": list(samples)}).items()}


def _counted(samples: Sequence[Sample]) -> dict[str, float]:
    return {
        "cases": len({each.case for each in samples}),
        "images": len(samples),
        "complete_mm2": round(sum(each.area_mm2 for each in samples if each.complete), 2),
        "mitoses": sum(len(each.mitoses_um) for each in samples),
        "lookalikes": sum(len(each.lookalikes_um) for each in samples),
        # One beyond the edge only stands for a neighbouring patch's mark.
        "unsure": sum(int(np.all((s.unsure_um >= 0) & (s.unsure_um < s.size_um), 1).sum()) for s in samples),
    }


def census_text(counts: Census) -> str:
    rows = ([name, *(f"{n:,}" for n in each.values())] for name, each in counts.items())
    return aligned([["", *_HEADINGS.values()], *rows])
