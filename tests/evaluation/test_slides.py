import json
import re

import numpy as np
import pytest
import shapely

from laboratory import discs, write_onnx, write_points, write_slide
from mitocount import MitocountError
from mitocount.annotations.geojson import format_geojson
from mitocount.annotations.model import Annotation
from mitocount.evaluation.evaluating import compare, evaluate
from mitocount.evaluation.leaks import make_key, slide_marks
from mitocount.figures.scan import SlideInfo
from mitocount.models.folder import save_model
from mitocount.models.foreign import model_from
from mitocount.models.installing import add_onnx
from mitocount.slides.opening import open_slide
from mitocount.slides.pyramid import write_image
from qupath_support import qupath  # noqa: F401
from training_support import draw, succeeds

MM2 = 640 * 480 / 4e6
STRICT = model_from(discs, name="strict", mitosis_threshold=0.76)
LAX = model_from(discs, name="lax", mitosis_threshold=0.2)


@pytest.fixture
def lab(tmp_path):
    """Slide n has 2n + 2 mitoses and 4 look-alikes."""
    for n in range(6):
        write_points(
            tmp_path / f"truth/s{n}.csv", write_slide(tmp_path / f"slides/S{n}.tif", n, 2 * n + 2, 4)
        )
    rows = "".join(f"S{n};<i>P{n};{'AB'[n % 2]};breast\n" for n in range(6))
    (tmp_path / "cases.csv").write_text(f"Slide;Patient;Scanner;Tumour type\n{rows}")
    return tmp_path


def test_two_models_share_a_page_with_their_paired_difference(lab):
    found = compare(
        lab / "truth", lab / "slides", models=[LAX, STRICT], cases=lab / "cases.csv", out=lab / "out"
    )
    lax, strict = json.loads((lab / "out/evaluation.json").read_text())["models"].values()
    assert [lax[key] for key in ("hits", "false_alarms", "misses", "resampled")] == [42, 24, 0, "cases"]
    assert lax["false_alarms_per_mm2"] == pytest.approx(4 / MM2, rel=0.03)
    assert (lax["average_precision"], lax["froc"]["0.5"], strict["f1"]) == (pytest.approx(1), 1, 1)
    assert strict["intervals"]["precision"][0] < 0.95 and strict["intervals"]["false_alarms_per_mm2"][1] > 5
    assert [(each["true_count"], each["count"]) for each in lax["slides"]] == [
        (n, n + 4) for n in range(2, 14, 2)
    ]
    assert [lax["agreement"][key] for key in ("same_score", "confusion")] == [
        3,
        [[1, 2, 0], [0, 2, 1], [0, 0, 0]],
    ]
    assert lax["by_scanner"]["A"]["hits"] == 18 and list(lax["by_tumor"]) == ["breast"]
    gain = found.differences["strict"]["f1"]
    assert 0 < gain.low < gain.value == pytest.approx(1 - 84 / 108) and gain.value < gain.high
    page = (lab / "out/evaluation.html").read_text("utf-8")
    assert "strict is better than lax" in page and "<i>" not in page
    places = {
        (f"S{n}.tif", *map(str, xy))
        for n in range(6)
        for xy in np.ndindex(640, 480)
        if not any(np.mod(xy, 10))
    }
    captions = re.findall(r"<figcaption>(S\d.tif)<br>x (\d+), y (\d+) px", page)
    assert (
        len(captions) == 24 and {(n, *(str(round(int(v), -1)) for v in xy)) for n, *xy in captions} <= places
    )


def test_only_images_with_a_truth_and_pixels_take_part(lab):
    (lab / "slides/S0.tif").unlink()
    (lab / "truth/s1.csv").unlink()
    (lab / "slides/S2.tif").write_bytes(b"broken")
    (lab / "slides/S3.tif").write_bytes((lab / "slides/S4.tif").read_bytes())
    (lab / "truth/s3.csv").write_bytes((lab / "truth/s4.csv").read_bytes())
    (lab / "truth/s5.csv").write_text("x,y\n")
    found = evaluate(lab / "truth", lab / "slides", model=STRICT)
    assert [each.slide for each in found.slides] == ["S3.tif", "S5.tif"] and found.counts == (10, 12, 0)
    assert all(name in " ".join(found.notes) for name in ("s0", "S1.tif", "S2.tif", "same scan as S3.tif"))


def test_one_table_and_slides_of_one_name_in_two_folders(tmp_path):
    rows = [
        f"{part}/HE.tif,{x},{y}\n"
        for n, part in enumerate("ab")
        for x, y in write_slide(tmp_path / part / "HE.tif", n)
    ]
    (tmp_path / "all.csv").write_text("file,x,y\n" + "".join(rows))
    assert evaluate(tmp_path / "all.csv", tmp_path, model=STRICT).counts == (24, 0, 0)
    assert evaluate(tmp_path / "all.csv", tmp_path / "b", model=STRICT).counts == (12, 0, 0)


def test_only_the_annotated_tissue_is_scored(tmp_path):
    marked, unmarked, unsure, excluded, outside = (100, 100), (200, 100), (100, 200), (200, 300), (100, 440)
    pixels = draw((640, 480), [marked, unmarked, unsure, excluded, outside])
    pixels[:, 320:] = 245
    write_image(tmp_path / "a.tif", pixels, 0.5)
    objects = [
        Annotation(shapely.box(0, 0, 640, 400), "Annotated"),
        Annotation(shapely.box(160, 280, 240, 360), "Necrosis"),
        Annotation(shapely.MultiPoint([marked, marked]), "Mitosis: Atypical"),
        Annotation(shapely.Point(unsure), "Unsure"),
    ]
    (tmp_path / "a.geojson").write_text(format_geojson(objects))
    found = evaluate(tmp_path, tmp_path, model=discs)
    assert found.counts == (1, 1, 0) and found.area_mm2 == pytest.approx(
        (320 * 400 - 80 * 80) / 4e6, rel=0.06
    )


def test_an_area_of_an_unknown_class_is_never_passed_over(tmp_path):
    mitoses = write_slide(tmp_path / "a.tif", 0)
    marked = mitoses[mitoses[:, 0] < 320]
    objects = [Annotation(shapely.box(0, 0, 320, 480), "Read by AB")]
    objects += [Annotation(shapely.Point(xy).buffer(12), "Mitosis") for xy in marked]
    (tmp_path / "a.geojson").write_text(format_geojson(objects))
    with pytest.raises(MitocountError, match="Read by AB"):
        evaluate(tmp_path, tmp_path, model=STRICT)
    for role, alarms in (("tumor", 0), ("ignored", 12 - len(marked))):
        found = evaluate(tmp_path, tmp_path, model=STRICT, class_roles={"Read by AB": role})
        assert found.counts == (len(marked), alarms, 0)


@pytest.mark.parametrize(
    ("text", "cause"), [("x,y\n9000,1\n", "lie off it"), ("x,y,label\n1,1,metaphase\n", "--class")]
)
def test_a_wrong_truth_stops_it(tmp_path, text, cause):
    write_slide(tmp_path / "a.tif", 0)
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(MitocountError, match=cause):
        evaluate(tmp_path / "t.csv", tmp_path / "a.tif", model=discs)


def test_a_model_is_not_scored_on_what_it_learnt_from(cli, lab):
    make_key()
    with open_slide(lab / "slides/S0.tif") as slide:  # as another reader would have seen it
        marks = slide_marks(SlideInfo.of(slide).but(overview_sha256="other"), "<i>p1")
    model = add_onnx(write_onnx(lab / "own.onnx"))
    save_model(model.folder, model.config.but(learnt_from=tuple(marks)), {})
    command = ("evaluate", "--truth", lab / "truth", "--images", lab / "slides", "--model", "own", "--json")
    assert "learnt from S0.tif, S1.tif, so" in cli(*command, "--cases", lab / "cases.csv").err
    assert succeeds(cli(*command, "--unseen-only"))["images"] == 5


@pytest.mark.qupath
def test_a_project_is_its_own_truth_and_the_detectors_figures_are_not(qupath, cli, lab):  # noqa: F811
    add_onnx(write_onnx(lab / "own.onnx"))
    (lab / "truth/s5.csv").unlink()
    succeeds(
        cli("project", "create", lab / "project", *sorted(lab.glob("slides/*")), "--cases", lab / "cases.csv")
    )
    succeeds(cli("project", "import", lab / "project", lab / "truth"))
    cli("project", "count", lab / "project", "--model", "own")
    of_project, of_files = (
        succeeds(cli("evaluate", "--truth", *truth, "--model", "own", "--json"))
        for truth in ([lab / "project"], [lab / "truth", "--images", lab / "slides"])
    )
    assert (
        of_project["slides"] == of_files["slides"]
        and of_project["false_alarms"] == of_files["false_alarms"] > 0
    )
    assert of_project["resampled"] == "cases" and "S5.tif" in of_project["notes"][0]


@pytest.mark.parametrize(
    ("label", "counts"), [("Annotated", (1, 1, 0)), ("Tumor", (1, 1, 0)), ("Necrosis", (0, 2, 1))]
)
def test_predictions_are_scored_only_where_the_truth_covers(tmp_path, label, counts):
    write_slide(slide := tmp_path / "a.tif", 0)
    marks = [Annotation(shapely.Point(x, 100), "Mitosis") for x in (100, 500)]
    (truth := tmp_path / "a.geojson").write_text(
        format_geojson([Annotation(shapely.box(0, 0, 320, 480), label), *marks])
    )
    (found := tmp_path / "found.csv").write_text("x,y\n100,100\n100,300\n400,300\n500,300\n")
    assert evaluate(truth, predictions=found, mpp=0.5).counts == counts
    assert evaluate(truth, slide, predictions=found, mpp=0.5).area_mm2 == pytest.approx(MM2 / 2, rel=0.05)
    with pytest.raises(MitocountError, match="override-mpp"):
        evaluate(truth, slide, predictions=found, mpp=0.25)
    forced = evaluate(truth, slide, predictions=found, mpp=0.25, override_mpp=True)
    assert forced.area_mm2 == pytest.approx(MM2 / 8, rel=0.1)


def test_the_difference_in_false_alarms_on_one_image_is_uncertain(tmp_path):
    write_slide(tmp_path / "a.tif", 0, 0, 16)
    (tmp_path / "a.csv").write_text("x,y\n")
    found = compare(tmp_path / "a.csv", tmp_path / "a.tif", models=[STRICT, LAX])
    more = np.multiply(found.differences["lax"]["false_alarms_per_mm2"], found.first.area_mm2)
    assert more == pytest.approx([16, 9, 24], abs=2.5)  # near the quantiles of Poisson


def test_pixels_in_place_of_a_path_are_refused_and_one_class_needs_no_list(lab):
    with pytest.raises(MitocountError, match="not files or folders"):
        evaluate(lab / "truth", np.zeros((9, 9, 3), np.uint8))
    (lab / "truth/s0.csv").write_text("x,y,class\n100,100,MF1\n")
    assert (
        evaluate(lab / "truth/s0.csv", lab / "slides/S0.tif", model=STRICT, classes="MF1").counts.misses == 1
    )


def test_boxes_around_tumor_cells_are_no_outline(tmp_path):
    mitoses = write_slide(slide := tmp_path / "a.tif", 0, 5, 0)
    marks = [Annotation(shapely.Point(each), "Mitosis") for each in mitoses]
    (truth := tmp_path / "a.geojson").write_text(
        format_geojson([Annotation(shapely.box(9, 9, 40, 40), "Tumor"), *marks])
    )
    assert evaluate(truth, slide, model=STRICT).counts == (5, 0, 0)
    write_points(found := tmp_path / "found.csv", mitoses)
    assert evaluate(truth, predictions=found, mpp=0.5).counts == (5, 0, 0)
