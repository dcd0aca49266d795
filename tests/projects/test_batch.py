import pytest
import shapely

from batch_support import dot_slide, rows_of
from mitocount.annotations.model import Annotation
from mitocount.results.objects import result_objects
from mitocount.review.verdicts import apply_verdicts
from mitocount_bridge.projects import create_project
from mitocount_bridge.projects.counters import LocalCounter
from mitocount_bridge.projects.counting import count_project
from mitocount_bridge.projects.results import write_result
from qupath_support import qupath  # noqa: F401

pytestmark = [pytest.mark.qupath, pytest.mark.usefixtures("qupath")]


def test_a_project_gives_its_cases_outlines_and_reviews_and_is_left_as_it_was(run, recipe, tmp_path):
    dots = {"outlined": 20, "reviewed": 9, "near": 3, "gone": 4}
    slides = [dot_slide(tmp_path / f"{name}.tif", number) for name, number in dots.items()]
    project = create_project(tmp_path / "project", slides, cases=dict(zip(dots, "ABCC", strict=True)))
    with project.image("outlined").edit() as data:
        data.add([Annotation(shapely.box(0, 0, 256, 110), label="Tumor")])
    counter = LocalCounter(recipe["model"])
    [counted] = count_project(project, images=["reviewed"], counter=counter, scheme=recipe["scheme"])
    verdicts = {each.id: "confirmed" if n else "rejected" for n, each in enumerate(counted.result.figures)}
    with project.image("reviewed").edit() as data:
        judged = result_objects(apply_verdicts(counted.result, verdicts))
        data.remove([each.id for each in data.objects()])
        data.add(judged)
        write_result(data, counted.result, submit_as="A reviewer")
    slides[-1].unlink()

    def contents():
        return {path: path.read_bytes() for path in project.file.parent.rglob("*") if path.is_file()}

    before, done = contents(), run(project.file.parent, methods=["window"])
    cases = rows_of(done.case_table, "case")
    assert {name: (row["count"], row["count_window"], row["status"]) for name, row in cases.items()} == {
        "A": ("10", "10", "unreviewed"),
        "B": ("8", "9", "reviewed"),
        "C": ("", "", "incomplete"),
    }
    assert run(project.file, methods=["window"]).skipped == 3
    assert contents() == before
