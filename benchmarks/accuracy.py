"""How a model's count on validation tissue moves with the scan, and where blur ends its recall.

python benchmarks/accuracy.py [MODEL]
"""

import sys
from dataclasses import replace

import cv2
import numpy as np
import simplejpeg

from common import DATA
from mitocount.datasets.dataset import load_pixels, read_dataset
from mitocount.detection.detector import load_detector
from mitocount.detection.focus import LEAST_SHARPNESS, sharpness
from mitocount.figures.figure import distinct
from mitocount.models.runtime import torch_network
from mitocount.training.augment import restain


def jpeg(image, quality):
    return simplejpeg.decode_jpeg(
        simplejpeg.encode_jpeg(np.ascontiguousarray(image), quality, colorsubsampling="420")
    )


def turned(image, degrees):
    padded = np.pad(image, [(len(image) // 4,) * 2] * 2 + [(0, 0)], constant_values=255)
    turn = cv2.getRotationMatrix2D(np.divide(padded.shape[1::-1], 2), degrees, 1)
    return cv2.warpAffine(padded, turn, padded.shape[1::-1], flags=cv2.INTER_CUBIC, borderValue=(255,) * 3)


def blurred(image, sigma_um, mpp):
    return cv2.GaussianBlur(image, (0, 0), sigma_um / mpp)


def main(model=None):
    detector = load_detector(model)
    config, rng = detector.model.config, np.random.default_rng(0)
    samples = [each for each in read_dataset(DATA / "tissue").validation if each.complete]
    frames = [each for each in samples if each.area_mm2 > 0.01]

    def count(change, cascade=detector.cascade, mpp=None):
        """Changes act on the scan's own pixels, before they are brought to the model's size."""
        total = 0
        for sample in samples:
            image = change(load_pixels(sample, sample.mpp)[0], sample.mpp)
            image = cv2.resize(
                image,
                None,
                fx=(mpp or sample.mpp) / config.mpp,
                fy=(mpp or sample.mpp) / config.mpp,
                interpolation=cv2.INTER_AREA,
            )
            peaks = cascade(np.pad(image, [(16, 16), (16, 16), (0, 0)], constant_values=255)[None])[0]
            peaks = peaks[peaks[:, 2] >= config.mitosis_threshold]
            total += len(distinct(peaks[:, :2] * config.mpp, peaks[:, 2]))
        return total

    def at_20x(image, mpp):
        small = jpeg(
            cv2.resize(
                blurred(image, 0.2, mpp), None, fx=mpp / 0.5, fy=mpp / 0.5, interpolation=cv2.INTER_AREA
            ),
            80,
        )
        return small

    plain = count(lambda image, _: image)
    print(f"count as scanned: {plain}")
    networks = {stage: torch_network(detector.model, stage, "cpu") for stage in ("detector", "judge")}
    in_torch = count(lambda image, _: image, replace(detector.cascade, **networks))
    print(f"in torch: {in_torch / plain - 1:+.1%}")
    print(f"20×: {count(at_20x, mpp=0.5) / plain - 1:+.1%}")
    changes = {
        "turned 90°": lambda image, _: np.ascontiguousarray(np.rot90(image)),
        "turned 30°": lambda image, _: turned(image, 30),
        "shifted": lambda image, _: np.pad(image, [(7, 0), (10, 0), (0, 0)], constant_values=255),
        "JPEG 70": lambda image, _: jpeg(image, 70),
        "restained": lambda image, _: restain(image, rng, 0.7),
    }
    for name, change in changes.items():
        print(f"{name}: {count(change) / plain - 1:+.1%}", flush=True)
    for sigma in (0.4, 0.6, 0.8, 1.0, 1.5):
        left = count(lambda image, mpp, sigma=sigma: blurred(image, sigma, mpp)) / plain
        values = np.array(
            [sharpness(blurred(load_pixels(s, s.mpp)[0], sigma, s.mpp), s.mpp, 3) for s in frames]
        )
        print(
            f"blur of {sigma} µm: {left:.0%} of the count, "
            f"{np.mean(values < LEAST_SHARPNESS):.0%} of blocks left out",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
