import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from mitocount import MitocountError
from mitocount.models import devices
from mitocount.models.extras import require
from mitocount.models.gpu import gpu_thread


def test_every_caller_gets_its_own_maps_from_one_thread_and_one_shape():
    seen = set()

    def network(pixels):
        seen.add((threading.get_ident(), pixels.shape))
        return pixels * 2

    rng = np.random.default_rng(0)
    requests = [rng.integers(100, size=(count, 2, 2, 3), dtype=np.uint8) for count in rng.integers(1, 20, 60)]
    for _slide in range(2):
        with ThreadPoolExecutor(8) as pool:
            answers = pool.map(lambda pixels: gpu_thread().run(network, 8, pixels), requests)
            assert all(np.array_equal(a, r * 2) for a, r in zip(answers, requests, strict=True))
    assert [shape for _, shape in seen] == [(8, 2, 2, 3)]


def test_requests_that_wait_share_a_batch():
    thread, real = gpu_thread(), []

    def network(pixels):
        if not real:
            with thread._changed:
                while len(thread._waiting) + np.sum(pixels == 0) < 9:
                    thread._changed.wait(0.01)
        real.append(np.sum(pixels == 0))
        return pixels

    with ThreadPoolExecutor(9) as pool:
        list(pool.map(lambda _: thread.run(network, 8, np.zeros((1, 1), np.uint8)), range(9)))
    assert (len(real), sum(real)) == (2, 9)


def test_a_failure_reaches_its_caller_and_spares_the_next():
    with pytest.raises(ZeroDivisionError):
        gpu_thread().run(lambda _: 1 / 0, 2, np.zeros((1, 1), np.uint8))
    assert gpu_thread().run(lambda pixels: pixels + 1, 2, np.zeros((1, 1), np.uint8)).tolist() == [[1]]


@pytest.fixture
def driver(monkeypatch):
    monkeypatch.setattr(devices.shutil, "which", lambda _: "nvidia-smi")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    devices._best_device.cache_clear()
    yield
    devices._best_device.cache_clear()


def test_a_card_that_is_too_old_is_passed_over(driver, monkeypatch, caplog):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nmore")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    assert devices.choose_device() == devices.choose_device() == "cpu"
    (line,) = caplog.messages
    assert "no kernel image" in line and "\n" not in line
    with pytest.raises(MitocountError, match="cannot run on this GPU"):
        devices.choose_device("cuda")


def test_a_missing_extra_is_named(driver, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "timm", None)
    assert devices.choose_device() == "cpu"
    assert ".[gpu]" in caplog.text
    with pytest.raises(MitocountError, match=r"\.\[train\]"):
        require("train", "training")
