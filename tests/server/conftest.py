import shutil

import pytest

import mitocount
from served import Server

PATIENT = "Planted Patient 1970"


@pytest.fixture(scope="session")
def root(tmp_path_factory, drawn):
    folder = tmp_path_factory.mktemp("slides")
    shutil.copy(drawn.slide, folder / f"{PATIENT}.tif")
    return folder


@pytest.fixture(scope="session")
def slide(root):
    return root / f"{PATIENT}.tif"


@pytest.fixture(scope="session")
def local(slide):
    return mitocount.count(slide)


@pytest.fixture(scope="session")
def server(tmp_path_factory, root):
    with Server(tmp_path_factory.mktemp("server"), "--map", rf"\\nas\Slides={root}") as running:
        yield running


@pytest.fixture
def own_slide(root, slide, request):
    """A copy that no other job's file can stand in for."""
    path = root / f"{request.node.originalname}.tif"
    path.write_bytes(slide.read_bytes() + request.node.name.encode())
    return path
