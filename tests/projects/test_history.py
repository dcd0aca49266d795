"""Verdicts and signatures in a project, through its commands and through a batch."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import shapely

import mitocount
from batch_support import dot_model, dot_slide, judged, rows_of, small_scheme
from mitocount.annotations.formats import read_annotations
from mitocount.annotations.model import MARK, Annotation
from mitocount.annotations.points import mitoses_of
from mitocount.results.history import OtherSlideError, SignedError
from mitocount.results.objects import RESULT_PROPERTY
from mitocount.results.recounting import Wishes, recounted
from mitocount_bridge.projects import LocalCounter, create_project, read_result, read_results, write_result
from mitocount_bridge.training.sources import gather

pytestmark = [pytest.mark.qupath, pytest.mark.usefixtures("qupath")]

WHOLE = shapely.box(0, 0, 256, 256)


@pytest.fixture
def study(tmp_path, count):
    """A case of two slides with 12 and 3 figures and another of one with 4, all outlined and counted."""
    slides = [dot_slide(tmp_path / f"{name}.tif", dots) for name, dots in {"a": 12, "b": 3, "c": 4}.items()]
    project = create_project(tmp_path / "p", slides, cases={"a": "1", "b": "1", "c": "2"})
    for image in project.images:
        with image.edit() as data:
            data.add([Annotation(WHOLE, "Tumor")])
    count(project)
    return project


@pytest.fixture
def signed(study):
    """Its first slide is signed with 11 mitoses."""
    with study.images[0].edit() as data:
        write_result(data, judged(data.result, rejected=[0]), submit_as="First")
    return study


def reclass(image, labels):
    """As a person does in QuPath, by each figure's place row by row."""
    with image.edit() as data:
        figures = sorted(
            (e for e in data.objects() if e.kind == "detection"), key=lambda e: e.geometry.coords[0][::-1]
        )
        data.reclassify([replace(figures[place], label=label) for place, label in labels.items()])


def saved(image):
    return (image.folder / "data.qpdata").read_bytes()


def summary(cli, project, key="slides"):
    return cli("project", "summary", project.file, "--json").json[key]


@pytest.mark.parametrize("is_signed", [True, False])
def test_verdicts_never_pass_to_a_slide_that_took_the_files_place(study, is_signed, count, batch, tmp_path):
    image = study.images[0]
    reclass(image, dict.fromkeys(range(12), "Mitosis"))
    if is_signed:
        with image.edit() as data:
            write_result(data, data.result, submit_as="First")
    assert read_result(image).count == 12
    before, original = saved(image), shutil.copy(image.slide, tmp_path / "original")
    dot_slide(image.slide, 12, seed=1)
    errors = [read_results(study)[0].error, count(study, amend=True)[0].error, batch(study).failures["a.tif"]]
    assert [type(each) for each in errors] == [OtherSlideError] * 3
    with pytest.raises(OtherSlideError):
        gather([study.file])
    with pytest.raises(OtherSlideError), image.edit() as data:
        write_result(data, read_result(study.images[1]))
    assert saved(image) == before
    shutil.copy(original, image.slide)
    assert (read_result(image).bounds.lower, read_result(image).is_signed) == (12, is_signed)


def test_an_unreviewed_slide_that_was_replaced_is_counted_anew(study, count):
    dot_slide(study.images[0].slide, 7)
    assert "not the slide that was counted" in str(read_results(study)[0].error)
    assert count(study)[0].result.count == read_result(study.images[0]).count == 7


def test_a_signature_never_stands_beside_a_redrawn_outline(signed, count, batch, cli):
    image = signed.images[0]
    with image.edit() as data:
        data.remove([each.id for each in data.objects() if each.label == "Tumor"])
        data.add([Annotation(shapely.box(0, 110, 256, 256), "Tumor")])
    before, row = saved(image), summary(cli, signed)[0]
    assert (row["status"], row["count"], "its outline changed since" in row["error"]) == (
        "failed",
        None,
        True,
    )
    assert summary(cli, signed, "cases")[0]["count"] is None
    assert [type(each) for each in (count(signed)[0].error, batch(signed).failures["a.tif"])] == [
        SignedError
    ] * 2
    assert saved(image) == before

    result = count(signed, amend=True)[0].result
    assert (result.count, result.is_signed, result.earlier_submissions[0].count) == (2, False, 11)


def test_a_changed_class_unsigns_nothing(signed, count, cli):
    image = signed.images[0]
    reclass(image, {1: "Not mitosis"})
    before = saved(image)
    assert "First signed it" in cli("project", "summary", signed.file, "--save").err
    with pytest.raises(SignedError), image.edit() as data:
        write_result(data, data.result, submit_as="Second")
    assert saved(image) == before
    with image.edit() as data:
        write_result(data, data.result, amend=True, submit_as="Second")
    versions = read_result(image).signed_versions
    assert [(each.submission.reviewer, each.count) for each in versions] == [("First", 11), ("Second", 10)]


def test_a_run_over_the_project_leaves_signed_slides_and_their_cases_alone(
    signed, count, batch, cli, tmp_path
):
    other, before = small_scheme(tmp_path / "other.json", 0.012), saved(signed.images[0])
    expected = [("small", "reviewed"), ("small", "unreviewed"), ("other", "unreviewed")]
    rows = rows_of(batch(signed, scheme=other).slide_table, "slide").values()
    assert [(row["scheme"], row["status"]) for row in rows] == expected
    outcomes = count(
        signed, scheme=other, counter=LocalCounter(dot_model(tmp_path / "new", "new")), method="grid"
    )
    assert [(each.result.scheme.name, each.result.status) for each in outcomes] == expected

    assert "Signed, so left as they are" in cli("project", "count", signed.file).out
    assert (
        "case's signed slides" in cli("project", "count", signed.file, "--image", "b", "--scheme", "gist").out
    )
    assert [(e.result.model.name, e.result.search.method) for e in read_results(signed)[1:]] == [
        ("new", "grid")
    ] * 2
    assert cli("project", "count", signed.file, "--amend").status == 0
    assert saved(signed.images[0]) == before
    assert [each.result.scheme.name for each in count(signed, scheme=other, amend=True)] == ["other"] * 3


def test_the_scheme_belongs_to_the_case(study, count, cli, tmp_path):
    count(study, images=["b"], scheme="gist")
    assert [row["scheme"] for row in summary(cli, study)] == ["gist", "gist", "small"]
    cases = tmp_path / "more.csv"
    cases.write_text("slide,case\nd,1\ne,2\n")
    cli(
        "project",
        "add",
        study.file,
        *(dot_slide(tmp_path / f"{name}.tif", 2) for name in "de"),
        "--cases",
        cases,
    )
    cli("project", "summary", study.file, "--out", tmp_path)
    row = rows_of(tmp_path / "cases.csv", "case")["1"]
    assert [row[key] for key in ("slides", "failed", "uncounted", "status", "count")] == [
        "3",
        "0",
        "1",
        "incomplete",
        "",
    ]
    assert "d.tif" in (tmp_path / row["report"]).read_text("utf-8")
    # As the menu writes it.
    (settings := study.file.with_name("mitocount.json")).write_text('{"schemes": {"2": "fnclcc"}, "more": 1}')
    outcomes = count(study.file, scheme=None, class_roles={"Lesion": "ignored"})
    assert [each.result.scheme.name for each in outcomes] == ["gist", "gist", "fnclcc", "gist", "fnclcc"]
    assert (
        json.loads(settings.read_bytes()).items() >= {"more": 1, "class_roles": {"Lesion": "ignored"}}.items()
    )


def test_counting_one_slide_gives_the_count_of_its_whole_case(study, cli, tmp_path):
    found = cli("project", "count", study.file, "--image", "b", "--out", tmp_path, "--json").json
    assert [[row["count"] for row in found[key]] for key in ("slides", "cases")] == [[3], [12]]
    assert rows_of(tmp_path / "cases.csv", "case")["1"]["highest_slide"] == "a.tif"


def test_the_project_remembers_what_a_class_means(study, count):
    for image in study.images[:2]:
        with image.edit() as data:
            data.add([Annotation(shapely.box(0, 0, 256, 75), "Lesion B")])
    assert count(study)[0].error.labels == ("Lesion B",)
    count(study, images=["b"], class_roles={"lesion b": "excluded"})
    assert read_result(study.images[0]).count == 7


def test_an_answer_about_a_class_reaches_a_signed_slide_and_unsigns_none(study, count, batch, cli):
    image = study.images[0]
    with image.edit() as data:
        data.add([Annotation(shapely.box(0, 0, 256, 75), "Necrosis")])
        write_result(data, judged(data.result), submit_as="First")
        data.add([Annotation(shapely.box(0, 75, 256, 110), "Nerve")])  # as version 0.2.0 could sign it
    assert read_results(study)[0].error.labels == ("Nerve",)
    row = rows_of(batch(study, class_roles={"Nerve": "ignored"}).slide_table, "slide")["a.tif"]
    assert (row["count"], row["reader"]) == ("7", "First")
    before = saved(image)
    row = cli("project", "summary", study.file, "--ignore-class", "Nerve", "--json").json["slides"][0]
    assert (row["count"], row["reviewer"], saved(image)) == (7, "First", before)
    assert count(study, class_roles={"Necrosis": "ignored"})[0].result.count == 7


@pytest.mark.parametrize("is_stored", [False, True])
def test_writing_a_result_keeps_its_verdicts_and_those_given_in_qupath_meanwhile(study, is_stored):
    image = study.images[0]
    result = read_result(image)
    ids = [each.id for each in sorted(result.figures, key=lambda each: (each.y_px, each.x_px))]
    result = mitocount.apply_verdicts(
        result, dict.fromkeys(ids[2:], "confirmed") | {ids[2]: "rejected"}, [(200, 200)]
    )
    reclass(image, {0: "Not mitosis", 1: "Mitosis"})
    read_results(study, save=is_stored)
    with image.edit() as data:
        write_result(data, result, submit_as="First", comment="Checked")
    result = read_result(image)
    assert {each.id for each in result.figures if not each.is_confirmed} == {ids[0], ids[2]}
    assert (len(result.figures), result.submission.comment) == (13, "Checked")


def test_a_verdict_can_be_taken_back(signed, count):
    image, unjudged = signed.images[0], "Mitosis (unreviewed)"
    reclass(image, {0: unjudged})
    assert sum(not each.verdict for each in count(signed, amend=True)[0].result.figures) == 1
    reclass(image, {1: unjudged})
    result = read_results(signed, save=True)[0].result
    with image.edit() as data:
        result = mitocount.apply_verdicts(result, {next(e.id for e in result.figures if e.verdict): None})
        write_result(data, result)
    result = read_result(image)
    assert (sum(not each.verdict for each in result.figures), result.earlier_submissions[0].count) == (3, 11)


def test_a_second_reading_is_kept_beside_the_first(signed, count, cli, tmp_path):
    image = signed.images[0]
    with image.edit() as data:
        write_result(data, data.result, second_reading=True)
    reclass(image, dict.fromkeys(range(12), "Mitosis") | dict.fromkeys(range(5), "Not mitosis"))
    assert count(signed)[0].result.blind
    cli("project", "export", signed.file, "--out", tmp_path / "out")
    assert len(mitoses_of(read_annotations(tmp_path / "out/a.geojson"), "a")) == 11
    with image.edit() as data:
        write_result(data, data.result, submit_as="Second")
    case = summary(cli, signed, "cases")[0]
    assert [case[key] for key in ("count", "reviewer", "second_count", "second_reader")] == [
        11,
        "First",
        7,
        "Second",
    ]


def test_a_mitosis_added_where_nothing_could_be_seen_counts(study, count, batch):
    image = study.images[2]
    with image.edit() as data:
        write_result(
            data, recounted(data.result.but(blurred_px=shapely.box(60, 90, 100, 130)), Wishes(), None)
        )
        data.add([Annotation(shapely.Point(80, 110), "Mitosis")])
    assert read_result(image).region.blurred_mm2 > 0
    assert count(study)[2].result.count == 5
    assert rows_of(batch(study).slide_table, "slide")["c.tif"]["count"] == "5"


def test_atypical_and_unsure_stay_what_they_are(study, count, batch, cli, tmp_path):
    labels = dict.fromkeys(range(12), "Mitosis") | {0: "Mitosis: Atypical", 1: "Unsure"}
    reclass(study.images[0], labels)
    assert count(study)[0].result.bounds.upper == 12
    shown = [each.label for each in study.images[0].read().objects() if each.kind == "detection"]
    assert sorted(shown) == sorted(labels.values())
    cli("project", "summary", study.file, "--out", tmp_path)
    for table in (tmp_path / "slides.csv", batch(study).slide_table):
        row = rows_of(table, "slide")["a.tif"]
        assert [row[key] for key in ("count", "atypical", "unsure", "detector_count")] == [
            "11",
            "1",
            "1",
            "12",
        ]


def test_an_annotators_points_are_exported_once_and_tabled_apart(study, count, cli, tmp_path):
    (tmp_path / "b.csv").write_text("x,y,class\n61,59,Mitosis\n92,61,Mitosis\n100,120,Mitosis\n")
    cli("project", "import", study.file, tmp_path / "b.csv")
    count(study)
    row = summary(cli, study)[1]
    assert (row["count"], row["confirmed"], row["detector_count"]) == (4, 3, 3)
    for kind, ending in (("geojson", ".geojson"), ("csv", ".csv")):
        cli("project", "export", study.file, "--out", tmp_path / "out", "--format", kind)
        assert len(mitoses_of(read_annotations(tmp_path / f"out/b{ending}"), "b")) == 4
    assert cli("hotspot", tmp_path / "out/b.csv", "--mpp", "0.5", "--json").json["count"] == 4


def test_a_first_count_passes_over_no_outline_beside_the_slide(count, batch, tmp_path):
    project = create_project(tmp_path / "p", [dot_slide(tmp_path / "a.tif", 2)])
    (tmp_path / "a.geojson").write_text("[]")
    for error in (count(project, all_tumor=None)[0].error, batch(project).failures["a.tif"]):
        assert "a.geojson lies beside its slide" in str(error)


def test_a_project_of_the_first_format_opens_whole(tmp_path, count, cli):
    sample = Path(__file__).parents[1] / "stored/1"
    project = create_project(tmp_path / "p", [dot_slide(tmp_path / "a.tif", 1)])
    stored = mitocount.Result.load(sample / "result.json")
    document = json.loads(project.file.read_bytes())
    for side in ("pixelWidth", "pixelHeight"):
        document["images"][0]["serverBuilder"]["metadata"]["pixelCalibration"][side]["value"] = (
            stored.pixel_size.x_um
        )
    project.file.write_text(json.dumps(document))
    (tmp_path / "a.tif").unlink()
    with project.images[0].edit() as data:
        data.add(read_annotations(sample / "objects.geojson"))
        data._java.setProperty(RESULT_PROPERTY, (sample / "result.json").read_text("utf-8"))
    before = saved(project.images[0])
    [row] = cli("project", "count", project.file, "--scheme", "gist", "--out", tmp_path, "--json").json[
        "slides"
    ]
    assert (row["count_least"], row["count_most"], row["reviewer"]) == (2, 4, stored.submission.reviewer)
    assert rows_of(tmp_path / "cases.csv", "case")["a"]["count"] == "2 to 4"
    assert (read_results(project.file)[0].result, saved(project.images[0])) == (stored, before)
    assert sum(MARK in each.metadata for each in project.images[0].read().objects()) > 4
