"""Two annotators' ASAP files, agreement, merge, dataset, train, refine, and the new model in the menu."""

import re
from dataclasses import replace

import pytest

from manual import commands
from mitocount.datasets.dataset import read_samples
from mitocount.demo import MPP, draw_tissue
from mitocount.slides.pyramid import write_image
from mitocount_bridge.projects import open_project
from qupath_support import qupath  # noqa: F401
from served import Server

SLIDES = 5


def asap(points, width, height):
    def shape(kind, group, corners):
        listed = "".join(f'<Coordinate Order="{n}" X="{x}" Y="{y}"/>' for n, (x, y) in enumerate(corners))
        return f'<Annotation Type="{kind}" PartOfGroup="{group}"><Coordinates>{listed}</Coordinates></Annotation>'

    shapes = [shape("Dot", "Mitosis", [each]) for each in points]
    shapes.append(shape("Rectangle", "Annotated", [(0, 0), (width, 0), (width, height), (0, height)]))
    return f"<ASAP_Annotations><Annotations>{''.join(shapes)}</Annotations></ASAP_Annotations>"


@pytest.fixture
def lab(tmp_path):
    """On each slide both annotators miss one mitosis, and the second misses one more."""
    folder = tmp_path / "Labor für Pathologie"
    for name in ("slides", "first", "second"):
        (folder / name).mkdir(parents=True)
    drawn = (draw_tissue((0.8, 0.6), seed) for seed in range(100))
    for n, (pixels, _, mitoses) in zip(
        range(SLIDES), (each for each in drawn if len(each[2]) > 3), strict=False
    ):
        write_image(folder / f"slides/S-{n}.tif", pixels, MPP)
        (folder / f"first/S-{n}.xml").write_text(asap(mitoses[1:], 1600, 1200))
        (folder / f"second/S-{n}.xml").write_text(asap(mitoses[2:] + 2, 1600, 1200))
    (folder / "cases.csv").write_text("Slide;Patient\n" + "".join(f"S-{n};P{n}\n" for n in range(SLIDES)))
    return folder


@pytest.fixture
def step(cli, lab, monkeypatch):
    monkeypatch.chdir(lab)

    def run(start, *more):
        (words,) = (each for each in commands("docs/training.md") if " ".join(each).startswith(start))
        ran = cli(*words, *more)
        assert ran.status == 0, ran.err
        return ran.out

    return run


@pytest.fixture
def agreed(step):
    """The number of agreed mitoses, once a model was trained on them."""
    first, second, both = map(int, re.search(r"Total +(\d+) +(\d+) +(\d+)", step("agree")).groups())
    assert (first, second) == (both + SLIDES, both)
    step("merge")
    step("dataset slides/")
    assert "Model trial" in step("train lab-data --start-from fast --out", "--epochs", 1, "--workers", 0)
    return both


def marked(dataset, kind):
    return sum(len(getattr(each, kind)) for each in read_samples(dataset))


def test_from_two_annotators_to_a_model(cli, lab, step, agreed):
    assert 0.8 * agreed <= marked(lab / "lab-data", "mitoses_um") <= agreed
    assert marked(lab / "lab-data", "unsure_um") > 0
    assert "trial" in step("evaluate --dataset").rpartition("paired difference")[0].splitlines()[-1]
    assert "more mitoses" in cli("train", lab / "lab-data", "--start-from", "fast", "--name", "tuned").err


@pytest.mark.qupath
def test_a_dataset_is_refined_and_the_model_is_in_the_menu(qupath, cli, home, lab, step, agreed):
    step("refine offer")
    with open_project(lab / "review").images[0].edit() as data:
        offered = [each for each in data.objects() if each.kind == "detection"]
        data.reclassify([replace(each, label="Mitosis") for each in offered])
    assert f"{len(offered)} new mitoses" in step("refine apply")
    assert marked(lab / "lab-data-2", "mitoses_um") == marked(lab / "lab-data", "mitoses_um") + len(offered)

    assert cli("models", "add", lab / "trial").status == 0
    with Server(home):
        said = qupath.with_menu(
            """
            def image = new MitoImage(client: new MitoClient(), imageData: qupath.lib.scripting.QP.currentImageData)
            image.count(null, [model: image.client.about().models.last()])
            System.out.println('Counted with ' + image.result.model.name)
            """,
            *("--image", lab / "slides/S-0.tif"),
        )
    assert "Counted with trial" in said
