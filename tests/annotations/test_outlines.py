"""Classes, masks and the files beside a slide, from what people drew to the region that is counted."""

import pickle
from types import SimpleNamespace

import click
import numpy as np
import pytest
import shapely
import tifffile
from click.testing import CliRunner
from PIL import Image

from mitocount.annotations import masks
from mitocount.annotations.beside import is_mask, outline_beside
from mitocount.annotations.classes import meaning
from mitocount.annotations.model import Annotation
from mitocount.annotations.regions import Outline, check_on_slide, outline_if_any, outline_of
from mitocount.annotations.roles import UnknownClassError, given_roles
from mitocount.annotations.tumor import load_outline
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount_bridge.cli.classes import class_options

FIRST, SECOND, INNER = (shapely.box(*b) for b in ((0, 0, 1e3, 1e3), (2e3, 0, 3e3, 1e3), (0, 0, 500, 1e3)))
TUMOR = Annotation(FIRST, "Tumor", id="first")
SLIDE = SimpleNamespace(name="a.svs", size_px=(4000, 2000), pixel_size=PixelSize.given(0.5), offset_px=(0, 0))


def area(*others, **roles):
    return outline_of([TUMOR, *others], "file", class_roles=roles).polygon_px.area / 1e6


@pytest.mark.parametrize(
    ("meant", "labels"),
    {
        "tumor": ["TUMOUR", "Tumor 2", "Invasive ductal carcinoma", "Non-necrotic tumor", "Tumor: Invasive"],
        "excluded": ["In situ", "DCIS", "Ignore*", "Non-tumor", "Tumor: Necrosis", "Carcinoma in situ"],
        "mitosis": ["mitotic figure", "Mitosis (unreviewed)", "Mitosis: Metaphase", "Mitosis: Normal"],
        "atypical": ["Mitosis: Atypical", "atypical mitotic figure"],
        "unsure": ["Unsure", "Mitosis?", "Mitosis: uncertain"],
        "rejected": [
            "Not mitosis",
            "non-mitotic figure",
            "Mitotic figure look-alike",
            "Rejected: Mitosis",
            "Mitosis: No",
        ],
        "candidate": ["Mitosis candidate", "Disputed"],
        "other": [
            "Tumor B",
            "Tumor: Stroma",
            "Tumor: Benign",
            "No necrosis",
            "Triple negative",
            *("Tumor?", "Tumor-", "Tumor (-)", "Necrosis: No"),
            "",
        ],
    }.items(),
)
def test_only_whole_names_have_a_meaning(meant, labels):
    assert {label: meaning(label) for label in labels} == dict.fromkeys(labels, meant)


@pytest.mark.parametrize("label", ["Tumor_B", "Tumore", "Nekrose", "Tumor: Stroma", "Negative"])
@pytest.mark.parametrize("shape", [SECOND, INNER, SECOND.exterior])
def test_an_unknown_class_stops_the_count_until_it_is_answered(label, shape):
    other = Annotation(shape, label)
    with pytest.raises(UnknownClassError, match="--exclude-class") as raised:
        area(other)
    assert pickle.loads(pickle.dumps(raised.value)).labels == (label,)
    areas = [area(other, **{label.upper(): role}) for role in ("tumor", "excluded", "ignored")]
    assert areas == ([1, 0.5, 1] if shape is INNER else [2, 1, 1])


def test_what_cannot_change_the_region_asks_nothing():
    necrosis, ruler = Annotation(INNER, "Necrosis"), shapely.LineString([(0, 0), (5e3, 0)])
    assert area(necrosis, Annotation(INNER.buffer(-9), "Debris")) == 0.5
    assert area(Annotation(SECOND, "Stroma"), Annotation(INNER), Annotation(ruler, "Tumor")) == 1
    assert area(Annotation(shapely.box(9, 9, 59, 59), "Mitosis"), Annotation(SECOND, "Hotspot")) == 1
    for doubtful in (Annotation(INNER, "Stroma"), Annotation(SECOND)):
        with pytest.raises(UnknownClassError):
            area(doubtful)


def test_a_closed_line_is_an_area_and_an_open_one_is_refused():
    assert area(Annotation(SECOND.exterior, "Tumor"), Annotation(INNER.exterior, "Necrosis")) == 1.5
    with pytest.raises(MitocountError, match=r"'Necrosis' near x=250, y=500 is not closed"):
        area(Annotation(shapely.LineString(INNER.exterior.coords[:-1]), "Necrosis"))


def test_a_name_stands_in_for_a_missing_class():
    unnamed = Annotation(FIRST, name="Annotation 0")
    assert outline_of([unnamed, Annotation(INNER, name="DCIS")], "file").polygon_px.area == 0.5e6
    assert outline_of([Annotation(FIRST, name="Case 12")], "file").polygon_px.area == 1e6
    with pytest.raises(UnknownClassError, match="Nekrose"):
        outline_of([unnamed, Annotation(INNER, name="Nekrose")], "file")


def test_a_selection_is_the_tumour_and_only_what_overlaps_it_matters():
    objects = [TUMOR, Annotation(SECOND, "Tumore", id="second"), Annotation(INNER, "Nekrose")]
    assert outline_if_any(objects, "image", selected_ids=["second"]).polygon_px.equals(SECOND)
    with pytest.raises(UnknownClassError) as raised:
        outline_if_any(objects, "image", selected_ids=["first"])
    assert raised.value.labels == ("Nekrose",)
    assert outline_if_any([Annotation(shapely.Point(1, 1), "Mitosis")], "image") is None
    with pytest.raises(MitocountError, match="no tumour, only Necrosis"):
        outline_if_any([Annotation(INNER, "Necrosis")], "image")


def test_a_second_tumour_off_the_slide_is_refused():
    with pytest.raises(MitocountError, match="x=2500, y=500 lies off the slide"):
        check_on_slide("a", outline_of([TUMOR, Annotation(SECOND, "Tumor")], "file"), (1500, 1500))


def test_an_outline_keeps_its_answers():
    outline = outline_of([Annotation(FIRST, "IDC")], "file", ["idc"], class_roles={"Fett": "ignore"})
    again = Outline.model_validate_json(outline.model_dump_json())
    assert again.known_roles == {"idc": "tumor", "Fett": "ignored"}
    assert Outline(polygon_px=FIRST, tumor_classes=("IDC", "Tumor")).known_roles == {"IDC": "tumor"}


def test_options_overrule_a_file_of_classes(tmp_path):
    (file := tmp_path / "classes.csv").write_text("Our classes\nClass;Role\nTumore;Tumour\nFett;exclude\n")
    command = click.command()(class_options(lambda class_roles: print(class_roles)))
    printed = CliRunner().invoke(command, ["--classes", str(file), "--ignore-class", "fett"]).output
    assert printed == "{'Tumore': 'tumor', 'fett': 'ignored'}\n"
    with pytest.raises(MitocountError, match="both tumor and excluded"):
        given_roles(None, ["A"], ["a"])


@pytest.mark.parametrize("kind", ["bool", "float", "png", "rgba", "tif", "large"])
def test_a_mask_at_any_scale_is_the_outline(tmp_path, kind):
    mask = np.zeros((20, 40), np.uint8)
    mask[0:10, 20:30], mask[4:6, 24:26] = 255, 0
    tumor = {"bool": mask > 0, "float": mask / 255}.get(
        kind, tmp_path / f"m.{'tif' if kind == 'tif' else 'png'}"
    )
    if kind == "tif":
        tifffile.imwrite(tumor, mask.astype(np.uint16))
    elif kind == "large":
        tumor = mask.repeat(110, 0).repeat(110, 1)
    elif kind in ("png", "rgba"):
        Image.fromarray(mask if kind == "png" else np.dstack([mask, 0 * mask, 0 * mask, mask])).save(tumor)
    wanted = SECOND.difference(shapely.box(2400, 400, 2600, 600))
    assert load_outline(tumor, slide=SLIDE).polygon_px.symmetric_difference(wanted).area < 0.01 * wanted.area


def test_a_mask_that_could_mean_two_things_is_refused():
    mask = np.zeros((20, 40), int)
    mask[:10, :10], mask[10:, :20] = 1, 2
    with pytest.raises(UnknownClassError, match="'1', '2'"):
        load_outline(mask, slide=SLIDE)
    outline = load_outline(mask, ["1"], SLIDE, class_roles={"2": "ignored"})
    assert outline.polygon_px.area == pytest.approx(1e6, rel=0.01)
    for bad, cause in (
        (mask.T, "shape of the slide"),
        (mask / 3, "Threshold"),
        (0 * mask, "marks no tumour"),
    ):
        with pytest.raises(MitocountError, match=cause):
            load_outline(bad, slide=SLIDE)


@pytest.mark.parametrize(
    "name", ["A1.GeoJSON", "a1.ndpi.ndpa", "a1.geojson.gz", "a1.roi", "a1_tumor.xml", "a1.ndpi_mask.png"]
)
def test_no_outline_beside_a_slide_is_passed_over(tmp_path, name):
    for each in ("a1.ndpi", "a1.csv", "a1.png", "a10.geojson", name):
        (tmp_path / each).touch()
    assert outline_beside(tmp_path / "a1.ndpi") == tmp_path / name
    assert is_mask(tmp_path / name) == ("mask" in name)


def test_other_places_that_name_an_areas_class_are_heard():
    tagged = [
        Annotation(FIRST, metadata={"tissue": "tumour"}),
        Annotation(INNER, metadata={"tissue": "necrosis"}),
    ]
    assert outline_of(tagged, "file").polygon_px.area == 0.5e6
    assert area(Annotation(shapely.box(2e3, 0, 2020, 20), "Tumor", kind="detection")) == 1
    for doubtful, label in (
        (Annotation(SECOND, "Tumor", name="DCIS"), "Tumor named DCIS"),
        (Annotation(SECOND, "Tumor", kind="tile"), "Tumor (tiles)"),
    ):
        with pytest.raises(UnknownClassError) as raised:
            area(doubtful)
        assert (raised.value.labels, area(doubtful, **{label: "tumor"})) == ((label,), 2)


def test_a_mask_too_large_for_memory_is_read_by_tiles(tmp_path, monkeypatch):
    monkeypatch.setattr(masks, "MAX_MASK_PIXELS", 10_000)
    monkeypatch.setattr(masks, "_LONGEST_SIDE", 200)
    mask = np.zeros((500, 1000), np.uint8)
    mask[:250, 500:750] = 1
    tifffile.imwrite(tmp_path / "m.tif", mask, tile=(48, 48), compression="zlib")
    traced = load_outline(tmp_path / "m.tif", slide=SLIDE).polygon_px
    assert traced.symmetric_difference(SECOND).area < 0.001 * SECOND.area


@pytest.mark.parametrize(("answered", "other"), [("ER", "ER-"), ("G1.1", "G11")])
def test_an_answer_is_for_one_class(answered, other):
    with pytest.raises(UnknownClassError):
        area(Annotation(SECOND, answered), Annotation(INNER, other), **{answered: "tumor"})


def test_a_class_is_heard_wherever_a_program_keeps_it():
    found = Annotation(SECOND, "Tumore", kind="detection")
    for doubtful in (found, Annotation(SECOND, "Tumor", name="stroma")):
        with pytest.raises(UnknownClassError):
            area(doubtful)
    assert area(found, Tumore="tumor") == 2
    drawn = [Annotation(shape, metadata={"class_id": str(n)}) for n, shape in enumerate((FIRST, SECOND))]
    with pytest.raises(UnknownClassError):
        outline_of(drawn, "file")
    assert outline_of(drawn, "file", class_roles={"0": "ignored", "1": "tumor"}).polygon_px.equals(SECOND)
    with pytest.raises(MitocountError, match="no tumour"):
        outline_of([Annotation(FIRST, name="Stroma")], "file")


def test_a_mask_of_one_value_follows_its_cohorts_classes(tmp_path):
    np.save(path := tmp_path / "m.npy", np.array([[2, 0]]))
    assert load_outline(path, slide=SLIDE).polygon_px.bounds == (0, 0, 2000, 2000)
    with pytest.raises(MitocountError, match="no tumour"):
        load_outline(path, slide=SLIDE, class_roles={"1": "tumor", "2": "excluded"})


def test_black_is_background_whatever_its_place_in_the_palette(tmp_path):
    image = Image.fromarray(np.array([[0, 1]], np.uint8)).convert("P")
    image.putpalette([255, 255, 255, 0, 0, 0])
    image.save(tmp_path / "m.png")
    assert load_outline(tmp_path / "m.png", slide=SLIDE).polygon_px.bounds == (0, 0, 2000, 2000)


@pytest.mark.parametrize("name", ["A1.png", "A1_tumor.tif", "A1.svs.png"])
def test_a_mask_beside_a_slide_is_told_from_a_thumbnail_by_its_pixels(tmp_path, name):
    for slide, pixels in (("A1", np.eye(9)), ("B1", np.arange(81).reshape(9, 9))):
        (tmp_path / f"{slide}.svs").touch()
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / name.replace("A1", slide))
    assert outline_beside(tmp_path / "A1.svs") == tmp_path / name
    assert outline_beside(tmp_path / "B1.svs") is None
