"""Does adapting to ten reviewed slides bring a laboratory's counts on its other slides within 15 %?

python benchmarks/adaptation.py WORK [MODEL]

The laboratory is made of sources that the bundled model was not trained on: mitoses of TUPAC16's later cases,
set into breast tumour from four TCGA sites. No two of its twenty slides share a case. Ten are reviewed and
ten are scored. It is tried as scanned, and as a softer scanner with another stain shows it.
"""

import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import shapely
from PIL import Image

import mitocount
from common import DATA
from mitocount.adaptation.adapting import adapt
from mitocount.adaptation.evidence import Review
from mitocount.datasets.marks import near
from mitocount.evaluation.evaluating import compare
from mitocount.evaluation.report import summary
from mitocount.figures.figure import Figure, positions_px, scores_of, stable_id
from mitocount.figures.matching import match_points
from mitocount.models.folder import load_model
from mitocount.models.peaks import logit, sigmoid
from mitocount.results.assessing import assess
from mitocount.results.paging import next_page
from mitocount.slides.opening import open_slide
from mitocount.slides.pyramid import write_image
from mitocount.training.disguises import compressed

sys.path.append(str(Path(__file__).parents[1] / "training"))
from make_bundled import HELD_OUT, SCREENING

MPP, FRAME_PX, FRAMES, SLIDES = 0.5, 480, (6, 6), 10
LARGE_UM, REPEATS = 7000, 12
MEAN_PER_MM2, SPREAD = 20, 0.7  # of mitoses, which are log-normal between slides


def sources():
    """For each slide: frames with the places that may be mitoses, and crops with a mitosis in the middle."""
    doubtful = pd.read_csv(SCREENING).query("label == 'unsure'")
    marked = pd.read_csv(DATA / "tissue/points.csv").file.value_counts()
    found = [([], []) for _ in range(2 * SLIDES)]
    for folder, kind in (("tissue-tcga", 0), ("tissue", 1)):
        images = pd.read_csv(DATA / folder / "images.csv")
        usable = (
            images.width.ge(FRAME_PX) & images.height.ge(FRAME_PX)
            if kind == 0
            else images.file.map(marked).eq(1)
        )
        for number, (_, case) in enumerate(images[usable & images.case.str.match(HELD_OUT)].groupby("case")):
            for file in case.file:
                image = Image.open(DATA / folder / file)
                if kind == 0:
                    places = doubtful[doubtful.file == file][["x", "y"]].to_numpy(float)
                    frame = np.asarray(image)[:FRAME_PX, :FRAME_PX]
                    found[number % len(found)][0].append((frame, places[(places < FRAME_PX).all(1)]))
                else:
                    found[number % len(found)][1].append(np.asarray(image.reduce(2)))
    return found


def mosaic(frames, crops, rng):
    """The pixels, the mitoses, and the cells that count neither way."""
    size = np.multiply(FRAMES, FRAME_PX)
    pixels, unsure = np.empty((size[1], size[0], 3), np.uint8), []
    for corner in np.array(list(np.ndindex(FRAMES))) * FRAME_PX:
        (frame, places), flips = frames[rng.integers(len(frames))], rng.random(2) < 0.5
        pixels[corner[1] :, corner[0] :][:FRAME_PX, :FRAME_PX] = np.flip(
            frame, tuple(1 - np.flatnonzero(flips))
        )
        unsure.append(corner + np.where(flips, FRAME_PX - places, places))
    unsure = np.vstack(unsure)
    spots = np.array(list(np.ndindex(*(size // 80 - 1)))) * 80 + 80
    spots = spots[~near(spots, unsure, 60)]
    mitoses = spots[rng.choice(len(spots), mitoses_in(size.prod() * MPP**2 / 1e6, rng), replace=False)]
    fade = np.clip((31 - np.hypot(*(np.indices((64, 64)) - 31.5))) / 8, 0, 1)[..., None]
    for x, y in mitoses:
        part = pixels[y - 32 : y + 32, x - 32 : x + 32]
        part[:] = fade * np.rot90(crops[rng.integers(len(crops))], rng.integers(4)) + (1 - fade) * part
    return pixels, mitoses.astype(float), unsure


def mitoses_in(mm2, rng):
    return rng.poisson(mm2 * MEAN_PER_MM2 * rng.lognormal(-(SPREAD**2) / 2, SPREAD))


def other_scanner(pixels):
    shifted = cv2.LUT(
        pixels, (255 * np.linspace(0, 1, 256)[:, None, None] ** (0.8, 0.85, 0.7)).astype(np.uint8)
    )
    return compressed(cv2.GaussianBlur(shifted, (0, 0), 0.7), 70)


def verdicts_of(result, mitoses_px, unsure_px):
    xy_um = positions_px(result.figures) * MPP
    verdicts = np.where(near(xy_um, unsure_px * MPP), "unsure", "rejected").astype(object)
    verdicts[match_points(xy_um, mitoses_px * MPP)[:, 0]] = "confirmed"
    return verdicts


def signed(result, verdicts):
    """The reviewer judges the pages that are offered, makes no mistake, and looks for no missed mitosis."""
    by_id = dict(zip((each.id for each in result.figures), verdicts, strict=True))
    while page := next_page(result):
        result = mitocount.apply_verdicts(result, {each: by_id[each] for each in page})
    return mitocount.submit(result, "stand-in")


def on_pixels(work, model, scan):
    """The whole path. It gives a result, and each slide's confidences of mitoses and of other cells."""
    rng, reviews, pools = np.random.default_rng(0), [], []
    for half, folder in zip(
        (sources()[::2], sources()[1::2]), (work / "reviewed", work / "scored"), strict=True
    ):
        folder.mkdir(parents=True, exist_ok=True)
        for number in range(SLIDES):
            pixels, mitoses, unsure = mosaic(*half[number], rng)
            write_image(slide := folder / f"S-{number}.tif", scan(pixels), MPP)
            rows = [(*xy, "mitosis") for xy in mitoses] + [(*xy, "unsure") for xy in unsure]
            pd.DataFrame(rows, columns=["x", "y", "label"]).to_csv(slide.with_suffix(".csv"), index=False)
            if folder.name == "reviewed":
                result = mitocount.count(slide, model=model, all_tumor=True)
                verdicts, scores = verdicts_of(result, mitoses, unsure), scores_of(result.figures)
                reviews.append(Review(signed(result, verdicts), partial(open_slide, slide)))
                pools.append((scores[verdicts == "confirmed"], scores[verdicts == "rejected"], len(mitoses)))
    start = time.process_time()
    done = adapt(reviews, model=model)
    print(f"{done.text}\nAdapting took {time.process_time() - start:.1f} CPU seconds.\n")
    found = compare(folder, folder, models=[model, *filter(None, [done.model])], out=work / "report")
    print(summary(found), flush=True)
    scored = [
        (each.view.scores[each.ranked], each.view.scores[~each.ranked], len(each.view.truth))
        for each in found.first.matched
    ]
    # A mitosis that was not offered has the confidence 0.
    mm2 = found.first.area_mm2 / SLIDES
    return reviews[0].result, [
        (np.pad(true, (0, n - len(true))), false, mm2) for true, false, n in pools + scored
    ]


def pooled(pools):
    true, false, areas = zip(*pools, strict=True)
    return np.concatenate(true), np.concatenate(false), sum(areas)


def large_review(template, pool, rng):
    """Of 49 mm², with half of its mitoses in one active spot. Only a small part of it gets verdicts."""
    true, false, mm2 = pool
    scores = rng.choice(true, mitoses_in(LARGE_UM**2 / 1e6, rng))
    scores = scores[scores > 0]
    mitoses, scores = (
        len(scores),
        np.r_[scores, rng.choice(false, rng.poisson(len(false) / mm2 * LARGE_UM**2 / 1e6))],
    )
    xy_um = rng.uniform(0, LARGE_UM, (len(scores), 2))
    xy_um[: mitoses // 2] = rng.normal(rng.uniform(0.2, 0.8, 2) * LARGE_UM, 900, (mitoses // 2, 2)) % LARGE_UM
    label = np.where(scores >= template.model.mitosis_threshold, "mitosis", "candidate")
    figures = [
        Figure(id=stable_id(x, y), x_px=x, y_px=y, score=score, label=called)
        for (x, y), score, called in zip((xy_um / MPP).tolist(), scores.tolist(), label.tolist(), strict=True)
    ]
    side, nothing = int(LARGE_UM / MPP), shapely.MultiPolygon()
    whole = shapely.box(0, 0, side, side)
    scan = template.with_figures(figures).but(
        slide=template.slide.but(
            width_px=side, height_px=side, overview_sha256=rng.bytes(8).hex(), sketch={}
        ),
        **{
            "tissue_px": whole,
            "scanned_px": whole,
            "blurred_px": nothing,
            "flawed_px": {},
            "doubtful_px": {},
        },
    )
    result = assess(scan, None, template.scheme, template.search, all_tumor=True)
    confirmed = {each.id for each in figures[:mitoses]}
    return signed(result, ["confirmed" if each.id in confirmed else "rejected" for each in result.figures])


def expected(config, pool):
    """F1 and the count's error, at the laboratory's mean density."""
    true, false, mm2 = pool
    true, false = (
        sigmoid(config.correction.of(logit(each))) >= config.mitosis_threshold for each in (true, false)
    )
    calls = true.mean() + false.sum() / mm2 / MEAN_PER_MM2
    return 2 * true.mean() / (1 + calls), calls - 1


def on_large_slides(template, model, pools):
    """Confidences are drawn from those of the pixels, so the last layer has no part in this."""
    rng, before = np.random.default_rng(0), load_model(model).config
    trials = {
        "of other cases": False,
        "all drawn from one pool, so that only the reviews' bias is left": True,
    }
    for title, is_pooled in trials.items():
        runs = []
        for _ in range(REPEATS):
            drawn = [pooled(pools) if is_pooled else pools[index] for index in rng.permutation(len(pools))]
            name = adapt([large_review(template, each, rng) for each in drawn[:SLIDES]], model=model).model
            rest = pooled(drawn[SLIDES:])
            runs.append(
                (bool(name), *expected(before, rest), *expected(load_model(name or model).config, rest))
            )
        installed, f1_before, error_before, f1, error = np.transpose(runs)
        print(
            f"Large slides {title}. Of {REPEATS} runs, {installed.sum():.0f} installed a model, "
            f"{((abs(error) <= 0.15) & (f1 >= f1_before)).sum()} met the target, "
            f"{(f1 < f1_before).sum()} lowered F1 (by {max(0, *f1_before - f1):.3f} at most).\n"
            f"  Median error of the count {np.median(abs(error_before)):.0%} before and "
            f"{np.median(abs(error)):.0%} after;"
            f" median F1 {np.median(f1_before):.3f} and {np.median(f1):.3f}.",
            flush=True,
        )


def main(work, model="fast"):
    with tempfile.TemporaryDirectory() as home:
        os.environ["MITOCOUNT_HOME"] = home
        for name, scan in (("as-scanned", np.asarray), ("other-scanner", other_scanner)):
            print(f"\n== {name}")
            template, pools = on_pixels(Path(work, name), model, scan)
            on_large_slides(template, model, pools)


if __name__ == "__main__":
    main(*sys.argv[1:])
