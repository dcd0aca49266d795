"""Through the menu's classes, no verdict is lost and no signature covers what it did not see."""

import hashlib
import shutil
from pathlib import Path

import pytest

import mitocount
from mitocount.annotations.regions import Outline
from mitocount.slides.pyramid import write_image
from mitocount_bridge.projects.results import read_results

pytestmark = pytest.mark.qupath
result = mitocount.Result.model_validate


@pytest.fixture(scope="module")
def said(groovy, server, drawn):
    shutil.copy(drawn.slide, server.home / "slides/a.tif")
    write_image(server.home / "slides/b.tif", drawn.pixels[::-1, ::-1], 0.5)
    return groovy("history")


def test_atypical_counts_unsure_does_not_and_both_keep_their_class(said):
    first = result(said["first"])
    assert said["classes"] == ["Mitosis: Atypical", "Unsure"]
    # One was called unsure, and one was added.
    assert (first.count, first.atypical_count, first.unsure_count) == (said["confirmed"], 1, 1)


def test_a_signed_result_is_locked_and_its_classes_can_be_put_back(said):
    assert said["locked"] == ["signed"] * 3
    assert said["restored"] == [said["first"], "Mitosis: Atypical"]


def test_an_amendment_keeps_the_first_signature_and_its_report(said):
    last, report = result(said["last"]), Path(said["report"])
    assert [(each.submission.reviewer, each.count) for each in last.signed_versions] == [
        ("first", said["confirmed"]),
        ("second", said["confirmed"] - 1),
    ]
    kept = report.with_name("report-signed-1.html").read_bytes()
    assert hashlib.md5(kept).hexdigest() == said["first-report"]
    assert "Apoptotic" in report.with_name("report-signed-2.html").read_text("utf-8")
    assert all(reader in report.read_text("utf-8") for reader in ("first", "second", "third"))


def test_a_second_reader_sees_no_verdict_and_both_readings_are_kept(said):
    assert set(said["blind"]) <= {"Mitosis (unreviewed)", "Mitosis candidate"}
    (second,) = result(said["last"]).second_readings
    assert (second.submission.reviewer, second.count) == ("third", said["confirmed"])


def test_reports_are_as_readable_as_the_project(said, server):
    mode = (server.home / "project/project.qpproj").stat().st_mode
    assert [Path(said[key]).stat().st_mode for key in ("report", "case-report")] == [mode] * 2
    assert "P1" in Path(said["case-report"]).read_text("utf-8")


def test_a_redrawn_outline_gives_no_old_count(said):
    assert said["moved"] == ["signed"] * 3
    assert (said["worklist"][1]["count_text"], said["worklist"][1]["next_slide"]) == ("", "moved")
    assert "moved\nNOT COUNTED" in said["all"]


def test_the_worklist_joins_a_cases_slides_and_names_the_next(said):
    assert [(row["slides"], row["next_slide"]) for row in said["worklist"]] == [
        (["amended"], None),
        (["moved"], "moved"),
        (["kept", "plain"], "plain"),
    ]


def test_new_defaults_reach_only_new_slides_and_a_case_keeps_its_scheme(said):
    kept, plain, fresh, of_case = map(result, said["after"])
    assert kept == result(said["kept"])
    assert (plain.scheme.name, plain.search.method, plain.search.pool) == ("nottingham", "window", True)
    assert (fresh.scheme.name, of_case.scheme.name) == ("canine-mast-cell", "gist")


def test_an_unknown_class_is_named_and_the_selection_counts_only_if_asked_for(said):
    assert (said["unknown"]["code"], said["unknown"]["labels"]) == ("unknown_class", ["Tumor B"])
    areas = [Outline.model_validate(each).polygon_px.area for each in said["outlines"]]
    assert areas == [1600 * 1200, 100 * 100]  # Tumor B makes up for the necrosis


def test_a_signature_given_during_a_count_stays(said):
    assert said["meanwhile"] == "first"


def test_too_few_reviews_adapt_nothing(said):
    assert not said["adapted"]["installed"]
    assert "more" in said["adapted"]["text"]


def test_another_slide_gets_no_verdict(said):
    assert said["swapped"] == ["other_slide"] * 2
    assert said["swapped-unsigned"] == "other_slide"


def test_the_script_changes_only_what_it_is_told_and_python_reads_it(said, qupath, server, monkeypatch):
    monkeypatch.setenv("MITOCOUNT_HOME", str(server.home))
    project = server.home / "project/project.qpproj"
    options = ("--project", project, "--save", "--image", "fresh", "--args", "method=grid")
    assert "Count: " in qupath.script(server.home / "qupath/count.groovy", *options)
    amended, fresh = (each.result for each in read_results(project, images=["amended", "fresh"]))
    assert amended == result(said["last"])
    assert (fresh.scheme.name, fresh.search.method) == ("canine-mast-cell", "grid")
    assert fresh.region.outline.class_roles == {"Tumor B": "tumor"}
