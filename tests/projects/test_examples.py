import csv
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import shapely

from batch_support import dot_slide
from manual import ROOT, blocks
from mitocount.annotations.formats import read_annotations
from mitocount.annotations.model import Annotation
from mitocount.demo import draw_tissue
from mitocount.slides.pyramid import write_image
from mitocount_bridge.projects import create_project


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(Path(__file__).parents[2] / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


@pytest.mark.qupath
def test_count_project(example, project, tmp_path):
    assert example("count_project.py", project.file.parent, tmp_path).count("(unreviewed)") == 2
    assert [row["slide"] for row in rows(tmp_path / "slides.csv")] == ["a.tif", "b é.tif"]


def test_compare_annotators(example, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n0,0\n500,0\n")
    (tmp_path / "b.csv").write_text("x,y\n10,0\n")
    told = example(
        "compare_annotators.py", tmp_path / "a.csv", tmp_path / "b.csv", 0.25, tmp_path / "m.geojson"
    )
    assert "a: 1 of 2 agreed (50.0 %)" in told
    assert [each.geometry.x for each in read_annotations(tmp_path / "m.geojson")] == [5]


@pytest.mark.qupath
def test_export_training_set(example, qupath, tmp_path):
    slides, pixels = [tmp_path / f"{number}.tif" for number in range(4)], draw_tissue((0.6, 0.6))[0]
    for turns, slide in enumerate(slides):
        write_image(slide, np.ascontiguousarray(np.rot90(pixels, turns)), 0.5)
    project = create_project(tmp_path / "p", slides, cases={slide.name: slide.stem for slide in slides})
    for image in project.images:
        with image.edit() as data:
            data.add(
                [Annotation(shapely.box(0, 0, 1200, 1200), "Tumor"), Annotation(shapely.Point(600, 700))]
            )
    example("export_training_set.py", project.file, tmp_path / "set")
    patches = {row["file"]: row for row in rows(tmp_path / "set/images.csv")}
    marks = [(patches[row["file"]], row) for row in rows(tmp_path / "set/points.csv")]
    assert {(patch["case"], mark["label"]) for patch, mark in marks} == {(case, "mitosis") for case in "0123"}
    for patch, mark in marks:
        assert float(patch["left_um"]) + float(mark["x"]) * float(patch["mpp"]) == pytest.approx(300, abs=0.5)
        assert (tmp_path / "set" / patch["file"]).is_file()


@pytest.mark.qupath
def test_the_manuals_review_runs(qupath, count, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    count(project := create_project("study", [dot_slide(tmp_path / "slide-1.tif", 9)]))
    exec(blocks(ROOT / "docs/projects.md", "python")[0], {})
    assert (project.images[0].read().result.is_signed, project.images[0].read().result.count) == (True, 9)
