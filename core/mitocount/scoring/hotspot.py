"""`mitocount.hotspot`. It stands apart from the other calls, so that it loads no slide reader or network."""

from collections.abc import Collection
from pathlib import Path

from numpy.typing import ArrayLike

from mitocount.annotations.roles import ClassRoles
from mitocount.annotations.tumor import Tumor, load_outline
from mitocount.base.documents import validating
from mitocount.base.frames import PixelSize
from mitocount.hotspots.settings import SearchSettings
from mitocount.scoring.points import read_points, tally_points
from mitocount.scoring.schemes import Scheme, load_scheme
from mitocount.scoring.tally import Tally


def hotspot(
    points: str | Path | ArrayLike,
    *,
    mpp: float | PixelSize,
    scores: ArrayLike | None = None,
    min_score: float | None = None,
    classes: Collection[str] = (),
    tumor: Tumor = None,
    tumor_classes: Collection[str] = (),
    class_roles: ClassRoles = None,
    scheme: str | Path | Scheme = "nottingham",
    area_mm2: float | None = None,
    **search: object,
) -> Tally:
    """The hotspot of a point file, or of rows of x and y in pixels."""
    with validating("the hotspot options"):
        settings = SearchSettings.model_validate({key: each for key, each in search.items() if each is not None})
    pixel_size, scheme = PixelSize.given(mpp), load_scheme(scheme, area_mm2)
    outline = load_outline(tumor, tumor_classes, class_roles=class_roles)
    if isinstance(points, str | Path):
        points, scores = read_points(Path(points), pixel_size, classes, needs_scores=min_score is not None)
    return tally_points(points, scores, min_score, pixel_size, scheme, settings, outline)
