import shutil

import pytest

from batch_support import dot_model, small_scheme, worker_here
from mitocount.demo import draw_tissue
from mitocount.slides.pyramid import write_image
from mitocount_bridge.batch import run_batch
from mitocount_bridge.projects import LocalCounter, count_project, create_project, open_project
from qupath_support import qupath  # noqa: F401


@pytest.fixture(scope="session")
def slides(tmp_path_factory):
    """Two synthetic slides of 1,200 × 1,200 px at 0.5 µm."""
    folder = tmp_path_factory.mktemp("slides")
    write_image(folder / "a.tif", draw_tissue((0.6, 0.6))[0], 0.5)
    return [folder / "a.tif", shutil.copy(folder / "a.tif", folder / "b é.tif")]


@pytest.fixture(scope="session")
def template(qupath, slides, tmp_path_factory):  # noqa: F811
    return create_project(
        tmp_path_factory.mktemp("made") / "study.v1", slides, cases={"a": "=1", "b é": "=1"}
    )


@pytest.fixture
def project(template, tmp_path):
    return open_project(shutil.copytree(template.file.parent, tmp_path / "study.v1"))


@pytest.fixture(scope="package")
def dots(tmp_path_factory):
    """A model and a scheme for dot slides."""
    folder = tmp_path_factory.mktemp("dots")
    return dot_model(folder / "dots"), small_scheme(folder / "small.json")


@pytest.fixture
def count(dots):
    """Counts a project of dot slides."""

    def run(project, **changes):
        options = {"counter": LocalCounter(dots[0]), "scheme": dots[1], "all_tumor": True} | changes
        return count_project(project, **options)

    return run


@pytest.fixture(scope="package")
def scheduler():
    with worker_here() as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def batch(dots, scheduler, tmp_path):
    return lambda project, **options: run_batch(
        project.file, tmp_path / "out", scheduler=scheduler, model=dots[0], **options
    )
