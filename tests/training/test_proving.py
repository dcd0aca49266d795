# ruff: noqa: F811
import pytest
from PIL import Image

from laboratory import write_onnx
from mitocount import MitocountError
from mitocount.datasets.dataset import read_dataset
from mitocount.evaluation.datasets import evaluate_dataset
from mitocount.evaluation.leaks import learnt_from, with_names, without_names
from mitocount.models.folder import Model, installed_models, save_model
from mitocount.models.installing import add_onnx
from mitocount.models.training_run import TrainingPlan
from mitocount.training.proving import prove, trial_folder
from training_support import dataset, write_dataset  # noqa: F401


@pytest.fixture
def good(tmp_path):
    return add_onnx(write_onnx(tmp_path / "good.onnx", side=128))


def trained(like, name, **changes):
    return save_model(trial_folder(name), like.config.but(name=name, **changes), like.files())


def test_only_a_model_that_is_better_on_the_hold_out_set_is_installed(dataset, good):
    blind = trained(good, "blind", mitosis_threshold=1)
    for model in (blind, trained(good, "same")):
        trial = prove(model, good, dataset)
        assert (
            not trial.installed and f"--model {model.folder}" in trial.text() and "no better" in trial.text()
        )
        assert Model.at(model.folder).files()
    assert list(installed_models()) == ["fast", "good"]
    trial = prove(trained(good, "new"), blind, dataset)
    assert trial.installed and trial.gain.value == 1 and trial.model.folder == installed_models()["new"]


def test_a_gain_that_may_be_chance_is_told_how_much_more_it_needs(dataset, good):
    """The old model misses the pale mitoses of one image in eight."""
    with Image.open(dataset / "4.png") as image:
        image.point(lambda value: max(value, 55)).save(dataset / "4.png")
    old = trained(good, "old", mitosis_threshold=0.95)
    trial = prove(trained(good, "new"), old, dataset)
    assert trial.gain.value > 0 and not trial.installed and "more mitoses" in trial.text()


def test_too_small_a_hold_out_set_is_refused_before_training(cli, tmp_path):
    ran = cli("train", write_dataset(tmp_path / "few", images=12), "--start-from", "fast", "--name", "lab")
    assert "has 12 mitoses" in ran.err and "Annotate at least 8 more mitoses" in ran.err


def test_a_model_is_scored_only_where_it_did_not_learn(dataset, good, tmp_path, monkeypatch):
    model = {"": trained(good, "lab", learnt_from=learnt_from(read_dataset(dataset)))}
    assert "flatter" in evaluate_dataset(model, dataset, split="val").first.notes[0]
    assert list(evaluate_dataset(model, dataset, split="all", unseen_only=True).first.groups["case"]) == [
        "P4",
        "P5",
    ]
    # On another computer, with the cases renamed and the splits changed.
    monkeypatch.setenv("MITOCOUNT_HOME", str(tmp_path))
    table = dataset / "images.csv"
    table.write_text(table.read_text().replace("train", "test").replace(",P", ",Q"))
    with pytest.raises(MitocountError, match="learnt from Q0, Q1, Q2, Q3, so"):
        evaluate_dataset(model, dataset)


def test_a_stored_plan_names_no_patient(dataset):
    stored = without_names(TrainingPlan(validate_on=("p2",)))
    assert "p2" not in stored.model_dump_json().lower() and with_names(stored, dataset).validate_on == ("P2",)
