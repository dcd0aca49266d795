import pytest

from batch_support import dot_model, small_scheme, worker_here
from mitocount_bridge.batch import run_batch


@pytest.fixture(scope="package")
def recipe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipe")
    return {"model": dot_model(folder / "dots"), "scheme": small_scheme(folder / "small.json")}


@pytest.fixture(scope="module")
def scheduler():
    with worker_here() as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def run(recipe, scheduler, tmp_path):
    return lambda source, **changes: run_batch(
        source, tmp_path / "out", scheduler=scheduler, **recipe | changes
    )
