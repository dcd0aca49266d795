"""Installing a published detector, from its publisher's file. This needs torch."""

import pickle
import tempfile
from pathlib import Path

import httpx
import torch

from mitocount.base.errors import MitocountError
from mitocount.base.progress import Progress, silent
from mitocount.base.text import listed
from mitocount.models.architectures import ARCHITECTURES
from mitocount.models.config import ModelConfig
from mitocount.models.folder import Model, save_model
from mitocount.models.naming import free_place
from mitocount.models.published import PUBLISHED, UNVERIFIED, Published
from mitocount.models.saving import pack_stage


def add_published(
    which: str, file: Path | None = None, name: str | None = None, progress: Progress = silent
) -> Model:
    """From its publisher, or from a copy of the publisher's file."""
    published, (name, out) = PUBLISHED[which], free_place(name or which)
    with tempfile.TemporaryDirectory() as scratch:
        tensors = _read_tensors(file or _download(published.url, Path(scratch), progress), published)
    network = ARCHITECTURES[published.architecture](published.backbone)
    wanted = network.state_dict()
    faults = [
        key
        for key in wanted | tensors
        if key not in wanted or key not in tensors or wanted[key].shape != tensors[key].shape
    ]
    if faults:
        raise MitocountError(
            file or published.url,
            f"it is not {which}: it differs in {listed(faults, 3)}",
            "Use the publisher's file",
        )
    network.load_state_dict(tensors)
    stage, files = pack_stage(
        "detector", network, published.architecture, published.backbone, with_graph=False, half=False
    )
    shared = ("licence", "mpp", "tile_px", "mitosis_threshold", "candidate_threshold")
    fields = {key: getattr(published, key) for key in shared}
    description = f"{published.description}; {UNVERIFIED}"
    return save_model(out, ModelConfig(name=name, description=description, detector=stage, **fields), files)


def _download(url: str, folder: Path, progress: Progress) -> Path:
    path = folder / url.rpartition("/")[2]
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=60) as response, path.open("wb") as file:
            total = int(response.raise_for_status().headers.get("content-length", 0))
            for chunk in response.iter_bytes():
                file.write(chunk)
                progress("Downloading", file.tell(), max(total, file.tell()))
    except (httpx.HTTPError, OSError) as error:
        cause = f"it cannot be fetched ({str(error).partition(' for url')[0]})"
        raise MitocountError(url, cause, "Download it elsewhere, and give it with --file") from error
    return path


def _read_tensors(path: Path, published: Published) -> dict[str, torch.Tensor]:
    if not path.is_file():
        raise MitocountError(path, "there is no such file", "Check the path")
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, ValueError, LookupError, OSError) as error:
        raise MitocountError(
            path.name,
            "it is damaged, or holds more than tensors and could run code",
            "Use the publisher's file",
        ) from error
    if isinstance(stored, dict):
        stored = stored.get(published.key, stored)
    if not isinstance(stored, dict) or not all(
        isinstance(key, str) and isinstance(each, torch.Tensor) for key, each in stored.items()
    ):
        raise MitocountError(
            path.name, f"it is not laid out as {published.description}", "Use the publisher's file"
        )
    return {key: each for key, each in stored.items() if not key.startswith(published.unused)}
