"""From whatever a user gives as the tumour to its outline."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeAlias

import numpy as np
import shapely

from mitocount.annotations.formats import read_contents
from mitocount.annotations.images import only_image
from mitocount.annotations.masks import MASK_ENDINGS, mask_areas, read_mask
from mitocount.annotations.model import Annotation
from mitocount.annotations.regions import Outline, outline_of
from mitocount.annotations.roles import ClassRoles
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize

if TYPE_CHECKING:
    from PIL.Image import Image

Tumor: TypeAlias = "str | Path | Outline | shapely.Geometry | np.ndarray | Image | None"


class SlideFrame(Protocol):
    """What it takes to place an outline on a slide."""

    @property
    def name(self) -> str: ...

    @property
    def size_px(self) -> tuple[int, int]: ...

    @property
    def pixel_size(self) -> PixelSize: ...

    @property
    def offset_px(self) -> tuple[int, int]: ...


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
    elif isinstance(tumor, str | Path) and Path(tumor).suffix.lower() not in MASK_ENDINGS:
        drawn = _read(Path(tumor), slide)
    elif size_px := slide.size_px if slide else size_px:
        mask = read_mask(Path(tumor)) if isinstance(tumor, str | Path) else np.asarray(tumor)
        drawn = mask_areas(mask, size_px, subject)
    else:
        raise MitocountError(
            subject, "a mask has no scale without its slide", "Use 'convert --slide' to make GeoJSON of it"
        )
    return outline_of(drawn, subject, tumor_classes, class_roles=class_roles)


def _read(path: Path, slide: SlideFrame | None) -> list[Annotation]:
    contents = read_contents(path, slide.pixel_size, slide.offset_px) if slide else read_contents(path)
    if (images := len(contents.image_names)) > 1:
        if slide is None:
            raise MitocountError(
                path, f"it holds the outlines of {images} images", "Take one out with 'convert --image'"
            )
        contents = only_image(contents, slide.name, path)
    return contents.annotations
