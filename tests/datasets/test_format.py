# ruff: noqa: F811
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from mitocount import MitocountError
from mitocount.datasets.dataset import load_pixels, read_dataset, read_samples
from mitocount.evaluation.datasets import evaluate_dataset
from mitocount.evaluation.validation import choose_thresholds, open_area_mm2
from mitocount.models.training_run import TrainingPlan
from training_support import dataset, disc_model  # noqa: F401


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_each_fold_validates_once_and_the_hold_out_set_never_trains(dataset):
    for fold in (1, 2, 3):
        read = read_dataset(dataset, fold=fold)
        assert {each.case for each in read.validation} == {f"P{fold}"}
        assert {each.case for each in read.training} == {"P0", "P1", "P2", "P3"} - {f"P{fold}"}


@pytest.mark.parametrize(
    ("table", "old", "new", "cause"),
    [
        ("images", "4.png,P4", "4.png,p 1", "is in two splits"),
        ("images", "2.png,P2", "2.png,P1", "is in two folds"),
        ("images", "2.png,P2", "2.png,", "is empty"),
        ("images", "\n2.png", "\n1.png", "not in images.csv"),
        ("images", "\n2.png", "\n../x.png,P2,0.5,96,96,train,complete,A,2\n2.png", "outside the folder"),
        ("images", "0.5,96", "1e308,96", "is no pixel size"),
        ("points", "\n2.png,", "\n2.png,10", "lies outside it"),
        ("points", "mitosis", "maybe", "is unknown"),
    ],
)
def test_faulty_rows_are_refused(dataset, table, old, new, cause):
    edit(dataset / f"{table}.csv", old, new)
    with pytest.raises(MitocountError, match=cause):
        read_dataset(dataset)


def test_a_named_case_validates_too(dataset):
    assert {each.case for each in read_dataset(dataset, validate_on=["p3"]).validation} == {"P1", "P3"}
    with pytest.raises(MitocountError, match="P4: no training image is of this case"):
        read_dataset(dataset, validate_on=["P4"])


def test_a_model_is_evaluated_on_the_split_that_it_was_trained_with(dataset, disc_model, monkeypatch):
    run = SimpleNamespace(plan=TrainingPlan(validate_on=("P3",)))
    monkeypatch.setattr("mitocount.evaluation.datasets.stored_run", lambda _: run)
    for split, cases in (("val", ["P1", "P3"]), ("train", ["P0", "P2"])):
        assert list(evaluate_dataset({"": disc_model}, dataset, split=split).first.groups["case"]) == cases


def test_a_crop_gives_false_alarms_little_room(dataset):
    sample = read_samples(dataset)[0]
    crop = replace(sample, size_um=np.full(2, 32.0), mitoses_um=np.full((1, 2), 16.0))
    frame = replace(crop, size_um=np.full(2, 1000.0))
    assert open_area_mm2([crop]) / crop.area_mm2 == pytest.approx((24**2 - np.pi * 10**2) / 32**2)
    assert open_area_mm2([frame]) == pytest.approx(1, rel=0.02)


@pytest.mark.parametrize(("weak", "recall", "alarms"), [(3, 0.97, 0), (12, 1, 1)])
def test_a_little_f1_is_given_up_for_fewer_false_alarms(weak, recall, alarms):
    scores = np.array([0.9] * (100 - weak) + [0.3] * weak + [0.5])
    chosen = choose_thresholds(scores, np.arange(101) < 100, mitoses=100, area_mm2=5)
    assert (chosen.recall, chosen.false_alarms_per_mm2) == (recall, alarms / 5)


def test_a_newer_format_is_refused(dataset):
    (dataset / "dataset.json").write_text('{"format_version": 2}')
    with pytest.raises(MitocountError, match="needs a newer mitocount"):
        read_samples(dataset)


def test_an_image_of_another_size_would_shift_its_points(dataset):
    edit(dataset / "images.csv", "96,96", "192,192")
    with pytest.raises(MitocountError, match="96 × 96 px"):
        load_pixels(read_samples(dataset)[0], 0.5)


def test_a_model_is_scored_on_complete_hold_out_images_without_disputed_points(dataset, disc_model):
    x, y = read_samples(dataset)[4].mitoses_um[0] * 2
    edit(dataset / "points.csv", f"\n4.png,{x:.0f},{y:.0f},mitosis", f"\n4.png,{x},{y},unsure")
    edit(dataset / "images.csv", "test,complete,B", "test,noisy,B")
    evaluation = evaluate_dataset({"": disc_model}, dataset).first
    assert evaluation.counts == (7 * 3 - 1, 0, 0)
    assert list(evaluation.groups["case"]) == ["P4", "P5"]


def test_the_public_tissue_is_read_without_its_test_case(data):
    read = read_dataset(data / "tissue")
    assert not {each.case for each in read.training} & {each.case for each in read.validation}
    assert not any("midog-094" in each.file for each in read.training + read.validation)
    assert np.sum([len(each.mitoses_um) for each in read.training]) > 5000
