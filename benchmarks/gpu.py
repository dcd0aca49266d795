"""Checks a GPU's figures against the CPU's, and times it. Exits with 1 if either falls short.

python benchmarks/gpu.py [MM2]
"""

import sys
import tempfile
import time
from pathlib import Path

import torch

import mitocount
from mitocount.base.threads import cores
from mitocount.figures.figure import positions_px
from mitocount.figures.matching import match_points
from slides import MPP, write_slide

TARGET_MM2_PER_S = 40  # on an H100
LEAST_AGREEMENT = 0.9  # 8 bits against 16 move borderline figures


def calls_um(slide: Path, device: str):
    return positions_px(f for f in mitocount.detect(slide, device=device) if f.label == "mitosis") * MPP


def main(area_mm2: str = "400") -> int:
    with tempfile.TemporaryDirectory() as folder:
        small = write_slide(Path(folder, "small.tif"), 3)
        on_gpu, on_cpu = calls_um(small, "cuda"), calls_um(small, "cpu")
        agreement = 2 * len(match_points(on_gpu, on_cpu)) / (len(on_gpu) + len(on_cpu))
        print(
            f"{len(on_gpu)} calls on the GPU and {len(on_cpu)} on the CPU; they agree at F1 {agreement:.3f}"
        )
        large, start = write_slide(Path(folder, "large.tif"), float(area_mm2)), time.perf_counter()
        calls_um(large, "cuda")
        speed = float(area_mm2) / (time.perf_counter() - start)
    card = torch.cuda.get_device_name()
    print(f"{speed:.1f} mm²/s on {card} with {cores()} cores; the target on an H100 is {TARGET_MM2_PER_S}")
    return int(agreement < LEAST_AGREEMENT or ("H100" in card and speed < TARGET_MM2_PER_S))


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except mitocount.MitocountError as error:
        sys.exit(str(error))
