import pytest
from distributed import LocalCluster

from batch_support import UNSEEN, dot_model, small_scheme
from mitocount_bridge.batch import run_batch


@pytest.fixture(scope="package")
def recipe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipe")
    return {"model": dot_model(folder / "dots"), "scheme": small_scheme(folder / "small.json")}


@pytest.fixture(scope="module")
def scheduler():
    """Its worker shares this process, so it starts at once and sees what a test patches."""
    with LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **UNSEEN
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def run(recipe, scheduler, tmp_path):
    return lambda source, **changes: run_batch(
        source, tmp_path / "out", scheduler=scheduler, **recipe | changes
    )
