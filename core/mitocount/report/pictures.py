"""What a report shows of a slide's pixels: an overview, and a picture of each figure."""

from contextlib import suppress
from functools import partial

import cv2
import numpy as np
import shapely

from mitocount.base.documents import Record
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.pages import data_url
from mitocount.base.threads import in_threads
from mitocount.figures.figure import Figure, positions_px
from mitocount.report.maps import map_box_um
from mitocount.results.result import Result
from mitocount.slides.pictures import THUMBNAIL_UM, jpeg
from mitocount.slides.source import PixelSource
from mitocount.slides.tissue import OVERVIEW_MPP

Box = tuple[np.ndarray, tuple[int, int], float]  # the arguments of PixelSource.read

_LEAST_SIDE_PX = 160
_MAP_PX = 1200
_MOST = {"counted": 300, "unsure": 24, "rejected": 48, "unjudged": 48}


class Pictures(Record):
    """As data URLs. With these a report needs no slide."""

    overview: str
    overview_um: tuple[float, float, float, float]  # its x, y, width and height
    figures: dict[str, str]  # by id


def hotspot_figures(result: Result) -> dict[str, list[Figure]]:
    """The figures in the hotspot by kind, the atypical and then the surest first."""
    counted = set(result.hotspot.figure_ids)
    inside = shapely.intersects_xy(result.hotspot.polygon_px, positions_px(result.figures))
    near = [f for f, is_inside in zip(result.figures, inside, strict=True) if is_inside or f.id in counted]
    kinds: dict[str, list[Figure]] = {kind: [] for kind in _MOST}
    for each in sorted(near, key=lambda each: (each.verdict != "atypical", -(each.score or 1))):
        if (kind := "counted" if each.id in counted else each.verdict or "unjudged") in kinds:
            kinds[kind].append(each)
    return kinds


def _pictured(result: Result) -> list[Figure]:
    return [each for kind, figures in hotspot_figures(result).items() for each in figures[: _MOST[kind]]]


def boxes_pictured(result: Result) -> list[Box]:
    """All that `take_pictures` reads besides the overview."""
    return [_box_of(each, result.pixel_size) for each in _pictured(result)]


def take_pictures(result: Result, source: PixelSource) -> Pictures:
    box = map_box_um(result) / OVERVIEW_MPP
    low, high = np.floor(box[:2]).astype(int), np.ceil(box[:2] + box[2:]).astype(int)
    part = source.overview[low[1] : high[1], low[0] : high[0]]
    size = np.array(part.shape[1::-1])
    shown = np.ceil(size * min(1, _MAP_PX / size.max())).astype(int).tolist()
    figures = _pictured(result)
    images = zip(figures, in_threads(partial(_if_readable, source), figures), strict=True)
    return Pictures(
        overview=data_url("image/jpeg", jpeg(cv2.resize(part, shown, interpolation=cv2.INTER_AREA))),
        overview_um=(np.r_[low, size] * OVERVIEW_MPP).tolist(),
        figures={figure.id: data_url("image/jpeg", image) for figure, image in images if image},
    )


def thumbnail(source: PixelSource, figure: Figure) -> bytes:
    return jpeg(source.read(*_box_of(figure, source.pixel_size)))


def _if_readable(source: PixelSource, figure: Figure) -> bytes | None:
    """A picture that cannot be had must not cost the report, which says how many it shows."""
    with suppress(MitocountError):
        return thumbnail(source, figure)
    return None


def _box_of(figure: Figure, pixel_size: PixelSize) -> Box:
    """At the scan's full resolution, and enlarged where that is too few pixels to look at."""
    side = max(_LEAST_SIDE_PX, round(THUMBNAIL_UM / pixel_size.um.min()))
    return pixel_size.um * (figure.x_px, figure.y_px) - THUMBNAIL_UM / 2, (side, side), THUMBNAIL_UM / side
