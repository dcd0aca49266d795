"""The hotspot and score of bare points."""

import math
import warnings
from collections.abc import Collection
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from mitocount.annotations.classes import may_be_mitosis, meaning
from mitocount.annotations.formats import read_annotations
from mitocount.annotations.points import coordinates_px, left_out, left_out_text, mitoses_of
from mitocount.annotations.regions import Outline
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.text import listed
from mitocount.hotspots.settings import SearchSettings
from mitocount.scoring.schemes import Scheme
from mitocount.scoring.tally import Tally, search_for, tally


class UncountedWarning(UserWarning):
    """A file holds points of classes that the count leaves out."""


def read_points(
    path: Path, pixel_size: PixelSize, classes: Collection[str] = (), *, needs_scores: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The positions and scores of a file's mitoses."""
    annotations = read_annotations(path, pixel_size)
    if len(images := {each.image for each in annotations} - {None}) > 1:
        raise MitocountError(path, f"it holds points of {len(images)} images", "Give one slide's points")
    points = mitoses_of(annotations, path, classes)
    others = {
        label: n for label, n in left_out(annotations, classes).items() if meaning(label) != "candidate"
    }
    if not classes and (doubtful := listed(filter(may_be_mitosis, others))):
        raise MitocountError(
            path, f"points classed as {doubtful} may be mitoses too", "Name each class to count with --class"
        )
    if others:
        warnings.warn(f"{path.name}: {left_out_text(others)}", UncountedWarning, stacklevel=3)
    scores = np.array([each.measurements.get("score", math.nan) for each in points], float)
    if needs_scores and len(points) and np.isnan(scores).all():
        raise MitocountError(
            path, "its points have no scores", "Leave out --min-score, or add a score column"
        )
    # Among scored points, one without a score was put there by a person.
    return coordinates_px(points), np.nan_to_num(scores, nan=np.nanmax([1, *scores]))


def tally_points(
    xy_px: ArrayLike,
    scores: ArrayLike | None,
    min_score: float | None,
    pixel_size: PixelSize,
    scheme: Scheme,
    settings: SearchSettings,
    outline: Outline | None,
) -> Tally:
    """Points at exactly the same place are one cell, listed twice."""
    xy = np.asarray(xy_px, float)
    xy = xy if xy.size else xy.reshape(0, 2)
    values = np.ones(len(xy)) if scores is None else np.asarray(scores, float)
    if xy.ndim != 2 or xy.shape[1] != 2 or values.shape != (len(xy),) or not np.isfinite(values).all():
        raise MitocountError(
            "the points", "they are not rows of x and y, each with one finite score", "Correct them"
        )
    if min_score is not None:
        if scores is None or math.isnan(min_score):
            raise MitocountError("--min-score", "it needs scores and a number", "Give both, or leave it out")
        xy, values = xy[values >= min_score], values[values >= min_score]
    search = search_for(scheme, settings, pixel_size.to_um(outline.polygon_px) if outline else None)
    by_score = np.argsort(-values, kind="stable")
    xy, first = np.unique(xy[by_score], axis=0, return_index=True)
    spots = search.hotspots(xy * pixel_size.um, values[by_score][first], settings.runners_up)
    return tally(search, spots, xy, pixel_size, scheme)
