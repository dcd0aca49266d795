"""Ten routine reviews, adapting, and validating on other patients, by the commands of the training guide."""

import json
from dataclasses import replace

import pytest

import mitocount
from laboratory import signed, write_onnx, write_points, write_slide
from manual import commands
from mitocount_bridge.projects import create_project, write_result
from qupath_support import qupath  # noqa: F401
from training_support import succeeds


@pytest.fixture
def step(cli, tmp_path, monkeypatch):
    """In a laboratory whose look-alikes the model `usual` takes for mitoses."""
    monkeypatch.chdir(tmp_path)
    succeeds(cli("models", "add", write_onnx(tmp_path / "usual.onnx", candidate_threshold=0.1)))
    for n in range(10, 15):
        write_points(tmp_path / f"points/S-{n}.csv", write_slide(tmp_path / f"slides/S-{n}.tif", n))
    (tmp_path / "cases.csv").write_text("slide,case\n" + "".join(f"S-{n},P{n}\n" for n in range(15)))

    def run(start, *more):
        (words,) = (each for each in commands("docs/training.md") if " ".join(each).startswith(start))
        return cli(*("usual" if word == "fast" else word for word in words), *more)

    return run


def reviewed(folder, numbers):
    for n in numbers:
        mitoses = write_slide(slide := folder / f"routine/S-{n}.tif", n)
        yield slide, signed(mitocount.count(slide, model="usual", all_tumor=True), mitoses)


def validate(step, folder):
    assert "lab is better than usual" in step("evaluate --truth").out
    usual, lab = json.loads((folder / "validation/evaluation.json").read_text())["models"].values()
    assert usual["agreement"]["count_error"] > 0.4 and abs(lab["agreement"]["count_error"]) <= 0.15
    assert lab["f1"] > usual["f1"]


def test_from_reviews_to_a_validated_model(cli, step, tmp_path):
    def review(numbers):
        for slide, result in reviewed(tmp_path, numbers):
            mitocount.save(result, slide, tmp_path / "my-project" / slide.stem)

    review(range(3))
    assert "Review and sign about 2 more cases" in step("adapt").out
    review(range(3, 10))
    assert "Installed as lab." in step("adapt").out
    validate(step, tmp_path)
    write_points(tmp_path / "S-0.csv", [(50, 50)])
    assert (
        "learnt from S-0.tif"
        in cli("evaluate", "--truth", "S-0.csv", "--images", "routine", "--model", "lab").err
    )

    # The reviews are not of `lab`, so it looks at their slides again, and finds nothing left to gain.
    assert "counted with another model" in step("adapt", "--model", "lab").out
    again = succeeds(step("adapt", "--model", "lab", "--images", "routine", "--json"))
    assert (again["slides"], again["installed"]) == (10, False) and again["before"]["f1"] > 0.9


@pytest.mark.qupath
def test_the_same_from_a_project(qupath, step, tmp_path):
    results = dict(reviewed(tmp_path, range(6)))
    for image in create_project(tmp_path / "my-project", list(results)).images:
        with image.edit() as data:
            write_result(data, results[image.slide])
    with image.edit() as data:  # someone changes a signed review
        data.reclassify([replace(e, label="Unsure") for e in data.objects() if e.label == "Mitosis"])
    said = step("adapt").out
    assert "5 signed slides" in said and "Installed as lab." in said and image.name in said
    validate(step, tmp_path)
