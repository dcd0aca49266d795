"""The real server on loopback: against a local count, what tiles weigh, pages of a review, under 20
reviewers, and under `kill -9`."""

import json
import os
import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import shapely

from common import run
from mitocount import count
from mitocount.annotations.geojson import to_feature
from mitocount.detection.tiles import Lattice
from mitocount.models.folder import named_model
from mitocount.results.objects import result_objects
from slides import write_slide

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from made import random_rows, result_of
from served import Server, until


def cpu_seconds(server):
    return np.array(
        [sum(each.cpu_times()[:2]) for each in (psutil.Process(server.process.pid), server.worker())]
    )


def overhead(server, folder):
    slide = write_slide(folder / "large.tif", 25)
    local = run("count", slide, "--out", folder / "out")[0]
    for send in ("tiles", "path"):
        before = cpu_seconds(server)
        seconds = run("count", slide, "--out", folder / send, "--server", "local", "--send", send)[0]
        web, worker = cpu_seconds(server) - before
        print(f"{send}: {seconds / local:.2f} times the local {local:.1f} s")
        print(f"  CPU seconds of the server: {web:.1f} to serve, and {worker:.1f} to detect")
    start = time.perf_counter()
    figures = len(server.client.result(server.submit(slide)).figures)
    print(f"cached, {figures} figures: {time.perf_counter() - start:.2f} s")


def tiles(server, folder):
    """What a client sends to a server that is not on its machine, and whether the figures are the same."""
    sent, call = [], server.client._call
    bitmap = 3 * np.prod(Lattice.of(named_model(None).config).size)

    def weighing(method, path, body=None):
        sent.append(len(body) if method == "PUT" else 0)
        return call(method, path, body)

    slides = {
        "40×": write_slide(folder / "active.tif", 25),
        "20×": write_slide(folder / "coarse.tif", 25, shrink=2),
    }
    with patch.multiple(server.client, is_local=False, _call=weighing):
        for name, slide in slides.items():
            sent.clear()
            local, remote = count(slide), server.client.count(slide, send="tiles")
            calls = [{each.id for each in result.figures if each.is_counted} for result in (local, remote)]
            print(
                f"{name}: {sum(sent) / 1e6 / local.region.area_mm2:.1f} MB per mm², "
                f"{sum(sent) / (np.count_nonzero(sent) - 1) / bitmap:.0%} of whole tiles as BMP; "
                f"{len({*local.figures} & {*remote.figures})} of {len(local.figures)} figures are identical, "
                f"and {len(calls[0] ^ calls[1])} of {len(calls[0])} calls differ"
            )


def pages(server, folder):
    """QuPath's window on 100 mm² with 10,000 figures, most of them unlikely."""
    rows = random_rows(10_000, 1, 10_000)
    rows[:, 2] = (0.02 + 0.97 * np.random.default_rng(1).random(len(rows)) ** 12).round(3)
    result = result_of(rows, size=(10_000, 10_000), tumor=shapely.Point(5000, 5000).buffer(7100))
    objects = [to_feature(each) for each in result_objects(result)]
    body = json.dumps({"result": result.model_dump(mode="json"), "objects": objects})
    times = []
    for _ in range(11):
        start = time.perf_counter()
        if not times:
            reply = server.http.post("sync", content=body).raise_for_status().json()
        else:
            page = reply["view"]["page"] or reply["view"]["further_page"]
            verdicts = {each["id"]: "rejected" if n % 4 else each["mark"] for n, each in enumerate(page)}
            reply = server.http.post(f"held/{reply['key']}/verdicts", json={"verdicts": verdicts}).json()
        times.append(time.perf_counter() - start)
    print(
        f"sync: {times[0]:.2f} s; next page: median {np.median(times[1:]):.3f} s, most {max(times[1:]):.3f} s"
    )


def reviewers(server, folder):
    """Each polls twice a second, and judges a figure of its own job about once a second."""
    slide = write_slide(folder / "review.tif", 12)
    jobs = [server.finished(server.submit(slide)).id for _ in range(20)]
    figures = [each.id for each in server.client.result(jobs[0]).figures]
    running = server.submit(write_slide(folder / "busy.tif", 100))

    def review(job):
        rng, times = random.Random(job), []
        for revision, figure in enumerate(rng.sample(figures, 12), 1):
            for _ in range(2):
                time.sleep(rng.random())
                server.client.job(running)
            start = time.perf_counter()
            body = {"revision": revision, "verdicts": {figure: rng.choice(["confirmed", "rejected"])}}
            server.http.post(f"jobs/{job}/review", json=body).raise_for_status()
            times.append(time.perf_counter() - start)
        return times

    with ThreadPoolExecutor(20) as pool:
        times = np.concatenate(list(pool.map(review, jobs))) * 1000
    assert server.client.job(running).state == "running"
    server.client.cancel(running)
    print(
        f"{len(times)} verdicts among {len(figures)} figures: "
        f"median {np.median(times):.0f} ms, 95th percentile {np.quantile(times, 0.95):.0f} ms"
    )


def kills(server, folder):
    slide = write_slide(folder / "small.tif", 1)
    reviewed, jobs = server.finished(server.submit(slide)).id, []
    for turn in range(1, 21):
        jobs.append(server.submit(slide, pixel_size={"x_um": 0.229 + turn / 1e4, "y_um": 0.229}))
        until(lambda: server.client.job(jobs[-1]).state == "running")
        server.client.review(reviewed, turn, added_px=[(150 * turn, 2000)])
        server.kill()
        server.start()
        assert server.client.result(reviewed).bounds.lower == turn
    print(
        f"20 kills: every verdict is there, "
        f"and {sum(server.finished(job).state == 'done' for job in jobs)} jobs finished"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, Server(Path(name) / "home", "--slide-root", name) as started:
        os.environ["MITOCOUNT_HOME"] = str(started.home)
        started.finished(started.submit(write_slide(Path(name) / "warm.tif", 3)))
        parts = {each.__name__: each for each in (overhead, tiles, pages, reviewers, kills)}
        for part in sys.argv[1:] or parts:
            parts[part](started, Path(name))
