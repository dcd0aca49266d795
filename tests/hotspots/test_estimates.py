import subprocess
import sys

import numpy as np
import pytest
import shapely

from mitocount.hotspots import window
from mitocount.hotspots.search import Search
from mitocount.hotspots.settings import SearchSettings

CORE = shapely.affinity.rotate(shapely.box(0, 5000, 6000, 5700), 20)
REGION = shapely.MultiPolygon([shapely.box(0, 0, 3000, 2500), CORE, shapely.box(5000, 0, 5500, 500)])


def strewn(count, seed):
    xy = np.random.default_rng(seed).triangular(-1000, 2000, 7000, (count, 2))
    return xy[shapely.contains_xy(REGION, xy)]


@pytest.mark.parametrize("seed", range(3))
def test_coarse_fields_come_close_to_the_exact_search(seed):
    search, xy = Search(SearchSettings(), 2e6, REGION), strewn(3000, seed)
    places = search.locate(xy)
    for piece in range(3):
        held = xy[places == piece]
        cells, ones = search.coarse.cells(held, np.full(len(held), piece)), np.ones(len(held))
        sums = search.coarse.sums(cells, ones)
        assert sums.max() == pytest.approx(len(search.hotspots(held, ones)[0].members), rel=0.1)
        weights = np.random.default_rng(0).random(len(sums))
        assert search.coarse.spread(cells, weights).sum() == pytest.approx(sums @ weights)


@pytest.mark.parametrize("region", [None, REGION])
@pytest.mark.parametrize("seed", range(4))
def test_leaving_out_hopeless_points_changes_no_count(region, seed, monkeypatch):
    xy = strewn(2000, seed)
    scores = np.random.default_rng(seed).random(len(xy))

    def members():
        return [set(spot.members) for spot in Search(SearchSettings(), 2e6, region).hotspots(xy, scores, 1)]

    pruned = members()
    monkeypatch.setattr(window, "_ceilings", lambda xy, weights, size: np.full(len(xy), weights.sum()))
    assert pruned == members()


def test_a_small_file_loads_nothing_heavy_and_counts_the_same(cli, tmp_path):
    np.savetxt(path := tmp_path / "a.csv", strewn(900, 0), delimiter=",", header="x,y", comments="")
    code = (
        "import sys; from mitocount_bridge.cli import main; main(sys.argv[1:]);"
        "assert not {'numba', 'scipy', 'cv2', 'pandas', 'onnxruntime'} & set(sys.modules)"
    )
    arguments = ["hotspot", str(path), "--mpp", "1", "--json"]
    fresh = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
    )
    import numba  # noqa: F401  (with it loaded, the sweep is compiled)

    assert cli(*arguments).out == fresh.stdout
