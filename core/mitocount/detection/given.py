"""Another tool's points in place of detections."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace

from mitocount.figures.figure import Figure
from mitocount.models.folder import Model
from mitocount.models.foreign import model_from


def model_for_given(name: str, figures: Sequence[Figure]) -> Model:
    """It finds nothing, yet has the tissue checked for blur and ink. Its hash is that of the points."""
    model = model_from(lambda _: [], name=re.sub(r"[^\w.-]", "_", f"points-of-{name}")[:64])
    digest = hashlib.sha256(repr([(f.x_px, f.y_px, f.score, f.label) for f in figures]).encode()).hexdigest()
    return replace(model, config=model.config.but(detector=model.config.detector.but(sha256=digest)))
