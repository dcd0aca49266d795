"""Turning trained networks into the files of a model folder."""

import copy
import hashlib
from collections.abc import Sequence

import numpy as np
import safetensors.torch
from torch import nn

from mitocount.models.config import Stage
from mitocount.models.folder import StageName
from mitocount.models.graphs import eight_bit_graph, weightless_graph


def pack_stage(
    name: StageName,
    network: nn.Module,
    architecture: str,
    backbone: str,
    *,
    with_graph: bool = True,
    half: bool = True,
    eight_bit_on: Sequence[np.ndarray] = (),
) -> tuple[Stage, dict[str, bytes]]:
    """The stage's entry in the config, and its files.

    Given example batches in `eight_bit_on`, its graph is made 8-bit to fit them.
    """
    network = copy.deepcopy(network).cpu().eval()
    # Half precision halves the files. Statistics and biases are few, and need their range.
    tensors = {
        key: (each.half() if half and each.ndim > 1 else each).contiguous()
        for key, each in network.state_dict().items()
    }
    files = {f"{name}.safetensors": safetensors.torch.save(tensors)}
    if with_graph:
        files[f"{name}.onnx"] = (
            eight_bit_graph(network, eight_bit_on) if eight_bit_on else weightless_graph(network)
        )
    hashes = dict(
        zip(("sha256", "graph_sha256"), (hashlib.sha256(f).hexdigest() for f in files.values()), strict=False)
    )
    return Stage(architecture=architecture, backbone=backbone, eight_bit=bool(eight_bit_on), **hashes), files
