"""Slides with dark dots for mitoses, a model that finds dark dots, and real Dask clusters."""

import csv
import logging
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import numpy as np
import onnx
import onnx.parser
import safetensors.numpy
from distributed import Client, LocalCluster

from mitocount.models.config import ModelConfig, Stage
from mitocount.models.folder import CONFIG_FILE
from mitocount.review.verdicts import apply_verdicts
from mitocount.scoring.schemes import Scheme
from mitocount.slides.pyramid import write_image
from mitocount_bridge.batch.jobs import sha256

PINK, BROWN = (222, 150, 200), (150, 100, 50)
UNSEEN = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    "silence_logs": logging.CRITICAL,
}
_GRAPH = """
<ir_version: 8, opset_import: ["": 17]>
dots (uint8[n, h, w, 3] pixels) => (float[n, 3, y, x] maps)
<float[1, 3, 1, 1] gain = {-0.1, 0, 0}, float[1, 3, 1, 1] bias = {10, 0, 0}> {
    floats = Cast<to = 1>(pixels)
    planes = Transpose<perm = [0, 3, 1, 2]>(floats)
    cells = AveragePool<kernel_shape = [8, 8], strides = [8, 8]>(planes)
    scaled = Mul(cells, gain)
    maps = Add(scaled, bias)
}"""


def dot_model(folder, name="dots"):
    graph, weights = onnx.parser.parse_model(_GRAPH).SerializeToString(), safetensors.numpy.save({})
    stage = Stage(architecture="none", backbone="none", sha256=sha256(weights), graph_sha256=sha256(graph))
    config = ModelConfig(
        name=name,
        licence="none",
        mpp=0.5,
        tile_px=320,
        mitosis_threshold=0.5,
        candidate_threshold=0.3,
        false_alarms_per_mm2=0,
        detector=stage,
    )
    folder.mkdir()
    (folder / CONFIG_FILE).write_text(config.model_dump_json())
    (folder / "detector.onnx").write_bytes(graph)
    (folder / "detector.safetensors").write_bytes(weights)
    return folder


def dot_slide(path, dots, colour=PINK, *, seed=0, mpp=0.5):
    """0.128 mm square, with up to 25 dots that are 16 µm apart, in rows of five. A seed makes another."""
    random = np.random.default_rng([dots, seed])
    blotches = random.integers(-12, 12, (8, 8, 1)).repeat(32, 0).repeat(32, 1)
    grain = random.integers(-20, 20, (256, 256, 1)) + blotches
    pixels = (np.array(colour) + grain).astype(np.uint8)
    for dot in range(dots):
        y, x = 56 + 32 * np.array(divmod(dot, 5))
        pixels[y : y + 8, x : x + 8] = (40, 10, 70)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_image(path, pixels, mpp)
    return path


def small_scheme(path, area_mm2=0.01):
    """Nottingham's bands, in an area that a dot slide holds."""
    bands = [
        {"score": score, "meaning": "a test", "at_least": least} for score, least in ((1, 0), (2, 8), (3, 15))
    ]
    scheme = Scheme(
        name=path.stem, tumor="dots", species="drawn", area_mm2=area_mm2, bands=bands, source="the tests"
    )
    path.write_text(scheme.model_dump_json())
    return path


def judged(result, **verdicts):
    """Every figure confirmed, but for those at the places given by verdict, counted row by row."""
    figures = sorted(result.figures, key=lambda each: (round(each.y_px), each.x_px))
    others = {figures[place].id: verdict for verdict, places in verdicts.items() for place in places}
    return apply_verdicts(result, {each.id: "confirmed" for each in figures} | others)


def rows_of(path, key):
    return {row[key]: row for row in csv.DictReader(path.read_text(encoding="utf-8").splitlines())}


def worker_here():
    """It shares this process, so it starts at once and sees what a test patches."""
    return LocalCluster(n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **UNSEEN)


@contextmanager
def cluster(workers, prefix=lambda number: ()):
    """A scheduler on loopback, and workers that nothing restarts. `prefix` can pin each to a core."""
    with ExitStack() as stack:
        scheduler = stack.enter_context(LocalCluster(n_workers=0, **UNSEEN))
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--nthreads=1", "--no-nanny", "--host=127.0.0.1", "--memory-limit=0"]
        command += ["--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        processes = []
        for number in range(workers):
            process = subprocess.Popen([*prefix(number), *command], stderr=subprocess.DEVNULL)
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        if workers:
            with Client(scheduler, set_as_default=False) as client:
                client.wait_for_workers(workers, timeout=60)
        yield scheduler, processes


def kill_midway(worker):
    """A progress report that kills the worker once half of the slides are counted."""

    def progress(stage, done, total):
        if stage.startswith("Counting") and done == total // 2:
            worker.kill()

    return progress
