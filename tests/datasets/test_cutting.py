# ruff: noqa: F811
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from mitocount import MitocountError
from mitocount.annotations.geojson import format_geojson
from mitocount.annotations.model import Annotation
from mitocount.base.frames import PixelSize
from mitocount.datasets.cases import TEST, CaseRow
from mitocount.datasets.dataset import load_pixels, read_samples
from mitocount.datasets.folds import remembered_split, split_cases
from mitocount.datasets.marks import Marks
from mitocount.slides.pyramid import write_image
from mitocount.training.refining.applying import SlideReview, refine_dataset
from qupath_support import qupath  # noqa: F401
from training_support import draw, succeeds

# Tissue reaches to x = 560. The region is three by two patches, and its last column is mostly glass.
REGION = shapely.box(260, 100, 644, 356)
INSIDE, ON_SEAM, BY_GLASS, OUTSIDE, DISPUTED = (300, 150), (392, 280), (540, 150), (100, 420), (450, 160)
MITOSES = [INSIDE, ON_SEAM, BY_GLASS, OUTSIDE]
SMALL = ("--patch-px", 128)


def annotate(slide, *more, region=REGION):
    objects = [
        Annotation(shapely.MultiPoint(MITOSES), "Mitosis"),
        Annotation(shapely.Point(DISPUTED), "Disputed"),
    ]
    objects += [Annotation(region, "Annotated")] if region else []
    slide.with_suffix(".geojson").write_text(format_geojson([*objects, *more]))


@pytest.fixture
def slides(tmp_path):
    (folder := tmp_path / "slides").mkdir()
    for index in range(5):
        pixels = draw((768, 512), MITOSES, index)
        pixels[:, 560:] = 245
        write_image(folder / f"s{index}.tif", pixels, 0.5)
        annotate(folder / f"s{index}.tif")
    (tmp_path / "cases.csv").write_text("Slide;Patient;Scanner\ns0;A;X\ns1;B;X\ns2;C;Y\ns3;D;Y\ns4;a;X\n")
    return folder


@pytest.fixture
def cut(cli, slides, tmp_path):
    def run(*more, source=slides):
        return cli(
            "dataset",
            source,
            "--cases",
            tmp_path / "cases.csv",
            "--out",
            tmp_path / "set",
            *SMALL,
            "--json",
            *more,
        )

    return run


def on_slide_px(samples, kind):
    return sorted(tuple(np.rint((xy + s.corner_um) * 2)) for s in samples for xy in getattr(s, kind))


def test_every_mark_is_kept_once_and_only_annotated_tissue_is_complete(cut, tmp_path):
    parts = succeeds(cut())["parts"]
    assert list(parts) == ["fold 1", "fold 2", "fold 3", "test", "all"]
    assert [parts["all"][key] for key in ("cases", "mitoses", "unsure")] == [4, 20, 5]
    samples = read_samples(tmp_path / "set")
    for name in {each.slide for each in samples}:
        own = [each for each in samples if each.slide == name]
        assert on_slide_px(own, "mitoses_um") == sorted(MITOSES)
        # Half of the mitosis on the seam shows in the patch beside it.
        assert on_slide_px(own, "unsure_um") == [ON_SEAM, DISPUTED]
        assert sum(each.complete for each in own) == (6 if own[0].split == "test" else 4)
        assert all(OUTSIDE not in on_slide_px([each], "mitoses_um") for each in own if each.has_negatives)
    for each in samples:
        assert all(load_pixels(each, 0.5)[0][y, x, 1] < 60 for x, y in (each.mitoses_um * 2).astype(int))


def test_what_lies_outside_a_region_or_is_ignored_is_painted_out(cut, slides, tmp_path):
    for slide in slides.glob("*.tif"):
        annotate(slide, Annotation(shapely.box(340, 100, 380, 140), "Ignore*"))
    succeeds(cut())
    pixels = load_pixels(read_samples(tmp_path / "set")[0], 0.5)[0]
    assert pixels[4:36, 84:116].min() > 240 and pixels[70:, :, 1].mean() < 170


@pytest.mark.parametrize(("complete", "patches"), [("marked", 3), ("slide", 16), ("tumor", 4)])
def test_other_ways_to_say_what_is_complete(cut, slides, tmp_path, complete, patches):
    for slide in slides.glob("*.tif"):
        annotate(slide, Annotation(REGION, "Tumour"), region=None)
    assert "class Annotated" in cut().err
    succeeds(cut("--complete", complete, "--least-tissue", 0.85))
    assert sum(each.complete for each in read_samples(tmp_path / "set")) == 5 * patches


def test_a_later_verdict_on_a_cut_slide_lands_where_its_cell_shows(cut, slides, tmp_path):
    annotate(slide := slides / "s1.tif", Annotation(shapely.box(340, 100, 380, 140), "Ignore*"))
    succeeds(cut())
    across_the_seam, painted_out, plain = (386, 280), (360, 120), (300, 320)
    marks = Marks(np.array([across_the_seam, painted_out, plain]) / 2, np.empty((0, 2)), np.empty((0, 2)))
    refine_dataset(
        tmp_path / "set",
        [SlideReview("", marks, slide, PixelSize.given(0.5), CaseRow("B"))],
        tmp_path / "new",
    )
    own = [each for each in read_samples(tmp_path / "new") if each.slide == "s1.tif"]
    assert on_slide_px(own, "mitoses_um") == sorted([*MITOSES, painted_out, plain])
    in_patches = on_slide_px([each for each in own if each.complete], "mitoses_um")
    assert plain in in_patches and painted_out not in in_patches


def test_a_split_that_leaks_a_patient_is_refused(cut, cli, slides, tmp_path):
    assert "patient is not known" in cli("dataset", slides, "--out", tmp_path / "set").err
    (slides / "s1.tif").write_bytes((slides / "s2.tif").read_bytes())
    assert "the same scan" in cut().err
    (slides / "s1.tif").unlink()
    (tmp_path / "cases.csv").write_text("slide,case,fold\ns0,A,1\ns2,C,2\ns3,D,3\ns4,a,test\n")
    assert "leaks" in cut().err
    assert not (tmp_path / "set").exists()


def test_wrong_inputs_are_named(cut, slides, tmp_path):
    assert "too coarse" in cut("--magnification", 40).err
    (slides / "s0.csv").write_text("x,y\n303,152\n")
    assert "mitocount merge" in cut().err
    (slides / "s0.csv").write_text("x,y\n3000,152\n")
    assert "lie off it" in cut().err
    (slides / "s0.csv").unlink()
    (slides / "s0.geojson").unlink()
    assert "no annotation file" in cut().err


@given(st.lists(st.integers(1, 400), min_size=4, max_size=40), st.integers(0, 99))
def test_every_part_gets_mitoses_whatever_the_order(counts, seed):
    mitoses = {f"case {index}": count for index, count in enumerate(counts)}
    groups = split_cases(mitoses, {}, 0.2, seed)
    assert set(groups.values()) == {TEST, 1, 2, 3} and groups.keys() == mitoses.keys()
    assert groups == split_cases(dict(reversed(mitoses.items())), {}, 0.2, seed)


@given(st.lists(st.integers(0, 9), min_size=4, max_size=30), st.integers(0, 99))
def test_adding_a_patient_moves_no_other(counts, seed):
    mitoses = {f"{seed * index % 7}-{index}": count + (index < 4) for index, count in enumerate(counts)}
    names, before = list(mitoses), {}
    for number in range(4, len(names) + 1):
        slides = {f"{counts}{name}": name for name in names[:number]}
        groups = remembered_split({name: mitoses[name] for name in names[:number]}, {}, slides, 0.2, seed)
        assert groups.items() >= before.items()
        before = groups


def test_among_many_patients_the_name_alone_decides():
    few, many = (split_cases({f"P{n}": 1 + n % 5 for n in range(count)}, {}, 0.2, 0) for count in (40, 1000))
    assert many.items() >= few.items()
    assert 170 < list(many.values()).count(TEST) < 230


def test_too_few_patients_are_told_how_many_more():
    with pytest.raises(MitocountError, match=r"3 patients have a mitosis.* Annotate 1 more"):
        split_cases({"a": 4, "b": 2, "c": 1, "d": 0}, {}, 0.2, 0)
    with pytest.raises(MitocountError, match="fold column leaves fold 3 without"):
        split_cases(dict.fromkeys("abcd", 3), {"a": 1, "b": 2, "c": 2, "d": TEST}, 0.2, 0)


def test_areas_leave_out_glass(cut, tmp_path):
    succeeds(cut())
    tested = [each for each in read_samples(tmp_path / "set") if each.split == "test"]
    slides = len({each.slide for each in tested})
    assert sum(each.area_mm2 for each in tested if each.complete) / slides == pytest.approx(
        300 * 256 / 4e6, rel=0.06
    )


@pytest.mark.qupath
def test_a_project_gives_the_same_dataset_as_its_files(qupath, cli, cut, slides, tmp_path):
    project = tmp_path / "project"
    succeeds(
        cli("project", "create", project, *sorted(slides.glob("*.tif")), "--cases", tmp_path / "cases.csv")
    )
    succeeds(cli("project", "import", project, slides))
    succeeds(cli("dataset", project, "--out", tmp_path / "other", *SMALL))
    succeeds(cut())
    assert (tmp_path / "other" / "points.csv").read_text() == (tmp_path / "set" / "points.csv").read_text()
