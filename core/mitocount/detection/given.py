"""Another tool's points in place of detections."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace

import shapely

from mitocount.base.errors import MitocountError
from mitocount.figures.figure import Figure, positions_px
from mitocount.figures.scan import Scan
from mitocount.models.folder import Model
from mitocount.models.foreign import model_from


def model_for_given(name: str, figures: Sequence[Figure]) -> Model:
    """It finds nothing, yet has the tissue checked for blur and ink. Its hash is that of the points."""
    model = model_from(lambda _: [], name=re.sub(r"[^\w.-]", "_", f"points-of-{name}")[:64])
    digest = hashlib.sha256(repr([(f.x_px, f.y_px, f.score, f.label) for f in figures]).encode()).hexdigest()
    return replace(model, config=model.config.but(detector=model.config.detector.but(sha256=digest)))


def with_given(scan: Scan, figures: Sequence[Figure]) -> Scan:
    """Points of another slide, or in another level's pixels, give themselves away by lying on glass."""
    on_glass = int((~shapely.intersects_xy(scan.tissue_px, positions_px(figures))).sum())
    if on_glass > len(figures) / 2:
        cause = f"{on_glass:,} of the {len(figures):,} given points lie on glass"
        raise MitocountError(scan.slide.name, cause, "Give this slide's points, in level-0 pixels")
    return scan.with_figures(list(figures))
