"""A project as the source of a batch."""

from dataclasses import replace

import pytest
import shapely

from batch_support import dot_slide, judged, rows_of
from mitocount.annotations.model import Annotation
from mitocount_bridge.projects import create_project, write_result

pytestmark = [pytest.mark.qupath, pytest.mark.usefixtures("qupath")]


def test_a_project_gives_its_cases_outlines_and_reviews_and_is_left_as_it_was(batch, count, dots, tmp_path):
    numbers = {"outlined": 20, "reviewed": 9, "near": 3, "gone": 4}
    slides = [dot_slide(tmp_path / f"{name}.tif", number) for name, number in numbers.items()]
    project = create_project(tmp_path / "project", slides, cases=dict(zip(numbers, "ABCC", strict=True)))
    with project.image("outlined").edit() as data:
        data.add([Annotation(shapely.box(0, 0, 256, 110), label="Tumor")])
    count(project, images=["reviewed"])
    with project.image("reviewed").edit() as data:
        write_result(data, judged(data.result, rejected=[0]), submit_as="A reviewer")
    slides[-1].unlink()

    def contents():
        return {path: path.read_bytes() for path in project.file.parent.rglob("*") if path.is_file()}

    before, done = contents(), batch(project, methods=["window"], scheme=dots[1])
    cases = rows_of(done.case_table, "case")
    assert {name: (row["count"], row["count_window"], row["status"]) for name, row in cases.items()} == {
        "A": ("10", "10", "unreviewed"),
        "B": ("8", "9", "reviewed"),
        "C": ("", "", "incomplete"),
    }
    assert batch(project, methods=["window"]).skipped == 3
    assert contents() == before


def test_a_verdict_can_be_taken_back_in_the_project(batch, count, tmp_path):
    project = create_project(tmp_path / "project", [dot_slide(tmp_path / "a.tif", 9)])
    figure = count(project)[0].result.figures[0].id
    for verdict, expected in (("rejected", "8"), (None, "9")):
        with project.images[0].edit() as data:
            shown = next(each for each in data.objects() if each.id == figure)
            data.reclassify([replace(shown, label="Not mitosis" if verdict else "Mitosis (unreviewed)")])
        assert rows_of(batch(project).case_table, "case")["a"]["count"] == expected
