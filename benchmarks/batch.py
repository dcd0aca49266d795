"""Two one-core Dask workers against one.

    python benchmarks/batch.py [--slides 4] [--side-mm 7] [--model NAME]

It needs Linux and two idle cores, which also run the scheduler and the client. The times include each
worker's loading of the model, and the reports and tables.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from mitocount.demo import MPP, draw_tissue
from mitocount.slides.pyramid import write_image
from mitocount_bridge.batch import run_batch

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from batch_support import cluster


def draw_cohort(folder: Path, slides: int, side_mm: int) -> Path:
    """Each slide is tumour throughout: the middle of a drawn piece, repeated."""
    side_px = round(1000 / MPP)
    piece = draw_tissue((1.5, 1.5))[0][side_px // 4 :, side_px // 4 :][:side_px, :side_px]
    folder.mkdir()
    write_image(folder / "0.tif", np.tile(piece, (side_mm, side_mm, 1)), MPP)
    for number in range(1, slides):
        shutil.copy(folder / "0.tif", folder / f"{number}.tif")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slides", type=int, default=4)
    parser.add_argument("--side-mm", type=int, default=7)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    print(f"{arguments.slides} slides of {arguments.side_mm**2} mm²; load {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as scratch:
        slides = draw_cohort(Path(scratch, "slides"), arguments.slides, arguments.side_mm)

        def run(workers: int) -> tuple[float, str]:
            with cluster(workers, lambda n: ("taskset", "-c", str(cores[n]))) as (scheduler, processes):

                def cpu_seconds() -> np.ndarray:
                    theirs = [sum(psutil.Process(each.pid).cpu_times()[:2]) for each in processes]
                    return np.array([time.process_time(), *theirs])

                start, before = time.perf_counter(), cpu_seconds()
                done = run_batch(
                    slides,
                    Path(scratch, str(workers)),
                    model=arguments.model,
                    all_tumor=True,
                    scheduler=scheduler.scheduler_address,
                )
                seconds, (ours, *theirs) = (
                    time.perf_counter() - start,
                    (cpu_seconds() - before).round(1).tolist(),
                )
            print(f"{workers} at once: {seconds:.1f} s; CPU seconds {theirs} in workers, {ours} in the rest")
            assert not done.failures, done.failures
            return seconds, done.slide_table.read_text()

        (one, table), (two, other_table) = run(1), run(2)
    assert table == other_table, "the tables differ"
    print(f"Two workers are {one / two:.2f} times as fast as one, and give the same tables.")


if __name__ == "__main__":
    main()
