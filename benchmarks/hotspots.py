"""The hotspot methods on real detections and on many points, and the false alarms that they gather."""

import csv
import statistics
import sys
import time

import numpy as np
import shapely

import mitocount
from common import DATA, run
from mitocount.base.frames import PixelSize
from mitocount.hotspots.search import Search
from mitocount.hotspots.settings import SearchSettings
from mitocount.scoring.false_alarms import most_false_alarms
from mitocount.scoring.points import read_points

ROWS = list(csv.DictReader((DATA / "detections/reference.csv").read_text().splitlines()))
PATHS = [DATA / "detections" / f"{row['slide']}.csv" for row in ROWS]


def points(path, least):
    xy, scores = read_points(path, PixelSize.given(0.25), min_score=least)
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


def command():
    arguments = ("hotspot", DATA / "slides/midog-094.csv", "--mpp", 0.229)
    print(f"the command on 125 points: {statistics.median(run(*arguments)[0] for _ in range(5)):.2f} s")


def false_alarms():
    rng = np.random.default_rng(1)
    for method, size_mm in (
        ("field", (2, 2)),
        ("field", (5, 5)),
        ("field", (10, 10)),
        ("field", (15, 0.8)),
        ("hull", (4, 4)),
    ):
        size_um, area_mm2 = np.multiply(size_mm, 1000), np.prod(size_mm)
        search = Search(SearchSettings(method=method), 2e6, shapely.box(0, 0, *size_um))
        for rate in (0.5, 4, 12):
            slides = (rng.uniform(0, size_um, (rng.poisson(rate * area_mm2), 2)) for _ in range(400))
            counts = np.array([len(search.hotspots(xy, np.ones(len(xy)))[0].members) for xy in slides])
            most = most_false_alarms(rate, area_mm2, 2, method)
            print(f"{method} in {size_mm} mm, {rate} per mm²: over {most} on {np.mean(counts > most):.1%}")


if __name__ == "__main__":
    parts = {"hull": hull, "growth": growth, "command": command, "false_alarms": false_alarms}
    for name in sys.argv[1:] or parts:
        parts[name]()
