"""A whole `count` against the MIDOG 2021 reference's layer plan in eager torch, on the same cores.

python benchmarks/count.py [MM2 ...]
"""

import json
import os
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

from common import DATA, run
from mitocount.base.threads import cores
from mitocount.models.retinanet import RetinaNet
from mitocount.slides.pyramid import TILE_PX, encode_tile, write_pyramid
from slides import write_slide

TILES_PER_MM2 = (1000 / (460 * 0.25)) ** 2


def reference_seconds_per_mm2() -> np.ndarray:
    """On the clock and of CPU time. Its network alone, with the domain head, at its best batch size."""
    torch.set_num_threads(cores())
    network = RetinaNet("resnet18").eval()
    steps = ((512, 512), (512, 256), (256, 128))
    domain = nn.Sequential(
        *(m for a, b in steps for m in (nn.Conv2d(a, b, 3), nn.BatchNorm2d(b), nn.ReLU()))
    ).eval()

    def seconds_per_tile(batch: int) -> np.ndarray:
        pixels, times = torch.randint(256, (batch, 512, 512, 3), dtype=torch.uint8), []
        with torch.inference_mode():
            for _ in range(24 // batch + 1):
                start = np.array([time.perf_counter(), time.process_time()])
                domain(network.predict(pixels)[3])
                times.append([time.perf_counter(), time.process_time()] - start)
        return np.median(times[1:], 0) / batch

    return np.min([seconds_per_tile(batch) for batch in (1, 4, 8)], 0) * TILES_PER_MM2


def write_ordinary_slide(path: Path, area_mm2: float) -> Path:
    """A mosaic of 100 breast cancers of TCGA, enlarged to a JPEG pyramid at 40×."""
    frames = [Image.open(DATA / f"tissue-tcga/brca-m2c/{index}.jpg") for index in range(100)]
    mosaic = Image.new("RGB", (10 * 3 * TILE_PX,) * 2)
    for index, frame in enumerate(frames):
        cut = frame.resize((3 * TILE_PX,) * 2, Image.Resampling.BICUBIC, (0, 0, *(1.5 * TILE_PX,) * 2))
        mosaic.paste(cut, (index % 10 * cut.width, index // 10 * cut.width))
    level = cache(lambda by: np.asarray(mosaic.reduce(by)))

    @cache
    def encoded(column: int, row: int, by: int) -> bytes:
        rows, columns = ((start * TILE_PX + np.arange(TILE_PX)) % len(level(by)) for start in (row, column))
        return encode_tile(level(by)[np.ix_(rows, columns)])

    size_px = (round(area_mm2**0.5 * 4000),) * 2
    write_pyramid(path, size_px, 0.25, lambda column, row, by: encoded(column % 30, row % 30, by))
    return path


def children_cpu_seconds() -> float:
    return os.times().children_user + os.times().children_system


if __name__ == "__main__":
    before = reference_seconds_per_mm2()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run("count", write_slide(folder / "warm.tif", 3), "--out", folder / "warm")  # compiles the search
        for size in map(float, sys.argv[1:] or ["50"]):
            for kind, write in (("very active", write_slide), ("ordinary", write_ordinary_slide)):
                slide, out, start = (
                    write(folder / "slide.tif", size),
                    folder / f"{kind}{size}",
                    children_cpu_seconds(),
                )
                seconds, megabytes = run("count", slide, "--out", out, "--device", "cpu")
                cpu_seconds = children_cpu_seconds() - start
                # Its better time, on a machine that drifts.
                wall, cpu = np.minimum(before, reference_seconds_per_mm2())
                figures = len(json.loads((out / "result.json").read_text("utf-8"))["figures"])
                print(
                    f"{kind}, {size:.0f} mm², {figures} figures: {seconds:.1f} s, {megabytes:.0f} MB, "
                    f"{wall * size / seconds:.1f} times as fast as {wall:.2f} s/mm² on {cores()} cores; "
                    f"by CPU seconds {cpu * size / cpu_seconds:.1f} times ({cpu_seconds:.1f} s)"
                )
