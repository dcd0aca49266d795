"""Writes into real QuPath projects: python benchmarks/projects.py [speed] [kills] [scale]

`speed` writes 5,000 figures, against plain paquo. `kills` kills a writer 20 times while it saves.
`scale` gives each command's CPU seconds on 100 tiny slides, so the costs of a project and not of detection.
"""

import glob
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import shapely

from mitocount.annotations.geojson import format_geojson
from mitocount.annotations.model import Annotation
from mitocount.demo import draw_tissue
from mitocount.figures.figure import Figure, stable_id
from mitocount.results.objects import figure_object
from mitocount.slides.pyramid import write_image
from mitocount_bridge.projects import (
    count_project,
    create_project,
    export_annotations,
    import_annotations,
    open_project,
    read_results,
    write_tables,
)
from mitocount_bridge.projects.java import java

FIGURES, ROUNDS, KILLS, SLIDES = 5_000, 9, 20, 100
WRITER = Path(__file__).parents[1] / "tests/projects/writer.py"


def ours(file, figures):
    with open_project(file).images[0].edit() as data:
        data.add(figures)


def plain_paquo(file, figures, *, marked=False):
    from paquo.classes import QuPathPathClass
    from paquo.projects import QuPathProject

    with QuPathProject(file, "r+") as project:
        hierarchy, path_class = project.images[0].hierarchy, QuPathPathClass(figures[0].label)
        uuid = java("java.util.UUID")
        with hierarchy.no_autoflush():
            for each in figures:
                added = hierarchy.add_detection(each.geometry, path_class, dict(each.measurements))
                if marked:
                    added.java_object.setID(uuid.fromString(each.id))
                    added.java_object.getMetadata().putAll(each.metadata)


def paquo_with_ids_and_marks(file, figures):
    plain_paquo(file, figures, marked=True)


def speed(empty, figures):
    """In turns, each into a fresh copy, from opening the project to the end of the save."""
    times = {ours: [], plain_paquo: [], paquo_with_ids_and_marks: []}
    for turn in range(ROUNDS):
        for write, taken in times.items():
            file = (
                shutil.copytree(empty.parent, empty.parent.with_name(f"{write.__name__}{turn}")) / empty.name
            )
            start = time.perf_counter()
            write(file, figures)
            taken.append(time.perf_counter() - start)
            assert len(open_project(file).images[0].read().objects()) == FIGURES
    for write, taken in times.items():
        ratio = statistics.median(np.divide(times[ours], taken))
        print(f"{write.__name__}: {', '.join(f'{each:.2f}' for each in taken)} s; ours / that = {ratio:.2f}")


def kills(file, figures):
    """In turn: at a random moment of the save, as the new file is written, and as it is swapped in."""
    ours(file, figures)
    image, random, outcomes = open_project(file).images[0], np.random.default_rng(0), Counter()
    drafts, command = image.folder / ".mitocount", [sys.executable, WRITER, file]
    while outcomes.total() < KILLS:
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
            writer.stdout.readline()
            start = time.perf_counter()
            writer.stdout.readline()
            save_seconds = time.perf_counter() - start
            number = int(writer.stdout.readline().split()[1])
            if awaited := (None, ".*.part", "*.new")[outcomes.total() % 3]:
                while not glob.glob(awaited, root_dir=drafts) and writer.poll() is None:  # noqa: PTH207
                    pass
            else:
                time.sleep(random.uniform(0, save_seconds / 2))
            writer.kill()
            later = writer.stdout.read().split("\n")[:-1]
        if later and later[-1].startswith("saved"):
            continue  # the kill fell between two saves
        number = int(later[-1].split()[1]) if later else number
        objects = image.read().objects()
        saves = sorted(int(each.name) for each in objects if each.label == "Saved")
        assert len(objects) == FIGURES + len(saves) and saves in (
            list(range(1, number)),
            list(range(1, number + 1)),
        )
        outcomes["fully updated" if len(saves) == number else "as it was"] += 1
    print(f"{KILLS} kills during a save: {dict(outcomes)}")


def scale(file, _):
    pixels, slides = (
        draw_tissue((0.15, 0.15))[0],
        [file.with_name(f"{number}.tif") for number in range(SLIDES)],
    )
    for slide in slides:
        write_image(slide, pixels, 0.5)
        slide.with_suffix(".geojson").write_text(
            format_geojson([Annotation(shapely.box(0, 0, 300, 300), "Tumor")])
        )
    project = file.with_name("large")
    for name, command in {
        "create": lambda: create_project(project, slides),
        "import": lambda: import_annotations(project, [each.with_suffix(".geojson") for each in slides]),
        "count": lambda: count_project(project),
        "count again": lambda: count_project(project),
        "summary": lambda: read_results(project),
        "summary again": lambda: write_tables(read_results(project), file.with_name("tables")),
        "export": lambda: export_annotations(project, file.with_name("exported")),
    }.items():
        start = time.process_time()
        command()
        print(f"{name}: {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    rows = np.random.default_rng(0).uniform(0, (1200, 1200, 1), (FIGURES, 3)).round(2).tolist()
    made = [figure_object(Figure(id=stable_id(x, y), x_px=x, y_px=y, score=score)) for x, y, score in rows]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MITOCOUNT_HOME"] = folder
        write_image(Path(folder, "slide.tif"), draw_tissue((0.6, 0.6))[0], 0.5)
        for name in sys.argv[1:] or ("speed", "kills", "scale"):
            project = create_project(Path(folder, name), [Path(folder, "slide.tif")])
            {"speed": speed, "kills": kills, "scale": scale}[name](project.file, made)
