import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import torch

from mitocount.models.architectures import ARCHITECTURES, load_network
from mitocount.models.folder import load_model
from mitocount.models.published import PUBLISHED
from training_support import succeeds

RETINANET = "midog21-retinanet"


@pytest.fixture
def tiny(monkeypatch):
    """The weights of a published model with a tiny backbone in place of its own."""

    def weights(name):
        backbone = "test_efficientnet" if name == "kongnet" else "test_resnet"
        monkeypatch.setitem(PUBLISHED, name, replace(PUBLISHED[name], backbone=backbone))
        return ARCHITECTURES[PUBLISHED[name].architecture](backbone).state_dict()

    return weights


@pytest.mark.parametrize(
    ("name", "wrap", "mpp"),
    [
        (RETINANET, lambda weights: {**weights, "d5.reducer2.weight": torch.ones(4, 128)}, 0.25),
        ("midog25-fcos-18", lambda weights: {"state_dict": weights, "epoch": 9}, 0.25),
        ("kongnet", lambda weights: {"model": weights}, 0.5),
    ],
)
def test_a_publishers_file_is_installed_unchanged_and_listed_as_unverified(
    cli, tiny, tmp_path, name, wrap, mpp
):
    torch.save(wrap(weights := tiny(name)), tmp_path / "a.pth")
    succeeds(cli("models", "add", name, "--file", tmp_path / "a.pth"))
    loaded = load_network(load_model(name), "detector").state_dict()
    assert all(torch.equal(loaded[key], weights[key]) for key in weights)
    listed = succeeds(cli("models", "--json"))["models"][1]
    assert (listed["name"], listed["mpp"]) == (name, mpp) and "unverified" in listed["description"]
    assert "is installed" in cli("models", "add", name, "--file", tmp_path / "a.pth").err


@pytest.mark.parametrize(
    "change", [{"c5top5.bias": None}, {"c5top5.bias": torch.ones(3)}, {"extra": torch.ones(1)}]
)
def test_loading_is_strict(cli, tiny, tmp_path, change):
    torch.save({k: v for k, v in (tiny(RETINANET) | change).items() if v is not None}, tmp_path / "a.pth")
    assert (
        f"differs in {next(iter(change))}"
        in cli("models", "add", RETINANET, "--file", tmp_path / "a.pth").err
    )


def test_a_file_cannot_run_code(cli, tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"weight": Touch()}, tmp_path / "a.pth")
    (tmp_path / "b.pth").write_text("version https://git-lfs.github.com/spec/v1\n")
    for file in ("a.pth", "b.pth"):
        assert "more than tensors" in cli("models", "add", RETINANET, "--file", tmp_path / file).err
    assert not (tmp_path / "ran").exists()


def test_fetching_from_the_publisher(cli, tiny, tmp_path, monkeypatch):
    weights = tiny(RETINANET)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        PUBLISHED[RETINANET] = replace(
            PUBLISHED[RETINANET], url=f"http://127.0.0.1:{server.server_port}/a.pth"
        )
        missing = cli("models", "add", RETINANET)
        torch.save(weights, tmp_path / "a.pth")
        fetched = cli("models", "add", RETINANET, "--json")
        server.shutdown()
    assert "cannot be fetched" in missing.err and "--file" in missing.err
    assert succeeds(fetched)["mitosis_threshold"] == 0.64


def test_a_folder_is_installed_and_a_damaged_one_hides_no_other(cli, home):
    succeeds(cli("models", "add", load_model().folder, "--name", "copy"))
    assert load_model("copy").graph("detector") == load_model().graph("detector")
    (home / "models" / "copy" / "model.json").write_text("{")
    assert "unusable" in cli("models").out and "fast" in cli("models").out
