"""The bundled model on laboratories that it did not train on."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mitocount.datasets.dataset import read_dataset
from mitocount.detection.detector import load_detector
from mitocount.evaluation.validation import detect_samples, open_area_mm2, validate


@pytest.fixture(scope="module")
def split(data, tmp_path_factory):
    recipe = runpy.run_path(str(Path(__file__).parents[2] / "training/make_bundled.py"))
    return read_dataset(recipe["assemble"](data, tmp_path_factory.mktemp("bundled")), recipe["SCREENING"])


def test_no_laboratory_that_validates_also_trains(split):
    def sites(samples):
        return {each.case[:7] for each in samples if each.case.startswith("TCGA-")}

    assert sites(split.validation) and sites(split.validation).isdisjoint(sites(split.training))
    assert not [each for each in split.training + split.validation if "midog-094" in each.file]


def test_the_accuracy_is_the_recorded_one(split):
    detector = load_detector(device="cpu")
    config = detector.model.config
    scored = validate(detector.cascade, split.validation, config.mpp)
    assert scored.f1 >= 0.77 and scored.f1 == pytest.approx(config.validation["f1"], abs=0.02)
    assert scored.atypical_balanced_accuracy >= 0.78

    calling = replace(detector.cascade, least_score=config.mitosis_threshold)
    hits = np.concatenate([each for *_, each in detect_samples(calling, split.validation, config.mpp)])
    assert hits.sum() / scored.mitoses == pytest.approx(config.validation["recall"], abs=0.02)
    assert (~hits).sum() / open_area_mm2(split.validation) < config.false_alarms_per_mm2
