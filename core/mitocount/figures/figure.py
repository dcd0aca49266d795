"""Figures, and keeping people's verdicts on them."""

import uuid
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import shapely
from pydantic import Field

from mitocount.base.documents import Record
from mitocount.base.frames import PixelSize
from mitocount.base.geometry import MAX_COORDINATE_PX

Verdict = Literal["confirmed", "atypical", "rejected", "unsure"]

_NAMESPACE = uuid.UUID("6f1c8a52-3b7e-4d09-9a41-c5e2d7b80f63")


class Figure(Record):
    id: str = Field(pattern=r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")
    x_px: float = Field(ge=-MAX_COORDINATE_PX, le=MAX_COORDINATE_PX)
    y_px: float = Field(ge=-MAX_COORDINATE_PX, le=MAX_COORDINATE_PX)
    score: float | None = Field(None, ge=0, le=1)
    label: Literal["mitosis", "candidate"] = "mitosis"
    atypical: float | None = Field(None, ge=0, le=1)  # the chance of that, if it is a mitosis
    verdict: Verdict | None = None
    # The class that gave the verdict in QuPath, where it says more than ours, as Apoptosis does.
    own_class: str | None = Field(None, max_length=1000, exclude_if=lambda name: name is None)
    # So that storing can tell a verdict that was taken back from one that would be lost.
    taken_back: bool = Field(False, exclude_if=lambda taken_back: not taken_back)
    # An annotation is a point of the user's own in QuPath, which we count but do not draw.
    origin: Literal["detector", "person", "annotation"] = "detector"

    @property
    def is_confirmed(self) -> bool:
        return self.verdict in ("confirmed", "atypical")

    @property
    def is_counted(self) -> bool:
        return self.is_confirmed or (self.verdict is None and self.label == "mitosis")

    @property
    def is_peoples_work(self) -> bool:
        return self.verdict is not None or self.origin != "detector"


class SlideFigures(tuple[Figure, ...]):
    """A result's figures. They know their pixel size, so `hotspot(result.figures)` needs no `mpp`."""

    pixel_size: PixelSize


def stable_id(*parts: object) -> str:
    return str(uuid.uuid5(_NAMESPACE, " ".join(map(str, parts))))


def positions_px(figures: Iterable[Figure]) -> np.ndarray:
    return np.array([(each.x_px, each.y_px) for each in figures], float).reshape(-1, 2)


def scores_of(figures: Iterable[Figure]) -> np.ndarray:
    return np.array([1.0 if each.score is None else each.score for each in figures], float)


def pair_up(
    a: Sequence[Figure], b: Sequence[Figure], pixel_size: PixelSize, radius_um: float
) -> dict[int, int]:
    if not a or not b:
        return {}
    from mitocount.figures.matching import match_points

    return dict(
        match_points(positions_px(a) * pixel_size.um, positions_px(b) * pixel_size.um, radius_um).tolist()
    )


def keep_peoples_work(
    earlier: Iterable[Figure], detected: Sequence[Figure], pixel_size: PixelSize
) -> list[Figure]:
    """The new detections, where each judged or added figure takes the place of the one on its cell."""
    kept = [each for each in earlier if each.is_peoples_work]
    pairs = pair_up(kept, detected, pixel_size, MERGE_RADIUS_UM)
    for old, new in pairs.items():
        if kept[old].origin == "detector":
            found = detected[new]
            kept[old] = kept[old].but(score=found.score, label=found.label, atypical=found.atypical)
    # The user may delete an annotation again, so the detection under it must stay.
    taken = {new for old, new in pairs.items() if kept[old].origin != "annotation"}
    marked = {new: kept[old].verdict for old, new in pairs.items() if kept[old].origin == "annotation"}
    kept = [each for old, each in enumerate(kept) if each.origin != "annotation" or old not in pairs]
    ids = {each.id for each in kept}
    return kept + [
        each.but(verdict=marked[new]) if new in marked else each
        for new, each in enumerate(detected)
        if new not in taken and each.id not in ids
    ]


# Wide enough that the two halves of a dividing cell are mostly one figure.
MERGE_RADIUS_UM = 10.0


def distinct(xy_um: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Indices, best first, of the peaks that have no better one close by.

    A beaten peak still beats others, so a peak's fate depends on its neighbours alone and not on
    how much else of the slide was scanned.
    """
    order = np.lexsort((*xy_um.T, -scores))
    points = shapely.points(xy_um[order])
    one, other = shapely.STRtree(points).query(points, "dwithin", MERGE_RADIUS_UM)
    return np.delete(order, one[other < one])
