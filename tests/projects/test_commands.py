import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from PIL import Image

from mitocount.annotations.formats import read_annotations
from mitocount.annotations.geojson import format_geojson
from mitocount.annotations.model import Annotation, Contents
from mitocount.annotations.writing import draft_annotations
from mitocount.base.files import write_files
from mitocount_bridge.projects import creating, open_project
from mitocount_bridge.projects.java import find_qupath, java, stream_of
from mitocount_bridge.projects.objects import to_annotations

HOLED = shapely.box(100, 100, 900, 900).difference(shapely.box(400, 400, 500, 500))


def test_without_qupath_it_says_how_to_get_it(tmp_path):
    command = [sys.executable, "-m", "mitocount_bridge", "project", "create", tmp_path / "p"]
    ran = subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, "PAQUO_QUPATH_DIR": str(tmp_path)}
    )
    assert (ran.returncode, ran.stderr.count("\n"), (tmp_path / "p").exists()) == (1, 1, False)
    assert "qupath.github.io" in ran.stderr


@pytest.mark.qupath
def test_creating_and_adding_leave_what_is_there(qupath, slides, tmp_path, cli):
    folder = tmp_path / "my.study"
    (folder / "data/1").mkdir(parents=True)
    (folder / "data/1/notes.txt").write_text("mine")
    (tmp_path / "cases.csv").write_text("Slide;Case\na.tif;007\n")
    assert (
        cli(
            "project",
            "create",
            folder,
            slides[0],
            "--mpp",
            0.25,
            "--override-mpp",
            "--cases",
            tmp_path / "cases.csv",
        ).status
        == 0
    )
    assert "already holds a project" in cli("project", "create", folder, slides[1]).err
    assert "cannot open" in cli("project", "add", folder, slides[1], tmp_path / "cases.csv").err
    assert len(open_project(folder).images) == 1
    assert cli("project", "add", folder, *slides, "--json").json["images"] == ["a.tif", "b é.tif"]
    images = open_project(folder).images
    assert [(each.case, each.pixel_size.x_um) for each in images] == [("007", 0.25), ("b é", 0.5)]
    assert [path.name for path in (folder / "data/1").iterdir()] == ["notes.txt"]


@pytest.mark.qupath
def test_importing_twice_adds_nothing_and_export_gives_it_back(project, tmp_path, cli):
    (folder := tmp_path / "in").mkdir()
    crossed = shapely.Polygon([(0, 0), (50, 50), (50, 0), (0, 50)])
    (folder / "A.geojson").write_text(
        format_geojson([Annotation(HOLED, "Tumor", "🔬 <&>"), Annotation(crossed, "Necrosis")])
    )
    (folder / "b é.csv").write_text("Centroid X µm,Centroid Y µm\n10.123,20\n30,40\n")
    for added in (2, 0):
        reports = cli("project", "import", project.file, folder, "--class", "Mitosis", "--json").json[
            "images"
        ]
        assert [(each["added"], each["already_there"]) for each in reports] == [(added, 2 - added)] * 2
    for kind, ending in (("geojson", ".geojson"), ("asap", ".xml"), ("coco", ".json")):
        assert cli("project", "export", project.file, "--out", tmp_path / "out", "--format", kind).status == 0
        [tumor] = [each for each in read_annotations(tmp_path / f"out/a{ending}") if each.label == "Tumor"]
        assert (tumor.geometry.equals(HOLED), tumor.name) == (True, "🔬 <&>")
        points = read_annotations(tmp_path / f"out/b é{ending}")
        assert {(each.label, each.geometry.x) for each in points} == {("Mitosis", 20.25), ("Mitosis", 60)}


@pytest.mark.qupath
def test_an_object_edited_in_the_project_outlasts_a_new_import(project, tmp_path, cli):
    file, identifier = tmp_path / "a.csv", "6423a977-ffff-48db-affc-cd11632010f0"
    for label in ("Mitosis", "Lookalike"):
        file.write_text(f"x,y,class,id\n5,5,{label},{identifier}\n")
        told = cli("project", "import", project.file, file).out
    assert "differ from the project's" in told
    assert [each.label for each in project.images[0].read().objects()] == ["Mitosis"]


@pytest.mark.qupath
@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("z.csv", "x,y\n1,1\n", "--image"),
        ("b é.csv", "x,y\n9000,1\n", "lies off"),
        ("b é.xml", "<a", "not valid XML"),
    ],
)
def test_one_bad_file_stops_the_whole_import(project, tmp_path, cli, name, text, cause):
    (tmp_path / "a.csv").write_text("x,y\n1,1\n")
    (tmp_path / name).write_text(text)
    assert cause in cli("project", "import", project.file, tmp_path / "a.csv", tmp_path / name).err
    assert project.images[0].read().objects() == []


@pytest.mark.qupath
def test_centroids_become_boxes_and_a_mask_an_outline(project, tmp_path, cli):
    (folder := tmp_path / "in").mkdir()
    write_files(draft_annotations(folder / "a.xml", Contents([Annotation(shapely.Point(300, 400))])).files)
    Image.fromarray(np.uint8(np.tri(2).repeat(60, 0).repeat(60, 1) * 255)).save(folder / "a_mask.png")
    for added in (2, 0):
        assert (
            cli("project", "import", project.file, folder, "--boxes", "--json").json["images"][0]["added"]
            == added
        )
    shapes = {each.label: each.geometry for each in project.images[0].read().objects()}
    assert shapes["Mitosis"].equals(shapely.box(284, 384, 316, 416))
    assert shapes["Tumor"].area == pytest.approx(0.75 * 1200**2, rel=0.02)


@pytest.mark.qupath
def test_a_new_project_lists_the_classes_that_a_count_knows(template):
    listed = json.loads((template.file.parent / "classifiers/classes.json").read_bytes())["pathClasses"]
    assert {"Tumor", "Necrosis", "In situ", "Mitosis: Atypical", "Unsure"} <= {
        each["name"] for each in listed
    }


def test_qupath_is_found_below_the_users_own_folder(tmp_path, monkeypatch):
    from paquo import jpype_backend
    from paquo._config import settings

    app = tmp_path / "AppData/Local/QuPath-0.7.0/app"
    app.mkdir(parents=True)
    write_files({app.parent / "runtime/bin/server/jvm.dll": b""})
    defaults = settings.to_dict() | {"QUPATH_DIR": "", "QUPATH_SEARCH_CONDA": False}
    monkeypatch.setattr(
        "paquo._config.to_kwargs", lambda _: {key.lower(): each for key, each in defaults.items()}
    )
    monkeypatch.setattr(jpype_backend, "platform", SimpleNamespace(system=lambda: "Windows"))
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("LOCALAPPDATA", raising=False)
    assert find_qupath().app_dir == app


@pytest.mark.qupath
def test_a_damaged_project_file_is_reported(project, cli):
    project.file.write_text('{"images": [')
    assert "QuPath cannot read it" in cli("project", "summary", project.file.parent).err


@pytest.mark.qupath
def test_qupath_reads_our_point_table(qupath, tmp_path, cli):
    (tmp_path / "a.csv").write_text("x,y,class,score\n1.5,2,Mitosis,0.5\n3,4,,\n")
    cli("convert", tmp_path / "a.csv", tmp_path / "a.tsv")
    read = java("qupath.lib.io.PointIO").readPoints(stream_of((tmp_path / "a.tsv").read_bytes()))
    assert {(each.label, each.geometry.x) for each in to_annotations(read, "a")} == {
        ("Mitosis", 1.5),
        (None, 3),
    }


@pytest.mark.qupath
def test_slides_of_one_name_are_not_one_patient(qupath, slides, tmp_path):
    twin = shutil.copy(slides[0], tmp_path)
    images = creating.create_project(tmp_path / "p", [*slides, twin]).images
    assert [each.case for each in images] == ["a.tif (1)", "b é", "a.tif (3)"]
    assert [each.slide for each in images] == [*slides, tmp_path / "a.tif"]


@pytest.mark.qupath
def test_a_case_in_two_spellings_is_one(qupath, slides, tmp_path):
    project = creating.create_project(tmp_path / "p", slides, cases={"a": "P1", "b é": "p1"})
    assert [each.case for each in project.images] == ["P1", "P1"]
