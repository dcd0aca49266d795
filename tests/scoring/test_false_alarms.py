import numpy as np
import pytest
import shapely

from mitocount.hotspots.search import Search
from mitocount.hotspots.settings import SearchSettings
from mitocount.scoring.false_alarms import most_false_alarms


@pytest.mark.parametrize(("rate", "size_mm"), [(4, (2, 2)), (4, (5, 5)), (0.5, (8, 8)), (12, (10, 0.8))])
def test_the_most_that_a_field_gathers_fits_simulation(rate, size_mm):
    rng, size_um, area_mm2 = np.random.default_rng(0), np.multiply(size_mm, 1000), np.prod(size_mm)
    search = Search(SearchSettings(), 2e6, shapely.box(0, 0, *size_um))
    slides = [rng.uniform(0, size_um, (rng.poisson(rate * area_mm2), 2)) for _ in range(150)]
    counts = np.array([len(search.hotspots(xy, np.ones(len(xy)))[0].members) for xy in slides])
    most = most_false_alarms(rate, area_mm2, 2, "field")
    assert np.mean(counts > most) <= 0.08
    assert most <= 1.15 * np.quantile(counts, 0.95) + 1


def test_the_extremes():
    assert most_false_alarms(0, 100, 2, "field") == most_false_alarms(1e-6, 100, 2, "field") == 0
    assert 2e6 < most_false_alarms(1e6, 100, 2, "field") < 2.01e6
