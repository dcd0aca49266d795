import csv
from dataclasses import replace
from pathlib import Path

import pytest
import shapely

import mitocount
from made import cluster, result_of
from mitocount.annotations.model import MARK, Annotation
from mitocount.results.objects import result_objects
from mitocount_bridge.projects import (
    annotated_images,
    count_project,
    read_result,
    write_result,
)
from served import Server

pytestmark = pytest.mark.qupath

TUMOR = shapely.box(100, 100, 1100, 1100)


def draw(image, *annotations):
    with image.edit() as data:
        data.add(annotations)


def stored(project):
    return [(image.folder / "data.qpdata").read_bytes() for image in project.images]


@pytest.fixture
def counted(project):
    """Nine unreviewed figures in the first image, and three in the second."""
    for image, count in zip(project.images, (9, 3), strict=True):
        with image.edit() as data:
            rows = cluster(count, at=(200, 200))
            write_result(data, result_of(rows, mpp=0.5, name=image.name))
    return project


def test_a_stopped_run_goes_on_and_gives_the_cores_objects(project, slides, cli):
    first, second = project.images
    draw(first, Annotation(TUMOR, "Tumour"))

    def stop(stage, done, total):
        if (stage, done) == ("Counting", 1):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        count_project(project, progress=stop)
    assert read_result(second) is None
    before = stored(project)[0]
    rows = cli("project", "count", project.file, "--json").json["slides"]
    assert (stored(project)[0], [row["region"] for row in rows]) == (before, ["outline", "tissue"])
    direct = mitocount.count(slides[0], tumor=TUMOR)
    assert (read_result(first).figures, rows[0]["count"]) == (direct.figures, direct.count)
    ours = {(each.id, each.label, each.name) for each in first.read().objects() if MARK in each.metadata}
    assert ours == {(each.id, each.label, each.name) for each in result_objects(direct)}


def test_what_is_drawn_during_detection_is_kept_and_counted(project):
    image, waiting = project.images[0], [Annotation(TUMOR, "Tumor"), Annotation(shapely.Point(300, 300))]

    def meanwhile(stage, done, total):
        if stage != "Counting" and waiting:
            draw(image, *waiting)
            waiting.clear()

    [outcome] = count_project(project, images=["a"], progress=meanwhile)
    assert (outcome.result.region.source, outcome.result.bounds.lower) == ("outline", 1)
    assert sum(MARK not in each.metadata for each in image.read().objects()) == 2


def test_a_grown_outline_is_scanned_and_verdicts_stay(project):
    image = project.images[0]
    draw(image, Annotation(shapely.box(200, 200, 400, 400), "Tumor"), Annotation(shapely.Point(300, 300)))
    [small] = count_project(project, images=["a"])
    draw(image, Annotation(TUMOR, "Tumor"))
    [large] = count_project(project, images=["a"])
    assert large.result.area_mm2 > 10 * small.result.area_mm2
    assert large.result.bounds.lower == small.result.bounds.lower == 1


def test_a_review_in_qupath_is_read_here(counted, qupath, cli, tmp_path):
    assert "opened a.tif with 9 figures" in qupath.script(
        Path(__file__).with_name("review.groovy"), "--project", counted.file, "--image", "a.tif", "--save"
    )
    before = stored(counted)
    found = cli("project", "summary", counted.file, "--out", tmp_path, "--json").json
    assert stored(counted) == before
    assert [(row["count"], row["confirmed"], row["rejected"]) for row in found["slides"]] == [
        (7, 7, 3),
        (3, 0, 0),
    ]
    [case] = csv.DictReader((tmp_path / "cases.csv").read_text().splitlines())
    assert (case["case"], case["slides"], case["count"], case["highest_slide"]) == ("'=1", "2", "7", "a.tif")
    cli("project", "summary", counted.file, "--save")
    [hotspot] = [each for each in counted.images[0].read().objects() if each.metadata.get(MARK) == "hotspot"]
    assert hotspot.measurements["Mitotic count"] == counted.images[0].read().result.count == 7


def test_only_peoples_marks_are_annotations_and_each_cell_once(counted, tmp_path, cli):
    image = counted.images[0]
    with image.edit() as data:
        figures = sorted((f for f in data.objects() if f.kind == "detection"), key=lambda f: f.geometry.x)
        data.reclassify([replace(figures[1], label="Mitosis"), replace(figures[2], label="Not mitosis")])
        data.add([Annotation(shapely.Point(202, 200))])
        write_result(data, data.result)
    first = next(annotated_images(counted))
    assert (first.slide.name, first.case, first.pixel_size.x_um, len(first.undecided)) == (
        "a.tif",
        "=1",
        0.5,
        6,
    )
    assert sorted(each.geometry.x for each in first.annotations) == [202, 240, 280]
    (tmp_path / "other.csv").write_text("file,x,y\na.tif,200,205\nb é.tif,1,1\n")
    found = cli(
        "merge", counted.file.parent, tmp_path / "other.csv", "--out", tmp_path / "m.csv", "--json"
    ).json
    assert (found["counts"], found["agreed"], found["disputed"]) == ([2, 2], 1, 2)
    reports = cli("project", "import", counted.file, tmp_path / "m-disputed.geojson", "--json").json["images"]
    assert [each["added"] for each in reports] == [1, 1]


def test_tables_never_replace_a_users_own(counted, cli, tmp_path):
    (tmp_path / "cases.csv").write_text("slide,case\n")
    assert cli("project", "summary", counted.file, "--out", tmp_path).status == 1
    assert (tmp_path / "cases.csv").read_text() == "slide,case\n"


def test_the_server_gives_what_this_machine_does(project, slides, cli, home):
    draw(project.images[0], Annotation(TUMOR, "Tumor"))
    with Server(home):
        ran = cli("project", "count", project.file, "--image", "a", "--server", "local")
    assert ran.status == 0, ran.err
    served, direct = read_result(project.images[0]), mitocount.count(slides[0], tumor=TUMOR)
    assert (served.slide, served.figures, served.hotspot) == (direct.slide, direct.figures, direct.hotspot)
    assert direct.figures
