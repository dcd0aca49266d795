"""A result in a notebook: its figures as a table, their density as an array, and a picture of itself."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import cv2
import numpy as np
import shapely

from mitocount.base.errors import MitocountError
from mitocount.base.frames import UM2_PER_MM2
from mitocount.base.pages import render
from mitocount.figures.figure import Figure, positions_px
from mitocount.results import wording
from mitocount.results.result import Result

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_CELLS = 50_000_000
_MOST_DOTS = 20_000
_MAP_PX = 520


def figures_table(figures: Result | Iterable[Figure]) -> "DataFrame":
    """A row for each figure, in level-0 pixels. A result also says which are counted, and in its hotspot."""
    from pandas import DataFrame

    listed = figures.figures if isinstance(figures, Result) else list(figures)
    columns = {"id": "id", "x": "x_px", "y": "y_px"} | {
        name: name for name in ("score", "label", "atypical", "verdict", "origin")
    }
    table = DataFrame({name: [getattr(each, key) for each in listed] for name, key in columns.items()})
    table = table.astype(dict.fromkeys(("x", "y", "score", "atypical"), float))
    if isinstance(figures, Result):
        table["counted"] = np.array([_is_counted(figures, each) for each in listed], bool)
        table["in_hotspot"] = table["id"].isin(figures.hotspot.figure_ids)
    return table


def density(result: Result, cell_um: float = 50, blur_um: float = 250) -> np.ndarray:
    """Counted mitoses per mm², in rows and columns of `cell_um` from the slide's corner."""
    size_um = result.pixel_size.um * result.slide.size_px
    if not (0 < cell_um < np.inf and 0 <= blur_um <= 1e4) or np.prod(size_um / cell_um) > _MOST_CELLS:
        cause = f"cells of {cell_um:g} µm and a blur of {blur_um:g} µm make no map of this slide"
        raise MitocountError("density", cause, "Try 50 and 250")
    cells = np.ceil(size_um / cell_um).astype(int)
    counts = np.histogramdd(_counted_um(result), cells, [(0, each * cell_um) for each in cells])[0].T
    if blur_um:  # reflected at the edge, so that the map still sums to the count
        counts = cv2.GaussianBlur(counts, (0, 0), blur_um / cell_um, borderType=cv2.BORDER_REFLECT)
    return counts * UM2_PER_MM2 / cell_um**2


def result_html(result: Result) -> str:
    """For Jupyter's `_repr_html_`. It needs no pixels."""
    outline, to_um = result.region.outline, result.pixel_size.to_um
    tissue_um, field_um = to_um(result.tissue_px), to_um(result.hotspot.polygon_px)
    low, high = np.reshape(shapely.total_bounds([tissue_um, field_um]), (2, 2))
    unit = (high - low).max() / _MAP_PX

    def path(area_um: shapely.Geometry) -> str:
        rings = shapely.get_rings(shapely.get_parts(shapely.simplify(area_um, unit / 2)))
        corners = (((shapely.get_coordinates(ring) - low) / unit).round(1) for ring in rings)
        return "".join(f"M{' '.join(map(str, each.ravel()))}Z" for each in corners)

    dots = np.unique(((_counted_um(result) - low) / unit).round(), axis=0)
    return render(
        "results/drawing.html",
        name=result.slide.name,
        facts=wording.facts(result).items(),
        size=np.ceil((high - low) / unit).tolist(),
        tissue=path(tissue_um),
        tumor=path(to_um(outline.polygon_px)) if outline else "",
        left_out=path(to_um(shapely.union_all(list(result.left_out_px.values())))),
        hotspot=path(field_um),
        dots="".join(f"M{x:g} {y:g}h0" for x, y in dots[:: 1 + len(dots) // _MOST_DOTS].tolist()),
        width_mm=(high - low)[0] / 1000,
    )


def _is_counted(result: Result, figure: Figure) -> bool:
    return figure.is_confirmed if result.is_signed else figure.is_counted


def _counted_um(result: Result) -> np.ndarray:
    return positions_px(each for each in result.figures if _is_counted(result, each)) * result.pixel_size.um
