import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from mitocount_bridge.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public slides and labels, which is not part of the repository."""
    if not os.environ.get("MITOCOUNT_DATA"):
        pytest.skip("MITOCOUNT_DATA does not name the folder of public data")
    return Path(os.environ["MITOCOUNT_DATA"]).resolve()


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test sees or changes the user's own settings and models."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("MITOCOUNT_HOME", str(folder))
    return folder


@pytest.fixture
def cli(capsys):
    """Runs a command line. With --json, `.json` is what it printed."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(each) for each in arguments])
        out, err = capsys.readouterr()
        parsed = json.loads(out) if "--json" in arguments and out else None
        return SimpleNamespace(status=status, out=out, err=err, json=parsed)

    return run


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """A drawn slide of 1 × 0.75 mm with its outline, and where its mitoses are."""
    from mitocount.demo import draw_tissue, write_demo

    slide, tumor = write_demo(tmp_path_factory.mktemp("drawn"), (1, 0.75), seed=1)
    pixels, _, mitoses = draw_tissue((1, 0.75), seed=1)
    return SimpleNamespace(slide=slide, tumor=tumor, pixels=pixels, mitoses_px=mitoses)
