"""One slide's report: a single printable page."""

from functools import partial

import shapely

from mitocount.annotations.regions import tumor_tissue
from mitocount.base.geometry import only_areas
from mitocount.base.pages import data_url, render
from mitocount.base.threads import in_threads
from mitocount.figures.figure import Figure, positions_px
from mitocount.report import pictures
from mitocount.results import wording
from mitocount.results.result import Result
from mitocount.slides.source import PixelSource

_MOST_COUNTED, _MOST_OTHERS = 500, 96


def slide_report(result: Result, source: PixelSource) -> str:
    to_um = result.pixel_size.to_um
    tumor_px = tumor_tissue(result.slide.name, result.tissue_px, result.region.outline)
    overview, box_um = pictures.overview_part(
        source, to_um(tumor_px.envelope.union(result.hotspot.polygon_px.envelope))
    )
    path = partial(pictures.svg_path, tolerance_um=box_um[2:].max() / 1500)
    mitoses_um = positions_px(each for each in result.figures if each.is_counted) * result.pixel_size.um
    density, peak = pictures.density_map(
        mitoses_um, box_um, result.scheme.least_counts[-1] / result.scheme.area_mm2
    )

    counted_ids = set(result.hotspot.figure_ids)
    inside = shapely.intersects_xy(result.hotspot.polygon_px, positions_px(result.figures))
    near = [
        each
        for each, is_inside in zip(result.figures, inside, strict=True)
        if is_inside and each.id not in counted_ids
    ]
    groups = [
        ("Counted figures", [each for each in result.figures if each.id in counted_ids], _MOST_COUNTED),
        ("Candidates in the hotspot, not counted", [each for each in near if not each.verdict], _MOST_OTHERS),
        ("Rejected in the hotspot", [each for each in near if each.verdict == "rejected"], _MOST_OTHERS),
    ]
    return render(
        "report/slide.html",
        result=result,
        wording=wording,
        box=box_um.tolist(),
        overview=data_url("image/jpeg", overview),
        density=data_url("image/png", density),
        peak=peak,
        bar_um=next((um for um in (5000, 2000, 1000, 500, 200, 100, 50) if um < box_um[2] / 4), 10),
        region=path(to_um(tumor_px)),
        blurred=path(to_um(only_areas(tumor_px.intersection(result.blurred_px)))),
        hotspots=[path(to_um(each.polygon_px)) for each in (result.hotspot, *result.runners_up)],
        dots=(positions_px(groups[0][1]) * result.pixel_size.um).round().tolist(),
        galleries=[
            (title, len(figures), _gallery(source, figures, most))
            for title, figures, most in groups
            if figures
        ],
        thumbnail_um=pictures.THUMBNAIL_UM,
    )


def _gallery(source: PixelSource, figures: list[Figure], most: int) -> list[tuple[Figure, str]]:
    shown = sorted(figures, key=lambda each: -(each.score or 1))[:most]
    images = in_threads(partial(pictures.thumbnail, source), shown)
    return [(figure, data_url("image/jpeg", image)) for figure, image in zip(shown, images, strict=True)]
