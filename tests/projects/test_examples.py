import csv
import runpy
import sys
from pathlib import Path

import pytest

from mitocount.annotations.formats import read_annotations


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
