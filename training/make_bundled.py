"""Makes the bundled model from the public data that docs/model.md lists. It goes on after a stop.

python training/make_bundled.py DATA WORK

DATA holds the datasets `tissue` and `tissue-tcga`. The model is written to WORK/bundled.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from mitocount.demo import MPP, draw_tissue
from mitocount.models.folder import Model, save_model

SCREENING = Path(__file__).with_name("model_labels.csv")
# Whole laboratories validate: these of TCGA, the two that gave TUPAC16's later cases, and `ccmct`.
HELD_OUT = r"TCGA-(?:A7|OL|S3|PE)-|tupac-(?:2[4-9]|[3-7]\d)"
_DRAWN_PX = 96


def assemble(data: Path, folder: Path) -> Path:
    """One dataset of both, with a few drawn cells so that the demo can be counted."""
    images = pd.read_csv(data / "tissue/images.csv").query("split != 'test'")
    tcga = pd.read_csv(data / "tissue-tcga/images.csv").assign(labels="complete")  # by SCREENING
    for source, table in (("tissue", images), ("tissue-tcga", tcga)):
        for name in table.file.str.split("/").str[0].unique():
            shutil.copytree(data / source / name, folder / name, dirs_exist_ok=True)
    drawn, drawn_points = _drawn(folder)
    images = pd.concat([images, tcga, drawn])
    images["fold"] = np.where(images.case.str.match(HELD_OUT) | (images.split == "val"), 1, 2)
    points = pd.concat([pd.read_csv(data / "tissue/points.csv"), drawn_points])
    points[points.file.isin(images.file)].to_csv(folder / "points.csv", index=False)
    images.to_csv(folder / "images.csv", index=False)
    return folder


def _drawn(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    (folder / "drawn").mkdir(exist_ok=True)
    images, points = [], []
    for seed in (1001, 1002, 1003):
        pixels, tumor, mitoses = draw_tissue((3.2, 2.4), seed)
        for middle in np.vstack([mitoses, tumor.exterior.coords[::12]]):
            file, corner = f"drawn/{len(images)}.jpg", middle.astype(int) - _DRAWN_PX // 2
            cut = pixels[corner[1] :, corner[0] :][:_DRAWN_PX, :_DRAWN_PX]
            Image.fromarray(cut).save(folder / file, quality=90)
            images.append((file, "drawn", MPP, _DRAWN_PX, _DRAWN_PX, "train", "complete"))
            points += [(file, *xy, "mitosis") for xy in mitoses - corner if (abs(xy - 48) < 56).all()]
    return (
        pd.DataFrame(images, columns=["file", "case", "mpp", "width", "height", "split", "labels"]),
        pd.DataFrame(points, columns=["file", "x", "y", "label"]),
    )


if __name__ == "__main__":
    from mitocount_bridge.cli import main

    data, work = map(Path, sys.argv[1:])
    options = "--backbone plain --epochs 60 --second-stage patch --second-epochs 36"
    sys.argv[1:] = [
        *("train", str(assemble(data, work / "dataset")), *options.split(), "--workers", "0"),
        *("--screening", str(SCREENING), "--licence", "GPL-3.0-or-later", "--out", str(work / "fast")),
    ]
    if status := main():
        sys.exit(status)
    model = Model.at(work / "fast")
    # The record of cases is keyed to the computer that trained, and the model card names them all.
    save_model(work / "bundled", model.config.but(learnt_from=()), model.files())
