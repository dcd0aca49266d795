"""One image's truth and detections, and how they pair up."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import shapely
from pydantic import Field
from scipy.sparse import coo_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from mitocount.base.documents import Record
from mitocount.datasets.cases import CaseRow
from mitocount.datasets.dataset import Sample
from mitocount.datasets.layout import BOX_UM
from mitocount.figures.matching import HIT_RADIUS_UM, check_crowding, hits_by_rank

LEAST_IOU = 0.5
GROUPINGS = ("scanner", "tumor", "fold", "case")


class Rule(Record):
    """What counts as a hit."""

    by: Literal["distance", "iou"] = "distance"
    box_um: float = Field(BOX_UM, gt=0, le=100)  # around a point that has no box of its own

    def describe(self) -> str:
        if self.by == "distance":
            return f"within {HIT_RADIUS_UM} µm"
        return f"at an IoU of {LEAST_IOU} or more, with a {self.box_um:g} µm box around each point"

    def hits(self, truth: np.ndarray, found: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Which finds add a hit, from the highest score down. Rows are as in a `View`."""
        if self.by == "distance":
            return hits_by_rank(truth[:, :2], found[:, :2], scores)
        hits = np.zeros(len(found), bool)
        if not len(truth) or not len(found):
            return hits
        check_crowding(truth[:, :2], found[:, :2], self.box_um)
        marked, boxes = self._boxes(truth), self._boxes(found)
        rows, columns = shapely.STRtree(boxes).query(marked)
        shared = shapely.area(shapely.intersection(marked[rows], boxes[columns]))
        good = shared >= (LEAST_IOU - 1e-9) * (
            shapely.area(marked[rows]) + shapely.area(boxes[columns]) - shared
        )
        # A find costs its rank, and going without costs more, so the cheapest pairing prefers high scores.
        ranks, own = np.argsort(np.argsort(-scores, kind="stable")) + 1.0, np.arange(len(truth))
        costs = np.r_[ranks[columns[good]], np.full(len(truth), len(found) + 1)]
        places = np.array([np.r_[rows[good], own], np.r_[columns[good], len(found) + own]], np.int32)
        taken = min_weight_full_bipartite_matching(coo_array((costs, places)).tocsr())[1]
        hits[taken[taken < len(found)]] = True
        return hits

    def _boxes(self, rows: np.ndarray) -> np.ndarray:
        half = np.where(rows[:, 2:] > 0, rows[:, 2:], self.box_um) / 2
        return shapely.box(*(rows[:, :2] - half).T, *(rows[:, :2] + half).T)


class Fields(NamedTuple):
    """A slide's hotspot counts and their scores: by the truth, and by the model."""

    true_count: int
    automatic_count: int
    true_score: int
    score: int
    full_area: bool


@dataclass(frozen=True)
class View:
    """Rows are x, y, width and height in µm. A point's width and height are 0."""

    name: str
    truth: np.ndarray
    found: np.ndarray
    scores: np.ndarray
    called: np.ndarray  # which finds the model calls a mitosis
    groups: Mapping[str, str] = field(default_factory=dict)  # of `GROUPINGS`, where known
    pictures: Callable[[np.ndarray], list[bytes]] | None = None  # a JPEG of each place
    area_mm2: float | None = None  # of the tissue in which every mitosis is marked
    pixel_um: np.ndarray | None = None  # of the slide, where it is known
    slide: str = ""  # that this is a patch of
    corner_um: tuple[float, float] = (0, 0)  # on that slide
    fields: Fields | None = None

    def place(self, xy_um: np.ndarray) -> str:
        """Where on its slide a point is, as a viewer shows it."""
        xy, unit = xy_um + self.corner_um, "µm"
        if self.pixel_um is not None:
            xy, unit = xy / self.pixel_um, "px"
        return f"x {xy[0]:.0f}, y {xy[1]:.0f} {unit}"


def as_rows(xy_um: np.ndarray) -> np.ndarray:
    return np.pad(xy_um, [(0, 0), (0, 2)])


def groups_of(case: CaseRow | Sample | None) -> dict[str, str]:
    if case is None:
        return {}
    return {"case": case.case, "scanner": case.scanner, "tumor": case.tumor, "fold": str(case.fold or "")}
