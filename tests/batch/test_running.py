import numpy as np
import pytest
import shapely
from PIL import Image

import mitocount
from batch_support import BROWN, dot_model, dot_slide, rows_of
from mitocount.annotations.geojson import format_geojson
from mitocount.annotations.model import Annotation
from mitocount.base.errors import MitocountError
from mitocount.detection.detector import Detector
from mitocount.slides.pyramid import write_image
from mitocount.survival import Plan, read_cohort
from mitocount_bridge.batch import work


def outline(path, *box):
    path.write_text(format_geojson([Annotation(shapely.box(*box), label="Tumor")]))


def manifest(folder, text):
    (folder / "m.csv").write_text(text)
    return folder / "m.csv"


@pytest.fixture
def detected(monkeypatch):
    """The names of the slides that the network has run on."""
    names, real = [], Detector.run
    monkeypatch.setattr(
        Detector, "run", lambda self, source, *rest: names.append(source.name) or real(self, source, *rest)
    )
    return names


def test_a_cohort_with_bad_slides_goes_from_manifest_to_survival(cli, tmp_path, recipe, scheduler):
    for name, dots in {"a": 3, "b": 9, "c": 20, "d": 16, "e": 5}.items():
        dot_slide(tmp_path / f"{name}.tif", dots)
    dot_slide(tmp_path / "ki67.tif", 4, BROWN)
    (tmp_path / "cut.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:300])
    outline(tmp_path / "e.geojson", 0, 0, 110, 110)
    rows = ["a.tif,01", "b.tif,01", "c.tif,02", "cut.tif,02", "d.tif,=3", "ki67.tif,04", "gone.tif,04"]
    source = manifest(tmp_path, "\n".join(["slide,case,outline", *rows, "e.tif,05,e.geojson"]))
    options = [f"--{name}={value}" for name, value in recipe.items()]
    out = tmp_path / "out"
    ran = cli(
        "batch",
        source,
        *options,
        "--scheduler",
        scheduler,
        "--method",
        "window,GRID",
        "--all-tumor",
        "--out",
        out,
        "--json",
    )

    assert (ran.status, ran.json["counted"], ran.json["incomplete_cases"]) == (1, 5, ["02", "04"])
    slides, cases = rows_of(out / "slides.csv", "slide"), rows_of(out / "cases.csv", "case")
    for name, cause in {
        "cut.tif": "truncated",
        "ki67.tif": "immunostain",
        "gone.tif": "cannot be read",
    }.items():
        assert cause in slides[name]["error"]
        assert slides[name]["error"] in ran.err
    assert mitocount.Result.load(out / slides["c.tif"]["folder"] / "result.json").count == 20
    shown = ("count", "count_window", "count_grid", "score", "status", "highest_slide")
    assert [cases["01"][name] for name in shown] == ["9", "9", "9", "2", "unreviewed", "b.tif"]
    assert [cases["02"][name] for name in shown] == ["", "", "", "", "incomplete", ""]
    assert [cases["05"][name] for name in ("count", "at_least", "score", "withheld")] == [
        "2",
        "yes",
        "",
        "small_area",
    ]
    assert [cases["04"][name] for name in ("slides", "failed")] == ["2", "2"]
    report = (out / cases["01"]["report"]).read_text("utf-8")
    assert 'href="../slides/b.tif/report.html"' in report
    assert cases["05"]["report"] == "slides/e.tif/report.html"

    (tmp_path / "clinic.csv").write_text("Patient;Years;Status\n1;2,5;dead\n2;4;alive\n=3;1;dead\n5;3;dead\n")
    plan = Plan(
        time="years", time_unit="years", event="status", counts=["count_grid"], scheme=str(recipe["scheme"])
    )
    cohort = read_cohort(out / "cases.csv", plan, tmp_path / "clinic.csv")
    assert cohort.counts["count_grid"].values.tolist() == [9, 16]
    reasons = {each.case: each.reason for each in cohort.inclusion.left_out}
    assert ("a slide failed" in reasons["02"], "lower bound" in reasons["05"]) == (True, True)


def test_each_tumour_of_a_slide_is_counted_and_the_case_takes_the_highest(run, tmp_path):
    dot_slide(tmp_path / "a.tif", 12)
    outline(tmp_path / "top.geojson", 0, 0, 256, 110)
    outline(tmp_path / "low.geojson", 0, 110, 256, 256)
    done = run(manifest(tmp_path, "slide,case,outline\na.tif,1,low.geojson\na.tif,1,top.geojson\n"))
    assert [row["count"] for row in rows_of(done.slide_table, "slide").values()] == ["2", "10"]
    assert rows_of(done.case_table, "case")["1"]["highest_slide"] == "a.tif (top.geojson)"


def test_a_cases_report_follows_when_a_slide_leaves_it(run, tmp_path):
    dot_slide(tmp_path / "high.tif", 17), dot_slide(tmp_path / "low.tif", 3)
    for rows, has_high in (("high.tif,P1\nlow.tif,P1", True), ("low.tif,P1", False)):
        run(manifest(tmp_path, f"slide,case\n{rows}"))
        assert ("high.tif" in (tmp_path / "out/cases/case-P1.html").read_text("utf-8")) == has_high


def test_a_small_piece_that_is_denser_than_the_hotspot_is_named(run, tmp_path):
    whole, small = (np.asarray(Image.open(dot_slide(tmp_path / f"{dots}.tif", dots))) for dots in (12, 10))
    pixels = np.full((256, 900, 3), 245, np.uint8)
    pixels[:, :256], pixels[20:130, 680:] = whole, small[20:130, :220]
    (tmp_path / "s").mkdir()
    write_image(tmp_path / "s" / "a.tif", pixels, 0.5)
    row = rows_of(run(tmp_path / "s").slide_table, "slide")["a.tif"]
    assert (row["count"], row["denser_count"]) == ("12", "10")
    assert float(row["denser_mm2"]) == pytest.approx(0.006, rel=0.2)


def test_only_what_changed_is_done_again(run, tmp_path, detected):
    folder = tmp_path / "slides"
    for name in "abc":
        dot_slide(folder / f"{name}.tif", 10)
    first = run(folder).case_table.read_text()
    again = run(folder)
    assert (again.skipped, again.case_table.read_text(), len(detected)) == (3, first, 3)

    detected.clear()
    dot_slide(folder / "a.tif", 4)
    outline(folder / "b.geojson", 0, 0, 256, 75)
    changed = run(folder)
    assert (changed.skipped, detected) == (1, ["a.tif"])
    assert [row["count"] for row in rows_of(changed.case_table, "case").values()] == ["4", "5", "10"]

    (tmp_path / "out" / "slides" / "c.tif" / "result.json").unlink()
    assert (run(folder, methods=["grid"]).skipped, detected) == (0, ["a.tif", "c.tif"])
    assert (
        run(folder, methods=["grid"], model=dot_model(tmp_path / "new", "new")).skipped,
        len(detected),
    ) == (0, 5)


def test_an_outline_is_never_passed_over(run, tmp_path):
    for name in ("a/slide", "b/one", "b/two", "b/three"):
        dot_slide(tmp_path / "s" / f"{name}.tif", 10)
    outline(tmp_path / "s/a/tumor.geojson", 0, 0, 256, 75)
    (tmp_path / "s/b/one.roi").write_bytes(b"Iout")
    Image.fromarray(np.uint8(np.arange(64)[:, None].repeat(64, 1) < 19) * 255).save(
        tmp_path / "s/b/two_mask.png"
    )
    done = run(tmp_path / "s")
    assert "tumor.geojson lies beside it" in str(done.failures["a/slide.tif"])
    assert "ImageJ" in str(done.failures["b/one.tif"])
    rows = rows_of(done.slide_table, "slide")
    assert [rows["b/two.tif"][key] for key in ("count", "region")] == ["5", "outline"]
    assert [rows["b/three.tif"][key] for key in ("count", "score", "withheld")] == ["10", "", "no_outline"]


def test_an_unknown_class_is_answered_once_for_the_cohort(run, tmp_path):
    slide = dot_slide(tmp_path / "s" / "a.tif", 10)
    areas = [
        Annotation(shapely.box(0, 0, 256, 75), "Tumor"),
        Annotation(shapely.box(0, 75, 256, 256), "Lesion B"),
    ]
    slide.with_suffix(".geojson").write_text(format_geojson(areas))
    assert run(slide.parent).failures["a.tif"].labels == ("Lesion B",)
    (tmp_path / "classes.csv").write_text("Class;Role\nlesion b;Tumour\n")
    for options in ({"class_roles": tmp_path / "classes.csv"}, {}):
        assert rows_of(run(slide.parent, **options).slide_table, "slide")["a.tif"]["count"] == "10"


def test_one_pixel_size_for_many_slides_only_fills_gaps(run, tmp_path):
    dot_slide(tmp_path / "s" / "stated.tif", 10)
    dot_slide(tmp_path / "s" / "printed.tif", 10, mpp=352.8)

    def sizes(source=tmp_path / "s", **options):
        return {
            name: row["mpp"] for name, row in rows_of(run(source, **options).slide_table, "slide").items()
        }

    assert sizes() == {"printed.tif": "", "stated.tif": "0.5"}
    assert sizes(mpp=0.45) == sizes() == {"printed.tif": "0.45", "stated.tif": "0.5"}
    rows = manifest(tmp_path / "s", "slide,mpp\nstated.tif,0.45\n")
    assert "--override-mpp" in str(run(rows).failures["stated.tif"])
    assert sizes(rows, override_mpp=True) == {"stated.tif": "0.45"}


def test_a_users_table_is_never_overwritten(run, tmp_path):
    slide = dot_slide(tmp_path / "slides" / "a.tif", 1)
    table = run(slide.parent).case_table
    table.write_text(edited := table.read_text().replace("case,", "case,died,", 1))
    with pytest.raises(MitocountError, match="columns that mitocount did not write"):
        run(slide.parent)
    assert table.read_text() == edited


def test_a_worker_of_another_version_counts_nothing(run, tmp_path, monkeypatch):
    monkeypatch.setattr(work, "VERSION", "0.0.1")
    assert "another mitocount" in str(run(dot_slide(tmp_path / "s" / "a.tif", 1).parent).failures["a.tif"])


def test_a_fault_of_our_own_stops_one_slide_only(run, tmp_path, monkeypatch):
    for dots in (0, 1):
        dot_slide(tmp_path / "s" / f"{dots}.tif", dots)
    monkeypatch.setattr(work, "slide_report", lambda result, source: str(1 / result.count))
    failures = run(tmp_path / "s").failures
    assert list(failures) == ["0.tif"]
    assert "ZeroDivisionError" in str(failures["0.tif"])


def test_two_batches_do_not_share_a_folder(run, tmp_path):
    folder = dot_slide(tmp_path / "s" / "a.tif", 1).parent
    with pytest.raises(MitocountError, match="another batch"):
        run(folder, progress=lambda *_: run(folder))


def test_columns_added_during_a_run_are_kept(run, tmp_path):
    table = tmp_path / "out" / "cases.csv"
    with pytest.raises(MitocountError, match="columns that mitocount did not write"):
        run(dot_slide(tmp_path / "s" / "a.tif", 1).parent, progress=lambda *_: table.write_text("case,died"))
    assert table.read_text() == "case,died"
