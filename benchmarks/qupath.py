"""The menu in real QuPath: a count by tiles against one by path, and the window's next page.

python benchmarks/qupath.py [tiles] [window]
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from mitocount_bridge.menu import SCRIPTS
from mitocount_bridge.projects.java import find_qupath
from slides import MPP, write_slide

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from made import random_rows, result_of
from qupath_support import QuPath, said_in
from served import Server

AREA_MM2 = 12
START = """
def loader = new GroovyClassLoader(getClass().classLoader).tap { addClasspath('SCRIPTS') }
Thread.start {
    try { new GroovyShell(loader).evaluate(new File('qupath_window.groovy')) }
    finally { Runtime.runtime.halt(0) }
}
"""
HERE = Path(__file__).resolve().parent


def tiles(qupath, server, folder):
    for reader in ("OpenslideServerBuilder", "BioFormatsServerBuilder"):
        # Each of another size, or the server would answer from its cache. The first two warm Java up.
        plan = [(3, 1), (AREA_MM2, 1), (AREA_MM2, 2)]
        slides = [
            write_slide(place / f"{way}-{index}.tif", area + extra + len(reader) % 2 / 5, shrink)
            for index, (area, shrink) in enumerate(plan)
            for way, place, extra in (("path", folder / "shared", 0), ("tiles", folder, 0.05))
        ]
        arguments = [part for each in (server.process.pid, reader, *slides) for part in ("--args", each)]
        said = said_in(qupath.with_menu((HERE / "qupath_tiles.groovy").read_text(), *arguments))
        for index, power in ((1, "40×"), (2, "20×")):
            by_path, by_tiles = (np.array(said[f"{way}-{index}.tif"]) for way in ("path", "tiles"))
            print(
                f"{reader}, {power}: tiles take {by_tiles[0] / by_path[0]:.2f} times as long, and "
                f"{by_tiles[1:].sum() / by_path[1:].sum():.2f} times the CPU. Seconds on the clock, in "
                f"QuPath and on the server: {by_path.round(1)} by path, {by_tiles.round(1)} by tiles"
            )


def window(qupath, server, folder):
    slide, side_px = write_slide(folder / "large.tif", 100), int(10_000 / MPP)
    rows = np.array(random_rows(10_000, 1, side_px))
    rows[:, 2] = 0.05 + 0.95 * np.random.default_rng(0).random(len(rows)) ** 12  # most are unlikely
    result = result_of(rows, size=(side_px, side_px), mpp=MPP)
    (folder / "result.json").write_text(result.model_dump_json(), "utf-8")
    shutil.copy(HERE / "qupath_window.groovy", folder)
    (folder / "start.groovy").write_text(START.replace("SCRIPTS", SCRIPTS.as_posix()))
    qupath.start_with(folder / "start.groovy")
    opening, *pages = qupath.in_windows("--image", slide)["seconds"]
    print(f"10,000 figures: open in {opening:.1f} s, next page in {np.median(pages):.2f} s ({pages})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "shared").mkdir()
        with Server(Path(name) / "home", "--slide-root", Path(name) / "shared") as running:
            os.environ["MITOCOUNT_HOME"] = str(running.home)
            for part in sys.argv[1:] or ("tiles", "window"):
                installed = QuPath.of(find_qupath().app_dir, Path(name))
                {"tiles": tiles, "window": window}[part](installed, running, Path(name))
