import shutil

import pytest

from mitocount.demo import draw_tissue
from mitocount.slides.pyramid import write_image
from mitocount_bridge.projects import create_project, open_project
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
