"""What an earlier release stored must open whole. Never edit a sample; add a migration."""

import hashlib
import json
import shutil
import sqlite3
from dataclasses import replace
from pathlib import Path

import pytest
import shapely

from mitocount import MitocountError, Result
from mitocount.annotations.formats import read_annotations
from mitocount.annotations.model import Annotation
from mitocount.datasets.dataset import read_dataset
from mitocount.models.architectures import ARCHITECTURES
from mitocount.models.folder import load_model
from mitocount.results.objects import result_objects
from mitocount.results.wording import count_text
from mitocount.review.sync import sync
from mitocount.review.verdicts import added_figure
from mitocount_bridge.projects.settings import ProjectSettings
from mitocount_server.database import Database
from mitocount_server.jobs import Jobs

ONE, TWO = (Path(__file__).with_name(version) for version in "12")


def assert_holds(now, stored, *migrated):
    """Everything stored is still there. New keys may have joined it."""
    if isinstance(stored, dict):
        for key in stored.keys() - {"format_version", *migrated}:
            assert_holds(now[key], stored[key], *migrated)
    elif isinstance(stored, list):
        for each, was in zip(now, stored, strict=True):
            assert_holds(each, was, *migrated)
    else:
        assert now == stored


def test_the_result():
    result = Result.load(ONE / "result.json")
    assert (result.status, result.count_range, result.score) == ("reviewed", (2, 4), 1)
    assert_holds(json.loads(result.model_dump_json()), json.loads((ONE / "result.json").read_text("utf-8")))


def test_a_range_in_the_top_band_reads_at_least():
    result = Result.load(ONE / "amended.json")
    assert (count_text(result), result.score, result.is_signed) == ("at least 15", 3, True)
    assert [each.submission.reviewer for each in result.signed_versions] == ["first", "second"]
    stored = json.loads((ONE / "amended.json").read_text("utf-8"))
    assert_holds(json.loads(result.model_dump_json()), stored, "count")
    assert Result.model_validate_json(result.model_dump_json()) == result


def test_what_was_signed_with_unsure_as_a_rejection_stays_signed():
    result = Result.load(ONE / "amended.json")
    objects = [replace(e, label="Unsure") if e.label == "Not mitosis" else e for e in result_objects(result)]
    assert sync(result, objects).result == result


def test_an_atypical_point_of_the_users_own_was_signed_as_a_mitosis():
    result = Result.load(ONE / "amended.json")
    own = added_figure(2000, 2000).but(origin="annotation")
    result = result.but(figures=(*result.figures, own))
    point = Annotation(shapely.Point(2000, 2000), label="Mitosis: Atypical")
    assert sync(result, [*result_objects(result), point]).result == result


def test_the_result_of_format_2():
    result = Result.load(TWO / "result.json")
    assert (result.case, result.count, result.atypical_count, result.unsure_count) == ("C1", 8, 1, 1)
    assert [each.count for each in (*result.signed_versions, *result.second_readings)] == [9, 8, 0]
    assert_holds(json.loads(result.model_dump_json()), json.loads((TWO / "result.json").read_text("utf-8")))
    assert sync(result, result_objects(result)).result == result


def test_a_projects_settings():
    settings = ProjectSettings.of(ONE)
    assert (settings.scheme_of("c1").name, settings.class_roles) == ("gist", {"Tumor B": "tumor"})


def test_the_qupath_objects():
    result = Result.load(ONE / "result.json")
    changes = sync(result, read_annotations(ONE / "objects.geojson"))
    assert (changes.result.figures, changes.result.status) == (result.figures, "reviewed")
    assert [each for each in changes.add + changes.change if each.kind == "detection"] == []


def test_the_servers_database(tmp_path):
    sqlite3.connect(tmp_path / "jobs.sqlite").executescript((ONE / "jobs.sql").read_text("utf-8"))
    jobs = Jobs(Database(tmp_path))
    (job,) = jobs.newest(10, 0)
    assert (job.state, jobs.request(job.id).path, len(jobs.judged_since(job.id, 0))) == (
        "done",
        "slide.tif",
        1,
    )
    assert Result.model_validate_json(jobs.result_json(job.id)) == Result.load(ONE / "result.json")


def test_the_model_keeps_its_hash():
    """Results name their model by it, so another hash would undo their reviews."""
    assert (
        load_model(ONE / "model").sha256 == "c261851560d5be648db4626d472139f17f9f0366c4f51e7c18de404923567996"
    )


@pytest.mark.parametrize(
    ("architecture", "backbone", "layers"),
    [
        ("point", "mobilenetv2_100.ra_in1k.shallow", "a7bdf202d73b"),
        ("point", "mobilenetv2_100.ra_in1k", "474431d86250"),
        ("point", "plain", "b8182bb23a2f"),
        ("patch", "resnet18.tv_in1k", "2476ed3862db"),
    ],
)
def test_stored_weights_still_fit_their_networks(architecture, backbone, layers):
    network = ARCHITECTURES[architecture](backbone)
    weights = network.state_dict()
    if architecture == "patch":  # its head gave one number, with no chance of being atypical
        weights |= {name: each[:1] for name, each in weights.items() if name.startswith("head.")}
    network.load_state_dict(weights)
    shapes = sorted((name, tuple(each.shape)) for name, each in weights.items())
    assert hashlib.sha256(repr(shapes).encode()).hexdigest().startswith(layers)


def test_the_dataset():
    dataset = read_dataset(ONE / "dataset")
    (sample,) = dataset.training
    assert (sample.mitoses_um.tolist(), len(sample.lookalikes_um), len(sample.unsure_um)) == ([[5, 10]], 1, 1)
    assert dataset.validation[0].mitoses_um.tolist() == [[10, 10]]


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("result.json", Result.load),
        ("model/model.json", lambda path: load_model(path.parent)),
        ("dataset/dataset.json", lambda path: read_dataset(path.parent)),
    ],
)
def test_a_newer_version_is_refused(tmp_path, name, read):
    path = shutil.copytree(ONE, tmp_path / "copy") / name
    path.write_text(json.dumps({**json.loads(path.read_text("utf-8")), "format_version": 9, "new": 1}))
    with pytest.raises(MitocountError, match="version 9 needs a newer mitocount"):
        read(path)
