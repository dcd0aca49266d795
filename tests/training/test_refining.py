# ruff: noqa: F811
from dataclasses import replace

import numpy as np
import pytest

from made import result_of
from mitocount import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.datasets.cases import CaseRow
from mitocount.datasets.dataset import read_samples
from mitocount.datasets.layout import read_manifest
from mitocount.datasets.marks import Marks, near
from mitocount.slides.opening import open_slide
from mitocount.slides.pyramid import write_image
from mitocount.training.refining.applying import SheetReview, SlideReview, refine_dataset
from mitocount.training.refining.offers import centres_um, false_alarms, write_sheet
from mitocount_bridge.projects import create_project, open_project, write_result
from qupath_support import qupath  # noqa: F401
from training_support import disc_model, draw, succeeds, write_dataset  # noqa: F401

HIDDEN = (0, 1, 4)  # the last is of the hold-out set


def marks(mitoses=(), lookalikes=(), unsure=()):
    return Marks(*(np.reshape(each, (-1, 2)).astype(float) for each in (mitoses, lookalikes, unsure)))


@pytest.fixture
def dataset(tmp_path):
    return write_dataset(tmp_path / "set", hidden=HIDDEN)


def test_hidden_labels_come_back_and_rejections_become_hard_negatives(dataset, disc_model, tmp_path):
    truth, samples = read_samples(write_dataset(tmp_path / "truth")), read_samples(dataset)
    cells = false_alarms(disc_model, samples[:4], 100)
    assert len(cells) == 6
    result = write_sheet(tmp_path / "sheet.tif", cells, samples, disc_model)
    with open_slide(tmp_path / "sheet.tif") as sheet:
        assert all(
            sheet.read(np.multiply((f.x_px, f.y_px), 0.25), (1, 1), 0.25)[0, 0, 1] < 70
            for f in result.figures
        )
    assert result.count == 0

    before, centres = (dataset / "points.csv").read_bytes(), centres_um(6)
    review = SheetReview("sheet", marks(centres[:4], centres[4:5]), cells)
    for _ in range(2):  # as after a kill in the training that follows
        refine_dataset(dataset, [review], tmp_path / "new")
    new = read_samples(tmp_path / "new")
    assert read_manifest(tmp_path / "new").revision == 2 and (dataset / "points.csv").read_bytes() == before
    assert read_manifest(tmp_path / "new").verdicts == {"mitosis": 4, "lookalike": 1}
    assert all(near(a.mitoses_um, b.mitoses_um, 4).all() for a, b in zip(new, truth, strict=True))
    assert len(false_alarms(disc_model, new[:4], 100)) == 1

    # A second opinion overrules nobody.
    refine_dataset(
        tmp_path / "new", [replace(review, marks=marks(centres[4:5], centres[:1]))], tmp_path / "third"
    )
    assert sum(len(each.unsure_um) for each in read_samples(tmp_path / "third")) == 2


def test_verdicts_never_land_on_another_dataset(dataset, disc_model, tmp_path):
    cells = false_alarms(disc_model, read_samples(dataset)[:1], 1)
    (dataset / "0.png").write_bytes((dataset / "1.png").read_bytes())
    with pytest.raises(MitocountError, match="another dataset"):
        refine_dataset(dataset, [SheetReview("sheet", marks(centres_um(1)), cells)], tmp_path / "new")
    with pytest.raises(MitocountError, match="no verdict"):
        refine_dataset(dataset, [SheetReview("sheet", marks(), cells)], tmp_path / "new")
    assert [each.name for each in tmp_path.iterdir()] == ["set"]


@pytest.mark.parametrize(
    ("case", "split", "fold"), [("new", "train", 0), ("p2", "train", 2), ("P4", "test", 0)]
)
def test_routine_verdicts_teach_only_their_cell_and_keep_the_patients_side(
    dataset, tmp_path, case, split, fold
):
    (dataset / "points.csv").write_text("File;X;Y;Label;Phase\n2.png;24,5;20;mitosis;anaphase\n")
    write_image(slide := tmp_path / "s.tif", draw((512, 512), [(100, 100)]), 0.5)
    review = SlideReview("s", marks([(50, 50)], [(70, 60)]), slide, PixelSize.given(0.5), CaseRow(case))
    refine_dataset(dataset, [review], tmp_path / "new")
    crops = read_samples(tmp_path / "new")[24:]
    assert [(len(c.mitoses_um), len(c.lookalikes_um), c.has_negatives, c.split, c.fold) for c in crops] == [
        (1, 0, False, split, fold),
        (0, 1, False, split, fold),
    ]
    assert "2.png,24.5,20,mitosis,anaphase" in (tmp_path / "new" / "points.csv").read_text()
    refine_dataset(tmp_path / "new", [review], tmp_path / "again")
    assert read_manifest(tmp_path / "again").verdicts == {"unchanged": 2}


def judge(project, labels):
    """As the gallery does it: by class."""
    with open_project(project).images[0].edit() as data:
        figures = sorted((e for e in data.objects() if e.kind == "detection"), key=lambda e: e.geometry.x)
        data.reclassify([replace(each, label=label) for each, label in zip(figures, labels, strict=False)])


@pytest.mark.qupath
def test_the_loop_through_qupath(qupath, cli, dataset, disc_model, tmp_path):
    offered, routine = tmp_path / "offered", tmp_path / "routine"
    assert succeeds(cli("refine", "offer", dataset, "--project", offered, "--json"))["offered"] == 6
    judge(offered, ["Mitosis", "Mitosis", "Not mitosis", "Apoptosis"])
    write_image(slide := tmp_path / "s.tif", draw((512, 512), [(100, 100)]), 0.5)
    with create_project(routine, [slide], cases={"s": "P9"}).images[0].edit() as data:
        write_result(
            data, result_of([(100, 100, 0.9), (200, 200, 0.9), (300, 300, 0.9)], size=(512, 512), mpp=0.5)
        )
    judge(routine, ["Mitosis", "Not mitosis"])
    figures = succeeds(cli("refine", "apply", dataset, offered, routine, "--out", tmp_path / "new", "--json"))
    assert figures["verdicts"] == {"mitosis": 3, "lookalike": 3}
    assert figures["after"]["all"]["mitoses"] == figures["before"]["all"]["mitoses"] + 3
