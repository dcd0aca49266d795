"""Training on real crops: python benchmarks/training.py TISSUE WORK {boxes,refine,loading,memory}

TISSUE is the folder of public crops, and WORK keeps the datasets and models. `refine` needs QuPath.
No test case is read.
"""

import contextlib
import io
import json
import os
import resource
import shutil
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from mitocount.base.progress import silent
from mitocount.datasets.dataset import read_dataset, read_samples
from mitocount.datasets.marks import near
from mitocount.detection.cascade import Cascade
from mitocount.evaluation.metrics import Curve
from mitocount.evaluation.validation import detect_samples
from mitocount.models.architectures import ARCHITECTURES
from mitocount.models.folder import load_model
from mitocount.models.network import run_network
from mitocount.training.box_images import Patches
from mitocount.training.fast_recipe import FastRecipe
from mitocount.training.loop import fit
from mitocount.training.plan import RECIPES
from mitocount.training.refining.offers import SHEET_MPP, centres_um
from mitocount_bridge.cli import main
from mitocount_bridge.projects import open_project
from mitocount_bridge.training.reviews import offer_in

CPU = torch.device("cpu")
BOXES = {
    "retina": ("--recipe", "retinanet", "--patch-px", 192, "--epochs", 12),
    "rcnn": ("--recipe", "faster-rcnn", "--backbone", "resnet18.a1_in1k", "--patch-px", 96, "--epochs", 6),
}


def cli(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert main([*map(str, arguments), "--json"]) == 0
    return json.loads(out.getvalue())


def subset(tissue, out, training_step=1, hidden_share=0.0):
    """Crops of MIDOG 2021 train and validate. Every tenth of TUPAC16, from other laboratories, tests."""
    if out.exists():
        return out
    images, points = pd.read_csv(tissue / "images.csv"), pd.read_csv(tissue / "points.csv")
    training = images[images.set == "midog21"][::training_step]
    images = pd.concat([training, images[images.set == "tupac16"][::10].assign(split="test")])
    for file in images.file:
        (out / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(tissue / file, out / file)
    images.to_csv(out / "images.csv", index=False)
    points = points[points.file.isin(images.file)]
    points.to_csv(out / "points.csv", index=False)
    taught = points.file.isin([each.file for each in read_dataset(out).training]) & (
        points.label == "mitosis"
    )
    points.drop(points[taught].sample(frac=hidden_share, random_state=0).index).to_csv(
        out / "points.csv", index=False
    )
    return out


def boxes(tissue, work):
    dataset = subset(tissue, work / "boxes")
    tests = [each for each in read_samples(dataset) if each.split == "test"]
    for name, options in BOXES.items():
        if not (out := work / name).exists():
            cli("train", dataset, *options, "--thresholds", "paper", "--workers", 0, "--out", out)
        config = load_model(out).config
        torch.manual_seed(0)
        fresh = ARCHITECTURES[config.detector.architecture](config.detector.backbone, pretrained=True).eval()
        _, peaks, hits = zip(
            *detect_samples(Cascade(partial(run_network, fresh), 0.01), tests, config.mpp), strict=True
        )
        best = Curve.of(
            np.vstack(peaks)[:, 2], np.concatenate(hits), sum(len(s.mitoses_um) for s in tests)
        ).best()
        trained = cli("evaluate", "--dataset", dataset, "--model", out)
        print(
            f"{name}: untrained, at its best threshold, F1 {best[1].figures()['f1'] if best else 0:.3f};",
            end=" ",
        )
        print(f"trained F1 {trained['f1']:.3f} {np.round(trained['intervals']['f1'], 3)}", flush=True)


def refine(tissue, work):
    """The simulated reviewer confirms a cell if the full labels have a mitosis within 7.5 µm."""
    truth = {each.file: each.mitoses_um for each in read_samples(subset(tissue, work / "full", 3))}
    dataset, first = subset(tissue, work / "hidden", 3, 1 / 3), work / "first"
    cli("train", dataset, "--epochs", 16, "--thresholds", "paper", "--workers", 0, "--out", first)
    offered = cli("refine", "offer", dataset, "--model", first, "--project", work / "review", "--most", 256)
    for image in open_project(work / "review").images:
        cells = offer_in(work / "review").sheets[image.name]
        with image.edit() as data:
            judged = []
            for figure in (each for each in data.objects() if each.kind == "detection"):
                away = centres_um(len(cells)) - np.multiply(figure.geometry.coords[0], SHEET_MPP)
                cell = cells[np.abs(away).sum(1).argmin()]
                is_mitosis = near(np.array([[cell.x_um, cell.y_um]]), truth[cell.file], 7.5)[0]
                judged.append(replace(figure, label="Mitosis" if is_mitosis else "Not mitosis"))
            data.reclassify(judged)
    done = cli(
        "refine",
        "apply",
        dataset,
        work / "review",
        "--out",
        work / "refined",
        "--name",
        "refined",
        "--workers",
        0,
    )
    hidden = sum(map(len, truth.values())) - done["before"]["all"]["mitoses"]
    print(f"hidden {hidden}, offered {offered['offered']}, verdicts {done['verdicts']}")
    print(f"before {done['scores_before']}\nafter {done['scores_after']}")


def loading(tissue, work):
    """The share of an epoch that the loop spends waiting for its next batch."""
    samples = read_dataset(subset(tissue, work / "boxes")).training
    for workers in (0, 1):
        recipe = FastRecipe(
            samples,
            CPU,
            backbone=RECIPES["fast"].backbone,
            pretrained=False,
            epochs=1,
            seed=0,
            workers=workers,
        )
        waits, steps = [], []

        def timed(epoch, average, batches=recipe.batches, waits=waits, steps=steps):
            start = time.perf_counter()
            for batch in batches(epoch, average):
                waits.append((ready := time.perf_counter()) - start)
                yield batch
                steps.append((start := time.perf_counter()) - ready)

        recipe.batches = timed
        fit(recipe, CPU, work / "loading.pt", silent)
        (work / "loading.pt").unlink()
        print(f"{workers} workers: waits {sum(waits) / (sum(waits) + sum(steps)):.1%} of {len(steps)} steps")


def memory(tissue, work):
    """Peak memory after drawing from ever more images. They are one file, which the cache cannot know."""
    largest = max(
        (s for s in read_samples(tissue) if s.split == "train"), key=lambda s: s.area_mm2 / s.mpp**2
    )
    pixels_mb, rng = 3 * largest.area_mm2 / largest.mpp**2, np.random.default_rng(0)
    for total_mb in (2000, 200_000):
        samples = [replace(largest, complete=True) for _ in range(round(total_mb / pixels_mb))]
        patches = Patches(samples, largest.mpp, 512)
        for _ in range(round(800 / pixels_mb)):
            patches.draw(rng)
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000
        print(f"{total_mb:,} MB of pixels in {len(samples):,} images: peak {peak_mb:,} MB", flush=True)


if __name__ == "__main__":
    for part in sys.argv[3:]:
        os.environ["MITOCOUNT_HOME"] = sys.argv[2]
        {"boxes": boxes, "refine": refine, "loading": loading, "memory": memory}[part](
            *map(Path, sys.argv[1:3])
        )
