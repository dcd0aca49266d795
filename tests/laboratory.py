"""A made-up laboratory in which the detector's confidences are off, and a reviewer who knows the truth."""

import numpy as np
import shapely

from made import result_of
from mitocount import apply_verdicts, submit
from mitocount.detection.scanning import model_info
from mitocount.figures.figure import positions_px
from mitocount.figures.matching import match_points
from mitocount.models.peaks import logit, sigmoid
from mitocount.results.paging import next_page


def signed(result, mitoses_px):
    """Page by page, as in QuPath."""
    um = result.pixel_size.um
    true = {
        result.figures[index].id
        for index in match_points(positions_px(result.figures) * um, mitoses_px * um)[:, 0]
    }
    while page := next_page(result):
        result = apply_verdicts(result, {each: "confirmed" if each in true else "rejected" for each in page})
    return submit(result, "stand-in")


def slide(seed, shift, side_um=4000):
    """Rows of x, y and logit, with 0 as the right threshold before the `shift`, and the true mitoses."""
    rng, mm2 = np.random.default_rng(seed), side_um**2 / 1e6
    count = rng.poisson(mm2 * rng.lognormal(1.6, 0.8))
    gathered = rng.normal(rng.uniform(0.2, 0.8, 2) * side_um, 500, (count // 2, 2)) % side_um
    mitoses = np.vstack([gathered, rng.uniform(0, side_um, (count - count // 2, 2))])
    others = rng.uniform(0, side_um, (rng.poisson(60 * mm2), 2))
    logits = np.r_[rng.normal(2, 2, len(mitoses)), rng.normal(-4, 2, len(others))] + shift
    return np.column_stack([np.vstack([mitoses, others]), logits]), mitoses


def counted(seed, shift, model, side_um=4000):
    """As if the model had counted that slide."""
    (rows, mitoses), config = slide(seed, shift, side_um), model.config
    scores = sigmoid(rows[:, 2] + logit(np.array(config.mitosis_threshold))).round(4)
    rows = np.column_stack([rows[:, :2], scores])[scores >= config.candidate_threshold]
    result = result_of(
        rows, size=(side_um,) * 2, tumor=shapely.box(0, 0, side_um, side_um), name=f"S-{seed}.tif"
    )
    return result.but(model=model_info(model), slide=result.slide.but(overview_sha256=f"{seed:016}")), mitoses
