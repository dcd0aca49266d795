"""A whole `count` against the MIDOG 2021 reference's layer plan in eager torch, on the same cores.

python benchmarks/count.py [MM2 ...]
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import torch
from torch import nn

from common import run
from mitocount.base.threads import cores
from mitocount.models.retinanet import RetinaNet
from slides import write_slide

TILES_PER_MM2 = (1000 / (460 * 0.25)) ** 2


def reference_seconds_per_mm2() -> float:
    """Its network alone, with the domain head, at its best batch size: no reading, boxes or hotspot."""
    torch.set_num_threads(cores())
    network = RetinaNet("resnet18").eval()
    steps = ((512, 512), (512, 256), (256, 128))
    domain = nn.Sequential(
        *(m for a, b in steps for m in (nn.Conv2d(a, b, 3), nn.BatchNorm2d(b), nn.ReLU()))
    ).eval()

    def seconds_per_tile(batch: int) -> float:
        pixels, times = torch.randint(256, (batch, 512, 512, 3), dtype=torch.uint8), []
        with torch.inference_mode():
            for _ in range(24 // batch + 1):
                start = time.perf_counter()
                domain(network.predict(pixels)[3])
                times.append(time.perf_counter() - start)
        return sorted(times[1:])[len(times) // 2 - 1] / batch

    return min(map(seconds_per_tile, (1, 4, 8))) * TILES_PER_MM2


if __name__ == "__main__":
    before = reference_seconds_per_mm2()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run("count", write_slide(folder / "warm.tif", 3), "--out", folder)  # compiles the hotspot search once
        for size in map(float, sys.argv[1:] or ["50"]):
            seconds, megabytes = run("count", write_slide(folder / "slide.tif", size), "--out", folder)
            reference = min(before, reference_seconds_per_mm2())  # its better time, on a machine that drifts
            result = json.loads((folder / "result.json").read_text("utf-8"))
            area = result["region"]["area_mm2"] + result["region"]["blurred_mm2"]
            print(
                f"{area:.0f} mm², {len(result['figures'])} figures: {seconds:.1f} s, {megabytes:.0f} MB, "
                f"{reference * area / seconds:.1f} times as fast as {reference:.2f} s/mm² on {cores()} cores"
            )
