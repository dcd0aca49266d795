"""Where a slide was annotated completely, and cutting patches there. Each mark lands in exactly one."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
import shapely
from pydantic import Field
from shapely.geometry.base import BaseGeometry

from mitocount.annotations.classes import class_key, is_complete, meaning
from mitocount.annotations.model import Annotation
from mitocount.annotations.regions import drawn_areas, outline_of
from mitocount.annotations.roles import Role
from mitocount.base.documents import Record
from mitocount.base.errors import MitocountError
from mitocount.base.frames import MAGNIFICATIONS, UM2_PER_MM2
from mitocount.base.geometry import only_areas, union_of_cells, valid_area
from mitocount.base.text import plain
from mitocount.base.threads import in_threads
from mitocount.datasets.layout import BOX_UM
from mitocount.datasets.marks import Marks
from mitocount.datasets.writing import DatasetDraft, Row
from mitocount.figures.figure import MERGE_RADIUS_UM
from mitocount.slides.slide import Slide

_LEAST_SIDE_PX, _LEAST_TEST_SIDE_PX = 64, 8


class Cutting(Record):
    # Besides the regions: nothing, the tumour, each patch with a mitosis, or the whole slide.
    complete: Literal["regions", "tumor", "marked", "slide"] = "regions"
    region_classes: tuple[str, ...] = ()
    tumor_classes: tuple[str, ...] = ()
    class_roles: dict[str, Role] = Field(default_factory=dict)
    classes: tuple[str, ...] = ()
    magnification: Literal[20, 40] = 20
    patch_px: int = Field(512, ge=_LEAST_SIDE_PX, le=2048)
    least_tissue: float = Field(0.75, ge=0, le=1)
    box_um: float = Field(BOX_UM, ge=8, le=32)
    test_share: float = Field(0.2, ge=0, le=0.9)
    seed: int = Field(0, ge=0)

    @property
    def mpp(self) -> float:
        return MAGNIFICATIONS[self.magnification]


class Tile(NamedTuple):
    corner_um: np.ndarray
    size_px: np.ndarray
    area_um: BaseGeometry  # the part of it that was annotated


def complete_areas(
    slide: Slide, annotations: Sequence[Annotation], mitoses_um: np.ndarray, cutting: Cutting
) -> tuple[BaseGeometry, BaseGeometry]:
    """In µm: the regions that were drawn for this, and those with whatever else `complete` vouches for."""
    areas, wanted = drawn_areas(annotations), set(map(plain, cutting.region_classes))
    to_um = slide.pixel_size.to_um

    def union(chosen: Iterator[Annotation]) -> BaseGeometry:
        return to_um(shapely.union_all([valid_area(each.geometry) for each in chosen]))

    def is_region(label: str) -> bool:
        return label in wanted if wanted else is_complete(label)

    regions = union(each for each in areas if is_region(plain(each.label or "")))
    roles = {class_key(label): role for label, role in cutting.class_roles.items()}

    def role_of(area: Annotation) -> str:
        return roles.get(class_key(area.label or ""), meaning(area.label or ""))

    excluded = union(each for each in areas if role_of(each) == "excluded")
    whole, step_um = to_um(shapely.box(0, 0, *slide.size_px)), cutting.patch_px * cutting.mpp
    more = whole if cutting.complete == "slide" else regions
    if cutting.complete == "marked":
        more = union_of_cells(mitoses_um // step_um, step_um)
    elif cutting.complete == "tumor" and (
        regions.is_empty or any(role_of(each) == "tumor" for each in areas)
    ):
        more = to_um(
            outline_of(
                annotations, slide.name, cutting.tumor_classes, class_roles=cutting.class_roles
            ).polygon_px
        )
    allowed = whole.difference(excluded)
    return only_areas(regions.intersection(allowed)), only_areas(regions.union(more).intersection(allowed))


def tiles_of(area_um: BaseGeometry, tissue_um: BaseGeometry | None, cutting: Cutting) -> Iterator[Tile]:
    """Without a tissue mask the area is kept whole, as a field for testing must be."""
    mpp, side = cutting.mpp, cutting.patch_px
    for part in sorted(shapely.get_parts(area_um), key=lambda each: each.bounds):
        low, high = np.reshape(part.bounds, (2, 2))
        size = np.ceil((high - low) / mpp - 0.01).astype(int)
        tissue = None if tissue_um is None else part.intersection(tissue_um)
        for top, left in product(range(0, size[1], side), range(0, size[0], side)):
            corner, size_px = low + np.multiply((left, top), mpp), np.minimum(side, size - (left, top))
            box = shapely.box(*corner, *(corner + size_px * mpp))
            if size_px.min() < (_LEAST_TEST_SIDE_PX if tissue is None else _LEAST_SIDE_PX):
                continue
            if tissue is not None and tissue.intersection(box).area < cutting.least_tissue * box.area * (
                1 - 1e-9
            ):
                continue
            if not (inside := only_areas(part.intersection(box))).is_empty:
                yield Tile(corner, size_px, inside)


CROP_UM = 96  # around a mark in tissue that was not annotated completely


def check_slide(slide: Slide, marks: Marks, mpp: float) -> None:
    if (own := slide.pixel_size.um.max()) > 1.5 * mpp:
        raise MitocountError(
            slide.name, f"its pixels of {own:.2f} µm are too coarse for 40×", "Cut it at 20×"
        )
    check_marks(slide, marks)


def check_marks(slide: Slide, marks: Marks) -> None:
    xy_px = np.vstack(marks) / slide.pixel_size.um
    if len(off := xy_px[((xy_px < 0) | (xy_px > slide.size_px)).any(1)]):
        raise MitocountError(
            slide.name,
            f"{len(off)} points lie off it, one at x={off[0, 0]:.0f}, y={off[0, 1]:.0f}",
            "Use this slide's annotations, in level-0 pixels",
        )


def cut_slide(
    draft: DatasetDraft,
    slide: Slide,
    tiles: Iterable[Tile],
    tissue_um: BaseGeometry,
    marks: Marks,
    mpp: float,
    **columns: Any,
) -> None:
    left = [np.ones(len(each), bool) for each in marks]

    def read(tile: Tile) -> tuple[Tile, np.ndarray]:
        pixels = slide.read(tile.corner_um, tile.size_px.tolist(), mpp)
        if tile.area_um.area < (tile.size_px.prod() - 1) * mpp**2:
            x, y = (start + (np.arange(n) + 0.5) * mpp for start, n in zip(*tile[:2], strict=True))
            pixels[~shapely.intersects_xy(tile.area_um, x, y[:, None])] = 255  # nobody vouched for it
        return tile, pixels

    for tile, pixels in in_threads(read, tiles):
        inside = [
            free & shapely.intersects_xy(tile.area_um, each) for free, each in zip(left, marks, strict=True)
        ]
        own = Marks(*(each[chosen] for each, chosen in zip(marks, inside, strict=True)))
        # A mitosis just beyond the edge reaches into the patch, and is no negative there.
        others = np.vstack([marks.mitoses[~inside[0]], marks.unsure[~inside[2]]])
        low, high = np.reshape(tile.area_um.bounds, (2, 2))
        others = others[((others >= low - MERGE_RADIUS_UM) & (others <= high + MERGE_RADIUS_UM)).all(1)]
        reaching = others[shapely.dwithin(tile.area_um, shapely.points(others), MERGE_RADIUS_UM)]
        own = own._replace(unsure=np.vstack([own.unsure, reaching]))
        mm2 = round(tissue_um.intersection(tile.area_um).area / UM2_PER_MM2, 6)
        draft.add(
            pixels, mpp, tile.corner_um, own, **columns, slide=slide.name, labels="complete", tissue_mm2=mm2
        )
        left = [free & ~chosen for free, chosen in zip(left, inside, strict=True)]
    for kind, (points_um, free) in enumerate(zip(marks, left, strict=True)):
        # An unsure point outside the complete patches could teach nothing.
        for xy_um in points_um[free] if kind < 2 else ():
            alone = Marks(*(xy_um[None][: int(kind == index)] for index in range(len(marks))))
            cut_crop(draft, slide, xy_um, alone, mpp, **columns)


def cut_crop(
    draft: DatasetDraft, slide: Slide, xy_um: np.ndarray, marks: Marks, mpp: float, **columns: Any
) -> Row:
    corner_um = xy_um - CROP_UM / 2
    pixels = slide.read(corner_um, (round(CROP_UM / mpp),) * 2, mpp)
    return draft.add(pixels, mpp, corner_um, marks, **columns, slide=slide.name, labels="centre")
