"""The hotspot methods on real detections and on many points, and the length of a guided review."""

import csv
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import shapely

import mitocount
from common import DATA, run
from mitocount.base.frames import PixelSize
from mitocount.scoring.points import read_points

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from made import result_of

ROWS = list(csv.DictReader((DATA / "detections/reference.csv").read_text().splitlines()))
PATHS = [DATA / "detections" / f"{row['slide']}.csv" for row in ROWS]


def points(path, least):
    xy, scores = read_points(path, PixelSize.given(0.25))
    return xy[scores >= least], scores[scores >= least]


def hull():
    for method in ("window", "hull"):
        run("hotspot", PATHS[0], "--mpp", 0.25, "--method", method)
    mitocount.hotspot(points(PATHS[0], 0.5)[0], mpp=0.25, method="hull")
    ours = theirs = worst = 0
    for row, path in zip(ROWS, PATHS, strict=True):
        xy, scores = points(path, 0.5)
        start = time.process_time()
        mitocount.hotspot(xy, scores=scores, mpp=0.25, method="hull", runners_up=0)
        if row["area_selector_count"]:
            ours, theirs = ours + time.process_time() - start, theirs + float(row["area_selector_cpu_s"])
        window, whole = (
            run("hotspot", path, "--mpp", 0.25, "--min-score", 0.5, "--method", m)[0]
            for m in ("window", "hull")
        )
        worst = max(worst, whole / window)
    print(
        f"hull: {ours:.2f} CPU-s against Area-Selector's recorded {theirs:.0f}; "
        f"at worst {worst:.2f} times window"
    )


def growth():
    for count in (1000, 10_000, 100_000):
        side = (count / 100) ** 0.5 * 1000
        xy = np.random.default_rng(0).uniform(0, side, (count, 2))
        for method, tumor in (("window", None), ("field", shapely.box(0, 0, side, side).buffer(1, 16))):
            start = time.perf_counter()
            mitocount.hotspot(xy, mpp=1, tumor=tumor)
            print(f"{method}, {count} figures: {time.perf_counter() - start:.2f} s")


def review(strictness):
    to_score, to_count, everything, slowest = [], [], [], []
    for path in PATHS:
        xy, scores = points(path, 0.2)
        tumor = shapely.concave_hull(shapely.multipoints(xy), 0.3).buffer(400)
        size = tuple(int(side) + 1 for side in tumor.bounds[2:])
        result = result_of(np.column_stack([xy, scores]), size=size, mpp=0.25, tumor=tumor)
        rng = np.random.default_rng(0)
        truth = {
            f.id: "confirmed" if rng.random() < strictness * f.score else "rejected" for f in result.figures
        }
        full, times, settled = mitocount.apply_verdicts(result, truth), [], None
        while True:
            if settled is None and result.bounds.score_settled:
                settled = len(times)
                assert mitocount.submit(result, "simulated").score == full.score
            if result.bounds.count_settled:
                break
            first, start = result.bounds.next_figures[0], time.perf_counter()
            result = mitocount.apply_verdicts(result, {first: truth[first]})
            times.append(time.perf_counter() - start)
        assert result.bounds.lower == full.count
        to_score.append(settled), to_count.append(len(times)), everything.append(len(truth))
        slowest.append((len(truth), statistics.median(times), np.quantile(times, 0.95)))
    figures, median, high = max(slowest)
    print(
        f"reviewer at {strictness}: median verdicts {statistics.median(to_score)} "
        f"(at most {max(to_score)}) for the "
        f"score, {statistics.median(to_count)} for the count, {statistics.median(everything)} for all; "
        f"with {figures} figures a verdict takes {median * 1000:.0f} ms, "
        f"{high * 1000:.0f} ms at the 95th percentile"
    )


if __name__ == "__main__":
    parts = {"hull": hull, "growth": growth, "review": lambda: (review(1.0), review(0.6))}
    for name in sys.argv[1:] or parts:
        parts[name]()
