"""A model on the laboratories that the bundled one never saw, and how its count moves with the scan.

python benchmarks/accuracy.py [MODEL]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from common import DATA
from mitocount.datasets.dataset import load_pixels, read_dataset
from mitocount.detection.detector import load_detector
from mitocount.evaluation.validation import DENSITY_PER_MM2, detect_samples, open_area_mm2
from mitocount.figures.figure import distinct
from mitocount.training.augment import restain
from mitocount.training.disguises import compressed, with_pigment

sys.path.append(str(Path(__file__).parents[1] / "training"))
from make_bundled import SCREENING, assemble

SPECKS_PER_MM2 = 300
rng = np.random.default_rng(0)


def blurred(image, mpp, sigma_um):
    return cv2.GaussianBlur(image, (0, 0), sigma_um / mpp)


def halved(image, mpp):
    return cv2.resize(image, None, fx=mpp / 0.5, fy=mpp / 0.5, interpolation=cv2.INTER_AREA)


def speckled(image):
    count = rng.poisson(SPECKS_PER_MM2 * image[..., 0].size * 0.25e-6)
    return with_pigment(image, rng.random((count, 2)) * image.shape[1::-1], rng)


# Each gives pixels at 0.5 µm.
CHANGES = {
    "as scanned": halved,
    "turned": lambda image, mpp: np.rot90(halved(image, mpp)),
    "shifted": lambda image, mpp: np.pad(halved(image, mpp), [(3, 0), (5, 0), (0, 0)], constant_values=255),
    "JPEG 70": lambda image, mpp: halved(compressed(image, 70), mpp),
    "restained": lambda image, mpp: restain(halved(image, mpp), rng, 0.7),
    "20×": lambda image, mpp: compressed(halved(blurred(image, mpp, 0.2), mpp), 80),
    "blur of 0.4 µm": lambda image, mpp: halved(blurred(image, mpp, 0.4), mpp),
    "blur of 0.6 µm": lambda image, mpp: halved(blurred(image, mpp, 0.6), mpp),
    "blur of 0.8 µm": lambda image, mpp: halved(blurred(image, mpp, 0.8), mpp),
    "pigment": lambda image, mpp: speckled(halved(image, mpp)),
}


def score(cascade, samples):
    """Recall, and false alarms per mm²."""
    hits = np.concatenate([each for _, _, each in detect_samples(cascade, samples, 0.5)])
    mitoses, area_mm2 = sum(len(each.mitoses_um) for each in samples), open_area_mm2(samples)
    print(f"{hits.sum()} of {mitoses} mitoses, {(~hits).sum()} false alarms in {area_mm2:.2f} mm²")
    return np.array([hits.sum(), mitoses, (~hits).sum(), area_mm2])


def count(cascade, samples, change):
    total = 0
    for sample in samples:
        image = change(load_pixels(sample, sample.mpp)[0], sample.mpp)
        (peaks,) = cascade(np.pad(image, [(16, 16), (16, 16), (0, 0)], constant_values=255)[None])
        total += len(distinct(peaks[:, :2] * 0.5, peaks[:, 2]))
    return total


def main(model=None):
    detector = load_detector(model)
    cascade = replace(detector.cascade, least_score=detector.model.config.mitosis_threshold)
    with tempfile.TemporaryDirectory() as folder:
        samples = read_dataset(assemble(DATA, Path(folder)), SCREENING).validation
        sources = {
            name: [s for s in samples if s.file.startswith(name)] for name in ("tupac16", "ccmct", "brca")
        }
        totals = np.zeros(4)
        for name, own in sources.items():
            print(name, end=": ")
            totals += score(cascade, own)
        recall, rate = totals[0] / totals[1], totals[2] / totals[3]
        f1 = 2 * recall / (1 + recall + rate / DENSITY_PER_MM2)
        print(f"F1 {f1:.3f}, recall {recall:.3f}, {rate:.1f} false alarms per mm²")
        # Crops show what a change does to mitoses, and frames what it does to all else.
        parts, plain = (sources["tupac16"], sources["ccmct"] + sources["brca"]), None
        for name, change in CHANGES.items():
            crops, frames = (count(cascade, part, change) for part in parts)
            plain = plain or (crops, frames)
            print(
                f"{name}: {crops} calls in crops ({crops / plain[0] - 1:+.0%}), {frames} in frames",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
