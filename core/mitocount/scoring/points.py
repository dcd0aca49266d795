"""Bare points from another tool: their hotspot and score, or figures to count a slide with."""

import math
import warnings
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from mitocount.annotations.classes import may_be_mitosis, meaning
from mitocount.annotations.columns import is_confirmed, with_classes_from, with_stated_classes
from mitocount.annotations.formats import read_contents
from mitocount.annotations.images import of_slide
from mitocount.annotations.model import Annotation, SlideFrame
from mitocount.annotations.point_table import read_point_table
from mitocount.annotations.points import (
    as_points,
    coordinates_px,
    is_candidate,
    left_out,
    left_out_text,
    mitoses_of,
)
from mitocount.annotations.regions import Outline
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.text import listed
from mitocount.figures.figure import Figure, positions_px, scores_of, stable_id
from mitocount.hotspots.settings import SearchSettings
from mitocount.scoring.schemes import Scheme
from mitocount.scoring.tally import Tally, search_for, tally

_ONE_CELL_UM = 2


class UncountedWarning(UserWarning):
    """A file holds points of classes that the count leaves out."""


def points_of(
    points: Any,
    pixel_size: PixelSize,
    classes: Collection[str] = (),
    *,
    scores: ArrayLike | None = None,
    min_score: float | None = None,
    class_column: str | None = None,
) -> tuple[ArrayLike, ArrayLike | None]:
    """For `tally_points`, from a file, a DataFrame, figures or rows of x and y.

    `min_score` takes the place of the detector's threshold, so candidates take part. Verdicts stand.
    """
    is_figures = isinstance(points, Sequence) and all(isinstance(each, Figure) for each in points)
    is_table = hasattr(points, "to_csv") and all(isinstance(name, str) for name in points.columns)
    if not (is_figures or is_table or isinstance(points, str | Path)):
        return points, scores
    if is_figures and not isinstance(points, str):
        taken = [e for e in points if e.is_counted or (min_score is not None and e.verdict is None)]
        xy, own = positions_px(taken), np.where([e.is_confirmed for e in taken], 1, scores_of(taken))
    else:
        xy, own = read_points(
            points, pixel_size, classes, min_score, class_column, needs_scores=scores is None
        )
    if scores is not None and np.size(scores) != len(xy):
        raise MitocountError("scores", "they are not one for each point that counts", "Leave them out")
    return xy, own if scores is None else scores


def read_points(
    source: Any,
    pixel_size: PixelSize,
    classes: Collection[str] = (),
    min_score: float | None = None,
    class_column: str | None = None,
    *,
    needs_scores: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """The positions and confidences of the mitoses in a file or a DataFrame."""
    if isinstance(source, str | Path):
        subject = Path(source)
        drawn = of_slide(read_contents(subject, pixel_size, measurements=False), None, subject).annotations
    else:
        subject = Path("the DataFrame")
        table = read_point_table(subject, pixel_size, measurements=False, text=source.to_csv(index=False))
        drawn = with_stated_classes(of_slide(table, None, subject).annotations)
    points, candidates = _picked(drawn, subject, classes, class_column)
    points += candidates if min_score is not None else []
    scores = np.array([math.nan if is_confirmed(each) else _score(each) for each in points], float)
    if min_score is not None and needs_scores and points and all(math.isnan(_score(e)) for e in points):
        raise MitocountError(
            subject, "its points have no confidences", "Leave out --min-score, or add a column headed score"
        )
    # Among scored points, one without a score was put there by a person.
    return coordinates_px(points), np.nan_to_num(scores, nan=np.nanmax([1, *scores]))


def read_figures(
    path: str | Path,
    slide: SlideFrame,
    classes: Collection[str] = (),
    *,
    min_score: float | None = None,
    class_column: str | None = None,
) -> list[Figure]:
    """Another detector's points, best first. Those under its threshold, or `min_score`, are candidates."""
    path = Path(path)
    drawn = of_slide(read_contents(path, slide=slide), slide.name, path).annotations
    calls, candidates = _picked(drawn, path, classes, class_column)
    points = calls + candidates
    xy, scores = coordinates_px(points), np.array([_score(each) for each in points], float)
    if (off := ((xy < 0) | (xy > slide.size_px)).any(1)).any():
        raise MitocountError(
            path,
            "{:,} of its points lie off the slide ({} × {} px), such as x={:.0f}, y={:.0f}".format(
                off.sum(), *slide.size_px, *xy[off][0]
            ),
            "Give this slide's points, in level-0 pixels as QuPath shows them",
        )
    if (odd := (scores < 0) | (scores > 1)).any():
        raise MitocountError(
            path, f"the confidence {scores[odd][0]:g} is not from 0 to 1", "Scale the scores, or remove them"
        )
    if min_score is not None and points and np.isnan(scores).all():
        raise MitocountError(path, "its points have no confidences", "Leave out --min-score")
    is_call = np.arange(len(points)) < len(calls) if min_score is None else ~(scores < min_score)
    figures: dict[tuple[float, float], Figure] = {}
    for at in np.lexsort((-np.nan_to_num(scores, nan=1), ~is_call)).tolist():
        x, y = xy[at].tolist()
        figures.setdefault(
            (x, y),
            Figure(
                id=stable_id("given", x, y),
                x_px=x,
                y_px=y,
                score=None if np.isnan(scores[at]) else scores[at],
                label="mitosis" if is_call[at] else "candidate",
                atypical=_atypical(points[at]),
            ),
        )
    _note_doubles([each for each in figures.values() if each.label == "mitosis"], slide.pixel_size, path)
    return list(figures.values())


def _note_doubles(calls: Sequence[Figure], pixel_size: PixelSize, path: Path) -> None:
    """A tool that works in overlapping tiles may list a cell once for each."""
    from scipy.spatial import KDTree

    xy_um = positions_px(calls) * pixel_size.um
    if doubles := int((KDTree(xy_um).query(xy_um, [2])[0] < _ONE_CELL_UM).sum()):
        doubt = f"{doubles:,} points lie within {_ONE_CELL_UM} µm of another, and each is counted"
        warnings.warn(f"{path.name}: {doubt}; check for cells listed twice", UncountedWarning, stacklevel=4)


def _picked(
    drawn: list[Annotation], path: Path, classes: Collection[str], class_column: str | None
) -> tuple[list[Annotation], list[Annotation]]:
    """The mitoses, and the candidates that have a confidence."""
    if class_column:
        drawn = with_classes_from(class_column, drawn, path)
    points = mitoses_of(drawn, path, classes)
    if len(xy := coordinates_px(points)) > 1 and ((xy > 0) & (xy < 1)).all():
        raise MitocountError(path, "its coordinates all lie between 0 and 1", "Give them in level-0 pixels")
    others = {label: n for label, n in left_out(drawn, classes).items() if meaning(label) != "candidate"}
    if not classes and (doubtful := listed(filter(may_be_mitosis, others))):
        raise MitocountError(
            path, f"points classed as {doubtful} may be mitoses too", "Name each class to count with --class"
        )
    if others:
        warnings.warn(f"{path.name}: {left_out_text(others)}", UncountedWarning, stacklevel=5)
    unjudged = () if classes else as_points(filter(is_candidate, drawn))
    return points, [each for each in unjudged if not math.isnan(_score(each))]


def _score(point: Annotation) -> float:
    return point.measurements.get("score", math.nan)


def _atypical(point: Annotation) -> float | None:
    with suppress(KeyError, ValueError):
        chance = float(point.measurements.get("atypical") or point.metadata["atypical"])
        return chance if 0 <= chance <= 1 else None
    return 1.0 if meaning(point.label or "") == "atypical" else None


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
    if outline and len(xy) and not shapely.intersects_xy(outline.polygon_px, xy).any():
        doubt = f"all {len(xy):,} points lie outside the outline; check that both are of one slide"
        warnings.warn(doubt, UncountedWarning, stacklevel=3)
    search = search_for(scheme, settings, pixel_size.to_um(outline.polygon_px) if outline else None)
    by_score = np.argsort(-values, kind="stable")
    xy, first = np.unique(xy[by_score], axis=0, return_index=True)
    spots = search.hotspots(xy * pixel_size.um, values[by_score][first], settings.runners_up)
    return tally(search, spots, xy, pixel_size, scheme)
