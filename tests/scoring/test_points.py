import csv

import numpy as np
import pytest
import shapely

import mitocount
from mitocount.annotations.geojson import format_geojson
from mitocount.annotations.model import Annotation
from mitocount.annotations.tumor import load_outline
from mitocount.scoring.points import UncountedWarning


def strewn(region, count, seed=0):
    xy = np.random.default_rng(seed).uniform(region.bounds[:2], region.bounds[2:], (100 * count, 2))
    return xy[shapely.contains_xy(region, xy)][:count]


def test_real_detections_against_the_references(data):
    rows = list(csv.DictReader((data / "detections/reference.csv").read_text().splitlines()))
    assert len(rows) == 14
    for row in rows:
        path = data / "detections" / f"{row['slide']}.csv"
        window, hull = (
            mitocount.hotspot(path, mpp=0.25, min_score=0.5, method=m, runners_up=0)
            for m in ("window", "hull")
        )
        assert window.count == int(row["window_either"])
        assert hull.count >= max(window.count, int(row["area_selector_count"] or 0))
        assert hull.hotspot.proven_optimal
        assert hull.area_mm2 <= 2


def test_field_holds_the_area_in_real_outlines(data):
    paths = list((data / "outlines").glob("*.geojson"))
    assert len(paths) == 3
    for path in paths:
        region = load_outline(path).polygon_px
        edge = region.difference(region.buffer(-1200))
        tally = mitocount.hotspot(strewn(edge, 400), mpp=0.25, tumor=path)
        assert tally.hotspot.method == "field"
        assert tally.hotspot.polygon_px.intersection(region).area / 16e6 == pytest.approx(2, rel=0.001)


@pytest.mark.parametrize("angle", [0, 30, 45, 90])
def test_a_needle_core_gets_a_true_area(angle):
    core = shapely.affinity.rotate(shapely.box(0, 0, 15000, 1000), angle)
    tally = mitocount.hotspot(strewn(core, 40), mpp=1, tumor=core)
    assert tally.area_mm2 == pytest.approx(2, rel=0.001)
    assert tally.score is not None


def test_three_levels_of_a_small_biopsy_are_not_two_square_millimetres():
    levels = [shapely.box(1600 * level, 0, 1600 * level + 1000, 800) for level in range(3)]
    xy = np.vstack([strewn(level, 9) for level in levels])
    tally = mitocount.hotspot(xy, mpp=1, tumor=shapely.MultiPolygon(levels))
    assert (tally.count, tally.area_mm2, tally.density_per_mm2) == (9, 0.8, 11.25)
    assert (tally.score, tally.least_score, tally.withheld) == (None, 2, "small_area")
    pooled = mitocount.hotspot(xy, mpp=1, tumor=shapely.MultiPolygon(levels), pool=True)
    assert (pooled.area_mm2, pooled.score) == (pytest.approx(2, rel=0.001), 3)


def test_a_small_piece_can_prove_the_top_score():
    piece = shapely.box(0, 0, 1000, 800)
    assert mitocount.hotspot(strewn(piece, 15), mpp=1, tumor=piece).score == 3


def test_a_repeated_point_is_one_cell():
    assert mitocount.hotspot([(1, 1)] * 9 + [(50, 50)], mpp=1).count == 2


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300])
def test_coordinates_must_be_finite(bad):
    with pytest.raises(mitocount.MitocountError, match="NaN, infinite"):
        mitocount.hotspot([(1, 1), (bad, 2)], mpp=1)


@pytest.mark.parametrize("mpp", [0, -1, np.nan, np.inf])
def test_the_pixel_size_must_be_positive(mpp):
    with pytest.raises(mitocount.MitocountError, match="--mpp"):
        mitocount.hotspot([(1, 1)], mpp=mpp)


def test_classes_that_are_left_out_are_named(cli, tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "x,y,label\n1,1,Mitosis\n2,2,Lymphocyte\n3,3,Rejected\n4,4,candidate\n"
    )
    ran = cli("hotspot", path, "--mpp", 1, "--json")
    assert (ran.json["count"], ran.json["notes"]) == (1, ["a.csv: points not counted: 1 Lymphocyte"])
    with pytest.warns(UncountedWarning, match="1 Lymphocyte"):
        mitocount.hotspot(path, mpp=1)


@pytest.mark.parametrize("shape", [shapely.Point(90, 90), shapely.box(60, 60, 120, 120)])
@pytest.mark.parametrize("label", ["Metaphase", "Tumor: Mitosis", "Mitose (atypisch)", "AMF"])
def test_a_class_that_may_be_mitoses_gives_no_low_count(tmp_path, shape, label):
    field = Annotation(shapely.box(0, 0, 2000, 2000), "Mitotic hotspot")
    drawn = [Annotation(shapely.Point(1, 1), "Mitosis"), Annotation(shape, label), field]
    (path := tmp_path / "a.geojson").write_text(format_geojson(drawn))
    with pytest.raises(mitocount.MitocountError, match="may be mitoses too"):
        mitocount.hotspot(path, mpp=1)
    assert mitocount.hotspot(path, mpp=1, classes=["mitosis", label]).count == 2


def test_points_that_all_miss_the_outline_are_named():
    with pytest.warns(UncountedWarning, match="all 2 points lie outside"):
        assert mitocount.hotspot([(9e3, 1), (9e3, 99)], mpp=1, tumor=shapely.box(0, 0, 2e3, 2e3)).count == 0
