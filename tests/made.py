"""Results made from points, with no slide and no network."""

import numpy as np
import shapely

from mitocount.annotations.tumor import load_outline
from mitocount.base.frames import PixelSize
from mitocount.figures.figure import Figure, stable_id
from mitocount.figures.scan import ModelInfo, Scan, SlideInfo
from mitocount.hotspots.settings import SearchSettings
from mitocount.results.assessing import assess
from mitocount.scoring.schemes import load_scheme


def result_of(
    rows,
    *,
    size=(6000, 6000),
    mpp=1.0,
    tumor=None,
    method=None,
    name="slide.tif",
    rate=0,
    all_tumor=True,
    **scan,
):
    """Rows are x, y and score. From 0.5 on, a figure is a mitosis."""
    everything = shapely.box(0, 0, *size)
    figures = [
        Figure(
            id=stable_id(x, y), x_px=x, y_px=y, score=score, label="mitosis" if score >= 0.5 else "candidate"
        )
        for x, y, score in np.reshape(rows, (-1, 3)).tolist()
    ]
    made = Scan(
        slide=SlideInfo(name=name, width_px=size[0], height_px=size[1]),
        pixel_size=PixelSize.given(mpp),
        model=ModelInfo(
            name="made", sha256="0", mitosis_threshold=0.5, candidate_threshold=0.2, false_alarms_per_mm2=rate
        ),
        figures=figures,
        **{"tissue_px": everything, "scanned_px": everything, "blurred_px": shapely.MultiPolygon(), **scan},
    )
    return assess(
        made, load_outline(tumor), load_scheme(), SearchSettings(method=method), all_tumor=all_tumor
    )


def cluster(count, score=0.9, at=(1000, 1000)):
    return [(at[0] + 40 * (n % 10), at[1] + 40 * (n // 10), score) for n in range(count)]


def random_rows(count, seed, side=4000):
    return np.random.default_rng(seed).uniform((0, 0, 0.2), (side, side, 1), (count, 3)).round(3)
