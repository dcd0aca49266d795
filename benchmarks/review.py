"""How close a review in pages comes to a full one, and how long a step takes.

python benchmarks/review.py [simulation] [real] [step]
"""

import sys
import time
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import shapely
from scipy.special import expit, logit

import mitocount
from common import DATA
from mitocount.base.frames import PixelSize
from mitocount.datasets.dataset import read_samples
from mitocount.figures.figure import positions_px
from mitocount.figures.matching import HIT_RADIUS_UM, match_points
from mitocount.models.folder import load_model
from mitocount.review.view import view_of
from mitocount.scoring.points import read_points

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from made import result_of

SIDE_UM, FALSE_PER_MM2, SLIDES = 10_000, 50, 40
TUMOR = shapely.box(0, 0, SIDE_UM, SIDE_UM)


def hits(figures, truth_um, mpp):
    pairs = match_points(positions_px(figures) * mpp, truth_um, HIT_RADIUS_UM)
    return {figures[index].id for index in pairs[:, 0]}


@cache
def confidences():
    """Of true and of false detections in the validation images, as log-odds above the model's threshold."""
    true, false = [], []
    for sample in read_samples(DATA / "tissue"):
        if sample.split == "val":
            figures = mitocount.detect(sample.path, mpp=sample.mpp)
            found = hits(figures, sample.mitoses_um, sample.mpp)
            for each in figures:
                (true if each.id in found else false).append(min(each.score, 0.999))
    threshold = logit(load_model(None).config.mitosis_threshold)
    return logit(true) - threshold, logit(false) - threshold


def simulated(per_mm2, seed, false_per_mm2=FALSE_PER_MM2):
    """A result and its true figures. Their log density is a smooth random field with a deviation of 0.5."""
    rng, area_mm2 = np.random.default_rng([seed, round(per_mm2 * 10)]), TUMOR.area / 1e6
    places = rng.uniform(0, SIDE_UM, (20_000, 2))
    waves = np.cos(places @ rng.normal(0, 1 / 1200, (2, 30)) + rng.uniform(0, 2 * np.pi, 30))
    density = np.exp(0.5 * waves.sum(1) / np.sqrt(15))
    true = rng.choice(places, rng.poisson(per_mm2 * area_mm2), False, density / density.sum())
    false = rng.uniform(0, SIDE_UM, (rng.poisson(false_per_mm2 * area_mm2), 2))
    above = np.concatenate(
        [rng.choice(c, len(xy)) for c, xy in zip(confidences(), (true, false), strict=True)]
    )
    rows = np.column_stack([np.vstack([true, false]), expit(above + rng.normal(0, 0.3, len(above)))])
    result, true_x = result_of(rows, size=(SIDE_UM, SIDE_UM), tumor=TUMOR), set(true[:, 0])
    return result, {each.id for each in result.figures if each.x_px in true_x}


def judge(result, ids, true):
    return mitocount.apply_verdicts(
        result, {each: "confirmed" if each in true else "rejected" for each in ids}
    )


def review(result, true):
    """The signed result, and the pages that were foretold before each page."""
    foretold = []
    while page := mitocount.next_page(result):
        foretold.append(result.paging.pages_left)
        result = judge(result, page, true)
    return mitocount.submit(result, "simulated"), foretold


def simulation(seeds=range(100, 100 + SLIDES), rates=(0.3, 1, 2, 4, 12)):
    print(f"Confidences of {len(confidences()[0])} true and {len(confidences()[1])} false detections")
    rows, whys = [], []
    for per_mm2 in rates:
        for seed in seeds:
            result, true = simulated(per_mm2, seed)
            xy = positions_px(each for each in result.figures if each.id in true)
            full = mitocount.hotspot(xy, mpp=1, tumor=TUMOR, runners_up=0)
            signed, foretold = review(result, true)
            error = np.mean(np.abs(foretold - np.arange(len(foretold), 0, -1)))
            rows.append(
                (signed.score - full.score, full.count, full.count - signed.count, len(foretold), error)
            )
            whys.append(signed.paging.why)
        report(f"{per_mm2} per mm²", rows[-len(seeds) :])
    report("all", rows)
    for why in sorted(set(whys)):
        report(why, [row for row, each in zip(rows, whys, strict=True) if each == why])


def report(name, rows):
    gap, full, short, pages, error = np.transpose(rows)
    print(
        f"{name}: {len(rows)} slides, same score {np.mean(gap == 0):.1%}, higher {np.sum(gap > 0)}; "
        f"full count {full.mean():.1f}, short by {short.mean():.1f} ({short.min():g} to {short.max():g}); "
        f"{pages.mean():.1f} pages (at most {pages.max():g}), foretold within {error.mean():.1f}",
        flush=True,
    )


def mosaic():
    """5 mm² of real breast cancers, which a reviewer who rejects everything takes for a quiet slide."""
    frames = (cv2.imread(each)[:, :, ::-1] for each in sorted((DATA / "tissue-tcga/brca-m2c").glob("*.jpg")))
    tiles = [each[:450, :450] for each in frames if min(each.shape[:2]) >= 450]
    return np.vstack([np.hstack(tiles[row : row + 10]) for row in range(0, len(tiles[:100]) - 9, 10)])


def real():
    result = mitocount.count(DATA / "slides/midog-094.tif")
    truth_px, _ = read_points(DATA / "slides/midog-094.csv", PixelSize.given(result.pixel_size))
    true = hits(result.all_figures, truth_px * result.pixel_size.um, result.pixel_size.um)
    quiet = mitocount.count(mosaic(), mpp=0.5)
    for unreviewed, confirmed in ((result, true), (quiet, set()), (simulated(0, 0)[0], set())):
        signed, pages = review(unreviewed, confirmed)
        print(
            f"{signed.slide.name}: {len(signed.figures)} figures, {len(confirmed)} of them mitoses; "
            f"unreviewed {unreviewed.count}; signed {signed.count} in {signed.area_mm2:.2f} mm², "
            f"score {signed.score or signed.withheld}, after {len(pages)} pages"
        )


def step():
    for false_per_mm2 in (1, 10, 96):
        (result, true), seconds = simulated(4, 0, false_per_mm2), []
        while page := mitocount.next_page(result):
            start = time.process_time()
            result = judge(result, page, true)
            view_of(result)
            seconds.append(time.process_time() - start)
        print(f"{len(result.figures)} figures: {np.median(seconds):.3f} CPU-s, at most {max(seconds):.3f}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("simulation", "real", "step"):
        {"simulation": simulation, "real": real, "step": step}[name]()
