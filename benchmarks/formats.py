"""Detection in each format against a JPEG pyramid of the same 40× tissue, and what the checks cost.

python benchmarks/formats.py [MM2]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import mitocount
from mitocount.detection.detector import load_detector
from mitocount.detection.inspecting import Inspector
from mitocount.detection.scanning import start_scan, tiles_left
from mitocount.slides.opening import open_slide
from mitocount.slides.tissue import check_stain
from slides import MPP, real_tissue

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from slide_support import WRITERS

FORMATS = ("jpeg.svs", "dicom", "a.ndpi", "a.mrxs", "jpeg-2000.svs", "big-endian.ome.tif", "a.ome.zarr")
ROUNDS = 3


def cpu_seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def seconds_of_checks(path):
    """Identity, tissue, ink, folds, stain and focus: all but reading and the networks."""
    detector = load_detector()
    lattice = detector.lattice
    with open_slide(path) as slide:
        scan = start_scan(slide, detector.model)
        tiles = tiles_left(scan, scan.tissue_px, lattice)
        images = [slide.read(lattice.corner_um(tile), lattice.size, lattice.mpp) for tile in tiles]

        def check():
            start_scan(slide, detector.model)
            check_stain(slide, scan.tissue_px)
            list(map(Inspector(slide, lattice, scan.tissue_px), tiles, images))

        return min(cpu_seconds(check) for _ in range(ROUNDS))


def main(area_mm2=3.5):
    side = 4096 * max(1, round(float(area_mm2) ** 0.5 * 1000 / MPP / 4096))
    pixels = np.tile(real_tissue(), (side // 4096, side // 4096, 1))
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in FORMATS]
        for path in paths:
            WRITERS[path.name](path, pixels, MPP)
        calls = [sum(each.label == "mitosis" for each in mitocount.detect(path)) for path in paths]
        seconds = np.min([[cpu_seconds(mitocount.detect, path) for path in paths] for _ in range(ROUNDS)], 0)
        print(f"{(side * MPP / 1000) ** 2:.1f} mm²\n{'format':20} CPU s  ratio  mitoses")
        for name, spent, count in zip(FORMATS, seconds, calls, strict=True):
            print(f"{name:20} {spent:5.2f}  {spent / seconds[0]:5.2f}  {count}")
        print(f"The checks take {seconds_of_checks(paths[0]) / seconds[0]:.1%} of the first.")


if __name__ == "__main__":
    main(*sys.argv[1:])
