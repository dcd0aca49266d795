"""Verdicts and signatures in a batch's folders."""

import json
import os
import shutil

import pytest
import shapely

import mitocount
from batch_support import dot_model, dot_slide, judged, rows_of, small_scheme
from mitocount.annotations.geojson import format_geojson
from mitocount.annotations.model import Annotation
from mitocount.results.history import OtherSlideError, SignedError
from mitocount_bridge.projects.summary import notes_on


def outline(slide, *box):
    slide.with_suffix(".geojson").write_text(format_geojson([Annotation(shapely.box(*box), label="Tumor")]))


def stored(folder):
    return mitocount.Result.load(folder / "result.json")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != "batch.json"}


@pytest.fixture
def signed(run, tmp_path):
    """A slide of 12 figures, signed with 10 mitoses, and its folder."""
    slide, folder = dot_slide(tmp_path / "s" / "a.tif", 12), tmp_path / "out" / "slides" / "a.tif"
    outline(slide, 0, 0, 256, 256)
    run(slide.parent)
    result = judged(stored(folder), rejected=[0], unsure=[1], atypical=[2, 3])
    mitocount.save(mitocount.submit(result, "First"), slide, folder)
    return slide, folder


def test_the_tables_set_both_readings_beside_the_detector(run, signed):
    slide, folder = signed
    second = mitocount.apply_verdicts(stored(folder), second_reading=True)
    second = mitocount.apply_verdicts(second, {each.id: "confirmed" for each in second.figures[:7]})
    second = mitocount.apply_verdicts(second, {each.id: "rejected" for each in second.figures[7:]})
    mitocount.save(mitocount.submit(second, "Second"), slide, folder)
    done = run(slide.parent, methods=["window"])
    expected = {"count": "10", "at_least": "no", "score": "2", "status": "reviewed", "reader": "First"}
    expected |= {"atypical": "2", "unsure": "1", "detector_count": "12", "count_window": "12"}
    expected |= {"second_reader": "Second", "second_count": "7", "second_score": "1", "amendments": "0"}
    for row in (rows_of(done.slide_table, "slide")["a.tif"], rows_of(done.case_table, "case")["a"]):
        assert {key: row[key] for key in expected} == expected


def test_a_signed_slide_is_left_alone_until_it_is_amended(run, signed, tmp_path):
    (slide, folder), before = signed, contents(signed[1])
    others = {
        "scheme": small_scheme(tmp_path / "other.json", 0.012),
        "model": dot_model(tmp_path / "new", "new"),
    }
    dot_slide(slide.with_name("b.tif"), 3)
    rows = rows_of(run(slide.parent, **others).slide_table, "slide")
    assert [(row["scheme"], row["status"]) for row in rows.values()] == [
        ("small", "reviewed"),
        ("other", "unreviewed"),
    ]
    assert contents(folder) == before

    row = rows_of(run(slide.parent, amend=True, **others).slide_table, "slide")["a.tif"]
    assert [row[key] for key in ("scheme", "status", "count", "amendments")] == [
        "other",
        "unreviewed",
        "10",
        "1",
    ]
    assert [each.submission.reviewer for each in stored(folder).signed_versions] == ["First"]
    assert contents(folder)["report-signed-1.html"] == before["report.html"]


def test_a_signature_never_stands_beside_another_outline(run, signed):
    (slide, folder), before = signed, contents(signed[1])
    outline(slide, 0, 110, 256, 256)
    for _ in range(2):
        done = run(slide.parent)
        assert isinstance(done.failures["a.tif"], SignedError)
    assert (rows_of(done.case_table, "case")["a"]["count"], contents(folder)) == ("", before)
    row = rows_of(run(slide.parent, amend=True).case_table, "case")["a"]
    assert (row["count"], row["status"]) == ("2", "unreviewed")


def test_a_replaced_slide_never_passes_for_the_signed_one(run, signed, tmp_path):
    (slide, folder), before = signed, contents(signed[1])
    run(slide.parent)
    original, status = shutil.copy(slide, tmp_path), slide.stat()
    dot_slide(slide, 12, seed=1)
    os.truncate(slide, max(status.st_size, slide.stat().st_size))
    os.utime(slide, ns=(status.st_atime_ns, status.st_mtime_ns))
    for options in ({}, {"amend": True}):
        assert isinstance(run(slide.parent, **options).failures["a.tif"], OtherSlideError)

    shutil.copy(original, slide)
    slide.chmod(0o400)
    done = run(slide.parent)
    assert (done.skipped, rows_of(done.case_table, "case")["a"]["reader"]) == (1, "First")
    assert contents(folder) == before


def test_a_review_follows_its_slide_and_outline_to_another_name(run, signed, tmp_path):
    slide, folder = signed
    report, moved = (folder / "report-signed-1.html").read_bytes(), slide.rename(tmp_path / "z.tif")
    slide.with_suffix(".geojson").rename(tmp_path / "whole.geojson")
    outline(moved, 0, 0, 256, 75)
    dot_slide(tmp_path / "other.tif", 12, seed=1)
    manifest = tmp_path / "m.csv"
    manifest.write_text("slide,outline\nother.tif,whole.geojson\nz.tif,z.geojson\n")
    done = run(manifest)
    assert [row["reader"] for row in rows_of(done.slide_table, "slide").values()] == ["", ""]
    assert done.notes[0].endswith("slides/a.tif")
    manifest.write_text(manifest.read_text() + "z.tif,whole.geojson\n")
    done = run(manifest)
    row = rows_of(done.slide_table, "slide")["z.tif (whole.geojson)"]
    assert (row["count"], row["reader"], done.notes) == ("10", "First", [])
    assert (tmp_path / "out" / row["folder"] / "report-signed-1.html").read_bytes() == report


def test_a_slide_that_was_signed_under_another_case_is_named(run, tmp_path):
    slide, folder = dot_slide(tmp_path / "s" / "a.tif", 3), tmp_path / "out" / "slides" / "a.tif"
    run(slide.parent, cases={"a": "P1"})
    mitocount.save(mitocount.submit(judged(stored(folder)), "First"), slide, folder)
    for case, is_named in (("p1", False), ("P2", True)):
        notes = notes_on(run(slide.parent, cases={"a": case}).slides)
        assert any("under another case" in note for note in notes) == is_named


def test_what_is_not_given_stays_and_a_new_slide_takes_its_cases_scheme(run, tmp_path):
    slides, cases = dot_slide(tmp_path / "s" / "a.tif", 12).parent, {"a": "1", "b": "1", "c": "2"}
    run(slides, cases=cases, methods=["grid"], pool=True, all_tumor=True)
    done = run(slides, cases=cases, scheme=None, model=None)
    assert done.skipped == 1
    dot_slide(slides / "b.tif", 3)
    dot_slide(slides / "c.tif", 4)
    rows = rows_of(run(slides, cases=cases, scheme=None).slide_table, "slide").values()
    assert [(row["scheme"], row["method"]) for row in rows] == [
        ("small", "grid"),
        ("small", "field"),
        ("nottingham", "field"),
    ]


def test_a_signed_slide_holds_its_case_to_its_scheme(run, signed, tmp_path):
    dot_slide(signed[0].with_name("b.tif"), 3)
    done = run(signed[0].parent, cases={"a": "1", "b": "1"}, scheme="gist", all_tumor=True)
    row = rows_of(done.case_table, "case")["1"]
    assert [row[key] for key in ("scheme", "count", "status", "reader")] == [
        "small",
        "10",
        "unreviewed",
        "First",
    ]


def test_a_receipt_of_the_first_format_costs_no_review(run, signed):
    (slide, folder), before = signed, contents(signed[1])
    (folder / "batch.json").write_text(json.dumps({"format_version": 1, "slide_stamp": "a.tif 1 1"}))
    assert rows_of(run(slide.parent).case_table, "case")["a"]["reader"] == "First"
    assert contents(folder) == before
