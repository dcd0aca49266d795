"""From whatever a user gives as the tumour to its outline."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import shapely

from mitocount.annotations.formats import read_contents
from mitocount.annotations.images import of_slide
from mitocount.annotations.masks import MASK_ENDINGS, mask_areas, read_mask
from mitocount.annotations.model import Annotation, SlideFrame
from mitocount.annotations.regions import Outline, outline_of
from mitocount.annotations.roles import ClassRoles
from mitocount.base.errors import MitocountError

if TYPE_CHECKING:
    from PIL.Image import Image

Tumor: TypeAlias = "str | Path | Outline | shapely.Geometry | np.ndarray | Image | None"


def load_outline(
    tumor: Tumor,
    tumor_classes: Collection[str] = (),
    slide: SlideFrame | None = None,
    *,
    class_roles: ClassRoles = None,
    size_px: tuple[int, int] | None = None,
) -> Outline | None:
    """A mask needs the slide or its `size_px`, and files from other viewers need the slide's origin."""
    if tumor is None or isinstance(tumor, Outline):
        return tumor
    subject = tumor if isinstance(tumor, str | Path) else "tumor"
    if isinstance(tumor, shapely.Geometry):
        drawn = [Annotation(part) for part in shapely.get_parts(tumor)]
    elif not isinstance(tumor, str | Path):
        if not (size_px := slide.size_px if slide else size_px):
            raise MitocountError(subject, "a mask has no scale without its slide", "Give a shape in pixels")
        drawn = mask_areas(np.asarray(tumor), size_px, subject)
    elif size_px and Path(tumor).suffix.lower() in MASK_ENDINGS:
        drawn = mask_areas(read_mask(Path(tumor)), size_px, subject)
    else:
        drawn = of_slide(read_contents(tumor, slide=slide), slide.name if slide else None, tumor).annotations
    return outline_of(drawn, subject, tumor_classes, class_roles=class_roles)
