"""`mitocount.hotspot`. It stands apart from the other calls, so that it loads no slide reader or network."""

from collections.abc import Collection, Sequence
from pathlib import Path

from numpy.typing import ArrayLike

from mitocount.annotations.roles import ClassRoles
from mitocount.annotations.tumor import Tumor, load_outline
from mitocount.base.documents import validating
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.figures.figure import Figure, SlideFigures
from mitocount.hotspots.settings import SearchSettings
from mitocount.scoring.points import points_of, tally_points
from mitocount.scoring.schemes import Scheme, load_scheme
from mitocount.scoring.tally import Tally


def hotspot(
    points: str | Path | Sequence[Figure] | ArrayLike,
    *,
    mpp: float | PixelSize | None = None,
    scores: ArrayLike | None = None,
    min_score: float | None = None,
    classes: Collection[str] = (),
    class_column: str | None = None,
    tumor: Tumor = None,
    tumor_classes: Collection[str] = (),
    class_roles: ClassRoles = None,
    scheme: str | Path | Scheme = "nottingham",
    area_mm2: float | None = None,
    **search: object,
) -> Tally:
    """The hotspot of a point file, a DataFrame, figures, or rows of x and y in pixels."""
    if mpp is None:
        if not isinstance(points, SlideFigures):
            raise MitocountError("mpp", "these points hold no pixel size", "Give it in µm, such as mpp=0.25")
        mpp = points.pixel_size
    with validating("the hotspot options"):
        settings = SearchSettings.model_validate(
            {key: each for key, each in search.items() if each is not None}
        )
    pixel_size, scheme = PixelSize.given(mpp), load_scheme(scheme, area_mm2)
    outline = load_outline(tumor, tumor_classes, class_roles=class_roles)
    xy_px, scores = points_of(
        points, pixel_size, classes, scores=scores, min_score=min_score, class_column=class_column
    )
    return tally_points(xy_px, scores, min_score, pixel_size, scheme, settings, outline)
