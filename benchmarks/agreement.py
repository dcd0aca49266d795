"""Time and memory of matching 100,000 points against 100,000: python benchmarks/agreement.py

Each case runs in a process of its own, whose peak memory includes Python and the libraries.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from mitocount.agreement.groups import ABSENT, group_points
from mitocount.figures.matching import HIT_RADIUS_UM
from mitocount_bridge.cli import main

POINTS, MPP = 100_000, 0.25
# The side of the tissue in mm, and the number of annotators.
CASES = {"slide": (20, 2), "crowded": (5, 2), "three": (20, 3), "command": (20, 2)}


def annotators(side_mm, count):
    """Each marks four in five of the same cells, with 2 µm of scatter."""
    random = np.random.default_rng(0)
    cells = random.uniform(0, side_mm * 1000, (POINTS * 5 // 4, 2))
    return [random.permutation(cells)[:POINTS] + random.normal(0, 2, (POINTS, 2)) for _ in range(count)]


def seconds(work):
    start = time.process_time()
    return work(), time.process_time() - start


def command(marks):
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/{name}.csv" for name in "ab"]
        for file, own in zip(files, marks, strict=True):
            np.savetxt(file, own / MPP, "%.2f", ",", header="x,y", comments="")
        assert main(["agree", *files, "--mpp", str(MPP)]) == 0


def measure(case):
    marks = annotators(*CASES[case])
    _, baseline = seconds(lambda: KDTree(marks[0]).query(marks[1]))
    if case == "command":
        _, taken = seconds(lambda: command(marks))
    else:
        groups, taken = seconds(lambda: group_points(marks, HIT_RADIUS_UM))
        print(f"{(groups != ABSENT).all(1).sum():,} agreed")
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )
    print(
        f"{case}: {taken:.2f} CPU s, {taken / baseline:.1f} × a nearest-neighbour query, {peak_mb:.0f} MB\n"
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1])
    else:
        for name in CASES:
            subprocess.run([sys.executable, Path(__file__), name], check=True)
