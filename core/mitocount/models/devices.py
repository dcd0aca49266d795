"""Choosing between the CPU and a GPU."""

import logging
import os
import shutil
import warnings
from functools import cache
from typing import Literal

from mitocount.base.errors import MitocountError
from mitocount.models.extras import how_to_install, is_installed

Device = Literal["cpu", "cuda"]

log = logging.getLogger(__name__)


def choose_device(wanted: str | None = None) -> Device:
    if wanted is None:
        return _best_device()
    if wanted == "cpu":
        return "cpu"
    if fault := _gpu_fault():
        raise MitocountError("--device", fault[0], f"{fault[1]}, or use --device cpu")
    return "cuda"


@cache
def _best_device() -> Device:
    # Importing torch takes seconds, so look for NVIDIA's driver first.
    if not shutil.which("nvidia-smi") or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return "cpu"
    if fault := _gpu_fault():
        log.warning("Working on the CPU, as %s. %s.", *fault)
        return "cpu"
    return "cuda"


def _gpu_fault() -> tuple[str, str] | None:
    """Why no GPU can be used, and the remedy."""
    if not is_installed("gpu"):
        return "a GPU needs the 'gpu' extra", how_to_install("gpu")
    import torch

    with warnings.catch_warnings(action="ignore"):  # torch's own, of the same faults, run to a page
        if not torch.cuda.is_available():
            return "torch finds no CUDA GPU", "Check NVIDIA's driver, and that torch was built for CUDA"
        try:  # a card that is too old is listed as available, and fails only once it has work
            ones = torch.ones((1, 8, 8, 8), device="cuda", dtype=torch.float16)
            torch.nn.functional.conv2d(ones, ones).cpu()
        except RuntimeError as error:
            cause = "torch cannot run on this GPU ({})".format(str(error).partition("\n")[0])
            return cause, "If the card is old, install a torch that was built for it"
    return None
