"""Turning trained networks into the files of a model folder."""

import copy
import hashlib
import logging
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx
import onnxscript.optimizer
import safetensors.torch
import torch
from torch import nn

from mitocount.files import write_files
from mitocount.models.config import ModelConfig, Stage
from mitocount.models.folder import CONFIG_FILE, Model, StageName


def pack_stage(
    name: StageName,
    network: nn.Module,
    architecture: str,
    backbone: str,
    *,
    with_graph: bool = True,
    half: bool = True,
) -> tuple[Stage, dict[str, bytes]]:
    """The stage's entry in the config, and its files. With a graph it runs on a CPU without torch."""
    network = copy.deepcopy(network).cpu().eval()
    # Half precision halves the files. Statistics and biases are few, and need their range.
    tensors = {
        key: (each.half() if half and each.ndim > 1 else each).contiguous()
        for key, each in network.state_dict().items()
    }
    files = {f"{name}.safetensors": safetensors.torch.save(tensors)}
    if with_graph:
        files[f"{name}.onnx"] = _weightless_graph(network)
    hashes = dict(
        zip(("sha256", "graph_sha256"), (hashlib.sha256(f).hexdigest() for f in files.values()), strict=False)
    )
    return Stage(architecture=architecture, backbone=backbone, **hashes), files


def save_model(folder: Path, config: ModelConfig, files: Mapping[str, bytes]) -> Model:
    text = config.model_dump_json(indent=2) + "\n"
    write_files({**{folder / name: content for name, content in files.items()}, folder / CONFIG_FILE: text})
    return Model(folder, config)


def _weightless_graph(network: nn.Module) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (torch.zeros(2, 64, 96, 3, dtype=torch.uint8),),
            input_names=["pixels"],
            dynamic_shapes=[dict.fromkeys(range(3), torch.export.Dim.AUTO)],
            optimize=False,  # it would fold the weights into new ones
            verbose=False,
        )
    assert program is not None
    # Only the exporter's own scaffolding, which would keep the runtime from fusing layers.
    onnxscript.optimizer.fold_constants(program.model)
    onnxscript.optimizer.remove_unused_nodes(program.model)
    model, weights = program.model_proto, network.state_dict()
    graph = model.graph
    used = {name for node in graph.node for name in node.input}
    kept = [tensor for tensor in graph.initializer if tensor.name in used]
    for tensor in kept:
        if tensor.name in weights:
            tensor.ClearField("raw_data")
            tensor.data_location = onnx.TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value="weights")
    graph.ClearField("initializer")
    graph.initializer.extend(kept)
    graph.ClearField("value_info")
    # The exporter's notes quote paths of the machine that trained it.
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
    return model.SerializeToString()
