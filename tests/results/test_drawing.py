import numpy as np
import pytest

from made import cluster, result_of
from mitocount import MitocountError, apply_verdicts
from mitocount.results.drawing import density, figures_table, result_html

ROWS = [*cluster(12, at=(4000, 1000)), (10, 5990, 0.9), (3000, 5000, 0.3)]


def test_the_table_says_what_is_counted():
    result = result_of(ROWS)
    table = figures_table(apply_verdicts(result, {result.figures[0].id: "rejected"}))
    assert (len(table), table.counted.sum(), table.in_hotspot.sum()) == (14, 12, 11)
    assert table.iloc[0][["x", "y", "score", "verdict"]].tolist() == [4000, 1000, 0.9, "rejected"]
    assert list(figures_table([])) == list(table)[:-2] and len(figures_table(result_of([]))) == 0


def test_the_density_lies_as_the_slide_does_and_sums_to_the_count():
    result = result_of(ROWS, size=(8000, 6000))
    found = density(result)
    assert found.shape == (120, 160) and found.sum() * 0.05**2 == pytest.approx(13)
    assert np.unravel_index(found.argmax(), found.shape) == (20, 83)
    with pytest.raises(MitocountError, match="no map"):
        density(result, 0.01)


def test_a_result_draws_itself_and_its_name_stays_text():
    page = result_html(result_of(ROWS, name="<b>.tif"))
    assert page.count("h0") == 13 and "&lt;b&gt;.tif" in page and "<svg" in page
