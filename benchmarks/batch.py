"""A cluster against a local run, and two one-core workers against one.

    python benchmarks/batch.py [--slides 200] [--model NAME]

It needs Linux and two idle cores. The times include each worker's loading of the model.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from mitocount.demo import MPP, draw_tissue
from mitocount.slides.pyramid import write_image
from mitocount_bridge.batch import run_batch

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from batch_support import cluster, kill_midway

DIFFERENT_SLIDES = 10


def draw_cohort(folder: Path, slides: int, side_mm: float) -> Path:
    rows = ["slide,case"]
    for number in range(slides):
        if number < DIFFERENT_SLIDES:
            write_image(folder / f"{number}.tif", draw_tissue((side_mm, side_mm), number)[0], MPP)
        else:
            shutil.copy(folder / f"{number % DIFFERENT_SLIDES}.tif", folder / f"{number}.tif")
        rows.append(f"{number}.tif,{number // 3:03}")
    (folder / "manifest.csv").write_text("\n".join(rows))
    return folder / "manifest.csv"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slides", type=int, default=200)
    parser.add_argument("--side-mm", type=float, default=0.3)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    print(f"{arguments.slides} slides of {arguments.side_mm} mm square; load {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as scratch:
        manifest = draw_cohort(Path(scratch), arguments.slides, arguments.side_mm)

        def run(name: str, **options: object) -> tuple[float, list[str]]:
            start = time.perf_counter()
            done = run_batch(manifest, Path(scratch, name), model=arguments.model, **options)
            seconds = time.perf_counter() - start
            print(f"{name}: {seconds:.1f} s, {len(done.failures)} failures")
            return seconds, [done.slide_table.read_text(), done.case_table.read_text()]

        def run_on(name: str, workers: int, *, kill: bool = False) -> tuple[float, list[str]]:
            with cluster(workers, lambda n: ("taskset", "-c", str(cores[n]))) as (scheduler, processes):
                options = {"progress": kill_midway(processes[0])} if kill else {}
                return run(name, scheduler=scheduler.scheduler_address, **options)

        _, local = run("local")
        runs = [run_on("one worker", 1), run_on("two workers", 2), run_on("one of two killed", 2, kill=True)]
    same = all(tables == local for _, tables in runs)
    print(f"The tables are {'the same' if same else 'DIFFERENT'} in all four runs.")
    print(f"Two workers are {runs[0][0] / runs[1][0]:.2f} times as fast as one.")
    sys.exit(not same)


if __name__ == "__main__":
    main()
