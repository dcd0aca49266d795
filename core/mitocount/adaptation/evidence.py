"""What a signed review says about the figures that a model lists on its slide."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from mitocount.figures.figure import Figure, positions_px, scores_of
from mitocount.models.peaks import logit
from mitocount.results.result import Result
from mitocount.slides.source import PixelSource

_CELL_UM, _REACH_UM = 100, 400
_SUREST = 1 - 1e-4  # confidences are stored to four places


class Review(NamedTuple):
    result: Result
    pixels: Callable[[], AbstractContextManager[PixelSource]] | None = None
    case: str | None = None  # if not the result's


@dataclass(frozen=True)
class Evidence:
    """Each array has a row for each figure, or for each of a sample of them."""

    xy_um: np.ndarray
    logits: np.ndarray  # by the model that is being adapted
    offered: np.ndarray  # whether that model lists it at all
    called: np.ndarray  # and whether it calls it a mitosis
    shown: np.ndarray  # the logit that chose the reviewer's pages
    surroundings: np.ndarray  # two measures of how active the tumour around it looks
    verdicts: np.ndarray  # 1, 0, or NaN where nobody judged it
    weights: np.ndarray  # how many figures of the slide it stands for

    @property
    def judged(self) -> np.ndarray:
        return ~np.isnan(self.verdicts)

    def rows(self, chosen: np.ndarray, weights: np.ndarray | float = 1) -> "Evidence":
        part = Evidence(*(getattr(self, each.name)[chosen] for each in fields(self)))
        return replace(part, weights=part.weights * weights)


def logits_of(scores: np.ndarray | float) -> np.ndarray:
    return logit(np.clip(scores, 1 - _SUREST, _SUREST))


def listed_figures(result: Result) -> list[Figure]:
    """The detector's own. One that the reviewer was unsure of teaches nothing."""
    return [each for each in result.figures if each.origin == "detector" and each.verdict != "unsure"]


def evidence_of(result: Result) -> Evidence:
    """For the model that the result was counted with."""
    figures = listed_figures(result)
    xy_um, scores = positions_px(figures) * result.pixel_size.um, scores_of(figures)
    return Evidence(
        xy_um,
        logits_of(scores),
        np.ones(len(figures), bool),
        scores >= result.model.mitosis_threshold,
        logits_of(scores),
        surroundings(xy_um, scores),
        np.array([each.is_confirmed if each.verdict else np.nan for each in figures], float),
        np.ones(len(figures)),
    )


def surroundings(xy_um: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Logs of the other figures' summed and mean confidence nearby, against the slide's usual."""
    if len(xy_um) < 2:
        return np.zeros((len(xy_um), 2))
    columns, rows = ((xy_um - xy_um.min(0)) // _CELL_UM).astype(int).T
    radius = 3 * _REACH_UM // _CELL_UM
    kernel = np.exp(-np.square(np.arange(-radius, radius + 1) * _CELL_UM / _REACH_UM) / 2)

    def nearby(values: np.ndarray) -> np.ndarray:
        grid = np.zeros((rows.max() + 1, columns.max() + 1))
        np.add.at(grid, (rows, columns), values)
        return (
            cv2.sepFilter2D(grid, -1, kernel, kernel, borderType=cv2.BORDER_CONSTANT)[rows, columns] - values
        )

    summed, number = nearby(scores) + 1, nearby(np.ones(len(scores))) + 1 / max(scores.mean(), 1e-4)
    logs = np.log(np.column_stack([summed, summed / number]))
    return logs - logs.mean(0)


def offered_share(results: Sequence[Result], usual: float) -> float:
    """Of all mitoses, those that the detector lists. Only reviewers who add the rest can show it."""
    counts = []
    for result in results:
        confirmed = [each for each in result.figures if each.is_confirmed]
        inside = shapely.intersects_xy(result.hotspot.polygon_px, positions_px(confirmed))
        listed = np.array([each.origin == "detector" for each in confirmed], bool)
        counts.append(((inside & listed).sum(), (inside & ~listed).sum(), result.looked_over))
    found, added, looked = np.transpose(counts)
    seen = found @ looked + 10 * usual  # what is usual weighs as ten mitoses do
    where_searched = seen / (seen + added[looked > 0].sum() + 10 * (1 - usual))
    return float(min(where_searched, (found.sum() + 1) / (found.sum() + added.sum() + 1)))
