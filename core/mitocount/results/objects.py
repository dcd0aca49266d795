"""A result as QuPath objects. A figure's class holds its verdict, so it is saved with the project."""

import math
import zlib

import shapely

from mitocount.annotations.model import MARK, Annotation, Color
from mitocount.figures.figure import Figure, stable_id
from mitocount.results.result import Result
from mitocount.results.wording import field_name
from mitocount.scoring.tally import Hotspot

# Our objects' metadata, and the property of an image that holds its result.
FORMAT_KEY, FORMAT = "mitocount.format", 1
STATE_KEY = "mitocount.state"
READING_KEY = "mitocount.reading"
RESULT_PROPERTY = "mitocount.result"

FIGURE_CLASSES: dict[str, tuple[str, Color]] = {
    "mitosis": ("Mitosis (unreviewed)", (255, 214, 0)),
    "candidate": ("Mitosis candidate", (0, 190, 255)),
    "confirmed": ("Mitosis", (0, 200, 70)),
    "atypical": ("Mitosis: Atypical", (220, 0, 220)),
    "rejected": ("Not mitosis", (130, 130, 130)),
    "unsure": ("Unsure", (255, 130, 0)),
}


def reading_of(result: Result) -> str | None:
    """The mark on the figures of a second reading, while it is in hand."""
    return str(len(result.second_readings) + 1) if result.blind else None


def figure_object(figure: Figure, reading: str | None = None) -> Annotation:
    label, color = FIGURE_CLASSES[figure.verdict or figure.label]
    return Annotation(
        shapely.Point(figure.x_px, figure.y_px),
        label=figure.own_class or label,
        color=color,
        id=figure.id,
        kind="detection",
        measurements={} if figure.score is None else {"score": figure.score},
        metadata={MARK: "figure", FORMAT_KEY: str(FORMAT)} | ({READING_KEY: reading} if reading else {}),
    )


def drawn_figures(result: Result) -> list[Figure]:
    """Outside the region only what people judged or added stays in sight."""
    result = result.in_hand
    figures = [*result.figures, *(each for each in result.figures_outside if each.is_peoples_work)]
    return [each for each in figures if each.origin != "annotation"]


def hotspot_objects(result: Result) -> list[Annotation]:
    result = result.in_hand
    low, high = result.count_range or (result.hotspot.count,) * 2
    measurements = {
        "Mitotic count": math.nan if result.count is None else result.count,
        "Mitotic count, least": low,
        "Mitotic count, most": math.nan if result.at_least and not result.count_range else high,
        "Area mm^2": result.area_mm2,
        "Mitotic score": math.nan if result.score is None else result.score,
        "Reviewed": int(result.status == "reviewed"),
    }
    return [_hotspot_object(0, result.hotspot, measurements, result)] + [
        _hotspot_object(rank, each, {"Mitotic count": each.count, "Area mm^2": each.area_mm2}, result)
        for rank, each in enumerate(result.runners_up, 1)
    ]


def _hotspot_object(
    rank: int, hotspot: Hotspot, measurements: dict[str, float], result: Result
) -> Annotation:
    metadata = {
        MARK: "runner-up" if rank else "hotspot",
        FORMAT_KEY: str(FORMAT),
        "scheme": result.scheme.describe(),
    }
    name = field_name(result, rank)
    state = repr((hotspot.polygon_px.wkb, name, [float(each) for each in measurements.values()], metadata))
    return Annotation(
        hotspot.polygon_px,
        label="Mitotic hotspot runner-up" if rank else "Mitotic hotspot",
        color=(130, 150, 255) if rank else (20, 50, 230),  # unlike QuPath's red for Tumor
        name=name,
        id=stable_id("hotspot", rank),
        measurements=measurements,
        metadata={**metadata, STATE_KEY: str(zlib.crc32(state.encode()))},
        extras={"isLocked": True},
    )


def result_objects(result: Result) -> list[Annotation]:
    return hotspot_objects(result) + [
        figure_object(each, reading_of(result)) for each in drawn_figures(result)
    ]
