# ruff: noqa: F811
import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from mitocount.models.folder import installed_models, load_model
from mitocount.models.training_run import stored_run
from mitocount.slides.pyramid import write_image
from mitocount.training.refining.retraining import retrain
from mitocount_bridge.cli import main
from training_support import TINY, dataset, draw, succeeds, write_dataset  # noqa: F401

BOXES = (
    "--backbone",
    "test_resnet",
    "--random-start",
    "--magnification",
    20,
    "--patch-px",
    64,
    "--workers",
    0,
)


def counted(cli, model, folder):
    """Of a slide with six mitoses."""
    write_image(
        folder / "slide.tif", draw((400, 300), [(x, y) for x in (60, 200, 333) for y in (70, 215)]), 0.5
    )
    return succeeds(cli("count", folder / "slide.tif", "--model", model, "--out", folder / model, "--json"))[
        "count"
    ]


@pytest.mark.parametrize(
    ("backbone", "second", "second_backbone"),
    [("test_efficientnet", "fast", "test_efficientnet"), ("plain", "patch", "test_resnet")],
)
def test_two_stages_are_trained_named_and_fine_tuned(
    cli, dataset, tmp_path, backbone, second, second_backbone
):
    networks = ("--backbone", backbone, "--second-stage", second, "--second-backbone", second_backbone)
    command = ("train", dataset, *TINY, *networks, "--epochs", 14, "--name", "lab", "--json")
    first = succeeds(cli(*command))
    assert counted(cli, "lab", tmp_path) == 6
    assert succeeds(cli(*command)) == first
    assert "holds another model" in cli(*command, "--seed", 1).err

    tune = (
        "train",
        dataset,
        "--start-from",
        "lab",
        "--epochs",
        1,
        "--workers",
        0,
        "--name",
        "tuned",
        "--json",
    )
    tuned = succeeds(cli(*tune))
    assert first["installed"] and not tuned["installed"] and "tuned" not in installed_models()
    for stage in ("detector", "judge"):
        old, new = (load_model(name).weights(stage)["head.weight"] for name in ("lab", tuned["folder"]))
        assert 0 < np.abs(new - old).max() < 0.1 * np.abs(old).max()


@pytest.fixture(scope="module")
def tuning(tmp_path_factory):
    """The options that fine-tune a RetinaNet which has learnt from a random start."""
    folder = tmp_path_factory.mktemp("retinanet")
    train = ("train", write_dataset(folder / "set"), "--recipe", "retinanet", *BOXES, "--epochs", 35)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MITOCOUNT_HOME", str(folder / "home"))
        assert main([*map(str, train), "--out", str(folder / "model")]) == 0
    return "--start-from", folder / "model", "--patch-px", 64, "--epochs", 1, "--workers", 0


def test_a_retinanet_learns_and_its_folds_report_their_mean(cli, dataset, tuning, tmp_path):
    figures = succeeds(
        cli("train", dataset, *tuning, "--folds", "--name", "r", "--out", tmp_path / "r", "--json")
    )
    assert list(figures["models"]) == ["r-fold1", "r-fold2", "r-fold3"]
    assert figures["f1"] == pytest.approx(np.mean([each["f1"] for each in figures["models"].values()]))
    assert figures["f1"] > 0.8
    again = succeeds(cli("evaluate", "--dataset", dataset, "--model", tmp_path / "r/fold2", "--json"))
    assert again == figures["models"]["r-fold2"]


def test_retraining_repeats_the_run_and_scores_both_models(cli, dataset, tuning, tmp_path):
    succeeds(cli("train", dataset, *tuning, "--seed", 5, "--out", tmp_path / "old"))
    succeeds(cli("models", "add", tmp_path / "old"))
    done = retrain(dataset, "old", "new", workers=0)
    assert stored_run(done.model).plan == stored_run(load_model("old")).plan
    assert not done.installed and done.before.counts == done.after.counts


def test_faster_rcnn_learns_and_takes_the_papers_second_stage(cli, dataset):
    second = ("--second-stage", "densenet", "--second-backbone", "test_resnet", "--thresholds", "paper")
    succeeds(
        cli("train", dataset, "--recipe", "faster-rcnn", *BOXES, *second, "--epochs", 6, "--name", "rcnn")
    )
    assert load_model("rcnn").config.judging.patch_px == 32
    assert succeeds(cli("evaluate", "--dataset", dataset, "--model", "rcnn", "--json"))["f1"] > 0.7


def test_two_processes_train_one_model(dataset, tuning, tmp_path):
    """Each saves the weights that it ends with, and the first batch that it saw."""
    (script := tmp_path / "spy.py").write_text(
        """
import os, sys, torch
from mitocount.training import stages
from mitocount_bridge.cli import main

def fit(recipe, *rest, fit=stages.fit):
    fit(recipe, *rest)
    state = [next(recipe.batches(0, None)).pixels, list(recipe.network.parameters())]
    torch.save(state, f"{sys.argv[0]}.{os.environ['RANK']}")
    return recipe.network

stages.fit = fit
sys.exit(main())
"""
    )
    launch = (
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr",
        "127.0.0.1",
        "--nproc-per-node",
        2,
    )
    train = ("train", dataset, *tuning, "--device", "cpu", "--name", "two")
    ran = subprocess.run(
        list(map(str, (sys.executable, *launch, script, *train, "--json"))), capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    told = json.loads(ran.stdout)
    assert told["sha256"] == load_model(told["folder"]).sha256
    (batch, weights), (other_batch, other_weights) = (torch.load(f"{script}.{rank}") for rank in (0, 1))
    assert not torch.equal(batch, other_batch) and all(map(torch.equal, weights, other_weights))
    assert not np.array_equal(
        *(load_model(each).weights("detector")["c5top5.bias"] for each in (tuning[1], told["folder"]))
    )


@pytest.mark.parametrize("recipe", ["fast", "retinanet", "faster-rcnn"])
def test_weights_that_cannot_be_fetched_are_an_error(cli, dataset, monkeypatch, recipe):
    def offline(*arguments, **options):
        raise OSError("no route")

    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", offline)
    monkeypatch.setattr("torchvision.models._api.load_state_dict_from_url", offline)
    ran = cli("train", dataset, "--recipe", recipe, "--magnification", 20, "--name", "a")
    assert ran.status == 1 and "no route" in ran.err
    assert [each["name"] for each in cli("models", "--json").json["models"]] == ["fast"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "Give --name or --out"),
        (("--name", "Fast"), "bundled"),
        (("--name", "../a"), "cannot name a model"),
        (("--name", "a", "--epochs", 0), "untrained"),
        (("--name", "a", "--recipe", "retinanet"), "too coarse"),
        (("--name", "a", "--start-from", "fast", "--recipe", "retinanet"), "is no retinanet"),
        (("--name", "a", "--backbone", "hf-hub:someone/net"), "backbone"),
    ],
)
def test_mistaken_options_get_one_line(cli, dataset, arguments, cause):
    ran = cli("train", dataset, *arguments)
    assert ran.status == 1 and cause in ran.err and ran.err.count("\n") == 1
