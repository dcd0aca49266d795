"""A folder of slides and a clinical spreadsheet, a batch, and a survival report."""

import cv2
import numpy as np
import pandas as pd

from manual import follow
from mitocount.demo import MPP
from mitocount.slides.pyramid import TILE_PX, write_pyramid

COUNTS = [0, 1, 2, 4, 6, 8, 9, 11, 13, 16, 20, 30]


def write_slide(path, mitoses, plain, dividing):
    """2.3 mm² of tumour, with one mitosis in each of its first tiles."""

    def tile_at(column, row, downsample):
        if downsample > 1:
            return np.tile(cv2.resize(plain, (TILE_PX // downsample,) * 2), (downsample, downsample, 1))
        return dividing if column < 8 and 8 * row + column < mitoses else plain

    write_pyramid(path, (14 * TILE_PX, 10 * TILE_PX), MPP, tile_at)


def test_from_slides_and_a_spreadsheet_to_a_report(drawn, tmp_path):
    folder = tmp_path / "Étude du sein"
    (folder / "slides").mkdir(parents=True)
    left, top = np.rint(drawn.mitoses_px[0]).astype(int) - TILE_PX // 2
    dividing = drawn.pixels[top : top + TILE_PX, left : left + TILE_PX].copy()
    plain = dividing.copy()
    plain[104:152, 104:152] = dividing[:48, :48]
    for case, count in enumerate(COUNTS, 1):
        write_slide(folder / f"slides/{case:03}.tif", count, plain, dividing)
        cv2.imwrite(str(tmp_path / "mask.png"), np.ones((10, 14), np.uint8))
        (tmp_path / "mask.png").rename(folder / f"slides/{case:03}_mask.png")
    rng, cases = np.random.default_rng(0), len(COUNTS)
    clinic = {
        "Patient ID": range(1, cases + 1),
        "Follow-up": rng.uniform(6, 120, cases).round(1),
        "Vital status": ["Dead", "Alive", "dead"] * (cases // 3),
        "Report": np.add(COUNTS, 1),
        "Age": [*rng.integers(40, 80, cases - 1), 85],
        "Size": rng.uniform(1, 5, cases).round(1),
        "Nodes": ["yes", "no"] * (cases // 2),
    }
    pd.DataFrame(clinic).to_excel(folder / "clinic.xlsx", index=False, startrow=2)

    assert f"{cases} counted" in follow("docs/study.md", "batch", folder)
    table = pd.read_csv(folder / "counts/cases.csv")
    assert table["count_grid"].tolist() == table["count_hull"].tolist() == COUNTS
    assert "11 cases with 7 events; 1 left out" in follow("docs/study.md", "survival counts", folder)
    assert "count_hull" in (folder / "study/survival.html").read_text("utf-8")
