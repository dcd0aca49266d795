"""Each feature of a count through each interface, on a small input and on one ten times as large.

python benchmarks/interfaces.py [interfaces] [outline] [start] [huge]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import shapely

import mitocount
from common import DATA, run
from mitocount.annotations.geojson import format_geojson
from mitocount.annotations.model import Annotation
from slides import MPP, write_slide

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from served import Server

SIZES_MM2 = (4, 40)


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def show(name, **figures):
    print(f"{name}: " + ", ".join(f"{key} {float(value):.2f}" for key, value in figures.items()), flush=True)


def command(name, *arguments):
    taken, megabytes = run(*arguments)
    show(name, seconds=taken, MB=megabytes)


def interfaces(folder):
    (shared := folder / "shared").mkdir()
    with Server(folder / "home", "--slide-root", shared) as server:
        server.client.count(write_slide(shared / "warm.tif", 3))
        mitocount.count(shared / "warm.tif")
        for area in SIZES_MM2:
            slide = write_slide(shared / f"{area}.tif", area)
            command(f"command line, {area} mm²", "count", slide, "--out", folder / "out")
            in_python(slide, area, folder)
            over_http(server, slide, area)


def in_python(slide, area, folder):
    start = time.perf_counter()
    result = mitocount.count(slide)
    show(
        f"Python, {area} mm²",
        count=time.perf_counter() - start,
        verdict=seconds(mitocount.apply_verdicts, result, {result.figures[0].id: "confirmed"}),
        report=seconds(mitocount.save, result, slide, folder / "out"),
    )


def over_http(server, slide, area):
    for send in ("tiles", "path"):
        counting = seconds(server.client.count, slide, send=send)
        job = server.client.jobs()[0]
        verdicts = {server.client.result(job.id).figures[0].id: "confirmed"}
        show(
            f"HTTP by {send}, {area} mm²",
            count=counting,
            verdict=seconds(server.client.review, job.id, job.revision, verdicts=verdicts),
            report=seconds(server.client.report, job.id),
        )


def outline(folder):
    """A ragged outline, as a wand tool draws it."""
    slide, radius_px = write_slide(folder / "slide.tif", SIZES_MM2[1]), SIZES_MM2[1] ** 0.5 * 500 / MPP
    for vertices in (100, 10_000, 100_000):
        angles = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
        radii = radius_px * (0.85 + 0.08 * np.sin(9 * angles)) + np.random.default_rng(0).normal(
            0, 20, vertices
        )
        ring = shapely.Polygon(radius_px + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]))
        (tumor := folder / "tumor.geojson").write_text(format_geojson([Annotation(ring, label="Tumor")]))
        out = folder / str(vertices)  # a count into the same folder would reuse the detections
        command(f"{vertices:,} vertices", "count", slide, "--tumor", tumor, "--out", out)
        result = mitocount.Result.load(out / "result.json")
        result = mitocount.apply_verdicts(result, {result.figures[0].id: "confirmed"})
        show("  then", verdict=seconds(mitocount.apply_verdicts, result, {result.figures[1].id: "confirmed"}))


def start(folder):
    asap, points = DATA / "annotations/CMU-1_classification.xml", min((DATA / "detections").glob("*.csv"))
    for name, *arguments in (
        ["--help"],
        ["schemes"],
        ["models"],
        ["convert", asap, folder / "out.geojson"],
        ["evaluate", "--truth", points, "--predictions", points, "--mpp", 0.25],
        ["hotspot", points, "--mpp", 0.25],
    ):
        command(name, name, *arguments)


def huge(folder):
    slide = write_slide(folder / "huge.tif", (100_000 * MPP / 1000) ** 2)
    command("100,000 × 100,000 px", "count", slide, "--out", folder / "out")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (interfaces, outline, start, huge)}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as name:
            parts[part](Path(name))
