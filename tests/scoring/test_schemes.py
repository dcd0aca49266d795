import json

import pytest

from mitocount import MitocountError
from mitocount.scoring.schemes import bundled_schemes, load_scheme

BANDS = {
    "nottingham": (2, [0, 8, 15]),
    "canine-sts": (2.37, [0, 10, 20]),
    "canine-mammary": (2.37, [0, 10, 20]),
    "canine-mast-cell": (2.37, [0, 7]),
    "fnclcc": (1.734, [0, 10, 20]),
    "meningioma": (1.6, [0, 4, 20]),
    "gist": (5, [0, 6]),
    "gep-net": (10, [0, 10, 101]),
}


@pytest.mark.parametrize("name", bundled_schemes())
def test_band_edges(name):
    scheme, (area, starts) = load_scheme(name.upper()), BANDS[name]
    assert scheme.area_mm2 == area
    assert [scheme.band(start).score for start in starts] == list(range(1, len(starts) + 1))
    assert [scheme.band(start - 1).score for start in starts[1:]] == list(range(1, len(starts)))


@pytest.mark.parametrize(("area", "starts"), [(2.37, [0, 9, 18]), (20, [0, 74, 147]), (1, [0, 4, 8])])
def test_nottingham_in_another_area(area, starts):
    assert load_scheme("nottingham", area).least_counts == starts


def test_other_schemes_keep_their_area():
    with pytest.raises(MitocountError, match="5 mm² only"):
        load_scheme("gist", 2)


def test_a_scheme_from_a_file(tmp_path):
    bands = [{"score": 0, "meaning": "quiet", "at_least": 0}, {"score": 1, "meaning": "active", "above": 1.5}]
    own = {"name": "own", "tumor": "melanoma", "species": "human", "area_mm2": 3, "source": "ours"}
    path = tmp_path / "own.JSON"
    path.write_text(json.dumps({**own, "report_per_mm2": 1, "bands": bands}))
    assert load_scheme(path).least_counts == [0, 5]
    path.write_text(json.dumps({**own, "bands": bands[::-1]}))
    with pytest.raises(MitocountError, match="must start at 0"):
        load_scheme(path)
    path.write_text(json.dumps({**own, "bands": bands, "format_version": 2}))
    with pytest.raises(MitocountError, match="newer mitocount"):
        load_scheme(path)
