"""Every conversion between frames.

Files hold level-0 pixels as QuPath shows them. Geometry is done in µm from the same origin.
OpenSlide's own frame starts earlier, by the slide's bounds.
"""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np
import shapely
from pydantic import Field
from shapely.geometry.base import BaseGeometry

from mitocount.base.documents import Record
from mitocount.base.errors import MitocountError

FINEST_MPP, COARSEST_MPP = 0.05, 0.6
UM2_PER_MM2 = 1e6
_COARSEST_SCAN_MPP = 5.0  # beyond it, a size is a printer's or a screen's
_AGREEING = 0.05

MppRule = Literal["agree", "fill", "override"]


class PixelSize(Record):
    x_um: float = Field(ge=0.001, le=1000)
    y_um: float = Field(ge=0.001, le=1000)
    source: Literal["slide", "user"] = "user"
    # What the slide states, where the user overrode it.
    stated_um: tuple[float, float] | None = Field(None, exclude_if=lambda stated: stated is None)

    @classmethod
    def given(cls, mpp: "float | PixelSize") -> "PixelSize":
        if isinstance(mpp, PixelSize):
            return mpp
        if not 0.001 <= mpp <= 1000:
            raise MitocountError("--mpp", f"{mpp:g} is not a pixel size", "Give µm per pixel, such as 0.25")
        return cls(x_um=mpp, y_um=mpp)

    @property
    def um(self) -> np.ndarray:
        """Multiply pixels by this for µm."""
        return np.array([self.x_um, self.y_um])

    def to_um(self, geometry_px: BaseGeometry) -> BaseGeometry:
        return shapely.transform(geometry_px, lambda xy: xy * self.um)

    def to_px(self, geometry_um: BaseGeometry) -> BaseGeometry:
        return shapely.transform(geometry_um, lambda xy: xy / self.um)

    def area_mm2(self, geometry_px: BaseGeometry) -> float:
        return float(geometry_px.area) * self.x_um * self.y_um / UM2_PER_MM2


def is_plausible(stated: tuple[float, float] | None) -> bool:
    """Whether a scanner could have this pixel size, even one too coarse to count with."""
    return stated is not None and all(FINEST_MPP <= size <= _COARSEST_SCAN_MPP for size in stated)


def slide_pixel_size(
    name: str, stated: tuple[float, float] | None, mpp: float | PixelSize | None, rule: MppRule = "agree"
) -> PixelSize:
    """The pixel size to count with, if mitoses can be seen at it.

    Where the slide states a plausible one, `mpp` must "agree" with it, is unused as it is only there to
    "fill" a gap, or is told to "override" it.
    """
    given = None if mpp is None else PixelSize.given(mpp)
    remedy = "Give the true size in µm with --mpp (about 0.25 at 40×, 0.5 at 20×)"
    if is_plausible(stated) and rule == "fill":
        given = None
    if (
        given
        and stated
        and is_plausible(stated)
        and not np.allclose(given.um, stated, rtol=_AGREEING, atol=0)
    ):
        if rule != "override" and given.stated_um != stated:
            raise MitocountError(
                name,
                f"it states a pixel size of {stated[0]:.4g} µm, but {given.x_um:.4g} µm was given",
                "Leave out --mpp, or add --override-mpp if you know that the slide is wrong",
            )
        given = given.but(stated_um=stated)
    if (used := (given.x_um, given.y_um) if given else stated) is None:
        raise MitocountError(name, "it states no pixel size", remedy)
    for size in used:
        if not FINEST_MPP <= size <= COARSEST_MPP:
            fault = "too coarse to show mitoses" if COARSEST_MPP < size < math.inf else "not plausible"
            limits = f"it must be {FINEST_MPP} to {COARSEST_MPP}"
            if is_plausible(stated) and not given:
                remedy = "Scan it at 20× or 40×. If the slide is wrong, give --mpp with --override-mpp"
            raise MitocountError(name, f"a pixel size of {size:.4g} µm is {fault} ({limits})", remedy)
    return given or PixelSize(x_um=used[0], y_um=used[1], source="slide")


def qupath_bounds(properties: Mapping[str, str], size_px: tuple[int, int]) -> tuple[int, int, int, int]:
    """Where QuPath's image lies in OpenSlide's level 0: x, y, width and height.

    Our OpenSlide also gives bounds to other files with missing tiles. The one in QuPath does not.
    """
    keys = [f"openslide.bounds-{part}" for part in ("x", "y", "width", "height")]
    if properties.get("openslide.vendor") not in ("mirax", "leica") or not all(
        key in properties for key in keys
    ):
        return 0, 0, *size_px
    x, y, width, height = (int(properties[key]) for key in keys)
    return x, y, width, height


MAGNIFICATIONS = {20: 0.5, 40: 0.25}
